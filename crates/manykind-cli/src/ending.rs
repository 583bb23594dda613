//! What a run writes and says once its steps are over, however they ended.

use std::env;
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use manykind::BlewUp;
use manykind_io::watch::{Course, Ending};

use crate::say;
use crate::terminal::Terminal;

/// The flags to leave out of the command that resumes: the checkpoint holds their values, or they are replaced.
const SETTLED_FLAGS: [&str; 9] =
    ["--map", "--labels", "--shape", "--seed", "--set", "--load", "--math", "--steps", "--resume"];

pub fn end(course: &mut Course, ending: Result<Ending>, terminal: &mut Terminal) -> Result<()> {
    let last = course.simulation.steps_done();
    let outcome = match (ending, terminal.listener.heard()) {
        (Ok(Ending::Finished), _) => return write_results(course, terminal),
        (Ok(Ending::Interrupted), Some(interrupted)) => {
            say(format_args!(
                "{interrupted} at step {last}; saving a checkpoint (a second Ctrl-C ends at once)"
            ));
            rescue(course, terminal).and(Err::<(), _>(interrupted.into()))
        }
        (Ok(_), _) => return Ok(()),
        // A blow-up or a fault is handled apart from a failure to write.
        (Err(cause), _) => match course.simulation.check_blow_up() {
            Err(manykind::Error::BlewUp(found)) => return Err(end_blown_up(course, &found, terminal)),
            Err(_) => Err(cause),
            Ok(()) => Err(rescue_after(course, cause, terminal)),
        },
    };
    // A run that ended badly still gets its plot.
    outcome.and(course.draw_plot(terminal))
}

fn write_results(course: &mut Course, terminal: &mut Terminal) -> Result<()> {
    let written = course.write_all(None, terminal);
    let can_resume = written[0].is_ok() && course.saves_whole_state();
    let outcome: Result<()> = written.into_iter().collect();
    if can_resume { outcome } else { outcome.map_err(|cause| rescue_after(course, cause, terminal)) }
}

fn end_blown_up(course: &mut Course, found: &BlewUp, terminal: &mut Terminal) -> Error {
    course.write_blown_up(terminal).unwrap_or_else(|cause| say(format_args!("error: {cause:#}")));
    let BlewUp { field, message, .. } = found;
    // `--check-finite` would stop at what the field was set up with.
    let flag =
        if found.was_finite { format!("--check-finite {field}") } else { "--check-every 1".to_owned() };
    anyhow!(
        "{message}\n  = help: run it again with `{flag}` to find the first step; too long a time step is the usual cause\n  = help: if the model means it, give it `pub const ALLOW_NAN: bool = true;`, or pass `--allow-nan {field}`"
    )
}

fn rescue(course: &mut Course, terminal: &mut Terminal) -> Result<()> {
    let file = course.rescue(terminal)?;
    let how =
        if course.simulation.communicator().size() > 1 { " this, on any number of processes" } else { "" };
    say(format_args!("saved; to go on, run{how}:\n  {}", resuming_command(&file, course.goal)));
    Ok(())
}

/// Saves what has been computed, after an output has failed.
fn rescue_after(course: &mut Course, cause: Error, terminal: &mut Terminal) -> Error {
    let last = course.simulation.steps_done();
    if last > course.first {
        say(format_args!("an output has failed at step {last}; saving a checkpoint"));
        rescue(course, terminal).unwrap_or_else(|cause| say(format_args!("error: {cause:#}")));
    }
    cause
}

/// This process's own command line, changed to go on from `file` up to the step `goal`.
fn resuming_command(file: &Path, goal: u64) -> String {
    let (mut given, mut words) = (env::args_os().map(|word| word.display().to_string()), Vec::new());
    while let Some(word) = given.next() {
        if SETTLED_FLAGS.contains(&word.as_str()) {
            given.next();
        } else if !word.split_once('=').is_some_and(|(flag, _)| SETTLED_FLAGS.contains(&flag)) {
            words.push(word);
        }
    }
    words.extend(["--steps".to_owned(), goal.to_string(), "--resume".to_owned(), file.display().to_string()]);
    // It refuses only a zero byte, which no argument can hold.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
