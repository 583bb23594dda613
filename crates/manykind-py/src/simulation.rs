//! A running model.

use std::path::PathBuf;

use manykind::{Geometry, Model};
use manykind_cli::bindings::Batches;
use manykind_io::Grid;
use manykind_io::watch::Host;
use pyo3::prelude::*;

use crate::arrays::to_numpy;
use crate::errors::exception;
use crate::model::{Named, field_values, settings};
use crate::watching::{Caller, Watching};
use crate::work::Guarded;

#[pyclass(frozen, module = "manykind._native")]
pub struct Simulation {
    model: Model,
    shape: Vec<usize>,
    geometry: Option<Geometry>,
    running: Guarded<(manykind::Simulation, Batches)>,
}

impl Simulation {
    pub fn new(model: Model, simulation: manykind::Simulation) -> Self {
        let (shape, geometry) = (simulation.shape().to_vec(), simulation.geometry().cloned());
        Self { model, shape, geometry, running: Guarded::new((simulation, Batches::default())) }
    }

    fn grid(&self) -> Grid<'_> {
        (Some(&self.shape), self.geometry.as_ref())
    }

    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut manykind::Simulation) -> T + Send,
    ) -> PyResult<T> {
        self.running.with(py, |(simulation, _)| work(simulation))
    }
}

#[pymethods]
impl Simulation {
    /// Ctrl-C is heard between batches, so it leaves the state after a whole step.
    fn step(&self, py: Python, mut steps: u64) -> PyResult<()> {
        loop {
            let batch = |(simulation, batches): &mut (manykind::Simulation, Batches)| {
                let (done, mut caller) =
                    (batches.advance(simulation, steps).map_err(exception)?, Caller::new(batches));
                let signal = simulation
                    .any_signal(caller.signal())
                    .map(|own| own.into_iter().for_each(|own| caller.hear(own)));
                caller.finish(signal.map_err(Into::into)).map(|_| done)
            };
            steps -= self.running.with(py, batch)??;
            if steps == 0 {
                return self.with(py, manykind::Simulation::end_call)?.map_err(exception);
            }
        }
    }

    /// It gives the rows that have no file, and the notes.
    fn run(&self, py: Python, steps: u64, options: Watching) -> PyResult<(String, Vec<String>)> {
        let options = options.parse()?;
        let run = |(simulation, batches): &mut (_, Batches)| {
            let mut caller = Caller::new(batches);
            let outcome = manykind_io::watch::run_in(simulation, steps, &options, &mut caller);
            let report = caller.finish(outcome)?.shared(simulation).map_err(exception)?;
            Ok((report.rows, report.notes))
        };
        self.running.with(py, run)?
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.with(py, |simulation| simulation.read(name))?.map_err(exception)?)
    }

    fn write(&self, py: Python, name: &str, values: &Bound<PyAny>) -> PyResult<()> {
        let mut inputs = Vec::new();
        let values = field_values(&self.model, self.grid(), name, values, &mut inputs)?;
        self.with(py, |simulation| {
            simulation.write(name, values).map(|()| simulation.input_files.extend(inputs))
        })?
        .map_err(exception)
    }

    fn parameter<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.with(py, |simulation| simulation.parameter(name))?.map_err(exception)?)
    }

    fn total<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.with(py, |simulation| simulation.total(name))?.map_err(exception)?)
    }

    fn stopped(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |simulation| simulation.stopped().map(str::to_owned))
    }

    fn set(&self, py: Python, values: Named) -> PyResult<()> {
        let mut inputs = Vec::new();
        let (names, values) = settings(&self.model, self.grid(), &values, &mut inputs)?;
        let all = names.iter().map(String::as_str).zip(values);
        self.with(py, |simulation| simulation.set_all(all).map(|()| simulation.input_files.extend(inputs)))?
            .map_err(exception)
    }

    fn save(&self, py: Python, path: PathBuf, fields: Option<Vec<String>>) -> PyResult<()> {
        self.with(py, |simulation| manykind_io::save(&path, simulation, fields.as_deref()))?
            .map_err(exception)
    }

    fn steps_done(&self, py: Python) -> PyResult<u64> {
        self.with(py, |simulation| simulation.steps_done())
    }

    fn time(&self, py: Python) -> PyResult<Option<f64>> {
        self.with(py, |simulation| simulation.time())
    }

    fn shape(&self) -> Vec<usize> {
        self.shape.clone()
    }

    fn device(&self, py: Python) -> PyResult<String> {
        self.with(py, |simulation| simulation.device().to_string())
    }

    fn plan(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |simulation| simulation.plan().map(|plan| plan.to_string()))
    }

    fn notes(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |simulation| simulation.notes().to_vec())
    }
}
