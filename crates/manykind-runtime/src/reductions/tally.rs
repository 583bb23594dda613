//! The words in which `tally` of reductions.h keeps a view's extremes and its exact sum.

use manykind_ir::Scalar;
use manykind_ir::exact_sum::{self, DIGITS};

use super::Value;

/// The greatest key, the greatest inverted key, and the digits.
pub const TALLY_WORDS: usize = 2 + DIGITS;
const SIGN: u64 = 1 << 63;

/// Adds one value on the host, as the kernel would.
pub fn add(words: &mut [u64], ty: Scalar, bits: u64) {
    let key = if ty.is_float() {
        exact_sum::add_float(&mut words[2..], ty.float(bits));
        let wide = ty.float(bits).to_bits();
        if wide < SIGN { wide | SIGN } else { !wide }
    } else {
        let number = ty.integer(bits);
        exact_sum::add(&mut words[2..], number < 0, number.unsigned_abs() as u64, 0);
        number as u64 ^ if ty.is_signed() { SIGN } else { 0 }
    };
    (words[0], words[1]) = (words[0].max(key), words[1].max(!key));
}

/// The least and the greatest, unless there were no values.
pub fn extremes(words: &[u64], ty: Scalar) -> Option<[Value; 2]> {
    let keys = Some([!words[1], words[0]]).filter(|keys| keys[0] <= keys[1])?;
    if !ty.is_float() {
        let bias = if ty.is_signed() { SIGN } else { 0 };
        return Some(keys.map(|key| Value::Integer(i128::from(key) - i128::from(bias))));
    }
    // A NaN's key lies beyond one of the infinities.
    let ends = keys.map(|key| f64::from_bits(if key < SIGN { !key } else { key ^ SIGN }));
    let ends = if ends.iter().any(|end| end.is_nan()) { [f64::NAN; 2] } else { ends };
    Some(ends.map(|end| if ty == Scalar::F32 { Value::F32(end as f32) } else { Value::F64(end) }))
}

pub fn sum(words: &[u64], ty: Scalar) -> Value {
    let digits = words[2..TALLY_WORDS].iter().map(|&word| i128::from(word as i64));
    if !ty.is_float() {
        return Value::Integer(digits.rev().fold(0, |sum, digit| (sum << 32) + digit));
    }
    match extremes(words, ty).map(|ends| ends.map(Value::to_f64)) {
        Some([least, most]) if !least.is_finite() || !most.is_finite() => Value::F64(least + most),
        _ => Value::F64(exact_sum::rounded(&words[2..], Scalar::F64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of(values: &[f64]) -> f64 {
        let mut words = [0; TALLY_WORDS];
        values.iter().for_each(|value| add(&mut words, Scalar::F64, value.to_bits()));
        sum(&words, Scalar::F64).to_f64()
    }

    #[test]
    fn infinities_and_nan_add_up_as_floats_do() {
        assert_eq!(sum_of(&[f64::MIN, f64::INFINITY, f64::MIN]), f64::INFINITY);
        for values in [[f64::INFINITY, f64::NEG_INFINITY], [1.0, f64::NAN], [1.0, -f64::NAN]] {
            assert!(sum_of(&values).is_nan());
        }
    }
}
