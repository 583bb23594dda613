//! `exp`, `ln`, `powf` and `tanh`, which give the same bits on all devices.
// conformance: steps=3 tolerance=2e-6
use manykind::prelude::*;

pub enum Cell {
    Single([f32; 5]),
    Double([f64; 5]),
    Special([f32; 4]),
}

const SPECIAL: [f32; 7] = [0.0, -0.0, 1.0, -1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let (x, y) = (at.random(0) * 20.0 - 10.0, at.random(1) * 5.0);
    match cell {
        Cell::Single(out) => *out = [x.exp(), y.ln(), y.powf(x), f32::tanh(x), x.powf(y.floor())],
        Cell::Double(out) => {
            let (x, y) = (x as f64 * 30.0, y as f64);
            *out = [x.exp(), y.ln(), y.powf(x), (x / 100.0).tanh(), x.ln()];
        }
        Cell::Special(out) => {
            let (x, y) = (SPECIAL[at.index() % 7], SPECIAL[at.index() / 7 % 7]);
            *out = [x.exp(), x.ln(), x.powf(y), x.tanh()];
        }
    }
}
