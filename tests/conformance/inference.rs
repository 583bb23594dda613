//! Literals whose types come from far away, or from the fallbacks `i32` and `f64`.
use manykind::prelude::*;

pub enum Cell {
    Probe { byte: u8, wide: u64, single: f32, double: f64, fallback: i64, slot: Option<u16>, row: [i16; 3] },
}

fn halve(x: f32) -> f32 {
    x / 2.0
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let Cell::Probe { byte, wide, single, double, fallback, slot, row } = cell;
    let turns = at.index() % 7;

    let (mut small, mut large, mut plain) = (200, 200, 200);
    let (mut tenth, mut other_tenth) = (0.1, 0.1);
    for _ in 0..turns {
        small *= 101;
        large *= 101;
        plain *= 101;
        tenth += 0.1;
        other_tenth += 0.1;
    }
    *byte += small / 3;
    *wide += large / 3;
    *fallback += (plain / 3) as i64;
    *single += halve(tenth);
    *double += other_tenth as f32 as f64 + (1.0 / 3.0) as f64;

    let mut found = None;
    let mut sums = [Default::default(); 3];
    for i in 0..3 {
        let late;
        if i < turns {
            late = 30_000
        } else {
            late = -7
        }
        sums[i] = late * 2 / 3;
        if late > 0 {
            found = Some(65_535 - i as u16 * 9);
        }
    }
    (*slot, *row) = (found, sums);

    let bit = 1 << (turns * 9);
    let pair: (_, [_; 2]) = (bit, [0.7, -0.7]);
    *wide ^= pair.0;
    *single -= pair.1[turns % 2] * *single;
    *fallback += (1 << turns * 6) as i64 + 3_000_000_000 as i64 + -1 as i8 as i64;
}
