pub enum Cell {
    Dead,
    Alive,
}

pub fn step(cell: &mut Cell) {
    *cell = match (cell, 3) { //~ use of moved value `cell`
        (Cell::Dead, 3) => Cell::Alive,
        _ => Cell::Dead,
    };
}
