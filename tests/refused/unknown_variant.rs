pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(cell: &mut Cell, me: &mut Shared) {
    *cell = Cell::Idel; //~ no variant
}
