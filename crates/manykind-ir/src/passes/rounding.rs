//! Every rewrite that changes a bit. It happens once per kind, before planning, so all plans agree.

use super::{optimise, rewrite};
use crate::{Array, Builder, Function, Inst, Op, Routine, Stmt, Value, walk};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding {
    /// Whether `a * b + c` rounds once.
    pub fuse: bool,
    /// Whether our own maths routines stand in for the device's library.
    pub own_routines: bool,
}

impl Rounding {
    pub(super) fn settle(self, mut function: Function, lookups: &[Array]) -> Function {
        // Fusing comes first, so that it cannot touch the insides of a routine.
        if self.fuse {
            function = fuse(&function);
        }
        if self.own_routines {
            function = rewrite(&function, |builder, _, inst| inline_routine(builder, inst));
        }
        optimise(&function, lookups)
    }
}

fn fuse(function: &Function) -> Function {
    // A product that something else needs would be computed twice.
    let mut other_uses = vec![false; function.insts.len()];
    walk(&function.body, &mut |stmt| {
        if !matches!(*stmt, Stmt::Let(value) if matches!(function[value].op, Op::Add | Op::Sub)) {
            function.operands(stmt, |value| other_uses[value.index()] = true);
        }
    });
    rewrite(function, |builder, old, inst| {
        if !matches!(inst.op, Op::Add | Op::Sub) || !inst.ty.is_float() {
            return builder.inst(inst);
        }
        let is_product = |side: &usize| {
            builder[inst.args()[*side]].op == Op::Mul && !other_uses[function[old].args()[*side].index()]
        };
        // Of two products, the later is the one that the sum would wait for.
        let Some(side) = (0..2).filter(is_product).max_by_key(|&side| inst.args()[side]) else {
            return builder.inst(inst);
        };
        let product = builder[inst.args()[side]];
        let mut args = [product.args()[0], product.args()[1], inst.args()[1 - side]];
        if inst.op == Op::Sub {
            let negated = if side == 0 { 2 } else { 1 };
            args[negated] = builder.apply(Op::Neg, &[args[negated]]);
        }
        builder.apply(Op::Fma, &args)
    })
}

fn inline_routine(builder: &mut Builder, inst: Inst) -> Value {
    let routine = if let Op::Math(function) = inst.op { function.routine(inst.ty) } else { None };
    let Some(routine) = routine else { return builder.inst(inst) };
    let result = inline(builder, routine, inst.args());
    let Some(limit) = routine.limit else { return result };

    let patched = builder.local(inst.ty, 1);
    builder.store(patched, result);
    let limit = builder.constant(inst.ty, inst.ty.encode_float(limit));
    let magnitude = builder.apply(Op::Abs, &inst.args()[..1]);
    let is_past = builder.apply(Op::Lt, &[limit, magnitude]);
    builder.open();
    let from_library = builder.inst(inst);
    builder.store(patched, from_library);
    builder.close_if(is_past);
    builder.load(patched)
}

fn inline(builder: &mut Builder, routine: &Routine, args: &[Value]) -> Value {
    let mut values = args.to_vec();
    for inst in &routine.insts[routine.arity..] {
        values.push(builder.inst(inst.map(|arg| values[arg.index()])));
    }
    values[values.len() - 1]
}
