//! One step on the caller's arrays, on the device where they are.

use std::sync::OnceLock;

use manykind::{Device, Error, Field, Model, Setup};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Tensor, dtype_name, to_numpy};
use crate::errors::{exception, input};
use crate::model::{Named, settings};
use crate::work::Guarded;

#[pyclass(frozen, module = "manykind._native")]
pub struct OneShot {
    model: Model,
    /// `kind` is the first.
    fields: Vec<Field>,
    /// For each field, from the first call on.
    written: OnceLock<Vec<bool>>,
    state: Guarded<State>,
}

struct State {
    setup: Setup,
    /// Without one, it is that of each call's arrays.
    device: Option<Device>,
    /// With the GPU that it runs on.
    opened: Option<(Option<usize>, manykind::OneShot)>,
}

impl State {
    /// For a call whose arrays are on `gpu`, or else all on the host.
    fn open(&mut self, gpu: Option<usize>) -> Result<&mut manykind::OneShot, Error> {
        let gpu = match self.device {
            Some(Device::Cuda) => gpu.or(Some(0)),
            Some(_) => None,
            None => gpu,
        };
        if self.opened.as_ref().is_none_or(|opened| opened.0 != gpu) {
            let setup = self.setup.clone().device(self.device.unwrap_or(Device::Cpu));
            let mut fresh = gpu.into_iter().fold(setup, Setup::gpu).one_shot()?;
            self.opened.iter().for_each(|(_, earlier)| fresh.follow(earlier));
            self.opened = Some((gpu, fresh));
        }
        Ok(&mut self.opened.as_mut().expect("it has just been opened").1)
    }

    fn latest(&mut self) -> Result<&mut manykind::OneShot, Error> {
        self.open(self.opened.as_ref().and_then(|opened| opened.0))
    }
}

/// One array of a call.
struct Given<'py> {
    number: usize,
    array: Bound<'py, PyAny>,
    tensor: Tensor,
}

impl OneShot {
    pub fn new(model: Model, setup: Setup, device: Option<Device>) -> Self {
        let state = Guarded::new(State { setup, device, opened: None });
        Self { fields: model.fields(), model, written: OnceLock::new(), state }
    }

    /// `grid` is the shape of the kinds, once that is known.
    fn take<'py>(
        &self,
        name: &str,
        array: Bound<'py, PyAny>,
        grid: Option<&[usize]>,
    ) -> PyResult<Given<'py>> {
        let Some(number) = self.fields.iter().position(|field| field.name == name) else {
            return Err(self.model.field(name).map_or_else(exception, |_| input(name)));
        };
        let (field, tensor) = (&self.fields[number], Tensor::import(name, &array)?);
        if !tensor.has_type(field.scalar) {
            let (wanted, given) = (dtype_name(field.scalar), tensor.dtype_name());
            return Err(input(format!("`{name}` takes the dtype {wanted}, but was given {given}")));
        }
        if let Some(grid) = grid.filter(|grid| !grid.iter().chain(&field.axes).eq(&tensor.shape)) {
            let (wanted, given) = ([grid, &field.axes].concat(), &tensor.shape);
            return Err(input(format!("`{name}` takes the shape {wanted:?}, but was given {given:?}")));
        }
        Ok(Given { number, array, tensor })
    }

    /// Has the array's own library make another like it, which no one else has seen, and so may be written.
    fn copy_of<'py>(&self, given: &Given<'py>, grid: &[usize]) -> PyResult<Given<'py>> {
        let (name, method) = (&self.fields[given.number].name, intern!(given.array.py(), "copy"));
        let refusal =
            || input(format!("`{name}` is read-only and cannot be copied, and the model writes it"));
        let array = given.array.getattr_opt(method)?.ok_or_else(refusal)?.call0()?;
        let mut copy = self.take(name, array, Some(grid))?;
        if copy.tensor.address == given.tensor.address && !copy.tensor.shape.contains(&0) {
            return Err(refusal());
        }
        copy.tensor.is_writable = true;
        Ok(copy)
    }
}

#[pymethods]
impl OneShot {
    /// Gives the arrays that were written, by name.
    fn call<'py>(
        &self,
        kinds: Bound<'py, PyAny>,
        fields: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, mut arrays) = (kinds.py(), vec![self.take("kind", kinds, None)?]);
        let grid = arrays[0].tensor.shape.clone();
        for (name, array) in fields {
            arrays.push(self.take(name.extract()?, array, Some(&grid))?);
        }
        let gpu = arrays.iter().find_map(|given| given.tensor.gpu).map(|gpu| gpu.ordinal);
        let written = match self.written.get() {
            Some(written) => written,
            None => {
                let written = self.state.with(py, |state| state.open(gpu).map(|opened| opened.written()))?;
                written.map(|written| self.written.get_or_init(|| written)).map_err(exception)?
            }
        };
        let results = PyDict::new(py);
        for given in arrays.iter_mut().filter(|given| written[given.number]) {
            if !given.tensor.is_writable {
                *given = self.copy_of(given, &grid)?;
            }
            results.set_item(&self.fields[given.number].name, &given.array)?;
        }

        let mut borrowed = arrays.iter().map(|given| {
            let field = &self.fields[given.number];
            (field.name.as_str(), given.tensor.borrow_as(field.scalar).expect("`take` has checked its type"))
        });
        let ((_, kinds), fields) = (borrowed.next().expect("the kinds come first"), borrowed.collect());
        self.state
            .with(py, |state| state.open(gpu)?.call_borrowed(kinds, &grid, fields).run())?
            .map_err(exception)?;
        Ok(results)
    }

    fn set(&self, py: Python, values: Named) -> PyResult<()> {
        let (names, values) = settings(&self.model, (None, None), &values, &mut Vec::new())?;
        let all = || names.iter().map(String::as_str).zip(values.iter().cloned());
        let set = |state: &mut State| {
            state.setup.set_together(all())?;
            state.opened.as_mut().map_or(Ok(()), |(_, opened)| opened.set_all(all()))
        };
        self.state.with(py, set)?.map_err(exception)
    }

    fn parameter<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.state.with(py, |state| state.latest()?.parameter(name))?.map_err(exception)?)
    }

    fn total<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        to_numpy(py, &self.state.with(py, |state| state.latest()?.total(name))?.map_err(exception)?)
    }

    fn stopped(&self, py: Python) -> PyResult<Option<String>> {
        self.state.with(py, |state| state.opened.as_ref()?.1.stopped().map(str::to_owned))
    }

    fn plan(&self, py: Python) -> PyResult<Option<String>> {
        self.state.with(py, |state| Some(state.opened.as_ref()?.1.plan()?.to_string()))
    }
}
