//! What vector code does one lane at a time, so that the user can be told.

use std::fmt;

use manykind_ir::{MathFn, Op, Scalar};

/// A local array up to this long is searched with selects when lanes disagree on the index.
pub const SEARCHED: u32 = 16;

/// The instruction sets that registers.h tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    Avx512,
    Avx2,
    Neon,
    /// Whatever the compiler makes of 128-bit vectors.
    Plain,
}

impl Vectors {
    /// Of 32 bits, in one register.
    pub fn lanes(self) -> usize {
        match self {
            Self::Avx512 => 16,
            Self::Avx2 => 8,
            Self::Neon | Self::Plain => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ByLane {
    Library(MathFn),
    FloatRemainder,
    WideDivision,
    LongLocalArray,
    Scatter,
    WideConversion,
    WideMultiplication,
    Gather,
    RoundingAndRoots,
}

pub fn of_operation(op: Op, ty: Scalar, operand: Scalar) -> Option<ByLane> {
    let is_wide = |ty: Scalar| ty.is_integer() && ty.size() == 8;
    Some(match op {
        Op::Math(function) => ByLane::Library(function),
        Op::Rem if ty.is_float() => ByLane::FloatRemainder,
        Op::Div | Op::Rem if is_wide(ty) => ByLane::WideDivision,
        Op::Mul if is_wide(ty) => ByLane::WideMultiplication,
        Op::Cast if is_wide(ty) && operand.is_float() || ty.is_float() && is_wide(operand) => {
            ByLane::WideConversion
        }
        Op::Sqrt | Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::Fma | Op::MulHigh => {
            ByLane::RoundingAndRoots
        }
        _ => return None,
    })
}

pub fn of_local_array(len: u32) -> Option<ByLane> {
    (len > SEARCHED).then_some(ByLane::LongLocalArray)
}

impl ByLane {
    /// Whether the printer writes the loop over lanes. For the others, the headers do where they must.
    pub(crate) fn has_no_vector_form(self) -> bool {
        matches!(self, Self::Library(_) | Self::FloatRemainder | Self::WideDivision)
    }

    pub fn applies_to(self, vectors: Vectors) -> bool {
        match self {
            Self::WideConversion => vectors != Vectors::Avx512,
            Self::WideMultiplication | Self::Gather => matches!(vectors, Vectors::Neon | Vectors::Plain),
            Self::RoundingAndRoots => vectors == Vectors::Plain,
            _ => true,
        }
    }
}

impl fmt::Display for ByLane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(function) if function.routine(Scalar::F32).is_some() => {
                write!(f, "`{}` of very large angles", function.rust_name())
            }
            Self::Library(function) => write!(f, "`{}`", function.rust_name()),
            Self::FloatRemainder => f.write_str("`%` on floats"),
            Self::WideDivision => f.write_str("`/` and `%` on 64-bit integers"),
            Self::LongLocalArray => {
                write!(f, "computed indices into local arrays of more than {SEARCHED} items")
            }
            Self::Scatter => f.write_str("stores to elements that are not side by side"),
            Self::WideConversion => f.write_str("casts between floats and 64-bit integers"),
            Self::WideMultiplication => f.write_str("`*` on 64-bit integers"),
            Self::Gather => f.write_str("loads from elements that are not side by side"),
            Self::RoundingAndRoots => f.write_str("square roots, rounding, and fused or wide multiplication"),
        }
    }
}

impl fmt::Display for Vectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Neon => "NEON",
            Self::Plain => "128-bit vectors",
        })
    }
}
