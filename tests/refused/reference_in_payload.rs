pub enum Cell {
    View(&'static f32), //~ reference
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
