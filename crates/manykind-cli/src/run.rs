//! The `run` command.

use std::time::Duration;

use anyhow::{Context, Result};
use manykind::{Model, Simulation};

use crate::arguments::Run;
use crate::describe::shape_text;
use crate::outputs::Outputs;
use crate::picture::{Movie, View, frame_steps, write_image};
use crate::problem::set_up;
use crate::progress::Progress;
use crate::say;

/// Whatever can be refused is refused before the first step, so that no long run is lost to a typo.
pub fn run(arguments: &Run) -> Result<()> {
    let model = Model::load(&arguments.problem.model)?;
    let steps = arguments.steps.or(model.steps()).context(
        "the number of steps is not given: pass `--steps N`, or add `pub const STEPS: u64` to the model",
    )?;
    let outputs = Outputs::check(arguments, &model)?;
    let mut setup = set_up(&arguments.problem, &model)?.expected_steps(steps);
    if let Some(plan) = arguments.plan.0 {
        setup = setup.plan(plan);
    }
    let mut simulation = setup.start()?;
    let view = View::choose(&model, simulation.shape(), arguments)?;

    say(format_args!("device: {} ({})", simulation.device(), simulation.device_description()));
    let say_notes = |notes: &[String]| notes.iter().for_each(|note| say(format_args!("note: {note}")));
    say_notes(simulation.notes());
    let notes_said = simulation.notes().len();

    let mut progress = Progress::new(steps);
    let mut movie = outputs.movie.as_ref().map(Movie::new).transpose()?;
    if let Some(movie) = &mut movie {
        for step in frame_steps(steps, arguments.frames) {
            progress.advance(&mut simulation, step)?;
            movie.record(&view.capture(&simulation)?)?;
        }
    }
    progress.advance(&mut simulation, steps)?;
    let stepping = progress.finish();
    say_notes(&simulation.notes()[notes_said..]);

    // The numbers go first: they are worth the most if the disk fills up.
    outputs.save_state(&model, &simulation)?;
    if let Some(destination) = &outputs.image {
        write_image(destination, &view, &view.capture(&simulation)?)?;
    }
    if let Some(movie) = movie {
        movie.write(&view)?;
    }
    say(closing_line(&simulation, stepping));
    Ok(())
}

fn closing_line(simulation: &Simulation, stepping: Duration) -> String {
    let (steps, shape, seconds) = (simulation.steps_done(), simulation.shape(), stepping.as_secs_f64());
    let unit = if steps == 1 { "step" } else { "steps" };
    let mut line = format!("ran {steps} {unit} of {} elements on {}", shape_text(shape), simulation.device());
    if let Some(plan) = simulation.plan() {
        line += &format!(" with plan {plan}");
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
