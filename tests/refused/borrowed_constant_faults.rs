pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

const PART: &i32 = &(1 / (1 - 1)); //~ divide by zero

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
