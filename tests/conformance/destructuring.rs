//! Tuples, arrays and structs of places on the left of an assignment.
use manykind::prelude::*;

pub enum Cell {
    Only([u32; 8]),
}

struct Pair(u32, u32);

struct Record {
    count: u32,
    pair: Pair,
    spare: u32,
}

pub fn step(Cell::Only(out): &mut Cell, at: &Site<Cell, (), 1>) {
    let n = (at.random(0) * 100.0) as u32;
    let (count, spare);
    (out[0], ..) = (out[7] + n, 0.5, true);
    (.., out[1], _) = (1, 2, out[0] * 3, 4);
    [out[2], .., out[3]] = [out[3], 7, 8, out[2] + n];
    (out[4], .., out[5]) = (n, out[4]);
    Record { pair: Pair(.., out[6]), count, .. } = Record { count: n, pair: Pair(1, out[1]), spare: 3 };
    Record { spare, pair: Pair(out[7], _), count: _ } = Record { count, pair: Pair(out[6], 2), spare: 5 };
    out[7] += count * spare;
}
