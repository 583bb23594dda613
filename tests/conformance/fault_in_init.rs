//! Several elements refuse their label in `init`. Maps without that label run on.
// conformance: labels=0..5
use manykind::prelude::*;

pub enum Cell {
    Even(u32),
    Odd,
}

pub fn init(at: &Place<2>) -> Cell {
    match at.label() {
        0 | 4 => Cell::Even(at.label()),
        1 | 3 => Cell::Odd,
        other => panic!("label {other} is not known"), //~ faults
    }
}

pub fn step(cell: &mut Cell) {
    if let Cell::Even(n) = cell {
        *n += 1;
    }
}
