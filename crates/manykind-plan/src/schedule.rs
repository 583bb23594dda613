//! A plan worked out for one model: its storage, and the jobs that make up each phase.

use std::sync::Arc;

use manykind_ir::{FieldId, Model, Program, Scalar, Slot};

use crate::buffers::Buffers;
use crate::{Census, ControlBlock, Dispatch, Layout, Plan, Storage, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Finds each element's kind, before anything is allocated.
    Classify,
    Init,
    Phase(usize),
}

/// The elements that one launch covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Grid,
    /// Those of one kind, through its list.
    Kind(usize),
}

/// One launch. The jobs of one phase are independent of each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub work: Work,
    pub domain: Domain,
    /// The kinds that it has code for.
    pub kinds: Vec<usize>,
}

#[derive(Clone)]
pub struct Blueprint {
    pub model: Arc<Model>,
    pub program: Arc<Program>,
    pub plan: Plan,
    pub target: Target,
    /// The type of an element's index: `U32` if every index is below 2^31, else `U64`.
    pub index: Scalar,
    pub storage: Storage,
    pub control: ControlBlock,
    buffers: Buffers,
}

impl Blueprint {
    /// `largest` is the number of elements, or of values in a table's column if that is more.
    pub fn new(model: Arc<Model>, program: Arc<Program>, plan: Plan, target: Target, largest: usize) -> Self {
        let buffers = Buffers::new(&program);
        let components =
            buffers.exposed.iter().map(|&field| model.field(field).leaf.components()).max().unwrap_or(1);
        let is_narrow = crate::capacity(largest).saturating_mul(components.max(1)) < 1 << 31;
        Self {
            storage: Storage::new(&model, &program, &buffers, plan.layout, target),
            control: ControlBlock::new(&model),
            index: if is_narrow { Scalar::U32 } else { Scalar::U64 },
            model,
            program,
            plan,
            target,
            buffers,
        }
    }

    pub fn can_index(&self, len: usize) -> bool {
        self.index == Scalar::U64 || len < 1 << 31
    }

    /// The bytes of state that a step must read and write, in any plan.
    pub fn live_bytes(&self, census: &Census) -> usize {
        let kinds = self.program.effects.iter().flat_map(|phase| phase.iter().zip(&census.counts));
        kinds.map(|(effects, count)| effects.live_bytes(&self.model) * count).sum()
    }

    /// Whether `work` writes `field` to its second buffer.
    pub fn flips(&self, work: Work, field: FieldId) -> bool {
        matches!(work, Work::Phase(phase) if self.buffers.flipped[phase].contains(&field))
    }

    /// The slots that an element must copy to the second buffer if it does not change them.
    pub fn carried(&self, phase: usize, kind: usize) -> Vec<Slot> {
        self.buffers.carried(&self.model, &self.program, phase, kind)
    }

    pub fn jobs(&self, work: Work, census: &Census) -> Vec<Job> {
        let over_grid = |kinds| vec![Job { work, domain: Domain::Grid, kinds }];
        let per_kind = |kind| Job { work, domain: Domain::Kind(kind), kinds: vec![kind] };
        let phase = match work {
            Work::Init if self.plan.layout == Layout::Pools => {
                return census.present().map(per_kind).collect();
            }
            Work::Classify | Work::Init => return over_grid(Vec::new()),
            Work::Phase(phase) => phase,
        };
        let can_occur = |kind: usize| self.program.kind_changer().is_some() || census.counts[kind] > 0;
        let has_work = |kind: usize| {
            !self.program.effects[phase][kind].is_idle() || !self.carried(phase, kind).is_empty()
        };
        let kinds: Vec<usize> =
            (0..self.model.kinds.len()).filter(|&kind| can_occur(kind) && has_work(kind)).collect();
        match self.plan.dispatch {
            _ if kinds.is_empty() => Vec::new(),
            Dispatch::Kernels => kinds.into_iter().map(per_kind).collect(),
            Dispatch::Switch | Dispatch::Select => over_grid(kinds),
        }
    }

    /// The jobs of `init`, and then those of each phase.
    pub fn schedule(&self, census: &Census) -> Vec<Vec<Job>> {
        let phases = (0..self.model.phases.len()).map(Work::Phase);
        [Work::Init].into_iter().chain(phases).map(|work| self.jobs(work, census)).collect()
    }
}
