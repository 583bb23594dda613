use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

const EDGES: [Edge; 1] = [Edge::Wrap]; //~ `EDGES` has no effect

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
