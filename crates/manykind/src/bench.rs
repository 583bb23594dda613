//! Times plans on the user's own data.

use std::sync::Arc;

use manykind_codegen::generate;
use manykind_plan::{Config, Problem, Schedule, Target, estimate};
use manykind_runtime::{Code, Cpu, Engine, Nvrtc, Start, Stopwatch};
use rayon::prelude::*;

use crate::{Device, Error, Model, Plan, Setup};

/// Reads and writes 16 bytes an element, and does next to nothing else.
const COPY: &str = "
    pub enum Word { Four([u32; 4]) }
    pub fn copy(Word::Four(words): &mut Word) {
        for word in words { *word ^= 1; }
    }";
const COPY_BYTES: usize = 32;
/// A smaller copy would time its launch, and a larger one only take more memory.
const COPY_ELEMENTS: (usize, usize) = (1 << 16, 1 << 26);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bench {
    pub device: Device,
    pub device_description: String,
    pub elements: usize,
    /// The bytes of state that a step must read and write, without indices or padding.
    pub live_bytes: usize,
    /// The seconds that a copy kernel takes to move that many.
    pub floor: f64,
    /// The fastest first.
    pub timings: Vec<Timing>,
    /// What the planner chooses for [`Setup::expected_steps`], or else for a long run, with its kernels tuned.
    pub auto: Timing,
}

/// Seconds per step, over several samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    pub plan: Plan,
    pub median: f64,
    pub least: f64,
    pub greatest: f64,
    /// By the cost model.
    pub predicted: f64,
    /// The bytes of device memory that the state and its index lists take.
    pub memory: usize,
}

/// The planner's, with its kernels tuned.
pub(crate) struct Choice {
    pub config: Config,
    pub timing: Timing,
}

impl Setup {
    /// Times each of `plans`, or every legal plan if it is empty. `starting` is told of each before it starts.
    ///
    /// Each first runs `steps` steps, and must then have the same bits as the others.
    pub fn bench(
        mut self,
        plans: &[Plan],
        steps: u64,
        mut starting: impl FnMut(Plan),
    ) -> Result<Bench, Error> {
        self.check()?;
        self.fill_in();
        let (device, opened) = self.open_device(&mut Vec::new())?;
        let opened = opened.ok_or_else(|| {
            Error::Input("the interpreter has no plans to time: use the device `cuda` or `cpu`".to_owned())
        })?;
        let plans = checked(&self.problem_on(&opened), plans)?;
        let start = self.survey(opened)?;
        let (auto, timings) = self.race(&start, &plans, steps, &mut starting)?;
        let live_bytes = auto.config.live_bytes(&start.stats);
        let (floor, elements) = (copy_seconds(&start, live_bytes)?, start.stats.elements());
        Ok(Bench {
            device,
            device_description: start.device.description(),
            elements,
            live_bytes,
            floor,
            timings,
            auto: auto.timing,
        })
    }

    /// Times the planner's choice, and `plans`, of which the fastest comes first.
    pub(crate) fn race(
        &self,
        start: &Start,
        plans: &[manykind_plan::Plan],
        steps: u64,
        starting: &mut dyn FnMut(Plan),
    ) -> Result<(Choice, Vec<Timing>), Error> {
        let codes =
            plans.par_iter().with_max_len(1).map(|&plan| start.compile(Config::new(&start.problem, plan)));
        let codes = codes.collect::<Result<Vec<_>, _>>()?;
        let mut planner =
            self.clone().expected_steps(self.expected_steps.unwrap_or(u64::MAX)).planner(&start.device);
        let chosen = planner.start(start).map_err(self.describer())?;
        let config = chosen.code().config.clone();
        let first = self.resumed.as_ref().map_or(0, |resumed| resumed.step);
        let mut timings =
            Race::new(start, first, steps).run(chosen, codes, starting).map_err(self.describer())?;
        let timing = timings.remove(0);
        timings.sort_by(|a, b| a.median.total_cmp(&b.median));
        Ok((Choice { config, timing }, timings))
    }

    /// Compiles what [`Setup::bench`] would on a GPU of `arch` into the cache, which can then be copied to its host.
    /// It needs no GPU, but that host must have the same NVRTC.
    #[doc(hidden)]
    pub fn prepare_bench(mut self, plans: &[Plan], arch: &str) -> Result<(), Error> {
        self.check()?;
        self.fill_in();
        let stats = self.survey(Arc::new(Cpu::open(None)?))?.stats;
        let (card, nvrtc) = (crate::emit::card(arch)?, Nvrtc::for_arch(arch)?);
        let problem = Problem { limits: nvrtc.narrow(card.limits), ..self.problem(Target::Cuda) };
        checked(&problem, plans)?.into_par_iter().with_max_len(1).try_for_each(|plan| {
            let config = Config::new(&problem, plan);
            let sources = generate(&config, &Schedule::new(&config, &stats).jobs(), false);
            let units = sources.map_err(manykind_runtime::Error::from)?.units;
            units.iter().try_for_each(|unit| Ok(nvrtc.cubin(unit, arch).map(drop)?))
        })
    }
}

/// `plans`, or every legal plan if it is empty.
fn checked(problem: &Problem, plans: &[Plan]) -> Result<Vec<manykind_plan::Plan>, Error> {
    plans.iter().try_for_each(|plan| problem.check(plan.0))?;
    Ok(if plans.is_empty() { problem.legal_plans() } else { plans.iter().map(|plan| plan.0).collect() })
}

struct Race<'a> {
    start: &'a Start,
    /// The number of the first step, and how many run before the check.
    first_step: u64,
    steps: u64,
    stopwatch: Stopwatch,
    /// The first plan, and the digest of its state.
    first: Option<(Plan, u64)>,
    /// Engines whose results have been checked, and which are yet to be timed.
    waiting: Vec<Engine>,
    timings: Vec<Timing>,
}

impl<'a> Race<'a> {
    fn new(start: &'a Start, first_step: u64, steps: u64) -> Self {
        let stopwatch =
            if start.problem.target == Target::Cpu { Stopwatch::PATIENT } else { Stopwatch::CAREFUL };
        Self { start, first_step, steps, stopwatch, first: None, waiting: Vec::new(), timings: Vec::new() }
    }

    /// The planner's timing comes first. A plan that does not fit has none.
    fn run(
        mut self,
        chosen: Engine,
        codes: Vec<Code>,
        starting: &mut dyn FnMut(Plan),
    ) -> manykind_runtime::Result<Vec<Timing>> {
        self.enter(chosen)?;
        for code in codes {
            // On the CPU, as many plans as fit are timed in turns. A GPU's times hardly scatter.
            let has_room = code.config.memory(&self.start.stats) <= self.start.device.free_memory()? / 2;
            if self.start.problem.target != Target::Cpu || !has_room {
                self.time_waiting()?;
            }
            starting(Plan(code.config.plan));
            match self.start.engine(code) {
                Err(manykind_runtime::Error::Memory { .. }) => {}
                engine => self.enter(engine?)?,
            }
        }
        self.time_waiting().map(|()| self.timings)
    }

    fn enter(&mut self, mut engine: Engine) -> manykind_runtime::Result<()> {
        let (plan, steps) = (Plan(engine.code().config.plan), self.steps);
        engine.step(self.first_step, steps)?;
        let digest = self.start.digest(&mut engine)?;
        let (other, expected) = *self.first.get_or_insert((plan, digest));
        if digest != expected {
            return Err(manykind_runtime::Error::Device(format!(
                "internal error: after {steps} steps, the plans `{plan}` and `{other}` have different results"
            )));
        }
        self.waiting.push(engine);
        Ok(())
    }

    fn time_waiting(&mut self) -> manykind_runtime::Result<()> {
        let times = self
            .stopwatch
            .time(&mut self.waiting.iter_mut().collect::<Vec<_>>(), self.first_step + self.steps)?;
        for (engine, [least, median, greatest]) in self.waiting.drain(..).zip(times) {
            let config = &engine.code().config;
            let predicted = estimate(config, &self.start.stats, self.start.device.hardware());
            self.timings.push(Timing {
                plan: Plan(config.plan),
                median,
                least,
                greatest,
                predicted,
                memory: engine.memory(),
            });
        }
        Ok(())
    }
}

/// The copy is as large as the model's traffic, so both fit the same caches.
pub(crate) fn copy_seconds(beside: &Start, bytes: usize) -> Result<f64, Error> {
    let elements = (bytes / COPY_BYTES).clamp(COPY_ELEMENTS.0, COPY_ELEMENTS.1);
    let mut copy = Setup::new(&Model::parse("copy.rs", COPY)?).shape(&[elements]);
    copy.check()?;
    let start = copy.survey(beside.device.clone())?;
    let mut engine = start.engine(start.compile(Config::new(&start.problem, "kernels/pools".parse()?))?)?;
    let [_, median, _] = { Stopwatch::CAREFUL }.time(&mut [&mut engine], 0)?[0];
    Ok(median * bytes as f64 / (elements * COPY_BYTES) as f64)
}
