//! References that are returned, held in structs, and chosen at run time.
use manykind::prelude::*;

pub struct Tank {
    level: f32,
    visits: u8,
}

pub enum Cell {
    Twin { left: Tank, right: Tank },
    Bank([Tank; 3]),
    Dry,
}

pub struct Shared {
    spill: Tank,
    seen: f32,
}

struct Pipe<'a> {
    from: &'a mut Tank,
    to: &'a mut f32,
}

impl Pipe<'_> {
    fn drain(&mut self, share: &f32) {
        *self.to += self.from.level * share;
        self.from.level *= 1.0 - share;
    }
}

impl Cell {
    fn tank(&mut self, choice: usize) -> Option<&mut Tank> {
        match self {
            Self::Twin { left, right } => Some(if choice % 2 == 0 { left } else { right }),
            Self::Bank(tanks) => Some(&mut tanks[choice % 3]),
            Self::Dry => None,
        }
    }
}

fn fuller<'a>(a: &'a Tank, b: &'a Tank) -> &'a Tank {
    if a.level > b.level {
        return a;
    }
    b
}

pub fn fill(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let mut choice = (at.random(0) * 6.0) as usize;
    let tank = match cell.tank(choice) {
        Some(tank) => tank,
        None => &mut me.spill,
    };
    // The reference keeps the place that it was taken from.
    choice += 1;
    tank.level += choice as f32;
    let visits = &mut &mut tank.visits;
    **visits += 1;
    Pipe { from: tank, to: &mut me.seen }.drain(&0.25);
}

pub fn survey(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let spare = Tank { level: 2.0, visits: 40 };
    let mut best = fuller(&spare, fuller(&at.near([-1]).spill, &at.near([1]).spill));
    if let Cell::Bank(tanks) = cell {
        for tank in tanks.iter() {
            best = fuller(tank, best);
        }
    }
    me.spill.visits += best.visits;

    let (mut a, mut b) = (1.0, best.level);
    let mut target = &mut a;
    for round in 0..at.index() % 4 {
        *target += 3.0;
        target = if round == 0 { &mut b } else { &mut me.spill.level };
    }
    *target *= 0.5;
    me.seen += a - &b;
}
