//! The lines of a plot, in a bounded space however long the run is.

/// Past this many stretches, neighbours merge. Half of it is still more than a plot has pixels across.
const MAX_STRETCHES: usize = 2048;

/// The finite values of one line over a stretch. Keeping the extremes keeps every spike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: f64,
    pub last: f64,
    pub least: f64,
    pub greatest: f64,
}

pub struct Stretch {
    /// Its first and last step, or time.
    pub ends: [f64; 2],
    samples: usize,
    /// One for each line.
    pub spans: Vec<Option<Span>>,
}

impl Stretch {
    fn extend(&mut self, end: f64, samples: usize, later: impl Iterator<Item = Option<Span>>) {
        (self.ends[1], self.samples) = (end, self.samples + samples);
        for (own, later) in self.spans.iter_mut().zip(later) {
            let merged = own.zip(later).map(|(own, later)| Span {
                first: own.first,
                last: later.last,
                least: own.least.min(later.least),
                greatest: own.greatest.max(later.greatest),
            });
            *own = merged.or(*own).or(later);
        }
    }
}

#[derive(Default)]
pub struct History {
    pub stretches: Vec<Stretch>,
    /// A full stretch holds 2 to this power samples.
    merges: u32,
}

impl History {
    pub fn add(&mut self, when: f64, values: impl Iterator<Item = Option<f64>>) {
        let span = |value: f64| Span { first: value, last: value, least: value, greatest: value };
        let spans = values.map(|value| value.filter(|value| value.is_finite()).map(span));
        match self.stretches.last_mut() {
            Some(last) if last.samples < 1 << self.merges => last.extend(when, 1, spans),
            _ => self.stretches.push(Stretch { ends: [when; 2], samples: 1, spans: spans.collect() }),
        }
        if self.stretches.len() > MAX_STRETCHES {
            let mut stretches = std::mem::take(&mut self.stretches).into_iter();
            while let Some(mut stretch) = stretches.next() {
                if let Some(next) = stretches.next() {
                    stretch.extend(next.ends[1], next.samples, next.spans.into_iter());
                }
                self.stretches.push(stretch);
            }
            self.merges += 1;
        }
    }

    /// The least and greatest value of these lines.
    pub fn bounds(&self, lines: impl Iterator<Item = usize>) -> Option<(f64, f64)> {
        let spans =
            lines.flat_map(|line| self.stretches.iter().filter_map(move |stretch| stretch.spans[line]));
        spans.map(|span| (span.least, span.greatest)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_stays_small_and_keeps_a_spike() {
        let mut history = History::default();
        for step in 0..100_000 {
            history.add(
                f64::from(step),
                [Some(if step == 777 { 9.0 } else { 1.0 }), Some(f64::NAN)].into_iter(),
            );
        }
        assert!((MAX_STRETCHES / 2..=MAX_STRETCHES).contains(&history.stretches.len()));
        assert!(history.stretches.windows(2).all(|pair| pair[0].ends[1] + 1.0 == pair[1].ends[0]));
        assert_eq!([0, 1].map(|line| history.bounds(line..line + 1)), [Some((1.0, 9.0)), None]);
    }
}
