//! One kernel under construction: what it needs, and the parts that every dispatch method shares.

use std::collections::BTreeSet;

use manykind_ir::{
    Builder, Function, Input, Invalid, LookupId, Scalar, Slot, Stmt, classify, lower_geometry, validate,
    walk_mut,
};
use manykind_plan::{Blueprint, ControlBlock, Domain, Job, Target, Work};

use crate::arguments::Argument;
use crate::body::Body;
use crate::dialect::Dialect;
use crate::writer::Writer;
use crate::{dispatch, fault};

/// Stands for the kernel's name, which is chosen once it is known which jobs share the code.
pub const NAME: char = '@';
const THREADS_PER_BLOCK: usize = 128;

pub struct Kernel<'a> {
    pub blueprint: &'a Blueprint,
    pub job: &'a Job,
    pub dialect: Dialect,
    pub out: Writer,
    arguments: BTreeSet<Argument>,
    pub lookups: BTreeSet<LookupId>,
    /// Whether the code so far needs the element's grid index. A pool's kernel that does not takes no list.
    pub uses_element: bool,
}

/// The text of a kernel, and what goes with it.
pub struct Code {
    pub text: String,
    pub dialect: Dialect,
    pub arguments: Vec<Argument>,
    pub lookups: BTreeSet<LookupId>,
    pub block: usize,
}

impl<'a> Kernel<'a> {
    pub fn write(blueprint: &'a Blueprint, job: &'a Job) -> Result<Code, Invalid> {
        let dialect = if blueprint.target == Target::Cuda { Dialect::Cuda } else { Dialect::C };
        let mut kernel = Self {
            blueprint,
            job,
            dialect,
            out: Writer::default(),
            arguments: BTreeSet::new(),
            lookups: BTreeSet::new(),
            uses_element: false,
        };
        dispatch::write(&mut kernel)?;
        let mut head = Writer::default();
        head.line("typedef struct {");
        kernel.arguments.iter().for_each(|argument| head.line(argument.declaration()));
        head.line(format!("}} {NAME}_args;"));
        Ok(Code {
            text: head.finish() + &kernel.out.finish(),
            dialect: kernel.dialect,
            arguments: kernel.arguments.into_iter().collect(),
            lookups: kernel.lookups,
            block: THREADS_PER_BLOCK,
        })
    }

    /// The C expression for an argument, which the kernel then takes.
    pub fn argument(&mut self, argument: Argument) -> String {
        self.arguments.insert(argument);
        format!("a->{}", argument.name())
    }

    pub fn step(&mut self) -> String {
        let (control, offset) = (self.argument(Argument::Control), self.argument(Argument::StepOffset));
        format!("(load_u64({control} + {}, 0) + {offset})", ControlBlock::STEP)
    }

    pub fn moment(&mut self) -> String {
        fault::moment(&self.blueprint.model, self.job.work, || self.step())
    }

    /// The job's code for one kind, ready to print. `init` has the same for all.
    pub fn function(&self, kind: usize) -> Result<Function, Invalid> {
        let Blueprint { model, program, index, .. } = self.blueprint;
        let function = match self.job.work {
            Work::Classify => lower_geometry(&classify(model, &program.init), model, *index),
            Work::Init => lower_geometry(&program.init, model, *index),
            Work::Phase(phase) => {
                self.carry(lower_geometry(&program.phases[phase][kind], model, *index), phase, kind)
            }
        };
        validate(model, &function).map(|()| function)
    }

    /// Adds the copies to second buffers. No simplification may follow, as it would take them for idle.
    fn carry(&self, function: Function, phase: usize, kind: usize) -> Function {
        let (mut builder, mut body) = Builder::resume(function);
        let old = |slot| match slot {
            Slot::KIND => (slot, builder.number(Scalar::U8, kind as i128)),
            _ => (slot, builder.input(Input::Own(slot), self.blueprint.model.slot_type(slot))),
        };
        let carried: Vec<_> = self.blueprint.carried(phase, kind).into_iter().map(old).collect();
        walk_mut(&mut body, &mut |stmt| {
            if let Stmt::Write { slots, .. } = stmt {
                let unchanged: Vec<_> =
                    carried.iter().filter(|old| slots.iter().all(|new| new.0 != old.0)).collect();
                slots.extend(unchanged);
            }
        });
        body.into_iter().for_each(|stmt| builder.push(stmt));
        builder.finish()
    }

    /// Writes a function that does the job for one element of `kind`, and returns a statement that calls it.
    pub fn element_function(&mut self, kind: usize) -> Result<String, Invalid> {
        let (function, index) = (self.function(kind)?, self.blueprint.index);
        let name = format!("{NAME}_arm{}", self.job.kinds.iter().position(|&own| own == kind).unwrap_or(0));
        self.out.line("");
        if let Work::Phase(_) = self.job.work {
            self.out.line(format!("// {}", self.blueprint.model.kinds[kind]));
        }
        self.out.line(format!(
            "MK_INLINE void {name}(const {NAME}_args *a, {index} position, {index} element) {{"
        ));
        Body::new(self, &function, kind).write();
        self.out.line("}");
        Ok(format!("{name}(a, position, element);"))
    }

    /// Writes the kernel's entry point. `each` writes what is done with `position` in the domain and `element` in the grid.
    pub fn entry(&mut self, each: impl FnOnce(&mut Self)) {
        let (index, count) = (self.blueprint.index, self.argument(Argument::Count));
        self.out.line("");
        self.out.lines(&match self.dialect {
            Dialect::Cuda => format!(
                "extern \"C\" __global__ void __launch_bounds__({THREADS_PER_BLOCK}) {NAME}(const __grid_constant__ {NAME}_args args) {{
                const {NAME}_args *a = &args;
                const {index} position = ({index})blockIdx.x * {THREADS_PER_BLOCK} + threadIdx.x;
                if (position < ({index}){count}) {{"
            ),
            Dialect::C => format!(
                "void {NAME}(const {NAME}_args *given, u64 begin, u64 end) {{
                const {NAME}_args args = *given, *a = &args;
                for ({index} position = begin; position < end; position++) {{"
            ),
        });
        let can_stop = self.blueprint.program.can_fault() || !matches!(self.job.work, Work::Phase(_));
        let element = match self.job.domain {
            Domain::Kind(_) if self.uses_element || can_stop => {
                format!("load_{index}({}, position)", self.argument(Argument::List))
            }
            _ => "position".to_owned(),
        };
        self.out.line(format!("const {index} element = {element};"));
        if can_stop {
            let (record, now) = (self.argument(Argument::Faults), self.moment());
            self.out.line(format!("if (has_stopped({record}, {now}, element)) return;"));
        }
        each(self);
        self.out.lines("}\n}");
    }
}
