//! Paces one cell alone until each beat is like the last.

use std::ops::Range;

use super::machine::Machine;
use super::{DURATION, initial};
use crate::cell::graph::Node;
use crate::cell::{Equations, Scheme};
use crate::operator::Unary;

/// A cell has settled once no state's extremes move by this share of its size in a beat. Sodium takes a few hundred
/// beats to follow, so it is then within a few parts in a thousand of its limit.
const SETTLED: f64 = 1e-5;

pub struct Paced {
    /// As the next beat is due.
    pub states: Vec<f64>,
    pub beats: u32,
    pub has_stimulus: bool,
    /// If it has not settled: the state that moved most in the last beat, and by what share. That is NaN if it blew up.
    pub unsettled: Option<(usize, f64)>,
}

/// Times are in ms. It repeats the file's own pulse, which carries its ion. With the tissue's, which does not, the
/// concentrations would drift for ever.
pub fn pace(equations: &Equations, scheme: &Scheme, longest_step: f64, period: f64, most: u32) -> Paced {
    let steps = (period / longest_step).ceil();
    let (step, steps) = (period / steps, steps as usize);
    let (pulse, mut machine) = (first_pulse(equations, step), Machine::new(equations, &scheme.changes, step));
    machine.states().iter_mut().zip(initial(equations)).for_each(|(state, value)| *state = [value]);
    let (mut changes, mut before, mut beats) = (Vec::new(), Vec::new(), 0);
    let unsettled = loop {
        let mut extremes = Vec::from_iter(machine.states().iter().map(|&[value]| [value; 2]));
        for now in pulse.start..pulse.start + steps {
            machine.run([now as f64 * step], [0.0], [f64::from(pulse.contains(&now))]);
            machine.add_results(&mut changes);
            for ([low, high], &mut [value]) in extremes.iter_mut().zip(machine.states()) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        beats += 1;
        if let Some(state) = machine.states().iter().position(|[value]| !value.is_finite()) {
            break Some((state, f64::NAN));
        }
        let share = |(state, &[low, high]): (usize, &[f64; 2])| {
            let [old_low, old_high]: [f64; 2] = before.get(state).copied().unwrap_or_default();
            let moved = (low - old_low).abs().max((high - old_high).abs());
            (state, moved / low.abs().max(high.abs()).max(1e-12))
        };
        let worst = extremes.iter().enumerate().map(share).max_by(|a, b| a.1.total_cmp(&b.1));
        let worst = worst.filter(|own| own.1 > SETTLED);
        if worst.is_none() || beats >= most {
            break worst;
        }
        before = extremes;
    };
    let states = machine.states().iter().map(|&[value]| value).collect();
    Paced { states, beats, has_stimulus: !pulse.is_empty(), unsettled }
}

/// The steps for which the file's stimulus is first on.
fn first_pulse(equations: &Equations, step: f64) -> Range<usize> {
    let graph = &equations.graph;
    let cone = graph.cone(equations.states.iter().map(|state| state.rate));
    let stimulus =
        cone.into_iter().filter(|&id| matches!(graph.node(id), Node::Unary(Unary::OwnStimulus, _)));
    let mut machine = Machine::new(equations, &Vec::from_iter(stimulus), step);
    machine.states().iter_mut().zip(initial(equations)).for_each(|(state, value)| *state = [value]);
    let mut is_on = |now: usize| {
        machine.run([now as f64 * step], [0.0], [1.0]);
        machine.results().any(|[current]| current != 0.0)
    };
    let end = (10.0 * DURATION / step) as usize;
    let Some(first) = (0..end).find(|&now| is_on(now)) else { return 0..0 };
    first..(first..end).find(|&now| !is_on(now)).unwrap_or(end)
}
