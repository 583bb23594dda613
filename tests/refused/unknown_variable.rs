pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let rate = 0.5;
    me.v *= rat; //~ cannot find
}
