//! Times whole steps of an engine.

use std::time::Instant;

use crate::{Engine, Result};

const MAX_SAMPLE_STEPS: u64 = 1024;
/// A slow plan gets only [`FEWEST_SAMPLES`] once it has taken this long.
const PATIENCE_SECONDS: f64 = 0.5;
const FEWEST_SAMPLES: usize = 3;

/// Times one plan after another from the same state.
pub struct Stopwatch {
    /// A sample is at least this long, so that the wait for the device does not show in it.
    sample_seconds: f64,
    samples: usize,
    /// If kinds change, so does the work, and every plan must be timed over the steps that the first was.
    steps: Option<u64>,
}

impl Stopwatch {
    pub const CAREFUL: Self = Self { sample_seconds: 0.004, samples: 7, steps: None };
    pub(crate) const QUICK: Self = Self { sample_seconds: 0.002, samples: FEWEST_SAMPLES, steps: None };

    /// About how long it takes to time steps of this length.
    pub(crate) fn duration(&self, step_seconds: f64) -> f64 {
        (self.samples + 2) as f64 * step_seconds.max(1.5 * self.sample_seconds)
    }

    /// The least, median and greatest seconds per step. The next step has the number `next`.
    pub fn time(&mut self, engine: &mut Engine, mut next: u64) -> Result<[f64; 3]> {
        let kinds_change = engine.code().blueprint.kinds_change();
        let mut run = |steps: u64| {
            let start = Instant::now();
            engine.step(next, steps)?;
            next += steps;
            Ok::<_, crate::Error>(start.elapsed().as_secs_f64())
        };
        // These runs also record the steps, and warm the caches. One step has a recording for each parity.
        let mut steps = 1;
        run(1)?;
        loop {
            let is_long_enough = run(steps)? >= self.sample_seconds || steps == MAX_SAMPLE_STEPS;
            if self.steps.map_or(is_long_enough, |known| steps == known) {
                break;
            }
            steps *= 2;
        }
        self.steps = kinds_change.then_some(steps);
        let (start, mut samples) = (Instant::now(), Vec::new());
        while samples.len()
            < if start.elapsed().as_secs_f64() < PATIENCE_SECONDS { self.samples } else { FEWEST_SAMPLES }
        {
            samples.push(run(steps)? / steps as f64);
        }
        samples.sort_by(f64::total_cmp);
        Ok([0, samples.len() / 2, samples.len() - 1].map(|rank| samples[rank]))
    }
}
