//! The meaning of each arithmetic operation. The interpreter and constant folding both use it.

use crate::{Op, Scalar, maths};

/// Computes an arithmetic `op` of type `ty`, whose first operand has type `operand`.
///
/// An operation that is not arithmetic gives 0, and so does an integer division by 0.
#[inline]
pub fn evaluate(op: Op, ty: Scalar, operand: Scalar, [a, b, c]: [u64; 3]) -> u64 {
    match op {
        Op::Const(bits) => bits,
        Op::Select => {
            if a != 0 {
                b
            } else {
                c
            }
        }
        Op::Cast => cast(operand, ty, a),
        Op::Bitcast | Op::Tabulate { .. } => a,
        Op::Math(function) => maths::evaluate(function, ty, a, b),
        _ => match operand {
            Scalar::F32 => on_f32(op, [a, b, c].map(|bits| f32::from_bits(bits as u32))),
            Scalar::F64 => on_f64(op, [a, b, c].map(f64::from_bits)),
            _ => on_integers(op, operand, a, b),
        },
    }
}

pub(crate) fn cast(from: Scalar, to: Scalar, bits: u64) -> u64 {
    if from.is_float() { to.encode_float(from.float(bits)) } else { to.encode_integer(from.integer(bits)) }
}

macro_rules! on_floats {
    ($name:ident, $float:ty) => {
        #[inline]
        fn $name(op: Op, [a, b, c]: [$float; 3]) -> u64 {
            let result = match op {
                Op::Eq => return u64::from(a == b),
                Op::Ne => return u64::from(a != b),
                Op::Lt => return u64::from(a < b),
                Op::Le => return u64::from(a <= b),
                Op::Neg => -a,
                Op::Abs => a.abs(),
                Op::Sqrt => a.sqrt(),
                Op::Floor => a.floor(),
                Op::Ceil => a.ceil(),
                Op::Trunc => a.trunc(),
                Op::RoundEven => a.round_ties_even(),
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div => a / b,
                Op::Rem => a % b,
                Op::Fma => a.mul_add(b, c),
                Op::Min | Op::Max if a.is_nan() => b,
                Op::Min | Op::Max if b.is_nan() => a,
                Op::Min => std::cmp::min_by(a, b, <$float>::total_cmp),
                Op::Max => std::cmp::max_by(a, b, <$float>::total_cmp),
                _ => 0.0,
            };
            result.to_bits().into()
        }
    };
}

on_floats!(on_f32, f32);
on_floats!(on_f64, f64);

#[inline]
fn on_integers(op: Op, ty: Scalar, a: u64, b: u64) -> u64 {
    let count = b as u32 & (ty.width() - 1);
    let result = match op {
        Op::Eq => u64::from(a == b),
        Op::Ne => u64::from(a != b),
        Op::Lt => u64::from(ty.integer(a) < ty.integer(b)),
        Op::Le => u64::from(ty.integer(a) <= ty.integer(b)),
        Op::Neg => a.wrapping_neg(),
        Op::Not => !a,
        Op::CountOnes => u64::from(a.count_ones()),
        Op::LeadingZeros => u64::from(a.leading_zeros() - (64 - ty.width())),
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Div => ty.integer(a).checked_div(ty.integer(b)).unwrap_or(0) as u64,
        Op::Rem => ty.integer(a).checked_rem(ty.integer(b)).unwrap_or(0) as u64,
        Op::MulHigh => a.wrapping_mul(b) >> 32,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => (ty.integer(a) >> count) as u64,
        Op::Min => ty.integer(a).min(ty.integer(b)) as u64,
        Op::Max => ty.integer(a).max(ty.integer(b)) as u64,
        _ => 0,
    };
    result & ty.ones()
}
