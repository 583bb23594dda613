//! `sin` and `cos`. They differ only in their last few operations, so a pair of them shares the rest.
//!
//! An `f32` is worked out in `f64`, from the coefficients that glibc uses. Below 120 it then has the bits that rustc's
//! builds have on Linux, and a model that bounces rays about keeps to rustc's paths.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::builder::{Expr, Polynomial, nearest_integer};
use super::coefficients::{COS, SIN};
use crate::Scalar;

/// Three floats that sum to pi / 2. Each is rounded down: a negative one would turn -0 into +0.
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123233995736765e-17, 1.0828566739219139e-32];
/// Below this, the first of them is enough for an `f32`.
const SMALL: f64 = 120.0;
/// `sin(r) = r + r^3 P(r^2)` and `cos(r) = 1 + r^2 P(r^2)`, to the precision of an `f32`.
const SHORT_SIN: Polynomial =
    Polynomial { f32: &[], f64: &[-0.16666654943701084, 0.008332178146138854, -0.00019517298981385725] };
const SHORT_COS: Polynomial = Polynomial {
    f32: &[],
    f64: &[-0.49999999725108224, 0.041666623324344516, -0.001388676379437604, 2.4390450703564542e-05],
};

/// The largest argument whose remainder stays within the polynomials' interval.
pub(super) fn limit(ty: Scalar) -> f64 {
    if ty == Scalar::F32 { 1e6 } else { 1e12 }
}

pub(super) fn sin([x]: [Expr<'_>; 1]) -> Expr<'_> {
    sine(x, 0)
}

pub(super) fn cos([x]: [Expr<'_>; 1]) -> Expr<'_> {
    sine(x, 1)
}

/// `sin(x + quarters * pi / 2)`.
fn sine(x: Expr<'_>, quarters: u64) -> Expr<'_> {
    let wide = x.cast(Scalar::F64);
    let (n, quadrant) = nearest_integer(wide, FRAC_2_PI, 0.0);
    let r = n.mul_add(-HALF_PI[0], wide);
    let r = if x.is_single() {
        n.mul_add(-HALF_PI[1], r).unless(wide.abs().lt(SMALL), r)
    } else {
        n.mul_add(-HALF_PI[2], n.mul_add(-HALF_PI[1], r))
    };
    let square = r * r;
    // Adding +0 makes the cubic term -0 for either zero, which leaves the sign of `r` alone.
    let sine = r.mul_add(square, 0.0).mul_add(square.polynomial(x.pick(&SHORT_SIN, &SIN)), r);
    let cosine = if x.is_single() {
        square.polynomial(&SHORT_COS)
    } else {
        square.polynomial(&COS).mul_add(square, -0.5)
    };
    let [sine, cosine] =
        [sine, cosine.mul_add(square, 1.0)].map(|own| own.cast(x.pick(Scalar::F32, Scalar::F64)));
    let quadrant = quadrant.cast(x.pick(Scalar::U32, Scalar::U64));
    let quadrant = if quarters == 0 { quadrant } else { quadrant + quarters };
    let in_half_turn = cosine.unless((quadrant & 1).eq(0), sine);
    (in_half_turn.bits() ^ (quadrant >> 1) << x.pick(31, 63)).float()
}
