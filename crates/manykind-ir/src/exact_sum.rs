//! A sum of floats without rounding: signed digits in base 2^32, whose unit is the least subnormal `f64`.
//!
//! A digit has 64 bits, so additions seldom carry. Their order then changes the digits, but never the number.

use crate::Scalar;

/// Enough for any `f64`, and for what its digits carry.
pub const DIGITS: usize = 68;
/// The least subnormal is 2 to this power.
const LEAST_EXPONENT: i32 = -1074;

/// Adds to a signed word. What does not fit goes `distance` words further, where 1 stands for 2^64 of this one.
pub fn add_carrying(words: &mut [u64], distance: usize, amount: i64) {
    let (sum, overflows) = (words[0] as i64).overflowing_add(amount);
    words[0] = sum as u64;
    if let Some(next) = words.get_mut(distance).filter(|_| overflows) {
        *next = next.wrapping_add_signed(amount.signum());
    }
}

/// Adds `magnitude` times 2^`place` units.
pub fn add(digits: &mut [u64], is_negative: bool, magnitude: u64, place: usize) {
    let shifted = u128::from(magnitude) << (place % 32);
    for digit in 0..3 {
        let part = i64::from((shifted >> (32 * digit)) as u32);
        add_carrying(&mut digits[place / 32 + digit..], 2, if is_negative { -part } else { part });
    }
}

pub fn add_float(digits: &mut [u64], number: f64) {
    let bits = number.abs().to_bits();
    let place = (bits >> 52).saturating_sub(1);
    add(digits, number.is_sign_negative(), bits - (place << 52), place as usize);
}

/// Leaves every digit but the last in 0..2^32, so that equal numbers have equal digits.
pub fn normalise(digits: &mut [u64]) {
    let mut carry = 0;
    for digit in &mut digits[..DIGITS] {
        carry += i128::from(*digit as i64);
        (*digit, carry) = (u64::from(carry as u32), carry >> 32);
    }
    digits[DIGITS - 1] |= (carry as u64) << 32;
}

/// The nearest float of type `ty`.
pub fn rounded(digits: &[u64], ty: Scalar) -> f64 {
    let mut digits: [u64; DIGITS] = std::array::from_fn(|digit| digits[digit]);
    normalise(&mut digits);
    let is_negative = (digits[DIGITS - 1] as i64) < 0;
    if is_negative {
        digits = digits.map(u64::wrapping_neg);
        normalise(&mut digits);
    }
    // Three digits hold more bits than an `f64`, so all below them can only break a tie.
    let lowest = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).saturating_sub(2);
    let leading = digits[lowest..][..3].iter().rev().fold(0, |sum, &digit| sum << 32 | u128::from(digit));
    let leading = leading | u128::from(digits[..lowest].iter().any(|&digit| digit != 0));
    let leading = if ty == Scalar::F32 { f64::from(leading as f32) } else { leading as f64 };
    // The whole power of two may be out of range where its halves are not.
    let half = f64::from_bits(((1023 + 16 * lowest as i32 + LEAST_EXPONENT / 2) as u64) << 52);
    ty.float(ty.encode_float(leading * half * half * if is_negative { -1.0 } else { 1.0 }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of(values: &[f64], ty: Scalar) -> f64 {
        let mut digits = [0; DIGITS];
        values.iter().for_each(|&value| add_float(&mut digits, value));
        rounded(&digits, ty)
    }

    #[test]
    fn a_sum_is_rounded_once() {
        let (half_ulp, sum) = (f64::EPSILON / 2.0, |values: &[f64]| sum_of(values, Scalar::F64));
        assert_eq!(sum(&[1e300, 1.0, -1e300]), 1.0);
        assert_eq!(sum(&[1.0, half_ulp]), 1.0);
        assert_eq!(sum(&[-1.0, -half_ulp, -5e-324]), -1.0 - f64::EPSILON);
        assert_eq!(sum(&[5e-324, f64::MIN_POSITIVE, -1e-323]), f64::MIN_POSITIVE.next_down());
        assert_eq!(sum(&[f64::MAX, f64::MAX, f64::MIN]), f64::MAX);
        assert_eq!(sum(&[f64::MIN, f64::MIN]), f64::NEG_INFINITY);
        assert_eq!(sum(&[]).to_bits(), 0);
        // By way of an `f64`, the last term would be lost, and the tie would go to 1.
        let epsilon = f64::from(f32::EPSILON);
        assert_eq!(sum_of(&[1.0, epsilon / 2.0, 1e-30], Scalar::F32), 1.0 + epsilon);
    }

    #[test]
    fn a_full_digit_carries() {
        let mut digits = [0; DIGITS];
        for _ in 0..4 {
            add_carrying(&mut digits[33..], 2, i64::MIN);
        }
        assert_eq!(rounded(&digits, Scalar::F64), -(2f64.powi(65 + 32 * 33 - 1074)));
    }
}
