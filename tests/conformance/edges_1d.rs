//! A ring, with offsets that are computed, longer than the ring, or as large as they can be.
use manykind::prelude::*;

pub const EDGES: [Edge; 1] = [Edge::Wrap];

pub enum Cell {
    Near,
    Computed,
    Huge,
}

pub struct Shared {
    value: u32,
    inside: bool,
}

pub fn init(at: &Place<1>) -> (Cell, Shared) {
    let cell = match at.label() {
        0 => Cell::Near,
        1 => Cell::Computed,
        _ => Cell::Huge,
    };
    (cell, Shared { value: at.index() as u32 + 1, inside: false })
}

pub fn step(cell: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let [length] = at.shape();
    me.value = 31 * me.value
        + match cell {
            Cell::Near => at.near([-1]).value + 3 * at.near([2]).value + 5 * at.near([-40]).value,
            Cell::Computed => {
                at.near([me.value as i32]).value ^ at.near([-length]).value ^ at.near([length + 1]).value
            }
            Cell::Huge => at.near([i32::MAX]).value - 7 * at.near([i32::MIN]).value,
        };
    me.inside = at.inside([me.value as i32]);
}
