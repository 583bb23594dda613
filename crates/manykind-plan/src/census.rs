//! Statistics of the user's map.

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
