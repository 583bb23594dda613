//! Conway's Life: no payloads, no shared fields and no parameters, only the kind.
// conformance: steps=8
use manykind::prelude::*;

pub const EDGES: [Edge; 2] = [Edge::Wrap; 2];

pub enum Cell {
    Dead,
    Alive,
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 2>) {
    let mut alive = 0;
    for i in 0..9 {
        alive += match at.near_kind([i / 3 - 1, i % 3 - 1]) {
            Cell::Alive if i != 4 => 1,
            _ => 0,
        };
    }
    *cell = match (&cell, alive) {
        (Cell::Alive, 2) | (_, 3) => Cell::Alive,
        _ => Cell::Dead,
    };
}
