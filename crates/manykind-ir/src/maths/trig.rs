//! `sin` and `cos`. They differ only in their last few operations, so a pair of them shares the rest.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::builder::{Expr, nearest_integer};
use super::coefficients::{COS, SIN};
use crate::Scalar;

/// Three floats that sum to pi / 2. Each is rounded down: a negative one would turn -0 into +0.
const HALF_PI_SINGLE: [f64; 3] = [1.57079625, 7.5497894e-8, 5.3903025e-15];
const HALF_PI_DOUBLE: [f64; 3] = [FRAC_PI_2, 6.123233995736765e-17, 1.0828566739219139e-32];

/// The largest argument whose remainder stays within the polynomials' interval.
pub(super) fn limit(ty: Scalar) -> f64 {
    if ty == Scalar::F32 { 1e6 } else { 1e12 }
}

pub(super) fn sin([x]: [Expr<'_>; 1]) -> Expr<'_> {
    let (quadrant, r) = reduce(x);
    sine_in(quadrant, r)
}

pub(super) fn cos([x]: [Expr<'_>; 1]) -> Expr<'_> {
    let (quadrant, r) = reduce(x);
    sine_in(quadrant + 1, r)
}

/// Writes `x` as `n pi / 2 + r`. Returns bits that end in `n`, and `r`.
fn reduce(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (n, quadrant) = nearest_integer(x, FRAC_2_PI, 0.0);
    let parts = x.pick(HALF_PI_SINGLE, HALF_PI_DOUBLE);
    (quadrant, parts.into_iter().fold(x, |rest, part| n.mul_add(-part, rest)))
}

/// `sin(quadrant * pi / 2 + r)`.
fn sine_in<'a>(quadrant: Expr<'a>, r: Expr<'a>) -> Expr<'a> {
    let square = r * r;
    // Adding +0 makes the cubic term -0 for either zero, which leaves the sign of `r` alone.
    let sine = r.mul_add(square, 0.0).mul_add(square.polynomial(&SIN), r);
    let cosine = square.polynomial(&COS).mul_add(square, -0.5).mul_add(square, 1.0);
    let in_half_turn = cosine.unless((quadrant & 1).eq(0), sine);
    let sign = (quadrant >> 1) << r.pick(31, 63);
    (in_half_turn.bits() ^ sign).float()
}
