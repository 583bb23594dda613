use manykind::prelude::*;

pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    if let Cell::Live { v } = at.near_kind([0, 1]) { me.v = *v } //~ payload
}
