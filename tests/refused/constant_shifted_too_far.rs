pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

const BIT: u32 = 1 << 32; //~ shift with overflow

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = BIT as f32;
}
