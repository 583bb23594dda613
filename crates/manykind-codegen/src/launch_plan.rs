//! A run as plain data: its buffers, and the commands that start and step it.
//!
//! The CPU, CUDA graphs and one-shot calls all run this value, and an emitted header prints it. None of them knows what a
//! launch is for, so one may cover several phases, or have a single thread.

use manykind_plan::{Buffer, Config, Expr, Job, Operator, Schedule, Stage, Target, Variable, Work};

use crate::{Argument, DIGEST_WORDS, Entry};

/// One recording, such as a CUDA graph, holds up to this many steps, and about this many launches.
const MAX_RECORDED_STEPS: u64 = 64;
const MAX_RECORDED_LAUNCHES: u64 = 512;

#[derive(Clone, Debug)]
pub struct Launch {
    /// A position in the schedule's jobs, and in the entries of their code.
    pub entry: usize,
    /// One for each of the entry's arguments.
    pub arguments: Vec<Expr>,
    /// On the CPU, the positions that its tasks share out.
    pub threads: Expr,
}

/// Commands run one after another.
#[derive(Clone, Debug)]
pub enum Command {
    /// These may run side by side.
    Launch(Work, Vec<Launch>),
    /// The two exchange their addresses. No buffer has two partners, so two passes put every buffer back.
    Swap(Buffer, Buffer),
    Fill {
        buffer: Buffer,
        byte: u8,
        bytes: Expr,
    },
    Copy {
        to: Buffer,
        from: Buffer,
        bytes: Expr,
    },
}

#[derive(Clone, Debug)]
pub struct LaunchPlan {
    /// Each with its bytes. The second table is allocated after `init`, when what is only in the first can be freed.
    pub init_buffers: Vec<(Buffer, Expr)>,
    pub step_buffers: Vec<(Buffer, Expr)>,
    /// Gives the state its first values.
    pub init: Vec<Command>,
    /// Makes the other buffers agree with the state. It runs again whenever the state or the plan is replaced.
    pub prepare: Vec<Command>,
    /// Fills the tabulations. It runs before the first step, and whenever a parameter that they follow changes.
    pub tabulate: Vec<Command>,
    /// It takes up to `steps_per_pass` steps.
    pub step: Vec<Command>,
    pub steps_per_pass: u64,
    /// If a pass marches: the same pass for only a few elements, after which they are in the second buffers.
    pub partial: Option<Command>,
}

impl LaunchPlan {
    /// `entries` has one for each of the schedule's jobs.
    pub fn new(config: &Config, schedule: &Schedule, entries: &[Entry]) -> Self {
        let jobs = schedule.jobs();
        let launch = |job: &Job| {
            let entry = jobs.iter().position(|own| own == job).unwrap_or_default();
            let arguments = entries[entry].arguments.iter().map(|argument| argument.value(config, job));
            Launch { entry, arguments: arguments.collect(), threads: job.threads(config) }
        };
        let commands = |stages: &[Stage]| {
            let mut commands = Vec::new();
            for Stage { work, jobs } in stages {
                commands.push(Command::Launch(*work, jobs.iter().map(launch).collect()));
                commands.extend(config.flipped_regions(*work).map(swap));
            }
            commands
        };
        let (init, step) =
            (commands(&schedule.init), [copies_for_caller(config), commands(&schedule.step)].concat());

        let (in_init, in_step) = (addresses(&init), addresses(&step));
        let (mut init_buffers, mut step_buffers, mut prepare) = (Vec::new(), Vec::new(), Vec::new());
        let has_state = schedule.init.iter().any(|stage| stage.work == Work::Init);
        for (buffer, bytes) in config.buffers() {
            let (is_for_init, is_for_steps) = match buffer {
                Buffer::Region(_) => (has_state, has_state),
                // The host fills every list at once, before `init`.
                Buffer::List(_) => {
                    (in_init.contains(&buffer) || in_step.contains(&buffer), in_step.contains(&buffer))
                }
                _ => (false, true),
            };
            init_buffers.extend(is_for_init.then(|| (buffer, bytes.clone())));
            step_buffers.extend(is_for_steps.then(|| (buffer, bytes.clone())));
            prepare.extend(first_contents(config, buffer, bytes));
        }
        prepare.extend(commands(&schedule.prepare));
        step_buffers.extend(jobs.iter().filter_map(|job| match job.work {
            Work::Survey => Some((Buffer::Tiles, job.extent(config))),
            Work::Tabulate(table) => {
                Some((Buffer::Entries(table), config.program.tabulations[table].bytes().into()))
            }
            _ => None,
        }));
        let pick = |job: &Job| {
            let mut own = launch(job);
            let arguments = own.arguments.iter_mut().zip(&entries[own.entry].arguments);
            arguments
                .filter(|pair| *pair.1 == Argument::Picks)
                .for_each(|pair| *pair.0 = Buffer::Picks.into());
            Launch {
                threads: Expr::from(Variable::Picks).apply(Operator::Mul, job.threads_per_part(config)),
                ..own
            }
        };
        let pass = schedule.step.iter().find(|stage| stage.work == Work::Pass);
        let partial = pass.map(|stage| Command::Launch(stage.work, stage.jobs.iter().map(pick).collect()));
        init_buffers.extend(schedule.init.iter().find_map(|stage| match stage.work {
            Work::Classify => Some((Buffer::Output, Expr::ELEMENTS)),
            Work::Digest => Some((Buffer::Output, (8 * DIGEST_WORDS).into())),
            _ => None,
        }));
        Self {
            init_buffers,
            step_buffers,
            init,
            prepare,
            tabulate: commands(&schedule.tabulate),
            step,
            steps_per_pass: config.plan.steps_per_pass() as u64,
            partial,
        }
    }

    pub fn step_launches(&self) -> impl Iterator<Item = &Launch> {
        launches(&self.step)
    }

    pub fn launches_mut(&mut self) -> impl Iterator<Item = &mut Launch> {
        let commands =
            [&mut self.init, &mut self.prepare, &mut self.tabulate, &mut self.step].into_iter().flatten();
        commands.flat_map(|command| {
            if let Command::Launch(_, launches) = command { &mut launches[..] } else { &mut [] }
        })
    }

    /// The most steps that one recording should hold, if each is followed by `other_launches`.
    pub fn longest_recording(&self, other_launches: u64) -> u64 {
        let launches = self.step_launches().count() as u64 + other_launches;
        (MAX_RECORDED_LAUNCHES / launches.max(1)).clamp(self.steps_per_pass, MAX_RECORDED_STEPS)
    }
}

fn swap(region: usize) -> Command {
    Command::Swap(Buffer::Region(region), Buffer::Second(region))
}

fn launches(commands: &[Command]) -> impl Iterator<Item = &Launch> {
    commands
        .iter()
        .flat_map(|command| if let Command::Launch(_, launches) = command { &launches[..] } else { &[] })
}

/// The buffers that kernels are given.
fn addresses(commands: &[Command]) -> Vec<Buffer> {
    let address = |argument: &Expr| match argument {
        Expr::Variable(Variable::Address(buffer)) => Some(*buffer),
        _ => None,
    };
    launches(commands).flat_map(|launch| &launch.arguments).filter_map(address).collect()
}

/// What the first step expects to find in a buffer.
fn first_contents(config: &Config, buffer: Buffer, bytes: Expr) -> Option<Command> {
    match buffer {
        // An element that never writes a slot relies on both buffers' having it.
        Buffer::Second(region) if !config.is_one_shot => {
            Some(Command::Copy { to: buffer, from: Buffer::Region(region), bytes })
        }
        Buffer::Segments => Some(Command::Fill { buffer, byte: 0, bytes }),
        // The CPU's vectors follow the padding of the list, which must not be left from a larger grid.
        Buffer::SortedList if config.target == Target::Cpu => Some(Command::Fill { buffer, byte: 0, bytes }),
        _ => None,
    }
}

/// A one-shot step must end in the caller's array. So a region that swaps an odd number of times starts in its second buffer.
fn copies_for_caller(config: &Config) -> Vec<Command> {
    let phases = (0..config.model.phases.len()).filter(|_| config.is_one_shot);
    let flips: Vec<usize> = phases.flat_map(|phase| config.flipped_regions(Work::Phase(phase))).collect();
    let mut commands = Vec::new();
    for (number, region) in config.storage.regions.iter().enumerate() {
        if flips.iter().filter(|&&flipped| flipped == number).count() % 2 == 1 {
            let bytes = Expr::ELEMENTS.apply(Operator::Mul, region.bytes);
            commands.push(Command::Copy { to: Buffer::Second(number), from: Buffer::Region(number), bytes });
            commands.push(swap(number));
        }
    }
    commands
}
