//! A state on a device, and the code that steps it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Instant;

use manykind_codegen::Command;
use manykind_ir::{Array, FieldId, Inputs, Part, Slot, Tabulation};
use manykind_plan::{Buffer, Config, Job, KindStats, Schedule, Work};

use crate::device::{Device, Memory, Operation, Recording};
use crate::reductions::{self, Reductions, StateAt};
use crate::resources::{Pass, Resources};
use crate::view::{StridedView, Window};
use crate::{Code, Error, Result, fields};

/// A faulted run wastes at most this many recordings before the host looks.
const RECORDINGS_PER_WAIT: u64 = 256;

/// Its number of steps, whether it starts after an odd number of passes, the reductions that it holds, and the first
/// command that it runs. One of no steps ends at the next pause.
type RecordingKey = (u64, bool, Option<u64>, usize);

pub struct Engine {
    // Dropped in this order: a recording waits for its launches, before their memory goes.
    recordings: HashMap<RecordingKey, (Box<dyn Recording>, u64)>,
    pub(crate) reductions: Reductions,
    pub(crate) code: Code,
    pub(crate) resources: Resources,
    pub(crate) device: Arc<dyn Device>,
    passes_run: u64,
    /// The commands of the next step that [`Engine::run_before`] has run.
    commands_run: usize,
    /// In a slab: the elements that are not halo, and the first one's index in the grid.
    pub(crate) own: Option<(Window, usize)>,
}

/// A copy of the state, on the device.
pub(crate) struct Snapshot(Vec<(Buffer, Box<dyn Memory>)>);

fn duplicate<'a>(buffers: impl Iterator<Item = (Buffer, &'a dyn Memory)>) -> Result<Snapshot> {
    buffers.map(|(buffer, memory)| Ok((buffer, memory.duplicate()?))).collect::<Result<_>>().map(Snapshot)
}

impl Engine {
    pub(crate) fn new(device: Arc<dyn Device>, code: Code, resources: Resources) -> Self {
        Self {
            recordings: HashMap::new(),
            reductions: Reductions::default(),
            code,
            resources,
            device,
            passes_run: 0,
            commands_run: 0,
            own: None,
        }
    }

    /// For one-shot calls, each of which lends it the regions of a state.
    pub(crate) fn empty(
        device: Arc<dyn Device>,
        config: Config,
        inputs: Inputs,
        stats: KindStats,
    ) -> Result<Self> {
        let schedule = Schedule::new(&config, &stats);
        let code = Code::new(&*device, config, &schedule)?;
        let resources = Resources::new(&*device, &code.config, inputs, stats)?;
        Ok(Self::new(device, code, resources))
    }

    /// Gives it the buffers that its steps need, and no others. Those that are large enough stay.
    pub(crate) fn provide_for_steps(&mut self) -> Result<()> {
        self.recordings.clear();
        self.resources.keep_only(&self.code.plan.step_buffers);
        self.resources.provide(&*self.device, &self.code.plan.step_buffers, 0).map(drop)
    }

    /// Makes it ready to step from the state in its regions.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        self.provide_for_steps()?;
        self.code.run(&[&self.code.plan.prepare[..], &self.code.plan.tabulate].concat(), &mut self.resources)
    }

    /// Runs `steps` steps, of which the first has the number `first`, and waits for them. It is for timing, so
    /// `Flow::Stop` does nothing.
    pub fn step(&mut self, first: u64, steps: u64) -> Result<()> {
        self.advance(first, steps, false)
    }

    /// The same for a run, with the samples and checks that have been asked for. `Flow::Stop` ends it with
    /// [`manykind_ir::Model::stop`], and leaves it fit to go on.
    pub fn step_watched(&mut self, first: u64, steps: u64) -> Result<()> {
        let outcome = reductions::step_watched(self, first, steps);
        match &outcome {
            Err(Error::Fault(fault)) if Some(fault.site) == self.code.config.model.stop => {
                self.resources.forget_fault()?
            }
            Err(_) => return outcome,
            Ok(()) => {}
        }
        self.resources.fetch_settings(&self.code.config).and(outcome)
    }

    /// Trials are not watched, since their steps are taken back.
    pub(crate) fn advance(&mut self, first: u64, steps: u64, is_watched: bool) -> Result<()> {
        let (plan, watching) = (&self.code.plan, self.reductions.launches_per_step());
        let (longest, has_work) =
            (plan.longest_recording(watching), plan.step_launches().count() > 0 || watching > 0);
        let (mut done, mut replays, can_stop) =
            (0, 0u64, is_watched && self.code.config.model.stop.is_some());
        self.resources.ignore_stop(&self.code.config, !is_watched)?;
        while done < steps && has_work {
            self.device.check_interrupt()?;
            // Powers of two keep the recordings few.
            let length = 1 << longest.min(steps - done).ilog2();
            self.resources.set_step(first + done)?;
            self.replay(length, self.reductions.due(first + done, length).filter(|_| is_watched))?;
            (done, replays) = (done + length, replays + 1);
            if can_stop || replays.is_multiple_of(RECORDINGS_PER_WAIT) {
                self.resources.wait()?;
            }
        }
        self.commands_run = 0;
        self.resources.wait()
    }

    /// Starts the step with this number, up to a part of it or else to its end. Further calls go on from there, and
    /// then [`Engine::step_watched`] must finish that one step.
    pub(crate) fn run_before(&mut self, step: u64, part: Option<Part>) -> Result<()> {
        let starts = |command: &Command| match (command, part) {
            (Command::Launch(Work::Pass, _), Some(Part::Phase(_))) => true,
            (&Command::Launch(Work::Phase(own), _), _) => part == Some(Part::Phase(own)),
            (&Command::Launch(Work::Control(own), _), _) => part == Some(Part::Control(own)),
            _ => false,
        };
        let Self { code, resources, recordings, .. } = self;
        let end = code.plan.step.iter().position(starts).unwrap_or(code.plan.step.len());
        let (commands, key) =
            (&code.plan.step[self.commands_run..end], (0, self.passes_run % 2 == 1, None, self.commands_run));
        if commands.is_empty() {
            return Ok(());
        }
        resources.ignore_stop(&code.config, false)?;
        resources.set_step(step)?;
        match recordings.entry(key) {
            Entry::Occupied(_) => resources.swap(commands),
            Entry::Vacant(new) => {
                new.insert((code.kernels.record(resources.bind(commands, Pass::FIRST))?, 0));
            }
        }
        self.commands_run = end;
        // SAFETY: as in `replay`.
        unsafe { recordings[&key].0.replay() }
    }

    /// Where the elements that it does not merely copy have `slot`.
    pub(crate) fn own_views(&self, slot: Slot) -> Vec<StridedView> {
        let views = StridedView::all_of(&self.code.config, self.stats(), slot).into_iter();
        views.filter_map(|view| self.own.as_ref().map_or(Some(view), |own| view.within(&own.0))).collect()
    }

    /// Its own index for an element of the grid, if it has the element.
    pub(crate) fn own_element(&self, element: usize) -> Option<usize> {
        let Some((Window { elements, .. }, first)) = &self.own else { return Some(element) };
        elements.clone().nth(element.checked_sub(*first)?)
    }

    pub(crate) fn forget_recordings(&mut self) {
        self.recordings.clear();
    }

    fn replay(&mut self, steps: u64, due: Option<u64>) -> Result<()> {
        // Two passes put every buffer back, so the parity tells which are current.
        let key = (steps, self.passes_run % 2 == 1, due, self.commands_run);
        if !self.recordings.contains_key(&key) {
            let recorded = self.record(steps, due)?;
            self.recordings.insert(key, recorded);
        }
        let (recording, passes) = &self.recordings[&key];
        // SAFETY: the addresses were taken from `self.resources` with the buffers in the order that they have now, and
        // recordings are dropped whenever any memory is replaced. Reads and writes wait for launches.
        unsafe { recording.replay() }?;
        if passes % 2 == 1 {
            self.resources.swap(&self.code.plan.step[self.commands_run..]);
        }
        self.passes_run += passes;
        Ok(())
    }

    /// Gives the number of its passes too. It leaves the buffers in their order.
    fn record(&mut self, steps: u64, due: Option<u64>) -> Result<(Box<dyn Recording>, u64)> {
        let (mut operations, mut done, mut passes) = (Vec::new(), 0, 0);
        let mut outcome = Ok(());
        while done < steps && outcome.is_ok() {
            let most = (steps - done).min(self.code.plan.steps_per_pass);
            let length = due.map_or(most, |due| self.reductions.steps_in_pass(self, due >> done, most));
            outcome =
                self.add_pass(&mut operations, Pass { step_offset: done, steps: length, picks: None }, due);
            (done, passes) = (done + length, passes + 1);
        }
        if passes % 2 == 1 {
            self.resources.swap(&self.code.plan.step[self.commands_run..]);
        }
        outcome.and_then(|()| Ok((self.code.kernels.record(operations)?, passes)))
    }

    /// A sample within the pass comes from a partial pass up to it, which the whole one then overwrites.
    fn add_pass(&mut self, operations: &mut Vec<Operation>, pass: Pass, due: Option<u64>) -> Result<()> {
        let Self { code, resources, reductions, device, .. } = self;
        let mut outcome = Ok(());
        for steps in 1..=pass.steps {
            let (end, is_last) = (pass.step_offset + steps, steps == pass.steps);
            let is_sampled = due.is_some_and(|due| due >> (end - 1) & 1 == 1);
            if is_last {
                operations.extend(resources.bind(&code.plan.step[self.commands_run..], pass));
            } else if is_sampled {
                let partial = Pass { steps, picks: reductions.picks(), ..pass };
                operations.extend(resources.bind(code.plan.partial.as_slice(), partial));
                resources.swap(&code.plan.step);
            } else {
                continue;
            }
            if due.is_some() {
                let launches =
                    reductions.launches(&StateAt::new(&**device, code, resources, end), is_sampled);
                outcome = outcome.and(launches.map(|launches| operations.push(Operation::Launch(launches))));
            }
            if !is_last {
                resources.swap(&code.plan.step);
            }
        }
        outcome
    }

    /// Gives `part` each command of the step with this number, to run.
    fn step_in_parts(
        &mut self,
        step: u64,
        mut part: impl FnMut(&mut Self, Command) -> Result<()>,
    ) -> Result<()> {
        self.resources.set_step(step)?;
        self.resources.ignore_stop(&self.code.config, true)?;
        self.code.plan.step.clone().into_iter().try_for_each(|command| part(self, command))?;
        self.passes_run += 1;
        Ok(())
    }

    /// Runs the step with this number a launch at a time, and gives the seconds of each.
    pub(crate) fn profile(&mut self, step: u64) -> Result<Vec<(Job, f64)>> {
        let mut times = Vec::new();
        self.step_in_parts(step, |Self { code, resources, .. }, command| {
            let Command::Launch(work, launches) = command else { return code.run(&[command], resources) };
            for launch in launches {
                let job = code.jobs[launch.entry].clone();
                let recording = code
                    .kernels
                    .record(resources.bind(&[Command::Launch(work, vec![launch])], Pass::FIRST))?;
                let start = Instant::now();
                // SAFETY: the addresses have just been taken from `resources`, and the next line waits for the work.
                unsafe { recording.replay() }?;
                resources.wait()?;
                times.push((job, start.elapsed().as_secs_f64()));
            }
            Ok(())
        })?;
        Ok(times)
    }

    /// Runs the step with this number, and shows `look` the state before each phase.
    pub fn step_by_phase(
        &mut self,
        step: u64,
        mut look: impl FnMut(&Self, usize) -> Result<()>,
    ) -> Result<()> {
        self.step_in_parts(step, |engine, command| {
            if let Command::Launch(Work::Phase(phase), _) = command {
                engine.resources.fetch_settings(&engine.code.config)?;
                look(engine, phase)?;
            }
            engine.code.run(&[command], &mut engine.resources)
        })
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        let all = self.resources.buffers.iter().map(|(buffer, memory)| (*buffer, &**memory));
        duplicate(all.filter(|(buffer, _)| self.resources.is_state(*buffer)))
    }

    /// Goes on from `state`, or from where it is, under another method. Kinds must be able to change, since fixed
    /// lists are not made again, and the layout must stay.
    pub(crate) fn redispatch(
        &mut self,
        config: Config,
        stats: &KindStats,
        state: Option<&Snapshot>,
    ) -> Result<()> {
        self.recordings.clear();
        let running = &self.code.config;
        if (config.plan, &config.tunings) != (running.plan, &running.tunings) {
            let schedule = Schedule::new(&config, stats);
            self.code = Code::new(&*self.device, config, &schedule)?;
        }
        if let Some(Snapshot(regions)) = state {
            self.resources.free_regions();
            let copies = duplicate(regions.iter().map(|(buffer, memory)| (*buffer, &**memory)))?;
            self.resources.buffers.extend(copies.0);
            self.resources.forget_fault()?;
        }
        self.resources.stats = stats.clone();
        self.prepare()
    }

    /// It says whether the tabulations must be filled again.
    pub(crate) fn replace_inputs(&mut self, inputs: Inputs) -> Result<bool> {
        if !inputs.columns.iter().all(|column| self.code.config.can_index(column.len())) {
            return Err(Error::Device(
                "a table can only grow past 2^31 values before the run starts".to_owned(),
            ));
        }
        let mut followed = self.code.config.program.tabulations.iter().flat_map(Tabulation::parameters);
        let is_stale =
            followed.any(|own| inputs.params[own.index()] != self.resources.inputs.params[own.index()]);
        if self.resources.set_inputs(&*self.device, &self.code.config, inputs)? {
            self.recordings.clear();
        }
        Ok(is_stale)
    }

    /// The components of `field`, for each element that has it, in grid order.
    pub fn read(&self, field: FieldId) -> Result<Array> {
        Ok(fields::read(self, &[field])?.remove(0))
    }

    /// What the host needs to read these fields together. If kinds change, it goes by their last count.
    pub fn bytes_to_read(&self, fields: &[FieldId]) -> usize {
        let (model, stats) = (&self.code().config.model, self.stats());
        let bytes = |&id: &FieldId| {
            let field = model.field(id);
            let rows = field.owner.map_or(stats.elements(), |kind| stats.counts[kind]);
            rows * field.leaf.components() * field.leaf.ty.size()
        };
        let is_by_kind = fields.iter().any(|&id| model.field(id).owner.is_some());
        fields.iter().map(bytes).sum::<usize>() + usize::from(is_by_kind) * stats.elements()
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    pub fn stats(&self) -> &KindStats {
        &self.resources.stats
    }

    /// The bytes of device memory that the state and its index lists take.
    pub fn memory(&self) -> usize {
        self.resources.bytes()
    }
}
