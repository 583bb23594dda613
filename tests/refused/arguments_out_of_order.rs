use manykind::prelude::*;

pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}

pub fn late(_: &Cell, _: &Site<Cell, Shared, 1>, _: &mut Shared) {} //~ order
