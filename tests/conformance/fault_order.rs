//! Many elements of several kinds fault at once. The lowest index counts, whatever its kind or line.
use manykind::prelude::*;

pub enum Cell {
    First(u32),
    Second(u32),
    Third,
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 2>) {
    let [rows, columns] = at.shape();
    let doomed = at.step() == 1 && at.index() as i32 >= rows * columns / 3;
    match cell {
        Cell::First(n) => {
            // Lower elements take longer to get there.
            for turn in at.index() as u32 / 64..90 {
                *n = *n * 3 + turn;
            }
            assert!(!doomed); //~ faults
            assert!(!doomed, "only an element's first fault counts");
        }
        Cell::Second(n) => *n += 1 / !doomed as u32, //~ faults
        Cell::Third => assert!(!doomed || at.index() % 2 == 0), //~ faults
    }
}
