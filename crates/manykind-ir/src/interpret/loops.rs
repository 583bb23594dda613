//! Finds how long an element's loops keep its thread, cheaply enough to ask of every element.

use super::world::World;
use super::{Frame, Scene};
use crate::{FieldId, Function, Input, Label, Memory, Model, Op, Slot, Stmt, walk};

/// What a thread waits for a load from the cache, beyond the load's cost, when it has nothing else to do.
const LOAD_WAIT: f64 = 4.0;

/// What one element does in a phase.
#[derive(Clone, Copy, Debug, Default)]
pub struct Path {
    /// One after another, weighted by their cost.
    pub operations: f64,
    /// Of all its loops together.
    pub turns: u64,
    /// The statements that were interpreted.
    pub effort: u64,
}

#[derive(Clone)]
pub struct Loops<'a> {
    model: &'a Model,
    function: &'a Function,
    frame: Frame<'a>,
    /// Only the statements that decide how often loops turn, and the element's own fields that they read.
    slice: Vec<Stmt>,
    fields: Vec<FieldId>,
    /// By label, the operations of one turn through all of a loop's branches.
    per_turn: Vec<f64>,
}

impl<'a> Loops<'a> {
    pub fn new(model: &'a Model, function: &'a Function) -> Self {
        let mut slicer = Slicer {
            function,
            values: vec![false; function.insts.len()],
            locals: vec![false; function.locals.len()],
        };
        // A store late in a loop is found to matter only after the load before it.
        let slice = loop {
            let (known, slice) = (slicer.locals.clone(), slicer.keep(&function.body, false));
            if slicer.locals == known {
                break slice;
            }
        };
        let fields = model.field_ids().filter(|field| slicer.locals[field.local().index()]).collect();
        let mut per_turn = vec![0.0; function.labels];
        walk(&function.body, &mut |stmt| {
            if let Stmt::Loop { label, body } = stmt {
                per_turn[label.index()] = outside_loops(function, body);
            }
        });
        Self { model, function, frame: Frame::new(function, &model.lookups), slice, fields, per_turn }
    }

    /// Whether two elements of one kind can turn a different number of times.
    pub fn can_differ(&self) -> bool {
        let mut can_differ = self.fields.iter().any(|&field| field != FieldId::KIND);
        walk(&self.slice, &mut |stmt| {
            can_differ |= matches!(*stmt, Stmt::Let(value) if matches!(
                self.function[value].op,
                Op::Near | Op::Inside | Op::Random | Op::Draw | Op::Input(Input::Index | Input::Pos(_))
            ));
        });
        can_differ
    }

    /// Runs only what decides the turns, and takes each to go through all of its loop.
    pub fn estimate(&mut self, scene: Scene, element: usize) -> Path {
        let Self { model, frame, slice, fields, per_turn, .. } = self;
        load(frame, model, fields, scene, element);
        Thread::new(model, frame, scene, element, |stmt: &Stmt| match stmt {
            Stmt::Loop { label, .. } => per_turn[label.index()],
            _ => 0.0,
        })
        .finish(slice)
    }

    pub fn run(&mut self, scene: Scene, element: usize) -> Path {
        let Self { model, function, frame, .. } = self;
        load(frame, model, &Vec::from_iter(model.field_ids()), scene, element);
        Thread::new(model, frame, scene, element, |stmt: &Stmt| operations(function, stmt))
            .finish(&function.body)
    }
}

fn load(frame: &mut Frame, model: &Model, fields: &[FieldId], scene: Scene, element: usize) {
    let kind = (scene.state)(Slot::KIND, element) as usize;
    for &field in fields.iter().filter(|&&field| model.field(field).belongs_to(kind)) {
        for slot in model.slots(field) {
            frame.set(field.local(), slot.component as usize, (scene.state)(slot, element));
        }
    }
}

/// Without the statements inside it. A loop's are for each turn.
fn operations(function: &Function, stmt: &Stmt) -> f64 {
    match *stmt {
        Stmt::Let(value) => match function[value] {
            inst if matches!(inst.op, Op::Load(_)) && inst.cost() > 0.0 => inst.cost() + LOAD_WAIT,
            inst => inst.cost(),
        },
        Stmt::If { .. } | Stmt::Loop { .. } => 1.0,
        _ => 0.0,
    }
}

fn outside_loops(function: &Function, body: &[Stmt]) -> f64 {
    let inside = |stmt: &Stmt| stmt.bodies().map(|inner| outside_loops(function, inner)).iter().sum::<f64>();
    let own = body.iter().filter(|stmt| !matches!(stmt, Stmt::Loop { .. }));
    own.map(|stmt| operations(function, stmt) + inside(stmt)).sum()
}

/// The values and locals on which some loop depends.
struct Slicer<'a> {
    function: &'a Function,
    values: Vec<bool>,
    locals: Vec<bool>,
}

impl Slicer<'_> {
    /// `is_followed` is whether a statement that is kept can run after `body`.
    fn keep(&mut self, body: &[Stmt], mut is_followed: bool) -> Vec<Stmt> {
        let mut kept = Vec::new();
        for stmt in body.iter().rev() {
            let (mut own, is_loop) = (stmt.without_bodies(|value| value), matches!(stmt, Stmt::Loop { .. }));
            for (inner, whole) in own.bodies_mut().zip(stmt.bodies()) {
                *inner = self.keep(whole, is_followed || is_loop);
            }
            let is_needed = match *stmt {
                Stmt::Let(value) => self.values[value.index()],
                Stmt::Store { local, .. } => is_followed && self.locals[local.index()],
                // A fault may be what keeps a later load in range.
                Stmt::Break(_) | Stmt::Fault { .. } => is_followed,
                _ => is_loop || own.bodies().iter().any(|inner| !inner.is_empty()),
            };
            if !is_needed {
                continue;
            }
            if let Stmt::Let(value) = *stmt
                && let Op::Load(Memory::Local(local)) = self.function[value].op
            {
                self.locals[local.index()] = true;
            }
            self.function.operands(stmt, |value| self.values[value.index()] = true);
            is_followed = true;
            kept.push(own);
        }
        kept.reverse();
        kept
    }
}

struct Thread<'a, 'f, Weigh> {
    frame: &'a mut Frame<'f>,
    world: World<'a, &'a (dyn Fn(Slot, usize) -> u64 + Sync)>,
    element: usize,
    weigh: Weigh,
    path: Path,
}

impl<'a, 'f, Weigh: Fn(&Stmt) -> f64> Thread<'a, 'f, Weigh> {
    fn new(
        model: &'a Model,
        frame: &'a mut Frame<'f>,
        scene: Scene<'a>,
        element: usize,
        weigh: Weigh,
    ) -> Self {
        let world =
            World { model, inputs: scene.inputs, labels: None, step: scene.step, before: scene.state };
        Self { frame, world, element, weigh, path: Path::default() }
    }

    fn finish(mut self, body: &[Stmt]) -> Path {
        // A fault ends the path, and the run reports it.
        let _ = self.body(body);
        self.path
    }

    /// The error is the label that a `Break` goes to, or `None` for a fault.
    fn body(&mut self, body: &[Stmt]) -> Result<(), Option<Label>> {
        for stmt in body {
            self.path.effort += 1;
            self.path.operations += (self.weigh)(stmt);
            match *stmt {
                Stmt::Let(value) => {
                    self.frame.define(value, &|op, args| self.world.answer(self.element, op, args));
                }
                Stmt::Store { local, component, value } => self.frame.store(local, component, value),
                Stmt::If { condition, ref then, ref otherwise } => {
                    self.body(if self.frame.get(condition) != 0 { then } else { otherwise })?;
                }
                Stmt::Block { label, ref body } | Stmt::Loop { label, ref body } => {
                    let mut exit = self.body(body);
                    while exit.is_ok() && matches!(stmt, Stmt::Loop { .. }) {
                        self.path.turns += 1;
                        self.path.operations += (self.weigh)(stmt);
                        exit = self.body(body);
                    }
                    if exit != Err(Some(label)) {
                        exit?;
                    }
                }
                Stmt::Break(label) => return Err(Some(label)),
                Stmt::Update { .. } => {}
                _ => return Err(None),
            }
        }
        Ok(())
    }
}
