use manykind::prelude::*;

pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    at.near([0, 1]).v = me.v; //~ cannot assign
}
