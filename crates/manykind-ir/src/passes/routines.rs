//! Inlines our own maths routines in place of calls.
//!
//! `exp` and `ln` come last of all, when it is known whether the code is for vectors. A cell model has dozens of
//! independent ones, and one short loop over them runs faster than as many copies, and compiles faster too.

use fixedbitset::FixedBitSet;

use super::{Rebuild, copy_stmt, rewrite};
use crate::{Builder, Function, Inst, LocalId, MathFn, Op, Routine, Stmt, Value, Varying};

const BATCH: std::ops::RangeInclusive<usize> = 4..=64;
/// How many statements ahead to search for the calls of a batch.
const WINDOW: usize = 4096;

fn routine_of(inst: Inst) -> Option<&'static Routine> {
    if let Op::Math(function) = inst.op { function.routine(inst.ty) } else { None }
}

fn is_late(inst: Inst) -> bool {
    matches!(inst.op, Op::Math(MathFn::Exp | MathFn::Ln))
}

/// Whether `inst` can be moved earlier. An integer division cannot, since it may follow its zero check.
fn can_run_early(inst: Inst) -> bool {
    match inst.op {
        Op::Div | Op::Rem => inst.ty.is_float(),
        op => op.is_arithmetic() && !matches!(op, Op::Math(_)),
    }
}

/// Inlines all routines but `exp` and `ln`. They contain a branch, or fold well, so later passes must see them.
pub(super) fn inline_early_routines(function: &Function) -> Function {
    rewrite(function, |builder, _, inst| {
        let Some(routine) = routine_of(inst).filter(|_| !is_late(inst)) else { return builder.inst(inst) };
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
    })
}

/// Inlines all routines, for scalar code that goes through no other pass.
pub fn inline_routines(function: &Function) -> Function {
    let function = inline_early_routines(function);
    inline_late_routines(&function, &Varying::none(&function))
}

/// Inlines `exp` and `ln`, and batches calls with varying arguments. Do not simplify the result: that unrolls them.
pub fn inline_late_routines(function: &Function, varying: &Varying) -> Function {
    let mut batcher = Batcher {
        copy: Rebuild::new(function),
        varying,
        pending: FixedBitSet::with_capacity(function.insts.len()),
        batched: vec![None; function.insts.len()],
    };
    batcher.body(&function.body);
    batcher.copy.builder.finish()
}

/// The result of `inst`, if it calls `exp` or `ln`.
pub(crate) fn inline_if_late(builder: &mut Builder, inst: Inst) -> Option<Value> {
    routine_of(inst).filter(|_| is_late(inst)).map(|routine| inline(builder, routine, inst.args()))
}

fn inline(builder: &mut Builder, routine: &Routine, args: &[Value]) -> Value {
    let mut values = args.to_vec();
    for inst in &routine.insts[routine.arity..] {
        values.push(builder.inst(inst.map(|arg| values[arg.index()])));
    }
    values[values.len() - 1]
}

struct Batcher<'a> {
    copy: Rebuild<'a>,
    varying: &'a Varying,
    /// The values of the open lists that have yet to be copied.
    pending: FixedBitSet,
    /// For each batched call, the local and index that hold its result.
    batched: Vec<Option<(LocalId, usize)>>,
}

fn defined(body: &[Stmt]) -> impl DoubleEndedIterator<Item = Value> {
    body.iter().filter_map(|stmt| if let Stmt::Let(value) = *stmt { Some(value) } else { None })
}

impl Batcher<'_> {
    fn body(&mut self, body: &[Stmt]) {
        self.pending.extend(defined(body).map(Value::index));
        for (place, stmt) in body.iter().enumerate() {
            if let Stmt::Let(value) = *stmt {
                if self.can_join_a_batch(value) {
                    self.batch(value, &body[place..body.len().min(place + WINDOW)]);
                }
                self.define(value);
            } else {
                copy_stmt(self, |batcher| &mut batcher.copy, stmt, Self::body);
            }
        }
    }

    fn can_join_a_batch(&self, value: Value) -> bool {
        is_late(self.copy.old[value]) && self.varying.value(value) && self.batched[value.index()].is_none()
    }

    fn define(&mut self, value: Value) {
        if !self.pending[value.index()] {
            return;
        }
        self.pending.remove(value.index());
        let inst = self.copy.inst(value);
        let builder = &mut self.copy.builder;
        let new = match self.batched[value.index()] {
            Some((results, place)) => {
                let place = builder.component(place);
                builder.load_at(results, place)
            }
            None => inline_if_late(builder, inst).unwrap_or_else(|| builder.inst(inst)),
        };
        self.copy.set(value, new);
    }

    /// Batches `first` with the calls of the same function in `rest` whose arguments can be computed here.
    fn batch(&mut self, first: Value, rest: &[Stmt]) {
        let (old, mut waiting, mut members) = (self.copy.old, self.pending.clone(), Vec::new());
        for value in defined(rest) {
            let inst = old[value];
            if inst.args().iter().any(|arg| waiting[arg.index()]) {
                continue;
            }
            if (inst.op, inst.ty) == (old[first].op, old[first].ty) && self.can_join_a_batch(value) {
                members.push(value);
            } else if can_run_early(inst) {
                waiting.remove(value.index());
            }
        }
        members.truncate(*BATCH.end());
        let (Op::Math(function), true) = (old[first].op, BATCH.contains(&members.len())) else { return };
        let Some(routine) = function.routine_for_batches(old[first].ty) else { return };

        let mut needed = FixedBitSet::with_capacity(old.insts.len());
        needed.extend(members.iter().map(|&member| old[member].args()[0].index()));
        for value in defined(rest).rev() {
            if needed[value.index()] && self.pending[value.index()] {
                needed.extend(old[value].args().iter().map(|arg| arg.index()));
            }
        }
        defined(rest).filter(|value| needed[value.index()]).for_each(|value| self.define(value));

        let local = self.copy.builder.local(old[first].ty, members.len() as u32);
        for (place, member) in members.iter().enumerate() {
            let (component, value) =
                (self.copy.builder.component(place), self.copy.get(old[*member].args()[0]));
            self.copy.builder.push(Stmt::Store { local, component, value });
            self.batched[member.index()] = Some((local, place));
        }
        apply_to_each(&mut self.copy.builder, routine, local, members.len());
    }
}

fn apply_to_each(builder: &mut Builder, routine: &Routine, local: LocalId, count: usize) {
    let (start, label) = (builder.component(0), builder.label());
    let counter = builder.local(builder[start].ty, 1);
    builder.store(counter, start);
    builder.open();
    let component = builder.load(counter);
    let argument = builder.load_at(local, component);
    let value = inline(builder, routine, &[argument]);
    builder.push(Stmt::Store { local, component, value });
    let next = builder.apply_number(Op::Add, component, 1);
    let is_last = builder.apply_number(Op::Eq, next, count as i128);
    builder.break_if(is_last, label);
    builder.store(counter, next);
    builder.close_loop(label);
}
