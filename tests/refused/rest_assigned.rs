pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    (me.v, .., _) = (1.0,); //~ does not fit a value of 1 part
}
