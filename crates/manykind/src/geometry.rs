//! Where a grid lies in space.

use std::collections::BTreeMap;

use crate::{Array, Error, Scalar, Setup, Simulation};

/// The parameter that is given a map's spacing.
const MAP_SPACING: &str = "map_spacing";
/// The parameter that gives the spacing in use, if the model has a unit of length.
const SPACING: &str = "spacing";

const AFFINE: &str = "geometry.affine";
const UNIT: &str = "geometry.unit";
const FRAME: &str = "geometry.frame.";

/// The element at `[i, j, k]` is centred on `origin + i * steps[0] + j * steps[1] + k * steps[2]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub origin: [f64; 3],
    /// Those past the grid's last axis only say how thick it is, and which way it faces.
    pub steps: [[f64; 3]; 3],
    /// The unit of length, in metres, if it is known. Degrees have none.
    pub unit: Option<f64>,
    /// What names the system of coordinates, as the map's format has it. It is only handed back to that format.
    pub frame: BTreeMap<String, Array>,
}

impl Geometry {
    /// A grid along the axes of space, from the origin, with these distances in metres.
    pub fn of_spacing(spacing: &[f64]) -> Self {
        let length = |axis: usize| spacing.get(axis).or(spacing.last()).copied().unwrap_or(1.0);
        let step = |axis| std::array::from_fn(|own| if own == axis { length(axis) } else { 0.0 });
        Self { origin: [0.0; 3], steps: std::array::from_fn(step), unit: Some(1.0), frame: BTreeMap::new() }
    }

    /// The distance between neighbours on each axis, in the geometry's own unit.
    pub fn spacing(&self) -> [f64; 3] {
        self.steps.map(|[x, y, z]| x.hypot(y).hypot(z))
    }

    /// Whether its origin and spacing are finite, and no spacing is 0.
    pub fn is_valid(&self) -> bool {
        self.spacing().iter().all(|length| length.is_normal())
            && self.origin.iter().all(|own| own.is_finite())
    }

    pub(crate) fn to_arrays(&self) -> impl Iterator<Item = (String, Array)> {
        let floats = |shape, values: &[f64]| {
            Array::from_bits(Scalar::F64, shape, values.iter().map(|own| own.to_bits()))
        };
        let affine = floats(&[4, 3], &[self.steps.as_flattened(), &self.origin].concat());
        let unit = self.unit.map(|unit| (UNIT.to_owned(), floats(&[], &[unit])));
        let frame = self.frame.iter().map(|(name, values)| (format!("{FRAME}{name}"), values.clone()));
        [(AFFINE.to_owned(), affine)].into_iter().chain(unit).chain(frame)
    }

    /// That of a saved run, from its [`crate::Checkpoint::set_up`].
    pub fn from_arrays(arrays: &BTreeMap<String, Array>) -> Result<Option<Self>, Error> {
        let Some(affine) = arrays.get(AFFINE).map(Array::to_vec::<f64>).transpose()? else { return Ok(None) };
        let (&[a, b, c, origin], []) = affine.as_chunks::<3>() else {
            return Err(Error::Input(format!("its `{AFFINE}` is not four rows of three numbers")));
        };
        let unit =
            arrays.get(UNIT).map(Array::to_vec::<f64>).transpose()?.and_then(|unit| unit.first().copied());
        let frame =
            arrays.iter().filter_map(|(name, own)| Some((name.strip_prefix(FRAME)?.to_owned(), own.clone())));
        Ok(Some(Self { origin, steps: [a, b, c], unit, frame: frame.collect() }))
    }
}

impl Simulation {
    /// Where a viewer is to show the grid: as its map lies, or else by the model's `spacing` and `LENGTH_UNIT`.
    pub fn placement(&self) -> Option<Geometry> {
        self.geometry().cloned().or_else(|| {
            let unit = self.model().ir().length_unit.map(f64::from_bits)?;
            let spacing = self.parameter(SPACING).ok()?.convert(Scalar::F64).ok()?.to_vec().ok()?;
            Some(Geometry { unit: Some(unit), ..Geometry::of_spacing(&spacing) }).filter(Geometry::is_valid)
        })
    }
}

impl Setup {
    /// Says where the grid lies, which results then keep. If its unit is known, this also sets the model's parameter
    /// `map_spacing`, if it has one, to the distance between neighbours on each axis, in metres.
    pub fn geometry(mut self, geometry: Geometry) -> Result<Self, Error> {
        let spacing = geometry.spacing();
        if !geometry.is_valid() {
            return Err(Error::Input(format!(
                "a grid cannot have the spacing {spacing:?} and the origin {:?}",
                geometry.origin
            )));
        }
        let parameter = self.model.parameters().into_iter().find(|parameter| parameter.name == MAP_SPACING);
        if let Some((parameter, unit)) = parameter.zip(geometry.unit) {
            let axes = self.model.dimensions().unwrap_or(parameter.default.len()).min(3);
            if parameter.default.shape() != [axes] || !parameter.default.scalar().is_float() {
                return Err(Error::Input(format!(
                    "the parameter `{MAP_SPACING}` must be an array of {axes} floats, one for each axis"
                )));
            }
            let metres = spacing.map(|length| length * unit);
            self = self.set(MAP_SPACING, Array::new(&[axes], &metres[..axes])?)?;
        }
        self.geometry = Some(geometry);
        Ok(self)
    }
}
