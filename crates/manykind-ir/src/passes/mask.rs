//! Turns branches, loops and early exits into masks, so that all lanes take one path.
//!
//! A local holds the mask of running lanes. The others wait for the other arm of a branch, or at the end
//! of a block that they have left. Branches that all lanes agree on stay branches.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::dead_code::Liveness;
use super::{Rebuild, copy_stmt};
use crate::{Function, Input, Label, LocalId, Memory, Op, Scalar, Stmt, Value, Varying, walk};

/// Code that costs less than this is not worth a test and a jump that may be mispredicted.
const WORTH_SKIPPING: f64 = 12.0;

/// The result runs `function` for each lane in [`Input::Active`]. Inactive lanes never read out of range,
/// divide by zero, keep a loop running, write or fault.
///
/// With `skip`, it jumps over code that no lane runs. The caller must optimise the result.
pub fn mask(function: &Function, skip: bool) -> Function {
    let mut function = function.clone();
    let liveness = Liveness::of(&mut function);
    let mut facts = Facts { varying: Varying::none(&function), divergent: FxHashSet::default() };
    // A run can find varying locals that it should have masked earlier, so it repeats until `facts` is stable.
    loop {
        let mut copy = Rebuild::new(&function);
        let running = copy.builder.local(Scalar::Bool, 1);
        let active = copy.builder.input(Input::Active, Scalar::Bool);
        copy.builder.store(running, active);
        let (liveness, frames) = (&liveness, Vec::new());
        let mut masker =
            Masker { copy, liveness, facts: facts.clone(), skip, running, frames, departures: 0 };
        masker.body(&function.body);
        if masker.facts == facts {
            return masker.copy.builder.finish();
        }
        facts = masker.facts;
    }
}

#[derive(Clone, PartialEq)]
struct Facts {
    varying: Varying,
    /// The labels that some lanes can leave before others.
    divergent: FxHashSet<Label>,
}

/// An enclosing block, loop, or arm of a branch on which lanes can disagree.
struct Frame<'a> {
    /// The label, and the local with the mask of the lanes that have left it.
    label: Option<(Label, LocalId)>,
    has_waiting_lanes: bool,
    /// The locals that are live where the waiting lanes resume.
    live: &'a FixedBitSet,
    /// Whether lanes can fault in it, or leave it for a frame further out.
    loses_lanes: bool,
}

struct Masker<'a> {
    copy: Rebuild<'a>,
    liveness: &'a Liveness,
    facts: Facts,
    skip: bool,
    running: LocalId,
    frames: Vec<Frame<'a>>,
    /// Counts the breaks so far that left lanes waiting.
    departures: usize,
}

impl<'a> Masker<'a> {
    fn running(&mut self) -> Value {
        self.copy.builder.load(self.running)
    }

    fn set_running(&mut self, lanes: Value) {
        self.copy.builder.store(self.running, lanes);
    }

    fn any_running(&mut self) -> Value {
        let running = self.running();
        self.copy.builder.apply(Op::Any, &[running])
    }

    fn break_if_none_runs(&mut self, label: Label) {
        let any = self.any_running();
        let none = self.copy.builder.apply(Op::Not, &[any]);
        self.copy.builder.break_if(none, label);
    }

    fn body(&mut self, body: &'a [Stmt]) {
        let (old, end) = (self.copy.old, self.copy.builder.label());
        // Nested code has its own skip tests, so only straight-line code counts towards the cost of this one.
        let is_plain = |stmt: &Stmt| stmt.bodies().iter().all(|inner| inner.is_empty());
        self.copy.builder.open();
        for (position, stmt) in body.iter().enumerate() {
            let departures = self.departures;
            self.stmt(stmt);
            if self.skip && self.departures > departures {
                let rest = &body[position + 1..];
                let plain = rest.iter().take_while(|stmt| is_plain(stmt)).count();
                if old.cost(&rest[..plain]) >= WORTH_SKIPPING {
                    self.break_if_none_runs(end);
                }
            }
        }
        self.copy.builder.close_block(end);
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        self.facts.varying.visit(self.copy.old, stmt);
        match *stmt {
            Stmt::Let(value) => self.define(value),
            Stmt::Store { local, component, value } => self.store(local, component, value),
            Stmt::If { condition, .. } if self.facts.varying.value(condition) => {
                self.diverge(stmt, condition)
            }
            Stmt::If { .. } => copy_stmt(self, |masker| &mut masker.copy, stmt, Self::body),
            Stmt::Block { label, .. } | Stmt::Loop { label, .. } => self.labelled(stmt, label),
            Stmt::Break(label) => self.leave(label),
            Stmt::Fault { fault, ref shown } => {
                let (when, shown) =
                    (self.running(), shown.iter().map(|&value| self.copy.get(value)).collect());
                self.copy.builder.push(Stmt::Report { when, fault, shown });
                self.stop_lanes(0);
            }
            Stmt::Report { .. } | Stmt::Write { .. } | Stmt::Put { .. } | Stmt::Update { .. } => {
                let (mut new, running) = (stmt.without_bodies(|value| self.copy.get(value)), self.running());
                if let Some(when) = new.when_mut() {
                    *when = self.copy.builder.apply(Op::And, &[running, *when]);
                }
                self.copy.builder.push(new);
            }
        }
    }

    /// Selects `operand` in running lanes and `safe` in the others. The result is uniform unless `varies`.
    fn guarded(&mut self, operand: Value, varies: bool, safe: i128) -> Value {
        let (when, operand) =
            (if varies { self.running() } else { self.any_running() }, self.copy.get(operand));
        let safe = self.copy.builder.number(self.copy.builder[operand].ty, safe);
        self.copy.builder.apply(Op::Select, &[when, operand, safe])
    }

    fn component(&mut self, component: Value) -> Value {
        match self.copy.old.constant(component) {
            Some(_) => self.copy.get(component),
            None => self.guarded(component, self.facts.varying.value(component), 0),
        }
    }

    fn define(&mut self, value: Value) {
        let (old, inst) = (self.copy.old, self.copy.inst(value));
        let (given, mut args) = (old[value].args(), inst.args().to_vec());
        match inst.op {
            Op::Load(memory) => {
                args[0] = self.component(given[0]);
                // A neighbour is in range whatever the offset is.
                if matches!(memory, Memory::Column(_) | Memory::Other(_) | Memory::Total(_))
                    && old[given[1]].op != Op::Near
                {
                    args[1] = self.guarded(given[1], self.facts.varying.value(given[1]), 0);
                }
            }
            // No lane that is off need have a row computed for it.
            Op::FindRow(_) => args[1] = self.running(),
            Op::Div | Op::Rem
                if inst.ty.is_integer()
                    && old.constant(given[1]).is_none_or(|bits| matches!(inst.ty.integer(bits), 0 | -1)) =>
            {
                args[1] = self.guarded(given[1], self.facts.varying.value(value), 1);
            }
            _ => {}
        }
        let new = self.copy.builder.emit(inst.op, inst.ty, &args);
        self.copy.set(value, new);
    }

    /// A store is masked only if waiting lanes will read the local. So a loop's counter stays uniform.
    fn store(&mut self, local: LocalId, component: Value, value: Value) {
        let bits = self.liveness.bits(self.copy.old, local, component);
        let (component, mut value) = (self.component(component), self.copy.get(value));
        if self
            .frames
            .iter()
            .any(|frame| frame.has_waiting_lanes && frame.live.contains_any_in_range(bits.clone()))
        {
            self.facts.varying.add_local(local);
            let (running, kept) = (self.running(), self.copy.builder.load_at(local, component));
            value = self.copy.builder.apply(Op::Select, &[running, value, kept]);
        }
        self.copy.builder.push(Stmt::Store { local, component, value });
    }

    /// Runs one arm after the other, each for its own lanes.
    fn diverge(&mut self, branch: &'a Stmt, condition: Value) {
        let (entry, condition) = (self.running(), self.copy.get(condition));
        let conditions = [condition, self.copy.builder.apply(Op::Not, &[condition])];
        let lives = [self.liveness.before_otherwise(branch), self.liveness.after(branch)];
        let (mut ended, mut loses_lanes) = (self.copy.builder.truth(false), false);
        for ((body, condition), live) in branch.bodies().into_iter().zip(conditions).zip(lives) {
            let lanes = self.copy.builder.apply(Op::And, &[entry, condition]);
            self.set_running(lanes);
            let is_skipped = self.skip && self.copy.old.cost(body) >= WORTH_SKIPPING;
            let when = if is_skipped { self.any_running() } else { self.copy.builder.truth(true) };
            self.frames.push(Frame { label: None, has_waiting_lanes: true, live, loses_lanes: false });
            self.copy.builder.open();
            self.body(body);
            self.copy.builder.close_if(when);
            let lost = self.frames.pop().is_some_and(|frame| frame.loses_lanes);
            loses_lanes |= lost;
            if !matches!(body.last(), Some(Stmt::Break(_) | Stmt::Fault { .. })) {
                let lanes = if lost { self.running() } else { lanes };
                ended = self.copy.builder.apply(Op::Or, &[ended, lanes]);
            }
        }
        self.set_running(if loses_lanes { ended } else { entry });
    }

    fn labelled(&mut self, stmt: &'a Stmt, label: Label) {
        let (body, is_loop) = (stmt.bodies()[0], matches!(stmt, Stmt::Loop { .. }));
        let (entry, left) = (self.running(), self.copy.builder.local(Scalar::Bool, 1));
        let none = self.copy.builder.truth(false);
        self.copy.builder.store(left, none);
        let live = self.liveness.after(stmt);
        self.frames.push(Frame {
            label: Some((label, left)),
            has_waiting_lanes: false,
            live,
            loses_lanes: false,
        });
        let departures = self.departures;
        self.copy.builder.open();
        if is_loop {
            self.expect_departures(body);
            self.break_if_none_runs(label);
            self.body(body);
            self.copy.builder.close_loop(label);
        } else {
            self.body(body);
            self.copy.builder.close_block(label);
        }
        if self.frames.pop().is_some_and(|frame| frame.loses_lanes) {
            let lanes = [self.running(), self.copy.builder.load(left)];
            let lanes = self.copy.builder.apply(Op::Or, &lanes);
            self.set_running(lanes);
        } else {
            self.departures = departures;
            self.set_running(entry);
        }
    }

    /// Lanes that break out in one iteration wait through all of the next, including the code before the break.
    fn expect_departures(&mut self, body: &[Stmt]) {
        walk(body, &mut |stmt| {
            if let Stmt::Break(label) = *stmt
                && self.facts.divergent.contains(&label)
                && let Some((depth, _)) = self.frame_of(label)
            {
                self.frames[depth].has_waiting_lanes = true;
            }
        });
    }

    fn frame_of(&self, label: Label) -> Option<(usize, LocalId)> {
        let mut frames = self.frames.iter().enumerate();
        frames.find_map(|(depth, frame)| frame.label.filter(|own| own.0 == label).map(|own| (depth, own.1)))
    }

    fn leave(&mut self, label: Label) {
        let Some((depth, left)) = self.frame_of(label) else { return };
        if self.frames[depth + 1..].iter().all(|frame| !frame.has_waiting_lanes) {
            return self.copy.builder.push(Stmt::Break(label));
        }
        let lanes = [self.copy.builder.load(left), self.running()];
        let lanes = self.copy.builder.apply(Op::Or, &lanes);
        self.copy.builder.store(left, lanes);
        self.facts.divergent.insert(label);
        self.frames[depth].has_waiting_lanes = true;
        self.departures += 1;
        self.stop_lanes(depth + 1);
    }

    /// Clears the running mask: those lanes leave the frames from `depth` inwards.
    fn stop_lanes(&mut self, depth: usize) {
        self.frames[depth..].iter_mut().for_each(|frame| frame.loses_lanes = true);
        let none = self.copy.builder.truth(false);
        self.set_running(none);
    }
}
