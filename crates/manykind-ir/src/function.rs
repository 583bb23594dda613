//! A function: scalar values in SSA form, mutable locals, and structured control flow.
//!
//! Calls are inlined and aggregates are split before the IR, so there is nothing else.

use std::collections::BTreeSet;

use crate::{ColumnId, FieldId, HostOp, LookupId, MathFn, ParamId, Scalar, Slot, TableId, TotalId};

/// Declares a typed index into a list.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use handle;

handle! {
    /// The result of an [`Inst`]. A constant is visible everywhere; any other value from its
    /// [`Stmt::Let`] to the end of that list of statements.
    Value
}
handle!(LocalId);
handle!(Label);
handle! {
    /// An entry of [`crate::Model::faults`].
    FaultId
}

/// What an instruction computes. Integers wrap; floats round to nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    Neg,
    Not,
    /// This and the next five take a float.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    CountOnes,
    LeadingZeros,
    Add,
    Sub,
    Mul,
    /// Integer operands have been checked: no zero divisor, and no `MIN / -1`.
    Div,
    Rem,
    /// The high half of a product of two `u32`.
    MulHigh,
    And,
    Or,
    Xor,
    /// The count has the type of the value, and is masked to its width.
    Shl,
    Shr,
    /// For floats, `Min` and `Max` ignore a NaN operand and order -0 below +0.
    Min,
    Max,
    Fma,
    Eq,
    Ne,
    Lt,
    Le,
    /// `condition, if_true, if_false`.
    Select,
    /// Rust's `as`.
    Cast,
    Bitcast,
    Math(MathFn),
    /// `x, low, spacing`, of which the last two are constants. It gives `x`; what follows from that may go in a table.
    Tabulate {
        rows: u32,
    },
    /// `x, when`: finds `x` in this [`crate::Tabulation`], or computes a row for it. Only the next takes the result.
    FindRow(u32),
    Interpolate {
        table: u32,
        column: u32,
    },
    /// A GPU-only approximation, added by the last rounding pass. The host cannot compute its bits.
    Estimate(Estimate),
    Load(Memory),
    Input(Input),
    /// The flat index of the element at an offset, given as an `i32` per axis.
    Near,
    Inside,
    /// A uniform random `f32`. The operand is the number of the stream.
    Random,
    /// 32 fresh random bits. The operands are `u32`: the block, the number of the phase, and the word in the block.
    Draw,
    /// After masking: whether the operand is true in any lane.
    Any,
    /// Only in a [`crate::HostFunction`]. It may have side effects, so equal ones are never merged.
    Host(HostOp),
    /// No instruction has this. It is how an interpreter is asked to do a [`Stmt::Update`].
    Update(Global),
}

/// What a [`Stmt::Update`] does to the state that all elements share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Global {
    /// Adds to it, as [`crate::Total::add`] does. A phase can do nothing else.
    Total(TotalId),
    /// Empties all rows of its component.
    Empty(TotalId),
    /// Stores to one of [`crate::Inputs::settings`].
    Setting(usize),
    /// Stores a result of [`crate::Hoisted`].
    Hoisted(usize),
    /// Stores a column's value in the row that a [`crate::Tabulation`] is computing.
    Entry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Estimate {
    Reciprocal,
    /// This and the next two take an `f32`.
    Sqrt,
    Exp2,
    Log2,
    /// `exp` of an `f64`, valid where the result is neither subnormal nor close to overflow.
    Exp,
    /// `exp` of any `f64`.
    WholeExp,
}

/// What [`Op::Load`] reads. Its first operand is the component, a `u32` in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Local(LocalId),
    Param(ParamId),
    Lookup(LookupId),
    /// The map, or zeros without one. The second operand is the element.
    Labels,
    /// The second operand is the row.
    Column(ColumnId),
    /// A field as it was at the start of the phase. The second operand is the element.
    Other(FieldId),
    /// After specialisation: a long array of the element's own, as [`Stmt::Put`] has left it.
    Own(FieldId),
    /// What [`crate::Total::read`] gives, or zero. The second operand of this and the next two is the row, a `u64`.
    Total(TotalId),
    /// Whether that gives anything.
    IsSome(TotalId),
    /// In a control function: one of [`crate::Inputs::settings`].
    Setting(usize),
}

impl Memory {
    /// Whether two loads of one component can differ.
    pub fn is_mutable(self) -> bool {
        matches!(self, Self::Local(_) | Self::Own(_) | Self::Total(_) | Self::IsSome(_) | Self::Setting(_))
    }
}

/// A value that the kernel supplies to an element's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Label,
    HasMap,
    Index,
    Pos(usize),
    Shape(usize),
    Step,
    Seed,
    Rows(TableId),
    /// With [`Input::DivisorShift`], divides by an axis's extent: `n / extent == MulHigh(2 * n, magic) >> shift` below 2^31.
    DivisorMagic(usize),
    DivisorShift(usize),
    /// The remainder of an offset by an axis's extent.
    WrappedOffset(usize, i32),
    /// After specialisation: a result of [`crate::Hoisted`].
    Hoisted(usize),
    /// In code that several kinds share: this kind's entry in a column of [`crate::Differences`], or of a [`crate::Merged`].
    OfKind(usize),
    /// After specialisation: the element's own value at the start of the phase.
    Own(Slot),
    /// In a [`crate::Stencil`]: a value at the start of the phase, of the element at this offset.
    At(Slot, crate::Offset),
    /// In a [`crate::Merged`]: the bits of one of its taps.
    Tap(usize),
    /// In a [`crate::Tabulation`]: the value for which it computes a row.
    Abscissa,
    /// In the work of [`crate::Hoisted`], once a program has been localised.
    Slab(crate::SlabInput),
    /// After masking: whether the lane has an element to work on.
    Active,
}

impl Op {
    /// Whether [`crate::evaluate`] can find the result from the operands.
    pub fn is_arithmetic(self) -> bool {
        !matches!(
            self,
            Self::Estimate(_)
                | Self::FindRow(_)
                | Self::Interpolate { .. }
                | Self::Load(_)
                | Self::Input(_)
                | Self::Near
                | Self::Inside
                | Self::Random
                | Self::Draw
                | Self::Update(_)
                | Self::Any
                | Self::Host(_)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Scalar,
    arity: u8,
    operands: [Value; 3],
}

impl Inst {
    pub fn new(op: Op, ty: Scalar, args: &[Value]) -> Self {
        let mut operands = [Value::default(); 3];
        operands[..args.len()].copy_from_slice(args);
        Self { op, ty, arity: args.len() as u8, operands }
    }

    pub fn args(&self) -> &[Value] {
        &self.operands[..usize::from(self.arity)]
    }

    pub fn map(mut self, mut replace: impl FnMut(Value) -> Value) -> Self {
        for operand in &mut self.operands[..usize::from(self.arity)] {
            *operand = replace(*operand);
        }
        self
    }
}

/// A mutable array of scalars, usually of length 1. It starts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local {
    pub ty: Scalar,
    pub len: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stmt {
    Let(Value),
    Store {
        local: LocalId,
        component: Value,
        value: Value,
    },
    If {
        condition: Value,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Block {
        label: Label,
        body: Vec<Stmt>,
    },
    /// Repeats until a `Break` leaves it.
    Loop {
        label: Label,
        body: Vec<Stmt>,
    },
    /// Leaves the block or loop with this label.
    Break(Label),
    /// Stops the element and the run. The error message prints the values in `shown`.
    Fault {
        fault: FaultId,
        shown: Vec<Value>,
    },
    /// After masking: records a fault where `when` holds, and goes on.
    Report {
        when: Value,
        fault: FaultId,
        shown: Vec<Value>,
    },
    /// After specialisation: where `when` holds, the element ends as `kind`, with these slots changed.
    Write {
        when: Value,
        kind: usize,
        slots: Vec<(Slot, Value)>,
    },
    /// After specialisation: where `when` holds, stores one item of a long array of the element's own.
    Put {
        when: Value,
        field: FieldId,
        component: Value,
        value: Value,
    },
    /// Where `when` holds, changes a total or a parameter. `row` is a `u64`: the bin, or the row of a table.
    Update {
        when: Value,
        target: Global,
        component: Value,
        row: Value,
        value: Value,
    },
}

impl Stmt {
    /// The condition of a statement that has one.
    pub fn when_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Report { when, .. }
            | Self::Write { when, .. }
            | Self::Put { when, .. }
            | Self::Update { when, .. } => Some(when),
            _ => None,
        }
    }

    /// The lists of statements directly inside this one.
    pub fn bodies(&self) -> [&[Stmt]; 2] {
        match self {
            Self::If { then, otherwise, .. } => [then, otherwise],
            Self::Block { body, .. } | Self::Loop { body, .. } => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// Copies the statement with its operands replaced and its nested lists empty.
    pub(crate) fn without_bodies(&self, mut replace: impl FnMut(Value) -> Value) -> Self {
        match *self {
            Self::Let(_) | Self::Break(_) => self.clone(),
            Self::Store { local, component, value } => {
                Self::Store { local, component: replace(component), value: replace(value) }
            }
            Self::If { condition, .. } => {
                Self::If { condition: replace(condition), then: vec![], otherwise: vec![] }
            }
            Self::Block { label, .. } => Self::Block { label, body: vec![] },
            Self::Loop { label, .. } => Self::Loop { label, body: vec![] },
            Self::Fault { fault, ref shown } => {
                Self::Fault { fault, shown: shown.iter().copied().map(replace).collect() }
            }
            Self::Report { when, fault, ref shown } => Self::Report {
                when: replace(when),
                fault,
                shown: shown.iter().copied().map(replace).collect(),
            },
            Self::Put { when, field, component, value } => {
                Self::Put { when: replace(when), field, component: replace(component), value: replace(value) }
            }
            Self::Update { when, target, component, row, value } => {
                let [when, component, row, value] = [when, component, row, value].map(replace);
                Self::Update { when, target, component, row, value }
            }
            Self::Write { when, kind, ref slots } => {
                let when = replace(when);
                Self::Write {
                    when,
                    kind,
                    slots: slots.iter().map(|&(slot, value)| (slot, replace(value))).collect(),
                }
            }
        }
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let bodies = match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Block { body, .. } | Self::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }
}

/// Calls `visit` on every statement, outer ones first.
pub fn walk<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.bodies().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn walk_mut(body: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.bodies_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    pub insts: Vec<Inst>,
    pub locals: Vec<Local>,
    pub labels: usize,
    pub body: Vec<Stmt>,
    /// The constants that are rounded products of other constants, as the `f64` bits of their magnitudes.
    pub folded_products: BTreeSet<u64>,
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl Function {
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub(crate) fn is_folded_product(&self, value: Value) -> bool {
        let magnitude = |bits| self[value].ty.float(bits).abs().to_bits();
        self.constant(value).is_some_and(|bits| self.folded_products.contains(&magnitude(bits)))
    }

    /// Calls `visit` on each value that `stmt` itself uses.
    pub fn operands(&self, stmt: &Stmt, mut visit: impl FnMut(Value)) {
        match stmt {
            Stmt::Let(value) => self[*value].args().iter().copied().for_each(visit),
            Stmt::Store { component, value, .. } => [*component, *value].into_iter().for_each(visit),
            Stmt::Put { when, component, value, .. } => {
                [*when, *component, *value].into_iter().for_each(visit)
            }
            Stmt::Update { when, component, row, value, .. } => {
                [*when, *component, *row, *value].into_iter().for_each(visit)
            }
            Stmt::If { condition, .. } => visit(*condition),
            Stmt::Fault { shown, .. } => shown.iter().copied().for_each(visit),
            Stmt::Report { when, shown, .. } => shown.iter().chain([when]).copied().for_each(visit),
            Stmt::Write { when, slots, .. } => slots.iter().map(|slot| slot.1).chain([*when]).for_each(visit),
            Stmt::Block { .. } | Stmt::Loop { .. } | Stmt::Break(_) => {}
        }
    }

    /// The instructions that the body runs, in order.
    pub fn computed(&self) -> Vec<&Inst> {
        let mut insts = Vec::new();
        walk(&self.body, &mut |stmt| {
            if let Stmt::Let(value) = stmt {
                insts.push(&self[*value]);
            }
        });
        insts
    }

    /// The number of statements.
    pub fn size(&self) -> usize {
        let mut size = 0;
        walk(&self.body, &mut |_| size += 1);
        size
    }
}
