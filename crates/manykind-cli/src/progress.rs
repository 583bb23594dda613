//! Steps a simulation under a progress bar, and times it.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use manykind::{Error, Simulation};

/// Each batch ends by waiting for the device, so batches grow until they last about this long.
const BATCH_TIME: Duration = Duration::from_millis(100);

pub struct Progress {
    bar: ProgressBar,
    batch: u64,
    stepping: Duration,
}

impl Progress {
    /// The bar shows only if standard error is a terminal.
    pub fn new(steps: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} step {human_pos} of {human_len}, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear);
        let batch = if bar.is_hidden() { u64::MAX } else { 1 };
        Self { bar, batch, stepping: Duration::ZERO }
    }

    /// Runs until `goal` steps are done.
    pub fn advance(&mut self, simulation: &mut Simulation, goal: u64) -> Result<(), Error> {
        while simulation.steps_done() < goal {
            let steps = self.batch.min(goal - simulation.steps_done());
            let start = Instant::now();
            simulation.step(steps)?;
            let elapsed = start.elapsed();
            self.stepping += elapsed;
            if steps == self.batch && elapsed < BATCH_TIME {
                self.batch = self.batch.saturating_mul(2);
            }
            self.bar.set_position(simulation.steps_done());
        }
        Ok(())
    }

    /// Clears the bar, and returns the time spent on steps alone.
    pub fn finish(self) -> Duration {
        self.stepping
    }
}
