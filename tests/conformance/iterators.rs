//! `for` over ranges and arrays, with every adaptor, alone and chained.
// conformance: steps=3
use manykind::prelude::*;

pub enum Cell {
    Ranges([u32; 8]),
    Arrays { values: [f32; 5], grid: [[i16; 3]; 2], trace: u32 },
}

fn mix(trace: &mut u32, value: u32) {
    *trace = *trace * 31 + value + 1;
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let (low, high) = ((at.random(0) * 9.0) as i32 - 4, (at.random(1) * 12.0) as i32 - 2);
    let stride = 1 + at.index() % 4;
    match cell {
        Cell::Ranges(traces) => {
            for i in low..high {
                mix(&mut traces[0], i as u32);
            }
            for i in (low..=high).rev() {
                mix(&mut traces[1], i as u32);
            }
            for i in (low..high).step_by(stride).rev() {
                mix(&mut traces[2], i as u32);
            }
            for (count, i) in (low..=high).rev().step_by(stride).enumerate() {
                mix(&mut traces[3], count as u32 * i as u32);
            }
            // Stepping past the end of the type must not wrap round.
            for byte in (250 + stride as u8..=u8::MAX).step_by(stride) {
                mix(&mut traces[4], byte as u32);
            }
            for (a, b) in (low..high).zip(0..5u8).rev() {
                mix(&mut traces[5], a as u32 + 100 * b as u32);
            }
            for (count, i) in (low..high).enumerate().rev() {
                mix(&mut traces[6], count as u32 ^ i as u32);
            }
            let mut end = high;
            for mut i in 0..end {
                end -= 1;
                i *= end;
                mix(&mut traces[7], i as u32);
            }
        }
        Cell::Arrays { values, grid, trace } => {
            for (i, value) in values.iter_mut().enumerate() {
                *value += at.random(i as u32) * 10.0;
            }
            for (value, weight) in values.iter_mut().rev().zip([0.5, 0.25, 2.0]) {
                *value *= weight;
            }
            for (&a, b) in values.iter().zip(values.iter().rev()).step_by(2) {
                mix(trace, (a - b).abs() as u32);
            }
            for ((i, a), b) in values.iter().enumerate().step_by(stride).zip(&grid[1]) {
                mix(trace, i as u32 + *a as u32 + *b as u32);
            }
            for row in &mut *grid {
                for (entry, n) in row.iter_mut().zip(low..) {
                    *entry += n as i16 + *trace as i16 % 5;
                }
            }
            // The loop runs over a copy.
            for [a, _, c] in *grid {
                grid[1][0] += a - c;
            }
            for &value in &*values {
                if value > 9.0 {
                    break;
                }
                mix(trace, value as u32);
            }
        }
    }
}
