pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    checks::assert!(me.v < 1.0); //~ cannot find the macro
}
