//! A run with all that is due between its steps: records, snapshots, frames, checkpoints, and the test for a steady state.

mod checkpoints;
mod columns;
mod course;
mod csv;
mod options;
mod outputs;
mod recorder;
mod series;
mod steady;
mod until;

use anyhow::Result;
use manykind::{Error, Simulation};

pub use course::{Course, Ending, Host, Prepared};
pub use options::{Options, Probe, Tolerance};
pub use outputs::Files;
pub use until::last_step;

/// What the command would have printed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The records as CSV, if they have neither a file nor a plot.
    pub rows: String,
    pub notes: Vec<String>,
}

/// Runs up to `steps` more steps, or fewer if the time `until` comes first, and writes all that the options ask for, as `manykind run` does.
///
/// It refuses an output that would overwrite one of the simulation's input files. A run that blows up still
/// writes its results. With `until_steady`, a run that never becomes steady is an error.
pub fn run(simulation: &mut Simulation, steps: u64, options: &Options) -> Result<Report> {
    let mut report = Report::default();
    run_in(simulation, steps, options, &mut report)?;
    report.shared(simulation)
}

/// As [`run`], for a program that handles batches, notes and signals itself.
pub fn run_in(simulation: &mut Simulation, steps: u64, options: &Options, host: &mut dyn Host) -> Result<()> {
    crate::led(simulation, host, |simulation, host| lead(simulation, steps, options, host))
}

fn lead(simulation: &mut Simulation, steps: u64, options: &Options, host: &mut dyn Host) -> Result<()> {
    let prepared = Prepared::new(simulation.model(), options, Files::of(simulation))?;
    simulation.apply_changes()?;
    let (first, clock) = (simulation.steps_done(), simulation.clock());
    let last =
        options.until.map_or(Ok(u64::MAX), |until| last_step(simulation.model(), clock, first, until))?;
    let goal = first.saturating_add(steps).min(last);
    let mut course = prepared.start(simulation, goal, host)?;
    let outcome = match course.run(host) {
        Ok(Ending::Finished) => {
            let written: Result<()> = course.write_all(None, host).into_iter().collect();
            written.and(course.verdict()).map(|verdict| verdict.iter().for_each(|line| host.note(line)))
        }
        Ok(_) => course.draw_plot(host),
        Err(cause) if matches!(cause.downcast_ref(), Some(Error::BlewUp(_))) => {
            course.write_blown_up(host).and(Err(cause))
        }
        Err(cause) => course.draw_plot(host).and(Err(cause)),
    };
    outcome.and(course.stop_recording())
}

impl Report {
    /// Only the first of the processes that share a run has been told anything.
    #[doc(hidden)]
    pub fn shared(self, simulation: &Simulation) -> Result<Self> {
        let (rows, notes) = simulation.as_the_first_has_it((self.rows, self.notes))?;
        Ok(Self { rows, notes })
    }
}

impl Host for Report {
    fn note(&mut self, line: &str) {
        self.notes.push(line.to_owned());
    }

    fn rows(&mut self, text: &str) -> Result<()> {
        self.rows += text;
        Ok(())
    }

    fn advance(&mut self, simulation: &mut Simulation, limit: u64) -> Result<(), Error> {
        // Samples wait on the device until a batch ends.
        const BATCH: u64 = 4096;
        simulation.advance(BATCH.min(limit - simulation.steps_done()))
    }
}
