//! Fields of every width, in payloads of awkward sizes; some are never read or never written.
use manykind::prelude::*;

pub struct Nothing;

pub enum Cell {
    Byte(i8),
    Odd { flag: bool, wide: f64, short: u16, tiny: i8 },
    Five(f32, f32, f32, f32, f32),
    Mixed { fixed: u64, flags: [bool; 3], pair: (i16, (f64, u8)), written: f32, count: usize },
    Hollow(Nothing, (), [f32; 0]),
}

pub struct Shared {
    alive: bool,
    charge: i8,
    id: u16,
    mass: f64,
    untouched: i64,
}

pub fn init(at: &Place<2>) -> (Cell, Shared) {
    let (i, x) = (at.index(), at.random(0));
    let cell = match at.label() {
        0 => Cell::Byte(i as i8),
        1 => Cell::Odd { flag: x < 0.5, wide: x as f64 / 3.0, short: i as u16 * 77, tiny: -(i as i8) },
        2 => Cell::Five(x, 1.0, 2.0, 3.0, -x),
        3 => Cell::Mixed {
            fixed: u64::MAX - i as u64,
            flags: [true, false, x > 0.3],
            pair: (-5, (0.1, 250)),
            written: x,
            count: i << 33,
        },
        _ => Cell::Hollow(Nothing, (), []),
    };
    (
        cell,
        Shared {
            alive: x > 0.2,
            charge: (x * 255.0) as u8 as i8,
            id: i as u16,
            mass: 1.0,
            untouched: -(i as i64),
        },
    )
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    let other = at.near([1, -1]);
    match cell {
        Cell::Byte(byte) => *byte += other.charge,
        Cell::Odd { flag, wide, short, tiny } => {
            *flag ^= other.alive;
            *wide += other.mass * *tiny as f64;
            *short *= other.id;
            me.charge = *tiny / 2;
        }
        Cell::Five(a, b, _, d, e) => (*a, *b, *e) = (*e + *d, *a, *b * other.charge as f32),
        Cell::Mixed { fixed, flags, pair, written, count } => {
            *flags = [flags[2], flags[0] & other.alive, !flags[1]];
            pair.1.1 += *fixed as u8;
            pair.0 -= pair.1.1 as i16 * 99;
            *written = other.id as f32;
            *count += other.id as usize;
            me.mass += pair.1.0;
        }
        Cell::Hollow(..) => me.alive = !other.alive,
    }
}
