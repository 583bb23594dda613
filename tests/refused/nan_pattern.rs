pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = match me.v {
        f32::NAN => 0.0, //~ NaN
        other => other,
    };
}
