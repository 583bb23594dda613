pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let n = me.v as u32;
    me.v = -n as f32; //~ cannot apply unary operator
}
