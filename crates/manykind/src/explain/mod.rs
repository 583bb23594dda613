//! Why a model takes the time that it does: the parts of an [`Explanation`], which [`Setup::explain`] gives.

mod advice;
pub mod cuda;
mod data;
mod emulate;
mod longest;
mod machine;
mod plans;
mod sample;
mod show;
mod state;
mod subject;
mod survey;
mod verdict;

pub use data::{Branch, Code, Explanation, IllegalPlan, Kind, LegalPlan, Limit, MachineCode, Phase, Time};

use manykind_codegen::generate;
use manykind_plan::{Config, Dispatch, Layout, Problem, Schedule, shortlist};

use crate::bench::copy_seconds;
use crate::{Error, Model, Plan, Setup, Timing};
use machine::{Compiler, Kernels};
use plans::Forecast;
use show::Plane;
use subject::Subject;
use survey::Survey;

const WITHOUT_SASS: &str = "This verdict rests on estimates, and may differ from one that is read from the machine code. The notes say what is missing.";

/// The plan to explain, and what timing there has been.
struct Outcome {
    config: Config,
    /// If a plan has two timings, the first is used.
    timings: Vec<Timing>,
    floor: Option<f64>,
}

impl Setup {
    /// Explains the time of a step, in the state that `steps` steps leave. It is of the plan that was forced, or
    /// else of the one that a long run would take.
    ///
    /// With an `arch` such as `sm_90` it is for a GPU that need not be present: the model runs on the CPU, and every
    /// time is predicted. Otherwise the likely plans are timed on the device.
    pub fn explain(mut self, steps: u64, arch: Option<&str>) -> Result<Explanation, Error> {
        self.check()?;
        self.fill_in();
        let (forced, mut notes) = (self.plan.take(), Vec::new());
        let subject = Subject::open(&self, arch, &mut notes)?;
        let problem = Problem { limits: subject.limits, ..self.problem(subject.target) };
        forced.map_or(Ok(()), |plan| problem.check(plan.0))?;
        let compiler = subject.compiler(&mut notes);
        let start = self.survey(subject.runner.clone())?;
        let survey =
            Survey::new(&self, &start, steps, (&problem, subject.hardware.lanes), compiler.as_ref())?;
        notes.extend(survey.note().into_iter().chain(survey.partly_searched()));
        let caveat =
            (subject.arch.is_some() && survey.usage().1 != Code::Sass).then(|| WITHOUT_SASS.to_owned());

        let forecast = Forecast::new(&problem, &survey, subject.hardware, forced);
        let live_bytes = forecast.ranked[0].0.live_bytes(&survey.stats);
        let untuned = |plan: manykind_plan::Plan| Config::new(&problem, plan);
        let outcome = if subject.is_present {
            let mut plans: Vec<_> = shortlist(forecast.ranked.clone()).iter().map(|row| row.0.plan).collect();
            for plan in forced.map(|plan| plan.0).into_iter().chain([manykind_plan::Plan::PLAIN]) {
                plans.extend((!plans.contains(&plan)).then_some(plan));
            }
            let (auto, mut timings) = self.race(&start, &plans, steps, &mut |_| {})?;
            timings.insert(if forced.is_some() { timings.len() } else { 0 }, auto.timing);
            let config = forced.map_or(auto.config, |plan| untuned(plan.0));
            Outcome { config, timings, floor: Some(copy_seconds(&start, live_bytes)?) }
        } else {
            let plan = forced.map_or(forecast.ranked[0].0.plan, |plan| plan.0);
            Outcome { config: untuned(plan), timings: Vec::new(), floor: None }
        };

        let (plan, floor) = (
            Plan(outcome.config.plan),
            Time { predicted: forecast.floor(live_bytes), measured: outcome.floor },
        );
        let measured =
            |plan| outcome.timings.iter().find(|timing| timing.plan == plan).map(|timing| timing.median);
        let (machine_code, by_kind) = match &compiler {
            Some(compiler) => {
                read_code(compiler, &outcome.config, &survey).map(|(code, by_kind)| (code, Some(by_kind)))?
            }
            None => (Vec::new(), None),
        };
        let sources = generate(&outcome.config, &Schedule::new(&outcome.config, &survey.stats).jobs(), true);
        let sources = sources.map_err(manykind_runtime::Error::from)?;
        let mut explanation = Explanation {
            verdict: Vec::new(),
            model: self.model.name().to_owned(),
            math: self.math,
            shape: self.inputs.shape.clone(),
            step: survey.step,
            plan,
            live_bytes,
            floor,
            kinds: kinds(&problem, &survey, &forecast.time_shares(plan), by_kind.as_ref()),
            lanes: survey.lanes,
            kinds_per_warp: survey.stats.kinds_per(survey.lanes).max(1.0),
            lanes_from: survey.usage().1,
            phases: phases(&self.model, &survey),
            branches: survey.branches(&self.model),
            machine_code,
            plans: forecast.plans(plan, floor, measured, subject.free_memory()?),
            illegal_plans: plans::illegal_plans(&problem),
            advice: Vec::new(),
            notes,
            plane: Plane::new(&self.model, &self.inputs.shape, &survey),
            source: Vec::new(),
            device: subject.device,
            description: subject.description.clone(),
            arch: subject.arch.clone(),
        };
        let adviser = advice::Adviser {
            explanation: &explanation,
            setup: &self,
            subject: &subject,
            survey: &survey,
            problem: &problem,
        };
        explanation.advice = adviser.advice(&sources);
        explanation.verdict = verdict::verdict(&explanation, forced.is_some());
        explanation.verdict.extend(caveat);
        explanation.source = sources.units.into_iter().map(|unit| unit.source).collect();
        Ok(explanation)
    }
}

/// The machine code of the plan and of the plain switch, and a kernel for each kind.
fn read_code(
    compiler: &Compiler,
    config: &Config,
    survey: &Survey,
) -> Result<(Vec<MachineCode>, Kernels), Error> {
    let compile = |config| compiler.compile(config, &survey.stats);
    let layout =
        Some(config.plan.layout).filter(|&layout| layout != Layout::Objects).unwrap_or(Layout::Union);
    let apart = manykind_plan::Plan::new(Dispatch::Kernels, layout);
    let (own, by_kind) = rayon::join(
        || compile(config.clone()),
        || (apart != config.plan).then(|| compile(Config::new(config, apart))).transpose(),
    );
    let (own, plain) = (own?, survey.plain.as_ref().filter(|plain| plain.config.plan != config.plan));
    Ok(([&own].into_iter().chain(plain).map(Kernels::describe).collect(), by_kind?.unwrap_or(own)))
}

fn kinds(problem: &Problem, survey: &Survey, time_shares: &[f64], by_kind: Option<&Kernels>) -> Vec<Kind> {
    let describe = |kind: usize| {
        let (count, footprint) =
            (survey.stats.counts[kind], by_kind.and_then(|kernels| kernels.footprint_of(kind)));
        Kind {
            name: problem.model.kinds[kind].clone(),
            count,
            time_share: time_shares[kind],
            operations: survey.operations(kind).useful / count.max(1) as f64,
            bytes: problem.program.effects.iter().map(|phase| phase[kind].live_bytes(&problem.model)).sum(),
            registers: footprint.map(|footprint| footprint.registers),
            spilled_bytes: footprint.map(|footprint| footprint.stack_bytes),
            code_bytes: footprint.map(|footprint| footprint.code_bytes),
        }
    };
    (0..time_shares.len())
        .filter(|&kind| problem.kinds_change() || survey.stats.counts[kind] > 0)
        .map(describe)
        .collect()
}

fn phases(model: &Model, survey: &Survey) -> Vec<Phase> {
    let busy =
        model.phases().into_iter().zip(survey.usage().0).filter(|(_, usage)| usage.in_order.issued > 0.0);
    let describe = |(name, usage): (&str, &sample::Usage)| Phase {
        name: name.to_owned(),
        instructions: usage.in_order.issued,
        active_lanes: usage.in_order.active_share(survey.lanes),
    };
    busy.map(describe).collect()
}
