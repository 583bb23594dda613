//! A slab is some rows of the grid, along its first axis, with a halo of its neighbours' rows on each side.

mod halo;
mod reach;

use std::ops::Range;

pub use halo::{Footprint, Halo};
pub use reach::Depth;

/// A slab holds its own labels. After them come this many words, and then those bands of the map that `label_at` has
/// asked for. Each word is the place of a band among those, from 1, or 0 if it is missing.
pub const BANDS: usize = 32;

/// No band has more rows than the first, and the last few may have none.
pub fn rows_of_band(grid_rows: usize, band: usize) -> Range<usize> {
    let start = |band| grid_rows.min(band * grid_rows.div_ceil(BANDS));
    start(band)..start(band + 1)
}

/// Where the rows of an [`crate::Inputs::shape`] lie in a larger grid.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slab {
    pub grid_rows: usize,
    /// The grid's row that is its first. On an axis that wraps, it may start up to a turn early, and end as late.
    pub first_row: isize,
    /// Counted from that: the rows that are not halo.
    pub own: Range<usize>,
}

/// What a slab's code needs to know of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlabInput {
    GridRows,
    GridElements,
    RowElements,
    BandElements,
    /// Its own, with its halo's.
    Elements,
    FirstRow,
    FirstElement,
    /// Its rows up to the grid's end.
    RowsToEnd,
    /// The first element, and the number of elements, of its own rows and this much of the halo.
    Start(Depth),
    Len(Depth),
}

impl Slab {
    /// The grid's row that is its row with this number.
    pub fn grid_row(&self, row: usize) -> usize {
        (self.first_row + row as isize).rem_euclid(self.grid_rows as isize) as usize
    }

    pub(crate) fn input(&self, input: SlabInput, shape: &[usize]) -> i128 {
        let row = shape[1..].iter().product::<usize>() as i128;
        let (rows, first) = (self.grid_rows as i128, self.first_row as i128);
        let start = |depth: Depth| self.own.start.saturating_sub(depth.up) as i128;
        match input {
            SlabInput::GridRows => rows,
            SlabInput::GridElements => rows * row,
            SlabInput::RowElements => row,
            SlabInput::BandElements => rows_of_band(self.grid_rows, 0).len() as i128 * row,
            SlabInput::Elements => shape[0] as i128 * row,
            SlabInput::FirstRow => first,
            SlabInput::FirstElement => first * row,
            SlabInput::RowsToEnd => (rows - first).min(i32::MAX.into()),
            SlabInput::Start(depth) => start(depth) * row,
            SlabInput::Len(_) if self.own.is_empty() => 0,
            SlabInput::Len(depth) => (shape[0].min(self.own.end + depth.down) as i128 - start(depth)) * row,
        }
    }
}
