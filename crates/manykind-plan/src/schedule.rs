//! The launches that make up a step, and how large each is.

use std::collections::BTreeSet;

use manykind_ir::{Part, Slot};

use crate::Operator::{DivCeil, Min, Mul};
use crate::{
    Branching, Config, Expr, Grouping, KindStats, Layout, March, SORT_CHUNK, TILE_POSITIONS, Target, Tiling,
    Tuning, Variable,
};

/// Under `ranges`, each kind starts at a multiple of this, which every block and vector divides.
const RANGE_ALIGNMENT: usize = 256;
/// A launch whose size only the device knows gets this many threads, which fill any GPU and stride over the rest.
const STRIDING_THREADS: usize = 1 << 19;
/// The same for a launch that seldom has much to do.
const FINISHING_THREADS: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Finds each element's kind, before anything is allocated.
    Classify,
    Init,
    Phase(usize),
    /// Adds the stripes that this phase has filled to the totals.
    Merge(usize),
    /// One thread runs this control function.
    Control(usize),
    /// What that leaves to many threads: [`Config::emptied_after`] and [`Config::copied_after`].
    Finish(usize),
    /// One thread does the hoisted work that the first phases need afresh.
    Hoist,
    /// Fills this tabulation, with a thread for each row.
    Tabulate(usize),
    /// All phases of one step or more.
    Pass,
    /// Gives each tile of a pass its class.
    Survey,
    Regroup(Regroup),
    /// Sums a hash of the whole state.
    Digest,
}

/// The three passes of the counting sort that fills [`crate::Segments`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regroup {
    Count,
    Scan,
    Place,
}

/// The elements that one launch covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    Grid,
    /// Those of one kind, through its fixed list or its pool.
    Kind(usize),
    /// The same for each of the job's kinds, one after another.
    Ranges,
    /// Those of one kind, through the list that the device has made.
    Segment(usize),
    /// All of that list.
    Segments,
    Tiles(Tiling),
}

/// One launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub work: Work,
    pub domain: Domain,
    /// The kinds that it has code for.
    pub kinds: Vec<usize>,
}

/// Jobs that are independent of each other.
#[derive(Clone, Debug)]
pub struct Stage {
    pub work: Work,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Gives the state its first values.
    pub init: Vec<Stage>,
    /// Makes the lists that the first step needs.
    pub prepare: Vec<Stage>,
    /// Fills the tables that the step reads.
    pub tabulate: Vec<Stage>,
    pub step: Vec<Stage>,
}

impl Schedule {
    pub fn new(config: &Config, stats: &KindStats) -> Self {
        let (mut prepare, mut pass) = (Vec::new(), None);
        if config.plan.march.is_some() {
            let (survey, jobs) = Tiling::jobs(config, stats, possible_kinds(config, stats));
            prepare.extend(survey.map(|job| Stage { work: job.work, jobs: vec![job] }));
            pass = Some(Stage { work: Work::Pass, jobs });
        }
        let passes = [Regroup::Count, Regroup::Scan, Regroup::Place].map(Work::Regroup);
        let regroup: Vec<Stage> =
            config.segments().into_iter().flat_map(|_| passes.map(Stage::over_grid)).collect();
        let (mut step, phases) = (Vec::new(), config.model.phases.len());
        step.extend(config.program.first_hoisting.as_ref().map(|_| Stage::over_grid(Work::Hoist)));
        for part in config.model.parts() {
            let phase = match part {
                Part::Phase(phase) => phase,
                Part::Control(control) => {
                    step.extend(Stage::of_control(config, control));
                    continue;
                }
            };
            // A pass stands in the place of the first phase.
            step.extend(if config.plan.march.is_some() {
                pass.take()
            } else {
                Some(Stage::of_phase(config, phase, stats))
            });
            if !config.striped_totals(phase).is_empty() {
                step.push(Stage::over_grid(Work::Merge(phase)));
            }
            let changes_kinds =
                config.program.effects[phase].iter().any(|kind| kind.writes.contains(&Slot::KIND));
            if changes_kinds && !(config.is_one_shot && phase + 1 == phases) {
                step.extend(regroup.clone());
            }
        }
        let tabulate = Vec::from_iter(Stage::of_tables(config, stats));
        if config.is_one_shot {
            return Self { step: [regroup, step].concat(), tabulate, ..Self::default() };
        }
        prepare.extend(regroup);
        Self { init: vec![Stage::over_state(config, Work::Init, stats)], prepare, tabulate, step }
    }

    /// One stage, and no steps.
    pub fn once(stage: Stage) -> Self {
        Self { init: vec![stage], ..Self::default() }
    }

    pub fn jobs(&self) -> Vec<Job> {
        let stages = [&self.init, &self.prepare, &self.tabulate, &self.step].into_iter().flatten();
        stages.flat_map(|stage| stage.jobs.clone()).collect()
    }
}

/// The kinds that need code.
fn possible_kinds(config: &Config, stats: &KindStats) -> Vec<usize> {
    (0..config.model.kinds.len()).filter(|&kind| config.kinds_change() || stats.counts[kind] > 0).collect()
}

impl Stage {
    pub fn over_grid(work: Work) -> Self {
        Self::whole(work, Domain::Grid, Vec::new())
    }

    /// Work on every element, wherever the layout keeps it.
    pub fn over_state(config: &Config, work: Work, stats: &KindStats) -> Self {
        match config.plan.layout {
            Layout::Pools => Self::by_kind(work, Domain::Kind, possible_kinds(config, stats)),
            _ => Self::whole(work, Domain::Grid, possible_kinds(config, stats)),
        }
    }

    fn of_phase(config: &Config, phase: usize, stats: &KindStats) -> Self {
        let work = Work::Phase(phase);
        let (mut kinds, method) = (possible_kinds(config, stats), config.plan.method_of(work));
        kinds.retain(|&kind| {
            !config.program.effects[phase][kind].is_idle() || !config.carried(phase, kind).is_empty()
        });
        match (config.segments(), method.branching) {
            _ if kinds.is_empty() => Self { work, jobs: Vec::new() },
            _ if method.grouping == Grouping::None => Self::whole(work, Domain::Grid, kinds),
            (None, Branching::None) => Self::by_kind(work, Domain::Kind, kinds),
            (Some(_), Branching::None) => Self::by_kind(work, Domain::Segment, kinds),
            (None, _) if method.grouping == Grouping::Grid => Self::whole(work, Domain::Ranges, kinds),
            (None, _) => Self::whole(work, Domain::Grid, kinds),
            (Some(_), _) => Self::whole(work, Domain::Segments, kinds),
        }
    }

    fn of_tables(config: &Config, stats: &KindStats) -> Option<Self> {
        let phases = 0..config.model.phases.len();
        let of_kind = |kind| phases.clone().flat_map(move |phase| config.program.tables_read(phase, kind));
        let tables = BTreeSet::from_iter(possible_kinds(config, stats).into_iter().flat_map(of_kind));
        let job = |table| Job { work: Work::Tabulate(table), domain: Domain::Grid, kinds: Vec::new() };
        let jobs = Vec::from_iter(tables.into_iter().map(job));
        Some(Self { work: jobs.first()?.work, jobs })
    }

    fn of_control(config: &Config, control: usize) -> impl Iterator<Item = Self> {
        let has_more = !config.emptied_after(control).is_empty() || !config.copied_after(control).is_empty();
        [Work::Control(control)]
            .into_iter()
            .chain(has_more.then_some(Work::Finish(control)))
            .map(Self::over_grid)
    }

    fn whole(work: Work, domain: Domain, kinds: Vec<usize>) -> Self {
        Self { work, jobs: vec![Job { work, domain, kinds }] }
    }

    fn by_kind(work: Work, domain: fn(usize) -> Domain, kinds: Vec<usize>) -> Self {
        let job = |kind| Job { work, domain: domain(kind), kinds: vec![kind] };
        Self { work, jobs: kinds.into_iter().map(job).collect() }
    }
}

impl Job {
    /// Where the range of the kind at `place` in `kinds` starts.
    pub fn range_start(&self, place: usize) -> Expr {
        Expr::PaddedCounts(self.kinds[..place].to_vec(), RANGE_ALIGNMENT)
    }

    /// The positions that it goes through.
    pub fn extent(&self, config: &Config) -> Expr {
        match (self.domain, config.segments()) {
            (Domain::Kind(kind), _) => Variable::Count(kind).into(),
            (Domain::Ranges, _) => self.range_start(self.kinds.len()),
            (Domain::Segment(_), _) if config.target == Target::Cuda => {
                Expr::ELEMENTS.apply(Min, STRIDING_THREADS)
            }
            (Domain::Segments, Some(segments)) => segments.slots(),
            (Domain::Tiles(tiling), _) => tiling.count(config),
            _ => Expr::ELEMENTS,
        }
    }

    /// The threads, or the CPU's positions, for one block's part of a tile.
    pub fn threads_per_part(&self, config: &Config) -> usize {
        if config.target == Target::Cuda { Tuning::of(config, self).block } else { TILE_POSITIONS }
    }

    /// Its threads on a GPU, or the positions that the CPU's tasks share out.
    pub fn threads(&self, config: &Config) -> Expr {
        if let Domain::Tiles(tiling) = self.domain {
            let is_split = (self.work, config.target) == (Work::Pass, Target::Cuda);
            let patch = March::new(config, &self.kinds).patch(config).filter(|_| is_split);
            let parts: usize = patch.map_or(1, |patch| tiling.parts(patch).iter().product());
            return self.extent(config).apply(Mul, parts * self.threads_per_part(config));
        }
        let tuning = Tuning::of(config, self);
        let blocks = match (self.work, config.target, config.segments()) {
            (Work::Merge(phase), ..) => {
                let places = config.striped_totals(phase).into_iter().map(|id| config.totals.place(id));
                return places.map(|place| place.stride).sum::<usize>().into();
            }
            (Work::Tabulate(table), ..) => return config.program.tabulations[table].rows.into(),
            (Work::Finish(_), Target::Cuda, _) => return FINISHING_THREADS.into(),
            (Work::Control(_) | Work::Finish(_) | Work::Hoist, ..)
            | (Work::Regroup(Regroup::Scan), Target::Cpu, _) => return 1.into(),
            (Work::Regroup(Regroup::Scan), _, Some(segments)) => segments.spans(),
            (Work::Regroup(_), Target::Cuda, _) => Expr::ELEMENTS.apply(DivCeil, SORT_CHUNK),
            (_, Target::Cuda, _) if tuning.items > 1 => {
                self.extent(config).apply(DivCeil, tuning.elements_per_block())
            }
            _ => return self.extent(config),
        };
        blocks.apply(Mul, tuning.block)
    }
}
