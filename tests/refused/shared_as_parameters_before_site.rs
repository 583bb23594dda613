use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(
    _: &Cell,
    me: &Shared, //~ is the type of the shared fields
    at: &Site<Cell, Shared, 1>,
) {
    assert!(me.v <= at.near([1]).v);
}
