//! The operators and methods of the scalar types, as templates (see [`super::template`]).
//!
//! None can fault, and Rust defines every bit of each result. So no function with only an error
//! bound is here, the sign and bits of a NaN are never read, and `+ 0.0` follows `min` and `max`,
//! which may return either zero.

use super::Rule;
use super::features::Feature::{
    Core, Division, FloatBits, GuardedFaults, Inference, Methods, Options, RareMethods, Shifts, Tabulate,
};
use super::types::Scalar;

/// Templates that share a weight and a feature.
type Group = Rule<&'static [&'static str]>;

/// Operations that give a value of the type they work on.
pub fn closed(scalar: Scalar) -> Vec<Group> {
    match scalar {
        Scalar::Bool => LOGIC.to_vec(),
        Scalar::Float(_) => FLOAT.to_vec(),
        Scalar::Signed(_) => [INTEGER, SIGNED].concat(),
        Scalar::Unsigned(_) | Scalar::Usize => [INTEGER, UNSIGNED].concat(),
    }
}

/// Operations on a number that give a `bool`.
pub fn tests(number: Scalar) -> Vec<Group> {
    match number {
        Scalar::Float(_) => FLOAT_TESTS.to_vec(),
        Scalar::Signed(_) => {
            [INTEGER_TESTS, &[(2, Methods, &["$x.is_negative()", "$x.is_positive()"])]].concat()
        }
        _ => [INTEGER_TESTS, &[(1, RareMethods, &["$x.is_power_of_two()", "$x.is_multiple_of($small)"])]]
            .concat(),
    }
}

/// Operations on an integer that give an `Option` of it.
pub const CHECKED: &[&str] = &[
    "$x.checked_add($y)",
    "$x.checked_sub($y)",
    "$x.checked_mul($y)",
    "$x.checked_div($x % 3)",
    "$x.checked_rem($y)",
    "$x.checked_shl($u32 % 80)",
    "$x.checked_shr($u32 % 80)",
    "$x.checked_pow($small)",
];

const LOGIC: &[Group] = &[
    (4, Core, &["$x && $x", "$x || $x", "!$x"]),
    (1, Core, &["$x ^ $x", "$x & $x", "$x | $x", "$x == $x", "$x != $x", "$x < $x"]),
];

const INTEGER: &[Group] = &[
    (12, Core, &["$x + $y", "$y + $x", "$x - $y", "$y - $x", "$x * $y", "$x ^ $y"]),
    (3, Core, &["$x & $y", "$x | $y", "!$x"]),
    (4, Shifts, &["$x << $int", "$x >> $int", "$x << $small", "$x >> $small"]),
    (4, Division, &["$x / $divisor", "$x % $divisor"]),
    (
        2,
        GuardedFaults,
        &["if $same > 0 { $x / $same } else { $y }", "if $same < 1 { $y } else { $x % $same }"],
    ),
    (
        7,
        Methods,
        &[
            "$x.wrapping_add($y)",
            "$x.wrapping_sub($y)",
            "$x.wrapping_mul($y)",
            "$x.wrapping_neg()",
            "$x.saturating_add($y)",
            "$x.saturating_sub($y)",
            "$x.saturating_mul($y)",
            "$x.min($y)",
            "$x.max($y)",
            "$T::max($y, $y)",
            "$x.clamp($small, 100)",
            "$x.pow($small)",
            "$x.rem_euclid($divisor)",
            "$x.div_euclid($divisor)",
            "$x.rotate_left($u32)",
            "$x.rotate_right($u32)",
            "$x.abs_diff($y) as $T",
            "$x.count_ones() as $T",
            "$x.leading_zeros() as $T",
            "$x.trailing_zeros() as $T",
        ],
    ),
    (
        6,
        RareMethods,
        &[
            "$x.wrapping_shl($u32)",
            "$x.wrapping_shr($u32)",
            "$x.wrapping_pow($u32 % 7)",
            "$x.wrapping_div($y | 1)",
            "$x.wrapping_rem($y | 1)",
            "$x.saturating_pow($small)",
            "$x.overflowing_add($y).0",
            "$x.overflowing_mul($y).0",
            "$x.swap_bytes()",
            "$x.reverse_bits()",
            "$x.midpoint($y)",
            "$x.max(0).isqrt()",
            "$x.max(1).ilog2() as $T",
            "$x.count_zeros() as $T",
            "$x.leading_ones() as $T",
            "$x.trailing_ones() as $T",
            "$x ^ $T::BITS as $T",
        ],
    ),
    (1, Options, &["$x.checked_add($y).unwrap_or($y)", "$x.checked_mul($y).unwrap_or_default()"]),
];

const SIGNED: &[Group] = &[
    (1, Core, &["-$x"]),
    (2, Methods, &["$x.abs()", "$x.signum()", "$x.wrapping_abs()", "$x.unsigned_abs() as $T"]),
    (1, RareMethods, &["$x.saturating_neg()", "$x.saturating_abs()"]),
];

const UNSIGNED: &[Group] = &[(1, RareMethods, &["$x.div_ceil($divisor)", "($x >> 1).next_power_of_two()"])];

const FLOAT: &[Group] = &[
    (14, Core, &["$x + $y", "$y + $x", "$x - $y", "$y - $x", "$x * $y", "$y * $x", "$x * $y + $y", "-$x"]),
    (4, Division, &["$x / $y", "$y / $x"]),
    (
        7,
        Methods,
        &[
            "$x.abs()",
            "$x.abs().sqrt()",
            "$x.sqrt()",
            "$T::sqrt($y + 4.0)",
            "$x.floor()",
            "$x.ceil()",
            "$x.round()",
            "$x.trunc()",
            "$x.fract()",
            "$x.recip()",
            "$x.signum()",
            "$x.min($y) + 0.0",
            "$x.max($y) + 0.0",
            "$x.clamp(-1.5, 2.25)",
            "$x.mul_add($y, $y)",
            "$x.powi(2)",
        ],
    ),
    (
        4,
        RareMethods,
        &[
            "$x % $y",
            "$x.rem_euclid($y)",
            "$x.div_euclid($y)",
            "$x.round_ties_even()",
            "$x.to_degrees()",
            "$x.to_radians()",
            "$x.powi(0) + $x.powi(1)",
        ],
    ),
    (2, FloatBits, &["$x.copysign($real)", "$T::from_bits($finite)", "$T::from_bits($real.to_bits() >> 2)"]),
    (
        10,
        Tabulate,
        &[
            "manykind::prelude::tabulate($x, -8.0..8.0, 0.125)",
            "(manykind::prelude::tabulate($x, -8.0..8.0, 0.25).abs() + 1.0).sqrt()",
            "$y / (manykind::prelude::tabulate($x, -100.0..100.0, 0.5) + 3.0).sqrt()",
            "manykind::prelude::tabulate($x, 0.0..2.0, 0.01).recip().floor() * $y",
        ],
    ),
    (1, Inference, &["$x + $small as $T", "$x * (0.1 + 0.2) as $T"]),
];

const INTEGER_TESTS: &[Group] = &[
    (
        6,
        Core,
        &["$x < $x", "$x <= $y", "$x > $x", "$y >= $x", "$x & 1 == 0", "$x & 6 != 0", "$x & 3 == $x & 3"],
    ),
    (2, Division, &["$x % 3 == 0", "$x % 5 > 1"]),
    (1, GuardedFaults, &["$same > 0 && $x / $same > 1", "$same < 1 || $x % $same == 0"]),
    (1, RareMethods, &["$x.overflowing_add($y).1", "$x.overflowing_sub($y).1", "$x.overflowing_mul($y).1"]),
];

const FLOAT_TESTS: &[Group] = &[
    (8, Core, &["$x < $y", "$x <= $y", "$x > $y", "$y >= $x", "!($x < $x)"]),
    (1, Core, &["$x == $y", "$x != $y", "$same == $same"]),
    (1, Methods, &["$x.is_nan()", "$x.is_finite()", "$x.is_infinite()"]),
    (1, RareMethods, &["$x.is_normal()", "$x.is_subnormal()"]),
    (2, FloatBits, &["$real.is_sign_negative()", "$real.is_sign_positive()", "$real.to_bits() & 1 == 1"]),
];
