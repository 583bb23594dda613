pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    (me.v, ..) = (1.0, 2, 3); //~ outside the model language
}
