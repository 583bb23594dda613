pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

const AREA: i8 = 16 * 8; //~ multiply with overflow

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = AREA as f32;
}
