//! What a slab holds of the map: its own rows, and the bands of others that `init` turns out to read.

use std::collections::BTreeMap;
use std::ops::Range;

use manykind_ir::{BANDS, rows_of_band};

use super::failure::{Failure, agreed};
use super::{Block, Division};
use crate::device::Device;
use crate::{Error, Result, find_kinds};

/// The labels of some bands, by their numbers.
#[derive(Default)]
pub(super) struct Bands(pub BTreeMap<usize, Vec<u32>>);

impl Bands {
    /// As [`BANDS`] describes. Only the last band can be short, and it comes last.
    pub fn after(&self, own: &[u32]) -> Vec<u32> {
        let mut places = [0; BANDS];
        self.0.keys().zip(1..).for_each(|(&band, place)| places[band] = place);
        Vec::from_iter([own, &places].into_iter().chain(self.0.values().map(Vec::as_slice))).concat()
    }
}

impl Division {
    /// The number of the band that `init` has asked for, if that is why it stopped.
    pub(super) fn wanted_band<T>(&self, outcome: &Result<T>) -> Option<usize> {
        match outcome {
            Err(Error::Fault(fault)) if fault.site == self.missing_band => Some(fault.shown[0] as usize),
            _ => None,
        }
    }

    pub(super) fn rows_of_band(&self, band: usize) -> Range<usize> {
        rows_of_band(self.inputs.shape[0], band)
    }

    /// The kinds of this process's `rows`, or the first fault of `init` on any. `labels` are those rows' too. The
    /// processes hand each other any more that `init` reads.
    pub fn find_kinds(
        &self,
        device: &dyn Device,
        rows: Range<usize>,
        labels: Option<&[u32]>,
    ) -> Result<Vec<u8>> {
        let (block, mut bands) = (self.bare_block(rows), Bands::default());
        let inputs = self.inputs_of(&block);
        let attempt = |bands: &Bands| {
            let labels = labels.map(|own| bands.after(own));
            find_kinds(device, &self.problem_for(&inputs, labels.as_deref()), &inputs, labels.as_deref())
        };
        let mut kinds = if block.own.is_empty() { Ok(Vec::new()) } else { attempt(&bands) };
        loop {
            let own = self.wanted_band(&kinds);
            let Some(band) = self.processes.reduce(own, |a, b| a.into_iter().chain(b).min())? else { break };
            let parts = self.processes.gather(part_of(&block, labels, self.rows_of_band(band)))?;
            if own == Some(band) {
                bands.0.insert(band, parts.concat());
                kinds = attempt(&bands);
            }
        }
        agreed(&self.processes, kinds.map_err(|cause| Failure::new(cause, &self.problem.model, &block)))
    }
}

/// Of the labels of a block without halos, those that lie in these rows of the grid.
fn part_of(block: &Block, labels: Option<&[u32]>, rows: Range<usize>) -> Vec<u32> {
    let [start, end] =
        [rows.start, rows.end].map(|row| row.clamp(block.own.start, block.own.end) - block.own.start);
    labels.unwrap_or_default().get(block.elements(start..end)).unwrap_or_default().to_vec()
}
