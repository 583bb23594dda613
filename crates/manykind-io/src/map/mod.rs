//! A map, from the codes in its file to the labels that a model sees.

mod legend;
mod names;

use std::path::Path;

use anyhow::{Context, Result, bail};
use manykind::bindings::{about_codes, position};
use manykind::{Array, Geometry, Model, Scalar, Setup};

use crate::files::{self, Input, Raster, Wanted};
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

    fn of_raster(raster: Raster, model: &Model, legend: Option<&Legend>) -> Result<Self> {
        let note_and_help = || about_codes(Code::all(&raster), Code::to_string);
        let about = || note_and_help().concat();
        if let Some(legend) = legend {
            let labels = legend
                .apply(&raster, model)?
                .map_err(|code| anyhow::anyhow!("the legend gives no label to {code}{}", about()))?;
            return Ok(Self {
                labels,
                geometry: raster.geometry,
                files: Vec::from_iter(legend.file.clone()),
            });
        }
        let is_plain = !raster.are_colours && raster.no_data.is_none();
        let is_unsigned =
            matches!(raster.values.scalar(), Scalar::Bool | Scalar::U8 | Scalar::U16 | Scalar::U32);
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
        if let Some(background) = model.background().filter(|&label| is_inside_zeros(&raster.values, label)) {
            bail!(
                "it could mean two things: 0 surrounds everything, as a segmentation's background does, but the model's background is the label {background}, which lies inside{}\n  = help: if 0 is background, give it that label, as in `--labels=0={background},{}`; if the codes are the labels, say so with `--labels=rest=same`",
                note_and_help()[0],
                Vec::from_iter((0..background.min(16)).map(|label| format!("{}={label}", label + 1)))
                    .join(",")
            );
        }
        Ok(Self { labels: raster.values, geometry: raster.geometry, files: Vec::new() })
    }

    /// Gives a run its labels and its geometry. Parameters that are set later override `map_spacing`.
    pub fn apply(self, mut setup: Setup) -> Result<Setup> {
        setup.input_files.extend(self.files);
        Ok(self.geometry.into_iter().try_fold(setup.map(&self.labels)?, Setup::geometry)?)
    }
}

/// Whether the map has `label`, and zeros all round it. A volume may be open along one axis, as a slab of an organ is.
fn is_inside_zeros(map: &Array, label: u32) -> bool {
    let Some(labels) =
        Some(map).filter(|map| label != 0 && !map.is_empty()).and_then(|map| map.to_vec::<u32>().ok())
    else {
        return false;
    };
    let shape = map.shape();
    let is_closed = |&axis: &usize| {
        let inner: usize = shape[axis + 1..].iter().product();
        let mut faces = labels
            .chunks(shape[axis] * inner)
            .flat_map(|block| [&block[..inner], &block[block.len() - inner..]]);
        faces.all(|face| face.iter().all(|&own| own == 0))
    };
    let axes = Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > 1));
    labels.contains(&label) && axes.iter().copied().filter(is_closed).count() >= axes.len().clamp(1, 2)
}
