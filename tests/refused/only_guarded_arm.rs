pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub struct Shared {
    v: f32,
}

pub fn step(cell: &mut Cell, me: &mut Shared) {
    match cell { //~ non-exhaustive
        Cell::Idle => {}
        Cell::Live { v } if *v > 0.0 => *v = me.v,
    }
}
