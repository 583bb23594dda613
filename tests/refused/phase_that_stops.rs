use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Params {
    pub dt: f64,
}

pub fn step(_: &Cell) {}

pub fn end(_: &Cell) -> Flow { Flow::Stop } //~ phase
