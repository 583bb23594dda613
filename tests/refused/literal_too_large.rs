pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let n: u8 = 256; //~ out of range
    me.v = n as f32;
}
