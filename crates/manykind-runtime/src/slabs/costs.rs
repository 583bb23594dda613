//! What the rows of a grid cost, and where that says to cut it.

use std::ops::Range;

use manykind_plan::{Hardware, KindStats, Problem, estimate, rank};

use crate::{Processes, Result};

/// Each process tells the cost of its rows in at most this many bands.
const MOST_BANDS: usize = 1024;

/// Bands of rows in order, each with the seconds of its step.
#[derive(Clone, Debug)]
pub struct Costs(Vec<(Range<usize>, f64)>);

impl Costs {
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
        let bands = bands.map(|(kinds, first)| {
            (first..rows.end.min(first + band), kinds.iter().map(|&kind| of_kinds[usize::from(kind)]).sum())
        });
        Ok(Self(processes.gather(Vec::from_iter(bands))?.concat()))
    }

    pub fn of(&self, rows: &Range<usize>) -> f64 {
        self.0.iter().map(|(band, seconds)| seconds * share(band, rows)).sum()
    }

    /// Scales the costs of each slab to the seconds that it was seen to take.
    pub fn correct(&mut self, slabs: &[Range<usize>], seconds: &[f64]) {
        let ratios = Vec::from_iter(
            slabs.iter().zip(seconds).map(|(rows, seconds)| seconds / self.of(rows).max(f64::MIN_POSITIVE)),
        );
        for (band, seconds) in &mut self.0 {
            let own = slabs.iter().zip(&ratios).map(|(rows, ratio)| (share(band, rows), ratio));
            *seconds *= own.filter(|own| own.0 > 0.0).map(|(share, ratio)| share * ratio).sum::<f64>();
        }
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
        let mut costs = Costs(vec![(0..50, 9.0), (50..100, 1.0)]);
        assert_eq!(costs.cut(2), [0..28, 28..100]);
        costs.correct(&[0..50, 50..100], &[2.0, 2.0]);
        assert_eq!(costs.cut(4), [0..25, 25..50, 50..75, 75..100]);
        assert_eq!(Costs(vec![(0..1, 99.0), (1..4, 0.0)]).cut(3), [0..1, 1..2, 2..4]);
        assert_eq!(Costs(vec![(0..2, 0.0)]).cut(3), [0..1, 1..2, 2..2]);
    }
}
