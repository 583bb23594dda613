//! Turns cheap branches into selects. Loads before and after one can then overlap, and a choice that depends only on
//! parameters can be hoisted.

use std::collections::BTreeMap;
use std::slice;

use super::{Rebuild, copy_stmt};
use crate::{Function, Label, LocalId, Memory, Op, Stmt, Value, walk};

/// Roughly the cost of a divergent branch.
const CHEAP: f64 = 16.0;

/// What has been stored so far on one path, by local and component.
type Stores = BTreeMap<(LocalId, Value), Value>;

pub fn flatten(function: &Function) -> Function {
    flatten_where(function, &|stmt| is_cheap_and_harmless(function, stmt))
}

/// `is_chosen` must take only what is safe to run on a path that would have skipped it.
pub(super) fn flatten_where(function: &Function, is_chosen: &dyn Fn(&Stmt) -> bool) -> Function {
    let mut copy = Rebuild::new(function);
    copy_body(&mut copy, &function.body, is_chosen);
    copy.builder.finish()
}

fn copy_body(copy: &mut Rebuild, body: &[Stmt], is_chosen: &dyn Fn(&Stmt) -> bool) {
    for stmt in body {
        let is_flat = matches!(stmt, Stmt::Let(_)) || is_chosen(stmt);
        if let Some(branches) = is_flat.then(|| without_breaks(slice::from_ref(stmt), &[])).flatten() {
            for ((local, component), value) in run_all_paths(copy, &branches, Stores::new()) {
                copy.builder.push(Stmt::Store { local, component, value });
            }
        } else {
            copy_stmt(copy, |copy| copy, stmt, |copy, inner| copy_body(copy, inner, is_chosen));
        }
    }
}

/// Whether `stmt` is cheap, and safe to run on a path that would have skipped it.
fn is_cheap_and_harmless(function: &Function, stmt: &Stmt) -> bool {
    let (is_constant, mut cost) = (|value: Value| function.constant(value).is_some(), 0.0);
    walk(slice::from_ref(stmt), &mut |stmt| {
        cost += match *stmt {
            Stmt::Let(value) => match (function[value].op, function[value].args()) {
                (Op::Load(Memory::Local(_) | Memory::Param(_)), &[component]) if is_constant(component) => {
                    0.0
                }
                // A neighbour is in range whatever the offset is.
                (Op::Load(Memory::Other(_)), &[component, element])
                    if is_constant(component) && function[element].op == Op::Near =>
                {
                    function[value].cost()
                }
                (Op::Load(_) | Op::Div | Op::Rem | Op::Sqrt | Op::Math(_), _) => f64::INFINITY,
                _ => function[value].cost(),
            },
            Stmt::Store { component, .. } if is_constant(component) => 1.0,
            Stmt::If { .. } => 1.0,
            Stmt::Block { .. } | Stmt::Break(_) => 0.0,
            _ => f64::INFINITY,
        }
    });
    cost <= CHEAP
}

/// Rewrites breaks as nested `If`s, unless that duplicates code. Each label in `ending` leads to the end of `body`.
fn without_breaks(body: &[Stmt], ending: &[Label]) -> Option<Vec<Stmt>> {
    let mut nested = Vec::new();
    for (place, stmt) in body.iter().enumerate() {
        let rest = &body[place + 1..];
        let own_ending = if rest.is_empty() { ending } else { &[] };
        match *stmt {
            Stmt::Break(label) => return ending.contains(&label).then_some(nested),
            Stmt::Block { label, ref body } => {
                nested.extend(without_breaks(body, &[own_ending, &[label]].concat())?)
            }
            Stmt::If { condition, ref then, ref otherwise }
                if matches!(then.last(), Some(Stmt::Break(_))) =>
            {
                let otherwise = without_breaks(&[otherwise, rest].concat(), ending)?;
                nested.push(Stmt::If { condition, then: without_breaks(then, ending)?, otherwise });
                break;
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let (then, otherwise) =
                    (without_breaks(then, own_ending)?, without_breaks(otherwise, own_ending)?);
                nested.push(Stmt::If { condition, then, otherwise });
            }
            _ => nested.push(stmt.clone()),
        }
    }
    Some(nested)
}

fn run_all_paths(copy: &mut Rebuild, body: &[Stmt], mut stores: Stores) -> Stores {
    for stmt in body {
        match *stmt {
            Stmt::Let(value) => {
                let inst = copy.inst(value);
                let stored = match inst.op {
                    Op::Load(Memory::Local(local)) => stores.get(&(local, inst.args()[0])).copied(),
                    _ => None,
                };
                let new = stored.unwrap_or_else(|| copy.builder.inst(inst));
                copy.set(value, new);
            }
            Stmt::Store { local, component, value } => {
                stores.insert((local, copy.get(component)), copy.get(value));
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let condition = copy.get(condition);
                let arms = [then, otherwise].map(|arm| run_all_paths(copy, arm, stores.clone()));
                for &(local, component) in arms.iter().flat_map(Stores::keys) {
                    let kept = copy.builder.load_at(local, component);
                    let [yes, no] = arms.each_ref().map(|arm| *arm.get(&(local, component)).unwrap_or(&kept));
                    stores.insert((local, component), copy.builder.apply(Op::Select, &[condition, yes, no]));
                }
            }
            _ => {}
        }
    }
    stores
}
