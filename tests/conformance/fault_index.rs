//! An index out of range: of an array, a neighbour's array, a table and the elements. Each shape picks one.
use manykind::prelude::*;

pub enum Cell {
    Reader(f32),
    Writer([f32; 4]),
}

pub struct Shared {
    ports: [f32; 3],
}

pub struct Params {
    table: Vec<f32>,
}

impl Default for Params {
    fn default() -> Self {
        Self { table: vec![1.0, 2.0, 3.0] }
    }
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>, p: &Params) {
    let i = (at.random(0) * (at.step() + 2) as f32) as usize;
    match (cell, at.shape()[0]) {
        (Cell::Writer(slots), 31) => slots[i] += 1.0, //~ faults
        (Cell::Reader(sum), 33) => *sum += at.near([1]).ports[i], //~ faults
        (Cell::Reader(sum), 97 | 257) => *sum += p.table[i], //~ faults
        (Cell::Writer(slots), 1031) => slots[0] += me.ports[i << 32], //~ faults
        (_, 5003) => me.ports[0] += at.element(at.index() + i).ports[1], //~ faults
        _ => me.ports[1] += 1.0,
    }
}
