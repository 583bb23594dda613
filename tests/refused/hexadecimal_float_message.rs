pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    assert!(me.v < 1.0, "{:x}", me.v); //~ not implemented for `f32`
}
