use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Params {
    pub dt: f64,
}

#[derive(Default)]
pub struct Totals { sum: Sum<f64>, last: f64 } pub fn step(_: &Cell, _: &Totals) {} //~ no `Sum`
