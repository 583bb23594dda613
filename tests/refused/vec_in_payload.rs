pub enum Cell {
    Trail(Vec<f32>), //~ Vec
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
