//! Everything that is settled before a run, and the pipeline that starts it.

use std::sync::Arc;

use manykind_ir::{Inputs, Interpreter};
use manykind_runtime::{Engine, host_memory};

use crate::error::unknown;
use crate::options::INTERPRETER;
use crate::parameters::{self, Setting};
use crate::simulation::{Runner, Simulation};
use crate::{Array, Device, Error, Math, Model, Plan};

/// Fault records have room for indices below this.
const MAX_ELEMENTS: usize = 1 << 42;
const MAX_THREADS: usize = 4096;

#[derive(Clone)]
#[must_use]
pub struct Setup {
    model: Model,
    inputs: Inputs,
    /// The map's shape and labels.
    map: Option<(Vec<usize>, Arc<[u32]>)>,
    shape: Option<Vec<usize>>,
    fields: Vec<(String, Array)>,
    device: Option<Device>,
    plan: Option<Plan>,
    math: Math,
    threads: Option<usize>,
    poison: bool,
}

impl Setup {
    pub fn new(model: &Model) -> Self {
        Self {
            model: model.clone(),
            inputs: Inputs::defaults(model.ir(), Vec::new()),
            map: None,
            shape: None,
            fields: Vec::new(),
            device: None,
            plan: None,
            math: Math::default(),
            threads: None,
            poison: false,
        }
    }

    /// Gives the grid its shape, and each element its label: a whole number from 0 to 2^32 - 1, of any type.
    pub fn map(self, labels: &Array) -> Result<Self, Error> {
        let values = labels
            .to_vec::<u32>()
            .map_err(|cause| Error::Input(format!("a map's labels are whole numbers from 0: {cause}")))?;
        Ok(Self { map: Some((labels.shape().to_vec(), values.into())), ..self })
    }

    /// Without this or a map, the shape is the model's `SHAPE`.
    pub fn shape(self, shape: &[usize]) -> Self {
        Self { shape: Some(shape.to_vec()), ..self }
    }

    pub fn seed(mut self, seed: u64) -> Self {
        self.inputs.seed = seed;
        self
    }

    /// Without this: CUDA, else the CPU, else the interpreter.
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    pub fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    pub fn math(self, math: Math) -> Self {
        Self { math, ..self }
    }

    /// For the CPU. Without this, one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets a parameter, or a column of a table, before `init`.
    pub fn set(mut self, name: &str, value: Array) -> Result<Self, Error> {
        Setting::find(self.model.ir(), name)?.set(self.model.ir(), &mut self.inputs, value)?;
        Ok(self)
    }

    /// As [`Setup::set`], from text such as `0.5`, `true`, `[1, 2, 3]` or the name of a variant.
    pub fn set_text(self, name: &str, value: &str) -> Result<Self, Error> {
        let value = Setting::find(self.model.ir(), name)?.parse(self.model.ir(), value)?;
        self.set(name, value)
    }

    /// As [`Setup::set`] for a parameter or a table, and as [`Simulation::write`] after `init` for a field.
    pub fn load(mut self, name: &str, value: Array) -> Result<Self, Error> {
        let settings = parameters::names(self.model.ir());
        match (settings.contains(&name), self.model.field_id(name).is_ok()) {
            (true, true) => Err(Error::Input(format!(
                "`{name}` is both a field and a parameter: rename one in the model"
            ))),
            (true, false) => self.set(name, value),
            (false, true) => {
                self.fields.push((name.to_owned(), value));
                Ok(self)
            }
            (false, false) => {
                let fields = self.model.ir().fields.iter().map(|field| field.leaf.name.as_str());
                Err(unknown("field or parameter", name, &fields.chain(settings).collect::<Vec<_>>()))
            }
        }
    }

    /// Fills all storage with NaN before `init`, so that a read of unused storage shows.
    #[doc(hidden)]
    pub fn poison(self) -> Self {
        Self { poison: true, ..self }
    }

    /// Chooses a device and a plan, compiles, allocates and runs `init`.
    pub fn start(mut self) -> Result<Simulation, Error> {
        self.inputs.shape = self.checked_shape()?;
        parameters::check_tables(self.model.ir(), &self.inputs)?;
        let (model, inputs, labels) = (&self.model, &self.inputs, self.map.as_ref().map(|map| &*map.1));
        let mut notes = Vec::new();
        let (device, opened) = self.open_device(&mut notes)?;
        let description =
            opened.as_ref().map_or_else(|| INTERPRETER.to_owned(), |opened| opened.description());

        let (runner, plan) = match opened {
            Some(opened) => {
                let largest = inputs.columns.iter().map(Array::len).fold(inputs.elements(), usize::max);
                let blueprint = model.blueprint(self.plan, self.math, opened.target(), largest)?;
                let plan = Plan(blueprint.plan);
                (
                    Engine::start(opened, blueprint, inputs.clone(), labels, self.poison)
                        .map(|engine| Runner::Compiled(Box::new(engine))),
                    Some(plan),
                )
            }
            None => (self.interpreter(labels)?, None),
        };
        let runner = runner.map_err(|cause| model.describe(cause, &inputs.shape))?;
        if let Runner::Compiled(engine) = &runner
            && !engine.by_lane().is_empty()
        {
            let list: Vec<String> = engine.by_lane().iter().map(ToString::to_string).collect();
            notes.push(format!("these run lane by lane, not as vectors: {}", list.join("; ")));
        }
        let mut simulation =
            Simulation::new(self.model, self.inputs, runner, (device, description), plan, notes);
        self.fields.into_iter().try_for_each(|(name, values)| simulation.write(&name, values))?;
        Ok(simulation)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// A run of another model on the same device and threads.
    pub(crate) fn beside(&self, model: &Model) -> Self {
        Self { device: self.device, threads: self.threads, ..Self::new(model) }
    }

    pub(crate) fn open_device(
        &self,
        notes: &mut Vec<String>,
    ) -> Result<(Device, Option<Box<dyn manykind_runtime::Device>>), Error> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::Input(format!("the number of threads must be from 1 to {MAX_THREADS}")));
        }
        if let Some(device) = self.device {
            let opened = device
                .open(self.threads)
                .map_err(|cause| Error::Device(format!("cannot use the device `{device}`: {cause}")))?;
            return Ok((device, opened));
        }
        for device in [Device::Cuda, Device::Cpu] {
            match device.open(self.threads) {
                Ok(opened) => return Ok((device, opened)),
                Err(cause) => notes.push(format!("not using {device}: {cause}")),
            }
        }
        Ok((Device::Reference, None))
    }

    fn interpreter(&self, labels: Option<&[u32]>) -> Result<manykind_runtime::Result<Runner>, Error> {
        if let Some(plan) = self.plan {
            return Err(Error::Input(format!(
                "the plan `{plan}` cannot be used: the interpreter has no plans"
            )));
        }
        let (needed, free) = (
            Interpreter::element_bytes(self.model.ir()).saturating_mul(self.inputs.elements()),
            host_memory(),
        );
        if needed > free {
            return Ok(Err(manykind_runtime::Error::Memory { needed, free, device: "host" }));
        }
        Ok(Interpreter::new(self.model.ir().clone(), &self.inputs, labels)
            .map(Runner::Reference)
            .map_err(manykind_runtime::Error::Fault))
    }

    fn checked_shape(&self) -> Result<Vec<usize>, Error> {
        let (what, shape) =
            match (&self.map, self.shape.as_deref().or(self.model.shape().filter(|_| self.map.is_none()))) {
                (Some(map), Some(shape)) if map.0 != shape => {
                    return Err(Error::Input(format!("the map has the shape {:?}, not {shape:?}", map.0)));
                }
                (Some(map), _) => ("map", &map.0[..]),
                (None, Some(shape)) => ("shape", shape),
                (None, None) => {
                    return Err(Error::Input(
                        "the grid has no shape: give a map or a shape, or add `pub const SHAPE` to the model"
                            .to_owned(),
                    ));
                }
            };
        let axes = self.model.dimensions();
        let elements = shape.iter().fold(1, |elements: usize, &extent| elements.saturating_mul(extent));
        let problem = if axes.map_or(!(1..=3).contains(&shape.len()), |axes| axes != shape.len()) {
            let wanted = axes.map_or_else(|| "1, 2 or 3".to_owned(), |axes| axes.to_string());
            format!(
                "has {} dimensions, but the model has {wanted}\n  = help: use a {what} of that rank, or change the number in the model's `Place` and `Site`",
                shape.len()
            )
        } else if shape.iter().any(|extent| !(1..1 << 31).contains(extent)) {
            "has an axis that is not from 1 to 2^31 - 1".to_owned()
        } else if elements >= MAX_ELEMENTS {
            "has more than the limit of 2^42 elements".to_owned()
        } else {
            return Ok(shape.to_vec());
        };
        Err(Error::Input(format!("the {what} {shape:?} {problem}")))
    }
}
