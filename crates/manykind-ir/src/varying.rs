//! Which values and locals differ between the lanes of a vector.

use fixedbitset::FixedBitSet;

use crate::{Function, Input, LocalId, Memory, Op, Stmt, Value, walk};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Varying {
    values: FixedBitSet,
    locals: FixedBitSet,
}

impl Varying {
    /// For scalar code, in which nothing varies.
    pub fn none(function: &Function) -> Self {
        Self {
            values: FixedBitSet::with_capacity(function.insts.len()),
            locals: FixedBitSet::with_capacity(function.locals.len()),
        }
    }

    /// For a masked function, in which all lanes take the same path.
    pub fn of(function: &Function) -> Self {
        let mut varying = Self::none(function);
        loop {
            let before = varying.locals.clone();
            walk(&function.body, &mut |stmt| varying.visit(function, stmt));
            if varying.locals == before {
                return varying;
            }
        }
    }

    pub fn value(&self, value: Value) -> bool {
        self.values[value.index()]
    }

    pub fn local(&self, local: LocalId) -> bool {
        self.locals[local.index()]
    }

    pub(crate) fn add_local(&mut self, local: LocalId) {
        self.locals.insert(local.index());
    }

    /// Marks what `stmt` defines or stores as varying if its inputs are.
    pub(crate) fn visit(&mut self, function: &Function, stmt: &Stmt) {
        let mut from_operands = false;
        function.operands(stmt, |value| from_operands |= self.value(value));
        match *stmt {
            Stmt::Store { local, .. } if from_operands => self.add_local(local),
            Stmt::Let(value) => {
                let varies = match function[value].op {
                    Op::Any => false,
                    Op::Input(
                        Input::Label
                        | Input::Index
                        | Input::Pos(_)
                        | Input::Own(_)
                        | Input::Tap(_)
                        | Input::OfKind(_)
                        | Input::Active,
                    )
                    | Op::Load(Memory::Own(_))
                    | Op::FindRow(_)
                    | Op::Near
                    | Op::Inside
                    | Op::Random
                    | Op::Draw => true,
                    Op::Load(Memory::Local(local)) => from_operands || self.local(local),
                    _ => from_operands,
                };
                self.values.set(value.index(), varies);
            }
            _ => {}
        }
    }
}
