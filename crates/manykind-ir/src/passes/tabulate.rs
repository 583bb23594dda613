//! Replaces costly work that depends only on one `tabulate`d value and on parameters by interpolation in a table.

use std::collections::BTreeSet;
use std::slice;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::flatten::flatten_where;
use super::routines::inline_early_routines;
use super::{optimise, position_of, rewrite};
use crate::{
    Builder, Function, Global, Input, Inst, Memory, Model, Op, Scalar, Stmt, Tabulation, Value, walk,
};

/// Each thread of a GPU has room for a row of its own.
const MAX_COLUMNS: usize = 256;
/// In additions: work that takes less than this is no slower than an interpolation.
const WORTH_A_COLUMN: f64 = 6.0;
/// Each round flattens the branches on what the last has made tabulable.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Depends {
    /// On parameters that no control function changes, if on anything.
    OnParameters,
    /// On those, and on this [`Op::Tabulate`].
    On(Value),
    OnMore,
}

impl Depends {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::OnParameters, own) | (own, Self::OnParameters) => own,
            _ if self == other => self,
            _ => Self::OnMore,
        }
    }
}

pub fn has_tabulate(function: &Function) -> bool {
    function.computed().iter().any(|inst| matches!(inst.op, Op::Tabulate { .. }))
}

/// The function with all of its work computed outright.
pub fn without_tables(function: &Function) -> Function {
    rewrite(function, |builder, _, inst| match inst.op {
        Op::Tabulate { .. } => inst.args()[0],
        _ => builder.inst(inst),
    })
}

/// Rewrites a phase's kinds, and adds the tables that they then read to `tabulations`, unless they are there.
pub fn tabulate(model: &Model, kinds: &mut [Function], tabulations: &mut Vec<Tabulation>) {
    let users = kinds.par_iter_mut().filter(|function| has_tabulate(function));
    let split: Vec<_> = users.map(|function| (split_off_tables(model, function), function)).collect();
    for (tables, function) in split {
        let numbers = Vec::from_iter(tables.into_iter().map(|own| position_of(tabulations, own) as u32));
        for inst in &mut function.insts {
            if let Op::FindRow(table) | Op::Interpolate { table, .. } = &mut inst.op {
                *table = numbers[*table as usize];
            }
        }
    }
}

/// Makes the kind's code read the tables that are returned, by their places there.
fn split_off_tables(model: &Model, kind: &mut Function) -> Vec<Tabulation> {
    let tabulator = Tabulator { model, changing: model.changing() };
    let function = tabulator.use_reciprocals(&tabulator.without_branches(kind));
    let (depends, mut places, mut tables) =
        (tabulator.dependences(&function), FxHashMap::default(), Vec::new());
    for (source, columns) in columns(&function, &depends) {
        let table = position_of(&mut tables, tabulator.tabulation(&function, source, &columns));
        places.insert(source, (table, None));
        places.extend(columns.into_iter().enumerate().map(|(column, value)| (value, (table, Some(column)))));
    }
    let mut rows = FxHashMap::default();
    let read = rewrite(&function, |builder, old, inst| match (places.get(&old), depends[old.index()]) {
        (Some(&(table, Some(column))), Depends::On(source)) => builder.emit(
            Op::Interpolate { table: table as u32, column: column as u32 },
            inst.ty,
            &[rows[&source]],
        ),
        (place, _) if matches!(inst.op, Op::Tabulate { .. }) => {
            let operands = [inst.args()[0], builder.truth(true)];
            rows.extend(
                place.map(|own| (old, builder.emit(Op::FindRow(own.0 as u32), Scalar::U32, &operands))),
            );
            inst.args()[0]
        }
        _ => builder.inst(inst),
    });
    *kind = optimise(&read, &model.lookups);
    tables
}

struct Tabulator<'a> {
    model: &'a Model,
    changing: BTreeSet<usize>,
}

impl Tabulator<'_> {
    fn dependences(&self, function: &Function) -> Vec<Depends> {
        let mut depends: Vec<Depends> = Vec::new();
        for (place, inst) in function.insts.iter().enumerate() {
            let operands = inst.args().iter().map(|arg| depends[arg.index()]);
            let of_operands = operands.fold(Depends::OnParameters, Depends::and);
            depends.push(match inst.op {
                Op::Tabulate { .. } if of_operands != Depends::OnParameters => Depends::On(Value::new(place)),
                Op::Load(Memory::Param(param)) if !self.changing.contains(&param.index()) => {
                    let len = self.model.params[param.index()].default.len() as u64;
                    let is_fixed = function.constant(inst.args()[0]).is_some_and(|own| own < len);
                    if is_fixed { Depends::OnParameters } else { Depends::OnMore }
                }
                // Its checks stay in the phase.
                Op::Div | Op::Rem if inst.ty.is_integer() => Depends::OnMore,
                op if op.is_arithmetic() => of_operands,
                _ => Depends::OnMore,
            });
        }
        depends
    }

    /// Turns into selects the branches that hold nothing but tabulable work, however costly.
    fn without_branches(&self, function: &Function) -> Function {
        let mut function = function.clone();
        for _ in 0..MAX_ROUNDS {
            let depends = self.dependences(&function);
            let is_tabulable = |stmt: &Stmt| {
                let mut all = Depends::OnParameters;
                walk(slice::from_ref(stmt), &mut |stmt| match *stmt {
                    Stmt::Let(value) => all = all.and(depends[value.index()]),
                    Stmt::Store { component, .. } if function.constant(component).is_none() => {
                        all = Depends::OnMore
                    }
                    Stmt::Store { .. } | Stmt::If { .. } | Stmt::Block { .. } | Stmt::Break(_) => {
                        function.operands(stmt, |value| all = all.and(depends[value.index()]));
                    }
                    _ => all = Depends::OnMore,
                });
                all != Depends::OnMore
            };
            let flat = optimise(&flatten_where(&function, &is_tabulable), &self.model.lookups);
            if std::mem::replace(&mut function, flat).size() == function.size() {
                break;
            }
        }
        function
    }

    /// A column of reciprocals saves a division.
    fn use_reciprocals(&self, function: &Function) -> Function {
        let depends = self.dependences(function);
        let rewritten = rewrite(function, |builder, old, inst| match (inst.op, function[old].args()) {
            (Op::Div, &[_, divisor])
                if inst.ty.is_float()
                    && depends[old.index()] == Depends::OnMore
                    && matches!(depends[divisor.index()], Depends::On(_))
                    && cost(function, &depends, divisor, &BTreeSet::new()) >= WORTH_A_COLUMN =>
            {
                let one = builder.number(inst.ty, 1);
                let reciprocal = builder.apply(Op::Div, &[one, inst.args()[1]]);
                builder.apply(Op::Mul, &[inst.args()[0], reciprocal])
            }
            _ => builder.inst(inst),
        });
        optimise(&rewritten, &self.model.lookups)
    }

    fn tabulation(&self, function: &Function, source: Value, columns: &[Value]) -> Tabulation {
        let (inst, mut builder) = (function[source], Builder::default());
        let mut values = FxHashMap::from_iter([(source, builder.input(Input::Abscissa, inst.ty))]);
        for value in cone(function, columns, |value| value == source) {
            let new = builder.inst(function[value].map(|arg| values[&arg]));
            values.insert(value, new);
        }
        // Each is stored as soon as it is known, which keeps few values in registers.
        let (mut stores, computing) = Builder::resume(builder.finish());
        let store = |builder: &mut Builder, is_known: &dyn Fn(Value) -> bool| {
            for (column, value) in columns.iter().enumerate().filter(|own| is_known(values[own.1])) {
                let place = [builder.component(column), builder.number(Scalar::U64, 0)];
                builder.update(Global::Entry, place, values[value]);
            }
        };
        for stmt in computing {
            stores.push(stmt.clone());
            store(&mut stores, &|value| stmt == Stmt::Let(value));
        }
        let constants = stores.values();
        let is_constant = Vec::from_iter((0..constants).map(|own| stores.known(Value::new(own)).is_some()));
        store(&mut stores, &|value| is_constant[value.index()]);

        let number = |place: usize| function.constant(inst.args()[place]).unwrap_or(0);
        Tabulation {
            ty: inst.ty,
            low: number(1),
            spacing: number(2),
            rows: if let Op::Tabulate { rows } = inst.op { rows as usize } else { 0 },
            columns: columns.len(),
            function: optimise(
                &inline_early_routines(&without_tables(&stores.finish())),
                &self.model.lookups,
            ),
        }
    }
}

/// The values that `results` need, short of those at which to stop. Each follows its operands.
fn cone(function: &Function, results: &[Value], stops: impl Fn(Value) -> bool) -> BTreeSet<Value> {
    let (mut cone, mut pending) = (BTreeSet::new(), results.to_vec());
    while let Some(value) = pending.pop() {
        if !stops(value) && cone.insert(value) {
            pending.extend(function[value].args());
        }
    }
    cone
}

/// Of computing `value` from the tabulated value and the columns so far.
fn cost(function: &Function, depends: &[Depends], value: Value, columns: &BTreeSet<Value>) -> f64 {
    let is_given = |own: Value| {
        columns.contains(&own)
            || depends[own.index()] == Depends::On(own)
            || !matches!(depends[own.index()], Depends::On(_))
    };
    let own_cost = |own: Value| match (function[own].op, function[own].args()) {
        // It becomes two products.
        (Op::Div, &[_, divisor]) if function.constant(divisor).is_some() => 2.0,
        (op, _) => Inst::new(op, Scalar::F32, &[]).cost(),
    };
    cone(function, &[value], is_given).into_iter().map(own_cost).sum()
}

/// For each [`Op::Tabulate`], the values that are worth a column.
fn columns(function: &Function, depends: &[Depends]) -> Vec<(Value, Vec<Value>)> {
    let mut wanted = BTreeSet::new();
    walk(&function.body, &mut |stmt| {
        let user = if let Stmt::Let(value) = stmt { depends[value.index()] } else { Depends::OnMore };
        function.operands(stmt, |value| wanted.extend((depends[value.index()] != user).then_some(value)));
    });
    // Only a float of the table's own type can be interpolated. For anything else, its operands may be.
    let (mut pending, mut candidates) = (Vec::from_iter(wanted.iter().copied()), BTreeSet::new());
    while let Some(value) = pending.pop() {
        match depends[value.index()] {
            Depends::On(source) if source == value => {}
            Depends::On(source) if function[value].ty == function[source].ty => {
                candidates.insert((source, value));
            }
            Depends::On(_) => {
                pending.extend(function[value].args().iter().filter(|&&arg| wanted.insert(arg)))
            }
            _ => {}
        }
    }
    let candidates = Vec::from_iter(candidates);
    let of_source = |own: &[(Value, Value)]| {
        let mut columns = BTreeSet::new();
        for &(_, value) in own {
            if columns.len() < MAX_COLUMNS && cost(function, depends, value, &columns) >= WORTH_A_COLUMN {
                columns.insert(value);
            }
        }
        (!columns.is_empty()).then(|| (own[0].0, Vec::from_iter(columns)))
    };
    candidates.chunk_by(|a, b| a.0 == b.0).filter_map(of_source).collect()
}
