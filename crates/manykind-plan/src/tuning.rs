//! The shape of a GPU launch: a default for each job, and the others that are worth timing.

use crate::stats::WARP;
use crate::{Branching, Config, Domain, Grouping, Job, KindStats, March, Method, Schedule, Target, Work};

/// Code of more operations than this misses the instruction cache unless warps near each other share a kind. Hopper's
/// holds 32 KB, at 16 bytes an instruction; docs/performance.md has the counters.
pub(crate) const CACHED_OPERATIONS: f64 = 2000.0;
/// The registers at which another block or two fits on a multiprocessor.
const REGISTER_CAPS: [usize; 6] = [32, 48, 64, 96, 128, 168];
/// A stencil of no more operations than this spends much of its time starting blocks and waiting for kinds.
const LIGHT_OPERATIONS: f64 = 200.0;
/// With fewer elements, long blocks would leave much of a GPU idle at the end of a launch.
const MANY_ELEMENTS: usize = 1 << 24;
const ITEMS_PER_THREAD: [usize; 3] = [1, 4, 8];
/// A warp takes as long to hand in its part of a total as to do a light element, so it should do many first.
const ITEMS_PER_ADDING_THREAD: [usize; 3] = [8, 16, 32];
/// Such threads take no more items than leave this many of them, which fill a large GPU four times.
const ADDING_THREADS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Threads per block.
    pub block: usize,
    /// Elements per thread. `tiles` sorts them all at once, and other methods loop over them.
    pub items: usize,
    /// The most registers that a thread may take.
    pub registers: Option<usize>,
}

impl Tuning {
    const PLAIN: Self = Self { block: 256, items: 1, registers: None };
    const TILES: [Self; 3] = [
        Self { block: 256, items: 4, registers: None },
        Self { block: 256, items: 8, registers: None },
        Self { block: 512, items: 8, registers: None },
    ];

    pub fn elements_per_block(self) -> usize {
        self.block * self.items
    }

    pub fn of(config: &Config, job: &Job) -> Self {
        let phase = match job.work {
            Work::Phase(phase) => phase,
            Work::Pass
                if config.target == Target::Cuda
                    && let Some(patch) = March::new(config, &job.kinds).patch(config) =>
            {
                return Self { block: WARP * patch.warps, items: 1, registers: Some(patch.registers) };
            }
            Work::Survey | Work::Control(_) | Work::Hoist => return Self { block: WARP, ..Self::PLAIN },
            _ => return Self::PLAIN,
        };
        if let Some(&tuned) = config.tunings.get(&(phase, job.domain)) {
            return tuned;
        }
        let sizes = job.kinds.iter().map(|&kind| config.program.sizes[phase][kind]);
        let method = config.plan.method_of(job.work);
        match (method.grouping, method.branching) {
            (Grouping::Tile, _) if sizes.clone().sum::<f64>() > CACHED_OPERATIONS => Self::TILES[2],
            (Grouping::Tile, _) => Self::TILES[0],
            // Long code takes many registers, and small blocks then fill a multiprocessor more evenly. In a launch
            // of several kinds, they would also bring more kinds' code to it.
            (_, Branching::None) if sizes.fold(0.0, f64::max) > CACHED_OPERATIONS / 4.0 => {
                Self { block: 128, ..Self::PLAIN }
            }
            _ if is_light_and_adds(config, job) => {
                let items = (config.largest / ADDING_THREADS).clamp(1, ITEMS_PER_ADDING_THREAD[2]);
                Self { items: 1 << items.ilog2(), ..Self::PLAIN }
            }
            _ if is_large_light_stencil(config, job, phase) => {
                Self { items: ITEMS_PER_THREAD[2], ..Self::PLAIN }
            }
            _ => Self::PLAIN,
        }
    }

    /// What else to try for a job whose kernel takes `registers` when it is left alone.
    pub fn others(config: &Config, job: &Job, registers: usize) -> Vec<Self> {
        let caps = REGISTER_CAPS.into_iter().rev().filter(|&cap| cap < registers).take(2);
        Self::variations(config, job, registers <= REGISTER_CAPS[0], caps)
    }

    fn variations(
        config: &Config,
        job: &Job,
        is_short: bool,
        caps: impl IntoIterator<Item = usize>,
    ) -> Vec<Self> {
        let (own, method) = (Self::of(config, job), config.plan.method_of(job.work));
        let mut others = match (method.grouping, method.branching) {
            // The objects point into the code that made them, so it cannot be swapped for other code.
            (_, Branching::Vtable) => return Vec::new(),
            (Grouping::Tile, _) => Self::TILES.to_vec(),
            _ => [128, 256].map(|block| Self { block, ..own }).to_vec(),
        };
        // Short code gains from sharing a block's start among several elements.
        if is_light_and_adds(config, job) {
            others.extend(ITEMS_PER_ADDING_THREAD.map(|items| Self { items, ..own }));
        } else if can_loop_over_items(config, job) && (own.items > 1 || is_short) {
            others.extend(ITEMS_PER_THREAD.map(|items| Self { items, ..own }));
        }
        others.retain(|&other| other != own);
        others.extend(caps.into_iter().map(|cap| Self { registers: Some(cap), ..own }));
        others
    }

    /// For tests: each job takes one of the tunings that timing could give it, and `choice` goes round them all.
    pub fn vary(config: &mut Config, stats: &KindStats, choice: usize) {
        for job in Schedule::new(config, stats).jobs() {
            let others = Self::variations(config, &job, true, [REGISTER_CAPS[0]]);
            if let (Work::Phase(phase), Some(&tuning)) = (job.work, others.iter().cycle().nth(choice)) {
                config.tunings.insert((phase, job.domain), tuning);
            }
        }
    }
}

fn can_loop_over_items(config: &Config, job: &Job) -> bool {
    let Method { grouping, branching, .. } = *config.plan.method_of(job.work);
    config.target == Target::Cuda && grouping == Grouping::None && branching != Branching::Vtable
}

fn is_light_and_adds(config: &Config, job: &Job) -> bool {
    let (Work::Phase(phase), Target::Cuda) = (job.work, config.target) else { return false };
    let (effects, sizes) = (&config.program.effects[phase], &config.program.sizes[phase]);
    let mut added = job.kinds.iter().flat_map(|&kind| effects[kind].totals());
    (can_loop_over_items(config, job) || matches!(job.domain, Domain::Kind(_) | Domain::Ranges))
        && added.any(|id| !config.model.totals[id.index()].is_bins())
        && job.kinds.iter().all(|&kind| sizes[kind] <= LIGHT_OPERATIONS)
}

fn is_large_light_stencil(config: &Config, job: &Job, phase: usize) -> bool {
    let (effects, sizes) = (&config.program.effects[phase], &config.program.sizes[phase]);
    can_loop_over_items(config, job)
        && !config.is_one_shot
        && config.largest >= MANY_ELEMENTS
        && job.kinds.iter().any(|&kind| !effects[kind].reads_from_others.is_empty())
        && job.kinds.iter().all(|&kind| sizes[kind] <= LIGHT_OPERATIONS)
}
