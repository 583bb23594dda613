//! `as` between all kinds of number, at the edges of their ranges.
// conformance: steps=2
use manykind::prelude::*;

#[derive(Clone, Copy)]
pub enum Level {
    Low,
    Middle,
    High,
}

#[derive(Clone, Copy)]
enum Code {
    Back = -3,
    Next,
    Far = 300,
}

pub struct Every(i8, u8, i16, u16, i32, u32, i64, u64, usize, f32, f64);

pub enum Cell {
    FromSingle(Every),
    FromDouble(Every),
    FromSigned(Every),
    FromUnsigned(Every),
    FromSmall(Every, Level),
}

const REALS: [f64; 16] = [
    f64::NAN,
    f64::INFINITY,
    0.0,
    0.99,
    127.5,
    128.0,
    255.9,
    32768.0,
    65536.0,
    2147483647.0,
    2147483648.5,
    4294967296.0,
    9223372036854775808.0,
    18446744073709551616.0,
    1e300,
    1e-42,
];
/// The last would round twice on its way to `f32` through `f64`.
const WHOLE: [u64; 8] = [0, 128, 65535, 16_777_217, 1 << 31, 1 << 63, u64::MAX, (1 << 60) + (1 << 36) + 1];

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let pick = (at.random(0) * 16.0) as usize;
    let negative = at.random(1) < 0.5;
    let x = if negative { -REALS[pick] } else { REALS[pick] };
    let n = WHOLE[pick % 8] - negative as u64;
    match cell {
        Cell::FromSingle(out) => {
            let x = x as f32;
            *out = Every(
                x as i8, x as u8, x as i16, x as u16, x as i32, x as u32, x as i64, x as u64, x as usize, x,
                x as f64,
            );
        }
        Cell::FromDouble(out) => {
            *out = Every(x as _, x as _, x as _, x as _, x as _, x as _, x as _, x as _, x as _, x as _, x)
        }
        Cell::FromSigned(out) => {
            let (n, m) = (n as i64, n as i32);
            *out = Every(
                n as i8, n as u8, m as i16, m as u16, m, n as u32, m as i64, m as u64, n as usize, n as f32,
                m as f64,
            );
        }
        Cell::FromUnsigned(out) => {
            let m = n as u32;
            *out = Every(
                n as i8,
                m as u8,
                n as i16,
                n as u16,
                m as i32,
                m,
                m as i64,
                m as f32 as u64,
                m as usize,
                n as f32,
                n as f64,
            );
        }
        Cell::FromSmall(out, level) => {
            *level = [Level::Low, Level::Middle, Level::High][pick % 3];
            let (b, code) = (n as i8, [Code::Back, Code::Next, Code::Far][pick / 3 % 3]);
            *out = Every(
                negative as i8,
                code as u8,
                b as u8 as i16,
                b as u16,
                *level as i32,
                b as u32,
                code as i64,
                b as u64,
                *level as usize,
                b as f32,
                b as u8 as f64,
            );
        }
    }
}
