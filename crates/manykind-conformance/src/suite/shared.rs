//! Holds runs that several processes share to rustc's outcome, and to the bits of one process.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use manykind::bindings::Splitting;
use manykind::{Communicator, Device, Math, Model, Plan, Setup};
use manykind_modelgen::{FIRST_STENCIL, FIRST_TOTALS};

use super::{Recording, Suite, is_marching};
use crate::generated::Generated;
use crate::{Case, compare, simulate};

/// Of the awkward scenarios: slabs of one or two rows, fewer rows than processes, and kinds in long runs.
const SCENARIOS: std::ops::Range<usize> = 3..6;
/// A run of one process costs another compilation, so one case in this many gets it.
const STANDARD_EVERY: usize = 4;
/// The ordinary suite has these, which between them have all that a slab treats in its own way.
const QUICK_MODELS: [&str; 9] = [
    "bins",
    "control",
    "draws",
    "edges_2d",
    "fault_order",
    "graph",
    "kind_changes",
    "second_buffers",
    "totals",
];

impl Suite {
    /// Every process of a launcher calls this. It gives each case whose name has `filter`, and its outcome, to `report`.
    pub fn check_shared(
        &self,
        communicator: &Communicator,
        device: Device,
        filter: &str,
        mut report: impl FnMut(&str, Result<()>),
    ) -> Result<()> {
        let super::Source::Recording(Recording { cases, generated, .. }) = &self.0 else {
            anyhow::bail!("this needs a recording")
        };
        for case in cases
            .iter()
            .filter_map(|own| own.1.as_ref())
            .chain(generated)
            .filter(|case| case.name.contains(filter))
        {
            report(&case.name, check(case, communicator, device));
        }
        Ok(())
    }

    /// Each starts `program`, which is this crate's, under `mpiexec`. They are ignored where there is none.
    pub(super) fn shared_trials(self: &Arc<Self>, program: &Path) -> Vec<Trial> {
        let has_launcher = Command::new("mpiexec").arg("--version").output().is_ok();
        let trial = |(name, processes): (&str, usize), cases: fn(&Suite) -> Result<Vec<Case>>| {
            let program = program.to_owned();
            self.trial(format!("mpi::{name}"), move |suite| launch(&program, processes, cases(suite)?))
                .with_ignored_flag(!has_launcher)
        };
        let models = |suite: &Suite| {
            let models = suite.models().into_iter().enumerate();
            models
                .filter(|own| QUICK_MODELS.iter().any(|name| own.1.0.rsplit("::").next() == Some(name)))
                .map(|own| suite.case(own.0))
                .collect()
        };
        let generated = |suite: &Suite| {
            let oracle = suite.checkout()?.oracle()?;
            let families =
                [FIRST_STENCIL, FIRST_TOTALS].map(|first| Generated::new(first..first + 3).cases(oracle));
            Ok(families.into_iter().collect::<Result<Vec<_>>>()?.concat())
        };
        vec![trial(("models", 3), models), trial(("generated", 2), generated)]
    }
}

fn launch(program: &Path, processes: usize, cases: Vec<Case>) -> Result<()> {
    let (folder, count) = (tempfile::tempdir()?, cases.len());
    Recording { cases: Vec::new(), refused: Vec::new(), seeds: 0..0, generated: cases }
        .write(folder.path())?;
    let mut command = Command::new("mpiexec");
    // Open MPI would refuse a container's root, and more processes than cores.
    let settings =
        ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
    command
        .envs(settings.map(|name| (name, "1")))
        .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    let output = command
        .args(["-n", &processes.to_string()])
        .arg(program)
        .arg("shared")
        .arg(folder.path())
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    ensure!(
        count > 0
            && output.status.success()
            && said.contains(&format!("{count} passed on {processes} processes")),
        "{said}"
    );
    Ok(())
}

/// Only the first process's verdict counts. None ends early, since the others would wait for it.
fn check(case: &Case, communicator: &Communicator, device: Device) -> Result<()> {
    let (model, turn) = (Model::parse(&case.name, &case.source)?, case.source.len());
    let legal = model.plans(device).into_iter().filter(|plan| !plan.to_string().contains("objects"));
    let (passes, plain): (Vec<Plan>, Vec<Plan>) = legal.partition(is_marching);
    let plans = if passes.is_empty() || turn % 3 == 0 { plain } else { passes };
    let math = if turn % STANDARD_EVERY == 0 || case.rounding.tolerance().is_some() {
        Math::Standard
    } else {
        Math::Exact
    };
    let runs = case.runs.get(SCENARIOS).unwrap_or(&case.runs);
    let check = |(number, (scenario, by_rustc))| {
        let (plan, way) = (plans[turn % plans.len()], turn / 3 + number + communicator.size());
        let splitting = Splitting { steps: [1, 2, 8][way % 3], overlaps: way % 2 == 0 };
        let setup = Setup::new(&model).device(device).math(math).threads(1 + way % 2);
        let shared = setup.clone().communicator(communicator).splitting(splitting);
        // A phase that reads any row rules passes out, and then the planner chooses.
        let got = simulate(&model, shared.clone().plan(plan), scenario).or_else(|cause| {
            match is_marching(&plan) && cause.to_string().contains("other processes") {
                true => simulate(&model, shared, scenario),
                false => Err(cause),
            }
        });
        let alone = (math != Math::Exact && communicator.rank() == 0)
            .then(|| simulate(&model, setup.plan(plan), scenario));
        let checked =
            got.and_then(|got| compare(alone.transpose()?.as_ref().unwrap_or(by_rustc), &got, None));
        checked.with_context(|| format!("{plan} in {math}, {splitting:?}, on {scenario}"))
    };
    Vec::from_iter(runs.iter().map(|own| (&own.0, &own.1)).enumerate().map(check)).into_iter().collect()
}
