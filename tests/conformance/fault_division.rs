//! Division by zero, and of `MIN` by -1. Each shape picks a different one; a result need not be used to fault.
use manykind::prelude::*;

pub enum Cell {
    Narrow(i8),
    Wide(i64),
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let zero_at_times = (at.random(0) * 9.0) as u32;
    let odd = -1 - 2 * zero_at_times as i64;
    match (cell, at.shape()[0]) {
        (Cell::Narrow(n), 31) => *n += 100 / zero_at_times as i8, //~ faults
        (Cell::Wide(n), 33) => *n += (7 % zero_at_times) as i64,  //~ faults
        (Cell::Narrow(n), 97 | 257) => *n += i8::MIN / odd as i8, //~ faults
        (Cell::Wide(n), 1031) => *n += i64::MIN % odd,            //~ faults
        (_, 5003) => {
            let _unused = 1 / zero_at_times; //~ faults
        }
        _ => {}
    }
}
