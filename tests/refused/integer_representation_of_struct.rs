pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

#[repr(u8)] //~ not a representation
struct Level(u8);

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
