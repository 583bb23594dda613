//! Every fault, NaN and endless loop here lies on a path that no element takes.
// conformance: labels=0..4
use manykind::prelude::*;

pub enum Cell {
    Divider(i32),
    Reader([f32; 3]),
    Looper(u32),
    Ratio(f32),
    Broken(i32),
}

#[derive(Default)]
pub struct Params {
    zero: i32,
    table: Vec<f32>,
    enabled: bool,
}

pub struct Shared {
    value: f32,
}

fn refuse(n: i32) -> i32 {
    panic!("cannot use {n}")
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>, p: &Params) {
    let n = (at.random(0) * 7.0) as i32 - 2;
    // These depend on parameters alone, but must not be hoisted out of their branch.
    if p.enabled || n > 100 {
        me.value += p.table[0] + (1 / p.zero) as f32;
    }
    match cell {
        Cell::Divider(total) => {
            if n != 0 && 12 / n > 2 {
                *total += 100 % n + 1;
            }
            *total += if n == -1 || n == 0 { 1 } else { i32::MIN / n };
            for _ in 0..p.zero {
                *total /= p.zero;
            }
        }
        Cell::Reader(values) => {
            let far = n as usize * 1_000_000_007;
            me.value += if far < 1 { at.element(far).value } else { 1.0 };
            if n < 0 || n >= 3 {
                return;
            }
            values[n as usize] += me.value;
        }
        Cell::Looper(turns) => {
            let mut left = n;
            if n % 2 == 0 && n >= 0 {
                while left != 0 {
                    left -= 2;
                    *turns += 1;
                }
            }
            assert!(left == 0 || left == n, "{} is left of {n}", left);
        }
        Cell::Ratio(sum) => {
            let x = n as f32;
            *sum += match n {
                0 => 1.0,
                1..=4 => x.sqrt() / x,
                -2 | -1 => -x,
                5 => refuse(n) as f32,
                _ => unreachable!(),
            };
        }
        Cell::Broken(value) => *value = refuse(*value),
    }
}
