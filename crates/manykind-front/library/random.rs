// Fresh random numbers. `manykind::prelude` has the same operations in the same order, so the two give the same bits.

/// Claims this many words of the element's sequence, from a multiple of that number, and gives the place of the first.
#[intrinsic] fn claim_words(count: u32) -> u32 {}
#[intrinsic] fn random_word(block: u32, word: u32) -> u32 {}

/// `N` numbers with the width of `T`.
fn random_bits<T, const N: usize>() -> [UnsignedOf<T>; N] {
    let width = bits_of::<T>() / 32;
    let first = claim_words(N as u32 * width);
    let word = |n: u32| random_word(first >> 2, (first & 3) + n) as u64;
    array::from_fn(|n| {
        let n = n as u32 * width;
        (if width == 1 { word(n) } else { word(n) << 32 | word(n + 1) }) as UnsignedOf<T>
    })
}

fn draw_uniform<T>() -> T {
    let [bits] = random_bits::<T, 1>();
    (bits >> (bits_of::<T>() - T::MANTISSA_DIGITS)) as SignedOf<T> as T * (T::EPSILON / 2.0)
}

fn draw_normal<T>() -> T {
    let [size, turn] = random_bits::<T, 2>();
    let (is_single, unit) = (bits_of::<T>() == 32, 1.0 / UnsignedOf::<T>::MAX as T);
    let halvings = (size | 1).leading_zeros();
    let fraction = ((size | 1) << halvings) as T * unit;
    let s = (1.0 - fraction) / (1.0 + fraction);
    let mut series: T = 0.0;
    for k in (0..if is_single { 7 } else { 17 }).rev() {
        series = series * (s * s) + 2.0 / (2 * k + 1) as T;
    }
    let minus_log = halvings as T * double_constants::LN_2 as T + s * series;
    let angle = turn as SignedOf<T> as T * (unit * double_constants::PI as T);
    let mut sine: T = 1.0;
    for k in (1..if is_single { 7 } else { 11 }).rev() {
        sine = 1.0 - sine * (angle * angle) * (1.0 / (2 * k * (2 * k + 1)) as T);
    }
    (2.0 * minus_log).sqrt() * (angle * sine)
}
