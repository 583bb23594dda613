//! A whole model: its state, its parameters and its functions.

use std::fmt;
use std::ops::Range;

use crate::function::handle;
use crate::{Array, Control, FaultId, Function, HostFunction, LocalId, Scalar, Schema, Slab, Total, Value};

handle!(FieldId);
handle!(ParamId);
handle!(TableId);
handle!(ColumnId);
handle!(LookupId);

/// A kind's number is a `u8`.
pub const MAX_KINDS: usize = 256;
/// How many values the message of a fault can show.
pub const MAX_SHOWN: usize = 4;

impl FieldId {
    /// The first field of every model: the element's variant number.
    pub const KIND: Self = Self::new(0);

    /// The local that holds this field in a model's function, before specialisation.
    pub fn local(self) -> LocalId {
        LocalId::new(self.index())
    }
}

/// One scalar of an element's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    pub field: FieldId,
    pub component: u32,
}

impl Slot {
    pub const KIND: Self = Self { field: FieldId::KIND, component: 0 };
}

/// A scalar member of a type, such as `Metal.0.tint.x`. Arrays on the path give it several components.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub name: String,
    pub ty: Scalar,
    /// The lengths of the arrays on the path, outermost first.
    pub axes: Vec<usize>,
    /// If it is the variant number of an enum, the names of the variants.
    pub variants: Option<Vec<String>>,
}

impl Leaf {
    pub fn components(&self) -> usize {
        self.axes.iter().product()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub leaf: Leaf,
    /// The only kind that has this field, or `None` if all kinds share it.
    pub owner: Option<usize>,
}

impl Field {
    pub fn belongs_to(&self, kind: usize) -> bool {
        self.owner.is_none_or(|owner| owner == kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    pub leaf: Leaf,
    pub default: Array,
}

/// One leaf of a table's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub table: TableId,
    pub leaf: Leaf,
    /// The first axis is the row.
    pub default: Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Clamp,
    Wrap,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// One of the values that the fault shows.
    Value {
        position: usize,
        ty: Scalar,
        style: NumberStyle,
    },
}

/// The letter in a format string such as `{:x}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Notation {
    #[default]
    Display,
    Debug,
    LowerExp,
    UpperExp,
    LowerHex,
    UpperHex,
    Octal,
    Binary,
}

/// How the message of a fault writes a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NumberStyle {
    pub notation: Notation,
    pub precision: Option<usize>,
    /// The `#` that asks for `0x`, `0o` or `0b`.
    pub has_prefix: bool,
}

impl NumberStyle {
    fn write(self, ty: Scalar, bits: u64) -> String {
        let (prefix, digits) = match (ty, self.notation) {
            (Scalar::Bool, _) => ("", ty.show(bits)),
            (Scalar::F32, _) => ("", self.decimal(f32::from_bits(bits as u32))),
            (Scalar::F64, _) => ("", self.decimal(f64::from_bits(bits))),
            (_, Notation::LowerHex) => ("0x", format!("{bits:x}")),
            (_, Notation::UpperHex) => ("0x", format!("{bits:X}")),
            (_, Notation::Octal) => ("0o", format!("{bits:o}")),
            (_, Notation::Binary) => ("0b", format!("{bits:b}")),
            _ => ("", self.decimal(ty.integer(bits))),
        };
        if self.has_prefix { format!("{prefix}{digits}") } else { digits }
    }

    fn decimal(self, number: impl fmt::Display + fmt::Debug + fmt::LowerExp + fmt::UpperExp) -> String {
        match (self.notation, self.precision) {
            (Notation::LowerExp, Some(digits)) => format!("{number:.digits$e}"),
            (Notation::UpperExp, Some(digits)) => format!("{number:.digits$E}"),
            (_, Some(digits)) => format!("{number:.digits$}"),
            (Notation::LowerExp, None) => format!("{number:e}"),
            (Notation::UpperExp, None) => format!("{number:E}"),
            (Notation::Display, None) => format!("{number}"),
            (_, None) => format!("{number:?}"),
        }
    }
}

/// A place where the model can stop the run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FaultSite {
    /// A byte range of the model's text.
    pub span: Range<usize>,
    pub message: Vec<Piece>,
}

impl FaultSite {
    pub fn describe(&self, shown: &[u64]) -> String {
        let text = |piece: &Piece| match *piece {
            Piece::Text(ref text) => text.clone(),
            Piece::Value { position, ty, style } => style.write(ty, shown[position]),
        };
        self.message.iter().map(text).collect()
    }
}

/// Where and when a run stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub site: FaultId,
    pub shown: [u64; MAX_SHOWN],
    pub element: usize,
    /// The step and the place in [`Model::parts`], or `None` in `init`.
    pub during: Option<(u64, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    pub name: String,
    pub function: Function,
    /// The result of [`crate::specialise`] for each kind.
    pub by_kind: Vec<Function>,
    /// The `If`s that come from the user's source, in the order in which they end.
    pub branches: Vec<BranchSite>,
}

/// The source location of an `If`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchSite {
    pub condition: Value,
    /// A byte range of the model's text. For a branch inside the library, it is the range of the call.
    pub span: Range<usize>,
}

/// In `init` and in each phase, the first locals are the element's own fields, in order.
/// A phase reads the old values from these locals, and both write their results to them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    /// The name of the enum.
    pub kind_type: String,
    pub kinds: Vec<String>,
    pub schema: Schema,
    /// The kind, then the shared fields, then the private ones.
    pub fields: Vec<Field>,
    pub params: Vec<Param>,
    pub tables: Vec<String>,
    pub columns: Vec<Column>,
    pub totals: Vec<Total>,
    /// Constant arrays that the code indexes.
    pub lookups: Vec<Array>,
    pub faults: Vec<FaultSite>,
    /// The boundary rule of each axis. `None` if the model never says how many axes it has.
    pub edges: Option<Vec<Edge>>,
    pub shape: Option<Vec<usize>>,
    pub steps: Option<u64>,
    /// The model's `ALLOW_NAN`.
    pub allows_nan: bool,
    /// The model's `BACKGROUND`.
    pub background: Option<u32>,
    /// The bits of the model's `NO_DATA` for each shared slot, in order; or none.
    pub no_data: Vec<u64>,
    /// The bits of its `TIME_UNIT` and `LENGTH_UNIT`.
    pub time_unit: Option<u64>,
    pub length_unit: Option<u64>,
    pub derive: Option<HostFunction>,
    /// A copy of `default` that reports each read of a variable. `None` if that copy is too large.
    pub traced_default: Option<HostFunction>,
    pub init: Function,
    pub phases: Vec<Phase>,
    pub controls: Vec<Control>,
    /// The fault that stands for `Flow::Stop`, if a control function can return that.
    pub stop: Option<FaultId>,
}

impl Model {
    pub fn field(&self, field: FieldId) -> &Field {
        &self.fields[field.index()]
    }

    pub fn field_ids(&self) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.fields.len()).map(FieldId::new)
    }

    pub fn slots(&self, field: FieldId) -> impl Iterator<Item = Slot> + use<> {
        (0..self.field(field).leaf.components() as u32).map(move |component| Slot { field, component })
    }

    /// Every slot that an element of `kind` has, shared ones included.
    pub fn slots_of(&self, kind: usize) -> impl Iterator<Item = Slot> {
        let fields = self.field_ids().filter(move |&field| self.field(field).belongs_to(kind));
        fields.flat_map(|field| self.slots(field))
    }

    pub fn slot_type(&self, slot: Slot) -> Scalar {
        self.field(slot.field).leaf.ty
    }

    pub fn edge(&self, axis: usize) -> Edge {
        self.edges.as_ref().map_or(Edge::Clamp, |edges| edges[axis])
    }
}

/// The inputs of a run, apart from its state.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub shape: Vec<usize>,
    pub seed: u64,
    /// One for each of [`Model::params`].
    pub params: Vec<Array>,
    /// One for each of [`Model::columns`]. The columns of one table have the same number of rows.
    pub columns: Vec<Array>,
    /// Only a localised program reads this.
    pub slab: Slab,
}

impl Inputs {
    pub fn defaults(model: &Model, shape: Vec<usize>) -> Self {
        Self {
            shape,
            seed: 0,
            params: model.params.iter().map(|param| param.default.clone()).collect(),
            columns: model.columns.iter().map(|column| column.default.clone()).collect(),
            slab: Slab::default(),
        }
    }

    /// Everything that can be set by name: the parameters, and then the columns.
    pub fn settings(&self) -> impl Iterator<Item = &Array> {
        self.params.iter().chain(&self.columns)
    }

    pub fn setting(&self, number: usize) -> &Array {
        self.params.get(number).unwrap_or_else(|| &self.columns[number - self.params.len()])
    }

    pub fn setting_mut(&mut self, number: usize) -> &mut Array {
        match number.checked_sub(self.params.len()) {
            Some(column) => &mut self.columns[column],
            None => &mut self.params[number],
        }
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn rows(&self, model: &Model, table: TableId) -> usize {
        let first = model.columns.iter().position(|column| column.table == table);
        first.map_or(0, |column| self.columns[column].shape()[0])
    }
}
