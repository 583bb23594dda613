pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = Some(me.v).map(f32::abs).unwrap_or(0.0); //~ map
}
