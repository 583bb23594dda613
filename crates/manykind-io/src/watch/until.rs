//! `--until`: the end of a run, by the model's own time.

use anyhow::{Result, bail, ensure};
use manykind::Clock;

/// The step at which a run that is at step `first` reaches the time `until`.
pub fn last_step(clock: Option<Clock>, first: u64, until: f64) -> Result<u64> {
    ensure!(until.is_finite(), "--until takes a finite time, not {until}");
    let Some(clock) = clock else {
        bail!(
            "--until needs a model with a clock\n  = help: give it the parameters `time_origin` and `dt`, or a parameter `time` that a control function advances; or use --steps"
        );
    };
    let (last, now) = (clock.step_at(until)?, clock.time_at(first));
    ensure!(
        last > first || last == first && (first > 0 || until >= now),
        "the run is to end at the time {until}, but it is at {now} already\n  = help: time counts from the very start"
    );
    Ok(last)
}
