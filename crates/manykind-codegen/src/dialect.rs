//! How types and literals are spelt, and the fixed code that gives the spellings their meaning.

use manykind_ir::exact_sum::DIGITS;
use manykind_ir::{MathFn, Scalar};
use manykind_plan::{SEGMENT_ALIGNMENT, SORT_CHUNK};

use crate::by_lane::SEARCHED;
use crate::fault::FAULT_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Cuda,
    C,
    /// C on vectors of this many registers.
    Vector(usize),
}

/// What the C is written for.
pub const C_OPTIONS: [&str; 9] = [
    "-std=gnu11",
    "-O2",
    // Some compilers only warn of these, and each would be a fault of ours with a wrong result.
    "-Werror=incompatible-pointer-types",
    "-Werror=implicit-function-declaration",
    "-ffp-contract=off",
    "-fno-math-errno",
    // Kinds overlay the same bytes with different types.
    "-fno-strict-aliasing",
    // Vectors are explicit, so the scalar plans stay scalar.
    "-fno-tree-vectorize",
    // On a huge function, gcc's best register allocation takes time in the square of its size. clang ignores this.
    "--param=ira-max-conflict-table-size=4",
];

/// Fixed code that only some kernels need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Header {
    Segments,
    Tiles,
    Fast,
    Pass,
    March,
    Brick,
    Sums,
    Totals,
    Partials,
    Tabulation,
}

impl Header {
    pub fn text(self, dialect: Dialect) -> String {
        let sizes =
            format!("\nenum {{ SORT_CHUNK = {SORT_CHUNK}, SEGMENT_ALIGNMENT = {SEGMENT_ALIGNMENT} }};\n\n");
        match (self, dialect) {
            (Self::Segments, Dialect::Cuda) => sizes + include_str!("../include/device/segments.cuh"),
            (Self::Segments, _) => sizes + include_str!("../include/segments.h"),
            (Self::Pass, _) => format!("\n{}", include_str!("../include/pass.h")),
            (Self::March, Dialect::Cuda) => format!("\n{}", include_str!("../include/march.cuh")),
            (Self::March, _) => format!("\n{}", include_str!("../include/march.h")),
            (Self::Brick, _) => format!("\n{}", include_str!("../include/brick.cuh")),
            (Self::Sums, _) => {
                format!("\n#define MK_DIGITS {DIGITS}\n\n{}", include_str!("../include/sums.h"))
            }
            (Self::Totals, _) => format!("\n{}", include_str!("../include/totals.h")),
            (Self::Partials, _) => format!("\n{}", include_str!("../include/partials.h")),
            (Self::Tabulation, _) => format!("\n{}", include_str!("../include/tabulation.h")),
            (Self::Fast, _) => format!("\n{}", include_str!("../include/fast.cuh")),
            (Self::Tiles, _) => format!(
                "\nextern __shared__ __align__(16) char stage[];\n\n{}",
                include_str!("../include/device/tiles.cuh")
            ),
        }
    }
}

const VECTOR_HEADERS: [&str; 4] = [
    include_str!("../include/registers.h"),
    include_str!("../include/vector.h"),
    include_str!("../include/vector_casts.h"),
    include_str!("../include/vector_memory.h"),
];

impl Dialect {
    pub fn preamble(self) -> String {
        let device = match self {
            Self::Cuda => include_str!("../include/cuda.cuh"),
            Self::C | Self::Vector(_) => include_str!("../include/cpu.h"),
        };
        let (types, scalar) = (include_str!("../include/types.h"), include_str!("../include/scalar.h"));
        let mut text = format!("{types}#define MK_FAULT_BITS {FAULT_BITS}\n\n{device}\n{scalar}");
        if let Self::Vector(registers) = self {
            text += &format!("\n#define MK_UNROLL {registers}\n#define MK_SEARCHED {SEARCHED}\n\n");
            text += &VECTOR_HEADERS.join("\n");
        }
        text
    }

    /// The function of the device's own maths library.
    pub fn library(self, function: MathFn, ty: Scalar) -> String {
        let prefix = if self == Self::Cuda { "" } else { "__builtin_" };
        format!("{prefix}{}{}", function.c_name(), if ty == Scalar::F32 { "f" } else { "" })
    }
}

/// The type in which values of `ty` are kept.
pub fn register_type(ty: Scalar) -> Scalar {
    match ty {
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        _ => ty,
    }
}

pub fn literal(ty: Scalar, bits: u64) -> String {
    let number = ty.show(bits);
    match register_type(ty) {
        Scalar::F32 | Scalar::F64 if !ty.float(bits).is_finite() => format!("bitcast_{ty}({bits:#x}u)"),
        Scalar::F32 => format!("{number}f"),
        Scalar::U32 => format!("{number}u"),
        Scalar::U64 => format!("{number}ull"),
        // C has no negative literals, and the least value's opposite does not fit.
        Scalar::I32 | Scalar::I64 if ty == register_type(ty) && ty.integer(bits) == ty.range().0 => {
            format!("({ty}){bits:#x}u")
        }
        Scalar::I64 => format!("{number}ll"),
        _ => number,
    }
}
