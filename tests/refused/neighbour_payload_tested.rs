use manykind::prelude::*;

pub enum Cell {
    Idle,
    Armed(bool),
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let other = at.near_kind([1]);
    let fire = matches!(other, Cell::Armed(true)); //~ payload
    *cell = Cell::Armed(fire);
}
