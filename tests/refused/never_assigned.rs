pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let x: f32;
    if me.v > 0.0 {
        x = 1.0;
    }
    me.v = x; //~ initialized
}
