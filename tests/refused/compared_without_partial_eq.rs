pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(cell: &mut Cell, me: &mut Shared) {
    me.v = (*cell == Cell::Idle) as u8 as f32; //~ ==
}
