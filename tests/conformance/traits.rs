//! Traits with default methods and associated consts, and the derived ones.
use manykind::prelude::*;

trait Channel {
    const REVERSAL: f32;
    const GAIN: f32 = 1.5;

    fn open(&self) -> f32;
    fn advance(&mut self, v: f32);

    fn current(&self, v: f32) -> f32 {
        Self::GAIN * self.open() * Self::drive(v)
    }

    fn drive(v: f32) -> f32 {
        Self::REVERSAL - v
    }
}

trait Squared: Copy {
    fn squared(self) -> Self;
}

impl Squared for f32 {
    fn squared(self) -> f32 {
        self * self
    }
}

impl Squared for u8 {
    fn squared(self) -> u8 {
        self.saturating_mul(self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    Closed,
    #[default]
    Ready,
    Open(u8),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sodium {
    m: f32,
    mode: Mode,
    history: [(bool, Option<u8>); 2],
}

pub struct Leak;

impl Channel for Sodium {
    const REVERSAL: f32 = 1.0;

    fn open(&self) -> f32 {
        self.m.squared()
    }

    fn advance(&mut self, v: f32) {
        let mode = match self.mode {
            Mode::Ready if v > 0.4 => Mode::Open(2),
            Mode::Open(n) if v > 0.2 => Mode::Open(n.squared()),
            _ => Default::default(),
        };
        *self = if mode == Mode::Ready { Self::default() } else { Self { m: v, mode, ..self.clone() } };
    }
}

impl Channel for Leak {
    const REVERSAL: f32 = -0.25;
    const GAIN: f32 = 0.1;

    fn open(&self) -> f32 {
        1.0
    }

    fn advance(&mut self, _: f32) {}

    fn drive(v: f32) -> f32 {
        (Self::REVERSAL - v).max(-0.5)
    }
}

impl Leak {
    /// An inherent method comes before a trait's.
    fn open(&self) -> f32 {
        7.0
    }
}

pub enum Cell {
    Active(Sodium),
    Passive(Leak),
}

pub struct Shared {
    v: f32,
    changes: u32,
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let v = at.random(0);
    me.v += match cell {
        Cell::Active(channel) => {
            let before = channel.clone();
            Channel::advance(channel, v);
            if v > 0.8 {
                channel.history[at.index() % 2] = (true, Some(at.step() as u8));
            }
            me.changes += (before != *channel) as u32 + 16 * (before.history == channel.history) as u32;
            channel.current(me.v) * Sodium::GAIN
        }
        Cell::Passive(leak) => {
            leak.current(v) + leak.open() * <Leak as Channel>::open(leak) * <Leak as Channel>::GAIN
        }
    };
}
