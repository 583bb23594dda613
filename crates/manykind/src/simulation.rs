//! A running model.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Instant;

use manykind_ir::{FieldId, Inputs, Part};
use manykind_runtime::{Interpreted, Planned, Slabs, State};

use crate::blow_up::Guard;
use crate::clock::keep_time;
use crate::init_checks::InitChecks;
use crate::parameters::{Changes, Init, Setting, compiled};
use crate::processes::{Request, Role, Share, digest};
use crate::{Array, Device, Error, Geometry, Math, Model, Plan, Setup, fields};

pub(crate) enum Runner {
    Reference(Box<Interpreted>),
    Compiled(Box<Planned>),
    Split(Box<Slabs>),
}

impl Runner {
    fn state(&self) -> &dyn State {
        match self {
            Self::Reference(interpreted) => &**interpreted,
            Self::Compiled(compiled) => &compiled.engine,
            Self::Split(slabs) => &**slabs,
        }
    }

    /// Those of this process's rows.
    pub fn kinds(&self) -> Result<Vec<u8>, Error> {
        Ok(self.state().read_fields(&[FieldId::KIND])?.remove(0).into_bytes())
    }

    pub fn state_mut(&mut self) -> &mut dyn State {
        match self {
            Self::Reference(interpreted) => &mut **interpreted,
            Self::Compiled(compiled) => &mut compiled.engine,
            Self::Split(slabs) => &mut **slabs,
        }
    }

    fn planned(&self) -> Option<&Planned> {
        match self {
            Self::Reference(_) => None,
            Self::Compiled(compiled) => Some(compiled),
            Self::Split(slabs) => Some(slabs.middle()),
        }
    }

    /// It says whether the plan was chosen again.
    fn step(&mut self, first: u64, steps: u64) -> manykind_runtime::Result<bool> {
        match self {
            Self::Reference(interpreted) => interpreted.step(first, steps).map(|()| false),
            Self::Compiled(compiled) => compiled.step(first, steps),
            Self::Split(slabs) => slabs.step(first, steps),
        }
    }

    fn notes(&self, chose: &str) -> Vec<String> {
        let Some(Planned { engine, planner }) = self.planned() else { return Vec::new() };
        let by_lane: Vec<String> = engine.code().by_lane.iter().map(ToString::to_string).collect();
        let by_lane = (!by_lane.is_empty())
            .then(|| format!("these run lane by lane, not as vectors: {}", by_lane.join("; ")));
        let chosen = planner
            .as_ref()
            .map(|planner| format!("{chose} {} {}", engine.code().config.plan, planner.reason));
        chosen.into_iter().chain(by_lane).collect()
    }
}

/// A running model, from [`Setup::start`]. The state stays on the device between calls.
pub struct Simulation {
    model: Model,
    pub(crate) inputs: Inputs,
    pub(crate) changes: Changes,
    pub(crate) init_checks: InitChecks,
    pub(crate) guard: Guard,
    /// Whether the device has yet to be told of a change to `inputs`.
    is_stale: bool,
    math: Math,
    geometry: Option<Geometry>,
    pub(crate) runner: Runner,
    pub(crate) share: Share,
    pub(crate) role: Role,
    device: (Device, String),
    notes: Vec<String>,
    steps_done: u64,
    /// The control function that has ended the run.
    stopped: Option<usize>,
    /// What stopped the run. The state is then half-way through a step, and means nothing.
    failure: Option<Error>,
    /// As [`Setup::input_files`].
    #[doc(hidden)]
    pub input_files: BTreeSet<(&'static str, PathBuf)>,
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("model", &self.model)
            .field("shape", &self.shape())
            .field("device", &self.device())
            .field("steps_done", &self.steps_done)
            .finish_non_exhaustive()
    }
}

impl Simulation {
    pub(crate) fn new(
        Setup { model, inputs, changes, math, geometry, resumed, input_files, fields, .. }: Setup,
        runner: Runner,
        (init_checks, guard): (InitChecks, Guard),
        device: (Device, String),
        mut notes: Vec<String>,
    ) -> Self {
        notes.extend(runner.notes("chose"));
        let (steps_done, stopped) = resumed.map_or((0, None), |resumed| (resumed.step, resumed.stopped));
        let stopped = stopped.filter(|(_, then)| fields.is_empty() && then.settings().eq(inputs.settings()));
        Self {
            share: init_checks.share.clone(),
            role: Role::default(),
            model,
            inputs,
            changes,
            init_checks,
            guard,
            is_stale: false,
            math,
            geometry,
            runner,
            device,
            notes,
            steps_done,
            stopped: stopped.map(|own| own.0),
            failure: None,
            input_files,
        }
    }

    /// Runs this many more steps, and waits for them. After a fault, every use of the state returns it again.
    ///
    /// It ends early, as a success, if the model has [`Simulation::stopped`]. A run that blows up ends early with [`Error::BlewUp`]. Where calls are too short for each to pay for a check,
    /// a later one returns that, or else the first read of the field.
    pub fn step(&mut self, steps: u64) -> Result<(), Error> {
        self.advance(steps).and_then(|()| self.end_call())
    }

    /// A part of [`Simulation::step`], which checks only at the steps that are due. [`Simulation::end_call`] is the rest.
    #[doc(hidden)]
    pub fn advance(&mut self, steps: u64) -> Result<(), Error> {
        let _call = self.call(|| Request::Advance(steps))?;
        self.check_running()?;
        self.apply_changes()?;
        self.send_inputs()?;
        if self.guard.has_failed() {
            self.check_blow_up()?;
        }
        let (end, every) = (self.steps_done.saturating_add(steps), self.guard.every);
        while self.steps_done < end && self.stopped.is_none() {
            let (start, due) = (Instant::now(), every - self.steps_done % every);
            self.run(due.min(end - self.steps_done))?;
            self.guard.stepping += start.elapsed();
            if self.steps_done.is_multiple_of(every) || self.stopped.is_some() {
                self.check_blow_up()?;
            }
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn end_call(&mut self) -> Result<(), Error> {
        let _call = self.call(|| Request::EndCall)?;
        if self.as_the_first_has_it(self.guard.can_afford_check())? { self.check_blow_up() } else { Ok(()) }
    }

    /// As [`Simulation::check_blow_up`], unless that has failed already.
    #[doc(hidden)]
    pub fn check_unless_told(&mut self) -> Result<(), Error> {
        if self.guard.has_told() { Ok(()) } else { self.check_blow_up() }
    }

    /// Checks now, on the device, for [`Error::BlewUp`].
    pub fn check_blow_up(&mut self) -> Result<(), Error> {
        let _call = self.call(|| Request::CheckBlowUp)?;
        self.check_running()?;
        self.guard.check(self.runner.state_mut(), self.steps_done)
    }

    pub(crate) fn send_inputs(&mut self) -> manykind_runtime::Result<()> {
        if self.is_stale {
            self.runner.state_mut().set_inputs(self.inputs.clone())?;
        }
        self.is_stale = false;
        Ok(())
    }

    /// The control function that has returned `Flow::Stop`, if one has. Its step counts as done, and further steps do
    /// nothing until a parameter or a field is changed.
    pub fn stopped(&self) -> Option<&str> {
        self.stopping_control().map(|control| self.model.ir().controls[control].name.as_str())
    }

    pub(crate) fn stopping_control(&self) -> Option<usize> {
        let is_as_it_was = |own: Setting| self.changes.get(&self.inputs, own) == own.get(&self.inputs);
        self.stopped.filter(|_| Setting::all(self.model.ir()).all(is_as_it_was))
    }

    fn run(&mut self, steps: u64) -> Result<(), Error> {
        let (first, mut end) = (self.steps_done, self.steps_done.saturating_add(steps));
        let mut outcome = self.runner.step(first, steps).map(|has_chosen| {
            if has_chosen {
                let mut fresh = self.runner.notes("later, for the kinds as they then were, chose");
                fresh.retain(|note| !self.notes.contains(note));
                self.notes.extend(fresh);
            }
        });
        if let Err(manykind_runtime::Error::Fault(fault)) = &outcome
            && let Some((step, place)) = fault.during.filter(|_| Some(fault.site) == self.model.ir().stop)
            && let Part::Control(control) = self.model.ir().parts()[place]
        {
            (self.stopped, end, outcome) = (Some(control), step + 1, Ok(()));
        }
        for own in self.model.reads().changing.iter().filter(|_| outcome.is_ok()) {
            self.inputs.setting_mut(own.0).clone_from(own.get(self.runner.state().inputs()));
        }
        self.failure = outcome.err().map(|cause| self.model.describe(cause, &self.inputs.shape));
        self.steps_done = match &self.failure {
            None => end,
            Some(Error::Fault(fault)) => fault.step.unwrap_or(first),
            Some(Error::NotFinite(found)) => found.step.map_or(first, |step| step + 1),
            Some(_) => first,
        };
        self.check_running()
    }

    /// Takes the shape that [`Simulation::read`] gives or, for a private field, the grid's too.
    pub fn write(&mut self, field: &str, values: Array) -> Result<(), Error> {
        let _call = self.call(|| Request::Other(digest(&(field, &values))))?;
        self.check_running()?;
        let (id, values) =
            fields::conform(&self.model, &self.share, field, values.into(), || self.runner.kinds())?;
        self.runner.state_mut().write_field(id, &values)?;
        self.stopped = None;
        self.guard.take_field(self.runner.state_mut(), id, &values)
    }

    /// Changes a parameter, or a column of a table, for the steps to come. Nothing is recompiled.
    ///
    /// One that would be lost is refused at once. Others can be made in any order: the next step or checkpoint refuses
    /// them all if they fail an assertion of `derive` or `init`, or leave a parameter stale. Either way, the run can go
    /// on as it was.
    pub fn set(&mut self, name: &str, value: Array) -> Result<(), Error> {
        self.set_all([(name, value)])
    }

    /// As [`Simulation::set`] for each, or for none if one is refused.
    #[doc(hidden)]
    pub fn set_all<'a>(&mut self, values: impl IntoIterator<Item = (&'a str, Array)>) -> Result<(), Error> {
        let values = Vec::from_iter(values);
        let _call = self.call(|| Request::Other(digest(&values)))?;
        let (model, grid) = (self.model.ir(), Some(&self.inputs.shape[..]));
        let values = values
            .into_iter()
            .map(|(name, value)| (name, crate::parameters::by_element(model, name, grid, value)));
        self.changes.set_later(&self.model, &self.inputs, values)
    }

    /// What the changes since the last step lead to, if there are any.
    pub(crate) fn checked_changes(&self) -> Result<Option<(Changes, Inputs)>, Error> {
        if self.changes.is_applied() {
            return Ok(None);
        }
        let (changes, mut new) = self.changes.applied(&self.model, &self.inputs, Init::WillNotRun)?;
        keep_time(&self.model, &self.inputs, &mut new, self.steps_done);
        compiled::refuse_change(self.model.ir(), [&self.inputs, &new])?;
        let at_start =
            [self.changes.at_start(&self.model, &self.inputs)?, changes.at_start(&self.model, &new)?];
        self.init_checks.recheck([&at_start[0], &at_start[1]], || self.runner.kinds())?;
        Ok(Some((changes, new)))
    }

    #[doc(hidden)]
    pub fn apply_changes(&mut self) -> Result<(), Error> {
        let _call = self.call(|| Request::ApplyChanges)?;
        let checked =
            self.checked_changes().inspect_err(|_| self.changes.drop_refused(&self.model, &self.inputs));
        if let Some(new) = checked? {
            self.stopped = self.stopping_control();
            self.guard.take_settings(&*new.0.at_start(&self.model, &new.1)?);
            ((self.changes, self.inputs), self.is_stale) = (new, true);
        }
        Ok(())
    }

    /// The present value of a parameter, or of a column of a table.
    pub fn parameter(&self, name: &str) -> Result<Array, Error> {
        Ok(self.changes.get(&self.inputs, Setting::find(self.model.ir(), name)?).clone())
    }

    /// Those of a resumed run included. After a fault, the steps completed before it.
    pub fn steps_done(&self) -> u64 {
        self.steps_done
    }

    /// The grid's, with the last axis contiguous.
    pub fn shape(&self) -> &[usize] {
        &self.inputs.shape
    }

    /// See [`Setup::geometry`].
    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    /// That of the random numbers.
    pub fn seed(&self) -> u64 {
        self.inputs.seed
    }

    pub fn math(&self) -> Math {
        self.math
    }

    /// The one that it runs on, whether named or chosen.
    pub fn device(&self) -> Device {
        self.device.0
    }

    /// Such as the name of the GPU.
    pub fn device_description(&self) -> &str {
        &self.device.1
    }

    /// `None` in the interpreter. If kinds change, the planner may choose another as the run goes on. Each process has its own.
    pub fn plan(&self) -> Option<Plan> {
        self.runner.planned().map(|own| Plan(own.engine.code().config.plan))
    }

    /// What the user may want to know, a sentence each, such as why a faster device was passed over.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn check_tables(&self) -> Result<(), Error> {
        self.changes.check_tables(&self.model, &self.inputs)
    }

    fn check_running(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn state(&self) -> Result<&dyn State, Error> {
        self.check_running().map(|()| self.runner.state())
    }

    pub(crate) fn state_mut(&mut self) -> Result<&mut dyn State, Error> {
        self.check_running().map(|()| self.runner.state_mut())
    }
}
