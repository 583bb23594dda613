//! Loads and stores an element's own slots, a whole packet at a time where the layout has them.

mod vector;

use std::collections::BTreeMap;
use std::ops::Range;

use manykind_ir::{Scalar, Slot};
use manykind_plan::{Packet, Work};

use crate::arguments::{Argument, Buffer};
use crate::expression::Calls;
use crate::kernel::Kernel;

const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// The C type that moves this many bytes at once.
fn mover(bytes: usize, is_packed: bool) -> &'static str {
    match bytes {
        1 => "u8",
        2 => "u16",
        4 => "u32",
        8 if is_packed => "uint2",
        8 => "u64",
        _ => "uint4",
    }
}

/// The aligned runs of a packet's words, as wide as can be, that hold only wanted words and all of them.
fn runs(words: Range<usize>, is_wanted: &impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    match words.clone().filter(|&word| is_wanted(word)).count() {
        0 => Vec::new(),
        count if count == words.len() => vec![words],
        _ => {
            let middle = words.start.midpoint(words.end);
            [runs(words.start..middle, is_wanted), runs(middle..words.end, is_wanted)].concat()
        }
    }
}

impl Kernel<'_> {
    pub fn region(&mut self, region: usize, is_written: bool) -> String {
        let about = &self.blueprint.storage.regions[region];
        let is_next =
            is_written && about.doubled.is_some_and(|field| self.blueprint.flips(self.job.work, field));
        self.argument(match about.pool {
            Some(_) => Argument::Pool,
            None => Argument::Region(region, if is_next { Buffer::Next } else { Buffer::Current }),
        })
    }

    /// Where a packet's column starts, in a region that is not grouped.
    pub fn column(&mut self, packet: Packet, is_written: bool) -> String {
        let start = self.region(packet.region, is_written);
        if packet.offset == 0 {
            start
        } else {
            format!("{start} + {} * {}", packet.offset, self.argument(Argument::Capacity))
        }
    }

    /// Where this element's packet is.
    pub fn packet_address(&mut self, packet: Packet, is_written: bool) -> String {
        let is_pooled = self.blueprint.storage.regions[packet.region].pool.is_some();
        self.uses_element |= !is_pooled;
        self.address_at(packet, if is_pooled { "position" } else { "element" }, is_written)
    }

    /// Where the packet of a region's element number `at` is. It mirrors [`manykind_plan::Region::locate`].
    fn address_at(&mut self, packet: Packet, at: &str, is_written: bool) -> String {
        let (region, size) = (&self.blueprint.storage.regions[packet.region], packet.size);
        match region.group {
            None => format!("{} + (u64){at} * {size}", self.column(packet, is_written)),
            Some(group) => {
                let (start, stride, offset) =
                    (self.region(packet.region, is_written), group * region.bytes, group * packet.offset);
                format!("{start} + (u64)({at} / {group}) * {stride} + {at} % {group} * {size} + {offset}")
            }
        }
    }

    /// Slots by their packet, each with its place in it.
    fn by_packet<T>(
        &self,
        kind: usize,
        slots: impl IntoIterator<Item = (Slot, T)>,
    ) -> BTreeMap<Packet, Vec<(usize, Slot, T)>> {
        let mut packets: BTreeMap<Packet, Vec<_>> = BTreeMap::new();
        for (slot, with) in slots {
            let address = self.blueprint.storage.address(kind, slot);
            packets.entry(address.packet).or_default().push((address.within, slot, with));
        }
        packets
    }

    /// Loads each slot into a constant of the given name.
    pub fn load_slots(&mut self, kind: usize, slots: Vec<(Slot, String)>) {
        if self.calls().is_vector() {
            return slots.iter().for_each(|(slot, name)| self.load_vector(kind, *slot, name));
        }
        let model = &self.blueprint.model;
        for (number, (packet, slots)) in self.by_packet(kind, slots).into_iter().enumerate() {
            let address = self.packet_address(packet, false);
            let is_packed = packet.size > model.slot_type(slots[0].1).size();
            let mover = mover(packet.size, is_packed);
            let whole = format!("*(const {mover} *)({address})");
            if is_packed {
                // The compiler narrows this load if only some words are used.
                self.out.line(format!("const {mover} packet{number} = {whole};"));
            }
            for (within, slot, name) in slots {
                let (ty, word) = (model.slot_type(slot), |word: usize| {
                    format!("packet{number}.{}", LANES[within / 4 + word])
                });
                let bits = match ty.size() {
                    _ if !is_packed => whole.clone(),
                    8 => format!("join_words({}, {})", word(0), word(1)),
                    _ => word(0),
                };
                let (held, value) = (Calls::SCALAR.type_name(ty), Calls::SCALAR.of_bits(ty, &bits));
                self.out.line(format!("const {held} {name} = {value};  // {}", model.slot_name(slot)));
            }
        }
    }

    /// Stores each slot from a C expression, in the lanes where `when` holds.
    pub fn store_slots(&mut self, kind: usize, slots: Vec<(Slot, String)>, when: &str) {
        if self.calls().is_vector() {
            return slots.iter().for_each(|(slot, value)| self.store_vector(kind, *slot, value, when));
        }
        if self.job.work == Work::Classify {
            let map = self.argument(Argument::Kinds);
            return slots.iter().for_each(|(_, kind)| self.out.line(format!("{map}[element] = {kind};")));
        }
        let model = &self.blueprint.model;
        for (packet, slots) in self.by_packet(kind, slots) {
            let address = self.packet_address(packet, true);
            let names = slots.iter().map(|slot| model.slot_name(slot.1)).collect::<Vec<_>>().join(", ");
            let mut words = BTreeMap::new();
            for (within, slot, value) in &slots {
                let ty = model.slot_type(*slot);
                let bits = Calls::SCALAR.to_bits(ty, value);
                if packet.size == ty.size() {
                    self.out
                        .line(format!("*({} *)({address}) = {bits};  // {names}", mover(packet.size, false)));
                } else if ty.unsigned() == Scalar::U64 {
                    words.extend([
                        (within / 4, format!("(u32){bits}")),
                        (within / 4 + 1, format!("(u32)({bits} >> 32)")),
                    ]);
                } else {
                    words.insert(within / 4, bits);
                }
            }
            for run in runs(0..packet.size / 4, &|word| words.contains_key(&word)) {
                let (mover, parts) = (
                    mover(4 * run.len(), true),
                    run.clone().map(|word| words[&word].as_str()).collect::<Vec<_>>(),
                );
                let value = if run.len() == 1 {
                    parts.concat()
                } else {
                    format!("make_{mover}({})", parts.join(", "))
                };
                self.out.line(format!("*({mover} *)({address} + {}) = {value};  // {names}", 4 * run.start));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::runs;

    #[test]
    fn a_partly_written_packet_is_stored_in_aligned_runs() {
        assert_eq!(runs(0..4, &|_| true), std::slice::from_ref(&(0..4)));
        assert_eq!(runs(0..4, &|word| word != 3), [0..2, 2..3]);
        assert_eq!(runs(0..4, &|word| word == 1 || word == 2), [1..2, 2..3]);
    }
}
