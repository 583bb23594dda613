//! The constants of `std`, literals of every form, and constants computed by `const fn`.
// conformance: steps=2
use manykind::prelude::*;

use std::f32::consts::{self, PI, TAU};
use std::f64::consts::*;

const fn factorial(mut n: u32) -> u32 {
    let mut product = 1;
    while n > 1 {
        product *= n;
        n -= 1;
    }
    product
}

const fn squares() -> [u16; WIDTH] {
    let (mut table, mut i) = ([0; WIDTH], 0);
    while i < WIDTH {
        table[i] = (i * i) as u16;
        i += 1;
    }
    table
}

const WIDTH: usize = factorial(3) as usize + if Spring::STIFF.rate > 1.0 { 1 } else { 0 };
const SQUARES: [u16; WIDTH] = squares();
const SINGLES: [f32; 12] = [
    PI,
    TAU,
    consts::E,
    consts::SQRT_2,
    consts::LN_2,
    consts::FRAC_PI_3,
    core::f32::consts::LOG10_E,
    f32::EPSILON,
    1.,
    2.5e-3,
    1_0f32,
    1.000_000_059_604_644_775_390_626,
];
const DOUBLES: [f64; 18] = [
    E,
    FRAC_1_PI,
    FRAC_1_SQRT_2,
    FRAC_2_PI,
    FRAC_2_SQRT_PI,
    FRAC_PI_2,
    FRAC_PI_4,
    FRAC_PI_6,
    FRAC_PI_8,
    LN_10,
    LOG2_10,
    LOG2_E,
    LOG10_2,
    SQRT_2,
    GOLDEN_RATIO,
    EULER_GAMMA,
    5e-324,
    0.1 + 0.2,
];
const LIMITS: [i64; 14] = [
    f32::RADIX as i64,
    f32::DIGITS as i64,
    f32::MANTISSA_DIGITS as i64,
    f32::MIN_EXP as i64,
    f64::MAX_EXP as i64,
    f64::MIN_10_EXP as i64,
    f32::MAX_10_EXP as i64,
    usize::BITS as i64,
    -9_223_372_036_854_775_808,
    0xff_i64,
    0o17,
    0b1010_1010,
    -128i8 as i64,
    u64::MAX as i64,
];

#[derive(Clone, Copy)]
pub struct Spring {
    rate: f32,
    rest: [i8; 2],
}

impl Spring {
    const STIFF: Self = Self::new(4.0);

    const fn new(rate: f32) -> Self {
        Self { rate: rate * rate / 3.0, rest: [-1, rate as i8] }
    }
}

pub enum Cell {
    Picked { single: f32, double: f64, limit: i64, squares: [u16; WIDTH - 4], spring: Spring },
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let Cell::Picked { single, double, limit, squares, spring } = cell;
    let i = at.index() + at.step() as usize;
    *single = SINGLES[i % SINGLES.len()];
    *double = DOUBLES[i % 18];
    *limit ^= LIMITS[i % 14] + factorial(i as u32 % 15) as i64;
    squares[i % 3] += SQUARES[i % WIDTH];
    *spring = match i % 9 {
        WIDTH => Spring::STIFF,
        rest => Spring::new(rest as f32),
    };
}
