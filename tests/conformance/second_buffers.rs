//! Idle kinds and writes that happen only sometimes, next to fields that have a second buffer.
// conformance: steps=6
use manykind::prelude::*;

pub enum Cell {
    Idle,
    Always,
    Sometimes,
    OtherField,
    LaterPhase,
}

pub struct Shared {
    a: u32,
    b: u32,
    lanes: [u32; 2],
}

pub fn init(at: &Place<1>) -> (Cell, Shared) {
    let cell = match at.label() {
        0 => Cell::Idle,
        1 => Cell::Always,
        2 => Cell::Sometimes,
        3 => Cell::OtherField,
        _ => Cell::LaterPhase,
    };
    let i = at.index() as u32;
    (cell, Shared { a: i + 1, b: 7 * i, lanes: [i, !i] })
}

pub fn exchange(cell: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let (left, right) = (at.near([-1]), at.near([1]));
    match cell {
        Cell::Always => {
            me.a = left.a * 3 + right.b;
            // Oneself, seen as a neighbour, still has the old value.
            me.a += at.near([0]).a;
        }
        Cell::Sometimes if at.random(0) < 0.4 => me.a ^= right.a + left.lanes[1],
        Cell::OtherField => {
            me.b += left.b + right.a;
            me.lanes[at.step() as usize % 2] += right.lanes[0];
        }
        _ => {}
    }
}

/// Writes in place what the other phases keep two buffers of.
pub fn bump(cell: &Cell, me: &mut Shared) {
    if let Cell::LaterPhase = cell {
        me.a += 1000;
    }
}

pub fn exchange_again(cell: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    if let Cell::Sometimes | Cell::LaterPhase = cell {
        me.b -= at.near([2]).b + at.near([-1]).a;
    }
}
