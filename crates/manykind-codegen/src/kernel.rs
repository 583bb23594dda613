//! One kernel under construction: what it needs, and the parts that every dispatch method shares.

use std::collections::BTreeSet;

use manykind_ir::{
    Builder, Function, Input, Invalid, LookupId, Scalar, Slot, Stmt, classify, lower_geometry, mask,
    validate, walk, walk_mut,
};
use manykind_plan::{Blueprint, ControlBlock, Domain, Job, Target, Work};

use crate::arguments::Argument;
use crate::body::Body;
use crate::by_lane::ByLane;
use crate::dialect::Dialect;
use crate::expression::Calls;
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
    pub by_lane: BTreeSet<ByLane>,
    /// Whether the code so far needs the element's grid index. A pool's kernel that does not takes no list.
    pub uses_element: bool,
}

/// The text of a kernel, and what goes with it.
pub struct Code {
    pub text: String,
    pub dialect: Dialect,
    pub arguments: Vec<Argument>,
    pub lookups: BTreeSet<LookupId>,
    pub by_lane: BTreeSet<ByLane>,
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
            by_lane: BTreeSet::new(),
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
            by_lane: kernel.by_lane,
            block: THREADS_PER_BLOCK,
        })
    }

    pub fn calls(&self) -> Calls {
        Calls::for_lanes(matches!(self.dialect, Dialect::Vector(_)))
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
                let function = &program.phases[phase][kind];
                let masked = self.calls().is_vector().then(|| mask(function, true));
                self.carry(lower_geometry(masked.as_ref().unwrap_or(function), model, *index), phase, kind)
            }
        };
        validate(model, &function).map(|()| function)
    }

    /// Adds the copies to second buffers. No simplification may follow, as it would take them for idle.
    fn carry(&self, function: Function, phase: usize, kind: usize) -> Function {
        let mut carried = self.blueprint.carried(phase, kind);
        carried.retain(|&slot| {
            let mut is_left_out = false;
            walk(&function.body, &mut |stmt| {
                is_left_out |= matches!(stmt, Stmt::Write { slots, .. } if slots.iter().all(|new| new.0 != slot));
            });
            is_left_out
        });
        let (mut builder, mut body) = Builder::resume(function);
        let old = |slot| match slot {
            Slot::KIND => (slot, builder.number(Scalar::U8, kind as i128)),
            _ => (slot, builder.input(Input::Own(slot), self.blueprint.model.slot_type(slot))),
        };
        let carried: Vec<_> = carried.into_iter().map(old).collect();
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
        let calls = self.calls();
        let (element, active) = (calls.type_name(index), calls.type_name(Scalar::Bool));
        self.out.line(format!(
            "MK_INLINE void {name}(const {NAME}_args *a, {index} position, {element} element, {active} active) {{"
        ));
        Body::new(self, &function, kind).write();
        self.out.line("}");
        Ok(format!("{name}(a, position, element, active);"))
    }

    /// Writes the kernel's entry point. `each` writes what is done with `position` in the domain and `element` in
    /// the grid. In vector code, `position` is that of the first lane, and `active` holds the lanes in the domain.
    pub fn entry(&mut self, each: impl FnOnce(&mut Self)) {
        let (index, count) = (self.blueprint.index, self.argument(Argument::Count));
        let stride = if self.calls().is_vector() { "MK_LANES" } else { "1" };
        self.out.line("");
        self.out.lines(&match self.dialect {
            Dialect::Cuda => format!(
                "extern \"C\" __global__ void __launch_bounds__({THREADS_PER_BLOCK}) {NAME}(const __grid_constant__ {NAME}_args args) {{
                const {NAME}_args *a = &args;
                const {index} position = ({index})blockIdx.x * {THREADS_PER_BLOCK} + threadIdx.x;
                if (position < ({index}){count}) {{"
            ),
            Dialect::C | Dialect::Vector(_) => format!(
                "void {NAME}(const {NAME}_args *given, u64 begin, u64 end) {{
                const {NAME}_args args = *given, *a = &args;
                for ({index} position = begin; position < end; position += {stride}) {{"
            ),
        });
        let can_stop = self.blueprint.program.can_fault() || !matches!(self.job.work, Work::Phase(_));
        let is_listed = self.job.domain != Domain::Grid && (self.uses_element || can_stop);
        let list = is_listed.then(|| self.argument(Argument::List));
        let first = list
            .as_ref()
            .map_or_else(|| "position".to_owned(), |list| format!("load_{index}({list}, position)"));
        if can_stop {
            let (record, now) = (self.argument(Argument::Faults), self.moment());
            self.out.line(format!("if (has_stopped({record}, {now}, {first})) return;"));
        }
        self.out.lines(&if self.calls().is_vector() {
            // Lanes past the end stand on a real element, so that their neighbours are in range.
            let element = match list {
                Some(list) => format!("vread{0}({list} + (u64)position * {0})", index.size()),
                None => format!("vmin_{index}(vfrom_{index}(position), vsplat_{index}(end - 1))"),
            };
            format!("const v{index} element = {element};\nconst vbool active = vfirst_lanes(end - position);")
        } else {
            format!("const {index} element = {first};\nconst bool active = true;")
        });
        each(self);
        self.out.lines("}\n}");
    }
}
