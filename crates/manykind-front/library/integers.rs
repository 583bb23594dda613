// The methods and constants of the integers, apart from those about overflow.

impl<T: Integer> T {
    const IS_SIGNED: bool = (!0 as T) < 0;
    const MINUS_ONE: T = !0;
    pub const BITS: u32 = bits_of::<T>();
    pub const MIN: T = if T::IS_SIGNED { 1 << (T::BITS - 1) } else { 0 };
    pub const MAX: T = !T::MIN;
    pub const fn min_value() -> T { T::MIN }
    pub const fn max_value() -> T { T::MAX }

    const fn bits(self) -> UnsignedOf<T> { self as UnsignedOf<T> }
    pub const fn count_ones(self) -> u32 { ones_in(self.bits()) as u32 }
    pub const fn count_zeros(self) -> u32 { (!self).count_ones() }
    pub const fn leading_zeros(self) -> u32 { zeros_above(self.bits()) as u32 }
    pub const fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    pub const fn trailing_zeros(self) -> u32 { (!self & (self - 1)).count_ones() }
    pub const fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
    pub const fn rotate_left(self, count: u32) -> T { (self.bits() << count | self.bits() >> (0 - count)) as T }
    pub const fn rotate_right(self, count: u32) -> T { self.rotate_left(0 - count) }
    pub const fn unbounded_shl(self, count: u32) -> T { if count < T::BITS { self << count } else { 0 } }
    pub const fn unbounded_shr(self, count: u32) -> T { if count < T::BITS { self >> count } else { self >> (T::BITS - 1) >> 1 } }

    pub const fn reverse_bits(self) -> T {
        let mut bits = self.swap_bytes().bits();
        for (shift, low) in [(4, 0x0f0f_0f0f_0f0f_0f0f_u64), (2, 0x3333_3333_3333_3333), (1, 0x5555_5555_5555_5555)] {
            let low = low as UnsignedOf<T>;
            bits = (bits & low) << shift | bits >> shift & low;
        }
        bits as T
    }
    pub const fn swap_bytes(self) -> T { T::from_be_bytes(self.to_le_bytes()) }
    pub const fn to_le(self) -> T { self }
    pub const fn to_be(self) -> T { self.swap_bytes() }
    pub const fn from_le(value: T) -> T { value }
    pub const fn from_be(value: T) -> T { value.swap_bytes() }
    pub const fn to_ne_bytes(self) -> BytesOf<T> { self.to_le_bytes() }
    pub const fn to_be_bytes(self) -> BytesOf<T> { self.swap_bytes().to_le_bytes() }
    pub const fn to_le_bytes(self) -> BytesOf<T> {
        let mut bytes: BytesOf<T> = Default::default();
        for (position, byte) in bytes.iter_mut().enumerate() { *byte = (self >> (8 * position)) as u8; }
        bytes
    }
    pub const fn from_ne_bytes(bytes: BytesOf<T>) -> T { T::from_le_bytes(bytes) }
    pub const fn from_le_bytes(bytes: BytesOf<T>) -> T { T::from_be_bytes(bytes).swap_bytes() }
    pub const fn from_be_bytes(bytes: BytesOf<T>) -> T {
        let mut value = 0_u64;
        for byte in bytes { value = value << 8 | byte as u64; }
        value as T
    }

    pub const fn abs_diff(self, other: T) -> UnsignedOf<T> { if self < other { other - self } else { self - other }.bits() }
    pub const fn midpoint(self, other: T) -> T {
        let floor = ((self ^ other) >> 1) + (self & other);
        if floor < 0 { floor + ((self ^ other) & 1) } else { floor }
    }
    pub const fn div_euclid(self, divisor: T) -> T {
        let quotient = self / divisor;
        let adjusted = if divisor > 0 { quotient - 1 } else { quotient + 1 };
        if self % divisor < 0 { adjusted } else { quotient }
    }
    pub const fn rem_euclid(self, divisor: T) -> T {
        let remainder = self % divisor;
        let adjusted = if divisor > 0 { remainder + divisor } else { remainder - divisor };
        if remainder < 0 { adjusted } else { remainder }
    }

    pub const fn pow(self, exponent: u32) -> T { self.overflowing_pow(exponent).0 }
    pub const fn isqrt(self) -> T {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        // The float's root is at most one off, and only for numbers that a float cannot hold.
        let (value, guess) = (self as u64, ((self as f64).sqrt() as u64).min(0xffff_ffff));
        (guess - (guess * guess > value) as u64) as T
    }
    pub const fn ilog2(self) -> u32 { self.checked_ilog2().expect("argument of integer logarithm must be positive") }
    pub const fn ilog10(self) -> u32 { self.ilog(10) }
    pub const fn ilog(self, base: T) -> u32 {
        assert!(base >= 2, "base of integer logarithm must be at least 2");
        self.checked_ilog(base).expect("argument of integer logarithm must be positive")
    }
    pub const fn checked_ilog2(self) -> Option<u32> { (self > 0).then_some(T::BITS - 1 - self.leading_zeros()) }
    pub const fn checked_ilog10(self) -> Option<u32> { self.checked_ilog(10) }
    pub const fn checked_ilog(self, base: T) -> Option<u32> {
        if self <= 0 || base < 2 { return None; }
        let (mut left, mut count) = (self, 0);
        while left >= base {
            left /= base;
            count += 1;
        }
        Some(count)
    }
}

impl<T: Signed> T {
    pub const fn abs(self) -> T { if self < 0 { -self } else { self } }
    pub const fn unsigned_abs(self) -> UnsignedOf<T> { self.abs().bits() }
    pub const fn cast_unsigned(self) -> UnsignedOf<T> { self.bits() }
    pub const fn signum(self) -> T { (self > 0) as T - (self < 0) as T }
    pub const fn is_positive(self) -> bool { self > 0 }
    pub const fn is_negative(self) -> bool { self < 0 }
    pub const fn checked_isqrt(self) -> Option<T> { if self < 0 { None } else { Some(self.isqrt()) } }
}

impl<T: Unsigned> T {
    pub const fn cast_signed(self) -> SignedOf<T> { self as SignedOf<T> }
    pub const fn div_ceil(self, divisor: T) -> T { self / divisor + (self % divisor != 0) as T }
    pub const fn is_multiple_of(self, divisor: T) -> bool { if divisor == 0 { self == 0 } else { self % divisor == 0 } }
    pub const fn next_multiple_of(self, divisor: T) -> T { self + (divisor - self % divisor) % divisor }
    pub const fn checked_next_multiple_of(self, divisor: T) -> Option<T> {
        self.checked_add((divisor - self.checked_rem(divisor)?) % divisor)
    }
    pub const fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
    pub const fn next_power_of_two(self) -> T { if self <= 1 { 1 } else { (T::MAX >> (self - 1).leading_zeros()) + 1 } }
    pub const fn checked_next_power_of_two(self) -> Option<T> {
        let power = self.next_power_of_two();
        (power != 0).then_some(power)
    }
}
