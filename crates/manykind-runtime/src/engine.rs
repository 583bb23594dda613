//! Runs a blueprint on a device: finds the kinds, allocates, runs `init`, and replays steps.

use std::collections::HashMap;

use manykind_codegen::{ByLane, Entry, generate};
use manykind_ir::{Array, FieldId, Inputs};
use manykind_plan::{Blueprint, Census, ControlBlock, Domain, Job, Work, capacity};

use crate::device::{Device, Kernels, Launch, Recording};
use crate::fields::Fields;
use crate::resources::Resources;
use crate::{Error, Result};

/// One recording holds up to this many steps, and about this many launches.
const MAX_RECORDED_STEPS: u64 = 64;
const MAX_RECORDED_LAUNCHES: u64 = 512;
/// A faulted run wastes at most this many recordings before the host looks.
const RECORDINGS_PER_WAIT: u64 = 256;

/// Compiled jobs, by stage.
struct Code {
    stages: Vec<Vec<(Job, usize)>>,
    entries: Vec<Entry>,
    kernels: Box<dyn Kernels>,
    by_lane: Vec<ByLane>,
}

impl Code {
    fn new(device: &dyn Device, blueprint: &Blueprint, stages: Vec<Vec<Job>>) -> Result<Self> {
        let sources = generate(blueprint, &stages.concat(), false)?;
        let mut entries = 0..;
        let stages = stages.into_iter().map(|jobs| jobs.into_iter().zip(&mut entries).collect()).collect();
        let applies = |by_lane: &ByLane| device.vectors().is_some_and(|vectors| by_lane.applies_to(vectors));
        let by_lane = sources.by_lane.iter().copied().filter(applies).collect();
        Ok(Self { stages, kernels: device.load(&sources)?, entries: sources.entries, by_lane })
    }

    fn launches(
        &self,
        stage: usize,
        blueprint: &Blueprint,
        resources: &Resources,
        census: &Census,
        step_offset: u64,
    ) -> Vec<Launch> {
        let launch = |(job, entry): &(Job, usize)| {
            let count = if let Domain::Kind(kind) = job.domain {
                census.counts[kind]
            } else {
                resources.inputs.elements()
            };
            let word = |&argument| resources.word(blueprint, argument, job.domain, count, step_offset);
            Launch { entry: *entry, words: self.entries[*entry].arguments.iter().map(word).collect(), count }
        };
        self.stages[stage].iter().map(launch).collect()
    }

    /// Runs the first stage, and waits for it.
    fn run_once(&self, blueprint: &Blueprint, resources: &mut Resources, census: &Census) -> Result<()> {
        let recording = self.kernels.record(vec![self.launches(0, blueprint, resources, census, 0)])?;
        // SAFETY: the words have just been taken from `resources`, which is borrowed until the work has ended.
        unsafe { recording.replay() }?;
        resources.wait(blueprint)
    }
}

pub struct Engine {
    // Dropped in this order: a recording waits for its launches, before their memory goes.
    /// By their number of steps, and by whether they start after an odd number.
    recordings: HashMap<(u64, bool), Box<dyn Recording>>,
    /// `init`, and then each phase.
    code: Code,
    resources: Resources,
    device: Box<dyn Device>,
    blueprint: Blueprint,
    census: Census,
    steps_run: u64,
}

impl Engine {
    /// With `poison`, storage starts as NaN, so that a read of what nothing wrote shows.
    pub fn start(
        device: Box<dyn Device>,
        blueprint: Blueprint,
        inputs: Inputs,
        labels: Option<&[u32]>,
        poison: bool,
    ) -> Result<Self> {
        let (elements, kinds) = (inputs.elements(), blueprint.model.kinds.len());
        let least =
            (0..kinds).map(|kind| blueprint.storage.bytes(&Census::only(kind, kinds, elements))).min();
        device.require_memory(least.unwrap_or(0).saturating_add(labels.map_or(0, size_of_val)))?;

        let mut resources = Resources::new(&*device, &blueprint, inputs, labels)?;
        let map = classify(&*device, &blueprint, &mut resources)?;
        let census = Census::of(&map, kinds);
        let schedule = blueprint.schedule(&census);
        let listed = |jobs: &[Vec<Job>]| -> Vec<bool> {
            (0..kinds).map(|kind| jobs.iter().flatten().any(|job| job.domain == Domain::Kind(kind))).collect()
        };
        let lists = listed(&schedule);
        let list_bytes = if lists.contains(&true) { capacity(elements) * blueprint.index.size() } else { 0 };
        device.require_memory(blueprint.storage.bytes(&census) + list_bytes)?;

        let code = Code::new(&*device, &blueprint, schedule)?;
        resources.make_lists(&*device, &blueprint, &map, &census, &lists)?;
        for region in &blueprint.storage.regions {
            resources.regions.push(vec![
                device.allocate(region.size(region.elements(&census)), if poison { 0xff } else { 0 })?,
            ]);
        }
        code.run_once(&blueprint, &mut resources, &census)?;
        resources.labels = None;
        for (buffers, _) in resources
            .regions
            .iter_mut()
            .zip(&blueprint.storage.regions)
            .filter(|(_, region)| region.doubled.is_some())
        {
            buffers.push(buffers[0].duplicate()?);
        }
        for (kind, list) in resources.lists.iter_mut().enumerate() {
            let uses_list = |(job, entry): &(Job, usize)| {
                job.domain == Domain::Kind(kind) && code.entries[*entry].uses_list()
            };
            list.take_if(|_| !code.stages[1..].iter().flatten().any(uses_list));
        }
        Ok(Self { recordings: HashMap::new(), code, resources, device, blueprint, census, steps_run: 0 })
    }

    /// Runs `steps` steps, of which the first has the number `first`, and waits for them.
    pub fn step(&mut self, first: u64, steps: u64) -> Result<()> {
        let launches = self.code.stages[1..].iter().map(|stage| stage.len() as u64).sum::<u64>();
        let longest = (MAX_RECORDED_LAUNCHES / launches.max(1)).clamp(1, MAX_RECORDED_STEPS);
        let (mut done, mut replays) = (0, 0u64);
        while done < steps && launches > 0 {
            // Powers of two keep the recordings few.
            let length = 1 << longest.min(steps - done).ilog2();
            self.resources.control.write(ControlBlock::STEP, &(first + done).to_le_bytes())?;
            self.replay(length)?;
            (done, replays) = (done + length, replays + 1);
            if replays.is_multiple_of(RECORDINGS_PER_WAIT) {
                self.resources.wait(&self.blueprint)?;
            }
        }
        self.resources.wait(&self.blueprint)
    }

    fn replay(&mut self, steps: u64) -> Result<()> {
        // Two steps flip each buffer an even number of times, so the parity tells which are current.
        let key = (steps, self.steps_run % 2 == 1);
        if !self.recordings.contains_key(&key) {
            let mut stages = Vec::new();
            for step in 0..steps.next_multiple_of(2) {
                for phase in 0..self.blueprint.model.phases.len() {
                    stages.extend((step < steps).then(|| {
                        self.code.launches(1 + phase, &self.blueprint, &self.resources, &self.census, step)
                    }));
                    self.resources.flip(&self.blueprint, Work::Phase(phase));
                }
            }
            self.recordings.insert(key, self.code.kernels.record(stages)?);
        }
        // SAFETY: the words were taken from `self.resources` with the buffers in the order that they have now, and
        // recordings are dropped whenever any memory is replaced. Reads and writes wait for launches.
        unsafe { self.recordings[&key].replay() }?;
        if steps % 2 == 1 {
            (0..self.blueprint.model.phases.len())
                .for_each(|phase| self.resources.flip(&self.blueprint, Work::Phase(phase)));
        }
        self.steps_run += steps;
        Ok(())
    }

    /// Changes the seed, the parameters or the tables. The shape stays.
    pub fn set_inputs(&mut self, inputs: Inputs) -> Result<()> {
        if !inputs.columns.iter().all(|column| self.blueprint.can_index(column.len())) {
            return Err(Error::Device(
                "a table can only grow past 2^31 values before the run starts".to_owned(),
            ));
        }
        if self.resources.set_inputs(&*self.device, &self.blueprint, inputs)? {
            self.recordings.clear();
        }
        Ok(())
    }

    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// As `init` left it.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// What the vector code does one lane at a time.
    pub fn by_lane(&self) -> &[ByLane] {
        &self.code.by_lane
    }

    /// The bytes of device memory that the state and its index lists take.
    pub fn memory(&self) -> usize {
        self.resources.bytes()
    }

    /// Equal states have equal digests, whatever their plans.
    pub fn digest(&self) -> Result<u64> {
        crate::digest::digest(&self.blueprint, &self.census, &self.resources)
    }

    /// The components of `field`, for each element that has it, in grid order.
    pub fn read(&self, field: FieldId) -> Result<Array> {
        Fields { blueprint: &self.blueprint, census: &self.census }.read(&self.resources, field)
    }

    /// The reverse of [`Engine::read`], for any field but the kind.
    pub fn write(&mut self, field: FieldId, values: &Array) -> Result<()> {
        Fields { blueprint: &self.blueprint, census: &self.census }.write(&mut self.resources, field, values)
    }
}

/// Runs as much of `init` as tells each element's kind.
fn classify(device: &dyn Device, blueprint: &Blueprint, resources: &mut Resources) -> Result<Vec<u8>> {
    let unknown = Census::one_of_each(blueprint.model.kinds.len());
    let code = Code::new(device, blueprint, vec![blueprint.jobs(Work::Classify, &unknown)])?;
    let mut map = vec![0; resources.inputs.elements()];
    resources.kinds = Some(device.allocate(map.len(), 0)?);
    code.run_once(blueprint, resources, &unknown)?;
    resources.kinds.take().map_or(Ok(()), |kinds| kinds.read(0, &mut map))?;
    Ok(map)
}
