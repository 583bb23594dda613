//! Sizes and kernel arguments as formulas. A run evaluates them, and an emitted header prints them as C++.

use manykind_ir::{ColumnId, TableId};

/// One allocation on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Buffer {
    Control,
    Faults,
    Totals,
    /// Null without a map.
    Labels,
    Column(ColumnId),
    /// `Classify` writes a byte for each element here, and `Digest` its sums.
    Output,
    Region(usize),
    /// A phase writes a doubled region here, and then the two swap.
    Second(usize),
    /// The grid index of each element of this kind. The host fills it.
    List(usize),
    /// The device's sort fills these: the bounds of each segment, the elements, and the kind of each part of that list.
    Segments,
    SortedList,
    SortedKinds,
    /// The class of each tile of a pass.
    Tiles,
    /// The entries of this tabulation.
    Entries(usize),
    /// The elements that a partial pass is for.
    Picks,
}

impl Buffer {
    /// The one that a region swaps with, if it is doubled.
    pub fn second(self) -> Option<Self> {
        if let Self::Region(number) = self { Some(Self::Second(number)) } else { None }
    }
}

/// A number that only a run knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Elements,
    /// The elements of this kind.
    Count(usize),
    Extent(usize),
    Rows(TableId),
    /// The steps since the start of a recording.
    StepOffset,
    /// The steps that this pass takes.
    Steps,
    /// The number of [`Buffer::Picks`].
    Picks,
    /// 0 if the buffer is not allocated.
    Address(Buffer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Rem,
    Or,
    Shl,
    Min,
    DivCeil,
    RoundUp,
}

/// Its value is a `u64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Const(usize),
    Variable(Variable),
    Binary(Operator, Box<[Expr; 2]>),
    /// Rounded up.
    Log2(Box<Expr>),
    /// The sum of these kinds' counts, each rounded up to a multiple of the number.
    PaddedCounts(Vec<usize>, usize),
}

impl From<usize> for Expr {
    fn from(number: usize) -> Self {
        Self::Const(number)
    }
}

impl From<Variable> for Expr {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<Buffer> for Expr {
    fn from(buffer: Buffer) -> Self {
        Variable::Address(buffer).into()
    }
}

impl Expr {
    pub const ELEMENTS: Self = Self::Variable(Variable::Elements);

    pub fn apply(self, operator: Operator, other: impl Into<Self>) -> Self {
        Self::Binary(operator, Box::new([self, other.into()]))
    }

    /// Sums and products saturate, so that a size that is too large is refused.
    pub fn evaluate(&self, value: &impl Fn(Variable) -> u64) -> u64 {
        match self {
            Self::Const(number) => *number as u64,
            Self::Variable(variable) => value(*variable),
            Self::Log2(number) => number.evaluate(value).next_power_of_two().ilog2().into(),
            Self::PaddedCounts(kinds, multiple) => kinds
                .iter()
                .map(|&kind| value(Variable::Count(kind)).next_multiple_of(*multiple as u64))
                .sum(),
            Self::Binary(operator, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.evaluate(value));
                match operator {
                    Operator::Add => a.saturating_add(b),
                    Operator::Sub => a.wrapping_sub(b),
                    Operator::Mul => a.saturating_mul(b),
                    Operator::Rem => a % b,
                    Operator::Or => a | b,
                    Operator::Shl => a << b,
                    Operator::Min => a.min(b),
                    Operator::DivCeil => a.div_ceil(b),
                    Operator::RoundUp => a.next_multiple_of(b),
                }
            }
        }
    }
}
