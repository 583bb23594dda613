use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

#[rustfmt::skip]
fn init(_: &Place<1>) -> Cell { Cell::Only } //~ `init` has no effect

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
