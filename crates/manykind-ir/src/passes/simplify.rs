//! Partial evaluation: folds constants, forwards stores, resolves known branches and unrolls short loops.

use super::Rebuild;
use super::knowledge::{Changes, Knowledge, Mark, Subject};
use crate::{Array, Function, Input, Label, LocalId, Memory, Op, SHORT_ARRAY, Scalar, Stmt, Value, walk};

const MAX_UNROLLED_TURNS: usize = 64;
/// Unrolling pays when it makes indices constant, which keeps arrays in registers.
const MAX_UNROLLED_INDEXING: usize = 6000;
/// Other loops only save a counter by it, and large code misses the instruction cache.
const MAX_UNROLLED_PLAIN: usize = 160;
/// Bounds the statements visited by failed attempts, which nested loops would multiply.
const UNROLLING_FUEL: usize = 2_000_000;
/// A function with this many values keeps its remaining loops.
const MAX_GROWN: usize = 100_000;

pub fn simplify(function: &Function, lookups: &[Array]) -> Function {
    let mut simplifier = Simplifier {
        copy: Rebuild::new(function),
        lookups,
        knowledge: Knowledge::default(),
        targets: Vec::new(),
        visited: 0,
        wasted: 0,
    };
    simplifier.body(&function.body);
    simplifier.copy.builder.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Continues,
    Leaves,
}

/// An enclosing block or loop.
struct Target {
    old: Label,
    new: Label,
    entry: Mark,
    exits: Vec<Changes>,
    /// Whether an exit test was constant in this iteration. Unrolling stops if none was.
    test_settled: bool,
}

struct Simplifier<'a> {
    copy: Rebuild<'a>,
    lookups: &'a [Array],
    knowledge: Knowledge,
    targets: Vec<Target>,
    visited: usize,
    wasted: usize,
}

impl Simplifier<'_> {
    fn get(&mut self, value: Value) -> Value {
        let value = self.copy.get(value);
        match self.copy.builder[value].ty {
            Scalar::Bool => self.knowledge.get(Subject::Condition(value)).unwrap_or(value),
            _ => value,
        }
    }

    fn body(&mut self, body: &[Stmt]) -> Flow {
        let leaves = body.iter().any(|stmt| self.stmt(stmt) == Flow::Leaves);
        if leaves { Flow::Leaves } else { Flow::Continues }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Flow {
        self.visited += 1;
        match *stmt {
            Stmt::Let(value) => {
                let new = self.value(value);
                self.copy.set(value, new);
            }
            Stmt::Store { local, component, value } => self.store(local, component, value),
            Stmt::If { condition, ref then, ref otherwise } => {
                return self.branch(condition, then, otherwise);
            }
            Stmt::Block { label, ref body } => {
                self.enter(label);
                let flow = self.body(body);
                return self.end_block(flow);
            }
            Stmt::Loop { label, ref body } => {
                return self.unroll(label, body).unwrap_or_else(|| self.keep_loop(label, body));
            }
            Stmt::Break(label) => {
                if let Some(target) = self.targets.iter_mut().rfind(|target| target.old == label) {
                    target.exits.push(self.knowledge.changes(target.entry));
                    self.copy.builder.push(Stmt::Break(target.new));
                }
                return Flow::Leaves;
            }
            Stmt::Fault { .. }
            | Stmt::Report { .. }
            | Stmt::Write { .. }
            | Stmt::Put { .. }
            | Stmt::Update { .. } => {
                return self.effect(stmt);
            }
        }
        Flow::Continues
    }

    fn effect(&mut self, stmt: &Stmt) -> Flow {
        let mut new = stmt.without_bodies(|value| self.get(value));
        let builder = &mut self.copy.builder;
        if let Stmt::Write { slots, .. } = &mut new {
            slots.retain(|&(slot, value)| builder[value].op != Op::Input(Input::Own(slot)));
        }
        if new.when_mut().is_none_or(|when| builder.known(*when) != Some(0)) {
            builder.push(new);
        }
        if matches!(stmt, Stmt::Fault { .. }) { Flow::Leaves } else { Flow::Continues }
    }

    fn value(&mut self, value: Value) -> Value {
        let old = self.copy.old;
        let inst = old[value].map(|arg| self.get(arg));
        let builder = &mut self.copy.builder;
        let component = inst.args().first().and_then(|&first| builder.known(first));
        match (inst.op, component) {
            (Op::Load(Memory::Local(local)), Some(component)) => {
                let subject = Subject::Component(local, component as u32);
                let held = self.knowledge.get(subject).filter(|&held| builder.is_visible(held));
                let value = held.unwrap_or_else(|| builder.inst(inst));
                self.knowledge.set(subject, Some(value));
                value
            }
            (Op::Load(Memory::Local(local)), None) => self
                .chosen_item(local, inst.args()[0], &mut (2 * SHORT_ARRAY))
                .unwrap_or_else(|| self.copy.builder.inst(inst)),
            (Op::Load(Memory::Lookup(lookup)), Some(component))
                if component < self.lookups[lookup.index()].len() as u64 =>
            {
                builder.constant(inst.ty, self.lookups[lookup.index()].bits(component as usize))
            }
            (Op::Any, Some(_)) => inst.args()[0],
            _ => builder.inst(inst),
        }
    }

    /// If `component` is a choice among constants, the same choice among the items. That keeps an array in registers when
    /// code such as `min_by` holds a reference to its best item so far. `steps` bounds the search.
    fn chosen_item(&mut self, local: LocalId, component: Value, steps: &mut usize) -> Option<Value> {
        *steps = steps.checked_sub(1)?;
        let (builder, inst) = (&self.copy.builder, self.copy.builder[component]);
        if let Some(component) = builder.known(component) {
            let held = self.knowledge.get(Subject::Component(local, component as u32));
            return held.filter(|&held| builder.is_visible(held));
        }
        let (Op::Select, &[condition, yes, no]) = (inst.op, inst.args()) else { return None };
        let (yes, no) = (self.chosen_item(local, yes, steps)?, self.chosen_item(local, no, steps)?);
        Some(self.copy.builder.apply(Op::Select, &[condition, yes, no]))
    }

    fn store(&mut self, local: LocalId, component: Value, value: Value) {
        let (component, value) = (self.get(component), self.get(value));
        match self.copy.builder.known(component) {
            Some(component) => {
                let subject = Subject::Component(local, component as u32);
                if self.knowledge.get(subject) == Some(value) {
                    return;
                }
                self.knowledge.set(subject, Some(value));
            }
            None => self.forget(local),
        }
        self.copy.builder.push(Stmt::Store { local, component, value });
    }

    fn forget(&mut self, local: LocalId) {
        for component in 0..self.copy.old.locals[local.index()].len {
            self.knowledge.set(Subject::Component(local, component), None);
        }
    }

    fn assume(&mut self, condition: Value, truth: bool) {
        let constant = self.copy.builder.truth(truth);
        self.knowledge.set(Subject::Condition(condition), Some(constant));
        let inst = self.copy.builder[condition];
        if inst.op == Op::Not {
            self.assume(inst.args()[0], !truth);
        }
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) -> Flow {
        let condition = self.get(condition);
        if let Some(truth) = self.copy.builder.known(condition) {
            for last in [then.last(), otherwise.last()] {
                for target in &mut self.targets {
                    target.test_settled |= last == Some(&Stmt::Break(target.old));
                }
            }
            return self.body(if truth != 0 { then } else { otherwise });
        }
        let entry = self.knowledge.mark();
        let mut paths = Vec::new();
        let then = self.arm(condition, true, then, &mut paths);
        if paths.is_empty() {
            // The first arm never falls through, so the second can follow the `If` in the same list.
            self.copy.builder.push(Stmt::If { condition, then, otherwise: Vec::new() });
            self.assume(condition, false);
            return self.body(otherwise);
        }
        let otherwise = self.arm(condition, false, otherwise, &mut paths);
        self.copy.builder.push(Stmt::If { condition, then, otherwise });
        self.knowledge.join(entry, &paths);
        Flow::Continues
    }

    /// Simplifies one arm of an `If`, and adds to `paths` if it can reach its end.
    fn arm(&mut self, condition: Value, truth: bool, body: &[Stmt], paths: &mut Vec<Changes>) -> Vec<Stmt> {
        let entry = self.knowledge.mark();
        self.copy.builder.open();
        self.assume(condition, truth);
        if self.body(body) == Flow::Continues {
            paths.push(self.knowledge.changes(entry));
        }
        self.knowledge.roll_back(entry);
        self.copy.builder.close()
    }

    fn enter(&mut self, old: Label) {
        let new = self.copy.builder.label();
        self.targets.push(Target {
            old,
            new,
            entry: self.knowledge.mark(),
            exits: Vec::new(),
            test_settled: false,
        });
        self.copy.builder.open();
    }

    fn end_block(&mut self, mut flow: Flow) -> Flow {
        let Some(mut target) = self.targets.pop() else { return flow };
        if self.copy.builder.pop_if(&Stmt::Break(target.new)) {
            target.exits.pop();
            flow = Flow::Continues;
        }
        if target.exits.is_empty() {
            self.copy.builder.merge();
            return flow;
        }
        if flow == Flow::Continues {
            target.exits.push(self.knowledge.changes(target.entry));
        }
        self.copy.builder.close_block(target.new);
        self.knowledge.join(target.entry, &target.exits);
        Flow::Continues
    }

    fn keep_loop(&mut self, label: Label, body: &[Stmt]) -> Flow {
        walk(body, &mut |stmt| {
            if let Stmt::Store { local, component, .. } = *stmt {
                match self.copy.old.constant(component) {
                    Some(component) => self.knowledge.set(Subject::Component(local, component as u32), None),
                    None => self.forget(local),
                }
            }
        });
        self.enter(label);
        self.body(body);
        let Some(target) = self.targets.pop() else { return Flow::Continues };
        self.copy.builder.close_loop(target.new);
        self.knowledge.join(target.entry, &target.exits);
        if target.exits.is_empty() { Flow::Leaves } else { Flow::Continues }
    }

    /// Unrolls the loop completely. If it does not end soon enough, undoes the attempt and returns `None`.
    fn unroll(&mut self, label: Label, body: &[Stmt]) -> Option<Flow> {
        let (visited, values, entry) = (self.visited, self.copy.builder.values(), self.knowledge.mark());
        let exits: Vec<usize> = self.targets.iter().map(|target| target.exits.len()).collect();
        let limit = if self.indexes_at_run_time(body) { MAX_UNROLLED_INDEXING } else { MAX_UNROLLED_PLAIN };
        if values > MAX_GROWN {
            return None;
        }
        self.enter(label);
        for _ in 0..=most_turns(body) {
            if self.wasted > UNROLLING_FUEL || self.copy.builder.values() - values > limit {
                break;
            }
            if self.body(body) == Flow::Leaves {
                return Some(self.end_block(Flow::Leaves));
            }
            if !std::mem::take(&mut self.targets[exits.len()].test_settled) {
                break;
            }
        }
        self.wasted += self.visited - visited;
        self.targets.pop();
        self.copy.builder.close();
        self.knowledge.roll_back(entry);
        self.targets.iter_mut().zip(exits).for_each(|(target, count)| target.exits.truncate(count));
        None
    }

    fn indexes_at_run_time(&self, body: &[Stmt]) -> bool {
        let old = self.copy.old;
        let mut found = false;
        walk(body, &mut |stmt| {
            found |= match *stmt {
                Stmt::Store { component, .. } | Stmt::Update { component, .. } => {
                    old.constant(component).is_none()
                }
                Stmt::Let(value) => match old[value].op {
                    Op::Load(Memory::Own(_)) => false,
                    Op::Load(_) => old.constant(old[value].args()[0]).is_none(),
                    Op::Near => old[value].args().iter().any(|&offset| old.constant(offset).is_none()),
                    _ => false,
                },
                _ => false,
            };
        });
        found
    }
}

/// A loop that stores to a long array is not unrolled, since its items stay in memory anyway.
fn most_turns(body: &[Stmt]) -> usize {
    let mut puts = false;
    walk(body, &mut |stmt| puts |= matches!(stmt, Stmt::Put { .. }));
    if puts { SHORT_ARRAY } else { MAX_UNROLLED_TURNS }
}
