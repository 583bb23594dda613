//! Arrays of which a process reads only the rows that it needs.

use std::ops::Range;
use std::sync::Arc;

use manykind_ir::{BANDS, rows_of_band};
use manykind_runtime::require_host_memory;

use crate::{Array, Error};

/// An array that stays in its file.
#[doc(hidden)]
pub trait Rows: Send + Sync {
    fn shape(&self) -> &[usize];
    /// Along the first axis.
    fn read(&self, rows: Range<usize>) -> Result<Array, Error>;
    /// Tests the file's checksum, if it has one. One of the processes does.
    fn verify(&self) -> Result<(), Error>;
}

#[derive(Clone)]
pub(crate) enum Values {
    Whole(Arc<Array>),
    InParts(Arc<dyn Rows>),
}

impl From<Array> for Values {
    fn from(values: Array) -> Self {
        Self::Whole(Arc::new(values))
    }
}

impl Values {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Whole(values) => values.shape(),
            Self::InParts(file) => file.shape(),
        }
    }

    pub fn into_rows(self, rows: Range<usize>) -> Result<Array, Error> {
        let values = match self {
            Self::InParts(file) => return file.read(rows),
            Self::Whole(values) => values,
        };
        let (all, shape) = (values.shape()[0], [&[rows.len()], &values.shape()[1..]].concat());
        let row = values.bytes().len() / all.max(1);
        if Arc::strong_count(&values) > 1 {
            require_host_memory(rows.len() * row)?;
        }
        if rows.len() == all {
            return Ok(Arc::unwrap_or_clone(values));
        }
        Ok(Array::from_bytes(
            values.scalar(),
            &shape,
            values.bytes()[rows.start * row..rows.end * row].to_vec(),
        )?)
    }
}

#[derive(Clone)]
pub(crate) enum Labels {
    /// With the map's shape.
    Whole(Vec<usize>, Arc<Vec<u32>>),
    InParts(Arc<dyn Rows>),
}

impl Labels {
    pub fn new(map: &Array) -> Result<Self, Error> {
        Ok(Self::Whole(map.shape().to_vec(), whole_numbers(map)?.into()))
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Whole(shape, _) => shape,
            Self::InParts(file) => file.shape(),
        }
    }

    /// Those of some runs of rows, one after another.
    pub fn read(&self, runs: &[Range<usize>]) -> Result<Arc<Vec<u32>>, Error> {
        let (all, row) = (0..self.shape()[0], self.shape()[1..].iter().product::<usize>());
        let read = |rows: &Range<usize>| match self {
            Self::Whole(_, labels) => Ok(labels[rows.start * row..rows.end * row].to_vec()),
            Self::InParts(file) => whole_numbers(&file.read(rows.clone())?),
        };
        Ok(match (self, runs) {
            (Self::Whole(_, labels), [rows]) if *rows == all => labels.clone(),
            (_, [rows]) => read(rows)?.into(),
            _ => runs.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat().into(),
        })
    }

    /// It holds only a band of rows at a time, and ends early if one cannot be read.
    pub fn each(&self) -> impl Iterator<Item = u32> {
        bands(self.shape()[0]).map_while(|rows| self.read(&[rows]).ok()).flat_map(Arc::unwrap_or_clone)
    }
}

/// They are few, since a compressed file is read from its start for each.
#[doc(hidden)]
pub fn bands(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..BANDS).map(move |band| rows_of_band(rows, band)).filter(|own| !own.is_empty())
}

fn whole_numbers(map: &Array) -> Result<Vec<u32>, Error> {
    require_host_memory(map.len().saturating_mul(size_of::<u32>()))?;
    map.to_vec().map_err(|cause| Error::Input(format!("a map's labels are whole numbers from 0: {cause}")))
}
