//! Bounds of `clamp` in the wrong order or NaN, and a step of zero. `std` does not always name their line.
use manykind::prelude::*;

pub enum Cell {
    Only(f32),
}

pub fn step(Cell::Only(total): &mut Cell, at: &Site<Cell, (), 1>) {
    let n = (at.random(0) * 12.0) as usize;
    match at.shape()[0] {
        31 | 33 => *total += total.clamp(n as f32, 10.0), //~ faults
        97 => *total += total.clamp(0.0, n as f32 / n as f32), //~ faults
        257 => *total += n.clamp(2, n + 1) as f32,        //~ faults
        _ => {
            for i in (0..9).step_by(n) {
                //~ faults
                *total += i as f32;
            }
        }
    }
}
