//! A plan worked out for one model: its storage, and what each kind touches in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, Range};

use manykind_ir::{Effects, FieldId, Global, Scalar, Slot, TotalId};

use crate::Operator::{DivCeil, Mul};
use crate::doubling::Doubling;
use crate::tuning::CACHED_OPERATIONS;
use crate::{
    Address, Buffer, ControlBlock, Domain, Expr, Grouping, Job, KindStats, Layout, Method, Packet, Plan,
    Problem, SEGMENT_ALIGNMENT, SORT_CHUNK, Segments, Storage, Target, TotalsBlock, Tuning, Variable, Work,
    capacity, capacity_of,
};

/// A span's state takes about this much, so that it stays in the L2 cache while its kinds run one after another.
const SHORT_SPAN_BYTES: usize = 1 << 20;
/// Large code gets longer spans, so that fewer kinds run at once.
const LONG_SPAN_BYTES: usize = 4 << 20;
/// In a shorter span, padding could outgrow the elements.
const MIN_SPAN: usize = 8 * SORT_CHUNK;
/// What L2 can be asked to keep, on the cards that have most.
const KEPT_BYTES: usize = 36 << 20;

#[derive(Clone)]
pub struct Config {
    pub problem: Problem,
    pub plan: Plan,
    /// The type of an element's index: `U32` if every index is below 2^31, else `U64`.
    pub index: Scalar,
    /// The most values that an element has in a field that is reached by index.
    pub widest_row: usize,
    pub storage: Storage,
    pub control: ControlBlock,
    pub totals: TotalsBlock,
    /// By phase and domain, where timing has found better than the default.
    pub tunings: BTreeMap<(usize, Domain), Tuning>,
    doubling: Doubling,
}

/// The packets of its own that an element moves in one phase.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub reads: BTreeSet<Packet>,
    pub writes: BTreeSet<Packet>,
}

impl Deref for Config {
    type Target = Problem;

    fn deref(&self) -> &Problem {
        &self.problem
    }
}

impl Config {
    pub fn new(problem: &Problem, plan: Plan) -> Self {
        let (model, doubling) = (&problem.model, Doubling::new(&problem.program, plan));
        let is_indexed = |field: &FieldId| {
            plan.layout == Layout::Arrays || doubling.exposed.contains(field) || model.is_long(*field)
        };
        let components =
            model.field_ids().filter(is_indexed).map(|field| model.field(field).leaf.components());
        let widest_row = components.fold(1, usize::max);
        let is_narrow = capacity(problem.largest).saturating_mul(widest_row) < 1 << 31;
        Self {
            widest_row,
            storage: Storage::new(problem, &doubling, plan.layout),
            control: ControlBlock::new(problem),
            totals: TotalsBlock::new(problem),
            index: if is_narrow { Scalar::U32 } else { Scalar::U64 },
            tunings: BTreeMap::new(),
            problem: problem.clone(),
            plan,
            doubling,
        }
    }

    pub fn can_index(&self, len: usize) -> bool {
        self.index == Scalar::U64 || len < 1 << 31
    }

    /// The bytes of state that a step must read and write, in any plan.
    pub fn live_bytes(&self, stats: &KindStats) -> usize {
        let kinds = self.program.effects.iter().flat_map(|phase| phase.iter().zip(&stats.counts));
        kinds.map(|(effects, count)| effects.live_bytes(&self.model) * count).sum()
    }

    pub fn method(&self) -> &'static Method {
        self.plan.method()
    }

    /// The buffers of the state and of its index lists, with their bytes. A list that no kernel reads is not allocated.
    pub fn buffers(&self) -> Vec<(Buffer, Expr)> {
        let (mut buffers, index) = (Vec::new(), self.index.size());
        for (number, region) in self.storage.regions.iter().enumerate() {
            buffers.push((Buffer::Region(number), region.size()));
            buffers.extend(region.doubled.map(|_| (Buffer::Second(number), region.size())));
        }
        if let Some(segments) = self.segments() {
            buffers.extend([
                (Buffer::Segments, segments.table_bytes(self.target)),
                (Buffer::SortedList, segments.slots().apply(Mul, index)),
                (Buffer::SortedKinds, segments.slots().apply(DivCeil, SEGMENT_ALIGNMENT)),
            ]);
        } else if self.method().grouping == Grouping::Grid {
            let list =
                |kind| (Buffer::List(kind), capacity_of(Variable::Count(kind).into()).apply(Mul, index));
            buffers.extend((0..self.model.kinds.len()).map(list));
        }
        buffers
    }

    /// The device memory that they can take.
    pub fn memory(&self, stats: &KindStats) -> usize {
        self.buffers().iter().map(|(_, bytes)| stats.evaluate(bytes)).fold(0, usize::saturating_add)
    }

    /// The regions that `work` writes to their second buffers.
    pub fn flipped_regions(&self, work: Work) -> impl Iterator<Item = usize> {
        let flips = move |field| {
            work == Work::Pass
                || matches!(work, Work::Phase(phase) if self.doubling.flipped[phase].contains(&field))
        };
        (0..self.storage.regions.len())
            .filter(move |&region| self.storage.regions[region].doubled.is_some_and(flips))
    }

    /// The phases that `work` runs.
    pub fn phases_of(&self, work: Work) -> Range<usize> {
        match work {
            Work::Phase(phase) => phase..phase + 1,
            Work::Pass => 0..self.model.phases.len(),
            _ => 0..0,
        }
    }

    /// The totals whose stripes a phase adds to.
    pub fn striped_totals(&self, phase: usize) -> BTreeSet<TotalId> {
        let added = self.program.effects[phase].iter().flat_map(Effects::totals);
        added.filter(|&id| self.totals.place(id).stripes > 0).collect()
    }

    /// The large `Bins` that a control function may leave for the next launch to empty.
    pub fn emptied_after(&self, control: usize) -> Vec<TotalId> {
        let emptied = |update| if let Global::Empty(id) = update { Some(id) } else { None };
        let emptied = Effects::of(&self.program.controls[control]).updates.into_iter().filter_map(emptied);
        emptied.filter(|&id| self.totals.place(id).flags.is_some()).collect()
    }

    /// The regions to copy to their second buffers if a control function stops the run. The swaps of the steps that
    /// are already queued then leave the state as it is.
    pub fn copied_after(&self, control: usize) -> Vec<usize> {
        let can_stop = self.model.stop.is_some() && Effects::of(&self.program.controls[control]).can_fault;
        let regions = 0..self.storage.regions.len();
        regions.filter(|&region| can_stop && self.storage.regions[region].doubled.is_some()).collect()
    }

    /// The slots that an element must copy to the second buffer if it does not change them.
    pub fn carried(&self, phase: usize, kind: usize) -> Vec<Slot> {
        self.doubling.carried(self, phase, kind)
    }

    /// A slot of another kind, which only a change of kind writes, is left out. So are long arrays, which stay in memory.
    pub fn traffic(&self, phase: usize, kind: usize) -> Traffic {
        let (effects, carried) = (&self.program.effects[phase][kind], self.carried(phase, kind));
        let packets = |slots: &mut dyn Iterator<Item = &Slot>| {
            let own = slots.filter(|slot| {
                self.model.field(slot.field).belongs_to(kind) && !self.model.is_long(slot.field)
            });
            own.map(|&slot| self.storage.address(kind, slot).packet).collect()
        };
        let copied = carried.iter().filter(|slot| !effects.writes.contains(slot) && **slot != Slot::KIND);
        Traffic {
            reads: packets(&mut effects.reads.iter().chain(copied)),
            writes: packets(&mut effects.writes.iter().chain(&carried)),
        }
    }

    /// The job's kinds, in groups that share an arm if the layout puts their fields in the same places. Only where
    /// a warp mixes kinds is that worth a table of the numbers in which they differ.
    pub fn families(&self, job: &Job) -> Vec<Vec<usize>> {
        let method = self.plan.method_of(job.work);
        let has_lanes = self.target == Target::Cuda || method.has_vectors();
        let is_mixed = has_lanes && method.grouping == Grouping::None && !method.calls_arms();
        let (Work::Phase(phase), true) = (job.work, is_mixed) else {
            return job.kinds.iter().map(|&kind| vec![kind]).collect();
        };
        let (firsts, mut families) = (self.program.families(phase), BTreeMap::<usize, Vec<usize>>::new());
        job.kinds.iter().for_each(|&kind| families.entry(firsts[kind]).or_default().push(kind));
        families.into_values().collect()
    }

    /// Whether a job's stores to fields in grid order should stay in L2. Several kinds write to each of those lines,
    /// and a line that is evicted half written must be fetched again and merged.
    pub fn keeps_lines(&self, job: &Job) -> bool {
        let (Work::Phase(phase), Target::Cuda, Layout::Pools) = (job.work, self.target, self.plan.layout)
        else {
            return false;
        };
        let written = self.program.effects[phase].iter().flat_map(|kind| &kind.writes);
        let in_grid: BTreeSet<Address> =
            written.filter_map(|&slot| self.storage.common_address(slot)).collect();
        let bytes: usize = in_grid.iter().map(|address| address.packet.size).sum();
        job.domain != Domain::Grid && bytes.saturating_mul(self.largest) <= KEPT_BYTES
    }

    /// `None` if the plan needs no lists, or if the host can make them once and for all.
    pub fn segments(&self) -> Option<Segments> {
        let span = match self.method().grouping {
            Grouping::Grid if self.kinds_change() => None,
            Grouping::Span => {
                let bytes: usize = self.storage.regions.iter().map(|region| region.bytes).sum();
                let is_large =
                    self.program.sizes.iter().any(|kinds| kinds.iter().sum::<f64>() > CACHED_OPERATIONS);
                let span_bytes = if is_large { LONG_SPAN_BYTES } else { SHORT_SPAN_BYTES };
                Some((span_bytes / bytes.max(4)).next_power_of_two().max(MIN_SPAN))
            }
            _ => return None,
        };
        Some(Segments { span, kinds: self.model.kinds.len() })
    }
}
