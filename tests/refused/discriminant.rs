pub enum Cell {
    Idle,
    Live = 5, //~ discriminant
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
