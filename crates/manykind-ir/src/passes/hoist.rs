//! Hoists arithmetic that depends only on parameters and the shape, so that it runs once and not per element.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{position_of, rewrite};
use crate::{
    Builder, Function, Global, Input, Inputs, Inst, Memory, Model, Op, Scalar, SlabInput, Stmt, Value,
    evaluate, walk,
};

/// A kernel loads each hoisted result, so only work that costs more than a load is hoisted.
const WORTH_A_LOAD: f64 = 3.0;
const LOAD_COST: f64 = 2.0;

/// The hoisted instructions of a program. They cannot fault: the checks on their operands stay in the kernel.
#[derive(Clone, Debug, Default)]
pub struct Hoisted {
    /// Operands are positions in this list.
    insts: Vec<Inst>,
    positions: FxHashMap<Inst, Value>,
    /// The position in `insts` of each [`Input::Hoisted`].
    results: Vec<Value>,
}

/// For each value, what it costs to compute, if it is the same for all elements and steps.
pub(super) fn uniform_costs(function: &Function) -> Vec<Option<f64>> {
    let mut costs: Vec<Option<f64>> = Vec::new();
    for inst in &function.insts {
        costs.push(match inst.op {
            Op::Const(_) | Op::Input(Input::Shape(_)) => Some(0.0),
            Op::Load(Memory::Param(_)) => function.constant(inst.args()[0]).map(|_| LOAD_COST),
            op if op.is_arithmetic() => {
                inst.args().iter().map(|arg| costs[arg.index()]).chain([Some(inst.cost())]).sum()
            }
            _ => None,
        });
    }
    costs
}

/// Whether `load` is of a parameter's component that exists.
fn has_item(builder: &Builder, model: &Model, load: Inst) -> bool {
    let Op::Load(Memory::Param(param)) = load.op else { return false };
    builder.known(load.args()[0]).is_some_and(|own| own < model.params[param.index()].default.len() as u64)
}

impl Hoisted {
    /// Hoists from `function`. The old instructions are left for dead-code removal.
    pub fn take_from(&mut self, function: &Function) -> Function {
        let costs = uniform_costs(function);
        let mut is_wanted = vec![false; costs.len()];
        walk(&function.body, &mut |stmt| {
            if !matches!(stmt, Stmt::Let(value) if costs[value.index()].is_some()) {
                function.operands(stmt, |value| is_wanted[value.index()] = true);
            }
        });
        let mut own = vec![Value::default(); costs.len()];
        for (place, inst) in function.insts.iter().enumerate().filter(|(place, _)| costs[*place].is_some()) {
            own[place] = self.position(inst.map(|arg| own[arg.index()]));
        }
        rewrite(function, |builder, old, inst| {
            if !is_wanted[old.index()] || costs[old.index()].is_none_or(|cost| cost <= WORTH_A_LOAD) {
                return builder.inst(inst);
            }
            builder.input(Input::Hoisted(self.number(own[old.index()])), inst.ty)
        })
    }

    /// The number of an [`Input::Hoisted`] that gives this.
    pub(super) fn of_slab(&mut self, input: SlabInput, ty: Scalar) -> usize {
        let position = self.position(Inst::new(Op::Input(Input::Slab(input)), ty, &[]));
        self.number(position)
    }

    /// Makes the extent of the first axis the grid's, and not a slab's.
    pub(super) fn use_grid_rows(&mut self) {
        let extents = self.insts.iter_mut().filter(|inst| inst.op == Op::Input(Input::Shape(0)));
        extents.for_each(|inst| inst.op = Op::Input(Input::Slab(SlabInput::GridRows)));
    }

    fn number(&mut self, position: Value) -> usize {
        position_of(&mut self.results, position)
    }

    fn position(&mut self, inst: Inst) -> Value {
        *self.positions.entry(inst).or_insert_with(|| {
            self.insts.push(inst);
            Value::new(self.insts.len() - 1)
        })
    }

    /// Appends to `function` the work on the results that `users` read, and that depend on a parameter that changes.
    pub fn redo_after<'a>(
        &self,
        function: &Function,
        model: &Model,
        users: impl Iterator<Item = &'a Function>,
    ) -> Function {
        let (changing, (mut builder, body)) = (model.changing(), Builder::resume(function.clone()));
        body.into_iter().for_each(|stmt| builder.push(stmt));
        let (mut values, mut changes): (Vec<Value>, Vec<bool>) = Default::default();
        let place = [builder.component(0), builder.number(Scalar::U64, 0)];
        for old in &self.insts {
            let inst = old.map(|arg| values[arg.index()]);
            let is_changing =
                matches!(old.op, Op::Load(Memory::Param(param)) if changing.contains(&param.index()));
            changes.push(is_changing || old.args().iter().any(|arg| changes[arg.index()]));
            values.push(match inst.op {
                Op::Load(Memory::Param(param)) if is_changing && has_item(&builder, model, inst) => builder
                    .emit(Op::Load(Memory::Setting(param.index())), inst.ty, &[inst.args()[0], place[1]]),
                _ => Self::emit_safely(&mut builder, model, inst),
            });
        }
        let number =
            |inst: &Inst| if let Op::Input(Input::Hoisted(own)) = inst.op { Some(own) } else { None };
        for number in BTreeSet::from_iter(users.flat_map(Function::computed).filter_map(number)) {
            let result = self.results[number].index();
            if changes[result] {
                builder.update(Global::Hoisted(number), place, values[result]);
            }
        }
        builder.finish()
    }

    /// One instruction of the work, for a device. Its checks have stayed in the phase, which then does not use the result.
    pub fn emit_safely(builder: &mut Builder, model: &Model, inst: Inst) -> Value {
        match (inst.op, inst.args()) {
            (Op::Load(_), _) if !has_item(builder, model, inst) => builder.constant(inst.ty, 0),
            (Op::Div | Op::Rem, &[dividend, divisor]) if inst.ty.is_integer() => {
                let divisor = builder.safe_divisor(dividend, divisor);
                builder.apply(inst.op, &[dividend, divisor])
            }
            _ => builder.inst(inst),
        }
    }

    /// The instructions, whose operands are positions in that list, and the position of each [`Input::Hoisted`].
    pub fn work(&self) -> (&[Inst], &[Value]) {
        (&self.insts, &self.results)
    }

    /// The bits of each [`Input::Hoisted`].
    pub fn evaluate(&self, inputs: &Inputs) -> Vec<u64> {
        let values = self.evaluate_work(inputs);
        self.results.iter().map(|result| values[result.index()]).collect()
    }

    /// The bits of each instruction of [`Hoisted::work`].
    pub fn evaluate_work(&self, inputs: &Inputs) -> Vec<u64> {
        let mut values: Vec<u64> = Vec::new();
        for inst in &self.insts {
            let args = [0, 1, 2].map(|place| inst.args().get(place).map_or(0, |arg| values[arg.index()]));
            let operand = inst.args().first().map_or(inst.ty, |first| self.insts[first.index()].ty);
            values.push(match inst.op {
                Op::Input(Input::Shape(axis)) => inputs.shape[axis] as u64,
                Op::Input(Input::Slab(own)) => inputs.slab.input(own, &inputs.shape) as u64 & inst.ty.ones(),
                Op::Load(Memory::Param(param)) => {
                    // A component out of range is only loaded after a fault.
                    let param = &inputs.params[param.index()];
                    if args[0] < param.len() as u64 { param.bits(args[0] as usize) } else { 0 }
                }
                op => evaluate(op, inst.ty, operand, args),
            });
        }
        values
    }
}
