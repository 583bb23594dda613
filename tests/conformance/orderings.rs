//! The methods that give an `Ordering` or an `FpCategory`, and lossless conversions.
// conformance: steps=2
use manykind::prelude::*;

use std::{cmp::Ordering, num::FpCategory};

pub enum Cell {
    Probe { ranks: [i8; 3], class: u8, widened: (f64, i64, u8, f32) },
}

fn rank(order: Ordering) -> i8 {
    match order {
        Ordering::Less => -1,
        Ordering::Equal => 0,
        Ordering::Greater => 1,
    }
}

pub fn step(Cell::Probe { ranks, class, widened }: &mut Cell, at: &Site<Cell, (), 1>) {
    let values = [0.0, -0.0, 1e-40, f32::INFINITY, -1.5, 2.0];
    let (i, j) = ((at.random(0) * 6.0) as usize, (at.random(1) * 6.0) as usize);
    let (x, y) = (values[i], values[j]);
    ranks[0] = rank(i.cmp(&j));
    ranks[1] = rank(x.total_cmp(&y));
    ranks[2] = match (x / y).partial_cmp(&1.0) {
        Some(order) => rank(order),
        None => 9,
    };
    *class = match (x * y + x).classify() {
        FpCategory::Nan => 1,
        FpCategory::Infinite => 2,
        FpCategory::Zero => 3,
        FpCategory::Subnormal => 4,
        FpCategory::Normal => 5,
    };
    *widened = (f64::from(x), i64::from(ranks[0]), u8::from(i < j), f32::from(*class));
}
