//! Chooses a plan: from the cache, by the cost model, or by timing its best few. It chooses again when kinds drift.

mod choice;
mod failures;
mod search;

use std::sync::Arc;
use std::time::Instant;

use manykind_ir::{FieldId, Inputs};
use manykind_plan::{Config, KindStats, Problem, Target, estimate, rank};

use crate::engine::Snapshot;
use crate::{Device, Engine, Result, Start};
use choice::{KeptChoice, Known};
use failures::Failures;
use search::{Search, Testbed, compile_seconds, put_soonest_first};

/// About what it takes to bring the kinds to the host and count them, and the share of a run that may go into that.
const LOOK_SECONDS: f64 = 1e-3;
const LOOK_SECONDS_PER_ELEMENT: f64 = 4e-9;
const LOOK_SHARE: f64 = 0.01;
/// A GPU that runs a plan this many times as fast as it was timed was busy then. Two programs get half of it each.
const WAS_BUSY: f64 = 1.5;

#[derive(Default)]
pub struct Planner {
    /// All that a choice depends on, apart from the map.
    identity: String,
    /// The steps that the whole run is expected to have.
    expected: u64,
    /// The step at which to see whether kinds have drifted.
    next_look: u64,
    /// Once this many steps lie ahead, an unfinished search is worth another go.
    next_horizon: u64,
    failures: Failures,
    /// Where the running plan is kept, if it was timed, and the seconds of its step then.
    timed: Option<(KeptChoice, f64)>,
    /// How the plan was chosen, in words.
    pub reason: String,
}

/// An engine, and what may change its plan.
pub struct Planned {
    pub engine: Engine,
    /// Unless the plan is forced.
    pub planner: Option<Planner>,
}

impl Planned {
    /// It says whether the plan was chosen again.
    pub fn step(&mut self, first: u64, steps: u64) -> Result<bool> {
        match &mut self.planner {
            Some(planner) => planner.step(&mut self.engine, first, steps),
            None => self.engine.step_watched(first, steps).map(|()| false),
        }
    }
}

/// Trials that each run `init` again. Only one state is in memory at a time.
struct FromStart<'a> {
    start: &'a Start,
    engine: Option<Engine>,
}

impl Testbed for FromStart<'_> {
    fn reset(&mut self, config: &Config) -> Result<&mut Engine> {
        self.engine = None;
        Ok(self.engine.insert(self.start.engine(self.start.compile(config.clone())?)?))
    }
}

/// Trials that each go back to a copy of a running state.
struct FromSnapshot<'a> {
    engine: &'a mut Engine,
    snapshot: Snapshot,
    stats: &'a KindStats,
}

impl Testbed for FromSnapshot<'_> {
    fn reset(&mut self, config: &Config) -> Result<&mut Engine> {
        self.engine.redispatch(config.clone(), self.stats, Some(&self.snapshot))?;
        Ok(self.engine)
    }
}

/// The legal plans that fit in `memory`, the best first. If none does, it is the smallest, whose start will say so.
fn ranking(device: &dyn Device, problem: &Problem, stats: &KindStats, memory: usize) -> Vec<(Config, f64)> {
    let mut ranked = rank(problem, stats, device.hardware());
    let smallest = ranked.iter().map(|(config, _)| config.memory(stats)).min().unwrap_or(0);
    ranked.retain(|(config, _)| config.memory(stats) <= memory.max(smallest));
    ranked
}

impl Planner {
    /// `model` tells one model and maths mode from another.
    pub fn new(device: &dyn Device, model: &str, expected: u64) -> Self {
        let (identity, reason) =
            (format!("{} {model}", device.description()), "by the cost model".to_owned());
        Self { identity, expected, reason, ..Self::default() }
    }

    pub fn start(&mut self, start: &Start) -> Result<Engine> {
        let Start { device, problem, stats, .. } = start;
        let (kept, free) = (KeptChoice::new(&self.identity, stats, None), device.free_memory()?);
        let known =
            kept.recall(problem, stats, self.expected).filter(|known| known.config.memory(stats) <= free);
        let mut started = self
            .resume(&**device, known, &kept, self.expected, |config| start.engine(start.compile(config)?))?;
        let ranked = if started.is_some() { Vec::new() } else { ranking(&**device, problem, stats, free) };
        loop {
            if let Some(engine) = started {
                self.plan_look(&engine, 0);
                return Ok(engine);
            }
            let mut candidates = self.failures.candidates(&ranked)?;
            put_soonest_first(&mut candidates, self.expected);
            started = self.search_from(start, &candidates, &kept)?;
        }
    }

    /// Gives an earlier run's choice to `adopt`. `None` if there is none, or if it fails, and then it is forgotten.
    fn resume<T>(
        &mut self,
        device: &dyn Device,
        known: Option<Known>,
        kept: &KeptChoice,
        horizon: u64,
        adopt: impl FnOnce(Config) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(known) = known.filter(|known| !self.failures.has(known.config.plan)) else {
            return Ok(None);
        };
        let adopted = self.failures.sift(device, known.config.plan, adopt(known.config))?;
        if adopted.is_some() {
            self.settle("by an earlier run's timing", known.is_complete, horizon);
            self.timed = Some((kept.clone(), known.seconds));
        } else {
            kept.forget();
        }
        Ok(adopted)
    }

    /// `None` if the plan that it came to has failed.
    fn search_from(
        &mut self,
        start: &Start,
        candidates: &[(Config, f64)],
        kept: &KeptChoice,
    ) -> Result<Option<Engine>> {
        let (device, (pick, predicted)) = (&*start.device, &candidates[0]);
        let (code, began) = (start.compile(pick.clone()), Instant::now());
        let engine = code.and_then(|code| start.engine(code));
        let Some(engine) = self.failures.sift(device, pick.plan, engine)? else { return Ok(None) };
        let search = Search::new(0, self.expected, began.elapsed().as_secs_f64());
        if !search.is_worthwhile(pick, *predicted) {
            self.settle("by the cost model; the run is too short to pay for timing", false, self.expected);
            return Ok(Some(engine));
        }
        let mut testbed = FromStart { start, engine: Some(engine) };
        let verdict = search.run(&mut testbed, candidates, device, &mut self.failures);
        let concluded = self.conclude(device, &mut testbed, &verdict, (kept, &start.stats), self.expected)?;
        Ok(testbed.engine.filter(|_| concluded))
    }

    /// An engine for one-shot calls, under the cost model's pick. Later calls may pay for timing.
    pub fn start_empty(
        &mut self,
        device: Arc<dyn Device>,
        problem: &Problem,
        inputs: Inputs,
        stats: KindStats,
    ) -> Result<Engine> {
        let ranked = ranking(&*device, problem, &stats, device.free_memory()?);
        loop {
            let (pick, _) = self.failures.candidates(&ranked)?.swap_remove(0);
            let (plan, engine) =
                (pick.plan, Engine::empty(device.clone(), pick, inputs.clone(), stats.clone()));
            if let Some(engine) = self.failures.sift(&*device, plan, engine)? {
                return Ok(engine);
            }
        }
    }

    /// As [`Engine::step_watched`]. It says whether the plan was chosen again.
    pub fn step(&mut self, engine: &mut Engine, first: u64, steps: u64) -> Result<bool> {
        let (mut next, end, mut has_chosen) = (first, first.saturating_add(steps), false);
        while next < end {
            has_chosen |= self.look_if_due(engine, next, end)?;
            let (stop, began) = (end.min(self.next_look), Instant::now());
            engine.step_watched(next, stop - next)?;
            self.compare(engine, began.elapsed().as_secs_f64() / (stop - next) as f64);
            next = stop;
        }
        Ok(has_chosen)
    }

    /// Before the steps from `next` up to `end`. It says whether the plan was chosen again.
    pub(crate) fn look_if_due(&mut self, engine: &mut Engine, next: u64, end: u64) -> Result<bool> {
        if !self.is_due(next) {
            return Ok(false);
        }
        let (plan, stats) = (engine.code().config.plan, engine.stats().clone());
        let now = KindStats::of(engine.read(FieldId::KIND)?.bytes(), stats.counts.len());
        self.look(engine, &now, next, end)?;
        self.plan_look(engine, next);
        Ok(engine.code().config.plan != plan || engine.stats().has_drifted_from(&stats))
    }

    /// Forgets a choice that was timed while the GPU was busy, so that the next run times the plans again. The CPU's
    /// plans are timed in rounds instead.
    fn compare(&mut self, engine: &Engine, step_seconds: f64) {
        if engine.device.target() == Target::Cuda
            && let Some((kept, _)) = self.timed.take_if(|(_, then)| *then > WAS_BUSY * step_seconds)
        {
            kept.forget();
        }
    }

    /// Whether to call [`Planner::review`] before the one-shot call with the number `now`.
    pub(crate) fn is_due(&self, now: u64) -> bool {
        now >= self.next_look
    }

    /// Chooses again for the kinds of a one-shot call. It may replace the engine's state, but never writes it.
    pub(crate) fn review(&mut self, engine: &mut Engine, stats: &KindStats, now: u64) -> Result<()> {
        let outcome = self.look(engine, stats, now, now + 1);
        self.plan_look(engine, now);
        outcome
    }

    fn plan_look(&mut self, engine: &Engine, now: u64) {
        let (config, stats) = (&engine.code().config, engine.stats());
        let look = LOOK_SECONDS + LOOK_SECONDS_PER_ELEMENT * stats.elements() as f64;
        let steps = (look / LOOK_SHARE / estimate(config, stats, engine.device.hardware())).ceil() as u64;
        self.next_look = if config.kinds_change() { now.saturating_add(steps.max(1)) } else { u64::MAX };
    }

    /// The state stays in its layout, and only the method changes. `end` is the last step that has been asked for.
    fn look(&mut self, engine: &mut Engine, stats: &KindStats, now: u64, end: u64) -> Result<()> {
        let (running, device) = (engine.code().config.clone(), engine.device.clone());
        // A run that has outlived what was expected of it is taken to be half done.
        let horizon = if now < self.expected { self.expected.max(end) - now } else { now.max(end - now) };
        if !stats.has_drifted_from(engine.stats()) && horizon < self.next_horizon {
            return Ok(());
        }
        let (layout, free, used) = (running.plan.layout, device.free_memory()?, engine.memory());
        let kept = KeptChoice::new(&self.identity, stats, Some(layout));
        let known =
            kept.recall(&running, stats, horizon).filter(|known| known.config.memory(stats) <= free + used);
        let adopt = |config| engine.redispatch(config, stats, None);
        if self.resume(&*device, known, &kept, horizon, adopt)?.is_some() {
            return Ok(());
        }
        let mut ranked = ranking(&*device, &running, stats, free + used);
        ranked.retain(|(config, _)| config.plan.layout == layout);
        let as_it_is = estimate(&running, stats, device.hardware());
        while let Ok(candidates) = self.failures.candidates(&ranked) {
            let (pick, predicted) = &candidates[0];
            let search = Search::new(now, horizon, 4.0 * used as f64 / device.hardware().bytes_per_second);
            let has_room = candidates.iter().all(|(config, _)| config.memory(stats) <= free);
            if has_room && search.is_worthwhile(pick, *predicted) {
                let mut testbed = FromSnapshot { snapshot: engine.snapshot()?, engine, stats };
                let verdict = search.run(&mut testbed, &candidates, &*device, &mut self.failures);
                if self.conclude(&*device, &mut testbed, &verdict, (&kept, stats), horizon)? {
                    return Ok(());
                }
                testbed.reset(&running)?;
            } else if (as_it_is - predicted) * horizon as f64 <= compile_seconds(pick) {
                break;
            } else if self
                .failures
                .sift(&*device, pick.plan, engine.redispatch(pick.clone(), stats, None))?
                .is_some()
            {
                self.settle("by the cost model", false, horizon);
                return Ok(());
            }
        }
        self.settle("by the cost model", false, horizon);
        engine.redispatch(running, stats, None)
    }

    /// Leaves `testbed` under the plan that a search has come to, and keeps that choice. It says whether the plan works.
    fn conclude(
        &mut self,
        device: &dyn Device,
        testbed: &mut dyn Testbed,
        verdict: &search::Verdict,
        (kept, stats): (&KeptChoice, &KindStats),
        horizon: u64,
    ) -> Result<bool> {
        let plan = verdict.config.plan;
        if self.failures.has(plan)
            || self.failures.sift(device, plan, testbed.reset(&verdict.config))?.is_none()
        {
            return Ok(false);
        }
        let reason = match verdict.timed {
            0 | 1 => "by the cost model".to_owned(),
            timed => format!("by timing the cost model's best {timed}"),
        };
        self.settle(&reason, verdict.is_complete, horizon);
        if verdict.timed > 0 {
            kept.keep(verdict, stats, horizon);
            self.timed = Some((kept.clone(), verdict.seconds));
        }
        Ok(true)
    }

    fn settle(&mut self, reason: &str, is_complete: bool, horizon: u64) {
        (self.reason, self.timed) = (format!("{reason}{}", self.failures.remark()), None);
        self.next_horizon = if is_complete { u64::MAX } else { horizon.saturating_mul(4).max(1) };
    }
}
