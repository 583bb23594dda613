pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

const GAP: usize = 3 - 4; //~ subtract with overflow

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = GAP as f32;
}
