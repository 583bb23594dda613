//! Phases as stencils: code without branches, which reads other elements only at fixed offsets.
//!
//! A pass of several steps also computes elements of its halo from values that are not valid. Such code is safe there:
//! it always ends, and every operation is defined for any operands.

mod branches;
mod convert;
mod merge;

use std::collections::BTreeSet;

pub use merge::{Merged, Merging, Tap, Word};

use crate::passes::families::families;
use crate::passes::tabulate::has_tabulate;
use crate::{FaultId, Function, Global, Input, Inst, Model, Op, Slot, Value};

/// Longer code is limited by arithmetic, and gains nothing. The second is for all kinds that differ in more than numbers.
const MAX_KIND_SIZE: f64 = 800.0;
const MAX_SIZE: f64 = 2400.0;
/// Of adding to a total.
const ADD_COST: f64 = 8.0;

/// In planes, rows and columns. A grid of two axes has planes of one row, and a grid of one axis has one such plane.
pub type Offset = [i8; 3];

/// Which of the three each axis of a grid is.
pub fn stencil_axes(rank: usize) -> &'static [usize] {
    match rank {
        3 => &[0, 1, 2],
        2 => &[0, 2],
        _ => &[2],
    }
}

/// A model whose phases are all short stencils.
#[derive(Clone, Debug)]
pub struct LightStencils {
    /// For each phase and kind.
    pub phases: Vec<Vec<Stencil>>,
    /// The operations of a step's code, at most.
    pub size: f64,
}

impl LightStencils {
    /// Whether it succeeds does not depend on how `phases` round. The error says why not.
    pub(crate) fn new(model: &Model, phases: &[Vec<Function>]) -> Result<Self, String> {
        if let Some(control) =
            model.controls.iter().find(|own| (1..phases.len()).contains(&own.phases_before))
        {
            return Err(format!("the control function `{}` comes between two phases", control.name));
        }
        if let Some(phase) = model.phases.iter().find(|phase| phase.by_kind.iter().any(has_tabulate)) {
            return Err(format!("phase `{}` calls `tabulate`", phase.name));
        }
        let longest = |kinds: &[Function]| kinds.iter().map(Function::code_size).fold(0.0, f64::max);
        let distinct = |kinds: &[Function]| {
            BTreeSet::from_iter(families(kinds)).iter().map(|&kind| kinds[kind].code_size()).sum()
        };
        let total = |size: &dyn Fn(&[Function]) -> f64| {
            model.phases.iter().map(|phase| size(&phase.by_kind)).sum::<f64>()
        };
        let size = Some(total(&longest))
            .filter(|&own| own <= MAX_KIND_SIZE)
            .map(|own| own.midpoint(total(&distinct)));
        let size = size
            .filter(|&size| size <= MAX_SIZE)
            .ok_or("a step has so much arithmetic that memory does not limit it")?;
        let convert = |(phase, kinds): (&crate::Phase, &Vec<Function>)| {
            let stencils =
                kinds.iter().map(|function| Stencil::new(model, function)).collect::<Result<_, _>>();
            stencils.map_err(|what| format!("phase `{}` {what}", phase.name))
        };
        Ok(Self { phases: model.phases.iter().zip(phases).map(convert).collect::<Result<_, _>>()?, size })
    }
}

/// One kind's code for one phase.
#[derive(Clone, Debug)]
pub struct Stencil {
    /// It has no statements that matter: each instruction follows its operands.
    values: Function,
    /// In order: where the first value holds, the slot gets the second.
    writes: Vec<(Value, Slot, Value)>,
    reports: Vec<Report>,
    /// The slots that it reads, each with its offsets.
    pub footprint: BTreeSet<(Slot, Offset)>,
}

/// What only an element's own tile may do. No two of its faults hold at once.
#[derive(Clone, Debug)]
struct Report {
    when: Value,
    effect: Effect,
    operands: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// Its operands are the values to show.
    Fault(FaultId),
    /// With the component, if that is constant. Its operands are the component, the row and the value.
    Add(Global, Option<u64>),
}

impl Stencil {
    /// `function` is specialised. The error says what a phase does that a stencil cannot.
    pub fn new(model: &Model, function: &Function) -> Result<Self, &'static str> {
        let mut stencil = convert::convert(model, function)?;
        for value in stencil.used() {
            match stencil.values[value].op {
                Op::Input(Input::At(slot, offset)) => stencil.footprint.extend([(slot, offset)]),
                Op::Near => return Err(convert::UNBOUNDED),
                _ => {}
            }
        }
        Ok(stencil)
    }

    /// The values that its results need, each after its operands.
    fn used(&self) -> Vec<Value> {
        let written = self.writes.iter().flat_map(|&(when, _, value)| [when, value]);
        let reported = self.reports.iter().flat_map(|report| report.operands.iter().chain([&report.when]));
        needed_by(&self.values, written.chain(reported.copied()))
    }

    pub fn written(&self) -> impl Iterator<Item = Slot> {
        self.writes.iter().map(|write| write.1)
    }

    /// Its loads from tables at an index that varies.
    pub fn lookups(&self) -> usize {
        let varies = |inst: Inst| inst.args().iter().any(|&arg| self.values.constant(arg).is_none());
        self.used()
            .into_iter()
            .map(|value| self.values[value])
            .filter(|&inst| matches!(inst.op, Op::Load(_)) && varies(inst))
            .count()
    }

    /// Its operations that have a slow path, and so a branch.
    pub fn slow_paths(&self) -> usize {
        self.used().into_iter().filter(|&value| has_slow_path(self.values[value])).count()
    }

    /// In additions.
    pub fn cost(&self) -> f64 {
        let adds = self.reports.iter().filter(|report| matches!(report.effect, Effect::Add(..))).count();
        self.used().into_iter().map(|value| self.values[value].cost()).sum::<f64>() + ADD_COST * adds as f64
    }
}

fn has_slow_path(inst: Inst) -> bool {
    matches!(inst.op, Op::Div | Op::Rem | Op::Sqrt | Op::Math(_))
}

fn needed_by(function: &Function, results: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut is_needed = vec![false; function.insts.len()];
    results.for_each(|value| is_needed[value.index()] = true);
    for (index, inst) in function.insts.iter().enumerate().rev() {
        if is_needed[index] {
            inst.args().iter().for_each(|arg| is_needed[arg.index()] = true);
        }
    }
    (0..is_needed.len()).filter(|&index| is_needed[index]).map(Value::new).collect()
}
