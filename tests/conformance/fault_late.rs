//! A fault of the last element in the second phase of a late step comes before all that would follow it.
// conformance: steps=70
use manykind::prelude::*;

pub enum Cell {
    Even,
    Odd,
}

pub struct Shared {
    count: u32,
}

pub fn count(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    me.count = at.near([1]).count + 1;
    assert!(at.step() < 42);
}

pub fn inspect(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    assert!(me.count < 42 || at.inside([1])); //~ faults
}

pub fn audit(_: &Cell, me: &mut Shared) {
    assert!(me.count < 42);
}
