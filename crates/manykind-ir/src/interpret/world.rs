//! Computes what an element reads from outside itself: parameters, neighbours and its position.

use crate::{Edge, Input, Inputs, Memory, Model, Op, Slot, philox, position};

pub struct World<'a, State> {
    pub model: &'a Model,
    pub inputs: &'a Inputs,
    pub labels: Option<&'a [u32]>,
    pub step: u64,
    /// Returns a slot of an element, as it was at the start of the phase.
    pub before: State,
}

impl<State: Fn(Slot, usize) -> u64> World<'_, State> {
    pub fn answer(&self, element: usize, op: Op, args: [u64; 3]) -> u64 {
        let (component, row) = (args[0] as usize, args[1] as usize);
        let Self { model, inputs, .. } = self;
        match op {
            Op::Load(Memory::Param(param)) => inputs.params[param.index()].bits(component),
            Op::Load(Memory::Column(column)) => {
                let components = model.columns[column.index()].leaf.components();
                inputs.columns[column.index()].bits(row * components + component)
            }
            Op::Load(Memory::Other(field)) => (self.before)(Slot { field, component: component as u32 }, row),
            Op::Load(Memory::Labels) => self.labels.map_or(0, |labels| labels[row].into()),
            Op::Input(Input::Label) => self.labels.map_or(0, |labels| labels[element].into()),
            Op::Input(Input::HasMap) => self.labels.is_some().into(),
            Op::Input(Input::Index) => element as u64,
            Op::Input(Input::Pos(axis)) => position(&inputs.shape, element)[axis] as u64,
            Op::Input(Input::Shape(axis)) => inputs.shape[axis] as u64,
            Op::Input(Input::Step) => self.step,
            Op::Input(Input::Rows(table)) => inputs.rows(model, table) as u64,
            Op::Near => self.moved(element, args).fold(0, |index, (edge, moved, extent)| {
                index * extent
                    + if edge == Edge::Wrap { moved.rem_euclid(extent) } else { moved.clamp(0, extent - 1) }
            }) as u64,
            Op::Inside => {
                let mut axes = self.moved(element, args);
                axes.all(|(edge, moved, extent)| edge == Edge::Wrap || (0..extent).contains(&moved)).into()
            }
            Op::Random => {
                philox::random(inputs.seed, element as u64, self.step, args[0] as u32).to_bits().into()
            }
            Op::Draw => {
                philox::draw(inputs.seed, element as u64, self.step, args.map(|own| own as u32)).into()
            }
            // The rest are about totals, or only later passes make them.
            _ => 0,
        }
    }

    /// For each axis: its edge rule, the position plus the offset, and its extent.
    fn moved(&self, element: usize, offsets: [u64; 3]) -> impl Iterator<Item = (Edge, i64, i64)> {
        position(&self.inputs.shape, element).into_iter().enumerate().map(move |(axis, pos)| {
            (
                self.model.edge(axis),
                pos as i64 + i64::from(offsets[axis] as i32),
                self.inputs.shape[axis] as i64,
            )
        })
    }
}
