//! What the rows of a grid cost, and where that says to cut it.

use std::ops::Range;

use manykind_plan::{Hardware, KindStats, Problem, estimate, rank};

use crate::{Processes, Result};

/// Each process tells the cost of its rows in at most this many bands.
const MOST_BANDS: usize = 1024;
/// A fit of the prices stops after this many rounds. Kinds that lie in different slabs need only a few, while those
/// that are mixed much alike everywhere keep their ratio, and do not follow the noise of the timings.
const FITTING_ROUNDS: usize = 12;

/// The seconds that an element of each kind takes in a step.
#[derive(Clone, Debug)]
pub struct Prices {
    of_kinds: Vec<f64>,
    /// This process's rows in bands, each with its elements of each kind.
    bands: Vec<(Range<usize>, Vec<usize>)>,
    /// The same counts for each slab that has been timed, and the seconds of its step.
    timings: Vec<(Vec<usize>, f64)>,
}

impl Prices {
    /// By the cost model. `kinds` are those of this process's `rows`, and the processes have all rows in order.
    pub fn predict(
        processes: &Processes,
        problem: &Problem,
        hardware: Hardware,
        rows: Range<usize>,
        kinds: &[u8],
    ) -> Result<Self> {
        let count = problem.model.kinds.len();
        let add = |a: Vec<usize>, b: Vec<usize>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let all = processes.reduce(KindStats::of(kinds, count).counts, add)?;
        let typical = KindStats::scattered(all.iter().map(|own| own.div_ceil(processes.size())).collect());
        let of_kinds = (processes.rank() == 0).then(|| {
            let (best, elements) = (rank(problem, &typical, hardware).into_iter().next(), typical.elements());
            let alone = |kind| {
                best.as_ref()
                    .map_or(1.0, |best| estimate(&best.0, &KindStats::only(kind, count, elements), hardware))
            };
            Vec::from_iter(
                (0..count).map(|kind| if all[kind] > 0 { alone(kind) / elements as f64 } else { 0.0 }),
            )
        });
        let (of_kinds, band) = (processes.broadcast(of_kinds)?, rows.len().div_ceil(MOST_BANDS).max(1));
        let bands =
            kinds.chunks((band * (kinds.len() / rows.len().max(1))).max(1)).zip(rows.clone().step_by(band));
        let bands = bands
            .map(|(kinds, first)| (first..rows.end.min(first + band), KindStats::of(kinds, count).counts));
        Ok(Self { of_kinds, bands: bands.collect(), timings: Vec::new() })
    }

    fn of(&self, counts: &[usize]) -> f64 {
        counts.iter().zip(&self.of_kinds).map(|(&count, price)| count as f64 * price).sum()
    }

    /// Fits them to all timings so far. Slabs of the same kinds keep the same cost, however their times scatter.
    pub fn correct(&mut self, timings: Vec<(Vec<usize>, f64)>) {
        self.timings.extend(timings);
        for _ in 0..FITTING_ROUNDS {
            let ratio =
                |(counts, seconds): &(Vec<usize>, f64)| seconds / self.of(counts).max(f64::MIN_POSITIVE);
            let ratios = Vec::from_iter(self.timings.iter().map(ratio));
            for (kind, price) in self.of_kinds.iter_mut().enumerate() {
                let counts = self.timings.iter().map(|own| own.0[kind] as f64);
                let all: f64 = counts.clone().sum();
                if all > 0.0 && *price > 0.0 {
                    *price *= counts.zip(&ratios).map(|(count, ratio)| count * ratio).sum::<f64>() / all;
                }
            }
        }
    }

    /// Of the whole grid.
    pub fn costs(&self, processes: &Processes) -> Result<Costs> {
        let own = Vec::from_iter(self.bands.iter().map(|(rows, counts)| (rows.clone(), self.of(counts))));
        Ok(Costs(processes.gather(own)?.concat()))
    }
}

/// Bands of rows in order, each with the seconds of its step.
#[derive(Clone, Debug)]
pub struct Costs(Vec<(Range<usize>, f64)>);

impl Costs {
    pub fn of(&self, rows: &Range<usize>) -> f64 {
        self.0.iter().map(|(band, seconds)| seconds * share(band, rows)).sum()
    }

    /// Slabs of equal cost. Each has a row, while there are any left.
    pub fn cut(&self, slabs: usize) -> Vec<Range<usize>> {
        let rows = self.0.last().map_or(0, |band| band.0.end);
        // Rows that cost nothing still take memory.
        let least = (self.of(&(0..rows)) * 1e-3 / rows as f64).max(1e-30);
        let cost = |(band, seconds): &(Range<usize>, f64)| seconds + least * band.len() as f64;
        let whole: f64 = self.0.iter().map(cost).sum();
        let (mut bands, mut before, mut start) = (self.0.iter().peekable(), 0.0, 0);
        let slab = |number: usize| {
            let wanted = whole * number as f64 / slabs as f64;
            while let Some(band) = bands.next_if(|&band| before + cost(band) <= wanted) {
                before += cost(band);
            }
            let within = |&band: &&(Range<usize>, f64)| {
                band.0.start + ((wanted - before) / cost(band) * band.0.len() as f64).round() as usize
            };
            let end = bands
                .peek()
                .map_or(rows, within)
                .min(rows.saturating_sub(slabs - number))
                .max(start + 1)
                .min(rows);
            std::mem::replace(&mut start, end)..end
        };
        (1..=slabs).map(slab).collect()
    }
}

/// How much of `band` lies in `rows`.
fn share(band: &Range<usize>, rows: &Range<usize>) -> f64 {
    (band.start.max(rows.start)..band.end.min(rows.end)).len() as f64 / band.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_follow_cost_and_leave_no_process_without_a_row() {
        assert_eq!(Costs(vec![(0..50, 9.0), (50..100, 1.0)]).cut(2), [0..28, 28..100]);
        assert_eq!(Costs(vec![(0..1, 99.0), (1..4, 0.0)]).cut(3), [0..1, 1..2, 2..4]);
        assert_eq!(Costs(vec![(0..2, 0.0)]).cut(3), [0..1, 1..2, 2..2]);
    }

    #[test]
    fn timings_correct_the_prices_of_kinds_and_their_scatter_moves_no_cut() {
        let cut_after = |bands: [[usize; 2]; 4], seconds: [f64; 4]| {
            let rows = (0..4).map(|band| 100 * band..100 * (band + 1));
            let bands = Vec::from_iter(rows.zip(bands.map(Vec::from)));
            let timings = bands.iter().map(|band| band.1.clone()).zip(seconds).collect();
            let mut prices = Prices { of_kinds: vec![1.0, 1.0], bands, timings: Vec::new() };
            prices.correct(timings);
            Vec::from_iter(prices.costs(&Processes::default()).unwrap().cut(4).iter().map(Range::len))
        };
        // The first kind turns out to cost three times as much.
        assert_eq!(cut_after([[90, 0], [90, 0], [0, 90], [0, 90]], [2.7, 3.3, 1.1, 0.9]), [67, 66, 67, 200]);
        assert_eq!(cut_after([[48, 52], [52, 48], [50, 50], [50, 50]], [1.0, 1.2, 0.9, 1.1]), [100; 4]);
    }
}
