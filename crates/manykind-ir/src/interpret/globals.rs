//! What all elements share and a step can change: the totals, and the parameters.

use crate::{Global, Inputs, Memory, Model, Op, TotalId};

/// The words of each of the model's totals.
pub type Totals = Vec<Vec<u64>>;

/// `None` unless `op` is about a total.
pub fn on_total(
    model: &Model,
    totals: &mut Totals,
    op: Op,
    [component, row, value]: [u64; 3],
) -> Option<u64> {
    let id: TotalId = match op {
        Op::Update(Global::Total(id) | Global::Empty(id))
        | Op::Load(Memory::Total(id) | Memory::IsSome(id)) => id,
        _ => return None,
    };
    let total = &model.totals[id.index()];
    let (rows, width) = (total.rows(), total.width());
    let words = totals[id.index()].get_mut((component as usize * rows + row as usize) * width..)?;
    match op {
        Op::Update(Global::Total(_)) => total.add(words, value),
        Op::Update(_) => words[..rows * width].fill(0),
        Op::Load(Memory::Total(_)) => return total.read(words).or(Some(0)),
        _ => return Some(total.read(words).is_some().into()),
    }
    Some(0)
}

/// `None` unless `op` is about a parameter or a table.
pub fn on_setting(
    model: &Model,
    inputs: &mut Inputs,
    op: Op,
    [component, row, value]: [u64; 3],
) -> Option<u64> {
    let (Op::Update(Global::Setting(number)) | Op::Load(Memory::Setting(number))) = op else { return None };
    let (values, index) =
        (inputs.setting_mut(number), row as usize * model.setting(number).components() + component as usize);
    if matches!(op, Op::Update(_)) {
        values.set_bits(index, value);
    }
    Some(values.bits(index))
}
