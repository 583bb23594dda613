//! Methods of `std` that panic. Each shape picks one.
use manykind::prelude::*;

pub enum Cell {
    Only(i32),
}

pub fn step(Cell::Only(total): &mut Cell, at: &Site<Cell, (), 1>) {
    let n = (at.random(0) * 12.0) as i32;
    *total += match at.shape()[0] {
        31 => 60i32.checked_div(n).unwrap(),                        //~ faults
        33 => n.checked_ilog2().expect("a positive number") as i32, //~ faults
        97 => total.rem_euclid(n),                                  //~ faults
        257 => n.ilog10() as i32,                                   //~ faults
        1031 => (n - 1).isqrt(),                                    //~ faults
        5003 => (i32::MAX - 10).strict_add(n),                      //~ faults
        _ => n,
    };
}
