//! `assert!`, `unreachable!` and `panic!`, also inside helpers. Each shape picks one.
use manykind::prelude::*;

pub enum Cell {
    Only(u32),
}

fn checked(n: u32) -> u32 {
    assert!(n < 9, "{n} is too large, by {}", n - 8); //~ faults
    n
}

fn give_up() {
    panic!() //~ faults
}

pub fn step(Cell::Only(total): &mut Cell, at: &Site<Cell, (), 1>) {
    let n = (at.random(0) * 10.0) as u32;
    match at.shape()[0] {
        31 => assert!(n != 3), //~ faults
        33 => *total += checked(n / 2) + checked(n),
        97 if n == 0 => unreachable!("a {{zero}} was drawn"), //~ faults
        257 if n > 7 => give_up(),
        1031 => {
            for turn in 0..n {
                if turn * n == 56 {
                    panic!("turn {turn:>3}"); //~ faults
                }
            }
        }
        _ => *total += n,
    }
}
