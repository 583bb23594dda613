//! Runs the model up to the step of interest, and looks at the state before each of its phases.

use std::collections::BTreeMap;

use manykind_ir::{FieldId, Inputs};
use manykind_plan::{Config, KindStats, Plan, Problem, Schedule, Work as Task};
use manykind_runtime::Start;

use super::emulate::{Emulator, plain_switch};
use super::longest::Longest;
use super::machine::{Compiler, Kernels};
use super::sample::{LineTally, Sampler, Usage, Work};
use super::show::percent;
use super::state::State;
use super::{Branch, Code};
use crate::{Error, Model, Setup};

const MAX_BRANCHES: usize = 10;
/// A line that idles less than this is not worth reading.
const LEAST_IDLE_SHARE: f64 = 5e-4;
const MAX_LINE_CHARACTERS: usize = 80;
/// The share of the sampling budget for the IR's mixed warps, when they are only a fallback for the SASS.
const FALLBACK_SHARE: f64 = 0.125;

/// What the user's own data shows.
pub struct Survey {
    /// The steps done.
    pub step: u64,
    pub map: Vec<u8>,
    pub stats: KindStats,
    /// For each phase, by the IR.
    pub interpreted: Vec<Usage>,
    /// The same by the machine code, or why that could not be followed. `None` if there is no SASS.
    emulated: Option<Result<Vec<Usage>, manykind_sass::Error>>,
    lines: BTreeMap<usize, LineTally>,
    /// For each phase.
    pub longest: Vec<Longest>,
    /// The fields whose value is the same in all elements.
    pub uniform: Vec<FieldId>,
    /// The plain switch, if there is a compiler for it.
    pub plain: Option<Kernels>,
    pub lanes: usize,
}

impl Survey {
    /// `problem`, `lanes` and `compiler` are for the device that is explained, which need not be that of `start`.
    pub fn new(
        setup: &Setup,
        start: &Start,
        steps: u64,
        (problem, lanes): (&Problem, usize),
        compiler: Option<&Compiler>,
    ) -> Result<Self, Error> {
        let first = setup.resumed.as_ref().map_or(0, |resumed| resumed.step);
        let mut planner = setup.clone().expected_steps(steps).planner(&start.device);
        let mut engine = planner.start(start).map_err(setup.describer())?;
        if engine.code().config.plan.march.is_some() {
            // A pass cannot stop between phases.
            let plan = Plan { march: None, ..engine.code().config.plan };
            drop(engine);
            let code = start.compile(Config::new(&start.problem, plan));
            engine = code.and_then(|code| start.engine(code)).map_err(setup.describer())?;
        }
        engine.step(first, steps).map_err(setup.describer())?;

        let map = engine.read(FieldId::KIND)?.bytes().to_vec();
        let stats = KindStats::of(&map, problem.model.kinds.len());
        let plain =
            compiler.map(|compiler| compiler.compile(plain_switch(problem, &stats), &stats)).transpose()?;
        let jobs = Schedule::new(&Config::new(problem, Plan::PLAIN), &stats).jobs();
        let mut survey = Self {
            step: first.saturating_add(steps),
            emulated: plain.as_ref().filter(|plain| plain.why_not_sass().is_none()).map(|_| Ok(Vec::new())),
            interpreted: Vec::new(),
            lines: BTreeMap::new(),
            longest: Vec::new(),
            uniform: Vec::new(),
            map,
            stats,
            plain,
            lanes,
        };
        let looked = engine.step_by_phase(survey.step, |engine, phase| {
            let own = jobs.iter().filter(|job| job.work == Task::Phase(phase));
            let busy: Vec<usize> = own.flat_map(|job| job.kinds.clone()).collect();
            let sampler = Sampler { state: &State::read(engine)?, lanes, busy: &busy };
            let inputs = manykind_runtime::State::inputs(engine);
            survey.look(&setup.model, inputs, phase, &sampler);
            let (code, now) = ((&*problem.model, &*problem.program), (inputs, survey.step));
            survey.longest.push(Longest::find(code, phase, sampler.state, now));
            Ok(())
        });
        looked.map(|()| survey).map_err(setup.describer())
    }

    fn look(&mut self, model: &Model, inputs: &Inputs, phase: usize, sampler: &Sampler) {
        if phase == 0 {
            self.uniform = model.ir().field_ids().filter(|&field| sampler.state.is_uniform(field)).collect();
        }
        let (now, kinds) = ((inputs, self.step), model.kinds().len());
        let idle = || Usage { grouped: vec![Work::default(); kinds], ..Usage::default() };
        let has_work = !sampler.busy.is_empty();
        let share = if matches!(self.emulated, Some(Ok(_))) { FALLBACK_SHARE } else { 1.0 };
        self.interpreted.push(if has_work {
            sampler.interpret(model, phase, now, &mut self.lines, share)
        } else {
            idle()
        });

        let (Some(plain), Some(Ok(emulated))) = (&self.plain, &mut self.emulated) else { return };
        let Some(launch) = plain.launches.iter().find(|launch| launch.job.work == Task::Phase(phase)) else {
            return emulated.push(idle());
        };
        let emulator = Emulator::new(plain, launch, sampler.state, now);
        match emulator.and_then(|emulator| sampler.usage(|elements| emulator.run(elements))) {
            Ok(usage) => emulated.push(usage),
            Err(cause) => self.emulated = Some(Err(cause)),
        }
    }

    /// For each phase, by the code that is closest to the machine's.
    pub fn usage(&self) -> (&[Usage], Code) {
        match &self.emulated {
            Some(Ok(emulated)) => (emulated, Code::Sass),
            _ => (&self.interpreted, Code::Ir),
        }
    }

    /// Why the machine code was not followed, if there was any.
    pub fn note(&self) -> Option<String> {
        let cause = self.plain.as_ref()?.why_not_sass().map(str::to_owned);
        let cause = cause.or_else(|| self.emulated.as_ref()?.as_ref().err().map(ToString::to_string))?;
        Some(format!("active lanes are estimated from the IR, and not from SASS: {cause}"))
    }

    pub fn partly_searched(&self) -> Option<String> {
        let least = self.longest.iter().map(|phase| phase.searched).fold(1.0, f64::min);
        (least < 1.0).then(|| {
            format!(
                "the loops are so long that the longest thread was looked for in {} of the grid",
                percent(least)
            )
        })
    }

    /// A kind's operations in a step, if it has warps of its own.
    pub fn operations(&self, kind: usize) -> Work {
        self.interpreted.iter().map(|phase| phase.grouped[kind]).sum()
    }

    pub fn branches(&self, model: &Model) -> Vec<Branch> {
        let issued: f64 = (0..model.kinds().len()).map(|kind| self.operations(kind).issued).sum();
        let source: Vec<&str> = model.source().lines().collect();
        let branch = |(&line, tally): (&usize, &LineTally)| Branch {
            file: None,
            line,
            text: shortened(source.get(line - 1).unwrap_or(&"").trim()),
            kinds: tally.kinds.iter().map(|&kind| model.kinds()[kind].clone()).collect(),
            split_share: tally.split / tally.reached,
            idle_share: tally.idle / (issued * self.lanes as f64),
        };
        let mut branches: Vec<Branch> =
            self.lines.iter().map(branch).filter(|branch| branch.idle_share >= LEAST_IDLE_SHARE).collect();
        branches.sort_by(|a, b| b.idle_share.total_cmp(&a.idle_share));
        branches.truncate(MAX_BRANCHES);
        // So far the lines are those of all files as one text.
        for branch in &mut branches {
            let start = model.source().split_inclusive('\n').take(branch.line - 1).map(str::len).sum();
            let found = model.locate(start);
            (branch.file, branch.line) =
                ((found.file != model.name()).then(|| found.file.to_owned()), found.line);
        }
        branches
    }
}

fn shortened(line: &str) -> String {
    line.char_indices()
        .nth(MAX_LINE_CHARACTERS)
        .map_or_else(|| line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}
