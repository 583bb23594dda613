//! Valid Rust that is seldom written: each function is the smallest case of one rule.

use manykind::prelude::*;

pub enum Cell {
    Only,
}

pub struct Results {
    diverging: i32,
    weakened: i32,
    matched: i32,
    windows: [[i16; 2]; 4],
    spanned: u64,
    folded: i64,
}

#[derive(PartialEq)]
struct Probe {
    readings: [(u8, f32); 2],
    offset: Option<i8>,
}

const PROBE: Probe = Probe { readings: [(1, 0.1), (2, f32::INFINITY)], offset: Some(-3) };
const BOTH: (bool, bool) = (true, true);

/// The last values that fit, which must not count as overflow.
const LIMITS: [i8; 5] = [-16 * 8, 0 * -128, -127 - 1, -1 * 127, 1 << 7];
const WRAPPED: u8 = plus_hundred(200);

/// A `const fn` wraps, even when a constant calls it.
const fn plus_hundred(n: u8) -> u8 {
    n + 100
}

/// Its arms have a type, though neither ends.
#[allow(unreachable_code)]
fn diverging(n: i32) -> i32 {
    match n % 2 {
        0 => 1 + { (return n / 2) as i32 },
        _ => 2 + { (return 3 * n + 1) as i32 },
    };
}

fn weakened(n: i32) -> i32 {
    let (mut a, mut b, mut c, mut d) = (1, 20, 300, 4000);
    let either = if n % 3 == 0 { &mut a } else { &n };
    let both = [&mut b, &n];
    let maybe: Option<&i32> = Some(&mut c);
    either + both[n as usize % 2] + maybe.unwrap() + *(&mut d as &i32)
}

fn matched(n: i32) -> i32 {
    let probe = Probe { readings: [(n as u8 % 3, 0.1), (2, 1.0 / 0.0)], offset: Some(-3) };
    let flags = match (n % 2 == 0, n % 5 == 0) {
        BOTH => 10,
        (false, _) => 20,
        (_, false) => 30,
    };
    flags + matches!(probe, PROBE) as i32
}

fn shift(rows: &mut [[i16; 2]; 4], index: usize) {
    let [_, later @ ..] = rows;
    later[index % 3][index % 2] += index as i16;
    let [middle @ .., last] = later;
    std::mem::swap(&mut middle[index / 3 % 2], last);
}

/// These ranges have 2^64 items.
fn spanned(index: usize) -> u64 {
    let mut sum = 0;
    for n in (0..=u64::MAX).step_by(usize::MAX / 5 + index % 2) {
        sum = sum * 3 + n / 7 + 1;
    }
    for n in (i64::MIN..=i64::MAX).skip(usize::MAX - index % 3) {
        sum = sum * 3 + n as u64;
    }
    sum
}

pub fn step(_: &Cell, me: &mut Results, site: &Site<Cell, Results, 1>) {
    let (index, n) = (site.index(), site.index() as i32 + site.step() as i32);
    assert!(&(n >= 0), "{n:#06x} {:>index$} {:.*}", n, 2, 0.5);
    me.diverging += diverging(n);
    me.weakened += weakened(n);
    me.matched += matched(n);
    shift(&mut me.windows, index + site.step() as usize);
    me.spanned = spanned(index);
    me.folded = LIMITS[index % 5] as i64 * const { WRAPPED as i64 + 1 };
}
