pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn mix(a: f32, b: f32) -> f32 {
    a + b
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = mix(me.v); //~ argument
}
