//! The `run` command.

use std::collections::BTreeSet;
use std::io::{IsTerminal, stdout};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use manykind::{Communicator, Device, Error, Model, Setup, Simulation, Workload};
use manykind_io::watch::{Course, Ending, Prepared, last_step};
use manykind_io::{agree, fields_or_all, led, names_or_all, shape_text};

use crate::arguments::{Run, Steps};
use crate::ending::end;
use crate::problem::{inputs, resume, set_up_shared};
use crate::say;
use crate::terminal::Terminal;
use crate::watching::Watching;

/// The last step of a run that only its time will end.
const OPEN_END: u64 = u64::MAX;

pub fn run(arguments: &Run, communicator: &Communicator) -> Result<()> {
    std::thread::scope(|scope| {
        // CUDA takes about as long to start as a large model and its map take to read.
        if communicator.size() == 1 && arguments.problem.device.0.is_none_or(|device| device == Device::Cuda)
        {
            scope.spawn(|| Device::Cuda.probe());
        }
        check_and_run(arguments, communicator)
    })
}

/// Whatever can be refused is refused before the first step, so that no long run is lost to a typo.
fn check_and_run(arguments: &Run, communicator: &Communicator) -> Result<()> {
    let model = &agree(communicator, Model::load(&arguments.problem.model).map_err(Into::into))?;
    let (options, inputs) = (arguments.options(), inputs(&arguments.problem, arguments.resume.as_deref()));
    let prepared = (communicator.rank() == 0).then(|| Prepared::new(model, &options, inputs));
    let prepared = agree(communicator, prepared.transpose())?;
    let (setup, goal) = agree(communicator, set_up(arguments, model, communicator))?;
    let mut simulation = setup.start()?;
    let mut terminal = agree(communicator, Terminal::new())?;
    require_finite(arguments, model, &mut simulation)?;
    led(&mut simulation, &mut terminal, |simulation, terminal| {
        prepared
            .map_or(Ok(()), |prepared| go(arguments, prepared.start(simulation, goal, terminal)?, terminal))
    })
}

fn go(arguments: &Run, mut course: Course, terminal: &mut Terminal) -> Result<()> {
    let (simulation, first, goal) = (&course.simulation, course.first, course.goal);
    say(format_args!("device: {} ({})", simulation.device(), simulation.device_description()));
    let say_notes = |notes: &[String]| notes.iter().for_each(|note| say(format_args!("note: {note}")));
    say_notes(simulation.notes());
    let notes_said = simulation.notes().len();
    if simulation.stopped().is_some() {
        say(
            "note: the model has ended the saved run; it goes on only if `--set` or `--load` changes something",
        );
    } else if arguments.resume.is_some() && goal > first {
        let end = arguments.until.filter(|_| goal == OPEN_END).map(|until| format!("the time {until}"));
        say(format_args!("resuming at step {first}, up to {}", end.unwrap_or(format!("step {goal}"))));
    } else if arguments.resume.is_some() {
        say(format_args!("note: the saved run is at step {goal} already; `--steps +N` runs N more"));
    }

    let is_launched = simulation.communicator().size() > 1;
    if !(course.is_printing() && (is_launched || stdout().is_terminal())) {
        terminal.show_progress(first, Some(goal).filter(|&goal| goal != OPEN_END), is_launched);
    }
    let ending = course.run(terminal);
    terminal.bar.finish_and_clear();
    let (stepping, last) = (terminal.stepping, course.simulation.steps_done());
    say_notes(&course.simulation.notes()[notes_said..]);

    let is_finished = matches!(ending, Ok(Ending::Finished));
    end(&mut course, ending, terminal)?;
    let verdict = if is_finished { course.verdict() } else { Ok(None) };
    verdict.iter().flatten().for_each(say);
    balance(&course.simulation.workloads()?).into_iter().for_each(say);
    say(closing_line(course.simulation, last - first, stepping));
    verdict.map(drop)
}

/// It also gives the step at which the run ends.
fn set_up(arguments: &Run, model: &Model, communicator: &Communicator) -> Result<(Setup, u64)> {
    let default = if arguments.until.is_some() { Some(OPEN_END) } else { model.steps() };
    let steps = arguments.steps.or(default.map(Steps::UpTo)).context(
        "the number of steps is not given: pass `--steps N`, or add `pub const STEPS: u64` to the model",
    )?;
    let (mut setup, first) = match &arguments.resume {
        Some(path) => resume(&arguments.problem, model, path, communicator)?,
        None => (set_up_shared(&arguments.problem, model, communicator)?, 0),
    };
    let goal = match steps {
        Steps::UpTo(goal) => goal,
        Steps::More(steps) => first.saturating_add(steps),
    };
    ensure!(
        goal >= first,
        "the run is to end at step {goal}, but the saved run is at step {first}\n  = help: steps count from the very start; `--steps +{goal}` runs {goal} more"
    );
    let goal = match arguments.until {
        Some(until) => goal.min(last_step(model, setup.clock()?, first, until)?),
        None => goal,
    };
    let setup = if goal == OPEN_END { setup } else { setup.expected_steps(goal - first) };
    let setup = arguments.plan.0.into_iter().fold(setup, Setup::plan);
    let Watching { allow_nan, check_every, .. } = &arguments.watching;
    let allowed = allow_nan.as_ref().map_or(Ok(Vec::new()), |paths| names_or_all(model, paths))?;
    let setup = setup.allow_nan(&Vec::from_iter(allowed.iter().map(String::as_str)))?;
    Ok((check_every.iter().copied().fold(setup, Setup::check_every), goal))
}

fn require_finite(arguments: &Run, model: &Model, simulation: &mut Simulation) -> Result<()> {
    let Some(paths) = &arguments.watching.check_finite else { return Ok(()) };
    let fields = fields_or_all(model, paths)?;
    match simulation.require_finite(&Vec::from_iter(fields.iter().map(|field| field.name.as_str()))) {
        Err(found @ Error::NotFinite(_)) => {
            bail!(
                "{found}\n  = help: if the model means it to be, name the other fields: `--check-finite A,B`"
            )
        }
        outcome => Ok(outcome?),
    }
}

/// How evenly several processes have shared the work.
fn balance(workloads: &[Workload]) -> Option<String> {
    let times = workloads.iter().map(|own| own.busy);
    let (least, most) = (times.clone().min()?, times.max()?);
    let plans = Vec::from_iter(BTreeSet::from_iter(workloads.iter().map(|own| own.plan.as_str())));
    Some(format!("note: the processes computed for {least:.2?} to {most:.2?}, with {}", plans.join(" and ")))
}

fn closing_line(simulation: &Simulation, steps: u64, stepping: Duration) -> String {
    let (shape, seconds) = (simulation.shape(), stepping.as_secs_f64());
    let unit = if steps == 1 { "step" } else { "steps" };
    let mut line = format!("ran {steps} {unit} of {} elements on {}", shape_text(shape), simulation.device());
    if let Some(plan) = simulation.plan() {
        line += &format!(" with plan {plan}");
    }
    if simulation.communicator().size() > 1 {
        line += &format!(" on {} processes", simulation.communicator().size());
    }
    if seconds > 0.0 {
        let rate = shape.iter().product::<usize>() as f64 * steps as f64 / seconds;
        line += &format!(" in {stepping:.2?}: {} elements per second", amount_text(rate));
    }
    line
}

fn amount_text(amount: f64) -> String {
    [(1e12, "trillion"), (1e9, "billion"), (1e6, "million")]
        .into_iter()
        .find(|&(unit, _)| amount >= unit)
        .map_or_else(|| format!("{amount:.0}"), |(unit, name)| format!("{:.1} {name}", amount / unit))
}
