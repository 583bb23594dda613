//! An array of an `.npy` or `.npz` that stays in its file, so that each process can read its own rows.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use manykind::bindings::Rows;
use manykind::{Array, Error, Geometry};

use super::raw::Raw;
use super::{Format, NpzReader, Wanted, cannot_read, npy, split_array_name};

pub struct Parts {
    path: PathBuf,
    /// In an `.npz`.
    name: Option<String>,
    raw: Raw,
    /// Where the values start in the file, unless they are compressed.
    start: Option<u64>,
    pub geometry: Option<Geometry>,
}

impl Parts {
    /// As [`super::read`]. `None` if the file must be read whole, as one in Fortran's order must, or cannot be read at all.
    pub fn open(argument: &Path, wanted: Wanted) -> Option<Self> {
        let (path, choice) = split_array_name(argument);
        let parts = match Format::of(path)? {
            Format::Npy => {
                let mut file = BufReader::new(File::open(path).ok()?);
                let (raw, start) = (npy::header(&mut file).ok()?, file.stream_position().ok()?);
                let start = Some((raw.size() <= path.metadata().ok()?.len() - start).then_some(start)?);
                Self { path: path.to_owned(), name: None, raw, start, geometry: None }
            }
            Format::Npz => {
                let mut archive = archive(path).ok()?;
                let name = archive.pick(choice, wanted.names).ok()?;
                Self {
                    geometry: archive.geometry(&name).ok()?,
                    ..Self::in_archive(path, &mut archive, &name)?
                }
            }
            _ => return None,
        };
        let rank = parts.raw.shape.len();
        (!parts.raw.is_fortran && rank > 0 && wanted.rank.is_none_or(|wanted| rank <= wanted))
            .then_some(parts)
    }

    /// One of the arrays of the `.npz` at `path`.
    pub fn in_archive(path: &Path, archive: &mut NpzReader<impl Read + Seek>, name: &str) -> Option<Self> {
        let (raw, start) =
            archive.locate(name).ok().filter(|own| !own.0.is_fortran && !own.0.shape.is_empty())?;
        Some(Self { path: path.to_owned(), name: Some(name.to_owned()), raw, start, geometry: None })
    }

    fn read_rows(&self, rows: Range<usize>) -> Result<Array> {
        let (raw, skipped) = (self.raw.of_rows(rows.len()), self.raw.of_rows(rows.start).size());
        if let Some(start) = self.start {
            let mut file = File::open(&self.path)?;
            let size = file.metadata()?.len();
            file.seek(SeekFrom::Start(start.saturating_add(skipped).min(size)))?;
            return raw.read(file, size);
        }
        let mut archive = archive(&self.path)?;
        let mut entry = archive.entry(self.name.as_deref().unwrap_or_default())?;
        npy::header(&mut entry)?;
        io::copy(&mut entry.by_ref().take(skipped), &mut io::sink())?;
        let size = entry.size();
        raw.read(entry, size)
    }

    fn described<T>(&self, outcome: Result<T>) -> Result<T, Error> {
        outcome.with_context(|| cannot_read(&self.path)).map_err(|cause| Error::Input(format!("{cause:#}")))
    }
}

fn archive(path: &Path) -> Result<NpzReader<BufReader<File>>> {
    NpzReader::new(BufReader::new(File::open(path)?))
}

impl Rows for Parts {
    fn shape(&self) -> &[usize] {
        &self.raw.shape
    }

    fn read(&self, rows: Range<usize>) -> Result<Array, Error> {
        self.described(self.read_rows(rows))
    }

    fn verify(&self) -> Result<(), Error> {
        self.described(self.name.as_ref().map_or(Ok(()), |name| archive(&self.path)?.verify(name)))
    }
}
