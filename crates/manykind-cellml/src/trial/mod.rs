//! Chooses how a cell is stepped: the cheapest way that follows an accurate solution through whole beats.

mod machine;
mod pacing;
mod reference;

use std::array::from_fn;

use crate::cell::{Equations, Scheme};
use crate::{Method, limits};
use machine::{LANES, Lanes, Machine};
pub use pacing::{Paced, pace};
use reference::{Reference, Solver};

/// In ms: how long a trial is, and the time between its samples, which every step that is tried divides.
pub const DURATION: f64 = 1200.0;
const INTERVAL: f64 = 0.16;
const SAMPLES: usize = 7500;
/// The root mean square of the error, as a share of the voltage's range, and of any other state's greatest size.
const VOLTAGE_TOLERANCE: f64 = 0.006;
const STATE_TOLERANCE: f64 = 0.05;
/// The error in the end of the first beat, in ms. That is when it has gone this share of the way back to rest.
const DURATION_TOLERANCE: f64 = 0.9;
const REPOLARISED: f64 = 0.9;
/// A tissue's stimulus in mV/ms, its length in ms, and when the one of twice that strength comes.
const STRENGTH: f64 = 50.0;
const PULSE: f64 = 2.0;
const SHOCK_START: f64 = 16.0;
/// The stronger stimulus only looks for instability, so it may be this many times less accurate.
const SHOCK_SLACK: f64 = 3.0;
/// A voltage that keeps within this is not in mV, and mostly runs from 0 to 1.
const UNITLESS_VOLTAGE: f64 = 5.0;
/// The default step is halved, or doubled, up to so many times.
const HALVINGS: i32 = 8;
const DOUBLINGS: i32 = 3;
/// A state is tried as implicit if it decays faster than this many times in a default step.
const STIFFNESSES: [f64; 2] = [0.5, 0.1];
/// A concentration may go negative in tissue if it loses this share per ms to fluxes that do not fall as it does.
const DRAIN: f64 = 0.05;

/// What a trial has found.
pub struct Verdict {
    pub scheme: Scheme,
    /// In ms.
    pub longest_step: f64,
    /// The least and the greatest voltage of a beat.
    pub range: [f64; 2],
}

/// States are given by index, and times are in ms.
pub enum Refusal {
    /// The accurate solution itself ends here.
    Unsolvable {
        state: usize,
        time: f64,
        stimulus: Stimulus,
    },
    /// What went wrong with the shortest step.
    Inaccurate {
        step: f64,
        state: usize,
        time: f64,
        stimulus: Stimulus,
        is_finite: bool,
    },
    TooLong,
}

#[derive(Clone, Copy)]
pub enum Stimulus {
    /// The file's own stimulus, if it has one.
    Own,
    Pulse {
        start: f64,
        strength: f64,
    },
}

impl Stimulus {
    fn inflow(self, time: f64) -> f64 {
        match self {
            Self::Pulse { start, strength } if (start..start + PULSE).contains(&time) => strength,
            _ => 0.0,
        }
    }

    fn own(self) -> f64 {
        f64::from(matches!(self, Self::Own))
    }

    fn edges(self) -> Vec<f64> {
        if let Self::Pulse { start, .. } = self { vec![start, start + PULSE] } else { Vec::new() }
    }
}

/// The operations that the trials of one cell may still take.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, operations: usize) -> Option<()> {
        self.0.checked_sub(operations as u64).map(|left| self.0 = left)
    }
}

/// The accurate solutions, and how far a trial may stray from them.
struct Standard {
    /// The file's own stimulus, a tissue's and, if the equations can stand it, a shock.
    references: Vec<Reference>,
    /// For each state and lane, the sum of squared errors that is allowed.
    allowed: Vec<Lanes>,
    /// Of the beat in the lane `beating`.
    range: [f64; 2],
    beating: usize,
    budget: Budget,
}

/// `substeps` are those that the user has fixed.
pub fn judge(equations: &mut Equations, method: Method, substeps: Option<u32>) -> Result<Verdict, Refusal> {
    let (mut standard, step) = (Standard::new(equations, method)?, method.step());
    let mut schemes = vec![equations.explicit()];
    for stiffness in STIFFNESSES.into_iter().filter(|_| method != Method::Euler) {
        let is_stiff =
            |state: usize| standard.references.iter().any(|own| own.stiffness[state] * step > stiffness);
        schemes.extend(equations.implicit(is_stiff));
    }
    schemes.dedup();
    for state in 0..equations.states.len() {
        let is_positive = standard.references.iter().all(|own| range_of(own, state)[0] > 0.0);
        let is_drained = standard.references.iter().any(|own| own.drain[state] > DRAIN);
        if equations.states[state].is_amount && is_positive && is_drained {
            schemes.iter_mut().for_each(|scheme| equations.keep_positive(scheme, state));
        }
    }

    if method == Method::Euler && substeps.is_some() {
        // The trial would have nothing to choose, and Euler's short steps take long to try.
        return Ok(Verdict { scheme: schemes.swap_remove(0), longest_step: step, range: standard.range });
    }

    let costs: Vec<usize> =
        schemes.iter().map(|scheme| <Machine>::new(equations, &scheme.changes, step).size()).collect();
    let mut candidates = Vec::from_iter(
        (0..=HALVINGS).flat_map(|halvings| (0..schemes.len()).map(move |own| (own, halvings))),
    );
    candidates.sort_by_key(|&(own, halvings)| (costs[own] + 1) << halvings);
    let mut refusal = Refusal::TooLong;
    for (own, halvings) in candidates {
        let (scheme, mut longest_step) = (&schemes[own], step / 2f64.powi(halvings));
        match standard.try_out(equations, scheme, longest_step) {
            Ok(()) => {}
            Err(Refusal::TooLong) => break,
            Err(missed) => {
                refusal = missed;
                continue;
            }
        }
        for _ in (0..DOUBLINGS).filter(|_| halvings == 0) {
            if standard.try_out(equations, scheme, 2.0 * longest_step).is_err() {
                break;
            }
            longest_step *= 2.0;
        }
        return Ok(Verdict { scheme: scheme.clone(), longest_step, range: standard.range });
    }
    Err(refusal)
}

/// Whether a voltage of this range is in no unit at all.
pub fn is_unitless(range: [f64; 2]) -> bool {
    range.iter().all(|end| end.abs() < UNITLESS_VOLTAGE)
}

fn initial(equations: &Equations) -> Vec<f64> {
    let mut start =
        Machine::new(equations, &Vec::from_iter(equations.states.iter().map(|own| own.initial)), 0.0);
    start.run([0.0], [0.0], [0.0]);
    start.results().map(|[value]| value).collect()
}

fn range_of(reference: &Reference, state: usize) -> [f64; 2] {
    let values = reference.samples.iter().map(|sample| sample[state]);
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

impl Standard {
    fn new(equations: &Equations, method: Method) -> Result<Self, Refusal> {
        let mut solver = Solver::new(equations, initial(equations));
        let (mut budget, voltage) = (Budget(limits::TRIAL_OPERATIONS), equations.states.len() - 1);
        let mut solve = |stimulus| solver.solve(stimulus, &mut budget);
        let own = solve(Stimulus::Own)?;
        let strength = if is_unitless(range_of(&own, voltage)) { STRENGTH / 100.0 } else { STRENGTH };
        // Some equations do not hold far above the peak of their own beat.
        let paced = solve(Stimulus::Pulse { start: 0.0, strength })
            .or_else(|_| solve(Stimulus::Pulse { start: 0.0, strength: strength / 2.0 }))?;
        // Far above the peak of a beat, gates are too fast for any useful step of Euler's.
        let shock = Some(Stimulus::Pulse { start: SHOCK_START, strength: 2.0 * strength });
        let shocked = shock.filter(|_| method != Method::Euler).and_then(|shock| solve(shock).ok());

        // Under a tissue's stimulus, the peak voltage says more about the stimulus than about the cell.
        let [own_range, paced_range] = [&own, &paced].map(|reference| range_of(reference, voltage));
        let span = |[low, high]: [f64; 2]| high - low;
        let (beating, range) =
            if span(own_range) > 0.3 * span(paced_range) { (0, own_range) } else { (1, paced_range) };
        let references: Vec<Reference> = [own, paced].into_iter().chain(shocked).collect();
        let allowed = |state: usize| {
            let size = references
                .iter()
                .flat_map(|own| range_of(own, state))
                .fold(0.0, |most, end| end.abs().max(most));
            let error =
                if state == voltage { VOLTAGE_TOLERANCE * span(range) } else { STATE_TOLERANCE * size };
            from_fn(|lane| (error * if lane < 2 { 1.0 } else { SHOCK_SLACK } + 1e-9).powi(2) * SAMPLES as f64)
        };
        Ok(Self { allowed: (0..=voltage).map(allowed).collect(), references, range, beating, budget })
    }

    /// Each lane has one stimulus. It gives up as soon as one has used up its allowance.
    fn try_out(&mut self, equations: &Equations, scheme: &Scheme, step: f64) -> Result<(), Refusal> {
        let lanes: [&Reference; LANES] =
            from_fn(|lane| &self.references[lane.min(self.references.len() - 1)]);
        let mut machine = Machine::new(equations, &scheme.changes, step);
        let (mut changes, mut errors) = (Vec::new(), vec![[0.0; LANES]; scheme.changes.len()]);
        machine
            .states()
            .iter_mut()
            .zip(&lanes[0].samples[0])
            .for_each(|(state, &value)| *state = [value; LANES]);
        let (steps, own) = ((INTERVAL / step).round() as usize, lanes.map(|lane| lane.stimulus.own()));
        let voltage = errors.len() - 1;
        let mut voltages = vec![lanes[0].samples[0][voltage]];
        for sample in 1..=SAMPLES {
            self.budget.spend(steps * (machine.size() + errors.len())).ok_or(Refusal::TooLong)?;
            for time in ((sample - 1) * steps..sample * steps).map(|done| done as f64 * step) {
                machine.run([time; LANES], lanes.map(|lane| lane.stimulus.inflow(time + 0.5 * step)), own);
                machine.add_results(&mut changes);
            }
            voltages.push(machine.states()[voltage][self.beating]);
            for (state, values) in machine.states().iter().enumerate().rev() {
                for (lane, reference) in lanes.iter().enumerate() {
                    errors[state][lane] += (values[lane] - reference.samples[sample][state]).powi(2);
                    if errors[state][lane].is_nan() || errors[state][lane] > self.allowed[state][lane] {
                        let (time, is_finite) = (sample as f64 * INTERVAL, values[lane].is_finite());
                        let stimulus = reference.stimulus;
                        return Err(Refusal::Inaccurate { step, state, time, stimulus, is_finite });
                    }
                }
            }
        }
        let reference = lanes[self.beating];
        let known = Vec::from_iter(reference.samples.iter().map(|sample| sample[voltage]));
        match end_of_beat(&known, self.range).zip(end_of_beat(&voltages, self.range)) {
            Some((time, own)) if (own - time).abs() > DURATION_TOLERANCE => Err(Refusal::Inaccurate {
                step,
                state: voltage,
                time,
                stimulus: reference.stimulus,
                is_finite: true,
            }),
            _ => Ok(()),
        }
    }
}

/// When the first beat among these samples ends, if one does.
fn end_of_beat(voltages: &[f64], [low, high]: [f64; 2]) -> Option<f64> {
    let level = high - REPOLARISED * (high - low);
    let peak = voltages.iter().position(|&own| own > low.midpoint(high))?;
    let after = peak + voltages[peak..].iter().position(|&own| own < level)?;
    Some(INTERVAL * (after as f64 - (level - voltages[after]) / (voltages[after - 1] - voltages[after])))
}
