//! Measures a state where it is, with the fixed kernels of reductions.h or in the interpreter.

mod compiled;
mod finite;
mod interpreted;
mod query;
mod sweep;
mod tally;

use std::fmt;
use std::num::NonZeroU64;

use manykind_ir::{Array, FieldId, Inputs, Scalar, Slot, TotalId};
use serde::{Deserialize, Serialize};

use crate::Result;
pub(crate) use compiled::{Reductions, step_watched};
pub use interpreted::Interpreted;
pub(crate) use query::Row;
pub use query::{Query, Subject};
pub(crate) use sweep::{Listed, Output, StateAt, Sweep, Tables};

/// What to find out about a field, or that the name is of something else.
///
/// Only the elements that have the field count. If any of them is NaN, so are the sum, the least and the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Measure {
    /// The value at this flat index, in C order. There is none while the element's kind lacks the field.
    At(usize),
    /// The exact sum. For floats it is then rounded once, to `f64`.
    Sum,
    /// There is none while no element has the field.
    Min,
    Max,
    /// How many elements hold this variant, of `kind` or another enum.
    Count(usize),
    /// The value of a parameter, or of one item of it.
    Parameter,
    /// What a total, or one item of it, holds. There is none while a `Max` or a `Min` is empty.
    Total,
}

/// A `bool` is 0 or 1, and a variant is its number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    Integer(i128),
    F32(f32),
    F64(f64),
}

impl Value {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::F32(number) => number.into(),
            Self::F64(number) => number,
        }
    }
}

/// The shortest text that reads back as the same value.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::F32(number) => write!(f, "{number:?}"),
            Self::F64(number) => write!(f, "{number:?}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The steps done when it was taken.
    pub step: u64,
    /// One for each measure.
    pub values: Vec<Option<Value>>,
}

/// The first float that is NaN or infinite: by the steps done, then by element, then by slot.
#[derive(Clone, Copy, Debug)]
pub struct NotFinite {
    pub steps_done: u64,
    pub element: usize,
    pub slot: Slot,
    pub kind: usize,
    pub value: f64,
}

impl NotFinite {
    fn order(&self) -> (u64, usize, Slot) {
        (self.steps_done, self.element, self.slot)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotFiniteCount {
    pub nans: u64,
    /// With the infinities.
    pub all: u64,
}

impl NotFiniteCount {
    pub fn and(self, other: Self) -> Self {
        Self { nans: self.nans + other.nans, all: self.all + other.all }
    }

    pub fn of(values: &Array) -> Self {
        let add = |count: Self, number: f64| Self {
            nans: count.nans + u64::from(number.is_nan()),
            all: count.all + u64::from(!number.is_finite()),
        };
        let (bytes, none) = (values.bytes(), Self::default());
        match values.scalar() {
            Scalar::F32 => {
                bytes.as_chunks().0.iter().map(|&own| f32::from_le_bytes(own).into()).fold(none, add)
            }
            Scalar::F64 => bytes.as_chunks().0.iter().map(|&own| f64::from_le_bytes(own)).fold(none, add),
            _ => none,
        }
    }
}

/// The state of a run, on any device. `now` is the number of steps done.
///
/// If several processes share it, all must make each call but `inputs` and `take_samples`. Each reads and writes the
/// fields of its own rows, and all else is of the whole grid.
pub trait State {
    /// As the last steps of the run have left them.
    fn inputs(&self) -> &Inputs;
    /// Changes the seed, the parameters or the tables. The shape stays.
    fn set_inputs(&mut self, inputs: Inputs) -> Result<()>;
    /// Its words, which are the same for equal totals.
    fn read_total(&self, id: TotalId) -> Result<Vec<u64>>;
    /// The components of each field, for each element that has it, in grid order.
    fn read_fields(&self, fields: &[FieldId]) -> Result<Vec<Array>>;
    fn write_field(&mut self, field: FieldId, values: &Array) -> Result<()>;
    fn measure(&mut self, query: &Query, now: u64) -> Result<Sample>;
    /// From now on, takes a sample whenever the steps done are a multiple of `every`.
    fn watch(&mut self, query: Query, every: NonZeroU64) -> Result<()>;
    fn take_samples(&mut self) -> Vec<Sample>;
    /// Checks these floats now and, if they pass, after every step from now on.
    fn require_finite(&mut self, slots: Vec<Slot>, now: u64) -> Result<()>;
    /// The greatest change of any value since a copy of this field was last kept, or since it was absent.
    fn change(&mut self, field: FieldId, keeps_copy: bool) -> Result<f64>;
    /// For each of these fields of floats.
    fn count_not_finite(&mut self, fields: &[FieldId]) -> Result<Vec<NotFiniteCount>>;
    /// It changes whenever a value of these fields does.
    fn checksum(&mut self, fields: &[FieldId]) -> Result<u64>;
}
