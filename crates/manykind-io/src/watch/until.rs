//! `--until`: the end of a run, by the model's own time.

use std::num::NonZeroU32;

use anyhow::{Result, bail, ensure};
use manykind::{Clock, Model, Simulation};

/// The step at which a run that is at step `first` reaches the time `until`. If steps adapt, there is no telling.
pub fn last_step(model: &Model, clock: Option<Clock>, first: u64, until: f64) -> Result<u64> {
    ensure!(until.is_finite(), "--until takes a finite time, not {until}");
    let clock = match clock {
        Some(clock) => clock,
        None if model.advances_time() => return Ok(u64::MAX),
        None => bail!(
            "--until needs a model with a clock\n  = help: give it the parameters `time_origin` and `dt`, or a parameter `time` that a control function advances; or use --steps"
        ),
    };
    let (last, now) = (clock.step_at(until)?, clock.time_at(first));
    ensure!(
        last > first || last == first && (first > 0 || until >= now),
        "the run is to end at the time {until}, but it is at {now} already\n  = help: time counts from the very start"
    );
    Ok(last)
}

/// The end of a run whose steps adapt. It must be asked after each step.
pub struct Deadline {
    start: f64,
    until: f64,
    /// Between a movie's frames, and how many of those gaps the last frame was from the start.
    gaps: f64,
    last_frame: f64,
}

impl Deadline {
    pub fn new(simulation: &Simulation, until: Option<f64>, frames: NonZeroU32) -> Option<Self> {
        let (start, until) = simulation.time().zip(until).filter(|_| simulation.model().advances_time())?;
        Some(Self { start, until, gaps: f64::from(frames.get() - 1), last_frame: -1.0 })
    }

    pub fn has_come(&self, simulation: &Simulation) -> bool {
        simulation.time().is_some_and(|time| time >= self.until)
    }

    /// Whether a frame is due, so that they are spread evenly in time. A lone frame is the last.
    pub fn takes_frame(&mut self, simulation: &Simulation) -> bool {
        let share = (simulation.time().unwrap_or(self.start) - self.start) / (self.until - self.start);
        let frame = (share * self.gaps).floor();
        self.gaps > 0.0 && frame > std::mem::replace(&mut self.last_frame, frame)
    }
}
