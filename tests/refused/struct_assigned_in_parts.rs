pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    Shared { v: me.v } = Shared { v: 1.0 }; //~ left of an assignment
}
