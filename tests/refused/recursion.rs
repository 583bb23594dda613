pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn halve(x: f32) -> f32 {
    if x < 1.0 { x } else { halve(x / 2.0) } //~ recurs
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = halve(me.v);
}
