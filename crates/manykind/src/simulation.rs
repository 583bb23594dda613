//! A running model.

use manykind_ir::{FieldId, Inputs, Interpreter};
use manykind_runtime::Engine;

use crate::parameters::{self, Setting};
use crate::{Array, Device, Error, Model, Plan};

pub(crate) enum Runner {
    Reference(Interpreter),
    Compiled(Box<Engine>),
}

/// The state stays on the device between calls.
pub struct Simulation {
    model: Model,
    inputs: Inputs,
    /// Whether the device has yet to be told of a change to `inputs`.
    is_stale: bool,
    runner: Runner,
    device: (Device, String),
    plan: Option<Plan>,
    notes: Vec<String>,
    steps_done: u64,
    /// What stopped the run. The state is then half-way through a step, and means nothing.
    failure: Option<Error>,
}

impl Simulation {
    pub(crate) fn new(
        model: Model,
        inputs: Inputs,
        runner: Runner,
        device: (Device, String),
        plan: Option<Plan>,
        notes: Vec<String>,
    ) -> Self {
        Self { model, inputs, is_stale: false, runner, device, plan, notes, steps_done: 0, failure: None }
    }

    /// Runs this many more steps, and waits for them. After a fault, every use of the state returns it again.
    pub fn step(&mut self, steps: u64) -> Result<(), Error> {
        self.check_running()?;
        parameters::check_tables(self.model.ir(), &self.inputs)?;
        let (first, inputs) = (self.steps_done, &self.inputs);
        let outcome = match &mut self.runner {
            Runner::Reference(interpreter) => (0..steps)
                .try_for_each(|step| interpreter.step(inputs, first + step))
                .map_err(manykind_runtime::Error::Fault),
            Runner::Compiled(engine) if std::mem::take(&mut self.is_stale) => {
                engine.set_inputs(inputs.clone()).and_then(|()| engine.step(first, steps))
            }
            Runner::Compiled(engine) => engine.step(first, steps),
        };
        self.failure = outcome.err().map(|cause| self.model.describe(cause, &inputs.shape));
        self.steps_done = match &self.failure {
            None => first.saturating_add(steps),
            Some(Error::Fault(fault)) => fault.step.unwrap_or(first),
            Some(_) => first,
        };
        self.check_running()
    }

    /// `kind` and a shared field have the grid's shape. A private field is packed in grid order, with one row for
    /// each element of its kind. Each array on the field's path adds a last axis.
    pub fn read(&self, field: &str) -> Result<Array, Error> {
        let field = self.model.field_id(field)?;
        let (values, about) = (self.read_flat(field)?, self.model.ir().field(field));
        let rows = match (about.owner, values.len().checked_div(about.leaf.components())) {
            (None, _) => self.inputs.shape.clone(),
            (Some(_), Some(rows)) => vec![rows],
            (Some(kind), None) => vec![self.elements_of(kind)?.len()],
        };
        Ok(values.reshape([rows, about.leaf.axes.clone()].concat()))
    }

    /// Takes the shape that [`Simulation::read`] gives or, for a private field, the grid's too.
    pub fn write(&mut self, field: &str, values: Array) -> Result<(), Error> {
        self.check_running()?;
        let id = self.model.field_id(field)?;
        if id == FieldId::KIND {
            return Err(Error::Input("`kind` cannot be loaded: kinds come from the map".to_owned()));
        }
        let about = self.model.ir().field(id);
        let (leaf, members) = (&about.leaf, about.owner.map(|kind| self.elements_of(kind)).transpose()?);
        let grid = [&self.inputs.shape[..], &leaf.axes].concat();
        let packed = members.as_ref().map(|members| [&[members.len()], &leaf.axes[..]].concat());
        let values = match members {
            _ if values.shape() == packed.as_ref().unwrap_or(&grid) => values,
            Some(members) if values.shape() == grid => {
                let components = leaf.components();
                let bits = members
                    .iter()
                    .flat_map(|element| element * components..(element + 1) * components)
                    .map(|index| values.bits(index));
                Array::from_bits(values.scalar(), &[members.len() * components], bits)
            }
            _ => {
                let or_packed = packed.map(|packed| format!(" or, packed, {packed:?}")).unwrap_or_default();
                return Err(Error::Input(format!(
                    "`{field}` takes the shape {grid:?}{or_packed}, but was given {:?}",
                    values.shape()
                )));
            }
        };
        let values = parameters::conform(leaf, values)?;
        match &mut self.runner {
            Runner::Reference(interpreter) => interpreter.write(id, &values),
            Runner::Compiled(engine) => engine.write(id, &values)?,
        }
        Ok(())
    }

    /// Changes a parameter, or a column of a table, for the steps to come. Nothing is recompiled.
    pub fn set(&mut self, name: &str, value: Array) -> Result<(), Error> {
        Setting::find(self.model.ir(), name)?.set(self.model.ir(), &mut self.inputs, value)?;
        self.is_stale = true;
        Ok(())
    }

    pub fn parameter(&self, name: &str) -> Result<Array, Error> {
        Ok(Setting::find(self.model.ir(), name)?.get(&self.inputs).clone())
    }

    pub fn steps_done(&self) -> u64 {
        self.steps_done
    }

    pub fn shape(&self) -> &[usize] {
        &self.inputs.shape
    }

    pub fn seed(&self) -> u64 {
        self.inputs.seed
    }

    pub fn device(&self) -> Device {
        self.device.0
    }

    /// Such as the name of the GPU.
    pub fn device_description(&self) -> &str {
        &self.device.1
    }

    /// `None` in the interpreter.
    pub fn plan(&self) -> Option<Plan> {
        self.plan
    }

    /// What the user may want to know, a sentence each, such as why a faster device was passed over.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn engine(&self) -> Option<&Engine> {
        if let Runner::Compiled(engine) = &self.runner { Some(engine) } else { None }
    }

    fn check_running(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn read_flat(&self, field: FieldId) -> Result<Array, Error> {
        self.check_running()?;
        match &self.runner {
            Runner::Reference(interpreter) => Ok(interpreter.read(field)),
            Runner::Compiled(engine) => Ok(engine.read(field)?),
        }
    }

    fn elements_of(&self, kind: usize) -> Result<Vec<usize>, Error> {
        let map = self.read_flat(FieldId::KIND)?;
        Ok((0..map.len()).filter(|&element| usize::from(map.bytes()[element]) == kind).collect())
    }
}
