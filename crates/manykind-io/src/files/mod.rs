//! Arrays to and from files. docs/formats.md says what each format gives.

mod asc;
mod choice;
mod colours;
mod destination;
mod foreign;
mod hdf5;
mod layers;
mod nifti;
mod npy;
mod npz;
mod parts;
mod png;
mod raster;
mod raw;
#[cfg(test)]
mod samples;
mod scale;
mod text;
mod tiff;
mod vtk;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use manykind::Array;

pub use destination::Destination;
pub use layers::Layer;
pub use nifti::write_nifti;
pub use npz::{NpzReader, NpzWriter};
pub use parts::Parts;
pub use raster::{Raster, Wanted};
pub(crate) use text::with_decimal_point;
pub use tiff::write_tiff;
pub use vtk::{add_to_pvd, entries_of_pvd, write_pvd, write_vti};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Npy,
    Npz,
    Png,
    Tiff,
    Nifti,
    GzippedNifti,
    Text,
    Asc,
    Hdf5,
    Matlab,
    Nrrd,
    Vti,
}

const ENDINGS: [(&str, Format); 17] = [
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("png", Format::Png),
    ("tif", Format::Tiff),
    ("tiff", Format::Tiff),
    ("nii", Format::Nifti),
    ("nii.gz", Format::GzippedNifti),
    ("csv", Format::Text),
    ("tsv", Format::Text),
    ("txt", Format::Text),
    ("asc", Format::Asc),
    ("h5", Format::Hdf5),
    ("hdf5", Format::Hdf5),
    ("mat", Format::Matlab),
    ("nrrd", Format::Nrrd),
    ("nhdr", Format::Nrrd),
    ("vti", Format::Vti),
];

impl Format {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        ENDINGS.iter().find(|(ending, _)| ends_in(path, ending)).map(|&(_, format)| format)
    }

    fn takes_a_choice(self) -> bool {
        !matches!(self, Self::Npy | Self::Png | Self::Asc | Self::Nrrd | Self::Vti)
    }
}

pub(crate) fn ends_in(path: &Path, extension: &str) -> bool {
    path.to_string_lossy().to_ascii_lowercase().ends_with(&format!(".{extension}"))
}

/// A file that a run reads: the flag that gives it, and its path with links resolved.
pub type Input = (&'static str, PathBuf);

/// The file of `FILE` or `FILE:CHOICE`, if it exists.
pub fn input(flag: &'static str, argument: &Path) -> Option<Input> {
    Some((flag, split_array_name(argument).0.canonicalize().ok()?))
}

/// Reads `FILE` or `FILE:CHOICE`, in the format that the file's name ends in.
pub fn read(argument: &Path, wanted: Wanted) -> Result<Raster> {
    let (path, choice) = split_array_name(argument);
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut file = BufReader::new(file);
        match Format::of(path) {
            Some(Format::Npy) => npy::read(file, size).map(Raster::from),
            Some(Format::Npz) => npz::read(file, choice, wanted.names),
            Some(Format::Png) => png::read(file, size),
            Some(Format::Tiff) => tiff::read(file, size, choice, wanted),
            Some(Format::Nifti) => nifti::read(file, size, choice, wanted),
            Some(Format::GzippedNifti) => nifti::read_gzipped(file, size, choice, wanted),
            Some(Format::Text | Format::Asc) if asc::has_header(file.fill_buf()?) => asc::read(file, path),
            Some(Format::Text | Format::Asc) => text::read(file, choice, wanted).map(Raster::from),
            Some(Format::Hdf5) => hdf5::read(path, size, choice, wanted, false),
            Some(Format::Matlab) if file.fill_buf()?.starts_with(b"MATLAB 7.3") => {
                hdf5::read(path, size, choice, wanted, true)
            }
            Some(Format::Matlab) => Err(foreign::matlab(path, choice)),
            Some(Format::Nrrd) => Err(foreign::nrrd(path)),
            Some(Format::Vti) | None => bail!(
                "the name must end in .npy, .npz, .png, .tif, .tiff, .nii, .nii.gz, .csv, .tsv, .txt, .asc, .h5, .hdf5 or .mat"
            ),
        }
    };
    read().map(|raster| raster.with_rank(wanted.rank)).with_context(|| cannot_read(path))
}

/// Reads a table: the columns of a sheet that has a header, or the 1D arrays of an `.npz`.
pub fn read_columns(argument: &Path) -> Result<Vec<(String, Array)>> {
    let (path, choice) = split_array_name(argument);
    let read = || {
        let file = BufReader::new(File::open(path)?);
        match (Format::of(path), choice) {
            (Some(Format::Text), _) => text::read_columns(file, choice),
            (Some(Format::Npz), None) => npz::read_columns(file),
            _ => bail!("it has no named columns: give a .csv, .tsv or .txt with a header, or a whole .npz"),
        }
    };
    read().with_context(|| cannot_read(path))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read `{}`", path.display())
}

/// Splits `FILE:CHOICE` into the file and the choice, if the format takes one. Any other colon is part of the path.
fn split_array_name(argument: &Path) -> (&Path, Option<&str>) {
    let text = argument.to_str().unwrap_or_default();
    let splits = text.rmatch_indices(':').map(|(colon, _)| (Path::new(&text[..colon]), &text[colon + 1..]));
    let mut splits = splits.filter(|(file, _)| Format::of(file).is_some_and(Format::takes_a_choice));
    match splits.next() {
        Some((file, choice)) if !argument.exists() => (file, Some(choice)),
        _ => (argument, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_formats_take_a_choice() {
        let split = |text| split_array_name(Path::new(text));
        assert_eq!(split("a:b/c.npz:labels"), (Path::new("a:b/c.npz"), Some("labels")));
        assert_eq!(split("c.TIF:series=1,channel=a:b"), (Path::new("c.TIF"), Some("series=1,channel=a:b")));
        assert_eq!(split("12:30.npz"), (Path::new("12:30.npz"), None));
        assert_eq!(split("c.npy:labels"), (Path::new("c.npy:labels"), None));
    }
}
