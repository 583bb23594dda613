// Arithmetic that says what to do on overflow. Each family comes from the `overflowing_` form.

const fn checked<T>((value, overflowed): (T, bool)) -> Option<T> { (!overflowed).then_some(value) }
const fn saturated<T>((value, overflowed): (T, bool), upwards: bool) -> T {
    let limit = if upwards { T::MAX } else { T::MIN };
    if overflowed { limit } else { value }
}
const fn strict<T>((value, overflowed): (T, bool)) -> T {
    assert!(!overflowed, "strict arithmetic overflowed");
    value
}

impl<T: Integer> T {
    pub const fn overflowing_add(self, rhs: T) -> (T, bool) { (self + rhs, (self + rhs < self) != (rhs < 0)) }
    pub const fn overflowing_sub(self, rhs: T) -> (T, bool) { (self - rhs, (self < self - rhs) != (rhs < 0)) }
    pub const fn overflowing_neg(self) -> (T, bool) { T::overflowing_sub(0, self) }
    pub const fn overflowing_shl(self, rhs: u32) -> (T, bool) { (self << rhs, rhs >= T::BITS) }
    pub const fn overflowing_shr(self, rhs: u32) -> (T, bool) { (self >> rhs, rhs >= T::BITS) }
    pub const fn overflowing_mul(self, rhs: T) -> (T, bool) {
        let product = self * rhs;
        if T::BITS < 64 { return (product, self as i64 * rhs as i64 != product as i64); }
        (product, self != 0 && product.overflowing_div(self) != (rhs, false))
    }
    pub const fn overflowing_pow(self, rhs: u32) -> (T, bool) {
        let (mut square, mut left, mut product): ((T, bool), u32, (T, bool)) = ((self, false), rhs, (1, false));
        while left != 0 {
            if left & 1 == 1 {
                let (next, overflowed) = product.0.overflowing_mul(square.0);
                product = (next, overflowed | product.1 | square.1);
            }
            let (next, overflowed) = square.0.overflowing_mul(square.0);
            square = (next, overflowed | square.1);
            left >>= 1;
        }
        product
    }

    /// `MIN / -1` overflows to `MIN / 1`.
    const fn safe_divisor(self, rhs: T) -> (T, bool) {
        let overflows = T::IS_SIGNED & (self == T::MIN) & (rhs == T::MINUS_ONE);
        (if overflows { 1 } else { rhs }, overflows)
    }
    pub const fn overflowing_div(self, rhs: T) -> (T, bool) { let (rhs, flag) = self.safe_divisor(rhs); (self / rhs, flag) }
    pub const fn overflowing_rem(self, rhs: T) -> (T, bool) { let (rhs, flag) = self.safe_divisor(rhs); (self % rhs, flag) }
    pub const fn overflowing_div_euclid(self, rhs: T) -> (T, bool) { let (rhs, flag) = self.safe_divisor(rhs); (self.div_euclid(rhs), flag) }
    pub const fn overflowing_rem_euclid(self, rhs: T) -> (T, bool) { let (rhs, flag) = self.safe_divisor(rhs); (self.rem_euclid(rhs), flag) }

    pub const fn wrapping_add(self, rhs: T) -> T { self.overflowing_add(rhs).0 }
    pub const fn wrapping_sub(self, rhs: T) -> T { self.overflowing_sub(rhs).0 }
    pub const fn wrapping_mul(self, rhs: T) -> T { self.overflowing_mul(rhs).0 }
    pub const fn wrapping_div(self, rhs: T) -> T { self.overflowing_div(rhs).0 }
    pub const fn wrapping_rem(self, rhs: T) -> T { self.overflowing_rem(rhs).0 }
    pub const fn wrapping_div_euclid(self, rhs: T) -> T { self.overflowing_div_euclid(rhs).0 }
    pub const fn wrapping_rem_euclid(self, rhs: T) -> T { self.overflowing_rem_euclid(rhs).0 }
    pub const fn wrapping_neg(self) -> T { self.overflowing_neg().0 }
    pub const fn wrapping_shl(self, rhs: u32) -> T { self.overflowing_shl(rhs).0 }
    pub const fn wrapping_shr(self, rhs: u32) -> T { self.overflowing_shr(rhs).0 }
    pub const fn wrapping_pow(self, rhs: u32) -> T { self.overflowing_pow(rhs).0 }

    pub const fn checked_add(self, rhs: T) -> Option<T> { checked(self.overflowing_add(rhs)) }
    pub const fn checked_sub(self, rhs: T) -> Option<T> { checked(self.overflowing_sub(rhs)) }
    pub const fn checked_mul(self, rhs: T) -> Option<T> { checked(self.overflowing_mul(rhs)) }
    pub const fn checked_div(self, rhs: T) -> Option<T> { if rhs == 0 { None } else { checked(self.overflowing_div(rhs)) } }
    pub const fn checked_rem(self, rhs: T) -> Option<T> { if rhs == 0 { None } else { checked(self.overflowing_rem(rhs)) } }
    pub const fn checked_div_euclid(self, rhs: T) -> Option<T> { if rhs == 0 { None } else { checked(self.overflowing_div_euclid(rhs)) } }
    pub const fn checked_rem_euclid(self, rhs: T) -> Option<T> { if rhs == 0 { None } else { checked(self.overflowing_rem_euclid(rhs)) } }
    pub const fn checked_neg(self) -> Option<T> { checked(self.overflowing_neg()) }
    pub const fn checked_shl(self, rhs: u32) -> Option<T> { checked(self.overflowing_shl(rhs)) }
    pub const fn checked_shr(self, rhs: u32) -> Option<T> { checked(self.overflowing_shr(rhs)) }
    pub const fn checked_pow(self, rhs: u32) -> Option<T> { checked(self.overflowing_pow(rhs)) }

    pub const fn strict_add(self, rhs: T) -> T { strict(self.overflowing_add(rhs)) }
    pub const fn strict_sub(self, rhs: T) -> T { strict(self.overflowing_sub(rhs)) }
    pub const fn strict_mul(self, rhs: T) -> T { strict(self.overflowing_mul(rhs)) }
    pub const fn strict_div(self, rhs: T) -> T { strict(self.overflowing_div(rhs)) }
    pub const fn strict_rem(self, rhs: T) -> T { strict(self.overflowing_rem(rhs)) }
    pub const fn strict_div_euclid(self, rhs: T) -> T { strict(self.overflowing_div_euclid(rhs)) }
    pub const fn strict_rem_euclid(self, rhs: T) -> T { strict(self.overflowing_rem_euclid(rhs)) }
    pub const fn strict_neg(self) -> T { strict(self.overflowing_neg()) }
    pub const fn strict_shl(self, rhs: u32) -> T { strict(self.overflowing_shl(rhs)) }
    pub const fn strict_shr(self, rhs: u32) -> T { strict(self.overflowing_shr(rhs)) }
    pub const fn strict_pow(self, rhs: u32) -> T { strict(self.overflowing_pow(rhs)) }

    pub const fn saturating_add(self, rhs: T) -> T { saturated(self.overflowing_add(rhs), rhs >= 0) }
    pub const fn saturating_sub(self, rhs: T) -> T { saturated(self.overflowing_sub(rhs), rhs < 0) }
    pub const fn saturating_mul(self, rhs: T) -> T { saturated(self.overflowing_mul(rhs), (self < 0) == (rhs < 0)) }
    pub const fn saturating_div(self, rhs: T) -> T { saturated(self.overflowing_div(rhs), true) }
    pub const fn saturating_pow(self, rhs: u32) -> T { saturated(self.overflowing_pow(rhs), (self >= 0) | (rhs & 1 == 0)) }
}

impl<T: Signed> T {
    pub const fn overflowing_abs(self) -> (T, bool) { (self.abs(), self == T::MIN) }
    pub const fn overflowing_add_unsigned(self, rhs: UnsignedOf<T>) -> (T, bool) { (self + rhs as T, self + (rhs as T) < self) }
    pub const fn overflowing_sub_unsigned(self, rhs: UnsignedOf<T>) -> (T, bool) { (self - rhs as T, self < self - rhs as T) }

    pub const fn wrapping_abs(self) -> T { self.overflowing_abs().0 }
    pub const fn wrapping_add_unsigned(self, rhs: UnsignedOf<T>) -> T { self.overflowing_add_unsigned(rhs).0 }
    pub const fn wrapping_sub_unsigned(self, rhs: UnsignedOf<T>) -> T { self.overflowing_sub_unsigned(rhs).0 }

    pub const fn checked_abs(self) -> Option<T> { checked(self.overflowing_abs()) }
    pub const fn checked_add_unsigned(self, rhs: UnsignedOf<T>) -> Option<T> { checked(self.overflowing_add_unsigned(rhs)) }
    pub const fn checked_sub_unsigned(self, rhs: UnsignedOf<T>) -> Option<T> { checked(self.overflowing_sub_unsigned(rhs)) }

    pub const fn strict_abs(self) -> T { strict(self.overflowing_abs()) }
    pub const fn strict_add_unsigned(self, rhs: UnsignedOf<T>) -> T { strict(self.overflowing_add_unsigned(rhs)) }
    pub const fn strict_sub_unsigned(self, rhs: UnsignedOf<T>) -> T { strict(self.overflowing_sub_unsigned(rhs)) }

    pub const fn saturating_abs(self) -> T { saturated(self.overflowing_abs(), true) }
    pub const fn saturating_neg(self) -> T { saturated(self.overflowing_neg(), true) }
    pub const fn saturating_add_unsigned(self, rhs: UnsignedOf<T>) -> T { saturated(self.overflowing_add_unsigned(rhs), true) }
    pub const fn saturating_sub_unsigned(self, rhs: UnsignedOf<T>) -> T { saturated(self.overflowing_sub_unsigned(rhs), false) }
}

impl<T: Unsigned> T {
    pub const fn overflowing_add_signed(self, rhs: SignedOf<T>) -> (T, bool) { (self + rhs as T, (self + (rhs as T) < self) != (rhs < 0)) }
    pub const fn overflowing_sub_signed(self, rhs: SignedOf<T>) -> (T, bool) { (self - rhs as T, (self < self - rhs as T) != (rhs < 0)) }

    pub const fn wrapping_add_signed(self, rhs: SignedOf<T>) -> T { self.overflowing_add_signed(rhs).0 }
    pub const fn wrapping_sub_signed(self, rhs: SignedOf<T>) -> T { self.overflowing_sub_signed(rhs).0 }

    pub const fn checked_add_signed(self, rhs: SignedOf<T>) -> Option<T> { checked(self.overflowing_add_signed(rhs)) }
    pub const fn checked_sub_signed(self, rhs: SignedOf<T>) -> Option<T> { checked(self.overflowing_sub_signed(rhs)) }

    pub const fn strict_add_signed(self, rhs: SignedOf<T>) -> T { strict(self.overflowing_add_signed(rhs)) }
    pub const fn strict_sub_signed(self, rhs: SignedOf<T>) -> T { strict(self.overflowing_sub_signed(rhs)) }

    pub const fn saturating_add_signed(self, rhs: SignedOf<T>) -> T { saturated(self.overflowing_add_signed(rhs), rhs >= 0) }
    pub const fn saturating_sub_signed(self, rhs: SignedOf<T>) -> T { saturated(self.overflowing_sub_signed(rhs), rhs < 0) }
    pub const fn checked_signed_diff(self, rhs: T) -> Option<SignedOf<T>> {
        let difference = (self - rhs).cast_signed();
        ((self < rhs) == (difference < 0)).then_some(difference)
    }

    pub const fn carrying_add(self, rhs: T, carry: bool) -> (T, bool) {
        let (sum, first) = self.overflowing_add(rhs);
        let (sum, second) = sum.overflowing_add(carry as T);
        (sum, first | second)
    }
    pub const fn borrowing_sub(self, rhs: T, borrow: bool) -> (T, bool) {
        let (difference, first) = self.overflowing_sub(rhs);
        let (difference, second) = difference.overflowing_sub(borrow as T);
        (difference, first | second)
    }
    pub const fn carrying_mul(self, rhs: T, carry: T) -> (T, T) { self.carrying_mul_add(rhs, carry, 0) }
    pub const fn carrying_mul_add(self, rhs: T, carry: T, addend: T) -> (T, T) {
        // Long multiplication, in halves.
        let (half, low) = (T::BITS / 2, T::MAX >> (T::BITS / 2));
        let upper = (self >> half) * (rhs & low) + ((self & low) * (rhs & low) >> half);
        let lower = (self & low) * (rhs >> half) + (upper & low);
        let high = (self >> half) * (rhs >> half) + (upper >> half) + (lower >> half);
        let (sum, first) = (self * rhs).overflowing_add(carry);
        let (sum, second) = sum.overflowing_add(addend);
        (sum, high + first as T + second as T)
    }
}
