pub enum Cell {
    Only(f32),
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    Cell::Only(me.v) = Cell::Only(1.0); //~ variants on the left
}
