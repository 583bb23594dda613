//! Loops of uneven length, labels, early exits, `let else`, let chains and the order of evaluation.
use manykind::prelude::*;

pub enum Cell {
    Collatz { longest: u32 },
    Search { found: (i32, i32) },
    Chain { total: i32 },
    Order { log: u64, slots: [u64; 2] },
}

pub struct Shared {
    finished: u16,
}

fn collatz(mut n: u32) -> u32 {
    let mut length = 0;
    loop {
        match n {
            0 | 1 => return length,
            _ if n % 2 == 0 => n /= 2,
            _ => n = 3 * n + 1,
        }
        length += 1;
    }
}

fn half(n: i32) -> Option<i32> {
    if n % 2 == 0 { Some(n / 2) } else { None }
}

fn note(log: &mut u64, digit: u64) -> u64 {
    *log = *log * 10 + digit;
    digit
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {
    let n = (at.random(0) * 60.0) as i32;
    match cell {
        Cell::Collatz { longest } => *longest = collatz(n as u32).max(*longest),
        Cell::Search { found } => {
            let mut a = 1;
            *found = 'outer: loop {
                a += 1;
                'inner: for b in 2.. {
                    if a > 7 {
                        break 'outer (-1, found.1 + 1);
                    } else if b > 9 {
                        continue 'outer;
                    } else if b == a {
                        continue;
                    }
                    while a * b >= n {
                        if a * b == n {
                            break 'outer (a, b);
                        }
                        break 'inner;
                    }
                }
                found.1 += a;
            };
        }
        Cell::Chain { total } => {
            let Some(mut rest) = half(n) else { return };
            while let Some(next) = half(rest)
                && next > 0
            {
                rest = next;
            }
            *total += 'bonus: {
                if let Some(a) = half(n)
                    && a > 4
                    && let Some(b) = half(a + 1)
                {
                    break 'bonus a * b;
                }
                let rest = rest * 2;
                if rest > 10 {
                    break 'bonus rest;
                }
                -1
            };
        }
        Cell::Order { log, slots } => {
            *log %= 1000;
            let lazy = n < 20 && note(log, 1) > 0 || n > 40 && note(log, 2) > 5;
            let eager = (n < 30) & (note(log, 3) > 0) ^ lazy | (n == 7);
            slots[note(log, 4) as usize % 2] = note(log, 5) + eager as u64;
            slots[note(log, 7) as usize % 2] += note(log, 6);
            let mut x = *log;
            slots[0] += x + {
                x /= 7;
                x
            } * x;
            [slots[1], _] = [slots[1] + 1, note(log, 8)];
        }
    }
    me.finished += 1;
}
