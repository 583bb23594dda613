pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

enum Side {
    pub Left, //~ visibility
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
