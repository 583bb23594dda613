pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn stop(_: !) {} //~ the type `!`

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
