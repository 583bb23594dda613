//! If-conversion: runs every path of a function, and selects among their results.

use std::collections::{BTreeMap, BTreeSet};

use super::{Effect, Report, Stencil, stencil_axes};
use crate::{
    Builder, FieldId, Function, Input, Inst, Label, LocalId, Memory, Model, Op, SHORT_ARRAY, Scalar, Slot,
    Stmt, Value,
};

pub(super) const UNBOUNDED: &str = "reads an element whose offset is not fixed";
const LONG: &str = "uses a long array";
/// The most choices, such as upwind or downwind, behind one load.
const MAX_CHOICES: u32 = 6;

type Result<T> = std::result::Result<T, &'static str>;

#[derive(Clone)]
struct Path {
    when: Value,
    /// The components that have been stored to.
    locals: BTreeMap<(LocalId, u32), Value>,
}

struct Converter<'a> {
    model: &'a Model,
    old: &'a Function,
    builder: Builder,
    values: Vec<Value>,
    /// The paths that have left each enclosing block.
    exits: Vec<(Label, Vec<Path>)>,
    /// A path goes on after its fault, so that the others need not test for it.
    has_faulted: Value,
    writes: Vec<(Value, Slot, Value)>,
    reports: Vec<Report>,
}

pub(super) fn convert(model: &Model, old: &Function) -> Result<Stencil> {
    let mut builder = Builder::default();
    let (when, has_faulted) = (builder.truth(true), builder.truth(false));
    let (values, exits, writes, reports) = (vec![when; old.insts.len()], vec![], vec![], vec![]);
    let mut converter = Converter { model, old, builder, values, exits, has_faulted, writes, reports };
    converter.body(&old.body, Path { when, locals: BTreeMap::new() })?;
    let Converter { builder, writes, reports, .. } = converter;
    Ok(Stencil { values: builder.finish(), writes, reports, footprint: BTreeSet::new() })
}

impl Converter<'_> {
    fn get(&mut self, value: Value) -> Value {
        match self.old.constant(value) {
            Some(bits) => self.builder.constant(self.old[value].ty, bits),
            None => self.values[value.index()],
        }
    }

    fn and(&mut self, a: Value, b: Value) -> Value {
        self.builder.apply(Op::And, &[a, b])
    }

    fn not(&mut self, value: Value) -> Value {
        self.builder.apply(Op::Not, &[value])
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.builder.apply(Op::Select, &[condition, yes, no])
    }

    /// The path that reaches the end of `body`, if one does.
    fn body(&mut self, body: &[Stmt], mut path: Path) -> Result<Option<Path>> {
        for stmt in body {
            match *stmt {
                Stmt::Let(value) => {
                    let inst = self.old[value].map(|arg| self.get(arg));
                    self.values[value.index()] = self.define(inst, &path)?;
                }
                Stmt::Store { local, component, value } => {
                    let (component, value) = (self.get(component), self.get(value));
                    for (item, is_meant) in self.items(local, component)? {
                        let kept = self.stored(&path, local, item);
                        path.locals.insert((local, item), self.select(is_meant, value, kept));
                    }
                }
                Stmt::If { .. } | Stmt::Block { .. } => match self.nested(stmt, path)? {
                    Some(joined) => path = joined,
                    None => return Ok(None),
                },
                Stmt::Break(label) => {
                    self.exits
                        .iter_mut()
                        .filter(|exit| exit.0 == label)
                        .for_each(|exit| exit.1.push(path.clone()));
                    return Ok(None);
                }
                Stmt::Fault { fault, ref shown } => {
                    let is_first = self.not(self.has_faulted);
                    let (when, shown) =
                        (self.and(path.when, is_first), shown.iter().map(|&own| self.get(own)).collect());
                    self.has_faulted = self.builder.apply(Op::Or, &[self.has_faulted, path.when]);
                    self.reports.push(Report { when, effect: Effect::Fault(fault), operands: shown });
                }
                Stmt::Write { when, ref slots, .. } => {
                    let when = self.get(when);
                    let when = self.and(path.when, when);
                    for &(slot, value) in slots {
                        let value = self.get(value);
                        self.writes.push((when, slot, value));
                    }
                }
                Stmt::Loop { .. } => return Err("has a loop"),
                Stmt::Update { when, target, component, row, value } => {
                    // After a fault, the index may be out of range.
                    let (when, is_sound) = (self.get(when), self.not(self.has_faulted));
                    let when = [path.when, is_sound].into_iter().fold(when, |all, own| self.and(all, own));
                    let operands = [component, row, value].map(|own| self.get(own)).to_vec();
                    self.reports.push(Report {
                        when,
                        effect: Effect::Add(target, self.builder.known(operands[0])),
                        operands,
                    });
                }
                Stmt::Put { .. } | Stmt::Report { .. } => return Err(LONG),
            }
        }
        Ok(Some(path))
    }

    fn nested(&mut self, stmt: &Stmt, entry: Path) -> Result<Option<Path>> {
        let departures = |this: &Self| this.exits.iter().map(|exit| exit.1.len()).sum::<usize>();
        let (before, when, [first, second]) = (departures(self), entry.when, stmt.bodies());
        // Each with what tells it from the later ones.
        let mut paths = Vec::new();
        if let Stmt::If { condition, .. } = *stmt {
            let condition = self.get(condition);
            for (body, condition) in [(first, condition), (second, self.not(condition))] {
                let own = Path { when: self.and(when, condition), ..entry.clone() };
                paths.extend(self.body(body, own)?.map(|path| (condition, path)));
            }
        } else if let Stmt::Block { label, .. } = *stmt {
            self.exits.push((label, Vec::new()));
            let last = self.body(first, entry)?;
            let exits = self.exits.pop().into_iter().flat_map(|exit| exit.1);
            paths.extend(exits.chain(last).map(|path| (path.when, path)));
        }
        let Some((_, mut joined)) = paths.pop() else { return Ok(None) };
        for (condition, path) in paths.into_iter().rev() {
            for (local, item) in BTreeSet::from_iter(path.locals.keys().chain(joined.locals.keys()).copied())
            {
                let [yes, no] = [&path, &joined].map(|own| self.stored(own, local, item));
                joined.locals.insert((local, item), self.select(condition, yes, no));
            }
            joined.when = self.builder.apply(Op::Or, &[path.when, joined.when]);
        }
        Ok(Some(if departures(self) == before { Path { when, ..joined } } else { joined }))
    }

    fn stored(&mut self, path: &Path, local: LocalId, item: u32) -> Value {
        let zero = self.builder.constant(self.old.locals[local.index()].ty, 0);
        path.locals.get(&(local, item)).copied().unwrap_or(zero)
    }

    /// The items that `component` may mean, each with the test for it.
    fn items(&mut self, local: LocalId, component: Value) -> Result<Vec<(u32, Value)>> {
        let items = match (self.builder.known(component), self.old.locals[local.index()].len) {
            (Some(known), _) => known as u32..=known as u32,
            (None, len) if len as usize <= SHORT_ARRAY => 0..=len.saturating_sub(1),
            _ => return Err(LONG),
        };
        Ok(items.map(|item| (item, self.builder.apply_number(Op::Eq, component, item.into()))).collect())
    }

    fn define(&mut self, inst: Inst, path: &Path) -> Result<Value> {
        let (model, mut args) = (self.model, inst.args().to_vec());
        let mut within = |this: &mut Self, len: usize| {
            args[0] = this.builder.apply_number(Op::Min, args[0], len.saturating_sub(1) as i128);
        };
        match inst.op {
            Op::Any => return Ok(inst.args()[0]),
            Op::Input(Input::Own(slot)) => return Ok(self.builder.input(Input::At(slot, [0; 3]), inst.ty)),
            Op::Load(Memory::Other(field)) => {
                return self.load_other(field, inst.args()[0], inst.args()[1], 0);
            }
            Op::Load(Memory::Own(_)) => return Err(LONG),
            Op::FindRow(_) => return Err("calls `tabulate`"),
            Op::Load(Memory::Total(_)) => return Err("reads bins"),
            Op::Load(Memory::Local(local)) => {
                let mut found = None;
                for (item, is_meant) in self.items(local, inst.args()[0])? {
                    let own = self.stored(path, local, item);
                    found = Some(self.select(is_meant, own, found.unwrap_or(own)));
                }
                return found.ok_or(LONG);
            }
            Op::Load(Memory::Param(param)) => within(self, model.params[param.index()].default.len()),
            Op::Load(Memory::Lookup(lookup)) => within(self, model.lookups[lookup.index()].len()),
            Op::Load(Memory::Column(column)) => {
                let column = &model.columns[column.index()];
                within(self, column.leaf.components());
                // An empty table still has one row on the device.
                let (ty, b) = (self.builder[args[1]].ty, &mut self.builder);
                let (rows, first) = (b.input(Input::Rows(column.table), ty), b.constant(ty, 0));
                let is_inside = b.apply(Op::Lt, &[args[1], rows]);
                args[1] = self.select(is_inside, args[1], first);
            }
            Op::Div | Op::Rem if inst.ty.is_integer() => {
                args[1] = self.builder.safe_divisor(args[0], args[1])
            }
            _ => {}
        }
        Ok(self.builder.emit(inst.op, inst.ty, &args))
    }

    /// A choice of offsets becomes a choice of values.
    fn load_other(
        &mut self,
        field: FieldId,
        component: Value,
        element: Value,
        choices: u32,
    ) -> Result<Value> {
        let (place, leaf) = (self.builder[element], &self.model.field(field).leaf);
        let offsets = match place.op {
            _ if self.model.is_long(field) => return Err(LONG),
            Op::Near | Op::Input(Input::Index) => place.args(),
            _ => &[element],
        };
        let operands = [&[component], offsets].concat();
        let Some(open) = operands.iter().position(|&operand| self.builder.known(operand).is_none()) else {
            let number = |operand: Value| self.builder.known(operand).unwrap_or(0) as i32;
            let mut offset = [0; 3];
            for (&axis, &own) in stencil_axes(offsets.len()).iter().zip(offsets) {
                offset[axis] =
                    number(own).try_into().ok().filter(|_| place.op == Op::Near).ok_or(UNBOUNDED)?;
            }
            let last = leaf.components().saturating_sub(1) as u32;
            let slot = Slot { field, component: (number(component) as u32).min(last) };
            return Ok(self.builder.input(Input::At(slot, offset), leaf.ty));
        };
        let (condition, sides) =
            self.as_choice(operands[open]).filter(|_| choices < MAX_CHOICES).ok_or(UNBOUNDED)?;
        let [yes, no] = sides.map(|side| {
            let mut own = operands.clone();
            own[open] = side;
            let element = match place.op {
                Op::Near => self.builder.emit(Op::Near, Scalar::U64, &own[1..]),
                _ => own.get(1).copied().unwrap_or(element),
            };
            self.load_other(field, own[0], element, choices + 1)
        });
        Ok(self.select(condition, yes?, no?))
    }

    /// The condition and the two sides, if the value is a select, or simple arithmetic on one.
    fn as_choice(&mut self, value: Value) -> Option<(Value, [Value; 2])> {
        let inst = self.builder[value];
        match (inst.op, inst.args()) {
            (Op::Select, &[condition, yes, no]) => Some((condition, [yes, no])),
            _ if inst.ty == Scalar::Bool => {
                Some((value, [true, false].map(|truth| self.builder.truth(truth))))
            }
            (Op::Neg | Op::Cast | Op::Add | Op::Sub | Op::Mul, args) if inst.ty.is_integer() => {
                let open = *args.iter().find(|&&arg| self.builder.known(arg).is_none())?;
                let (condition, sides) = self.as_choice(open)?;
                Some((
                    condition,
                    sides.map(|side| self.builder.inst(inst.map(|arg| if arg == open { side } else { arg }))),
                ))
            }
            _ => None,
        }
    }
}
