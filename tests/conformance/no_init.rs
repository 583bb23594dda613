//! No `init` and no `Site`: labels pick the variants, all starts at zero, and any rank works.

pub enum Gear {
    Slow,
    Fast(f32),
}

pub enum Cell {
    Idle,
    Counter { count: u8, gear: Gear },
    Logistic(f64, Option<u16>),
}

pub struct Shared {
    total: f32,
}

pub fn step(cell: &mut Cell, me: &mut Shared) {
    match cell {
        Cell::Idle => return,
        Cell::Counter { count, gear } => {
            *count += 99;
            *gear = match gear {
                Gear::Slow => Gear::Fast(me.total + 1.0),
                Gear::Fast(_) => Gear::Slow,
            };
        }
        Cell::Logistic(x, seen) => {
            *x = 3.7 * (*x + 0.01) * (1.0 - *x);
            *seen = Some(seen.unwrap_or(5) * 3);
        }
    }
    me.total += 0.1;
}
