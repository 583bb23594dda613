pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Params {
    dt: f32,
}

pub fn step(_: &mut Cell, _: &Params) {} //~ Default
