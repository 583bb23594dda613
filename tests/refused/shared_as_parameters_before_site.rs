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
    me: &Shared, //~ cannot also be the parameters
    at: &Site<Cell, Shared, 1>,
) {
    assert!(me.v <= at.near([1]).v);
}
