//! Steps a simulation in short batches.

use std::time::{Duration, Instant};

use manykind::{Error, Plan, Simulation};

/// How long a batch should take. Each ends by waiting for the device, and output and signals wait for its end.
const BATCH_TIME: Duration = Duration::from_millis(100);

/// Finds how many steps take that long.
#[derive(Default)]
pub struct Batches {
    /// A batch has 2 to this power passes.
    doublings: u32,
}

impl Batches {
    /// Runs one batch of at most `most` steps, and says how many it had. A model that has stopped counts as
    /// having done them all.
    pub fn advance(&mut self, simulation: &mut Simulation, most: u64) -> Result<u64, Error> {
        let pass = simulation.plan().map_or(1, Plan::steps_per_pass);
        // Processes that share a run differ in their plans and their clocks.
        let length =
            simulation.as_the_first_has_it(2u64.saturating_pow(self.doublings).saturating_mul(pass))?;
        let (steps, start) = (length.min(most), Instant::now());
        simulation.advance(steps)?;
        let elapsed = start.elapsed();
        if steps == length && simulation.stopped().is_none() && elapsed < BATCH_TIME {
            self.doublings += 1;
        } else if elapsed > 4 * BATCH_TIME {
            self.doublings = self.doublings.saturating_sub(1);
        }
        Ok(if simulation.stopped().is_some() { most } else { steps })
    }
}
