//! The cost model: the seconds that a step should take, from the map's statistics and the code of each kind.
//!
//! It has to rank plans well enough that timing a few finds the best, and that a short run loses little.

use std::collections::BTreeMap;

use manykind_ir::Slot;

use crate::method::Mix;
use crate::preloaded::MAX_PRELOADED_BYTES;
use crate::stats::WARP;
use crate::tuning::CACHED_OPERATIONS;
use crate::{
    Branching, Config, Domain, Grouping, Job, KindStats, Layout, Method, Packet, Plan, Problem, Schedule,
    Target, Tuning, Work, pass_cost, staged_region,
};

/// The bytes that memory moves at once, however few are wanted.
const LINE: usize = 64;
/// Finding an element, and testing that it is in range.
const ELEMENT_OPERATIONS: f64 = 8.0;
/// What more a load from a neighbour costs when a list gives the element. It waits for the list, and spans more lines.
const LISTED_LOAD_OPERATIONS: f64 = 6.0;
/// What less it costs in a vector of the CPU whose elements lie side by side.
const ADJACENT_SAVING: f64 = 3.0;
/// The cycles before a GPU thread can use the result of an addition.
const DEPENDENT_CYCLES: f64 = 4.0;
const MAX_CANDIDATES: usize = 6;
/// A plan predicted to take more than this many times the best is not worth timing.
const GPU_CANDIDATE_RATIO: f64 = 2.5;
/// CPUs differ more in what a gather costs, and their vectors skip branches that the model counts.
const CPU_CANDIDATE_RATIO: f64 = 5.0;
/// The best plan of an approach is treated as if it were this much faster than predicted.
const FAVOUR: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// The 32-bit lanes of a warp or a vector.
    pub lanes: usize,
    /// For the whole device, counting each lane.
    pub operations_per_second: f64,
    /// For one thread, in which each operation waits for the one before.
    pub serial_operations_per_second: f64,
    pub bytes_per_second: f64,
    /// State that fits in this many bytes moves several times as fast.
    pub cache_bytes: usize,
    /// The seconds between one stage and the next.
    pub launch_seconds: f64,
}

impl Hardware {
    /// For code that is written with no device at hand.
    pub fn typical(target: Target) -> Self {
        match target {
            Target::Cuda => Self::gpu(132, 1.98e9, 3.35e12, 50 << 20),
            Target::Cpu => Self::cpu(8, 8),
        }
    }

    pub fn gpu(multiprocessors: usize, hertz: f64, peak_bytes_per_second: f64, cache_bytes: usize) -> Self {
        Self {
            lanes: WARP,
            operations_per_second: 0.85 * (multiprocessors * 4 * WARP) as f64 * hertz,
            serial_operations_per_second: hertz / DEPENDENT_CYCLES,
            bytes_per_second: 0.85 * peak_bytes_per_second,
            cache_bytes: cache_bytes / 2,
            launch_seconds: 2e-6,
        }
    }

    pub fn cpu(threads: usize, lanes: usize) -> Self {
        Self {
            lanes,
            operations_per_second: 3e9 * (threads * lanes) as f64,
            // A core overlaps about three.
            serial_operations_per_second: 9e9,
            bytes_per_second: 15e9 * (threads as f64).powf(0.75),
            cache_bytes: threads << 20,
            launch_seconds: 1e-6 * (threads - 1) as f64,
        }
    }
}

/// The legal plans, each with its predicted seconds per step, the best first.
pub fn rank(problem: &Problem, stats: &KindStats, hardware: Hardware) -> Vec<(Config, f64)> {
    let configs = problem.legal_plans().into_iter().map(|plan| Config::new(problem, plan));
    let timed = |config: Config| {
        let seconds = estimate(&config, stats, hardware);
        (config, seconds)
    };
    let mut ranked: Vec<_> = configs.map(timed).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}

/// The few of a ranking that are worth timing, the best first. The model errs most between approaches, so the best plan
/// of each is favoured, and each further plan of the same method is penalised.
pub fn shortlist(mut ranked: Vec<(Config, f64)>) -> Vec<(Config, f64)> {
    let limit = ranked.first().map_or(0.0, |(best, seconds)| match best.target {
        Target::Cuda => seconds * GPU_CANDIDATE_RATIO,
        Target::Cpu => seconds * CPU_CANDIDATE_RATIO,
    });
    // An indirect branch is compiled only if it is predicted to beat every direct one in grid order.
    let mut has_direct = false;
    ranked.retain(|(config, _)| {
        has_direct |=
            (config.method().grouping, config.method().branching) == (Grouping::None, Branching::Direct);
        !(has_direct && config.method().is_indirect())
    });
    let approach = |plan: Plan| {
        (plan.march.is_some(), plan.in_order.is_some(), plan.method().grouping == Grouping::None)
    };
    let method = |plan: Plan| {
        let own = plan.method();
        (approach(plan), own.grouping, if own.is_indirect() { Branching::Direct } else { own.branching })
    };
    let (mut seen, mut leaders, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for (config, seconds) in ranked {
        let plan = config.plan;
        let earlier = seen.iter().filter(|&&other| method(other) == method(plan)).count();
        if seen.iter().all(|&other| approach(other) != approach(plan)) {
            leaders.extend((seconds <= FAVOUR * limit).then_some((seconds / FAVOUR, (config, seconds))));
        } else if seconds <= limit {
            others.push((seconds * 1.3f64.powi(earlier as i32), (config, seconds)));
        }
        seen.push(plan);
    }
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.truncate(MAX_CANDIDATES - leaders.len());
    leaders.extend(others);
    leaders.sort_by(|a, b| a.0.total_cmp(&b.0));
    leaders.into_iter().map(|candidate| candidate.1).collect()
}

pub fn estimate(config: &Config, stats: &KindStats, hardware: Hardware) -> f64 {
    let is_cached = config.memory(stats) <= hardware.cache_bytes;
    let bytes_per_second = hardware.bytes_per_second * if is_cached { 3.0 } else { 1.0 };
    let (elements, mut seconds) = (stats.elements() as f64, 0.0);
    for stage in Schedule::new(config, stats).step.iter().filter(|stage| !stage.jobs.is_empty()) {
        let [mut operations, mut bytes, mut longest] = pass_cost::of(config, stats, hardware, &stage.jobs);
        for job in stage.jobs.iter().filter(|job| job.work != Work::Pass) {
            let (each_operations, each_bytes) = match job.work {
                Work::Phase(phase) => {
                    let estimate = Estimate { config, stats, lanes: hardware.lanes, job, phase, is_cached };
                    let crowding = estimate.crowding();
                    (estimate.operations() * crowding, estimate.bytes() * crowding)
                }
                Work::Merge(_) | Work::Control(_) | Work::Finish(_) | Work::Hoist => (0.0, 0.0),
                _ if config.target == Target::Cuda => (40.0, 2.0),
                _ => (1.5 * hardware.lanes as f64, 2.0),
            };
            (operations, bytes) = (operations + each_operations * elements, bytes + each_bytes * elements);
        }
        let (computing, moving) = (operations / hardware.operations_per_second, bytes / bytes_per_second);
        // However wide the device, a stage lasts until its longest thread ends.
        if let Work::Phase(phase) = stage.work {
            longest = config.program.longest[phase].iter().copied().fold(0.0, f64::max);
        }
        let waiting = longest / hardware.serial_operations_per_second;
        // The three overlap, but not wholly. Launches side by side cost less than launches in a row.
        seconds += (computing.powi(4) + moving.powi(4)).powf(0.25).hypot(waiting);
        // On the CPU, they share their tasks.
        let launches = if config.target == Target::Cpu { 1.0 } else { 0.5 + 0.5 * stage.jobs.len() as f64 };
        seconds += hardware.launch_seconds * launches / config.plan.steps_per_pass() as f64;
    }
    seconds
}

/// One job of a phase. Everything is a mean for each element of the grid.
struct Estimate<'a> {
    config: &'a Config,
    stats: &'a KindStats,
    lanes: usize,
    job: &'a Job,
    phase: usize,
    is_cached: bool,
}

impl Estimate<'_> {
    fn method(&self) -> &'static Method {
        self.config.plan.method_of(self.job.work)
    }

    fn share(&self, kind: usize) -> f64 {
        self.stats.presence(kind, 1)
    }

    fn over_kinds(&self, each: impl Fn(usize) -> f64) -> f64 {
        self.job.kinds.iter().map(|&kind| each(kind)).sum()
    }

    fn cost(&self, kind: usize) -> f64 {
        self.config.program.costs[self.phase][kind]
    }

    /// By kind, its part of the warps that run its arm. All of them at most do, however many of its kinds are `present`.
    fn parts_of_arms(&self, present: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut parts = vec![0.0; self.stats.counts.len()];
        for family in self.config.families(self.job) {
            let together = family.iter().map(|&kind| present(kind)).sum::<f64>().max(1.0);
            family.into_iter().for_each(|kind| parts[kind] = present(kind) / together);
        }
        parts
    }

    /// The packets of a kind that lie in grid order, and those in its pool. One that is read and written counts twice.
    fn packets(&self, kind: usize) -> (Vec<Packet>, Vec<Packet>) {
        let Config { problem, storage, .. } = self.config;
        let traffic = self.config.traffic(self.phase, kind);
        let others = problem.program.effects[self.phase][kind].reads_from_others.iter();
        let others = others
            .flat_map(|&field| problem.model.tracked_slots(field))
            .map(|slot| storage.address(kind, slot).packet);
        let mut reads = traffic.reads;
        reads.extend(others);
        reads
            .into_iter()
            .chain(traffic.writes)
            .partition(|packet| storage.regions[packet.region].pool.is_none())
    }

    /// The bytes from one element's packet to the next one's.
    fn stride(&self, packet: Packet) -> usize {
        let region = &self.config.storage.regions[packet.region];
        if region.group == Some(1) { region.bytes } else { packet.size }
    }

    /// Every kind in a GPU kernel gets the registers of the greediest, and so has fewer warps to hide its waits.
    fn crowding(&self) -> f64 {
        let Problem { model, program, target, .. } = &self.config.problem;
        let registers = |kind: usize| {
            let reads = program.effects[self.phase][kind].reads.iter();
            let bytes: usize = reads.map(|&slot| model.slot_type(slot).size()).sum();
            // A state takes about twice its own words. Below 32, registers limit nothing.
            (24.0 + bytes as f64 / 2.0).clamp(32.0, 255.0)
        };
        let (most, share) = (
            self.job.kinds.iter().map(|&kind| registers(kind)).fold(0.0, f64::max),
            self.over_kinds(|kind| self.share(kind)),
        );
        if *target == Target::Cpu || share == 0.0 {
            return 1.0;
        }
        self.over_kinds(|kind| self.share(kind) * (most / registers(kind)).cbrt()) / share
    }

    fn operations(&self) -> f64 {
        match self.config.target {
            Target::Cuda => self.gpu_operations(),
            Target::Cpu => self.cpu_operations(),
        }
    }

    fn gpu_operations(&self) -> f64 {
        let (stats, method) = (self.stats, self.method());
        let tile = Tuning::of(self.config, self.job).elements_per_block();
        // The lanes that go through a kind's code, and the stretch of the grid whose kinds are on one multiprocessor.
        let lanes = self.parts_of_arms(|kind| match method.grouping {
            Grouping::None if method.branching == Branching::Masked => 1.0,
            Grouping::None => stats.presence(kind, WARP),
            Grouping::Tile => self.share(kind) + stats.presence(kind, tile) * (WARP / 2) as f64 / tile as f64,
            Grouping::Span | Grouping::Grid => self.share(kind),
        });
        let nearby = self.parts_of_arms(|kind| stats.presence(kind, 4096) * 8.0);
        let arms = self.over_kinds(|kind| lanes[kind] * self.cost(kind));
        let code = self.over_kinds(|kind| self.config.program.sizes[self.phase][kind] * nearby[kind]);
        let excess = (code / CACHED_OPERATIONS).max(1.0);
        let (kinds, taken) = (self.job.kinds.len() as f64, lanes.iter().sum::<f64>());
        let (choosing, misses) =
            (method.gpu_cost)(Mix { kinds, taken, excess, kinds_nearby: stats.kinds_per(tile / 8) });
        let (inside, effects) = ((arms + choosing) * misses, &self.config.program.effects[self.phase]);
        // The cache serves one line of a warp's access at a time.
        let accesses = |least_stride: usize, operations: f64| {
            self.over_kinds(|kind| {
                let strides = self.packets(kind).0.into_iter().map(|packet| self.stride(packet));
                let lines = |stride| self.lines(kind, stride, 2 * LINE) * operations * WARP as f64;
                strides.filter(|&stride| stride >= least_stride).map(lines).sum()
            })
        };
        if self.job.domain == Domain::Grid {
            // Elements that are too wide to be staged give each lane a line of its own.
            return (inside + ELEMENT_OPERATIONS).max(accesses(MAX_PRELOADED_BYTES + 1, 8.0));
        }
        let loads = self.over_kinds(|kind| lanes[kind] * effects[kind].loads_from_others as f64);
        (inside + ELEMENT_OPERATIONS * taken + LISTED_LOAD_OPERATIONS * loads).max(accesses(0, 16.0))
    }

    fn cpu_operations(&self) -> f64 {
        let (stats, lanes) = (self.stats, self.lanes as f64);
        let mispredicted = (stats.kinds_per(2) - 1.0) * 20.0;
        let neighbours = |kind: usize| self.config.program.effects[self.phase][kind].loads_from_others as f64;
        let lookups =
            |kind: usize| self.config.stencils().get(self.phase).map_or(0, |own| own[kind].lookups());
        let in_vectors =
            |kind| self.cost(kind) - ADJACENT_SAVING * neighbours(kind) + 2.0 * lanes * lookups(kind) as f64;
        // A vector's items are gathered and scattered unless it lies within a run of its kind.
        let gathering = |kind: usize| {
            let is_broken = (stats.presence(kind, 4 * self.lanes) - self.share(kind)).min(self.share(kind));
            (self.packets(kind).0.len() as f64 + neighbours(kind))
                * (self.share(kind) + 2.0 * lanes * is_broken)
        };
        let grouped = self
            .over_kinds(|kind| self.share(kind) * (in_vectors(kind) + ELEMENT_OPERATIONS) + gathering(kind));
        let scalar = self.over_kinds(|kind| self.share(kind) * self.cost(kind));
        let method = self.method();
        let arms = if method.branching == Branching::Masked {
            let parts = self.parts_of_arms(|kind| stats.presence(kind, self.lanes));
            let arms = self.over_kinds(|kind| parts[kind] * (1.1 * in_vectors(kind) + 6.0));
            arms + self.job.kinds.len() as f64 + ELEMENT_OPERATIONS
        } else if method.has_vectors() {
            grouped
        } else {
            lanes * (scalar + mispredicted)
        };
        arms + lanes * method.cpu_cost.unwrap_or(0.0)
    }

    /// The lines of `line` bytes that hold a kind's items of a column.
    fn lines(&self, kind: usize, stride: usize, line: usize) -> f64 {
        let group = (line / stride).max(1);
        self.stats.presence(kind, group) / group as f64
    }

    fn bytes(&self) -> f64 {
        let (config, is_listed) = (self.config, self.job.domain != Domain::Grid);
        // For each column and each of its two directions, the share of its lines that are moved.
        let (mut columns, mut bytes) = (BTreeMap::new(), 0.0);
        for &kind in &self.job.kinds {
            let (in_grid, pooled) = self.packets(kind);
            bytes += self.share(kind) * pooled.iter().map(|packet| packet.size).sum::<usize>() as f64;
            if is_listed && (!in_grid.is_empty() || config.program.can_fault()) {
                bytes += self.share(kind) * config.index.size() as f64;
            }
            let mut own = BTreeMap::new();
            for packet in in_grid {
                // The packets of a union share their lines.
                let stride = self.stride(packet);
                let is_whole = stride > packet.size && stride <= LINE;
                let nth = own.entry(packet).and_modify(|nth| *nth += 1).or_insert(0);
                let key = (packet.region, if is_whole { 0 } else { packet.offset }, *nth);
                let moved = self.stats.presence(kind, LINE / stride);
                columns
                    .entry(key)
                    .or_insert((if is_whole { stride } else { packet.size }, BTreeMap::new()))
                    .1
                    .insert(kind, moved);
            }
        }
        // A staged region is loaded and stored whole, whatever is used of it.
        if let Some(staged) = staged_region(config, self.job) {
            columns.retain(|key, _| key.0 != staged);
            bytes += 2.0 * config.storage.regions[staged].bytes as f64;
        }
        // Kinds that run one after another over the whole grid each fetch their own copy of a line that they share.
        let fetch_apart = !self.is_cached && self.method().grouping == Grouping::Grid;
        let is_alone = matches!(self.job.domain, Domain::Kind(_) | Domain::Segment(_));
        for (size, by_kind) in columns.into_values() {
            let moved: f64 = by_kind.values().sum();
            let own: f64 = by_kind.keys().map(|&kind| self.share(kind)).sum();
            bytes += size as f64
                * if fetch_apart {
                    moved
                } else if is_alone {
                    own
                } else {
                    moved.min(1.0)
                };
        }
        let tags = &config.storage.regions[config.storage.address(0, Slot::KIND).packet.region];
        let tag = if tags.group.is_some() || is_listed { 0.0 } else { 1.0 };
        // A list, or a wait for the whole block, leaves fewer loads in flight.
        let is_delayed =
            self.method().grouping == Grouping::Tile || is_listed && config.plan.layout != Layout::Pools;
        (bytes + tag) * if is_delayed { 1.15 } else { 1.0 }
    }
}
