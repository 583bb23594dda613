pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}

macro_rules! twice { ($x:expr) => { $x * 2.0 }; } //~ macro
