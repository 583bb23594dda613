//! Loads and stores of totals, and the draws of random numbers.

use manykind_ir::{Global, LookupId, Memory, Op, Scalar, TotalId, Value};

use super::{Lowerer, Place};
use crate::diagnostic::outside;

/// One leaf of a total. The first four are the fields of the library's `Ports`.
#[derive(Clone, Copy)]
pub enum Port {
    Added,
    Value,
    IsSome,
    IsTheModels,
    /// The shape or the quantum of `Bins`.
    Fixed(LookupId),
}

impl Port {
    pub const COMMON: [Self; 4] = [Self::Added, Self::Value, Self::IsSome, Self::IsTheModels];
}

impl Lowerer<'_, '_> {
    pub(super) fn read_port(&mut self, id: TotalId, port: Port, at: [Value; 2], ty: Scalar) -> Option<Value> {
        Some(match port {
            // Only a copy of a whole total reads this.
            Port::Added => {
                let help = "use it where it is: `take` gives its value, and assigning a new one empties it";
                self.refusal.get_or_insert(outside(self.span, "moves and copies of a total", help));
                return None;
            }
            Port::Value => self.b.emit(Op::Load(Memory::Total(id)), ty, &at),
            Port::IsSome => self.b.emit(Op::Load(Memory::IsSome(id)), ty, &at),
            Port::IsTheModels => self.b.truth(true),
            Port::Fixed(lookup) => self.read_lookup(lookup, at[0], ty)?,
        })
    }

    pub(super) fn write_port(
        &mut self,
        id: TotalId,
        port: Port,
        (place, component): (Place, Value),
        value: Value,
    ) {
        match port {
            Port::Added => self.b.update(Global::Total(id), [component, place.row], value),
            Port::IsTheModels => self.b.update(Global::Empty(id), [component, place.row], value),
            Port::Fixed(lookup)
                if let Some(fixed) = self.read_lookup(lookup, component, self.b[value].ty) =>
            {
                let is_same = self.b.apply(Op::Eq, &[fixed, value]);
                self.fault_unless(
                    is_same,
                    "the shape and the quantum of `Bins` cannot change during a run",
                    &[],
                );
            }
            _ => {}
        }
    }

    /// Starts the sequence of random words that belongs to one element in one phase. `init` has the number 1.
    pub fn start_draws(&mut self, phase: u32) {
        let (drawn, none) = (self.b.local(Scalar::U32, 1), self.b.number(Scalar::U32, 0));
        self.b.store(drawn, none);
        self.draws = Some((drawn, phase));
    }

    /// `count` is a power of two up to four, so the words lie in one block.
    pub(super) fn claim_words(&mut self, count: Value) -> Value {
        let Some((drawn, _)) = self.draws else { return count };
        let (earlier, spare) = (self.b.load(drawn), self.b.apply_number(Op::Sub, count, 1));
        let (raised, mask) = (self.b.apply(Op::Add, &[earlier, spare]), self.b.apply(Op::Not, &[spare]));
        let first = self.b.apply(Op::And, &[raised, mask]);
        let next = self.b.apply(Op::Add, &[first, count]);
        self.b.store(drawn, next);
        first
    }

    pub(super) fn random_word(&mut self, block: Value, word: Value) -> Value {
        let phase = self.b.number(Scalar::U32, self.draws.map_or(0, |draws| draws.1).into());
        self.b.emit(Op::Draw, Scalar::U32, &[block, phase, word])
    }
}
