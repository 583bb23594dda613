//! What a specialised function reads and writes.

use std::collections::BTreeSet;

use crate::{FieldId, Function, Input, Memory, Op, Slot, Stmt, walk};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// The element's own slots whose old values it needs.
    pub reads: BTreeSet<Slot>,
    pub writes: BTreeSet<Slot>,
    /// The fields that it reads from other elements.
    pub reads_from_others: BTreeSet<FieldId>,
    pub can_fault: bool,
}

impl Effects {
    pub fn of(function: &Function) -> Self {
        let mut effects = Self::default();
        walk(&function.body, &mut |stmt| match stmt {
            Stmt::Let(value) => match function[*value].op {
                Op::Input(Input::Own(slot)) => effects.reads.extend([slot]),
                Op::Load(Memory::Other(field)) => effects.reads_from_others.extend([field]),
                _ => {}
            },
            Stmt::Write { slots, .. } => effects.writes.extend(slots.iter().map(|slot| slot.0)),
            Stmt::Fault { .. } | Stmt::Report { .. } => effects.can_fault = true,
            _ => {}
        });
        effects
    }

    /// Whether running the function could not be told from skipping it.
    pub fn is_idle(&self) -> bool {
        self.writes.is_empty() && !self.can_fault
    }
}
