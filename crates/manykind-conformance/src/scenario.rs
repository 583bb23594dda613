//! What a model is run on.

use std::{collections::BTreeSet, fmt, ops::Range};

use fastrand::Rng;
use manykind::{Array, Setup};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scenario {
    pub shape: Vec<usize>,
    /// One for each element, in C order. `None` runs without a map.
    pub labels: Option<Vec<u32>>,
    pub seed: u64,
    pub steps: u64,
}

#[derive(Clone, Copy)]
enum Map {
    Missing,
    Random,
    LongRuns,
    /// Random, without one of the labels.
    OneAbsent,
}

/// Shapes in one, two and three dimensions, just off the sizes of vectors, warps and blocks.
const AWKWARD: [([&[usize]; 3], Map); 7] = [
    ([&[1], &[1, 1], &[1, 1, 1]], Map::Missing),
    ([&[31], &[31, 1], &[1, 31, 1]], Map::Random),
    ([&[33], &[1, 33], &[3, 1, 11]], Map::LongRuns),
    ([&[97], &[7, 13], &[5, 3, 7]], Map::OneAbsent),
    ([&[257], &[2, 131], &[13, 11, 2]], Map::Random),
    ([&[1031], &[37, 29], &[7, 11, 13]], Map::LongRuns),
    ([&[5003], &[67, 79], &[17, 13, 23]], Map::Random),
];

impl Scenario {
    /// Scenarios on awkward shapes. Without `dimensions`, the ranks take turns.
    ///
    /// Maps hold every label if they can: code is compiled again for each set of kinds present.
    pub fn awkward(dimensions: Option<usize>, labels: Range<u32>, steps: u64) -> Vec<Self> {
        let mut rng = Rng::with_seed(1);
        let scenario = |(turn, (shapes, map)): (usize, &([&[usize]; 3], Map))| {
            let shape = shapes[dimensions.map_or(turn, |rank| rank - 1) % 3].to_vec();
            let labels = map.draw(shape.iter().product(), labels.clone().collect(), &mut rng);
            Self { shape, labels, seed: if turn == 0 { 0 } else { rng.u64(..) }, steps }
        };
        AWKWARD.iter().enumerate().map(scenario).collect()
    }

    /// Gives `setup` the grid and the seed, poisons its storage, and lets it make NaN as rustc's build may.
    pub fn apply(&self, setup: Setup) -> anyhow::Result<Setup> {
        let (model, reads_labels) = (setup.model(), setup.model().reads_labels());
        let mut names = Vec::from_iter(model.fields().into_iter().map(|own| own.name));
        names.extend(
            model
                .parameters()
                .into_iter()
                .map(|own| own.name)
                .chain(model.totals().into_iter().map(|own| own.name)),
        );
        let setup = match &self.labels {
            Some(labels) if reads_labels => setup.map(&Array::new(&self.shape, labels)?)?,
            Some(labels) => setup.map(&Array::new(&self.shape, &vec![0u8; labels.len()])?)?,
            None => setup.shape(&self.shape),
        };
        let setup = setup.allow_nan(&Vec::from_iter(names.iter().map(String::as_str)))?;
        Ok(setup.seed(self.seed).poison())
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn labels_present(&self) -> BTreeSet<u32> {
        self.labels.as_deref().unwrap_or(&[0]).iter().copied().collect()
    }
}

impl Map {
    fn draw(self, elements: usize, mut labels: Vec<u32>, rng: &mut Rng) -> Option<Vec<u32>> {
        if matches!(self, Self::Missing) || labels.is_empty() {
            return None;
        }
        if matches!(self, Self::OneAbsent) && labels.len() > 1 {
            labels.remove((labels.len() - 1) / 2);
        }
        rng.shuffle(&mut labels);
        let pick = |index| labels.get(index).copied().unwrap_or_else(|| labels[rng.usize(..labels.len())]);
        let mut map: Vec<u32> = (0..elements).map(pick).collect();
        match self {
            // Each label gets a run in each half of the map, in an order that is not the kinds'.
            Self::LongRuns => {
                map.chunks_mut(elements.div_ceil(2)).for_each(|half| half.sort_by_key(|label| label ^ 5))
            }
            _ => rng.shuffle(&mut map),
        }
        Some(map)
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let map = if self.labels.is_some() { "a map" } else { "no map" };
        write!(f, "shape {:?} with {map}, seed {}, {} steps", self.shape, self.seed, self.steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_maps_hold_every_label_but_for_one_map() {
        let scenarios = Scenario::awkward(Some(2), 0..11, 3);
        let present: Vec<usize> = scenarios.iter().map(|scenario| scenario.labels_present().len()).collect();
        assert_eq!(present, [1, 11, 11, 10, 11, 11, 11]);
        assert!(scenarios.iter().all(|scenario| scenario.shape.len() == 2));
    }

    #[test]
    fn a_model_of_any_rank_meets_all_three() {
        let ranks: BTreeSet<usize> = Scenario::awkward(None, 0..2, 1).iter().map(|s| s.shape.len()).collect();
        assert_eq!(ranks, BTreeSet::from([1, 2, 3]));
    }
}
