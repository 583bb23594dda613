//! One kernel under construction, and what it needs.

use std::collections::BTreeSet;

use manykind_ir::{Effects, Function, Invalid, LookupId, Memory, Scalar, Varying};
use manykind_plan::{
    Config, ControlBlock, Domain, Job, Layout, Method, Preloaded, Target, Work, staged_region,
};

use crate::arguments::{Argument, RangePart};
use crate::by_lane::ByLane;
use crate::dialect::{Dialect, Header};
use crate::expression::Calls;
use crate::partials::Partial;
use crate::state::preloaded;
use crate::writer::Writer;
use crate::{dispatch, fault};

/// Stands for the kernel's name, which is chosen once it is known which jobs share the code.
pub const NAME: char = '@';
/// The parameter of a GPU kernel, and what replaces it if the arguments turn out to be too many.
pub const BY_VALUE: &str = "const MK_GRID_CONSTANT @_args args";
const BY_ADDRESS: &str = "const @_args &__restrict__ args";

/// Longer code has independent work of its own, and takes too long to compile twice over.
const MAX_DOUBLED_SIZE: f64 = 1500.0;

pub struct Kernel<'a> {
    pub config: &'a Config,
    pub job: &'a Job,
    pub out: Writer,
    pub needs: Needs,
    pub preloaded: Vec<Preloaded>,
    /// The region whose element an arm finds through `own`, if it is not a pool.
    pub own_region: Option<usize>,
    /// Whether all lanes run every arm, which masks them.
    pub is_masked: bool,
    /// Whether the code in hand computes a row of a tabulation.
    pub is_in_row: bool,
    /// Whether the code so far needs the element's grid index. A pool's kernel that does not takes no list.
    pub uses_element: bool,
    /// The columns of its table of [`crate::numbers`].
    pub numbers: usize,
    /// Those that it has copied to shared memory.
    pub tables: Vec<Memory>,
    pub partials: Vec<Partial>,
    /// The types and sources of the parameters that it has copied there, if it does that.
    pub scalars: Option<Vec<(Scalar, String)>>,
}

pub struct Needs {
    pub dialect: Dialect,
    pub headers: BTreeSet<Header>,
    pub arguments: BTreeSet<Argument>,
    pub lookups: BTreeSet<LookupId>,
    pub by_lane: BTreeSet<ByLane>,
    /// Shared memory beyond what the code declares.
    pub shared_bytes: usize,
}

impl Needs {
    pub fn is_by_address(&self, config: &Config) -> bool {
        size_of::<u64>() * self.arguments.len() > config.limits.parameter_bytes
    }
}

impl<'a> Kernel<'a> {
    pub fn write(config: &'a Config, job: &'a Job) -> Result<(String, Needs), Invalid> {
        let needs = Needs {
            dialect: if config.target == Target::Cuda { Dialect::Cuda } else { Dialect::C },
            headers: BTreeSet::new(),
            arguments: BTreeSet::new(),
            lookups: BTreeSet::new(),
            by_lane: BTreeSet::new(),
            shared_bytes: 0,
        };
        let (out, preloaded) = (Writer::default(), manykind_plan::preloaded(config, job));
        let objects = (config.plan.layout == Layout::Objects).then(|| config.storage.regions.len() - 1);
        let own_region = objects.or(staged_region(config, job));
        let mut kernel = Self {
            config,
            job,
            out,
            needs,
            preloaded,
            own_region,
            is_masked: false,
            is_in_row: false,
            uses_element: false,
            numbers: 0,
            tables: Vec::new(),
            partials: Partial::all_of(config, job),
            scalars: None,
        };
        // Virtual functions return theirs, so it is declared with the classes.
        if !kernel.preloaded.is_empty() && objects.is_none() {
            kernel.out.lines(&preloaded::declaration(&format!("{NAME}_preloaded"), &kernel.preloaded));
        }
        dispatch::write(&mut kernel)?;
        let mut head = Writer::default();
        head.line("typedef struct {");
        let declarations = kernel.needs.arguments.iter().filter_map(|argument| argument.declaration(job));
        declarations.for_each(|declaration| head.line(declaration));
        head.line(format!("}} {NAME}_args;"));
        let text = head.finish() + &kernel.out.finish();
        Ok((
            if kernel.needs.is_by_address(config) { text.replace(BY_VALUE, BY_ADDRESS) } else { text },
            kernel.needs,
        ))
    }

    pub fn is_gpu(&self) -> bool {
        self.needs.dialect == Dialect::Cuda
    }

    pub fn method(&self) -> &'static Method {
        self.config.plan.method_of(self.job.work)
    }

    pub fn calls(&self) -> Calls {
        Calls::for_lanes(matches!(self.needs.dialect, Dialect::Vector(_)))
    }

    /// On the CPU, makes the arms work on vectors. Two registers at a time hide the latency of a chain of operations.
    pub fn vectorise(&mut self, may_double: bool) {
        if let (Dialect::C, Work::Phase(phase)) = (self.needs.dialect, self.job.work) {
            let gains = |&kind: &usize| {
                let function = &self.config.program.phases[phase][kind];
                // Lanes of 64 bits already take two.
                function.code_size() <= MAX_DOUBLED_SIZE
                    && function.computed().iter().all(|inst| inst.ty != Scalar::F64)
            };
            self.needs.dialect =
                Dialect::Vector(if may_double && self.job.kinds.iter().all(gains) { 2 } else { 1 });
            self.is_masked = true;
        }
    }

    /// Whether an arm is told where its pool, its object or its staged union is.
    pub fn has_own(&self) -> bool {
        self.config.plan.layout == Layout::Pools && self.job.domain != Domain::Grid
            || self.own_region.is_some()
    }

    /// What is kept in vectors.
    pub fn varying(&self, function: &Function) -> Varying {
        if self.calls().is_vector() { Varying::of(function) } else { Varying::none(function) }
    }

    pub fn can_stop(&self) -> bool {
        self.config.program.can_fault() || !matches!(self.job.work, Work::Phase(_))
    }

    /// Whether a control function may have ended the run before this launch.
    pub fn follows_stop(&self) -> bool {
        matches!(self.job.work, Work::Phase(_) | Work::Pass)
            && self.config.program.controls.iter().any(|control| Effects::of(control).can_fault)
    }

    /// Whether a walk through a pool needs its list too. It is known once the arms are written.
    pub fn needs_list(&self) -> bool {
        self.uses_element || self.can_stop()
    }

    /// The C expression for an argument, which the kernel then takes.
    pub fn argument(&mut self, argument: Argument) -> String {
        self.needs.arguments.insert(argument);
        format!("a->{}", argument.name())
    }

    /// The array that holds this part for each of the job's kinds.
    pub fn ranges(&mut self, part: RangePart) -> String {
        self.needs.arguments.extend((0..self.job.kinds.len()).map(|place| Argument::Range(part, place)));
        self.argument(Argument::Range(part, 0))
    }

    /// The step that the launch starts with.
    pub fn first_step(&mut self) -> String {
        let (control, offset) = (self.argument(Argument::Control), self.argument(Argument::StepOffset));
        format!("(load_u64({control} + {}, 0) + {offset})", ControlBlock::STEP)
    }

    /// The code of a pass has `stage`, which counts its phases.
    pub fn step(&mut self) -> String {
        let (first, phases) = (self.first_step(), self.config.model.phases.len());
        if self.job.work == Work::Pass { format!("({first} + stage / {phases})") } else { first }
    }

    pub fn moment(&mut self) -> String {
        fault::moment(&self.config.model, self.job.work, || self.first_step())
    }
}
