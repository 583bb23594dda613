//! Solves a cell's equations as they stand, with steps that adapt, to judge fixed steps against.
//!
//! The method is ROS2 (Verwer and others 1999), which is of second order and stable however stiff the equations are.
//! Its Jacobian is by differences, so it shares nothing with the steps that it judges.

use super::machine::{LANES, Machine};
use super::{Budget, DURATION, INTERVAL, Refusal, SAMPLES, Stimulus};
use crate::cell::Equations;

const GAMMA: f64 = 1.0 + std::f64::consts::FRAC_1_SQRT_2;
/// The tolerance of the first-order error estimate. The second-order step's error is far smaller.
const RELATIVE_TOLERANCE: f64 = 1e-3;
const ABSOLUTE_TOLERANCE: f64 = 1e-9;
/// A state is held to this share of its greatest size so far, where that is more than its present size.
const SHARE_OF_GREATEST: f64 = 0.01;
const LONGEST_STEP: f64 = 1.0;
/// The shortest step after each number of tries. Without a floor, equations that chatter would never finish.
const SHORTEST_STEPS: [(u64, f64); 3] = [(0, 1e-7), (40_000, 1e-3), (140_000, 4e-3)];
const STEPS_PER_JACOBIAN: u64 = 4;
/// How finely time is searched for the edges of pulses.
const SWITCH_RESOLUTION: f64 = 0.005;

pub struct Reference {
    pub stimulus: Stimulus,
    /// Every state, at each multiple of [`INTERVAL`].
    pub samples: Vec<Vec<f64>>,
    /// For each state, the fastest that it ever decays by itself, per ms.
    pub stiffness: Vec<f64>,
    /// For each state, the greatest share of it that is ever taken per ms, by fluxes that do not wane as it does.
    pub drain: Vec<f64>,
}

pub struct Solver {
    machine: Machine,
    /// The file's units of time in one ms, for each state's derivative.
    scales: Vec<f64>,
    initial: Vec<f64>,
    switches: Vec<f64>,
}

impl Solver {
    pub fn new(equations: &Equations, initial: Vec<f64>) -> Self {
        let (rates, steps): (Vec<_>, Vec<_>) =
            equations.states.iter().map(|own| (own.rate, own.step)).unzip();
        let scales = <Machine>::new(equations, &steps, 1.0).results().map(|lanes| lanes[0]).collect();
        Self { machine: Machine::new(equations, &rates, 0.0), scales, initial, switches: switches(equations) }
    }

    /// The derivatives by time in ms, with up to [`LANES`] of the states each moved by its amount.
    fn rates(
        &mut self,
        y: &[f64],
        moves: &[(usize, f64)],
        (stimulus, time): (Stimulus, f64),
    ) -> Vec<[f64; LANES]> {
        self.machine.states().iter_mut().zip(y).for_each(|(lanes, &value)| *lanes = [value; LANES]);
        moves.iter().enumerate().for_each(|(lane, &(state, by))| self.machine.states()[state][lane] += by);
        self.machine.run([time; LANES], [stimulus.inflow(time); LANES], [stimulus.own(); LANES]);
        self.machine
            .results()
            .zip(&self.scales)
            .map(|(lanes, scale)| lanes.map(|rate| rate * scale))
            .collect()
    }

    fn rate(&mut self, y: &[f64], when: (Stimulus, f64)) -> Vec<f64> {
        self.rates(y, &[], when).into_iter().map(|lanes| lanes[0]).collect()
    }

    /// By rows.
    fn jacobian(&mut self, y: &[f64], rate: &[f64], sizes: &[f64], when: (Stimulus, f64)) -> Vec<Vec<f64>> {
        let mut jacobian = vec![vec![0.0; y.len()]; y.len()];
        let moves = Vec::from_iter(sizes.iter().map(|size| 1e-7 * size).enumerate());
        for moves in moves.chunks(LANES) {
            for (row, lanes) in self.rates(y, moves, when).into_iter().enumerate() {
                for (&(column, by), moved) in moves.iter().zip(lanes) {
                    let slope = (moved - rate[row]) / by;
                    jacobian[row][column] = if slope.is_finite() { slope } else { 0.0 };
                }
            }
        }
        jacobian
    }

    pub fn solve(&mut self, stimulus: Stimulus, budget: &mut Budget) -> Result<Reference, Refusal> {
        let (mut y, count) = (self.initial.clone(), self.initial.len());
        let mut reference = Reference {
            stimulus,
            samples: vec![y.clone()],
            stiffness: vec![0.0; count],
            drain: vec![0.0; count],
        };
        let mut stops = [&self.switches[..], &stimulus.edges(), &[DURATION]].concat();
        stops.sort_by(|a, b| b.total_cmp(a));
        let (mut greatest, mut jacobian, mut age) = (vec![0f64; count], Vec::new(), STEPS_PER_JACOBIAN);
        let (mut time, mut wish) = (0.0, 1e-4f64);
        for tries in 0.. {
            stops.truncate(stops.partition_point(|&stop| stop > time + 1e-9));
            let Some(&stop) = stops.last() else { break };
            let shortest = SHORTEST_STEPS.iter().rfind(|own| own.0 <= tries).map_or(0.0, |own| own.1);
            let step = wish.clamp(shortest, LONGEST_STEP).min(stop - time);
            // Both stages see the middle of the step, so that a pulse is wholly on or off in it.
            let when = (stimulus, time + 0.5 * step);
            let rate = self.rate(&y, when);
            if let Some(state) = rate.iter().position(|rate| !rate.is_finite()) {
                return Err(Refusal::Unsolvable { state, time, stimulus });
            }
            greatest.iter_mut().zip(&y).for_each(|(most, value)| *most = most.max(value.abs()));
            let size = |state: usize, value: f64| {
                value.abs().max(SHARE_OF_GREATEST * greatest[state]) + ABSOLUTE_TOLERANCE / RELATIVE_TOLERANCE
            };
            if age >= STEPS_PER_JACOBIAN {
                let sizes = Vec::from_iter((0..count).map(|state| size(state, y[state])));
                (jacobian, age) = (self.jacobian(&y, &rate, &sizes, when), 0);
                for (own, row) in jacobian.iter().enumerate() {
                    reference.stiffness[own] = reference.stiffness[own].max(-row[own]);
                    reference.drain[own] = reference.drain[own].max(row[own].min(0.0) - rate[own] / y[own]);
                }
            }
            let factors = Factors::of(&jacobian, GAMMA * step);
            let evaluations = 2 + if age == 0 { count.div_ceil(LANES) } else { 0 };
            budget.spend(evaluations * self.machine.size() + factors.work).ok_or(Refusal::TooLong)?;

            let first = factors.solve(rate);
            let halfway = Vec::from_iter(y.iter().zip(&first).map(|(y, k)| y + step * k));
            let again = self.rate(&halfway, when);
            let second = factors.solve(again.iter().zip(&first).map(|(rate, k)| rate - 2.0 * k).collect());
            let error = |state: usize| 0.5 * step * (first[state] + second[state]);
            let next = Vec::from_iter((0..count).map(|state| halfway[state] + error(state)));
            let spoilt = next.iter().position(|value| !value.is_finite());
            let share = |state| {
                error(state).abs() / (RELATIVE_TOLERANCE * size(state, y[state].abs().max(next[state].abs())))
            };
            let worst =
                if spoilt.is_some() { f64::INFINITY } else { (0..count).map(share).fold(0.0, f64::max) };
            wish = step * (0.9 / worst.sqrt()).clamp(0.2, 2.0);
            if worst > 1.0 && (step > shortest || age > 0) {
                age = if age > 0 { STEPS_PER_JACOBIAN } else { 0 };
                continue;
            }
            if let Some(state) = spoilt {
                return Err(Refusal::Unsolvable { state, time, stimulus });
            }
            while reference.samples.len() as f64 * INTERVAL <= time + step + 1e-9 {
                let part = (reference.samples.len() as f64 * INTERVAL - time) / step;
                reference
                    .samples
                    .push(y.iter().zip(&next).map(|(old, new)| old + part * (new - old)).collect());
            }
            (y, time, age) = (next, time + step, age + 1);
        }
        reference.samples.resize(SAMPLES + 1, y);
        Ok(reference)
    }
}

/// The times at which a condition on time alone changes.
fn switches(equations: &Equations) -> Vec<f64> {
    let (mut machine, mut times, mut before) = (<Machine>::switches(equations), Vec::new(), Vec::new());
    let count = if machine.results().next().is_some() { (DURATION / SWITCH_RESOLUTION) as usize } else { 0 };
    for first in (0..count).step_by(LANES) {
        let middles = std::array::from_fn(|lane| ((first + lane) as f64 + 0.5) * SWITCH_RESOLUTION);
        machine.run(middles, [0.0; LANES], [1.0; LANES]);
        for lane in 0..LANES {
            if !machine.results().map(|lanes| lanes[lane]).eq(before.iter().copied()) {
                before = machine.results().map(|lanes| lanes[lane]).collect();
                times.push((first + lane) as f64 * SWITCH_RESOLUTION);
            }
        }
    }
    times
}

/// The LU factors of `I - step J`, with partial pivoting.
struct Factors {
    rows: Vec<Vec<f64>>,
    swaps: Vec<usize>,
    work: usize,
}

impl Factors {
    fn of(jacobian: &[Vec<f64>], step: f64) -> Self {
        let mut rows: Vec<Vec<f64>> =
            jacobian.iter().map(|row| row.iter().map(|slope| -step * slope).collect()).collect();
        rows.iter_mut().enumerate().for_each(|(own, row)| row[own] += 1.0);
        let (count, mut swaps, mut work) = (rows.len(), Vec::new(), rows.len().pow(2));
        for column in 0..count {
            let largest =
                (column..count).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()));
            swaps.push(largest.unwrap_or(column));
            rows.swap(column, swaps[column]);
            let (above, below) = rows.split_at_mut(column + 1);
            let pivot = &above[column];
            for row in below.iter_mut().filter(|row| row[column] != 0.0) {
                row[column] /= pivot[column];
                let factor = row[column];
                row[column + 1..]
                    .iter_mut()
                    .zip(&pivot[column + 1..])
                    .for_each(|(own, above)| *own -= factor * above);
                work += (count - column) / LANES;
            }
        }
        Self { rows, swaps, work }
    }

    fn solve(&self, mut x: Vec<f64>) -> Vec<f64> {
        let dot = |row: &[f64], x: &[f64]| row.iter().zip(x).map(|(a, b)| a * b).sum::<f64>();
        self.swaps.iter().enumerate().for_each(|(own, &other)| x.swap(own, other));
        for (own, row) in self.rows.iter().enumerate() {
            x[own] -= dot(&row[..own], &x);
        }
        for (own, row) in self.rows.iter().enumerate().rev() {
            x[own] = (x[own] - dot(&row[own + 1..], &x[own + 1..])) / row[own];
        }
        x
    }
}
