//! Values as binary formats store them, and room for as many as a header declares.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use manykind::bindings::require_host_memory;
use manykind::{Array, Scalar};

/// Deflate cannot shrink anything further than this.
pub const BEST_DEFLATE: u64 = 1032;

/// What a header says of the values that follow it.
pub struct Raw {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    pub is_big_endian: bool,
    /// Whether the first axis, not the last, is contiguous.
    pub is_fortran: bool,
}

impl Raw {
    /// The bytes of its values. No file has as many as a size that overflows.
    pub fn size(&self) -> u64 {
        self.shape.iter().fold(self.scalar.size() as u64, |size, &axis| size.saturating_mul(axis as u64))
    }

    /// The same header, for only this many rows.
    pub fn of_rows(&self, rows: usize) -> Self {
        Self { shape: [&[rows], &self.shape[1..]].concat(), ..*self }
    }

    /// Reads the values from a file that cannot give more than `most` bytes.
    pub fn read(self, file: impl Read, most: u64) -> Result<Array> {
        let (size, &Self { scalar, ref shape, .. }) = (self.size(), &self);
        let cut_short =
            || format!("it is too short for the shape {shape:?} of {scalar} that its header declares");
        ensure!(size <= most && size < u64::MAX, cut_short());
        let mut bytes = reserve(size as usize)?;
        ensure!(file.take(size).read_to_end(&mut bytes)? as u64 == size, cut_short());

        if self.is_big_endian {
            bytes.chunks_exact_mut(scalar.size()).for_each(<[u8]>::reverse);
        }
        if self.is_fortran {
            bytes = fortran_to_c(&bytes, shape, scalar.size())?;
        }
        Ok(Array::from_bytes(scalar, shape, bytes)?)
    }
}

/// Reorders values of `size` bytes so that the last axis, not the first, is contiguous.
pub fn fortran_to_c(bytes: &[u8], shape: &[usize], size: usize) -> Result<Vec<u8>> {
    let mut reordered = reserve(bytes.len())?;
    for index in 0..bytes.len() / size {
        let (mut rest, mut source) = (index, 0);
        for &extent in shape.iter().rev() {
            source = source * extent + rest % extent;
            rest /= extent;
        }
        reordered.extend_from_slice(&bytes[source * size..][..size]);
    }
    Ok(reordered)
}

/// Widens samples of `bits` bits to `size` bytes. Each row starts a byte, and its samples run on, highest bit first.
pub fn unpack(bytes: &[u8], width: usize, bits: usize, size: usize) -> Result<Vec<u8>> {
    let rows = bytes.chunks_exact((width * bits).div_ceil(8));
    let mut samples = reserve(rows.len() * width * size)?;
    for row in rows {
        let (mut row, mut window, mut held) = (row.iter(), 0u64, 0);
        for _ in 0..width {
            while held < bits {
                (window, held) = (window << 8 | u64::from(*row.next().unwrap_or(&0)), held + 8);
            }
            held -= bits;
            let sample = window >> held & ((1 << bits) - 1);
            samples.extend_from_slice(&sample.to_le_bytes()[..size]);
        }
    }
    Ok(samples)
}

/// Room for a size that a file declares. Unlike `Vec::with_capacity`, it does not abort if there is none.
pub fn reserve(size: usize) -> Result<Vec<u8>> {
    require_host_memory(size)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).ok().with_context(|| format!("its {size} bytes do not fit in memory"))?;
    Ok(bytes)
}
