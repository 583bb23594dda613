pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn rate() -> f32 {
    0.5
}

const RATE: f32 = rate(); //~ const

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = RATE;
}
