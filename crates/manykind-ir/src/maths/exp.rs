//! `exp` and `tanh`. Both write their argument as `n ln 2 + r`, with `|r| <= ln 2 / 2`.

use std::f64::consts::{LN_2, LOG2_E};

use super::builder::{Expr, nearest_integer};
use super::coefficients::{EXP, EXP_M1};

pub(super) fn exp([x]: [Expr<'_>; 1]) -> Expr<'_> {
    saturate(x, exp_within_limits(x))
}

/// The same bits in fewer operations, but a longer chain of them.
pub(super) fn exp_of_clamped([x]: [Expr<'_>; 1]) -> Expr<'_> {
    let (underflow, overflow) = limits(x);
    let raised = x.unless(x.lt(underflow), underflow);
    exp_within_limits(raised.unless(raised.gt(overflow), overflow))
}

/// `exp` is 0 at the first, and infinite at the second.
fn limits(x: Expr<'_>) -> (f64, f64) {
    x.pick((-104.0, 89.0), (-746.0, 710.0))
}

fn exp_within_limits(x: Expr<'_>) -> Expr<'_> {
    let Reduced { n, rest, scales: [first, second] } = reduce(x);
    let r = n.mul_add(-ln_2_tail(x), rest);
    let exp_m1 = (r * r).mul_add(r.polynomial(&EXP), r);
    exp_m1.mul_add(first, first) * second
}

/// `exp(high + low)` for a tiny `low`. Errs by well under half an ULP before its last rounding, so a
/// result that is a float comes out exactly.
pub(super) fn exp_of_sum<'a>(high: Expr<'a>, low: Expr<'a>) -> Expr<'a> {
    let Reduced { n, rest, scales: [first, second] } = reduce(high);
    let rest_low = n.mul_add(-ln_2_tail(high), low);
    let r = rest + rest_low;
    let linear = rest + 1.0;
    let linear_low = (rest - (linear - 1.0)) + rest_low;
    let exp_r = linear + (r * r).mul_add(r.polynomial(&EXP), linear_low);
    saturate(high, exp_r * first * second)
}

/// `(1 - e) / (1 + e)` with `e = exp(-2 |x|)`, arranged so that `1 - e` does not cancel.
pub(super) fn tanh([x]: [Expr<'_>; 1]) -> Expr<'_> {
    let rounds_to_one = x.pick(10.0, 20.0);
    let power = x.abs().unless(x.abs().gt(rounds_to_one), rounds_to_one) * -2.0;
    let (n, exponent) = nearest_integer(power, LOG2_E, x.exponent_bias());
    // One part of ln 2 will do: its error grows with n, but the weight of e shrinks faster.
    let r = n.mul_add(-LN_2, power);
    let exp_m1 = (r * r).mul_add(r.polynomial(&EXP_M1), r);
    let scale = (exponent << x.fraction_bits()).float();
    let numerator = (-exp_m1).mul_add(scale, x.constant(1.0) - scale);
    let denominator = exp_m1.mul_add(scale, scale + 1.0);
    (numerator / denominator).with_sign_of(x)
}

/// The rounding error of `LN_2` in the type of `x`.
pub(super) fn ln_2_tail(x: Expr<'_>) -> f64 {
    x.pick(-1.9046542e-9, 2.3190468138462996e-17)
}

struct Reduced<'a> {
    n: Expr<'a>,
    /// Exactly `x - n * LN_2`.
    rest: Expr<'a>,
    /// Two factors of `2^n`. Each is normal even where the result overflows or is subnormal.
    scales: [Expr<'a>; 2],
}

fn reduce(x: Expr<'_>) -> Reduced<'_> {
    let (n, exponents) = nearest_integer(x, LOG2_E, 2.0 * x.exponent_bias());
    let first = (exponents >> 1) << x.fraction_bits();
    let second = (exponents << x.fraction_bits()) - first;
    Reduced { n, rest: n.mul_add(-LN_2, x), scales: [first.float(), second.float()] }
}

/// Overrides `exp_x` where `x` is too large for [`reduce`].
fn saturate<'a>(x: Expr<'a>, exp_x: Expr<'a>) -> Expr<'a> {
    let (underflow, overflow) = limits(x);
    exp_x.unless(x.lt(underflow), 0.0).unless(x.gt(overflow), f64::INFINITY)
}
