//! Where the totals lie on a device.
//!
//! A phase adds to stripes, which are copies of a total that keep threads from queueing for the same words. A launch
//! after the phase merges them into the total's own words, so between launches those hold all of it.

use std::ops::Range;

use manykind_ir::{Total, TotalId};

use crate::{Problem, Target};

/// A total of more words has fewer stripes, since each merge reads them all.
const FULLY_STRIPED_WORDS: usize = 2048;
/// Stripes do not share a line of the cache.
const LINE_WORDS: usize = 16;
/// One thread empties this many words sooner than another launch could.
const SOON_EMPTIED_WORDS: usize = 512;

/// One total's place, in 64-bit words.
#[derive(Clone, Debug)]
pub struct TotalPlace {
    pub words: Range<usize>,
    /// For large `Bins`: a flag for each component, by which a control function asks the next launch to empty it.
    pub flags: Option<usize>,
    pub first_stripe: usize,
    /// A power of two, or none.
    pub stripes: usize,
    pub stride: usize,
}

#[derive(Clone, Debug)]
pub struct TotalsBlock {
    places: Vec<TotalPlace>,
    pub most_stripes: usize,
    pub words: usize,
}

impl TotalsBlock {
    /// While this word is not zero, `Flow::Stop` does nothing. Plans are timed so.
    pub const IGNORES_STOP: usize = 0;

    pub fn new(Problem { model, target, .. }: &Problem) -> Self {
        let (most_stripes, mut words) = (if *target == Target::Cuda { 32 } else { 8 }, LINE_WORDS);
        let mut claim = |count: usize| {
            words += count.next_multiple_of(LINE_WORDS);
            words - count.next_multiple_of(LINE_WORDS)
        };
        let mut place = |total: &Total| {
            let (start, stride) = (claim(total.words()), total.words().next_multiple_of(LINE_WORDS));
            let is_large = total.rows() * total.width() > SOON_EMPTIED_WORDS;
            let fitting = (most_stripes * FULLY_STRIPED_WORDS / stride).min(most_stripes);
            let stripes = if fitting > 1 { 1 << fitting.ilog2() } else { 0 };
            TotalPlace {
                words: start..start + total.words(),
                flags: is_large.then(|| claim(total.leaf.components())),
                first_stripe: claim(stripes * stride),
                stripes,
                stride,
            }
        };
        Self { places: model.totals.iter().map(&mut place).collect(), most_stripes, words }
    }

    pub fn place(&self, id: TotalId) -> &TotalPlace {
        &self.places[id.index()]
    }
}
