//! A map, from the codes in its file to the labels that a model sees.

mod legend;
mod names;

use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use manykind::bindings::{Rows, about_codes, bands, position};
use manykind::{Array, Error, Geometry, Model, Scalar, Setup};

use crate::files::{self, Input, Parts, Raster, Wanted};
pub use legend::{Code, Legend};
pub use names::empty_kind;

/// A label for each element, and where they lie.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Map {
    pub labels: Array,
    pub geometry: Option<Geometry>,
    /// The files of the map and its legend.
    files: Vec<Input>,
}

impl Map {
    /// As `--map` and `--labels`. Without a legend, the file's codes are the labels.
    pub fn read(path: impl AsRef<Path>, model: &Model, legend: Option<&Legend>) -> Result<Self> {
        let path = path.as_ref();
        let raster = files::read(path, Wanted { rank: model.dimensions(), ..Wanted::default() })?;
        let map = Self::of_raster(raster, model, legend);
        let mut map = map.with_context(|| format!("cannot use `{}` as a map", path.display()))?;
        map.files.extend(files::input("--map", path));
        Ok(map)
    }

    /// As [`Map::read`], for codes that are already in memory.
    pub fn new(codes: Array, model: &Model, legend: Option<&Legend>) -> Result<Self> {
        Self::of_raster(Raster::from(codes).with_rank(model.dimensions().or(Some(3))), model, legend)
    }

    /// As [`Map::read`] and then [`Map::apply`]. If processes share the run, each reads only its rows of an `.npy` or `.npz`.
    pub fn load(mut setup: Setup, path: impl AsRef<Path>, legend: Option<&Legend>) -> Result<Setup> {
        let (path, model) = (path.as_ref(), setup.model().clone());
        let parts = setup
            .is_shared()
            .then(|| Parts::open(path, Wanted { rank: model.dimensions(), ..Wanted::default() }));
        let is_ambiguous = |parts: &Parts| {
            let bands = bands(parts.shape()[0]).map(|rows| parts.read(rows).ok()?.to_vec().ok());
            legend.is_none() && background_inside_zeros(&model, parts.shape(), bands).is_some()
        };
        let Some(parts) = parts.flatten().filter(|own| !is_ambiguous(own)) else {
            return Self::read(path, &model, legend)?.apply(setup);
        };
        setup
            .input_files
            .extend(legend.and_then(|own| own.file.clone()).into_iter().chain(files::input("--map", path)));
        let geometry = parts.geometry.clone().filter(Geometry::is_valid);
        let map = InParts { parts, path: path.to_owned(), model, legend: legend.cloned() };
        Ok(geometry.into_iter().try_fold(setup.map_in_parts(Arc::new(map))?, Setup::geometry)?)
    }

    fn of_raster(raster: Raster, model: &Model, legend: Option<&Legend>) -> Result<Self> {
        let geometry = raster.geometry.clone();
        let labels = labels_of(raster, model, legend)?;
        let whole = iter::once_with(|| labels.to_vec().ok());
        if let Some(background) =
            legend.is_none().then(|| background_inside_zeros(model, labels.shape(), whole)).flatten()
        {
            bail!(
                "it could mean two things: 0 surrounds everything, as a segmentation's background does, but the model's background is the label {background}, which lies inside{}\n  = help: if 0 is background, give it that label, as in `--labels=0={background},{}`; if the codes are the labels, say so with `--labels=rest=same`",
                about_codes(Code::all(&labels.into()), Code::to_string)[0],
                Vec::from_iter((0..background.min(16)).map(|label| format!("{}={label}", label + 1)))
                    .join(",")
            );
        }
        Ok(Self { labels, geometry, files: Vec::from_iter(legend.and_then(|own| own.file.clone())) })
    }

    /// Gives a run its labels and its geometry. Parameters that are set later override `map_spacing`.
    pub fn apply(self, mut setup: Setup) -> Result<Setup> {
        setup.input_files.extend(self.files);
        Ok(self.geometry.into_iter().try_fold(setup.map(&self.labels)?, Setup::geometry)?)
    }
}

/// A map that stays in its file.
struct InParts {
    parts: Parts,
    path: PathBuf,
    model: Model,
    legend: Option<Legend>,
}

impl Rows for InParts {
    fn shape(&self) -> &[usize] {
        self.parts.shape()
    }

    fn read(&self, rows: Range<usize>) -> Result<Array, Error> {
        labels_of(self.parts.read(rows)?.into(), &self.model, self.legend.as_ref()).map_err(|cause| {
            // The message lists the codes of the whole map.
            let whole = Map::read(&self.path, &self.model, self.legend.as_ref()).err();
            Error::Input(format!("{:#}", whole.unwrap_or(cause)))
        })
    }

    fn verify(&self) -> Result<(), Error> {
        self.parts.verify()
    }
}

fn labels_of(raster: Raster, model: &Model, legend: Option<&Legend>) -> Result<Array> {
    let about = || about_codes(Code::all(&raster), Code::to_string).concat();
    if let Some(legend) = legend {
        return legend
            .apply(&raster, model)?
            .map_err(|code| anyhow::anyhow!("the legend gives no label to {code}{}", about()));
    }
    let is_plain = !raster.are_colours && raster.no_data.is_none();
    let is_unsigned = matches!(raster.values.scalar(), Scalar::Bool | Scalar::U8 | Scalar::U16 | Scalar::U32);
    let may_be_wrong = |_: &Code| !(is_plain && is_unsigned);
    match Code::all(&raster).take_while(may_be_wrong).enumerate().find(|own| own.1.as_label().is_none()) {
        Some((_, Code::NoData)) => bail!("some of it has no data{}", about()),
        Some((_, Code::Colour(_))) => bail!("its pixels are colours{}", about()),
        Some((index, code)) => {
            let place = position(raster.values.shape(), index);
            bail!(
                "a map's labels are whole numbers from 0 to 2^32 - 1, but it has the value {code} at {place:?}{}",
                about()
            )
        }
        None => {}
    }
    Ok(raster.values)
}

/// The model's background, if the map has that label and zeros all round it. A volume may be open along one axis, as a
/// slab of an organ is. `bands` are the map's rows in order.
fn background_inside_zeros(
    model: &Model,
    shape: &[usize],
    bands: impl Iterator<Item = Option<Vec<u32>>>,
) -> Option<u32> {
    let label = model.background().filter(|&label| label != 0 && !shape.contains(&0))?;
    let mut closed = Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > 1));
    let (needed, mut is_found, mut first) = (closed.len().clamp(1, 2), false, 0);
    for band in bands {
        let band = band?;
        closed.retain(|&axis| {
            let inner: usize = shape[axis + 1..].iter().product();
            let layers = band.chunks(inner).zip(first / inner..);
            let mut faces = layers.filter(|layer| [0, shape[axis] - 1].contains(&(layer.1 % shape[axis])));
            faces.all(|face| face.0.iter().all(|&own| own == 0))
        });
        if closed.len() < needed {
            return None;
        }
        (is_found, first) = (is_found || band.contains(&label), first + band.len());
    }
    is_found.then_some(label)
}
