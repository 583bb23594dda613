use manykind::prelude::*;

#[derive(Clone, Copy)]
pub enum Cell {
    Idle,
    Live { v: f32 },
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    *cell = *at.near_kind([1]); //~ payload
}
