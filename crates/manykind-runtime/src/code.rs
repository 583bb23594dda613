//! A config's kernels, compiled and loaded, with the plan of their launches.

use manykind_codegen::{ByLane, Command, LaunchPlan, Reduction, add_reductions, generate};
use manykind_plan::{Config, Job, Schedule, Work};

use crate::Result;
use crate::device::{Device, Kernels};
use crate::resources::{Pass, Resources};

pub struct Code {
    pub config: Config,
    /// What the vector code does one lane at a time.
    pub by_lane: Vec<ByLane>,
    pub(crate) plan: LaunchPlan,
    /// One for each job, and then, if there is a state to watch, one for each reduction.
    pub(crate) kernels: Box<dyn Kernels>,
    pub(crate) jobs: Vec<Job>,
}

impl Code {
    pub(crate) fn new(device: &dyn Device, config: Config, schedule: &Schedule) -> Result<Self> {
        let jobs = schedule.jobs();
        let mut sources = generate(&config, &jobs, false)?;
        let plan = LaunchPlan::new(&config, schedule, &sources.entries);
        if schedule.init.iter().any(|stage| stage.work == Work::Init) {
            add_reductions(&mut sources, config.target);
        }
        let applies = |by_lane: &ByLane| device.vectors().is_some_and(|vectors| by_lane.applies_to(vectors));
        let by_lane = sources.by_lane.iter().copied().filter(applies).collect();
        Ok(Self { kernels: device.load(&sources)?, config, by_lane, plan, jobs })
    }

    pub(crate) fn reduction(&self, reduction: Reduction) -> usize {
        self.jobs.len() + reduction as usize
    }

    pub(crate) fn registers(&self, job: &Job) -> usize {
        self.jobs.iter().position(|own| own == job).map_or(0, |entry| self.kernels.registers(entry))
    }

    /// Runs some of its plan's commands, and waits for them. `resources` must have the plan's buffers.
    pub(crate) fn run(&self, commands: &[Command], resources: &mut Resources) -> Result<()> {
        let recording = self.kernels.record(resources.bind(commands, Pass::FIRST))?;
        // SAFETY: the addresses have just been taken from `resources`, which is borrowed until the work has ended.
        unsafe { recording.replay() }?;
        resources.wait()
    }
}
