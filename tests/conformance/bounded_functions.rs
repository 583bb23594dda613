//! The float functions that have only a ULP bound.
// conformance: steps=1 tolerance=1e-5
use manykind::prelude::*;

type Real = f32; //~ also f64

pub enum Cell {
    Circular([Real; 7], (Real, Real)),
    Hyperbolic([Real; 5]),
    Others([Real; 8]),
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let x = at.random(0) as Real * 8.0 - 4.0;
    let unit = at.random(1) as Real * 1.8 - 0.9;
    let large = 1.5 + x * x;
    match cell {
        Cell::Circular(out, both) => {
            *out = [x.sin(), x.cos(), unit.tan(), unit.asin(), unit.acos(), x.atan(), x.atan2(unit)];
            *both = (x * 25.0).sin_cos();
        }
        Cell::Hyperbolic(out) => *out = [x.sinh(), x.cosh(), x.asinh(), large.acosh(), unit.atanh()],
        Cell::Others(out) => {
            *out = [
                x.exp2(),
                unit.exp_m1(),
                unit.ln_1p(),
                x.log2(),
                large.log10(),
                large.log(3.0),
                x.cbrt(),
                x.hypot(unit),
            ];
        }
    }
}
