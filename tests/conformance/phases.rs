//! Phases with every list of arguments. Fields written in one are read from neighbours in another.
use manykind::prelude::*;

pub enum Cell {
    Fluid { momentum: f32 },
    Source { age: u32 },
}

pub struct Shared {
    pressure: f32,
    flux: [f32; 2],
    smooth: f32,
}

pub struct Params {
    speed: f32,
}

impl Default for Params {
    fn default() -> Self {
        Self { speed: 0.3 }
    }
}

pub fn age(cell: &mut Cell) {
    if let Cell::Source { age } = cell {
        *age += 1;
    }
}

pub fn emit(cell: &Cell, me: &mut Shared) {
    if let Cell::Source { age } = cell {
        me.pressure = (age % 3) as f32;
    }
}

pub fn flux(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {
    me.flux = [
        p.speed * (me.pressure - at.near([1, 0]).pressure),
        p.speed * (me.pressure - at.near([0, 1]).pressure),
    ];
}

pub fn gather(cell: &mut Cell, at: &Site<Cell, Shared, 2>) {
    if let Cell::Fluid { momentum } = cell {
        *momentum += at.near([-1, 0]).flux[0] + at.near([0, -1]).flux[1] - at.near([0, 0]).flux[0];
    }
}

pub fn damp(cell: &mut Cell, p: &Params) {
    if let Cell::Fluid { momentum } = cell {
        *momentum *= 1.0 - p.speed;
    }
}

pub fn push(cell: &Cell, me: &mut Shared, p: &Params) {
    if let Cell::Fluid { momentum } = cell {
        me.pressure += momentum * p.speed;
    }
}

pub fn rest(_: &Cell, _: &Site<Cell, Shared, 2>, _: &Params) {}

pub fn blur(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) -> () {
    me.smooth = 0.5 * (at.near([0, 1]).smooth + me.pressure);
}
