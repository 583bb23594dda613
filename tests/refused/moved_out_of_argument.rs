pub enum Cell {
    Only,
}

pub fn step(&_cell: &Cell) {} //~ cannot move out
