//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, ensure};
use manykind::{Array, Geometry, Scalar};
use npyz::{NpyFile, NpyHeader};
use zip::read::ZipFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::choice::pick_array;
use super::raw::Raw;
use super::{Raster, npy};

/// In a result, what follows this is a name in `Checkpoint::set_up`.
const SET_UP: &str = "@set_up.";

/// An entry must ask for zip64 before it is written. The limit is 4 GiB, header included.
const ZIP64_FROM: usize = 1 << 31;

pub fn read(file: impl Read + Seek, wanted: Option<&str>, likely: &[&str]) -> Result<Raster> {
    let mut archive = NpzReader::new(file)?;
    let name = archive.pick(wanted, likely)?;
    let values = archive.array(&name)?;
    Ok(Raster { geometry: archive.geometry(&name)?, ..values.into() })
}

/// The arrays of numbers that have one axis.
pub fn read_columns(file: impl Read + Seek) -> Result<Vec<(String, Array)>> {
    let (mut archive, mut columns) = (NpzReader::new(file)?, Vec::new());
    for name in archive.names()? {
        let header = archive.header(&name)?;
        if header.shape().len() == 1 && npy::scalar_of(&header.dtype()).is_some() {
            let values = archive.array(&name)?;
            columns.push((name, values));
        }
    }
    ensure!(!columns.is_empty(), "it holds no arrays of numbers with one axis");
    Ok(columns)
}

pub struct NpzReader<R>(ZipArchive<R>);

impl<R: Read + Seek> NpzReader<R> {
    pub fn new(file: R) -> Result<Self> {
        Ok(Self(ZipArchive::new(file).context("it is not a valid .npz archive")?))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let entries = self.0.file_names().collect::<Result<Vec<_>, _>>()?;
        Ok(entries.iter().filter_map(|entry| entry.strip_suffix(".npy")).map(str::to_owned).collect())
    }

    /// The name of the array that is meant.
    pub(super) fn pick(&self, wanted: Option<&str>, likely: &[&str]) -> Result<String> {
        let names = self.names()?;
        pick_array(&Vec::from_iter(names.iter().map(String::as_str)), wanted, likely).map(str::to_owned)
    }

    /// That of a result, for an array of its grid's shape.
    pub(super) fn geometry(&mut self, name: &str) -> Result<Option<Geometry>> {
        let (names, mut set_up) = (self.names()?, BTreeMap::new());
        if names.iter().any(|own| own == "kind") && self.shape("kind")? == self.shape(name)? {
            for own in names
                .iter()
                .filter_map(|name| name.strip_prefix(SET_UP))
                .filter(|own| own.starts_with("geometry."))
            {
                set_up.insert(own.to_owned(), self.array(&format!("{SET_UP}{own}"))?);
            }
        }
        Ok(Geometry::from_arrays(&set_up)?)
    }

    /// An array's header, and where its values start in the file unless they are compressed.
    pub(super) fn locate(&mut self, name: &str) -> Result<(Raw, Option<u64>)> {
        let entry = self.entry(name)?;
        let (start, size) =
            (entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored), entry.size());
        let mut entry = entry.take(size);
        let raw = npy::header(&mut entry)?;
        ensure!(raw.size() <= entry.limit(), "its `{name}` is too short");
        Ok((raw, start.map(|start| start + size - entry.limit())))
    }

    pub(super) fn verify(&mut self, name: &str) -> Result<()> {
        read_rest(self.entry(name)?, name)
    }

    pub fn array(&mut self, name: &str) -> Result<Array> {
        let mut entry = self.entry(name)?;
        let size = entry.size();
        let array = npy::read(&mut entry, size)?;
        read_rest(entry, name).map(|()| array)
    }

    pub fn strings(&mut self, name: &str) -> Result<Vec<String>> {
        let (mut entry, mut bytes) = (self.entry(name)?, Vec::new());
        entry.read_to_end(&mut bytes).with_context(|| format!("its `{name}` is damaged"))?;
        NpyFile::new(&bytes[..])
            .and_then(NpyFile::into_vec)
            .with_context(|| format!("its `{name}` is not text"))
    }

    fn header(&mut self, name: &str) -> Result<NpyHeader> {
        NpyHeader::from_reader(self.entry(name)?)
            .with_context(|| format!("its `{name}` has no valid .npy header"))
    }

    fn shape(&mut self, name: &str) -> Result<Vec<usize>> {
        Ok(self.header(name)?.shape().iter().map(|&axis| axis as usize).collect())
    }

    pub(super) fn entry(&mut self, name: &str) -> Result<ZipFile<'_, R>> {
        self.0.by_name(&format!("{name}.npy")).with_context(|| format!("it has no readable `{name}`"))
    }
}

/// An entry's checksum is tested only on reaching its end.
fn read_rest(mut entry: impl Read, name: &str) -> Result<()> {
    io::copy(&mut entry, &mut io::sink()).map(drop).with_context(|| format!("its `{name}` is damaged"))
}

/// Writes arrays uncompressed and undated, so the same arrays give the same bytes.
///
/// Dropping a `ZipWriter` after an error would try the full disk again, and print to standard error.
pub struct NpzWriter<W: Write + Seek>(ManuallyDrop<ZipWriter<W>>);

impl<W: Write + Seek> NpzWriter<W> {
    pub fn new(file: W) -> Self {
        Self(ManuallyDrop::new(ZipWriter::new(file)))
    }

    pub fn add(&mut self, name: &str, array: &Array) -> Result<()> {
        self.begin(name, array.scalar(), array.shape())?;
        self.extend(array.bytes())
    }

    /// [`NpzWriter::extend`] must then be given all of the array's bytes.
    pub fn begin(&mut self, name: &str, scalar: Scalar, shape: &[usize]) -> Result<()> {
        self.start(name, shape.iter().product::<usize>() * scalar.size() >= ZIP64_FROM)?;
        npy::write_header(&mut *self.0, scalar, shape)
    }

    pub fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.write_all(bytes)?)
    }

    pub fn add_strings(&mut self, name: &str, strings: &[String]) -> Result<()> {
        self.start(name, false)?;
        npy::write_strings(&mut *self.0, strings)
    }

    pub fn finish(self) -> Result<()> {
        ManuallyDrop::into_inner(self.0).finish()?;
        Ok(())
    }

    fn start(&mut self, name: &str, zip64: bool) -> Result<()> {
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
        Ok(self.0.start_file(format!("{name}.npy"), options.large_file(zip64))?)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn labels() -> Array {
        Array::new(&[2, 2], b"wxyz").unwrap()
    }

    fn archive(names: &[&str]) -> Cursor<Vec<u8>> {
        let mut file = Cursor::new(Vec::new());
        let mut writer = NpzWriter::new(&mut file);
        names.iter().for_each(|name| writer.add(name, &labels()).unwrap());
        writer.finish().unwrap();
        file
    }

    #[test]
    fn one_array_needs_no_name_and_several_do() {
        assert_eq!(read(archive(&["a"]), None, &[]).unwrap().values, labels());
        assert_eq!(read(archive(&["a", "b.c"]), Some("b.c"), &[]).unwrap().values, labels());
        let refusal = |names, wanted| read(archive(names), wanted, &[]).unwrap_err().to_string();
        assert_eq!(refusal(&["a", "b"], None), "it holds `a`, `b`: pick one by adding its name, as in `:a`");
        assert_eq!(refusal(&["a", "b"], Some("c")), "it holds no array `c`, only `a`, `b`");
        assert_eq!(refusal(&[], None), "it holds no arrays");
    }

    #[test]
    fn deflated_arrays_are_read() {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated);
        writer.start_file("a.npy", options).unwrap();
        npy::write_header(&mut writer, Scalar::U8, &[2, 2]).unwrap();
        writer.write_all(labels().bytes()).unwrap();
        assert_eq!(read(writer.finish().unwrap(), None, &[]).unwrap().values, labels());
    }

    #[test]
    fn a_damaged_value_is_noticed() {
        let mut bytes = archive(&["a"]).into_inner();
        let values = bytes.windows(4).position(|window| window == b"wxyz").unwrap();
        bytes[values] = 0;
        let error = read(Cursor::new(bytes), None, &[]).unwrap_err();
        assert!(format!("{error:#}").contains("checksum"), "{error}");
    }
}
