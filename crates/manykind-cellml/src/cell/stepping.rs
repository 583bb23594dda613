//! Takes the results of a cell's trial and of its pacing, and turns a failure into a message.

use super::{Cell, Scheme};
use crate::error::Result;
use crate::trial::{DURATION, Paced, Refusal, Stimulus, Verdict};
use crate::{Method, limits};

pub struct Stepping {
    pub scheme: Scheme,
    pub substeps: Substeps,
    /// The least and the greatest voltage of a beat, if a trial has run.
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub enum Substeps {
    /// The count that the user has given.
    Fixed(u32),
    /// Enough sub-steps to keep each within this many ms.
    Within(f64),
}

impl Substeps {
    pub fn at(self, step: f64) -> u32 {
        match self {
            Self::Fixed(count) => count,
            Self::Within(longest) => (step / longest).ceil() as u32,
        }
    }

    /// The longest step that the cell may take, given the default `dt`.
    pub fn longest(self, step: f64) -> f64 {
        match self {
            Self::Fixed(count) => step / f64::from(count),
            Self::Within(longest) => longest,
        }
    }
}

impl Cell {
    /// If the user has given `substeps`, a failed trial is only a note.
    pub fn take_verdict(
        &mut self,
        verdict: std::result::Result<Verdict, Refusal>,
        method: Method,
        substeps: Option<u32>,
    ) -> Result<Stepping> {
        match (verdict, substeps) {
            (Ok(Verdict { scheme, longest_step, range }), _) => {
                let found = Substeps::Within(longest_step);
                let needed = found.at(method.step());
                if let Some(given) = substeps.filter(|&given| given < needed) {
                    self.notes.push(format!("it is accurate only with {needed} sub-steps, and has {given}"));
                }
                Ok(Stepping { scheme, substeps: substeps.map_or(found, Substeps::Fixed), range: Some(range) })
            }
            (Err(refusal), Some(count)) => {
                self.notes.push(format!("its accuracy is not known: {}", self.explain(&refusal)));
                Ok(Stepping {
                    scheme: self.equations.explicit(),
                    substeps: Substeps::Fixed(count),
                    range: None,
                })
            }
            (Err(refusal), None) => {
                let other = match refusal {
                    Refusal::Unsolvable { .. } => "check the equations and the initial values",
                    _ if method == Method::Euler => {
                        "`--method rush-larsen` has implicit steps for stiff states"
                    }
                    _ => "check whether the equations are chaotic, or switch to and fro",
                };
                let why = self.explain(&refusal);
                Err(self
                    .system
                    .place
                    .error(format!("<model>: {why}; {other}, or take it untried with --substeps")))
            }
        }
    }

    /// Starts the cell from where its pacing ended.
    pub fn take_paced(&mut self, Paced { states, beats, has_stimulus, unsettled }: Paced) -> Result<()> {
        let name = |state: usize| self.system.path(self.equations.states[state].variable);
        let how = if has_stimulus { "beat" } else { "period" };
        let outcome = match unsettled {
            None => format!("it settled in {how} {beats}"),
            Some((state, share)) if share.is_nan() => {
                let advice = "try a longer period, or more --substeps";
                return Err(self.system.place.error(format!(
                    "--pace: `{}` is not finite after {how} {beats}; {advice}",
                    name(state)
                )));
            }
            Some((state, share)) => {
                format!(
                    "it has not settled by {how} {beats}, in which `{}` moved by {:.1e} of its size",
                    name(state),
                    share
                )
            }
        };
        self.notes.push(if has_stimulus {
            outcome
        } else {
            format!("it has no stimulus of its own, and was left alone: {outcome}")
        });
        for (state, value) in self.equations.states.iter_mut().zip(states) {
            state.initial = self.equations.graph.number(value);
        }
        Ok(())
    }

    fn explain(&self, refusal: &Refusal) -> String {
        let name = |state: usize| self.system.path(self.equations.states[state].variable);
        let under = |stimulus: Stimulus| match stimulus {
            Stimulus::Own => "left to the file's own stimulus".to_owned(),
            Stimulus::Pulse { strength, .. } => format!("after a stimulus of {strength} mV/ms"),
        };
        match *refusal {
            Refusal::Unsolvable { state, time, stimulus } => format!(
                "its equations have no finite solution: {}, the derivative of `{}` is not finite at {time:.3} ms",
                under(stimulus),
                name(state)
            ),
            Refusal::Inaccurate { step, state, time, stimulus, is_finite } => format!(
                "no step is accurate enough: even with {step:.1e} ms, {}, `{}` {} by {time:.1} ms",
                under(stimulus),
                name(state),
                if is_finite { "strays from a much finer run" } else { "is not finite" }
            ),
            Refusal::TooLong => {
                format!(
                    "trying it for {DURATION} ms takes more than {:e} operations",
                    limits::TRIAL_OPERATIONS as f64
                )
            }
        }
    }
}
