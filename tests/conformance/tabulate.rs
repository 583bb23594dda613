//! Work on a `tabulate`d value: within the range and beyond it, across a jump and a pole, and beside parameters that change.
// conformance: tolerance=1e-5
use manykind::prelude::*;

type Real = f64; //~ also f32

#[derive(Clone, Copy)]
pub enum Cell {
    Gate(Real),
    Twin(Real),
    Jumping([Real; 3]),
    Nested { first: Real, second: Real },
    Plain,
}

#[derive(Clone, Copy)]
pub struct Shared {
    pub v: Real,
}

pub struct Params {
    pub slope: Real,
    pub gain: Real,
}

impl Default for Params {
    fn default() -> Self {
        Self { slope: tabulate(1.5, 0.0..2.0, 0.5), gain: 1.0 }
    }
}

fn bounded(v: Real) -> Real {
    tabulate(v, -3.0..3.0, 0.002)
}

pub fn init(at: &Place<1>) -> (Cell, Shared) {
    let v = bounded(at.random(0) as Real * 7.0 - 3.5);
    let cell = match at.label() {
        0 => Cell::Gate(0.5),
        1 => Cell::Twin(0.25),
        2 => Cell::Jumping([1.0; 3]),
        3 => Cell::Nested { first: 1.0, second: 2.0 },
        _ => Cell::Plain,
    };
    (cell, Shared { v })
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>, p: &Params) {
    let v = bounded(me.v);
    match cell {
        Cell::Gate(open) | Cell::Twin(open) => {
            let steady = 1.0 / (1.0 + (-v * p.slope).exp());
            *open += (steady - *open) / (2.0 + v * v).sqrt() + p.gain * (v * p.gain).tanh() / 8.0;
        }
        Cell::Jumping([jump, root, pole]) => {
            *jump += if v < 0.3001 { v.exp() } else { 2.0 + (v + 2.0).ln() };
            if v > 1.0 {
                *root += (v - 1.0).powf(1.5);
            }
            *pole += 0.01 / (v - 2.0007).abs().sqrt();
        }
        Cell::Nested { first, second } => {
            for _ in 0..at.index() % 3 {
                let inner = tabulate(*first * (v / 4.0).exp(), 0.5..4.0, 0.001);
                *first = 1.0 + 1.0 / (1.0 + inner * inner);
                *second += (inner.ln() + 2.0).sqrt() * (4.0 + v).sqrt();
            }
        }
        Cell::Plain => {}
    }
    me.v = 0.5 * (at.near([1]).v - v) + 1.25 * v;
}

pub fn wane(p: &mut Params) {
    p.gain *= tabulate(0.75, 0.0..1.0, 0.25);
}
