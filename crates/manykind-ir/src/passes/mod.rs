//! The passes. Each takes a valid function and returns a valid one. `tests/suite/passes` shows what each does.

pub mod copies;
pub mod dead_code;
pub mod families;
pub mod fast;
pub mod flatten;
pub mod fuse;
pub(crate) mod geometry;
mod hoist;
mod knowledge;
mod localise;
mod mask;
mod moves;
pub mod powers;
pub mod quotients;
pub mod reroll;
mod rounding;
pub(crate) mod routines;
pub mod simplify;
mod specialise;
pub mod tabulate;

pub use families::Differences;
pub use geometry::lower_geometry;
pub use hoist::Hoisted;
pub use localise::{Localised, localise};
pub use mask::mask;
pub use rounding::Rounding;
pub use routines::{inline_late_routines, inline_routines};
pub use specialise::{Program, classify, specialise};

use crate::{Array, Builder, Function, Inst, Stmt, Value};

/// Each round can expose work for the next, but real models reach a fixed point in three or four.
const MAX_ROUNDS: usize = 8;

/// Folds, forwards stores, unrolls short loops and removes dead code, until nothing shrinks.
pub fn optimise(function: &Function, lookups: &[Array]) -> Function {
    let round = |function: &Function| dead_code::remove(simplify::simplify(function, lookups));
    let mut function = round(function);
    for _ in 1..MAX_ROUNDS {
        let size = function.size();
        function = round(&function);
        if function.size() == size {
            break;
        }
    }
    function
}

/// Adds the item, unless it is there.
pub(crate) fn position_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|own| *own == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// Copies a function, and calls `replace` to build the replacement for each instruction.
/// `replace` gets the old value, and its instruction with the operands already mapped.
fn rewrite(function: &Function, mut replace: impl FnMut(&mut Builder, Value, Inst) -> Value) -> Function {
    let mut copy = Rebuild::new(function);
    copy.body(&function.body, &mut |copy, old, inst| replace(&mut copy.builder, old, inst));
    copy.builder.finish()
}

/// A new function under construction, and the map from the old function's values to its own.
struct Rebuild<'a> {
    old: &'a Function,
    builder: Builder,
    values: Vec<Value>,
}

impl<'a> Rebuild<'a> {
    fn new(old: &'a Function) -> Self {
        Self { old, builder: Builder::like(old), values: vec![Value::default(); old.insts.len()] }
    }

    fn get(&mut self, value: Value) -> Value {
        match self.old.constant(value) {
            Some(bits) => self.builder.constant(self.old[value].ty, bits),
            None => self.values[value.index()],
        }
    }

    fn set(&mut self, old: Value, new: Value) {
        self.values[old.index()] = new;
    }

    fn inst(&mut self, value: Value) -> Inst {
        let old = self.old;
        old[value].map(|arg| self.get(arg))
    }

    fn body(&mut self, body: &[Stmt], replace: &mut impl FnMut(&mut Self, Value, Inst) -> Value) {
        for stmt in body {
            if let Stmt::Let(value) = *stmt {
                let inst = self.inst(value);
                let new = replace(self, value, inst);
                self.set(value, new);
            } else {
                copy_stmt(self, |copy| copy, stmt, |copy, inner| copy.body(inner, replace));
            }
        }
    }
}

/// Appends `stmt`, which is not a `Let`, to the [`Rebuild`] of `pass`. `copy_body` copies each list nested in it.
fn copy_stmt<'f, 's, Pass>(
    pass: &mut Pass,
    rebuild: impl Fn(&mut Pass) -> &mut Rebuild<'f>,
    stmt: &'s Stmt,
    mut copy_body: impl FnMut(&mut Pass, &'s [Stmt]),
) {
    let mut new = stmt.without_bodies(|value| rebuild(pass).get(value));
    for (inner, old) in new.bodies_mut().zip(stmt.bodies()) {
        rebuild(pass).builder.open();
        copy_body(pass, old);
        *inner = rebuild(pass).builder.close();
    }
    rebuild(pass).builder.push(new);
}
