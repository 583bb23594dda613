pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn rate(#[cfg(any())] _: f32) {} //~ `cfg` attributes

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
