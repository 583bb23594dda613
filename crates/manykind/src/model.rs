//! A model that has been read and checked.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{ErrorKind, Read, read_to_string};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use manykind_front::{Diagnostic, Location, SOURCE_BYTES, Source, read_file};
use manykind_ir::{
    Effects, FaultSite, FieldId, Input, Inputs, Memory, Op, Part, Program, position, validate,
};
use manykind_plan::{Problem, Target};

use crate::checkpoint::restoring_init;
use crate::error::unknown;
use crate::parameters::{Reads, Setting, compiled};
use crate::{Array, Device, Error, Fault, Math, ModelError, Plan, Scalar};

/// A model that has been read and checked. It is cheap to clone, and threads can share it.
#[derive(Clone)]
pub struct Model(Arc<Parsed>);

struct Parsed {
    source: Source,
    ir: Arc<manykind_ir::Model>,
    /// By the maths mode, and by whether our own routines serve.
    programs: [[OnceLock<Arc<Program>>; 2]; 3],
    /// The model as it was written, if this one has the `init` of a resumed run.
    original: Option<Model>,
    only_init: OnceLock<Model>,
    reads: OnceLock<Reads>,
    written: OnceLock<BTreeSet<FieldId>>,
}

/// One array of the results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// A Rust path, such as `Metal.0.tint.x`.
    pub name: String,
    pub scalar: Scalar,
    /// The lengths of the arrays on its path.
    pub axes: Vec<usize>,
    /// The kind that it is private to.
    pub kind: Option<usize>,
    /// If it is the variant number of an enum, as `kind` is, the names of the variants.
    pub variants: Option<Vec<String>>,
    /// What it holds where it has no value, as the model's `NO_DATA` says. It has the field's own axes.
    pub no_data: Option<Array>,
}

/// One array of the parameters, named by its Rust path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    pub name: String,
    /// After `derive`, if that passes with the defaults.
    pub default: Array,
    /// Whether `derive` then overwrites it, so that it cannot be set.
    pub derived: bool,
    /// Whether it is a column of a table. The first axis is then the row.
    pub table: bool,
    /// Whether a control function changes it. `default` is then its value at the start.
    pub changes: bool,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("name", &self.name())
            .field("kinds", &self.kinds())
            .finish_non_exhaustive()
    }
}

impl Model {
    /// A model of one file. `name` is the file name that messages show.
    pub fn parse(name: &str, source: &str) -> Result<Self, Error> {
        Self::compile(Source::single(name, source))
    }

    /// A model from the name and text of each file, as [`Model::files`] gives them. The first is the model's own.
    pub fn from_files(files: &[(&str, &str)]) -> Result<Self, Error> {
        let (name, source) = files.first().ok_or_else(|| Error::Input("a model needs a file".to_owned()))?;
        let find =
            |path: &Path| files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.to_owned());
        Self::compile(Source::gather(name, source, &|path| find(path).ok_or(ErrorKind::NotFound.into())))
    }

    /// As [`Model::load`], for a file that has already been read.
    pub fn parse_at(path: &str, source: &str) -> Result<Self, Error> {
        Self::compile(Source::gather(path, source, &read_file))
    }

    fn compile(source: Source) -> Result<Self, Error> {
        let ir = source.compile().map_err(|cause| Error::Model(Box::new(model_error(&source, &cause))))?;
        let controls = ir.controls.iter().map(|control| &control.function);
        for function in ir.phases.iter().map(|phase| &phase.function).chain(controls).chain([&ir.init]) {
            validate(&ir, function).map_err(|cause| Error::Device(cause.to_string()))?;
        }
        Ok(Self::new(source, ir, None))
    }

    fn new(source: Source, ir: manykind_ir::Model, original: Option<Self>) -> Self {
        let (programs, only_init, reads, written) = Default::default();
        Self(Arc::new(Parsed { source, ir: Arc::new(ir), programs, original, only_init, reads, written }))
    }

    /// Reads the file and those of its modules, and parses them.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        // It reads only a few bytes past the limit: enough to refuse the file, even if it has a byte-order mark.
        let read = |file: File| read_to_string(file.take(SOURCE_BYTES as u64 + 4));
        let source = File::open(path)
            .and_then(read)
            .map_err(|cause| Error::Input(format!("cannot read the model {name}: {cause}")))?;
        Self::parse_at(&name, &source)
    }

    /// The name of the enum of kinds.
    pub fn kind_type(&self) -> &str {
        &self.ir().kind_type
    }

    /// Their names. A kind's number is its place here.
    pub fn kinds(&self) -> &[String] {
        &self.ir().kinds
    }

    /// In the order in which a step runs them.
    pub fn phases(&self) -> Vec<&str> {
        self.ir().phases.iter().map(|phase| phase.name.as_str()).collect()
    }

    /// `None` if nothing in the model says; it then runs on 1, 2 or 3 axes.
    pub fn dimensions(&self) -> Option<usize> {
        self.ir().edges.as_ref().map(Vec::len)
    }

    /// The model's `SHAPE`.
    pub fn shape(&self) -> Option<&[usize]> {
        self.ir().shape.as_deref()
    }

    /// The model's `STEPS`.
    pub fn steps(&self) -> Option<u64> {
        self.ir().steps
    }

    /// The model's `BACKGROUND`: the label of what lies outside its subject.
    pub fn background(&self) -> Option<u32> {
        self.ir().background
    }

    /// Whether no phase changes an element of this kind.
    pub fn is_idle(&self, kind: usize) -> bool {
        let mut functions = self.ir().phases.iter().filter_map(|phase| phase.by_kind.get(kind));
        functions.all(|function| Effects::of(function).writes.is_empty())
    }

    /// The model's `TIME_UNIT`, in seconds.
    pub fn time_unit(&self) -> Option<f64> {
        self.ir().time_unit.map(f64::from_bits)
    }

    /// `kind`, then the shared fields, then the private ones.
    pub fn fields(&self) -> Vec<Field> {
        self.ir().field_ids().map(|field| self.public_field(field)).collect()
    }

    /// The error suggests a name that is near.
    pub fn field(&self, name: &str) -> Result<Field, Error> {
        Ok(self.public_field(self.field_id(name)?))
    }

    /// The plain ones, and then the columns of tables.
    pub fn parameters(&self) -> Vec<Parameter> {
        let defaults = Inputs::defaults(self.ir(), Vec::new());
        let derived = self.derive(&defaults).ok();
        let values = derived.as_ref().map_or(&defaults, |derived| &derived.inputs).settings();
        let parameter = |(number, (name, default)): (usize, (&str, &Array))| Parameter {
            name: name.to_owned(),
            default: default.clone(),
            derived: derived.as_ref().is_some_and(|derived| !derived.is_used[number] && !default.is_empty()),
            table: number >= defaults.params.len(),
            changes: self.reads().changing.contains(&Setting(number)),
        };
        crate::parameters::names(self.ir()).into_iter().zip(values).enumerate().map(parameter).collect()
    }

    /// Whether `init` looks at a map's labels. If not, a map that could only be meant for them is refused.
    pub fn reads_labels(&self) -> bool {
        self.original()
            .ir()
            .init
            .computed()
            .iter()
            .any(|inst| matches!(inst.op, Op::Input(Input::Label) | Op::Load(Memory::Labels)))
    }

    /// The plans that the model can use on a device, which need not be present. The interpreter has none.
    pub fn plans(&self, device: Device) -> Vec<Plan> {
        let legal = |target| self.problem(Math::Standard, target, 0).legal_plans();
        device.target().into_iter().flat_map(legal).map(Plan).collect()
    }

    /// The same model, with the `init` that a resumed run starts from.
    pub(crate) fn restoring(&self) -> Self {
        let ir = manykind_ir::Model { init: restoring_init(self.ir()), ..(**self.ir()).clone() };
        Self::new(self.0.source.clone(), ir, Some(self.original().clone()))
    }

    /// What a run with these inputs compiles, if that is not the model as it is.
    pub(crate) fn compiled_for(&self, inputs: &Inputs) -> Option<Self> {
        let ir = compiled::fill_in(self.ir(), inputs)?;
        Some(Self::new(self.0.source.clone(), ir, Some(self.original().clone())))
    }

    fn original(&self) -> &Self {
        self.0.original.as_ref().unwrap_or(self)
    }

    /// The model as it was written, without its phases.
    pub(crate) fn only_init(&self) -> &Self {
        let own = self.original();
        own.0.only_init.get_or_init(|| {
            let (phases, controls, totals, stop) = Default::default();
            let ir = manykind_ir::Model { phases, controls, totals, stop, ..(**own.ir()).clone() };
            Self::new(own.0.source.clone(), ir, None)
        })
    }

    pub(crate) fn reads(&self) -> &Reads {
        let own = self.original();
        own.0.reads.get_or_init(|| Reads::of(own.ir()))
    }

    /// The fields that some phase writes.
    pub(crate) fn written(&self) -> &BTreeSet<FieldId> {
        self.0.written.get_or_init(|| {
            let functions = self.ir().phases.iter().flat_map(|phase| &phase.by_kind);
            functions.flat_map(|function| Effects::of(function).writes).map(|slot| slot.field).collect()
        })
    }

    pub(crate) fn changes_kinds(&self) -> bool {
        self.written().contains(&FieldId::KIND)
    }

    pub(crate) fn ir(&self) -> &Arc<manykind_ir::Model> {
        &self.0.ir
    }

    pub(crate) fn program(&self, math: Math, target: Target) -> Arc<Program> {
        let rounding = math.rounding(target);
        let program = &self.0.programs[math as usize][usize::from(rounding.own_routines)];
        // Not `get_or_init`: a thread that waited in it could be one that the parallel work is waiting for.
        if program.get().is_none() {
            program.set(Arc::new(Program::new(self.ir(), rounding))).ok();
        }
        program.wait().clone()
    }

    /// `largest` is the number of elements, or of values in a table's column if that is more.
    pub(crate) fn problem(&self, math: Math, target: Target, largest: usize) -> Problem {
        Problem {
            model: self.ir().clone(),
            program: self.program(math, target),
            target,
            limits: manykind_plan::Limits::NONE,
            is_one_shot: false,
            largest,
            exchange_steps: None,
        }
    }

    pub(crate) fn problem_for(&self, math: Math, target: Target, inputs: &Inputs) -> Problem {
        self.problem(math, target, inputs.columns.iter().map(Array::len).fold(inputs.elements(), usize::max))
    }

    /// That of its file, as messages show it.
    pub fn name(&self) -> &str {
        &self.0.source.files()[0].0
    }

    /// The name and the text of its own file, and then of its modules'.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.source.files().iter().map(|(name, text)| (&**name, &**text))
    }

    /// All files as one text, which the IR's spans refer to.
    pub(crate) fn source(&self) -> &str {
        self.0.source.text()
    }

    pub(crate) fn locate(&self, offset: usize) -> Location<'_> {
        self.0.source.locate(offset)
    }

    pub(crate) fn field_id(&self, name: &str) -> Result<FieldId, Error> {
        let names: Vec<&str> = self.ir().fields.iter().map(|field| field.leaf.name.as_str()).collect();
        names
            .iter()
            .position(|&known| known == name)
            .map(FieldId::new)
            .ok_or_else(|| unknown("field", name, &names))
    }

    pub(crate) fn field_ids(&self, names: &[&str]) -> Result<Vec<FieldId>, Error> {
        names.iter().map(|name| self.field_id(name)).collect()
    }

    pub(crate) fn public_field(&self, field: FieldId) -> Field {
        let manykind_ir::Field { leaf, owner } = self.ir().field(field).clone();
        let no_data = field.index().checked_sub(1).filter(|_| owner.is_none()).and_then(|before| {
            let first = self.ir().fields[1..][..before].iter().map(|other| other.leaf.components()).sum();
            let bits = self.ir().no_data.get(first..first + leaf.components())?;
            Some(Array::from_bits(leaf.ty, &leaf.axes, bits.iter().copied()))
        });
        Field {
            name: leaf.name,
            scalar: leaf.ty,
            axes: leaf.axes,
            kind: owner,
            variants: leaf.variants,
            no_data,
        }
    }

    /// Gives a fault its place in the source and in a grid of this shape.
    pub(crate) fn describe(&self, cause: manykind_runtime::Error, shape: &[usize]) -> Error {
        let fault = match cause {
            manykind_runtime::Error::Fault(fault) => fault,
            manykind_runtime::Error::NotFinite(found) => {
                return self.not_finite(found, shape, found.steps_done.checked_sub(1));
            }
            _ => return cause.into(),
        };
        let step = fault.during.map(|during| during.0);
        let during = fault.during.map(|(step, place)| (step, self.ir().parts()[place]));
        let phase = during.map_or("init", |during| self.ir().part_name(during.1));
        let at = format!("at element {} {:?}", fault.element, position(shape, fault.element));
        let when = match during {
            None => format!("in `init`, {at}"),
            Some((step, Part::Phase(_))) => format!("at step {step}, in phase `{phase}`, {at}"),
            Some((step, Part::Control(_))) => format!("at step {step}, in the control function `{phase}`"),
        };
        let help = match step {
            None => "check the map's labels and the parameters against this line",
            Some(_) => "guard this operation, or change what leads to it",
        };
        let found = self.fault(&self.ir().faults[fault.site.index()], &fault.shown, &when, help);
        Error::Fault(Box::new(Fault { step, phase: phase.to_owned(), element: fault.element, ..found }))
    }

    pub(crate) fn fault_in_derive(&self, site: &FaultSite, shown: &[u64]) -> Error {
        let found = self.fault(site, shown, "in `derive`", "check the parameters against this line");
        Error::Fault(Box::new(Fault { phase: "derive".to_owned(), ..found }))
    }

    fn fault(&self, site: &FaultSite, shown: &[u64], when: &str, help: &str) -> Fault {
        let message = site.describe(shown);
        let diagnostic = Diagnostic {
            message: format!("the model stopped {when}: {message}"),
            span: site.span.clone(),
            help: help.to_owned(),
            others: Vec::new(),
        };
        let (Location { file, line, .. }, rendered) =
            (self.locate(site.span.start), self.0.source.render(&diagnostic));
        Fault { message, file: file.to_owned(), line, step: None, phase: String::new(), element: 0, rendered }
    }
}

fn model_error(source: &Source, cause: &Diagnostic) -> ModelError {
    let Location { file, line, column } = source.locate(cause.span.start);
    ModelError {
        message: cause.message.clone(),
        file: file.to_owned(),
        line,
        column,
        help: Some(cause.help.clone()),
        others: cause.others.iter().map(|other| model_error(source, other)).collect(),
        rendered: source.render(cause),
    }
}
