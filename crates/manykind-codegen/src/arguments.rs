//! What a kernel is given: one struct of 64-bit words, holding only what it uses.

use manykind_ir::{ColumnId, TableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Buffer {
    Current,
    /// The second buffer, which becomes current after the phase.
    Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Argument {
    /// The elements in the launch's domain.
    Count,
    /// The elements that a region over the whole grid has room for.
    Capacity,
    /// The grid index of each element of the launch's kind.
    List,
    /// The region of the launch's kind.
    Pool,
    Region(usize, Buffer),
    Control,
    /// Added to the step in the control block, so that one recording can hold many steps.
    StepOffset,
    Faults,
    /// Null without a map.
    Labels,
    /// Where `Classify` puts a byte for each element.
    Kinds,
    Column(ColumnId),
    Rows(TableId),
    Shape(usize),
    DivisorMagic(usize),
    DivisorShift(usize),
    /// The remainder of an offset by the extent of an axis.
    WithinOneTurn(usize, i32),
}

impl Argument {
    pub(crate) fn name(self) -> String {
        match self {
            Self::Count => "count".to_owned(),
            Self::Capacity => "capacity".to_owned(),
            Self::List => "list".to_owned(),
            Self::Pool => "pool".to_owned(),
            Self::Region(region, Buffer::Current) => format!("region{region}"),
            Self::Region(region, Buffer::Next) => format!("region{region}_next"),
            Self::Control => "control".to_owned(),
            Self::StepOffset => "step_offset".to_owned(),
            Self::Faults => "faults".to_owned(),
            Self::Labels => "labels".to_owned(),
            Self::Kinds => "kinds".to_owned(),
            Self::Column(column) => format!("column{}", column.index()),
            Self::Rows(table) => format!("rows{}", table.index()),
            Self::Shape(axis) => format!("shape{axis}"),
            Self::DivisorMagic(axis) => format!("magic{axis}"),
            Self::DivisorShift(axis) => format!("shift{axis}"),
            Self::WithinOneTurn(axis, offset) => format!("turn{axis}_{offset}").replace('-', "minus"),
        }
    }

    pub(crate) fn declaration(self) -> String {
        let ty = match self {
            Self::Pool | Self::Region(..) => "char *",
            Self::List | Self::Control | Self::Labels | Self::Column(_) => "const char *",
            Self::Kinds => "u8 *",
            Self::Faults => "u64 *",
            _ => "u64 ",
        };
        format!("{ty}{};", self.name())
    }
}
