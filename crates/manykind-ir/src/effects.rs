//! What a specialised function reads and writes. Any access to a long array counts as one to its first slot.

use std::collections::BTreeSet;

use crate::{FieldId, Function, Global, Input, Memory, Model, Op, Slot, Stmt, TotalId, walk};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// The element's own slots whose old values it needs.
    pub reads: BTreeSet<Slot>,
    pub writes: BTreeSet<Slot>,
    /// The fields that it reads from other elements.
    pub reads_from_others: BTreeSet<FieldId>,
    /// The number of instructions that load from other elements.
    pub loads_from_others: usize,
    pub updates: BTreeSet<Global>,
    pub can_fault: bool,
}

impl Effects {
    pub fn of(function: &Function) -> Self {
        let mut effects = Self::default();
        walk(&function.body, &mut |stmt| match stmt {
            Stmt::Let(value) => match function[*value].op {
                Op::Input(Input::Own(slot)) => effects.reads.extend([slot]),
                Op::Load(Memory::Own(field)) => effects.reads.extend([Slot { field, component: 0 }]),
                Op::Load(Memory::Other(field)) => {
                    effects.reads_from_others.insert(field);
                    effects.loads_from_others += 1;
                }
                _ => {}
            },
            Stmt::Write { slots, .. } => effects.writes.extend(slots.iter().map(|slot| slot.0)),
            &Stmt::Put { field, .. } => effects.writes.extend([Slot { field, component: 0 }]),
            &Stmt::Update { target, .. } => effects.updates.extend([target]),
            Stmt::Fault { .. } | Stmt::Report { .. } => effects.can_fault = true,
            _ => {}
        });
        effects
    }

    /// The totals that it adds to.
    pub fn totals(&self) -> impl Iterator<Item = TotalId> {
        self.updates.iter().filter_map(|own| if let Global::Total(id) = *own { Some(id) } else { None })
    }

    /// The bytes that an element must read and write. A field that neighbours read counts once per element.
    pub fn live_bytes(&self, model: &Model) -> usize {
        let from_others = self.reads_from_others.iter().flat_map(|&field| model.tracked_slots(field));
        let read: BTreeSet<Slot> = self.reads.iter().copied().chain(from_others).collect();
        read.iter().chain(&self.writes).map(|&slot| model.slot_type(slot).size()).sum()
    }

    /// Whether the function has no effect, so that it can be skipped.
    pub fn is_idle(&self) -> bool {
        self.writes.is_empty() && self.updates.is_empty() && !self.can_fault
    }
}
