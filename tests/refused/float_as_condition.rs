pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    if me.v { me.v = 0.0 } //~ mismatched types
}
