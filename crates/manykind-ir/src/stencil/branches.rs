//! Puts rare kinds' code, and costly work that only one side of a select needs, behind branches. It also lowers what is left to lower.

use super::{Effect, Merging, Report, has_slow_path, needed_by};
use crate::passes::geometry::Geometry;
use crate::passes::routines::inline_if_late;
use crate::{Builder, Function, LocalId, Op, Stmt, Value};

/// The tests that must hold for a value to be needed, the outermost first. Each is a condition and its outcome.
type Scope = Vec<(Value, bool)>;

struct Restorer<'a> {
    merging: &'a Merging<'a>,
    old: &'a Function,
    scopes: Vec<Scope>,
    builder: &'a mut Builder,
    values: Vec<Option<Value>>,
    /// Where a value that is computed in a branch waits for its users outside.
    locals: Vec<Option<LocalId>>,
    users: Vec<Vec<Value>>,
}

/// The code of a group of kinds.
pub(super) struct Part {
    pub is_member: Value,
    /// Every part has the same columns.
    pub results: Vec<Value>,
    pub reports: Vec<Report>,
}

/// The instructions of `old` follow their operands, and it has no statements that matter.
pub(super) fn restore(merging: &Merging, old: &Function, parts: &[Part]) -> (Function, Vec<Value>) {
    let mut builder = Builder::default();
    let Some((first, others)) = parts.split_first() else { return (builder.finish(), Vec::new()) };
    let compute = |builder: &mut Builder, results: &[Value], reports: &[Report]| {
        compute(merging, old, builder, results, reports)
    };
    let results = compute(&mut builder, &first.results, &first.reports);
    if others.is_empty() {
        return (builder.finish(), results);
    }
    let locals = Vec::from_iter(results.iter().map(|&result| builder.local(builder[result].ty, 1)));
    locals.iter().zip(results).for_each(|(&local, result)| builder.store(local, result));
    let is_common = compute(&mut builder, &[first.is_member], &[])[0];
    let is_rare = builder.apply(Op::Not, &[is_common]);
    let has_rare = builder.apply(Op::Any, &[is_rare]);
    builder.open();
    for part in others {
        let is_member = compute(&mut builder, &[part.is_member], &[])[0];
        let has_member = builder.apply(Op::Any, &[is_member]);
        builder.open();
        let results = compute(&mut builder, &part.results, &part.reports);
        for column in (0..locals.len()).filter(|&column| part.results[column] != first.results[column]) {
            let kept = builder.load(locals[column]);
            let chosen = builder.apply(Op::Select, &[is_member, results[column], kept]);
            builder.store(locals[column], chosen);
        }
        builder.close_if(has_member);
    }
    builder.close_if(has_rare);
    let results = locals.into_iter().map(|local| builder.load(local)).collect();
    (builder.finish(), results)
}

fn compute(
    merging: &Merging,
    old: &Function,
    builder: &mut Builder,
    results: &[Value],
    reports: &[Report],
) -> Vec<Value> {
    let reported = reports.iter().flat_map(|report| report.operands.iter().chain([&report.when]));
    let roots: Vec<Value> = results.iter().chain(reported).copied().collect();
    let (needed, count) = (needed_by(old, roots.iter().copied()), old.insts.len());
    let mut users = vec![Vec::new(); count];
    needed.iter().for_each(|&user| old[user].args().iter().for_each(|arg| users[arg.index()].push(user)));
    let (scopes, values, locals) = (scopes(old, &needed, &roots), vec![None; count], vec![None; count]);
    let mut restorer = Restorer { merging, old, scopes, builder, values, locals, users };
    restorer.list(&needed, 0);
    for &Report { when, effect, ref operands } in reports {
        let (when, own) =
            (restorer.get(when), Vec::from_iter(operands.iter().map(|&value| restorer.get(value))));
        restorer.builder.push(match effect {
            Effect::Fault(fault) => Stmt::Report { when, fault, shown: own },
            Effect::Add(target, _) => {
                Stmt::Update { when, target, component: own[0], row: own[1], value: own[2] }
            }
        });
    }
    results.iter().map(|&value| restorer.get(value)).collect()
}

fn scopes(function: &Function, needed: &[Value], roots: &[Value]) -> Vec<Scope> {
    let mut scopes: Vec<Option<Scope>> = vec![None; function.insts.len()];
    roots.iter().for_each(|root| scopes[root.index()] = Some(Scope::new()));
    for &value in needed.iter().rev() {
        let (inst, own) = (function[value], scopes[value.index()].clone().unwrap_or_default());
        for (place, arg) in inst.args().iter().enumerate() {
            let mut inner = own.clone();
            inner.extend((inst.op == Op::Select && place > 0).then(|| (inst.args()[0], place == 1)));
            let scope = scopes[arg.index()].get_or_insert_with(|| inner.clone());
            scope.truncate(scope.iter().zip(&inner).take_while(|(a, b)| a == b).count());
        }
    }
    scopes.into_iter().map(Option::unwrap_or_default).collect()
}

impl Restorer<'_> {
    fn get(&mut self, value: Value) -> Value {
        match (self.values[value.index()], self.locals[value.index()]) {
            (Some(own), Some(local)) if !self.builder.is_visible(own) => self.builder.load(local),
            (own, _) => own.unwrap_or_default(),
        }
    }

    /// Computes `values`, whose scopes agree on their first `depth` tests. One with a further test waits for a select.
    fn list(&mut self, values: &[Value], depth: usize) {
        let mut waiting: Vec<Value> = Vec::new();
        for &value in values {
            if self.scopes[value.index()].len() > depth {
                waiting.push(value);
                continue;
            }
            if let (Op::Select, &[condition, ..]) = (self.old[value].op, self.old[value].args()) {
                for test in [(condition, true), (condition, false)] {
                    let side =
                        Vec::from_iter(waiting.extract_if(.., |own| self.scopes[own.index()][depth] == test));
                    self.side(&side, test, depth);
                }
            }
            self.define(value);
        }
        // The select that they wait for is in a later branch on the same test.
        waiting.into_iter().for_each(|value| self.define(value));
    }

    fn side(&mut self, values: &[Value], (condition, outcome): (Value, bool), depth: usize) {
        let cost = |value: &Value| match self.old[*value] {
            // On operands that mean nothing, these could also take their slow paths.
            inst if has_slow_path(inst) => f64::INFINITY,
            inst => inst.cost(),
        };
        // A chain of selects nests on its false sides, and each link has its own branch.
        let direct = values.iter().filter(|value| outcome || self.scopes[value.index()].len() == depth + 1);
        if direct.map(cost).sum::<f64>() <= self.merging.worth_a_branch {
            return self.list(values, depth + 1);
        }
        let condition = self.get(condition);
        let holds = if outcome { condition } else { self.builder.apply(Op::Not, &[condition]) };
        let holds_anywhere = self.builder.apply(Op::Any, &[holds]);
        self.builder.open();
        self.list(values, depth + 1);
        for &value in values {
            let is_used_later =
                self.users[value.index()].iter().any(|user| values.binary_search(user).is_err());
            if is_used_later && self.locals[value.index()].is_none() {
                let (own, local) = (self.get(value), self.builder.local(self.old[value].ty, 1));
                self.builder.store(local, own);
                self.locals[value.index()] = Some(local);
            }
        }
        self.builder.close_if(holds_anywhere);
    }

    fn define(&mut self, value: Value) {
        let Merging { model, index, has_late_routines, .. } = *self.merging;
        let inst = self.old[value].map(|arg| self.get(arg));
        let inlined = has_late_routines.then(|| inline_if_late(self.builder, inst)).flatten();
        let builder = &mut *self.builder;
        self.values[value.index()] =
            Some(inlined.unwrap_or_else(|| Geometry { builder, model, index }.lower(inst)));
    }
}
