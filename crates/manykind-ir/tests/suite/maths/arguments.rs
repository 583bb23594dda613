//! Where to measure: all over the floats, and more densely where a routine is most likely to err.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, SQRT_2};

use manykind_ir::{MathFn, Scalar};

use super::reference::round;

/// Calls `visit` with `count` pairs of arguments from each of several regions, and with the known hard ones.
pub fn sweep(function: MathFn, ty: Scalar, count: u64, mut visit: impl FnMut([f64; 2])) {
    let mut pair = |x: f64, y: f64| visit([round(ty, x), round(ty, y)]);
    let (underflow, overflow) = if ty == Scalar::F32 { (-105.0, 90.0) } else { (-747.0, 711.0) };
    let least_normal = if ty == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let limit = function.routine(ty).and_then(|routine| routine.limit);

    for index in 0..count {
        // Multiples of an irrational number, modulo 1, spread evenly at any count.
        let [first, second] =
            [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909].map(|step| index.wrapping_mul(step));
        let [any, other] = [first, second].map(|bits| ty.float(bits >> (64 - ty.width())));
        let between = |low: f64, high: f64| low + (high - low) * (first as f64 / u64::MAX as f64);
        let unary: &[f64] = match function {
            MathFn::Exp => &[any, between(underflow, overflow), between(-2.0, 2.0)],
            MathFn::Ln => {
                &[any, between(0.3, 3.0), 1.0 + between(-0.5, 0.5).powi(9), between(0.0, least_normal)]
            }
            MathFn::Tanh => &[any, between(-21.0, 21.0), between(0.0, 0.7), between(-40.0, 0.0).exp()],
            MathFn::Pow => {
                pair(any, other);
                // The logarithm is least accurate next to sqrt(2), and matters most when the result is extreme.
                let ln_result = underflow + (overflow - underflow) * (second as f64 / u64::MAX as f64);
                let near_root = between(0.97, 1.03);
                for x in [any.abs(), SQRT_2 * near_root, FRAC_1_SQRT_2 * near_root, between(0.99999, 1.00001)]
                {
                    pair(x, ln_result / round(ty, x).ln());
                }
                pair(between(-10.0, 0.0), (ln_result / 3.0).round());
                &[]
            }
            _ => {
                let limit = limit.expect("sin and cos have a limit");
                let large = between(0.0, limit.ln()).exp();
                &[any, between(-10.0, 10.0), between(-limit, limit), large, large.round() * FRAC_PI_2]
            }
        };
        unary.iter().for_each(|&x| pair(x, 0.0));
    }

    hardest(function).into_iter().for_each(|[x, y]| pair(x, y));
    if let Some(limit) = limit {
        match ty {
            Scalar::F32 => (1..=(limit / FRAC_PI_2) as u32).for_each(|n| pair(f64::from(n) * FRAC_PI_2, 0.0)),
            _ => NEXT_TO_MULTIPLES_OF_HALF_PI.into_iter().for_each(|x| pair(x, 0.0)),
        }
    }
}

/// From the continued fractions of pi / 2 times powers of two: the remainders that cancel most.
const NEXT_TO_MULTIPLES_OF_HALF_PI: [f64; 6] = [
    45.553093477052,
    14461176.67027838,
    5848238277.541742,
    43799237342.726166,
    475818273014.7723,
    563416747700.2246,
];

/// The worst arguments that far longer searches have found, for `f32` and for `f64`.
fn hardest(function: MathFn) -> [[f64; 2]; 2] {
    match function {
        MathFn::Exp => [[-27.377993, 0.0], [41.95329579760232, 0.0]],
        MathFn::Ln => [[1.5603251, 0.0], [1.2764701619422612, 0.0]],
        MathFn::Pow => [[0.6803873, 227.78006], [1.4123722167307788, -1867.0254677202197]],
        MathFn::Tanh => [[0.5196337, 0.0], [0.1967100573701832, 0.0]],
        MathFn::Sin => [[0.523481727, 0.0], [1538.8803220139723, 0.0]],
        _ => [[784.35083, 0.0], [297964433117.13745, 0.0]],
    }
}
