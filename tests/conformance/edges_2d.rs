//! Clamped edges, the default: a stencil, `inside`, and offsets that overflow an `i32` when added.
use manykind::prelude::*;

pub enum Cell {
    Stencil,
    Leaper { reach: i32 },
    Wall,
}

pub struct Shared {
    value: u32,
    seen: u32,
}

pub fn init(at: &Place<2>) -> (Cell, Shared) {
    let cell = match at.label() {
        0 => Cell::Stencil,
        1 => Cell::Leaper { reach: [3, -70, i32::MAX, i32::MIN][at.index() % 4] },
        _ => Cell::Wall,
    };
    let [row, column] = at.pos();
    (cell, Shared { value: (row * 1000 + column) as u32, seen: 0 })
}

pub fn step(cell: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    match *cell {
        Cell::Stencil => {
            for down in -1..=1 {
                for right in -2..=2 {
                    me.value = me.value * 3 + at.near([down, right]).value;
                    let open = at.inside([down, right]) && !matches!(at.near_kind([down, right]), Cell::Wall);
                    me.seen = me.seen << 1 | open as u32;
                }
            }
        }
        Cell::Leaper { reach } => {
            me.value +=
                at.near([reach, 0]).value ^ at.near([-1, reach]).value ^ at.near([i32::MAX, i32::MIN]).value;
            me.seen = at.inside([0, reach]) as u32
                + 2 * at.inside([reach, 0]) as u32
                + 4 * at.inside([i32::MAX, 0]) as u32;
        }
        Cell::Wall => {}
    }
}
