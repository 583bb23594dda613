pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    while break {} //~ outside of a loop
    me.v += 1.0;
}
