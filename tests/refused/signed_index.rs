pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let i: i32 = 1;
    me.v = [1.0, 2.0][i]; //~ cannot be indexed
}
