pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let x: Real = me.v; //~ cannot find
    me.v = x;
}
