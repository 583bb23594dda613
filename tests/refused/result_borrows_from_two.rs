pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn larger(a: &f32, b: &f32) -> &f32 { //~ missing lifetime
    if a > b { a } else { b }
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = *larger(&me.v, &1.0);
}
