//! Holds the interpreter and every plan of a device to what rustc gave.

use anyhow::{Context, Result, ensure};
use manykind::{Array, Device, Error, Math, Model, Plan, Setup, Stage};
use serde::{Deserialize, Serialize};

use crate::{Fault, Field, Outcome, Rounding, Scenario, compare};

const THREAD_COUNTS: [usize; 3] = [1, 2, 7];

/// A model, its scenarios, and their outcomes under rustc.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The file name that messages show.
    pub name: String,
    pub source: String,
    pub rounding: Rounding,
    pub runs: Vec<(Scenario, Outcome)>,
}

impl Case {
    /// Checks every legal plan of `device`, or the interpreter for [`Device::Reference`].
    pub fn check(&self, device: Device) -> Result<()> {
        self.check_exact(device)?;
        self.check_standard(device)
    }

    /// In `exact`, every plan gives rustc's outcome, and the same bits as the others.
    pub fn check_exact(&self, device: Device) -> Result<()> {
        let model = self.model()?;
        for (turn, (scenario, expected)) in self.runs.iter().enumerate() {
            let check = || {
                let outcomes = run_plans(&model, scenario, device, Math::Exact, turn)?;
                for (how, got) in &outcomes {
                    compare(expected, got, self.rounding.tolerance())
                        .with_context(|| format!("{how} differs from rustc"))?;
                }
                if matches!(self.rounding, Rounding::Portable(_)) && device != Device::Reference {
                    let interpreter = run_plans(&model, scenario, Device::Reference, Math::Exact, turn)?;
                    return all_agree(&[interpreter, outcomes].concat());
                }
                all_agree(&outcomes)
            };
            check().with_context(|| format!("{} on {scenario}", self.name))?;
        }
        Ok(())
    }

    /// In `standard`, all plans give the same bits.
    ///
    /// Each set of labels costs a compilation, so this keeps to that of the largest scenario.
    pub fn check_standard(&self, device: Device) -> Result<()> {
        let model = self.model()?;
        let scenarios = || self.runs.iter().map(|(scenario, _)| scenario);
        let labels = scenarios().max_by_key(|scenario| scenario.elements()).map(Scenario::labels_present);
        for (turn, scenario) in scenarios().filter(|s| Some(s.labels_present()) == labels).enumerate() {
            run_plans(&model, scenario, device, Math::Standard, turn)
                .and_then(|outcomes| all_agree(&outcomes))
                .with_context(|| format!("{} on {scenario}", self.name))?;
        }
        Ok(())
    }

    /// Every CUDA plan compiles. This needs NVRTC, but no GPU.
    pub fn check_cuda_compiles(&self) -> Result<()> {
        let model = self.model()?;
        for plan in plans(&model, Device::Cuda)? {
            for math in [Math::Exact, Math::Standard] {
                let ptx = model.emit(Stage::Ptx, plan, math, "sm_90");
                let ptx = ptx.with_context(|| describe(Device::Cuda, plan, math))?;
                ensure!(ptx.contains(".entry"), "{} has no kernel", describe(Device::Cuda, plan, math));
            }
        }
        Ok(())
    }

    fn model(&self) -> Result<Model> {
        Model::parse(&self.name, &self.source).context("rustc builds this model, but manykind refuses it")
    }
}

/// Runs a scenario with poisoned storage and in uneven batches of steps. `setup` picks the device and plan.
pub fn simulate(model: &Model, setup: Setup, scenario: &Scenario) -> Result<Outcome> {
    let setup = match &scenario.labels {
        Some(labels) => setup.map(&Array::new(&scenario.shape, labels)?)?,
        None => setup.shape(&scenario.shape),
    };
    let fields = setup.seed(scenario.seed).poison().start().and_then(|mut simulation| {
        let mut left = scenario.steps;
        for batch in [1, 2, u64::MAX] {
            let batch = batch.min(left);
            simulation.step(batch)?;
            left -= batch;
        }
        let read = |name: String| Ok(Field { values: simulation.read(&name)?, name });
        model.fields().into_iter().map(|field| read(field.name)).collect()
    });
    match fields {
        Ok(fields) => Ok(Outcome::Fields(fields)),
        Err(Error::Fault(fault)) => {
            let manykind::Fault { line, step, phase, element, .. } = *fault;
            Ok(Outcome::Fault(Fault { line: Some(line), step, phase, element }))
        }
        Err(error) => Err(error.into()),
    }
}

/// The interpreter has no plans, and runs once.
fn plans(model: &Model, device: Device) -> Result<Vec<Option<Plan>>> {
    if device == Device::Reference {
        return Ok(vec![None]);
    }
    let plans: Vec<_> = model.plans(device).into_iter().map(Some).collect();
    ensure!(!plans.is_empty(), "no plan is legal on {device}");
    Ok(plans)
}

/// Each plan's outcome, with words that say how it was run. Thread counts move on with `turn`.
fn run_plans(
    model: &Model,
    scenario: &Scenario,
    device: Device,
    math: Math,
    turn: usize,
) -> Result<Vec<(String, Outcome)>> {
    let run = |(plan, &threads): (Option<Plan>, &usize)| {
        let mut setup = Setup::new(model).device(device).math(math);
        let mut how = describe(device, plan, math);
        if let Some(plan) = plan {
            setup = setup.plan(plan);
        }
        if device == Device::Cpu {
            setup = setup.threads(threads);
            how += &format!(" (threads: {threads})");
        }
        let outcome = simulate(model, setup, scenario).with_context(|| format!("{how} did not run"))?;
        Ok((how, outcome))
    };
    plans(model, device)?.into_iter().zip(THREAD_COUNTS.iter().cycle().skip(turn)).map(run).collect()
}

fn describe(device: Device, plan: Option<Plan>, math: Math) -> String {
    plan.map_or_else(|| format!("{device} in {math}"), |plan| format!("{plan} on {device} in {math}"))
}

fn all_agree(outcomes: &[(String, Outcome)]) -> Result<()> {
    outcomes.array_windows().try_for_each(|[(first, expected), (second, got)]| {
        compare(expected, got, None).with_context(|| format!("{second} differs from {first}"))
    })
}
