pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    Shared { v: me.v } = Shared::default(); //~ outside the model language
}
