//! Everything that is settled before a run, and what can be done with it.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Context;
use manykind::{Communicator, Device, Error, Geometry};
use manykind_cli::bindings::bench_json;
use manykind_io::{Legend, Map, names_or_all};
use pyo3::prelude::*;

use crate::arrays::from_numpy;
use crate::errors::exception;
use crate::model::{Model, Named, field_values, settings};
use crate::one_shot::OneShot;
use crate::simulation::Simulation;
use crate::work::interruptible;

#[pyclass(frozen, module = "manykind._native")]
pub struct Setup {
    model: manykind::Model,
    setup: manykind::Setup,
    device: Option<Device>,
}

/// `None` leaves a choice to the library, or to the saved run.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options<'py> {
    resume: Option<PathBuf>,
    map_file: Option<PathBuf>,
    labels: Option<Bound<'py, PyAny>>,
    legend: Option<String>,
    spacing: Option<Vec<f64>>,
    shape: Option<Vec<usize>>,
    params: Named<'py>,
    fields: Named<'py>,
    /// Empty for all fields.
    allow_nan: Option<Vec<String>>,
    check_every: Option<NonZeroU64>,
    seed: Option<u64>,
    device: Option<String>,
    plan: Option<String>,
    math: Option<String>,
    threads: Option<usize>,
    expected_steps: Option<u64>,
    /// For Fortran.
    comm: Option<i32>,
}

fn parse<T: FromStr<Err = Error>>(text: Option<String>) -> PyResult<Option<T>> {
    text.map(|text| text.parse()).transpose().map_err(exception)
}

#[pymethods]
impl Setup {
    #[new]
    #[allow(unsafe_code)]
    fn new(py: Python, model: &Model, options: Options) -> PyResult<Self> {
        // SAFETY: python/manykind has just taken the handle from a communicator of mpi4py, which it holds.
        let join = |handle| unsafe { Communicator::from_fortran(handle) };
        let handle = options.comm;
        let communicator = py.detach(|| handle.map(join).transpose()).map_err(exception)?.unwrap_or_default();
        let own = Self::on(py, model, options, &communicator);
        let failure = own.as_ref().map(drop).map_err(|cause| Error::Input(cause.value(py).to_string()));
        let agreed = py.detach(|| communicator.agree(failure));
        own.and_then(|own| agreed.map(|()| own).map_err(exception))
    }

    fn start(&self, py: Python) -> PyResult<Simulation> {
        Ok(Simulation::new(self.model.clone(), self.run(py, manykind::Setup::start)?))
    }

    fn one_shot(&self) -> OneShot {
        OneShot::new(self.model.clone(), self.setup.clone(), self.device)
    }

    /// As JSON.
    fn bench(&self, py: Python, plans: Vec<String>, steps: u64) -> PyResult<String> {
        let plans =
            plans.iter().map(|plan| plan.parse()).collect::<Result<Vec<_>, Error>>().map_err(exception)?;
        Ok(bench_json(&self.run(py, move |setup| setup.bench(&plans, steps, drop))?).to_string())
    }

    /// As JSON, as text and as a page.
    fn explain(&self, py: Python, steps: u64, arch: Option<String>) -> PyResult<(String, String, String)> {
        self.run(py, move |setup| {
            let explanation = setup.explain(steps, arch.as_deref())?;
            Ok((explanation.to_json(), explanation.to_string(), explanation.to_html()))
        })
    }
}

impl Setup {
    fn on(py: Python, model: &Model, options: Options, communicator: &Communicator) -> PyResult<Self> {
        use manykind::Setup;
        let Options { resume, map_file, labels, legend, spacing, shape, .. } = &options;
        let (model, labels) =
            (model.0.clone(), labels.as_ref().map(|own| from_numpy("labels", own)).transpose()?);
        let begin = || {
            let setup = match resume {
                Some(path) => manykind_io::resume_shared(&model, path, communicator)?.0,
                None => Setup::new(&model).communicator(communicator),
            };
            let legend = legend.as_deref().map(Legend::parse_or_read).transpose()?;
            let setup = match (map_file, labels) {
                (Some(path), _) => Map::load(setup, path, legend.as_ref())?,
                (None, Some(codes)) => Map::new(codes, &model, legend.as_ref())
                    .and_then(|map| map.apply(setup))
                    .context("cannot use `labels`")?,
                (None, None) => setup,
            };
            let setup = shape.as_deref().into_iter().fold(setup, Setup::shape);
            let axes = setup.grid().0.map(<[usize]>::len);
            let fits = |spacing: &Vec<f64>| {
                (spacing.len() == 1 || Some(spacing.len()) == axes) && spacing.iter().all(|&own| own > 0.0)
            };
            anyhow::ensure!(
                spacing.iter().all(fits),
                "`spacing` takes a length above 0, or one for each axis"
            );
            Ok(spacing.as_deref().map(Geometry::of_spacing).into_iter().try_fold(setup, Setup::geometry)?)
        };
        let mut setup = py.detach(begin).map_err(exception)?;
        let mut inputs = Vec::new();
        let (names, values) = settings(&model, setup.grid(), &options.params, &mut inputs)?;
        for (name, value) in names.iter().zip(values) {
            setup = setup.set(name, value).map_err(exception)?;
        }
        if let Some(paths) = &options.allow_nan {
            let names = names_or_all(&model, paths).map_err(exception)?;
            setup = setup.allow_nan(&Vec::from_iter(names.iter().map(String::as_str))).map_err(exception)?;
        }
        setup = options.check_every.into_iter().fold(setup, Setup::check_every);
        for (name, values) in &options.fields {
            let values = field_values(&model, setup.grid(), name, values, &mut inputs)?;
            setup = model.field(name).and_then(|_| setup.load(name, values)).map_err(exception)?;
        }
        setup.input_files.extend(inputs);
        let device = parse(options.device)?;
        setup = options.seed.into_iter().fold(setup, Setup::seed);
        setup = device.into_iter().fold(setup, Setup::device);
        setup = parse(options.plan)?.into_iter().fold(setup, Setup::plan);
        setup = parse(options.math)?.into_iter().fold(setup, Setup::math);
        setup = options.threads.into_iter().fold(setup, Setup::threads);
        setup = options.expected_steps.into_iter().fold(setup, Setup::expected_steps);
        Ok(Self { model, setup, device })
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(manykind::Setup) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let setup = self.setup.clone();
        interruptible(py, |flag| work(setup.interrupted_by(flag)))?.map_err(exception)
    }
}
