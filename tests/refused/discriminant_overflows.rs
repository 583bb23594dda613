pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

#[repr(u8)]
enum Level { High = 255, Higher } //~ overflows `u8`

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
