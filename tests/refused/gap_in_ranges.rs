pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = match me.v as u8 { //~ non-exhaustive
        0..10 => 0.0,
        11.. => 1.0,
    };
}
