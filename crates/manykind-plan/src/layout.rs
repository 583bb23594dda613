//! Layouts. Every offset into the state, on the host and in generated code, comes from here.

use std::collections::BTreeMap;

use manykind_ir::{FieldId, Model, Program, Slot};

use crate::buffers::Buffers;
use crate::{Census, Layout, Target};

/// Elements of a pool whose packets lie side by side: a warp, or the widest vector of the CPU.
const GROUP: usize = 32;
const PACKET_BYTES: usize = 16;

/// The elements that there is room for when `count` are stored. Whole vectors can be read past the end, and
/// columns do not start a power of two apart, where they would compete for the same cache sets.
pub fn capacity(count: usize) -> usize {
    count.next_multiple_of(64) | 64
}

/// One allocation, or two if it is doubled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// For each element.
    pub bytes: usize,
    /// How many elements have their packets side by side before the next packet starts. `None` is all of them.
    pub group: Option<usize>,
    /// The kind whose elements it holds, in grid order. `None` is the whole grid.
    pub pool: Option<usize>,
    /// The field that it holds, if it has a second buffer.
    pub doubled: Option<FieldId>,
}

/// Bytes of one element that lie together, and that one aligned access can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Packet {
    pub region: usize,
    /// The bytes of an element's earlier packets.
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub packet: Packet,
    pub within: usize,
}

impl Region {
    pub fn elements(&self, census: &Census) -> usize {
        self.pool.map_or_else(|| census.elements(), |kind| census.counts[kind])
    }

    /// The bytes of one buffer that holds `count` elements.
    pub fn size(&self, count: usize) -> usize {
        self.bytes.saturating_mul(capacity(count))
    }

    /// Where a slot of the element at `position` is, in a buffer that holds `count` elements.
    #[inline]
    pub fn locate(&self, address: Address, count: usize, position: usize) -> usize {
        let Address { packet, within } = address;
        match self.group {
            Some(group) => {
                (position / group * self.bytes + packet.offset) * group
                    + position % group * packet.size
                    + within
            }
            None => packet.offset * capacity(count) + position * packet.size + within,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Storage {
    pub regions: Vec<Region>,
    /// Those that are the same for every kind.
    common: BTreeMap<Slot, Address>,
    by_kind: Vec<BTreeMap<Slot, Address>>,
}

impl Storage {
    pub(crate) fn new(
        model: &Model,
        program: &Program,
        buffers: &Buffers,
        layout: Layout,
        target: Target,
    ) -> Self {
        let mut storage = Self {
            regions: Vec::new(),
            common: BTreeMap::new(),
            by_kind: vec![BTreeMap::new(); model.kinds.len()],
        };
        // A field that others read is a column per component in every layout, so that a neighbour's is one index away.
        for field in
            model.field_ids().filter(|field| *field == FieldId::KIND || buffers.exposed.contains(field))
        {
            let region = storage.add_region(Region {
                bytes: 0,
                group: None,
                pool: None,
                doubled: buffers.is_doubled(field).then_some(field),
            });
            for slot in model.slots(field) {
                let address =
                    Address { packet: storage.add_packet(region, model.slot_type(slot).size()), within: 0 };
                storage.common.insert(slot, address);
            }
        }
        match layout {
            Layout::Columns => storage.add_columns(model),
            Layout::Pools => {
                (0..model.kinds.len()).for_each(|kind| storage.add_pool(model, program, kind, target))
            }
        }
        storage
    }

    pub fn address(&self, kind: usize, slot: Slot) -> Address {
        self.common.get(&slot).copied().unwrap_or_else(|| self.by_kind[kind][&slot])
    }

    /// The address of a slot that every kind keeps in the same place.
    pub fn common_address(&self, slot: Slot) -> Option<Address> {
        self.common.get(&slot).copied()
    }

    pub fn pool(&self, kind: usize) -> Option<usize> {
        self.regions.iter().position(|region| region.pool == Some(kind))
    }

    /// All buffers together.
    pub fn bytes(&self, census: &Census) -> usize {
        let buffers = |region: &Region| {
            region.size(region.elements(census)).saturating_mul(1 + usize::from(region.doubled.is_some()))
        };
        self.regions.iter().map(buffers).fold(0, usize::saturating_add)
    }

    fn add_region(&mut self, region: Region) -> usize {
        self.regions.push(region);
        self.regions.len() - 1
    }

    fn add_packet(&mut self, region: usize, size: usize) -> Packet {
        let offset = self.regions[region].bytes;
        self.regions[region].bytes += size;
        Packet { region, offset, size }
    }

    fn unplaced(&self, model: &Model, kind: usize) -> Vec<Slot> {
        model.slots_of(kind).filter(|slot| !self.common.contains_key(slot)).collect()
    }

    fn add_columns(&mut self, model: &Model) {
        let region = self.add_region(Region { bytes: 0, group: None, pool: None, doubled: None });
        for slot in self.unplaced(model, 0).into_iter().filter(|slot| model.field(slot.field).owner.is_none())
        {
            let address =
                Address { packet: self.add_packet(region, model.slot_type(slot).size()), within: 0 };
            self.common.insert(slot, address);
        }
        // A kind's n-th private slot of each size goes in the n-th column of that size.
        let mut columns: BTreeMap<(usize, usize), Packet> = BTreeMap::new();
        for kind in 0..model.kinds.len() {
            let mut taken: BTreeMap<usize, usize> = BTreeMap::new();
            for slot in self.unplaced(model, kind) {
                let size = model.slot_type(slot).size();
                let nth = *taken.entry(size).and_modify(|nth| *nth += 1).or_default();
                let packet = *columns.entry((size, nth)).or_insert_with(|| self.add_packet(region, size));
                self.by_kind[kind].insert(slot, Address { packet, within: 0 });
            }
        }
    }

    fn add_pool(&mut self, model: &Model, program: &Program, kind: usize, target: Target) {
        let region =
            self.add_region(Region { bytes: 0, group: Some(GROUP), pool: Some(kind), doubled: None });
        // Written, read-only and unused slots share no packet, or each would be moved with the others.
        let mut by_use: BTreeMap<(bool, bool), Vec<Slot>> = BTreeMap::new();
        for slot in self.unplaced(model, kind) {
            let is_written = program.effects.iter().any(|phase| phase[kind].writes.contains(&slot));
            let is_used = is_written || program.effects.iter().any(|phase| phase[kind].reads.contains(&slot));
            by_use.entry((!is_written, !is_used)).or_default().push(slot);
        }
        let widest = if target == Target::Cuda { PACKET_BYTES } else { 0 };
        for slots in by_use.into_values() {
            for (slot, address) in self.pack(model, slots, region, widest) {
                self.by_kind[kind].insert(slot, address);
            }
        }
    }

    /// Fills packets of up to `widest` bytes with whole words, leaving no gaps. Smaller slots get one each.
    fn pack(
        &mut self,
        model: &Model,
        mut slots: Vec<Slot>,
        region: usize,
        widest: usize,
    ) -> Vec<(Slot, Address)> {
        let size_of = |slot: Slot| model.slot_type(slot).size();
        slots.sort_by_key(|&slot| std::cmp::Reverse(size_of(slot)));
        let mut left: usize = slots.iter().map(|&slot| size_of(slot)).filter(|&size| size >= 4).sum();
        let mut placed: Vec<(Slot, Address)> = Vec::new();
        for slot in slots {
            let size = size_of(slot);
            let next = placed
                .last()
                .map(|&(last, address)| Address { within: address.within + size_of(last), ..address });
            let address = next.filter(|next| next.within < next.packet.size).unwrap_or_else(|| {
                let room = if size < 4 { size } else { (1 << left.ilog2()).min(widest).max(size) };
                Address { packet: self.add_packet(region, room), within: 0 }
            });
            left = left.saturating_sub(size);
            placed.push((slot, address));
        }
        placed
    }
}
