//! Enums and `Option`s inside payloads, arrays and shared fields. A variant that is left reads as zero.
// conformance: steps=7
use manykind::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Quiet,
    Pulse { height: f32, width: u8 },
    Echo(Option<(i16, Side)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

pub enum Cell {
    Source { next: Signal },
    Delay { queue: [Signal; 3] },
    Sink(Option<[f32; 2]>),
}

pub struct Shared {
    signal: Signal,
    heard: Option<Side>,
    numbers: [i16; 2],
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let incoming = at.near([-1]).signal;
    me.heard = match (&incoming, at.near([1]).signal) {
        (a, b) if *a == b => None,
        (Signal::Echo(Some((_, side))), _) => Some(*side),
        (Signal::Quiet, _) => Some(Side::Right),
        _ => Some(Side::Left),
    };
    // The first of these is a cast.
    me.numbers = [
        match incoming {
            Signal::Quiet => 0,
            Signal::Pulse { .. } => 1,
            Signal::Echo(_) => 2,
        },
        match incoming {
            Signal::Pulse { .. } => 0,
            Signal::Quiet => 1,
            Signal::Echo(_) => 2,
        },
    ];
    match cell {
        Cell::Source { next } => {
            me.signal = *next;
            *next = match (at.random(0) * 4.0) as u8 {
                0 => Signal::Quiet,
                1 => Signal::Echo(None),
                2 => Signal::Echo(Some((-(at.index() as i16), me.heard.unwrap_or(Side::Right)))),
                width => Signal::Pulse { height: at.random(1), width },
            };
        }
        Cell::Delay { queue } => {
            let slot = &mut queue[(at.step() as usize + at.index()) % 3];
            (me.signal, *slot) = (*slot, incoming);
            if let Signal::Pulse { width, .. } = slot {
                *width += 1;
            }
        }
        Cell::Sink(sums) => match (incoming, &mut *sums) {
            (Signal::Pulse { height, .. }, Some([sum, _])) => *sum += height,
            (Signal::Pulse { height, width }, None) => *sums = Some([height, width as f32]),
            (Signal::Echo(None), _) => *sums = None,
            _ => {}
        },
    }
}
