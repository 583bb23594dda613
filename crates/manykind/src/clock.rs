//! A model's time, which its parameters give.

use manykind_ir::{Inputs, Scalar};

use crate::parameters::Setting;
use crate::{Array, Error, Model, Setup, Simulation};

const TIME: &str = "time";
const ORIGIN: &str = "time_origin";
const STEP: &str = "dt";

/// The time of a model whose steps are all alike: `time_origin + step * dt`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    origin: f64,
    dt: f64,
}

impl Clock {
    fn of(model: &Model, inputs: &Inputs) -> Option<Self> {
        let [origin, dt] = parameters(model)?.map(|number| as_typed(&inputs.params[number]));
        Some(Self { origin, dt })
    }

    /// Once so many steps are done. It has 12 digits, so that three steps of 0.1 give 0.3.
    pub fn time_at(self, step: u64) -> f64 {
        let time = self.origin + step as f64 * self.dt;
        format!("{time:.11e}").parse().unwrap_or(time)
    }

    /// The fewest steps after which it is `time`, or later.
    pub fn step_at(self, time: f64) -> Result<u64, Error> {
        let steps = (time - self.origin) / self.dt;
        if self.dt > 0.0 && steps < 2f64.powi(63) {
            // Rounding must not add a step.
            Ok((steps - 1e-3).ceil() as u64)
        } else {
            Err(Error::Input(format!("steps of `{STEP}` = {:?} never reach the time {time:?}", self.dt)))
        }
    }
}

/// The number of a parameter that is one float.
fn float_named(model: &Model, name: &str) -> Option<usize> {
    let mut leaves = model.ir().params.iter().map(|param| &param.leaf);
    leaves.position(|leaf| leaf.name == name && leaf.ty.is_float() && leaf.axes.is_empty())
}

fn parameters(model: &Model) -> Option<[usize; 2]> {
    let own = [float_named(model, ORIGIN)?, float_named(model, STEP)?];
    (!model.advances_time() && !own.iter().any(|&number| changes(model, number))).then_some(own)
}

fn changes(model: &Model, parameter: usize) -> bool {
    model.reads().changing.contains(&Setting(parameter))
}

/// An `f32` that was given as 0.01 is 0.01.
fn as_typed(value: &Array) -> f64 {
    value.scalar().show(value.bits(0)).parse().unwrap_or(f64::NAN)
}

/// Moves the origin so that a new `dt` leaves the time at `step` as it was, unless the origin has been set too.
pub(crate) fn keep_time(model: &Model, old: &Inputs, new: &mut Inputs, step: u64) {
    if let Some([origin, _]) = parameters(model)
        && let Some((before, after)) = Clock::of(model, old).zip(Clock::of(model, new))
        && step > 0
        && before.origin == after.origin
        && before.dt != after.dt
    {
        let (moved, ty) = (before.time_at(step) - step as f64 * after.dt, new.params[origin].scalar());
        let bits = if ty == Scalar::F32 { (moved as f32).to_bits().into() } else { moved.to_bits() };
        new.params[origin].set_bits(0, bits);
    }
}

impl Model {
    /// Whether its time is a parameter `time` that a control function changes, in place of a [`Clock`].
    pub fn advances_time(&self) -> bool {
        float_named(self, TIME).is_some_and(|number| changes(self, number))
    }
}

impl Setup {
    /// The clock that the run will start with, if the model has `time_origin` and `dt`. It settles the parameters, so
    /// set them first.
    pub fn clock(&mut self) -> Result<Option<Clock>, Error> {
        self.apply_changes().map(|()| Clock::of(&self.model, &self.inputs))
    }
}

impl Simulation {
    /// That of the last steps, if the model has `time_origin` and `dt`.
    pub fn clock(&self) -> Option<Clock> {
        Clock::of(self.model(), &self.inputs)
    }

    /// By its [`Clock`], or as a control function has advanced it.
    pub fn time(&self) -> Option<f64> {
        if self.model().advances_time() {
            return self.parameter(TIME).ok().as_ref().map(as_typed);
        }
        self.clock().map(|clock| clock.time_at(self.steps_done()))
    }
}
