//! Every operator and method of the signed integers, on edge values and random ones.
// conformance: steps=1
use manykind::prelude::*;

type Int = i32; //~ also i8 i16 i64

pub enum Cell {
    Pair { a: Int, b: Int, n: u32 },
}

pub struct Results {
    operators: [Int; 8],
    plain: [Int; 14],
    counts: [u32; 8],
    tests: [bool; 8],
    wrapping: [Int; 12],
    saturating: [Int; 8],
    checked: [Option<Int>; 13],
    overflowing: [(Int, bool); 10],
    logs: [Option<u32>; 3],
    quotients: [Int; 10],
    flagged_quotients: [(Int, bool); 4],
    positive: [u32; 3],
    strict: [Int; 12],
    unsigned: [u64; 3],
}

const EDGE_VALUES: [Int; 8] = [0, 1, -1, 2, Int::MIN, Int::MIN + 1, Int::MAX, 10];

fn draw(at: &Place<1>, stream: u32) -> Int {
    let noise = (at.random(stream) * 16_777_216.0) as u64;
    if noise % 3 == 0 {
        EDGE_VALUES[noise as usize % 8]
    } else {
        (noise * 0x9E37_79B9_7F4A_7C15) as Int >> (noise % 7 * 5)
    }
}

pub fn init(at: &Place<1>) -> Cell {
    Cell::Pair { a: draw(at, 0), b: draw(at, 1), n: (at.random(2) * 70.0) as u32 }
}

pub fn step(cell: &Cell, out: &mut Results) {
    let &Cell::Pair { a, b, n } = cell;
    let u = b.cast_unsigned();
    out.operators = [a + b, a - b, a * b, -a, !a ^ b, a & b | 5, a << n, a >> b];
    out.plain = [
        a.abs(),
        a.signum(),
        a.pow(n),
        a.min(b),
        Int::max(a, b),
        a.clamp(-9, 100),
        a.midpoint(b),
        a.rotate_left(n),
        a.rotate_right(n),
        a.swap_bytes(),
        a.reverse_bits(),
        a.unbounded_shl(n),
        a.unbounded_shr(n),
        Int::from_be(a).to_le() ^ Int::from_le(b).to_be(),
    ];
    out.counts = [
        a.count_ones(),
        a.count_zeros(),
        a.leading_zeros(),
        a.trailing_zeros(),
        a.leading_ones(),
        a.trailing_ones(),
        Int::BITS,
        a.to_be_bytes()[0] as u32,
    ];
    out.tests = [a < b, a <= b, a > b, a >= b, a == b, a + 1 > a, a.is_positive(), a.is_negative()];
    out.wrapping = [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a.wrapping_neg(),
        a.wrapping_abs(),
        a.wrapping_pow(n),
        a.wrapping_shl(n),
        a.wrapping_shr(n),
        a.wrapping_add_unsigned(u),
        a.wrapping_sub_unsigned(u),
        Int::from_be_bytes(a.to_le_bytes()),
        Int::from_ne_bytes(b.to_ne_bytes()),
    ];
    out.saturating = [
        a.saturating_add(b),
        a.saturating_sub(b),
        a.saturating_mul(b),
        a.saturating_neg(),
        a.saturating_abs(),
        a.saturating_pow(n),
        a.saturating_add_unsigned(u),
        a.saturating_sub_unsigned(u),
    ];
    out.checked = [
        a.checked_add(b),
        a.checked_sub(b),
        a.checked_mul(b),
        a.checked_div(b),
        a.checked_rem(b),
        a.checked_div_euclid(b),
        a.checked_rem_euclid(b),
        a.checked_neg().xor(b.checked_abs()),
        a.checked_pow(n % 9),
        a.checked_shl(n),
        a.checked_shr(n),
        a.checked_isqrt(),
        a.checked_add_unsigned(u).or(a.checked_sub_unsigned(u)),
    ];
    out.overflowing = [
        a.overflowing_add(b),
        a.overflowing_sub(b),
        a.overflowing_mul(b),
        a.overflowing_neg(),
        a.overflowing_abs(),
        a.overflowing_pow(n % 9),
        a.overflowing_shl(n),
        a.overflowing_shr(n),
        a.overflowing_add_unsigned(u),
        a.overflowing_sub_unsigned(u),
    ];
    out.logs = [a.checked_ilog2(), a.checked_ilog10(), a.checked_ilog(b)];
    out.unsigned = [a.unsigned_abs() as u64, a.abs_diff(b) as u64, u as u64];
    if b != 0 {
        let safe = if b == -1 { a.max(-Int::MAX) } else { a };
        out.quotients = [
            safe / b,
            safe % b,
            safe.div_euclid(b),
            safe.rem_euclid(b),
            a.wrapping_div(b),
            a.wrapping_rem(b),
            a.wrapping_div_euclid(b),
            a.wrapping_rem_euclid(b),
            a.saturating_div(b),
            a / 7 + a % -4,
        ];
        out.flagged_quotients = [
            a.overflowing_div(b),
            a.overflowing_rem(b),
            a.overflowing_div_euclid(b),
            a.overflowing_rem_euclid(b),
        ];
    }
    if a > 0 {
        out.positive = [a.ilog2() + 100 * a.ilog10(), a.ilog(3), a.isqrt() as u32];
    }
    let (x, y) = (a % 11, b % 5 * 2 + 1);
    out.strict = [
        x.strict_add(y),
        x.strict_sub(y),
        x.strict_mul(y),
        x.strict_div(y),
        x.strict_rem(y),
        x.strict_div_euclid(y),
        x.strict_rem_euclid(y),
        x.strict_neg(),
        x.strict_abs(),
        x.strict_pow(2),
        x.strict_shl(n % 8) ^ x.strict_shr(n % 8),
        x.strict_add_unsigned(u % 9).strict_sub_unsigned(3),
    ];
}
