use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Params {
    pub dt: f64,
}

pub fn step(_: &Cell, _: &Params) {}

pub fn end(p: &mut Params) -> bool { p.dt > 1.0 } //~ phase
