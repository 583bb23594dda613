//! Statistics of the user's map.

use rayon::prelude::*;

/// How many elements each kind has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Census {
    pub counts: Vec<usize>,
}

impl Census {
    pub fn of(map: &[u8], kinds: usize) -> Self {
        let mut counts = vec![0; kinds];
        map.iter().for_each(|&kind| counts[usize::from(kind)] += 1);
        Self { counts }
    }

    /// For each chunk of the map, how many elements of each kind come before it.
    pub fn before_each_chunk(map: &[u8], kinds: usize, chunk: usize) -> Vec<Vec<usize>> {
        let mut chunks: Vec<_> = map.par_chunks(chunk).map(|chunk| Self::of(chunk, kinds).counts).collect();
        let mut before = vec![0; kinds];
        for counts in &mut chunks {
            for (count, before) in counts.iter_mut().zip(&mut before) {
                (*count, *before) = (*before, *before + *count);
            }
        }
        chunks
    }

    /// For code that is written before any map is known.
    pub fn one_of_each(kinds: usize) -> Self {
        Self { counts: vec![1; kinds] }
    }

    pub fn only(kind: usize, kinds: usize, elements: usize) -> Self {
        Self { counts: (0..kinds).map(|other| if other == kind { elements } else { 0 }).collect() }
    }

    pub fn elements(&self) -> usize {
        self.counts.iter().sum()
    }

    pub fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.counts.len()).filter(|&kind| self.counts[kind] > 0)
    }
}
