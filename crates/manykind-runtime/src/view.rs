//! Where one slot of every element lies in a region, as a start and two strides.

use std::ops::Range;

use manykind_ir::{Scalar, Slot};
use manykind_plan::{Buffer, Config, KindStats};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StridedView {
    pub buffer: Buffer,
    pub start: usize,
    /// Groups of 2 to this power lie `outer` bytes apart, and the positions of a group `inner` bytes.
    pub shift: u32,
    pub outer: usize,
    pub inner: usize,
    pub ty: Scalar,
    /// The kind whose pool it is in. Without one, a position is an element of the grid.
    pub pool: Option<usize>,
    /// It has the positions from `first` up to this.
    pub positions: usize,
    pub first: usize,
    /// In the grid, the kind whose elements have the slot here, unless all do.
    pub only: Option<usize>,
}

/// Some elements that follow each other in the grid.
#[derive(Clone, Debug)]
pub struct Window {
    pub elements: Range<usize>,
    /// For each kind, which of its elements they are.
    pub ranks: Vec<Range<usize>>,
}

impl Window {
    /// `map` has each element's kind.
    pub fn new(map: &[u8], kinds: usize, elements: Range<usize>) -> Self {
        let [before, within] =
            [0..elements.start, elements.clone()].map(|own| KindStats::of(&map[own], kinds).counts);
        Self {
            elements,
            ranks: before.iter().zip(within).map(|(&first, count)| first..first + count).collect(),
        }
    }
}

impl StridedView {
    /// Each element that has `slot` has it in just one of these.
    pub fn all_of(config: &Config, stats: &KindStats, slot: Slot) -> Vec<Self> {
        let (model, storage) = (&config.model, &config.storage);
        let is_common = storage.common_address(slot).is_some();
        let kinds = 0..if is_common { 1 } else { model.kinds.len() };
        let of_kind = |kind| {
            let address = storage.address(kind, slot);
            let region = &storage.regions[address.packet.region];
            let (positions, group) = (stats.evaluate(&region.elements()), region.group.unwrap_or(1));
            let [start, second, next_group] = [0, 1, group].map(|at| region.locate(address, positions, at));
            let view = Self {
                buffer: Buffer::Region(address.packet.region),
                start,
                shift: group.ilog2(),
                outer: next_group - start,
                inner: second - start,
                ty: model.slot_type(slot),
                pool: region.pool,
                positions,
                first: 0,
                only: (!is_common && region.pool.is_none()).then_some(kind),
            };
            debug_assert_eq!(view.locate(positions), region.locate(address, positions, positions));
            view
        };
        let owners = kinds.filter(|&kind| is_common || model.field(slot.field).belongs_to(kind));
        owners.map(of_kind).filter(|view| view.positions > 0).collect()
    }

    /// Only its part of `window`.
    pub fn within(self, window: &Window) -> Option<Self> {
        let range = self.pool.map_or(&window.elements, |kind| &window.ranks[kind]);
        (!range.is_empty()).then_some(Self { first: range.start, positions: range.end, ..self })
    }

    /// One value, at this offset in a buffer.
    pub fn single((buffer, start): (Buffer, usize), ty: Scalar) -> Self {
        Self {
            buffer,
            start,
            shift: 0,
            outer: 0,
            inner: 0,
            ty,
            pool: None,
            positions: 1,
            first: 0,
            only: None,
        }
    }

    /// The kinds, which every layout keeps in grid order.
    pub fn of_tags(config: &Config, stats: &KindStats) -> Self {
        Self::all_of(config, stats, Slot::KIND)[0]
    }

    /// The kind whose elements it holds, unless it holds them all.
    pub fn kind(&self) -> Option<usize> {
        self.pool.or(self.only)
    }

    #[inline(always)]
    pub fn locate(&self, position: usize) -> usize {
        let group = position >> self.shift;
        self.start + group * self.outer + (position - (group << self.shift)) * self.inner
    }
}
