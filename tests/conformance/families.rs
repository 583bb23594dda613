//! Kinds whose code differs only in numbers, of each width and from parameters, which a GPU reads from a table.
// conformance: steps=5
use manykind::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct State {
    single: f32,
    double: f64,
    narrow: i8,
    short: i16,
    wide: u64,
}

pub enum Cell {
    Idle,
    First(State),
    Second(State),
    Third(State),
    /// Its fields lie elsewhere than those of its family.
    Shifted(f64, f32, State),
    Odd(u8),
    Even(u8),
}

pub struct Shared {
    v: f32,
    n: u32,
}

pub struct Params {
    scale: f32,
    bias: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { scale: 0.75, bias: -2.5 }
    }
}

struct Numbers {
    single: f32,
    double: f64,
    narrow: i8,
    short: i16,
    wide: u64,
}

const NUMBERS: [Numbers; 4] = [
    Numbers { single: 0.3, double: 1e-3, narrow: -7, short: -300, wide: 0x1234_5678_9abc_def1 },
    Numbers { single: -1.7, double: -3.3, narrow: 101, short: 29_001, wide: 5 },
    Numbers { single: 1e-40, double: 7e200, narrow: -127, short: -32_767, wide: u64::MAX - 6 },
    Numbers { single: 2.5, double: 0.1, narrow: 9, short: 77, wide: 3 << 40 },
];

fn advance(state: &mut State, me: &mut Shared, near: f32, numbers: &Numbers, p: &Params) {
    state.single = state.single * numbers.single + near + p.scale * numbers.single;
    state.double = state.double * 0.5 + numbers.double + (p.bias + numbers.double) * near as f64;
    state.narrow += numbers.narrow;
    state.short = (state.short + state.narrow as i16).max(numbers.short) + 3;
    state.wide = (state.wide + state.short as u64) * numbers.wide;
    me.v = if state.narrow < numbers.narrow { state.single } else { numbers.single };
}

pub fn init(at: &Place<2>) -> (Cell, Shared) {
    let state = State { single: at.random(0), narrow: at.index() as i8, ..State::default() };
    let cell = match at.label() {
        0 => Cell::Idle,
        1 => Cell::First(state),
        2 => Cell::Second(state),
        3 => Cell::Third(state),
        4 => Cell::Shifted(1.0, 2.0, state),
        5 => Cell::Odd(at.index() as u8),
        _ => Cell::Even(at.index() as u8),
    };
    (cell, Shared { v: at.random(1), n: at.index() as u32 })
}

pub fn mix(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {
    let near = at.near([1, -1]).v;
    match cell {
        Cell::First(state) => advance(state, me, near, &NUMBERS[0], p),
        Cell::Second(state) => advance(state, me, near, &NUMBERS[1], p),
        Cell::Third(state) => advance(state, me, near, &NUMBERS[2], p),
        Cell::Shifted(_, _, state) => advance(state, me, near, &NUMBERS[3], p),
        _ => {}
    }
}

/// The numbers bound a loop, an index and a divisor, which other kinds' lanes must survive.
fn stir(count: &mut u8, me: &mut Shared, limit: u32, mask: usize) {
    let mut left = me.n % 64;
    while left > limit {
        left -= limit;
        *count += 1;
    }
    me.n = me.n / (left | limit) + [3, 1, 4, 1, 5, 9, 2, 6][*count as usize & mask];
}

pub fn count(cell: &mut Cell, me: &mut Shared) {
    match cell {
        Cell::Odd(count) => stir(count, me, 5, 3),
        Cell::Even(count) => stir(count, me, 11, 7),
        _ => {}
    }
}

pub fn swap(cell: &mut Cell, me: &mut Shared) {
    match *cell {
        Cell::Odd(count) if me.n & 3 == 1 => *cell = Cell::Even(count + 3),
        Cell::Even(count) if me.n & 5 == 4 => *cell = Cell::Odd(count + 9),
        _ => {}
    }
}
