//! Random numbers that depend only on where and when they are drawn.
//!
//! The compiler's `library/random.rs` has the same operations in the same order, so the two give the same bits.

use std::f64::consts::{LN_2, PI};

/// Philox4x32-10 (Salmon and others, 2011).
pub fn philox(seed: u64, mut counter: [u32; 4]) -> [u32; 4] {
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..10 {
        let first = u64::from(counter[0]) * 0xD251_1F53;
        let second = u64::from(counter[2]) * 0xCD9E_8D57;
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

/// `f32` or `f64`.
pub trait Float {
    /// The 32-bit words in its width.
    const WORDS: u32;
    fn uniform(bits: u64) -> Self;
    /// Box and Muller's method, with series in place of the platform's `ln` and `sin`.
    fn normal(size: u64, turn: u64) -> Self;
}

macro_rules! float {
    ($ty:ty, $unsigned:ty, $signed:ty, $log_terms:literal, $sine_terms:literal) => {
        impl Float for $ty {
            const WORDS: u32 = <$unsigned>::BITS / 32;

            fn uniform(bits: u64) -> Self {
                (bits >> (<$unsigned>::BITS - Self::MANTISSA_DIGITS)) as Self * (Self::EPSILON / 2.0)
            }

            fn normal(size: u64, turn: u64) -> Self {
                let (size, unit) = (size as $unsigned | 1, 1.0 / <$unsigned>::MAX as Self);
                let fraction = (size << size.leading_zeros()) as Self * unit;
                let s = (1.0 - fraction) / (1.0 + fraction);
                let series =
                    (0..$log_terms).rev().fold(0.0, |sum, k| sum * (s * s) + 2.0 / (2 * k + 1) as Self);
                let minus_log = size.leading_zeros() as Self * LN_2 as Self + s * series;
                let angle = turn as $signed as Self * (unit * PI as Self);
                let term =
                    |sine: Self, k: i32| 1.0 - sine * (angle * angle) * (1.0 / (2 * k * (2 * k + 1)) as Self);
                (2.0 * minus_log).sqrt() * (angle * (1..$sine_terms).rev().fold(1.0, term))
            }
        }
    };
}

float!(f32, u32, i32, 7, 7);
float!(f64, u64, i64, 17, 11);

#[cfg(test)]
mod tests {
    use super::*;

    /// The known answers of Random123's `kat_vectors`.
    #[test]
    fn it_is_philox() {
        assert_eq!(philox(0, [0; 4]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(philox(u64::MAX, [u32::MAX; 4])[0], 0x408f_276d);
        let digits_of_pi = [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344];
        assert_eq!(philox(0x299f_31d0_a409_3822, digits_of_pi)[0], 0xd16c_fe09);
    }

    #[test]
    fn uniform_stops_short_of_one_and_has_every_bit() {
        assert_eq!(<f32 as Float>::uniform(u32::MAX.into()), 1f32.next_down());
        assert_eq!(<f64 as Float>::uniform(u64::MAX), 1f64.next_down());
        assert_eq!(<f64 as Float>::uniform(1 << 11), f64::EPSILON / 2.0);
    }

    #[test]
    fn normal_follows_box_and_muller() {
        for counter in 0..10_000 {
            let [a, b, c, d] = philox(7, [counter, 0, 0, 0]).map(u64::from);
            let (size, turn) = ((a << 32 | b) >> (counter % 64), c << 32 | d);
            let exact = |size: f64, turn: f64| (-2.0 * size.ln()).sqrt() * (PI * turn).sin();
            let wide = exact((size | 1) as f64 / 2f64.powi(64), turn as i64 as f64 / 2f64.powi(64));
            assert!((<f64 as Float>::normal(size, turn) - wide).abs() < 1e-13, "{size} {turn}");
            let narrow = exact((a | 1) as f64 / 2f64.powi(32), f64::from(c as i32) / 2f64.powi(32));
            assert!((f64::from(<f32 as Float>::normal(a, c)) - narrow).abs() < 1e-5, "{a} {c}");
        }
    }
}
