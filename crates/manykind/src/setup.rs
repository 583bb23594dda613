//! Everything that is settled before a run, and the pipeline that starts it.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use manykind_ir::{FieldId, Inputs, Interpreter};
use manykind_plan::{Config, Problem, Target, Tuning};
use manykind_runtime::{Interpreted, Planner, Start, require_host_memory};

use crate::blow_up::Guard;
use crate::checkpoint::Resumed;
use crate::clock::keep_time;
use crate::error::unknown;
use crate::init_checks::{InitChecks, are_kinds};
use crate::labels::explain_fault;
use crate::options::INTERPRETER;
use crate::parameters::{self, Changes, Init, compiled};
use crate::simulation::{Compiled, Runner, Simulation};
use crate::{Array, Device, Error, Geometry, Math, Model, Plan, fields};

/// Fault records have room for indices below this.
const MAX_ELEMENTS: usize = 1 << 42;
const MAX_THREADS: usize = 4096;

pub(crate) type Opened = Arc<dyn manykind_runtime::Device>;

#[derive(Clone)]
#[must_use]
pub struct Setup {
    pub(crate) model: Model,
    /// The model with its compiled parameters filled in. Without this, the code suits any values of theirs.
    pub(crate) filled_in: Option<Model>,
    pub(crate) inputs: Inputs,
    pub(crate) changes: Changes,
    /// Whether `init` runs. It does not in a resumed run or a one-shot call.
    pub(crate) init: Init,
    nan_allowed: BTreeSet<String>,
    check_every: Option<NonZeroU64>,
    /// The map's shape and labels.
    map: Option<(Vec<usize>, Arc<Vec<u32>>)>,
    pub(crate) shape: Option<Vec<usize>>,
    pub(crate) geometry: Option<Geometry>,
    pub(crate) fields: Vec<(String, Array)>,
    pub(crate) resumed: Option<Resumed>,
    pub(crate) device: Option<Device>,
    pub(crate) plan: Option<Plan>,
    pub(crate) expected_steps: Option<u64>,
    pub(crate) math: Math,
    threads: Option<usize>,
    poison: bool,
    tuning: Option<usize>,
    gpu: usize,
    interrupt: Option<Arc<AtomicBool>>,
    /// The files that `manykind-io` has read for this run, and so must not overwrite, each with its flag.
    #[doc(hidden)]
    pub input_files: BTreeSet<(&'static str, PathBuf)>,
}

impl Setup {
    pub fn new(model: &Model) -> Self {
        Self {
            model: model.clone(),
            filled_in: None,
            inputs: Inputs::defaults(model.ir(), Vec::new()),
            changes: Changes::default(),
            init: Init::WillRun,
            nan_allowed: BTreeSet::new(),
            check_every: None,
            map: None,
            shape: None,
            geometry: None,
            fields: Vec::new(),
            resumed: None,
            device: None,
            plan: None,
            expected_steps: None,
            math: Math::default(),
            threads: None,
            poison: false,
            tuning: None,
            gpu: 0,
            interrupt: None,
            input_files: BTreeSet::new(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Gives the grid its shape, and each element its label: a whole number from 0 to 2^32 - 1, of any type.
    pub fn map(self, labels: &Array) -> Result<Self, Error> {
        if self.resumed.is_some() {
            return Err(Error::Input(
                "a resumed run takes its kinds from the checkpoint, not a map".to_owned(),
            ));
        }
        Ok(Self { map: Some((labels.shape().to_vec(), whole_labels(labels)?.into())), ..self })
    }

    /// The grid's shape and geometry, as far as they have been given.
    pub fn grid(&self) -> (Option<&[usize]>, Option<&Geometry>) {
        let of_map = self.map.as_ref().map(|map| &map.0[..]);
        (of_map.or(self.shape.as_deref()).or(self.model.shape()), self.geometry.as_ref())
    }

    /// For a resumed run: refuses to start unless the saved run can have started from this map.
    #[doc(hidden)]
    pub fn expect_map(mut self, labels: &Array) -> Result<Self, Error> {
        if let Some(resumed) = &mut self.resumed {
            resumed.expected_map = Some(whole_labels(labels)?.into());
        }
        Ok(self.shape(labels.shape()))
    }

    /// Lets these fields, parameters or totals gain NaNs and infinities, which otherwise end the run with [`Error::BlewUp`].
    pub fn allow_nan(mut self, fields: &[&str]) -> Result<Self, Error> {
        for &name in fields {
            if self.model.total_id(name).is_err() && !parameters::names(self.model.ir()).contains(&name) {
                self.model.field_id(name)?;
            }
            self.nan_allowed.insert(name.to_owned());
        }
        Ok(self)
    }

    /// The steps between checks for [`Error::BlewUp`]. Without this, they are too far apart to take any time.
    pub fn check_every(self, steps: NonZeroU64) -> Self {
        Self { check_every: Some(steps), ..self }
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

    /// Without this, the planner chooses.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// How many steps lie ahead. The planner spends up to a tenth of that time on trials. Without this, it is the
    /// model's `STEPS`.
    pub fn expected_steps(self, steps: u64) -> Self {
        Self { expected_steps: Some(steps), ..self }
    }

    pub fn math(self, math: Math) -> Self {
        Self { math, ..self }
    }

    /// For the CPU. Without this, one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets a parameter, or a column of a table, before `derive` and `init`. The start refuses a value that would be
    /// lost, or that would leave another stale.
    pub fn set(mut self, name: &str, value: Array) -> Result<Self, Error> {
        let value = parameters::by_element(self.model.ir(), name, self.grid().0, value);
        self.changes.set(&self.model, name, value)?;
        Ok(self)
    }

    /// As [`Setup::set`], from text such as `0.5`, `true`, `[1, 2, 3]` or the name of a variant.
    pub fn set_text(self, name: &str, value: &str) -> Result<Self, Error> {
        let value = self.model.parse_value(name, value)?;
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

    /// Gives a forced plan's kernels one of the other tunings that the planner might.
    #[doc(hidden)]
    pub fn retuned(self, choice: usize) -> Self {
        Self { tuning: Some(choice), ..self }
    }

    /// Runs on the CUDA device with this ordinal.
    #[doc(hidden)]
    pub fn gpu(self, ordinal: usize) -> Self {
        Self { device: Some(Device::Cuda), gpu: ordinal, ..self }
    }

    /// Once `flag` is set, whatever was started from this fails at its next compilation or batch of steps.
    #[doc(hidden)]
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: Some(flag), ..self }
    }

    /// Chooses a device and a plan, compiles, allocates and runs `init`.
    pub fn start(mut self) -> Result<Simulation, Error> {
        self.check()?;
        self.fill_in();
        let mut notes = Vec::new();
        let (device, opened) = self.open_device(&mut notes)?;
        let description =
            opened.as_ref().map_or_else(|| INTERPRETER.to_owned(), |opened| opened.description());
        let mut checks =
            InitChecks { model: self.model.clone(), math: self.math, device: opened.clone(), labels: None };
        if let Some(resumed) = &self.resumed {
            let kinds =
                || Ok(self.labels().unwrap_or_default().iter().map(|&kind| kind as u8).collect::<Vec<_>>());
            checks.labels = resumed.labels.clone();
            if let Some(labels) = &resumed.expected_map {
                checks.check_map(&resumed.inputs, labels, &kinds()?)?;
            }
            checks.recheck([&resumed.inputs, &*self.changes.at_start(&self.model, &self.inputs)?], kinds)?;
        }
        let mut runner = match opened {
            Some(opened) => self.compiled(&self.survey(opened)?)?,
            None => self.interpreter()?,
        };
        if let Some(labels) = self.labels().filter(|_| self.resumed.is_none()) {
            checks.keep(&self.inputs.shape, labels, || runner.kinds())?;
        }
        let guard = self.guard(&mut runner)?;
        Ok(Simulation::new(self, runner, (checks, guard), (device, description), notes))
    }

    fn guard(&self, runner: &mut Runner) -> Result<Guard, Error> {
        let mut guard = Guard::new(&self.model, &self.inputs.shape, &self.nan_allowed, self.check_every);
        let saved = |field| {
            let is_loaded = self.fields.iter().any(|load| load.0 == self.model.ir().field(field).leaf.name);
            self.resumed.as_ref().filter(|_| !is_loaded)?.not_finite.get(&field).copied()
        };
        guard.take_settings(&*self.changes.at_start(&self.model, &self.inputs)?);
        guard.take_state(
            runner.state_mut(),
            self.resumed.as_ref().map_or(0, |resumed| resumed.step),
            saved,
        )?;
        Ok(guard)
    }

    pub(crate) fn apply_changes(&mut self) -> Result<(), Error> {
        if !self.changes.is_applied() {
            let applied = self.changes.applied(&self.model, &self.inputs, self.init);
            let (changes, mut new) =
                applied.inspect_err(|_| self.changes.drop_refused(&self.model, &self.inputs))?;
            keep_time(&self.model, &self.inputs, &mut new, self.resumed.as_ref().map_or(0, |own| own.step));
            (self.changes, self.inputs) = (changes, new);
        }
        Ok(())
    }

    /// Settles the shape and the parameters, and refuses what cannot run anywhere.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.inputs.shape = self.checked_shape()?;
        self.apply_changes()
    }

    /// Makes constants of the compiled parameters. Headers and one-shot calls do not, so that they can take any later.
    pub(crate) fn fill_in(&mut self) {
        self.filled_in = self.model.compiled_for(&self.inputs);
    }

    pub(crate) fn problem(&self, target: Target) -> Problem {
        self.filled_in.as_ref().unwrap_or(&self.model).problem_for(self.math, target, &self.inputs)
    }

    pub(crate) fn problem_on(&self, device: &Opened) -> Problem {
        Problem { limits: device.limits(), ..self.problem(device.target()) }
    }

    /// Finds the kinds that the run starts with.
    pub(crate) fn survey(&self, device: Opened) -> Result<Start, Error> {
        let problem = self.problem_on(&device);
        self.plan.map_or(Ok(()), |plan| problem.check(plan.0))?;
        let mut start =
            Start::new(device, problem, self.inputs.clone(), self.labels()).map_err(self.describer())?;
        self.refuse_ignored_map(&start.map)?;
        (start.loads, start.poison) = (self.loads(&start.map)?, self.poison);
        start.totals = self.resumed.as_ref().map_or_else(Vec::new, |resumed| resumed.totals.clone());
        Ok(start)
    }

    pub(crate) fn planner(&self, device: &Opened) -> Planner {
        let expected = self.expected_steps.or(self.model.steps()).unwrap_or(0);
        let constants = self.filled_in.as_ref().map(|own| compiled::values(own.ir(), &self.inputs));
        Planner::new(&**device, &format!("{} {constants:?} {}", self.math, self.model.source()), expected)
    }

    fn compiled(&self, start: &Start) -> Result<Runner, Error> {
        let mut planner = self.planner(&start.device);
        let engine = match self.plan {
            Some(Plan(plan)) => {
                let mut config = Config::new(&start.problem, plan);
                self.tuning.into_iter().for_each(|choice| Tuning::vary(&mut config, &start.stats, choice));
                start.compile(config).and_then(|code| start.engine(code))
            }
            None => planner.start(start),
        };
        let engine = engine.map_err(self.describer())?;
        Ok(Runner::Compiled(Box::new(Compiled { engine, planner: self.plan.is_none().then_some(planner) })))
    }

    pub(crate) fn describer(&self) -> impl Fn(manykind_runtime::Error) -> Error {
        |cause| {
            let error = self.model.describe(cause, &self.inputs.shape);
            match self.labels().filter(|_| self.resumed.is_none()) {
                Some(labels) => explain_fault(error, &self.model, labels),
                None => error,
            }
        }
    }

    fn labels(&self) -> Option<&[u32]> {
        self.map.as_ref().map(|map| &map.1[..])
    }

    /// A map of zeros gives only a shape, and one that agrees with the kinds has lost nothing.
    fn refuse_ignored_map(&self, kinds: &[u8]) -> Result<(), Error> {
        let says_more = |labels: &[u32]| labels.iter().any(|&label| label != 0) && !are_kinds(labels, kinds);
        if self.model.reads_labels() || !self.labels().is_some_and(says_more) {
            return Ok(());
        }
        Err(Error::Input(
            "the map's labels would be ignored: the model's `init` never calls `at.label()`\n  = help: choose each element's kind from `at.label()` there, or remove `init` so that label n gives kind n. For the map's size alone, give a shape"
                .to_owned(),
        ))
    }

    fn loads(&self, kinds: &[u8]) -> Result<Vec<(FieldId, Arc<Array>)>, Error> {
        let load = |(name, values): &(String, Array)| {
            require_host_memory(values.bytes().len())?;
            fields::conform(&self.model, &self.inputs.shape, name, values.clone(), || Ok(kinds.to_vec()))
                .map(|(field, values)| (field, Arc::new(values)))
        };
        let restored = self.resumed.iter().flat_map(|resumed| &resumed.fields).cloned();
        restored.map(Ok).chain(self.fields.iter().map(load)).collect()
    }

    /// Whether it has been given anything that only `init` or a stored state could use.
    pub(crate) fn has_state(&self) -> bool {
        self.map.is_some() || !self.fields.is_empty()
    }

    pub(crate) fn open_device(&self, notes: &mut Vec<String>) -> Result<(Device, Option<Opened>), Error> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::Input(format!("the number of threads must be from 1 to {MAX_THREADS}")));
        }
        let open = |device: Device| device.open(self.threads, self.gpu, self.interrupt.clone());
        if let Some(device) = self.device {
            let opened = open(device)
                .map_err(|cause| Error::Device(format!("cannot use the device `{device}`: {cause}")))?;
            return Ok((device, opened));
        }
        for device in [Device::Cuda, Device::Cpu] {
            match open(device) {
                Ok(opened) => return Ok((device, opened)),
                Err(cause) => notes.push(format!("not using {device}: {cause}")),
            }
        }
        Ok((Device::Reference, None))
    }

    fn interpreter(&self) -> Result<Runner, Error> {
        if let Some(plan) = self.plan {
            return Err(Error::Input(format!(
                "the plan `{plan}` cannot be used: the interpreter has no plans"
            )));
        }
        require_host_memory(
            Interpreter::element_bytes(self.model.ir()).saturating_mul(self.inputs.elements()),
        )?;
        let interpreter = Interpreter::new(self.model.ir().clone(), &self.inputs, self.labels());
        let mut interpreter =
            interpreter.map_err(manykind_runtime::Error::Fault).map_err(self.describer())?;
        let kinds = interpreter.read(FieldId::KIND);
        self.refuse_ignored_map(kinds.bytes())?;
        for (field, values) in self.loads(kinds.bytes())? {
            interpreter.write(field, &values);
        }
        self.resumed.iter().for_each(|resumed| interpreter.totals.clone_from(&resumed.totals));
        Ok(Runner::Reference(Box::new(Interpreted::new(
            self.model.ir().clone(),
            interpreter,
            self.inputs.clone(),
        ))))
    }

    fn checked_shape(&self) -> Result<Vec<usize>, Error> {
        let (what, shape) =
            match (&self.map, self.shape.as_deref().or(self.model.shape().filter(|_| self.map.is_none()))) {
                (Some(map), Some(shape)) if map.0 != shape => {
                    let what = if self.resumed.is_some() { "saved run" } else { "map" };
                    return Err(Error::Input(format!("the {what} has the shape {:?}, not {shape:?}", map.0)));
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

fn whole_labels(map: &Array) -> Result<Vec<u32>, Error> {
    require_host_memory(map.len().saturating_mul(size_of::<u32>()))?;
    map.to_vec().map_err(|cause| Error::Input(format!("a map's labels are whole numbers from 0: {cause}")))
}
