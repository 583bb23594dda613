//! Every operator and method of the unsigned integers, on edge values and random ones.
// conformance: steps=1
use manykind::prelude::*;

type Int = u32; //~ also u8 u16 usize

pub enum Cell {
    Pair(Int, Int, u32),
}

pub struct Results {
    assigned: [Int; 10],
    plain: [Int; 13],
    counts: [u32; 6],
    tests: [bool; 5],
    wrapping: [Int; 9],
    saturating: [Int; 6],
    checked: [Option<Int>; 14],
    overflowing: [(Int, bool); 11],
    logs: [Option<u32>; 3],
    quotients: [Int; 9],
    wide: [(Int, Int); 2],
    gap: Option<i64>,
}

const EDGE_VALUES: [Int; 6] = [0, 1, 2, Int::MAX, Int::MAX / 2 + 1, Int::MIN + 100];

fn draw(at: &Place<1>, stream: u32) -> Int {
    let noise = (at.random(stream) * 16_777_216.0) as u64;
    if noise % 3 == 0 {
        EDGE_VALUES[noise as usize / 3 % 6]
    } else {
        (noise * 0x9E37_79B9_7F4A_7C15) as Int >> (noise % 7 * 5)
    }
}

pub fn init(at: &Place<1>) -> Cell {
    Cell::Pair(draw(at, 0), draw(at, 1), (at.random(2) * 70.0) as u32)
}

pub fn step(&Cell::Pair(a, b, n): &Cell, out: &mut Results) {
    let (s, carry) = (b.cast_signed(), n % 2 == 1);
    out.assigned = [a; 10];
    out.assigned[0] += b;
    out.assigned[1] -= b;
    out.assigned[2] *= b;
    out.assigned[3] /= b | 1;
    out.assigned[4] %= b.max(1);
    out.assigned[5] &= !b;
    out.assigned[6] |= b;
    out.assigned[7] ^= b;
    out.assigned[8] <<= n;
    out.assigned[9] >>= s;
    out.plain = [
        (a + b) / 2,
        (a * b) >> 3,
        a.pow(n),
        a.abs_diff(b),
        a.midpoint(b),
        a.isqrt(),
        (a / 2).next_power_of_two(),
        a.rotate_left(n),
        a.rotate_right(n),
        a.swap_bytes() ^ b.reverse_bits(),
        a.unbounded_shl(n),
        a.unbounded_shr(n),
        Int::from_le_bytes(a.clamp(3, 200).to_be_bytes()),
    ];
    out.counts = [
        a.count_ones(),
        a.count_zeros(),
        a.leading_zeros(),
        a.trailing_zeros(),
        a.leading_ones(),
        a.trailing_ones(),
    ];
    out.tests = [a < b, a - b >= a, !a > b, a.is_power_of_two(), a.is_multiple_of(b)];
    out.wrapping = [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a.wrapping_neg(),
        a.wrapping_pow(n),
        a.wrapping_shl(n),
        a.wrapping_shr(n),
        a.wrapping_add_signed(s),
        a.wrapping_sub_signed(s),
    ];
    out.saturating = [
        a.saturating_add(b),
        a.saturating_sub(b),
        a.saturating_mul(b),
        a.saturating_pow(n),
        a.saturating_add_signed(s),
        a.saturating_sub_signed(s),
    ];
    out.checked = [
        a.checked_add(b),
        a.checked_sub(b),
        a.checked_mul(b),
        a.checked_div(b),
        a.checked_rem(b),
        a.checked_div_euclid(b).and(a.checked_rem_euclid(b)),
        a.checked_neg(),
        a.checked_pow(n % 9),
        a.checked_shl(n),
        a.checked_shr(n),
        a.checked_add_signed(s),
        a.checked_sub_signed(s),
        a.checked_next_power_of_two(),
        a.checked_next_multiple_of(b),
    ];
    out.overflowing = [
        a.overflowing_add(b),
        a.overflowing_sub(b),
        a.overflowing_mul(b),
        a.overflowing_neg(),
        a.overflowing_pow(n % 9),
        a.overflowing_shl(n),
        a.overflowing_shr(n),
        a.overflowing_add_signed(s),
        a.overflowing_sub_signed(s),
        a.carrying_add(b, carry),
        a.borrowing_sub(b, carry),
    ];
    out.logs = [a.checked_ilog2(), a.checked_ilog10(), a.checked_ilog(b)];
    out.wide = [a.carrying_mul(b, 7), a.carrying_mul_add(b, a, b)];
    if let Some(gap) = a.checked_signed_diff(b) {
        out.gap = Some(gap as i64);
    }
    if b > 0 {
        out.quotients = [
            a / b,
            a % b,
            a.div_euclid(b),
            a.rem_euclid(b),
            a.div_ceil(b),
            (a / 2).next_multiple_of(b / 2 + 1),
            a.wrapping_div(b) + a.wrapping_rem(b),
            a.saturating_div(b),
            (b.ilog2() + b.ilog10() + b.ilog(5)) as Int,
        ];
    }
}
