pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = (me.v as i128 + 1) as f32; //~ i128
}
