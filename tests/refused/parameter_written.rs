pub enum Cell {
    Idle,
    Live { v: f32 },
}

#[derive(Default)]
pub struct Params {
    dt: f32,
}

pub fn step(_: &mut Cell, p: &Params) {
    p.dt = 0.1; //~ cannot assign
}
