//! Rewrites a program so that a slab computes, for its own rows, what the whole grid would.
//!
//! It comes after all rounding, so it changes no bit. Positions become the grid's, and a halo neither faults nor adds to a total.

use std::collections::BTreeMap;

use super::geometry::Geometry;
use super::{Hoisted, optimise, rewrite};
use crate::{
    Array, BANDS, Builder, Column, ColumnId, Depth, Edge, FaultId, FaultSite, FieldId, Footprint, Function,
    Halo, Input, Inst, Memory, Model, Op, Program, Scalar, SlabInput, Stmt, TableId, Value, walk,
};

pub struct Localised {
    /// It has one more table, with a row for each element of the grid, and a column for each field that is gathered.
    pub model: Model,
    pub program: Program,
    pub gathered: BTreeMap<FieldId, ColumnId>,
    /// The fault with which `init` asks for a band of the map. It shows the band's number.
    pub missing_band: FaultId,
}

/// Without a `halo`, a slab has only rows of its own. `elements` are the grid's.
pub fn localise(
    model: &Model,
    program: &Program,
    footprint: &Footprint,
    halo: Option<&Halo>,
    elements: usize,
) -> Localised {
    let (mut model, mut gathered) = (model.clone(), BTreeMap::new());
    for field in (0..program.phases.len()).flat_map(|phase| footprint.gathered(program, phase)) {
        gathered.entry(field).or_insert_with(|| {
            let leaf = model.field(field).leaf.clone();
            let default = Array::zeros(leaf.ty, &[&[0], &leaf.axes[..]].concat());
            model.columns.push(Column { table: TableId::new(model.tables.len()), leaf, default });
            ColumnId::new(model.columns.len() - 1)
        });
    }
    model.tables.extend(gathered.first_key_value().map(|_| "gathered".to_owned()));
    let missing_band = FaultId::new(model.faults.len());
    model.faults.push(FaultSite { span: 0..0, message: Vec::new() });
    // With its halos, a slab may go round the grid three times.
    let index = if elements < (1 << 31) / 3 { Scalar::U32 } else { Scalar::U64 };
    let mut local = program.clone();
    local.hoisted.use_grid_rows();
    let mut localiser =
        Localiser { model: &model, hoisted: &mut local.hoisted, gathered: &gathered, missing_band, index };
    let rows = local.tabulations.iter_mut().map(|own| &mut own.function);
    for function in
        [&mut local.init].into_iter().chain(&mut local.controls).chain(&mut local.first_hoisting).chain(rows)
    {
        *function = optimise(&localiser.with_grid_positions(function, false), &model.lookups);
    }
    for (phase, kinds) in local.phases.iter_mut().enumerate() {
        for (kind, function) in kinds.iter_mut().enumerate() {
            let mut own = localiser.with_grid_positions(function, footprint.reaches[phase][kind].is_none());
            if let Some(halo) = halo {
                own = localiser.with_quiet_halo(own, kind, halo.computed[phase][kind]);
            }
            *function = optimise(&own, &model.lookups);
        }
    }
    let why_no_passes =
        (!gathered.is_empty()).then(|| "a phase reads rows that other processes may hold".to_owned());
    Localised { program: local.measured(&model, why_no_passes), model, gathered, missing_band }
}

struct Localiser<'a> {
    model: &'a Model,
    hoisted: &'a mut Hoisted,
    gathered: &'a BTreeMap<FieldId, ColumnId>,
    missing_band: FaultId,
    /// It holds any index of the grid or of a slab.
    index: Scalar,
}

impl Localiser<'_> {
    fn slab(&mut self, b: &mut Builder, input: SlabInput, ty: Scalar) -> Value {
        b.input(Input::Hoisted(self.hoisted.of_slab(input, ty)), ty)
    }

    /// If it `gathers`, its neighbours are elements of the grid too, and come from the gathered fields.
    fn with_grid_positions(&mut self, function: &Function, gathers: bool) -> Function {
        rewrite(function, |b, _, inst| match inst.op {
            Op::Input(Input::Shape(0)) => self.slab(b, SlabInput::GridRows, inst.ty),
            Op::Input(Input::Pos(0)) => self.row(b),
            Op::Input(Input::Index) => self.element(b),
            Op::Load(Memory::Labels) => self.label_at(b, inst.args()[1]),
            Op::Random | Op::Draw => {
                let element = self.element(b);
                Geometry { builder: b, model: self.model, index: self.index }.draw_for(element, inst)
            }
            Op::Near | Op::Inside if gathers => self.neighbour(b, inst),
            Op::Load(Memory::Other(field)) if gathers => {
                b.emit(Op::Load(Memory::Column(self.gathered[&field])), inst.ty, inst.args())
            }
            _ => b.inst(inst),
        })
    }

    /// [`BANDS`] says how a slab's labels lie.
    fn label_at(&mut self, b: &mut Builder, element: Value) -> Value {
        let [own, size] =
            [SlabInput::Elements, SlabInput::BandElements].map(|input| self.slab(b, input, Scalar::U64));
        let word = |b: &mut Builder, number: Value| {
            let args = [b.component(0), b.apply(Op::Add, &[own, number])];
            b.emit(Op::Load(Memory::Labels), Scalar::U32, &args)
        };
        let band = b.apply(Op::Div, &[element, size]);
        let place = word(b, band);
        let tests = [b.input(Input::HasMap, Scalar::Bool), b.apply_number(Op::Eq, place, 0)];
        let is_missing = b.apply(Op::And, &tests);
        b.open();
        b.push(Stmt::Fault { fault: self.missing_band, shown: vec![band] });
        b.close_if(is_missing);
        let place = b.cast(place, Scalar::U64);
        let before = b.apply_number(Op::Sub, place, 1);
        let terms = [b.apply(Op::Mul, &[before, size]), b.apply(Op::Rem, &[element, size])];
        let item = b.apply(Op::Add, &terms);
        let item = b.apply_number(Op::Add, item, BANDS as i128);
        word(b, item)
    }

    fn row(&mut self, b: &mut Builder) -> Value {
        let terms = [b.input(Input::Pos(0), Scalar::I32), self.slab(b, SlabInput::FirstRow, Scalar::I32)];
        let row = b.apply(Op::Add, &terms);
        self.wrapped(b, row, SlabInput::GridRows)
    }

    fn element(&mut self, b: &mut Builder) -> Value {
        let terms = [self.own_index(b), self.slab(b, SlabInput::FirstElement, self.index)];
        let element = b.apply(Op::Add, &terms);
        let element = self.wrapped(b, element, SlabInput::GridElements);
        b.cast(element, Scalar::U64)
    }

    fn own_index(&self, b: &mut Builder) -> Value {
        let index = b.input(Input::Index, Scalar::U64);
        b.cast(index, self.index)
    }

    /// Adds or takes away a `turn`, in the rows that lie before the grid's start or past its end.
    fn wrapped(&mut self, b: &mut Builder, value: Value, turn: SlabInput) -> Value {
        if self.model.edge(0) == Edge::Clamp {
            return value;
        }
        let (turn, row) = (self.slab(b, turn, b[value].ty), b.input(Input::Pos(0), Scalar::I32));
        let [first, to_end] =
            [SlabInput::FirstRow, SlabInput::RowsToEnd].map(|own| self.slab(b, own, Scalar::I32));
        let to_start = b.apply(Op::Neg, &[first]);
        let sides =
            [(b.apply(Op::Lt, &[row, to_start]), Op::Add), (b.apply(Op::Le, &[to_end, row]), Op::Sub)];
        sides.into_iter().fold(value, |so_far, (is_past, op)| {
            let turned = b.apply(op, &[value, turn]);
            b.apply(Op::Select, &[is_past, turned, so_far])
        })
    }

    /// The slab has the whole of the other axes, so only the first needs new work.
    fn neighbour(&mut self, b: &mut Builder, inst: Inst) -> Value {
        let in_row = [&[b.number(Scalar::I32, 0)], &inst.args()[1..]].concat();
        let in_row = b.emit(inst.op, inst.ty, &in_row);
        let (row, rows) = (self.row(b), self.slab(b, SlabInput::GridRows, Scalar::I64));
        let terms = [row, inst.args()[0]].map(|own| b.cast(own, Scalar::I64));
        let wanted = b.apply(Op::Add, &terms);
        let reached = if self.model.edge(0) == Edge::Wrap {
            let rest = b.apply(Op::Rem, &[wanted, rows]);
            let (is_negative, raised) = (b.apply_number(Op::Lt, rest, 0), b.apply(Op::Add, &[rest, rows]));
            b.apply(Op::Select, &[is_negative, raised, rest])
        } else {
            let ends = [b.apply_number(Op::Max, wanted, 0), b.apply_number(Op::Sub, rows, 1)];
            b.apply(Op::Min, &ends)
        };
        match (inst.op, self.model.edge(0)) {
            (Op::Inside, Edge::Wrap) => in_row,
            (Op::Inside, Edge::Clamp) => {
                let is_inside = b.apply(Op::Eq, &[wanted, reached]);
                b.apply(Op::And, &[is_inside, in_row])
            }
            _ => {
                let own = b.input(Input::Pos(0), Scalar::I32);
                let own = b.cast(own, Scalar::I64);
                let moved = b.apply(Op::Sub, &[reached, own]);
                let factors = [b.cast(moved, Scalar::U64), self.slab(b, SlabInput::RowElements, Scalar::U64)];
                let distance = b.apply(Op::Mul, &factors);
                b.apply(Op::Add, &[in_row, distance])
            }
        }
    }

    /// The halo computes from values that may be stale. That is harmless, except in a loop that only its budget may
    /// end; so a function that can fault in a loop leaves out the rows past `computed`. For the others, the test would cost more.
    fn with_quiet_halo(&mut self, function: Function, kind: usize, computed: Depth) -> Function {
        let mut has_loop = false;
        walk(&function.body, &mut |stmt| {
            if let Stmt::Loop { body, .. } = stmt {
                walk(body, &mut |inner| has_loop |= matches!(inner, Stmt::Fault { .. }));
            }
        });
        let (mut b, mut body) = Builder::resume(function);
        let (is_own, label, when) = (self.is_within(&mut b, Depth::NONE), b.label(), b.truth(true));
        // The `Write` carries the element's values to their second buffers.
        let leave = [Stmt::Write { when, kind, slots: Vec::new() }, Stmt::Break(label)];
        keep_to_own_rows(&mut body, is_own, &leave);
        if has_loop {
            let condition = self.is_within(&mut b, computed);
            body.insert(0, Stmt::If { condition, then: Vec::new(), otherwise: leave.to_vec() });
        }
        b.push(Stmt::Block { label, body });
        b.finish()
    }

    fn is_within(&mut self, b: &mut Builder, depth: Depth) -> Value {
        let [start, len] =
            [SlabInput::Start(depth), SlabInput::Len(depth)].map(|own| self.slab(b, own, self.index));
        let index = self.own_index(b);
        let offset = b.apply(Op::Sub, &[index, start]);
        b.apply(Op::Lt, &[offset, len])
    }
}

fn keep_to_own_rows(body: &mut Vec<Stmt>, is_own: Value, leave: &[Stmt]) {
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().for_each(|inner| keep_to_own_rows(inner, is_own, leave));
        let is_fault = matches!(stmt, Stmt::Fault { .. });
        body.push(match stmt {
            Stmt::Fault { .. } | Stmt::Update { .. } => {
                Stmt::If { condition: is_own, then: vec![stmt], otherwise: Vec::new() }
            }
            _ => stmt,
        });
        body.extend(leave.iter().filter(|_| is_fault).cloned());
    }
}
