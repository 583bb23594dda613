//! The 256 colours of a picture, and which of them a value gets.

use colorous::{Color, INFERNO, SET3, SINEBOW, TABLEAU10};

use super::Range;

pub const PAPER: u8 = 0;
pub const INK: u8 = 1;
/// An element that has no value.
pub const ABSENT: u8 = 2;
/// The lines across a plot.
pub const RULE: u8 = ABSENT;
pub const NAN: u8 = 3;
const FIXED: [[u8; 3]; 4] = [[255, 255, 255], [30, 30, 30], [200, 204, 208], [0, 220, 200]];
/// The rest of the palette is for values.
const LEVELS: usize = 256 - FIXED.len();
/// A graph stands on the paper, so its colours stop at orange, short of the pale yellows.
const GRAPH_TOP: f64 = 0.7;

#[derive(Clone, Copy)]
pub enum Scale {
    /// Numbers, along a colour bar. Those beyond the range get the colour of its end.
    Continuous(Range),
    /// Variant numbers, each with a colour of its own.
    Categorical,
}

impl Scale {
    pub fn colour(self, value: Option<f64>) -> u8 {
        match (value, self) {
            (None, _) => ABSENT,
            (Some(value), _) if value.is_nan() => NAN,
            (Some(value), Self::Continuous(range)) => along_bar(range.fraction(value)),
            (Some(value), Self::Categorical) => level(value as usize % LEVELS),
        }
    }

    /// Red, green and blue for each colour in turn.
    pub fn palette(self, is_graph: bool) -> Vec<u8> {
        let top = if is_graph { GRAPH_TOP } else { 1.0 };
        let levels = (0..LEVELS).map(|level| match self {
            Self::Continuous(_) => INFERNO.eval_continuous(top * level as f64 / (LEVELS - 1) as f64),
            Self::Categorical => category(level),
        });
        FIXED.into_iter().chain(levels.map(Color::into_array)).flatten().collect()
    }
}

/// The colour at a fraction of the colour bar's height.
pub fn along_bar(fraction: f64) -> u8 {
    level((fraction * (LEVELS - 1) as f64).round() as usize)
}

fn level(level: usize) -> u8 {
    (FIXED.len() + level) as u8
}

/// Designed colours while they last, then hues a golden angle apart. Greys would pass for `ABSENT`.
fn category(number: usize) -> Color {
    let is_grey = |colour: &Color| colour.r.abs_diff(colour.g).max(colour.g.abs_diff(colour.b)) < 16;
    // The first of `SET3` is too like the teal of `TABLEAU10`.
    let designed =
        TABLEAU10.into_iter().chain(SET3.into_iter().skip(1)).filter(|colour| !is_grey(colour)).nth(number);
    designed.unwrap_or_else(|| SINEBOW.eval_continuous((number as f64 * 0.381_966).fract()))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn values_past_the_range_take_its_ends() {
        let scale = Scale::Continuous("-1:1".parse().unwrap());
        let colours = [f64::NEG_INFINITY, -1.0, 1.0, 7.0, f64::NAN].map(|value| scale.colour(Some(value)));
        assert_eq!(colours, [4, 4, 255, 255, NAN]);
        assert_eq!(scale.colour(None), ABSENT);
    }

    #[test]
    fn no_two_categories_share_a_colour() {
        assert_eq!(Scale::Categorical.palette(false).chunks(3).collect::<HashSet<_>>().len(), 256);
    }
}
