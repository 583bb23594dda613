//! The parameters within a field named `compiled`, which are constants to the code of a simulation.

use manykind_ir::{Function, Inputs, Inst, Memory, Model, Op};

use crate::Error;

const PREFIX: &str = "compiled.";

/// By their numbers. Arrays are left out, since they may be indexed by anything, and so is what a control function changes.
fn parameters(model: &Model) -> impl Iterator<Item = usize> {
    let is_compiled = |&number: &usize| {
        let leaf = &model.params[number].leaf;
        leaf.name.starts_with(PREFIX) && leaf.axes.is_empty() && !model.changing().contains(&number)
    };
    (0..model.params.len()).filter(is_compiled)
}

pub fn values(model: &Model, inputs: &Inputs) -> Vec<(usize, u64)> {
    parameters(model).map(|number| (number, inputs.params[number].bits(0))).collect()
}

/// The model with their values in its phases, if it has any.
pub fn fill_in(model: &Model, inputs: &Inputs) -> Option<Model> {
    let values = values(model, inputs);
    let mut model = (!values.is_empty()).then(|| model.clone())?;
    for Function { insts, .. } in model.phases.iter_mut().flat_map(|phase| &mut phase.by_kind) {
        for inst in insts {
            if let Op::Load(Memory::Param(param)) = inst.op
                && let Some(&(_, bits)) = values.iter().find(|own| own.0 == param.index())
            {
                *inst = Inst::new(Op::Const(bits), inst.ty, &[]);
            }
        }
    }
    Some(model)
}

pub fn refuse_change(model: &Model, [old, new]: [&Inputs; 2]) -> Result<(), Error> {
    parameters(model).find(|&number| old.params[number] != new.params[number]).map_or(Ok(()), |number| {
        Err(Error::Input(format!(
            "these changes would alter `{}`, which is compiled into the run\n  = help: make them at the start of a run; or save this one, and resume it with them",
            model.params[number].leaf.name
        )))
    })
}
