//! Instructions that move values between registers, predicates and memory.

use super::{Effect, Parts, effect};
use crate::operand::Source;
use crate::thread::Thread;

/// The most bytes that one access moves.
const WIDEST: usize = 32;

pub fn decode(parts: &Parts) -> Option<Effect> {
    let ([first, second, third, fourth], bytes) = (parts.values(), parts.line.width());
    // The stack's window starts at 0, so a generic address is in it if its upper word is 0.
    let (is_always_local, is_generic) = (parts.opcode.ends_with('L'), parts.opcode.len() == 2);
    let is_local =
        move |t: &Thread, address| is_always_local || is_generic && t.address(address, true) >> 32 == 0;
    match (parts.opcode, first.source, second.source) {
        ("MOV" | "LDC" | "LDCU" | "S2R" | "S2UR" | "CS2R" | "CS2UR" | "R2UR", ..) => {
            let words =
                if parts.opcode.starts_with("CS2") && !parts.has("32") { 2 } else { bytes.div_ceil(4) };
            let narrow = narrowing(parts);
            effect(move |t| {
                let values: [u32; WIDEST / 4] =
                    std::array::from_fn(|place| if place < words { t.word(second, place) } else { 0 });
                (0..words).for_each(|place| t.set_word(first, place, narrow(values[place])));
            })
        }
        ("P2R", ..) if parts.line.modifiers.is_empty() => effect(move |t| {
            let mask = t.u32(fourth);
            t.set_word(first, 0, t.u32(second) & mask | t.u32(third) & !mask);
        }),
        ("R2P", ..) => {
            effect(move |t| t.predicates = t.u32(second) & t.u32(third) | t.predicates & !t.u32(third))
        }
        ("LD" | "LDG" | "LDL", _, Source::Memory(address)) => {
            let narrow = narrowing(parts);
            Some(Box::new(move |t| {
                let mut loaded = [0; WIDEST];
                if is_local(t, address) {
                    loaded[..bytes].copy_from_slice(t.stack(address, bytes)?);
                } else {
                    t.load(address, &mut loaded[..bytes])?;
                }
                for (place, word) in loaded.as_chunks().0.iter().take(bytes.div_ceil(4)).enumerate() {
                    t.set_word(first, place, narrow(u32::from_le_bytes(*word)));
                }
                Some(())
            }))
        }
        ("ST" | "STG" | "STL", Source::Memory(address), _) => Some(Box::new(move |t| {
            let words: [_; WIDEST / 4] = std::array::from_fn(|place| t.word(second, place).to_le_bytes());
            let stored = &words.as_flattened()[..bytes];
            if is_local(t, address) {
                t.stack(address, bytes)?.copy_from_slice(stored);
            } else {
                t.around.memory.store(t.address(address, true), stored);
            }
            Some(())
        })),
        // These can be skipped: nothing reads a reduction's result, and a barrier is set before it is used.
        ("NOP" | "YIELD" | "WARPSYNC" | "RED" | "REDG", ..)
        | ("BMOV", Source::Register(crate::operand::ZERO), _) => effect(|_| {}),
        _ => None,
    }
}

/// Cuts a word down to the type that is loaded.
type Narrowing = fn(u32) -> u32;

fn narrowing(parts: &Parts) -> Narrowing {
    let types: [(_, Narrowing); 4] = [
        ("U8", |word| word & 0xff),
        ("S8", |word| word as i8 as u32),
        ("U16", |word| word & 0xffff),
        ("S16", |word| word as i16 as u32),
    ];
    parts.line.choose(&types).unwrap_or(|word| word)
}
