//! Every float operator and method with an exact result, on zeros, subnormals, infinities and NaN too.
// conformance: steps=1
use manykind::prelude::*;

type Real = f32; //~ also f64

pub enum Cell {
    Triple { x: Real, y: Real, z: Real },
}

pub struct Results {
    operators: [Real; 8],
    identities: [Real; 9],
    rounded: [Real; 6],
    others: [Real; 12],
    extremes: [Real; 2],
    powers: [Real; 3],
    order: [bool; 8],
    classes: [bool; 5],
    signs: [bool; 2],
    with_sign: [Real; 3],
    bits: u64,
}

const SPECIAL: [Real; 14] = [
    0.0,
    -0.0,
    1.0,
    0.5,
    -2.5,
    0.5 - Real::EPSILON / 4.0,
    Real::NAN,
    Real::INFINITY,
    Real::NEG_INFINITY,
    Real::MAX,
    Real::MIN,
    Real::MIN_POSITIVE,
    Real::MIN_POSITIVE / -8.0,
    8_388_609.0,
];

fn draw(at: &Place<1>, stream: u32) -> Real {
    let choice = (at.random(stream) * 28.0) as usize;
    if choice < SPECIAL.len() { SPECIAL[choice] } else { (at.random(stream + 8) as Real - 0.5) * 37.3 }
}

pub fn init(at: &Place<1>) -> Cell {
    Cell::Triple { x: draw(at, 0), y: draw(at, 1), z: draw(at, 2) }
}

pub fn step(cell: &Cell, out: &mut Results) {
    let Cell::Triple { x, y, z } = *cell;
    out.operators = [x + y, x - y, x * y, x / y, x % y, -x, x * y + z, x + y + z];
    // Each tempts a rewrite that is wrong for some value.
    out.identities =
        [x + 0.0, 0.0 - x, x * 0.0, x - x, x / x, x / 3.0, x * 0.1 * 10.0, -(x - y), x + 1.0 - 1.0];
    out.rounded = [x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract()];
    out.others = [
        x.abs(),
        x.signum(),
        Real::sqrt(x),
        x.recip(),
        x.mul_add(y, z),
        x.div_euclid(y),
        x.rem_euclid(y),
        x.clamp(-1.0, 2.0),
        x.midpoint(y),
        x.to_degrees(),
        x.to_radians(),
        x.next_up() - y.next_down(),
    ];
    if x != 0.0 || y != 0.0 {
        out.extremes = [x.min(y), x.max(y)];
    }
    let whole = (x % 5.0).trunc();
    out.powers = [whole.powi(3), Real::powi(2.0, (y % 9.0) as i32), x.powi(0)];
    out.order = [x < y, x <= y, x > y, x >= y, x == y, x != y, !(x < y), x == x];
    out.classes = [x.is_nan(), x.is_infinite(), x.is_finite(), x.is_normal(), x.is_subnormal()];
    if !x.is_nan() {
        out.signs = [x.is_sign_positive(), x.is_sign_negative()];
        out.with_sign =
            [y.copysign(x), Real::from_bits(x.to_bits() >> 1), Real::from_be_bytes(x.to_be_bytes())];
        out.bits = x.to_bits() as u64 + x.to_le_bytes()[1] as u64;
    }
}
