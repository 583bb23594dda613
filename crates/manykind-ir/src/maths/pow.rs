//! `powf`, as `exp(y ln |x|)`. The product multiplies the logarithm's error, so both are kept as two floats.

use super::builder::Expr;
use super::exp::exp_of_sum;
use super::ln::ln_as_sum;

pub(super) fn pow<'a>([x, y]: [Expr<'a>; 2]) -> Expr<'a> {
    let (ln, ln_low) = ln_as_sum(x.abs());
    let product = y * ln;
    let product_low = y.mul_add(ln_low, y.mul_add(ln, -product));
    let magnitude = exp_of_sum(product, product_low);

    // An infinite `y` counts as even, and NaN as fractional. These fold away when `y` is a constant.
    let fractional = y.trunc().ne(y);
    let odd = (y * 0.5).trunc().mul_add(-2.0, y).abs().eq(1.0);

    let no_real_root = fractional & x.lt(0.0) & x.gt(f64::NEG_INFINITY);
    let fixed = x.constant(1.0).unless(no_real_root, f64::NAN);
    let magnitude = magnitude.unless(no_real_root | y.eq(0.0) | x.abs().eq(1.0), fixed);
    magnitude.unless(odd, magnitude.with_sign_of(x))
}
