use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Params {
    pub dt: f64,
}

pub fn step(_: &Cell, t: &Sum<f64>) {
    t.take(); //~ mut
}
