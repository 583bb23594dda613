//! One function for all kinds of a phase. Operations that kinds have in common are done once, also where only their
//! numbers differ, so a mix of materials costs little more than one.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::branches::{self, Part};
use super::{Effect, Offset, Report, Stencil};
use crate::passes::position_of;
use crate::{Builder, Function, Input, Inst, Memory, Model, Op, ParamId, Scalar, Slot, Value};

/// A column is a place in which each element has one slot. Kinds may keep different slots there.
pub type Tap = (usize, Offset);

/// A 32-bit entry of the table of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Const(u32),
    /// The word with this number, of a result of [`crate::Hoisted`] or of a parameter's array.
    Hoisted(usize, usize),
    Param(ParamId, usize),
}

pub struct Merged {
    /// It has no geometry, and it writes nothing. [`Input::Active`] says whether the element's faults and additions count.
    pub function: Function,
    pub taps: Vec<Tap>,
    /// The new bits of each column that it changes.
    pub results: Vec<(usize, Value)>,
    /// For each [`Input::OfKind`], an entry for each of the model's kinds. The first tap is then the kind.
    pub numbers: Vec<Vec<Word>>,
}

pub struct Merging<'a> {
    pub model: &'a Model,
    pub column_of: &'a dyn Fn(Slot) -> usize,
    pub index: Scalar,
    pub has_late_routines: bool,
    /// Work that costs more than this is skipped by the elements that do not need it.
    pub worth_a_branch: f64,
}

/// A number is a constant, a parameter, or what was computed from those.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Number {
    Const(u64),
    Hoisted(usize),
    Param(ParamId, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    Node(usize),
    Number(Scalar, Number),
}

/// An operation, and the operands that each kind gives it.
struct Node {
    op: Op,
    ty: Scalar,
    users: BTreeMap<usize, Vec<Operand>>,
}

struct Merger<'a> {
    merging: &'a Merging<'a>,
    nodes: Vec<Node>,
    /// The nodes that differ at most in their numbers.
    alike: FxHashMap<(Op, Scalar, Vec<Operand>), Vec<usize>>,
    taps: Vec<Tap>,
    builder: Builder,
    values: Vec<Value>,
    numbers: Vec<Vec<Word>>,
}

type ByKind = BTreeMap<usize, Operand>;

impl Merging<'_> {
    /// Every element runs the code of the first group of kinds, and each other group's is behind a branch. An element of
    /// any other kind gets results that mean nothing.
    pub fn merge(&self, groups: &[Vec<(usize, &Stencil)>]) -> Merged {
        let (nodes, alike, builder, values, numbers) = Default::default();
        let taps = vec![((self.column_of)(Slot::KIND), [0; 3])];
        let mut merger = Merger { merging: self, nodes, alike, taps, builder, values, numbers };
        let written = groups.iter().flatten().flat_map(|(_, stencil)| stencil.written());
        let columns: BTreeMap<usize, Scalar> =
            written.map(|slot| ((self.column_of)(slot), bits_type(self.model.slot_type(slot)))).collect();
        let parts =
            Vec::from_iter(groups.iter().map(|kinds| merger.part(kinds, &columns, groups.len() == 1)));
        let (function, results) = branches::restore(self, &merger.builder.finish(), &parts);
        let results = columns.into_keys().zip(results).collect();
        Merged { function, taps: merger.taps, results, numbers: merger.numbers }
    }
}

fn bits_type(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U8 } else { ty.unsigned() }
}

impl Merger<'_> {
    fn part(
        &mut self,
        kinds: &[(usize, &Stencil)],
        columns: &BTreeMap<usize, Scalar>,
        is_alone: bool,
    ) -> Part {
        let mut results = BTreeMap::<usize, ByKind>::new();
        let mut reports = BTreeMap::<(Effect, usize), Vec<ByKind>>::new();
        for &(kind, stencil) in kinds {
            let mut operands = vec![Operand::Node(0); stencil.values.insts.len()];
            for value in stencil.used() {
                let inst = stencil.values[value];
                operands[value.index()] =
                    self.add(kind, inst, inst.args().iter().map(|arg| operands[arg.index()]).collect());
            }
            for (&column, &ty) in columns {
                let mut bits = self.tap(kind, (column, [0; 3]), ty);
                for &(when, slot, value) in &stencil.writes {
                    if (self.merging.column_of)(slot) == column {
                        let new = self.convert(kind, operands[value.index()], stencil.values[value].ty, ty);
                        bits = match stencil.values.constant(when) {
                            Some(1) => new,
                            _ => self.node(kind, Op::Select, ty, vec![operands[when.index()], new, bits]),
                        };
                    }
                }
                results.entry(column).or_default().insert(kind, bits);
            }
            for (place, Report { when, effect, operands: own }) in stencil.reports.iter().enumerate() {
                let earlier = stencil.reports[..place].iter().filter(|other| other.effect == *effect).count();
                let parts = reports.entry((*effect, earlier)).or_insert_with(|| {
                    let never =
                        kinds.iter().map(|own| (own.0, Operand::Number(Scalar::Bool, Number::Const(0))));
                    [vec![never.collect()], vec![ByKind::new(); own.len()]].concat()
                });
                for (part, value) in parts.iter_mut().zip([when].into_iter().chain(own)) {
                    part.insert(kind, operands[value.index()]);
                }
            }
        }

        self.build_nodes();
        let members = Vec::from_iter(kinds.iter().map(|own| own.0));
        let is_member = if is_alone { self.builder.truth(true) } else { self.is_among(&members) };
        let is_active = self.builder.input(Input::Active, Scalar::Bool);
        let counts = self.builder.apply(Op::And, &[is_member, is_active]);
        let results = results.values().map(|by_kind| self.choose(by_kind)).collect();
        let report = |((effect, _), parts): ((Effect, usize), Vec<ByKind>)| {
            let mut operands: Vec<Value> = parts.iter().map(|part| self.choose(part)).collect();
            let both = [operands.remove(0), counts];
            Report { when: self.builder.apply(Op::And, &both), effect, operands }
        };
        Part { is_member, results, reports: reports.into_iter().map(report).collect() }
    }

    fn add(&mut self, kind: usize, inst: Inst, operands: Vec<Operand>) -> Operand {
        let number = match (inst.op, &operands[..]) {
            (Op::Const(bits), _) => Number::Const(bits),
            // The table holds whole words.
            (Op::Input(Input::Hoisted(number)), _) if inst.ty.size() >= 4 => Number::Hoisted(number),
            (Op::Load(Memory::Param(param)), &[Operand::Number(_, Number::Const(item))])
                if inst.ty.size() >= 4 =>
            {
                Number::Param(param, item as u32)
            }
            (Op::Input(Input::At(slot, offset)), _) => {
                let bits = self.tap(kind, ((self.merging.column_of)(slot), offset), inst.ty);
                return self.convert(kind, bits, bits_type(inst.ty), inst.ty);
            }
            _ => return self.node(kind, inst.op, inst.ty, operands),
        };
        Operand::Number(inst.ty, number)
    }

    fn tap(&mut self, kind: usize, tap: Tap, ty: Scalar) -> Operand {
        let number = position_of(&mut self.taps, tap);
        self.node(kind, Op::Input(Input::Tap(number)), bits_type(ty), Vec::new())
    }

    /// Between a type and its bits.
    fn convert(&mut self, kind: usize, value: Operand, from: Scalar, to: Scalar) -> Operand {
        match value {
            _ if from == to => value,
            Operand::Number(_, number @ Number::Const(_)) => Operand::Number(to, number),
            _ if to == Scalar::Bool => {
                self.node(kind, Op::Ne, to, vec![value, Operand::Number(from, Number::Const(0))])
            }
            _ => self.node(
                kind,
                if from.is_float() || to.is_float() { Op::Bitcast } else { Op::Cast },
                to,
                vec![value],
            ),
        }
    }

    fn node(&mut self, kind: usize, op: Op, ty: Scalar, operands: Vec<Operand>) -> Operand {
        // A compiler may emit other code for a library call with a constant, with other bits, and faster code for a division.
        let keeps_constants = matches!(op, Op::Math(_) | Op::Div | Op::Rem);
        let blank = |&operand: &Operand| match operand {
            Operand::Number(_, Number::Const(_)) if keeps_constants => operand,
            Operand::Number(ty, _) => Operand::Number(ty, Number::Hoisted(0)),
            Operand::Node(_) => operand,
        };
        let (alike, nodes) =
            (self.alike.entry((op, ty, operands.iter().map(blank).collect())).or_default(), &mut self.nodes);
        let is_free = |node: &&usize| nodes[**node].users.get(&kind).is_none_or(|own| *own == operands);
        let is_new = |node: &&usize| !nodes[**node].users.values().any(|own| *own == operands);
        let node = alike.iter().filter(is_free).min_by_key(is_new).copied().unwrap_or_else(|| {
            alike.push(nodes.len());
            nodes.push(Node { op, ty, users: BTreeMap::new() });
            nodes.len() - 1
        });
        nodes[node].users.insert(kind, operands);
        Operand::Node(node)
    }

    fn build_nodes(&mut self) {
        (self.alike, self.values) = Default::default();
        for Node { op, ty, users } in std::mem::take(&mut self.nodes) {
            let arity = users.values().next().map_or(0, Vec::len);
            let by_kind =
                |place: usize| users.iter().map(|(&kind, operands)| (kind, operands[place])).collect();
            let args: Vec<Value> = (0..arity).map(|place| self.choose(&by_kind(place))).collect();
            let is_idle = op == Op::Min
                && self
                    .builder
                    .known(args[1])
                    .is_some_and(|limit| self.greatest(args[0], 8) < limit.saturating_add(1));
            self.values.push(if is_idle { args[0] } else { self.builder.emit(op, ty, &args) });
        }
    }

    /// An upper bound on an index that comes from kinds, and else `u64::MAX`. Even a halo has only real kinds.
    fn greatest(&self, value: Value, depth: u32) -> u64 {
        let inst = self.builder[value];
        let of = |place: usize| self.greatest(inst.args()[place], depth - 1);
        let word = |word: &Word| if let Word::Const(bits) = *word { bits.into() } else { u64::MAX };
        let bound = match inst.op {
            _ if depth == 0 || !inst.ty.is_integer() || inst.ty.is_signed() => return u64::MAX,
            Op::Const(bits) => bits,
            Op::Input(Input::Tap(tap)) if self.taps[tap].0 == self.taps[0].0 => {
                self.merging.model.kinds.len() as u64 - 1
            }
            Op::Input(Input::OfKind(column)) => self.numbers[column].iter().map(word).max().unwrap_or(0),
            Op::Cast => of(0),
            Op::Add => of(0).saturating_add(of(1)),
            Op::Mul => of(0).saturating_mul(of(1)),
            Op::Select => of(1).max(of(2)),
            _ => u64::MAX,
        };
        if i128::from(bound) < inst.ty.range().1 { bound } else { u64::MAX }
    }

    /// For a kind that is not listed, it is one of those that are. So an index stays in range, and a divisor safe.
    fn choose(&mut self, by_kind: &ByKind) -> Value {
        let mut groups: Vec<(Operand, Vec<usize>)> = Vec::new();
        for (&kind, &operand) in by_kind {
            match groups.iter_mut().find(|group| group.0 == operand) {
                Some(group) => group.1.push(kind),
                None => groups.push((operand, vec![kind])),
            }
        }
        if groups.len() > 2
            && let Some(value) = self.look_up(by_kind)
        {
            return value;
        }
        // The largest group needs no test.
        groups.sort_by_key(|group| std::cmp::Reverse(group.1.len()));
        let mut chosen = self.value(groups[0].0);
        for (operand, kinds) in &groups[1..] {
            let (is_member, own) = (self.is_among(kinds), self.value(*operand));
            chosen = self.builder.apply(Op::Select, &[is_member, own, chosen]);
        }
        chosen
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Node(node) => self.values[node],
            Operand::Number(ty, Number::Const(bits)) => self.builder.constant(ty, bits),
            Operand::Number(ty, Number::Hoisted(number)) => self.builder.input(Input::Hoisted(number), ty),
            Operand::Number(ty, Number::Param(param, item)) => {
                let item = self.builder.component(item as usize);
                self.builder.emit(Op::Load(Memory::Param(param)), ty, &[item])
            }
        }
    }

    fn kind(&mut self) -> Value {
        let kind = self.builder.input(Input::Tap(0), Scalar::U8);
        self.builder.cast(kind, Scalar::U32)
    }

    fn is_among(&mut self, kinds: &[usize]) -> Value {
        let (kind, all) = (self.kind(), self.merging.model.kinds.len());
        let flag = match kinds {
            &[only] => return self.builder.apply_number(Op::Eq, kind, only as i128),
            _ if all <= 32 => {
                let members = self.builder.number(Scalar::U32, kinds.iter().map(|own| 1 << own).sum());
                let shifted = self.builder.apply(Op::Shr, &[members, kind]);
                self.builder.apply_number(Op::And, shifted, 1)
            }
            _ => self.column((0..all).map(|own| Word::Const(kinds.contains(&own).into())).collect()),
        };
        self.builder.apply_number(Op::Ne, flag, 0)
    }

    /// Rows of one table, say, lie a fixed distance apart, and so need only one column.
    fn column(&mut self, words: Vec<Word>) -> Value {
        let distance = |(own, other): (&Word, &Word)| match (*own, *other) {
            (Word::Const(own), Word::Const(other)) => own.checked_sub(other).filter(|&far| far < 1 << 16),
            _ => None,
        };
        let above = |(column, other): (usize, &Vec<Word>)| {
            let mut distances = words.iter().zip(other).map(distance);
            let first = distances.next()??;
            distances.all(|own| own == Some(first)).then_some((column, first))
        };
        let found = self.numbers.iter().enumerate().find_map(above);
        let (column, distance) = found.unwrap_or_else(|| (position_of(&mut self.numbers, words), 0));
        let word = self.builder.input(Input::OfKind(column), Scalar::U32);
        self.builder.apply_number(Op::Add, word, distance.into())
    }

    /// From the table, if all are numbers.
    fn look_up(&mut self, by_kind: &ByKind) -> Option<Value> {
        let mut ty = Scalar::Bool;
        let mut number_of = |(&kind, operand): (&usize, &Operand)| {
            let &Operand::Number(own, number) = operand else { return None };
            ty = own;
            Some((kind, number))
        };
        let numbers: BTreeMap<usize, Number> = by_kind.iter().map(&mut number_of).collect::<Option<_>>()?;
        let (first, all) = (*numbers.values().next()?, self.merging.model.kinds.len());
        let mut column = |word: usize| {
            let entry = |kind| match *numbers.get(&kind).unwrap_or(&first) {
                Number::Const(bits) => Word::Const((bits >> (32 * word)) as u32),
                Number::Hoisted(number) => Word::Hoisted(number, word),
                Number::Param(param, item) => Word::Param(param, item as usize * ty.size() / 4 + word),
            };
            self.column((0..all).map(entry).collect())
        };
        let (low, high) = (column(0), (ty.size() == 8).then(|| column(1)));
        let mut bits = self.builder.cast(low, bits_type(ty));
        if let Some(high) = high {
            let high = self.builder.cast(high, Scalar::U64);
            let high = self.builder.apply_number(Op::Shl, high, 32);
            bits = self.builder.apply(Op::Or, &[high, bits]);
        }
        Some(self.builder.emit(if ty.is_float() { Op::Bitcast } else { Op::Cast }, ty, &[bits]))
    }
}
