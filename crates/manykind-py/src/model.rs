//! Reads models, and describes them.

use std::path::PathBuf;

use manykind_cellml::Options;
use manykind_cli::bindings;
use manykind_io::files::{self, Input};
use manykind_io::{Grid, Settings, read_field, read_settings};
use pyo3::prelude::*;

use crate::arrays::{dtype_name, from_numpy, to_numpy};
use crate::errors::{exception, input};
use crate::work::interruptible;

/// Its name, dtype, axes, kind and variants.
type Field = (String, String, Vec<usize>, Option<usize>, Option<Vec<String>>);

#[pyclass(frozen, module = "manykind._native")]
pub struct Model(pub manykind::Model);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Import {
    dims: usize,
    precision: String,
    method: String,
    substeps: Vec<(Option<String>, u32)>,
    voltage: Vec<String>,
    stimulus: Vec<String>,
    expose: Vec<String>,
    initial: Vec<(String, f64)>,
    measure: Vec<String>,
    pace: Option<f64>,
    beats: Option<u32>,
}

#[pymethods]
impl Model {
    #[new]
    fn parse(py: Python, name: &str, source: &str) -> PyResult<Self> {
        py.detach(|| manykind::Model::parse(name, source)).map(Self).map_err(exception)
    }

    /// It reads the files of the model's modules.
    #[staticmethod]
    fn parse_at(py: Python, path: &str, source: &str) -> PyResult<Self> {
        py.detach(|| manykind::Model::parse_at(path, source)).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn from_files(py: Python, files: Vec<(String, String)>) -> PyResult<Self> {
        let files = Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text)));
        py.detach(|| manykind::Model::from_files(&files)).map(Self).map_err(exception)
    }

    fn files(&self) -> Vec<(&str, &str)> {
        self.0.files().collect()
    }

    /// A file name and its text.
    #[staticmethod]
    fn bundled(name: &str) -> PyResult<(&'static str, &'static str)> {
        bindings::bundled(name).map_err(exception)
    }

    /// The text of a model, and notes for the user.
    #[staticmethod]
    fn import_cellml(py: Python, files: Vec<PathBuf>, given: Import) -> PyResult<(String, Vec<String>)> {
        let mut options = Options::default();
        options.dimensions = given.dims;
        options.precision =
            given.precision.parse().map_err(|why| input(format!("wrong `precision`: {why}")))?;
        options.method = given.method.parse().map_err(|why| input(format!("wrong `method`: {why}")))?;
        (options.substeps, options.voltage, options.stimulus) =
            (given.substeps, given.voltage, given.stimulus);
        (options.expose, options.initial) = (given.expose, given.initial);
        (options.measure, options.pace, options.beats) = (given.measure, given.pace, given.beats);
        let tissue =
            interruptible(py, move |_| manykind_cellml::import(&files, &options))?.map_err(exception)?;
        Ok((tissue.source, tissue.notes))
    }

    fn kinds(&self) -> &[String] {
        self.0.kinds()
    }

    fn fields(&self) -> Vec<Field> {
        let fields = self.0.fields().into_iter();
        fields.map(|own| (own.name, dtype_name(own.scalar), own.axes, own.kind, own.variants)).collect()
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        self.0.parameters().into_iter().map(|own| Ok((own.name, to_numpy(py, &own.default)?))).collect()
    }

    fn totals(&self) -> Vec<(String, String)> {
        self.0.totals().into_iter().map(|own| (own.name, own.type_name)).collect()
    }

    fn shape(&self) -> Option<&[usize]> {
        self.0.shape()
    }

    fn steps(&self) -> Option<u64> {
        self.0.steps()
    }
}

/// What to set, for a value that is text as after `--set`, a path as after `--load`, or an array. It adds each file to `inputs`.
pub fn settings(
    model: &manykind::Model,
    grid: Grid,
    given: &Named,
    inputs: &mut Vec<Input>,
) -> PyResult<(Vec<String>, Vec<manykind::Array>)> {
    let (mut all, spelling) = (Vec::new(), Settings::of(model));
    for (name, value) in given {
        let (texts, arrays) = if let Ok(text) = value.extract::<String>() {
            (spelling.spell_out(name, &text), Vec::new())
        } else if let Ok(path) = value.extract::<PathBuf>() {
            inputs.extend(files::input("--load", &path));
            (Vec::new(), read_settings(model, grid, name, &path).map_err(exception)?)
        } else {
            (spelling.variants_around(name), vec![(name.clone(), from_numpy(name, value)?)])
        };
        for (name, text) in texts {
            all.push((name.clone(), model.parse_value(&name, &text).map_err(exception)?));
        }
        all.extend(arrays);
    }
    Ok(all.into_iter().unzip())
}

/// From an array, or a file as after `--load`, which it adds to `inputs`.
pub fn field_values(
    model: &manykind::Model,
    grid: Grid,
    name: &str,
    given: &Bound<PyAny>,
    inputs: &mut Vec<Input>,
) -> PyResult<manykind::Array> {
    let Ok(path) = given.extract::<PathBuf>() else { return from_numpy(name, given) };
    inputs.extend(files::input("--load", &path));
    read_field(model, grid, name, &path).map_err(exception)
}

pub type Named<'py> = Vec<(String, Bound<'py, PyAny>)>;
