//! Everything that is settled before a run.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use manykind_ir::{FieldId, Inputs, Interpreter};
use manykind_plan::{Config, Problem, Target, Tuning};
use manykind_runtime::{Interpreted, Planned, Planner, Splitting, Start, require_host_memory};

use crate::checkpoint::Resumed;
use crate::clock::keep_time;
use crate::error::unknown;
use crate::init_checks::are_kinds;
use crate::labels::explain_fault;
use crate::parameters::{self, Changes, Init, compiled};
use crate::processes::Share;
use crate::rows::{Labels, Rows, Values};
use crate::simulation::Runner;
use crate::{Array, Communicator, Device, Error, Geometry, Math, Model, Plan, fields};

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
    pub(crate) nan_allowed: BTreeSet<String>,
    pub(crate) check_every: Option<NonZeroU64>,
    pub(crate) map: Option<Labels>,
    pub(crate) shape: Option<Vec<usize>>,
    pub(crate) geometry: Option<Geometry>,
    pub(crate) fields: Vec<(String, Values)>,
    pub(crate) resumed: Option<Resumed>,
    pub(crate) device: Option<Device>,
    pub(crate) plan: Option<Plan>,
    pub(crate) expected_steps: Option<u64>,
    pub(crate) math: Math,
    threads: Option<usize>,
    pub(crate) poison: bool,
    tuning: Option<usize>,
    gpu: Option<usize>,
    pub(crate) communicator: Communicator,
    pub(crate) splitting: Splitting,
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
            gpu: None,
            communicator: Communicator::default(),
            splitting: Splitting::default(),
            interrupt: None,
            input_files: BTreeSet::new(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Gives the grid its shape, and each element its label: a whole number from 0 to 2^32 - 1, of any type.
    pub fn map(self, labels: &Array) -> Result<Self, Error> {
        self.with_map(Labels::new(labels)?)
    }

    #[doc(hidden)]
    pub fn map_in_parts(self, file: Arc<dyn Rows>) -> Result<Self, Error> {
        self.with_map(Labels::InParts(file))
    }

    fn with_map(self, labels: Labels) -> Result<Self, Error> {
        if self.resumed.is_some() {
            return Err(Error::Input(
                "a resumed run takes its kinds from the checkpoint, not a map".to_owned(),
            ));
        }
        Ok(Self { map: Some(labels), ..self })
    }

    /// The grid's shape and geometry, as far as they have been given.
    pub fn grid(&self) -> (Option<&[usize]>, Option<&Geometry>) {
        let of_map = self.map.as_ref().map(Labels::shape);
        (of_map.or(self.shape.as_deref()).or(self.model.shape()), self.geometry.as_ref())
    }

    /// For a resumed run: refuses to start unless the saved run can have started from the map of `other`.
    #[doc(hidden)]
    pub fn expect_map_of(mut self, other: Self) -> Self {
        let Some((resumed, labels)) = self.resumed.as_mut().zip(other.map) else { return self };
        let shape = resumed.expected_map.insert(labels).shape().to_vec();
        self.shape(&shape)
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
    pub fn load(self, name: &str, value: Array) -> Result<Self, Error> {
        if self.is_field(name)? { Ok(self.with_field(name, value.into())) } else { self.set(name, value) }
    }

    /// The same for a field that stays in its file.
    #[doc(hidden)]
    pub fn load_in_parts(self, name: &str, file: Arc<dyn Rows>) -> Result<Self, Error> {
        self.is_field(name).and(self.model.field_id(name))?;
        Ok(self.with_field(name, Values::InParts(file)))
    }

    fn with_field(mut self, name: &str, values: Values) -> Self {
        self.fields.push((name.to_owned(), values));
        self
    }

    /// If not, it is a parameter.
    fn is_field(&self, name: &str) -> Result<bool, Error> {
        let settings = parameters::names(self.model.ir());
        match (settings.contains(&name), self.model.field_id(name).is_ok()) {
            (true, true) => Err(Error::Input(format!(
                "`{name}` is both a field and a parameter: rename one in the model"
            ))),
            (true, false) => Ok(false),
            (false, true) => Ok(true),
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
        Self { device: Some(Device::Cuda), gpu: Some(ordinal), ..self }
    }

    /// Once `flag` is set, whatever was started from this fails at its next compilation or batch of steps.
    #[doc(hidden)]
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: Some(flag), ..self }
    }

    /// Shares the run among these processes, which must all have been given the same set-up. Only [`Setup::start`] heeds this.
    pub fn communicator(self, communicator: &Communicator) -> Self {
        Self { communicator: communicator.clone(), ..self }
    }

    /// Whether it is better given files than whole arrays.
    #[doc(hidden)]
    pub fn is_shared(&self) -> bool {
        self.communicator.size() > 1
    }

    /// Splits a small grid as a large one would be.
    #[doc(hidden)]
    pub fn splitting(self, splitting: Splitting) -> Self {
        Self { splitting, ..self }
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
    pub(crate) fn settle(&mut self) -> Result<(), Error> {
        self.inputs.shape = self.checked_shape()?;
        self.apply_changes()
    }

    /// The same for work that this process does alone, on the whole map.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.communicator = Communicator::default();
        self.settle()?;
        self.files_in_parts().try_for_each(|file| file.verify())?;
        let whole = self.labels_of(std::slice::from_ref(&(0..self.inputs.shape[0])))?;
        self.map = whole.map(|labels| Labels::Whole(self.inputs.shape.clone(), labels));
        Ok(())
    }

    pub(crate) fn labels_of(&self, runs: &[Range<usize>]) -> Result<Option<Arc<Vec<u32>>>, Error> {
        self.map.as_ref().map(|map| map.read(runs)).transpose()
    }

    pub(crate) fn files_in_parts(&self) -> impl Iterator<Item = &Arc<dyn Rows>> {
        let restored = self.resumed.iter().flat_map(|resumed| &resumed.fields).map(|own| &own.1);
        let fields = restored.chain(self.fields.iter().map(|own| &own.1));
        let map =
            self.map.iter().filter_map(|own| if let Labels::InParts(file) = own { Some(file) } else { None });
        map.chain(fields.filter_map(|own| if let Values::InParts(file) = own { Some(file) } else { None }))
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
        let share = Share::whole(&self.inputs.shape);
        self.refuse_ignored_map(&share, self.labels(), &start.map)?;
        (start.loads, start.poison) = (self.loads(&share, &start.map)?, self.poison);
        start.totals = self.resumed.as_ref().map_or_else(Vec::new, |resumed| resumed.totals.clone());
        Ok(start)
    }

    pub(crate) fn steps_ahead(&self) -> u64 {
        self.expected_steps.or(self.model.steps()).unwrap_or(0)
    }

    pub(crate) fn planner(&self, device: &Opened) -> Planner {
        self.planner_for(device, "", self.steps_ahead())
    }

    fn planner_for(&self, device: &Opened, context: &str, steps: u64) -> Planner {
        let constants = self.filled_in.as_ref().map(|own| compiled::values(own.ir(), &self.inputs));
        Planner::new(
            &**device,
            &format!("{context}{} {constants:?} {}", self.math, self.model.source()),
            steps,
        )
    }

    /// `context` is whatever else the choice of a plan depends on.
    pub(crate) fn planned(
        &self,
        start: &Start,
        context: &str,
        may_time: bool,
    ) -> manykind_runtime::Result<Planned> {
        let Some(Plan(plan)) = self.plan else {
            let mut planner =
                self.planner_for(&start.device, context, if may_time { self.steps_ahead() } else { 0 });
            return Ok(Planned { engine: planner.start(start)?, planner: may_time.then_some(planner) });
        };
        let mut config = Config::new(&start.problem, plan);
        self.tuning.into_iter().for_each(|choice| Tuning::vary(&mut config, &start.stats, choice));
        Ok(Planned { engine: start.engine(start.compile(config)?)?, planner: None })
    }

    pub(crate) fn describer(&self) -> impl Fn(manykind_runtime::Error) -> Error {
        |cause| {
            let error = self.model.describe(cause, &self.inputs.shape);
            match self.map.as_ref().filter(|_| self.resumed.is_none()) {
                Some(labels) => explain_fault(error, &self.model, labels.each()),
                None => error,
            }
        }
    }

    /// After [`Setup::check`].
    fn labels(&self) -> Option<&[u32]> {
        if let Some(Labels::Whole(_, labels)) = &self.map { Some(labels) } else { None }
    }

    /// A map of zeros gives only a shape, and one that agrees with the kinds has lost nothing.
    pub(crate) fn refuse_ignored_map(
        &self,
        share: &Share,
        labels: Option<&[u32]>,
        kinds: &[u8],
    ) -> Result<(), Error> {
        let Some(labels) = labels.filter(|_| !self.model.reads_labels()) else { return Ok(()) };
        if share.all(labels.iter().all(|&label| label == 0))? || share.all(are_kinds(labels, kinds))? {
            return Ok(());
        }
        Err(Error::Input(
            "the map's labels would be ignored: the model's `init` never calls `at.label()`\n  = help: choose each element's kind from `at.label()` there, or remove `init` so that label n gives kind n. For the map's size alone, give a shape"
                .to_owned(),
        ))
    }

    /// For the rows of `share`, which have these kinds.
    pub(crate) fn loads(&self, share: &Share, kinds: &[u8]) -> Result<Vec<(FieldId, Arc<Array>)>, Error> {
        let load = |name: &str, values: &Values| {
            fields::conform(&self.model, share, name, values.clone(), || Ok(kinds.to_vec()))
                .map(|(field, values)| (field, Arc::new(values)))
        };
        let restore = |(field, values): &(FieldId, Values)| match values {
            Values::Whole(values) if share.is_whole() => Ok((*field, values.clone())),
            _ => load(&self.model.ir().field(*field).leaf.name, values),
        };
        let restored = self.resumed.iter().flat_map(|resumed| &resumed.fields).map(restore);
        restored.chain(self.fields.iter().map(|(name, values)| load(name, values))).collect()
    }

    /// Whether it has been given anything that only `init` or a stored state could use.
    pub(crate) fn has_state(&self) -> bool {
        self.map.is_some() || !self.fields.is_empty()
    }

    pub(crate) fn open_device(&self, notes: &mut Vec<String>) -> Result<(Device, Option<Opened>), Error> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::Input(format!("the number of threads must be from 1 to {MAX_THREADS}")));
        }
        let processes = &self.communicator.0;
        let open = |device: Device| {
            device.open(
                self.threads.or(processes.threads),
                self.gpu.unwrap_or(processes.rank_on_host),
                self.interrupt.clone(),
            )
        };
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

    pub(crate) fn interpreter(&self) -> Result<Runner, Error> {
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
        let share = Share::whole(&self.inputs.shape);
        self.refuse_ignored_map(&share, self.labels(), kinds.bytes())?;
        for (field, values) in self.loads(&share, kinds.bytes())? {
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
                (Some(map), Some(shape)) if map.shape() != shape => {
                    let what = if self.resumed.is_some() { "saved run" } else { "map" };
                    return Err(Error::Input(format!(
                        "the {what} has the shape {:?}, not {shape:?}",
                        map.shape()
                    )));
                }
                (Some(map), _) => ("map", map.shape()),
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
