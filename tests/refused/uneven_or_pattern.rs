pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(cell: &mut Cell, me: &mut Shared) {
    let (Cell::Live { v: _v } | Cell::Idle) = cell; //~ not bound in all patterns
    me.v = 0.0;
}
