//! What all elements add to, and control functions read. No order of additions changes a bit.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a control function may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Ends the run here, as a success.
    Stop,
}

/// A value that threads can change through a shared reference.
#[derive(Debug, Default)]
struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Clone> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.lock().clone()))
    }
}

/// A sum of floats is exact, and is rounded once, when it is taken. A sum of integers wraps.
#[derive(Clone, Debug, Default)]
pub struct Sum<T: Number>(Shared<T::Sum>);

impl<T: Number> Sum<T> {
    pub fn add(&self, x: T) {
        x.add_to(&mut self.0.lock());
    }

    /// It also empties it.
    pub fn take(&mut self) -> T {
        T::from_sum(std::mem::take(&mut self.0.lock()))
    }
}

macro_rules! extreme {
    ($name:ident, $wins:ident, $about:literal) => {
        #[doc = $about]
        #[derive(Clone, Debug, Default)]
        pub struct $name<T: Number>(Shared<Option<T>>);

        impl<T: Number> $name<T> {
            pub fn add(&self, x: T) {
                let mut best = self.0.lock();
                if best.is_none_or(|best| !best.is_nan() && (x.is_nan() || x.order(best).$wins())) {
                    *best = Some(x);
                }
            }

            /// It also empties it. `None` if nothing has been added since.
            pub fn take(&mut self) -> Option<T> {
                self.0.lock().take()
            }
        }
    };
}

extreme!(Max, is_gt, "The greatest value added, or NaN if any was. -0 is less than +0.");
extreme!(Min, is_lt, "The least value added, or NaN if any was. -0 is less than +0.");

/// A mesh of sums, for tallies and deposits. Each counts whole quanta.
#[derive(Clone, Debug)]
pub struct Bins<const D: usize> {
    shape: [usize; D],
    quantum: f64,
    counts: Shared<Vec<i128>>,
}

impl<const D: usize> Bins<D> {
    #[track_caller]
    pub fn new(shape: [usize; D], quantum: f64) -> Self {
        assert!(
            quantum > 0.0 && quantum.is_finite(),
            "the quantum of `Bins` must be positive and finite, but is {quantum}"
        );
        Self { shape, quantum, counts: Shared(Mutex::new(vec![0; shape.iter().product()])) }
    }

    #[track_caller]
    fn row(&self, bin: [usize; D]) -> usize {
        let mut row = 0;
        for (axis, (len, index)) in self.shape.into_iter().zip(bin).enumerate() {
            assert!(index < len, "bin out of bounds: axis {axis} has {len} bins but the index is {index}");
            row = row * len + index;
        }
        row
    }

    /// `x` is rounded to the nearest multiple of the quantum. It panics on NaN, on 2^63 quanta or more, and on a bad bin.
    #[track_caller]
    pub fn add(&self, bin: [usize; D], x: f64) {
        let (row, quantum) = (self.row(bin), self.quantum);
        let count = (x / quantum).round_ties_even();
        assert!(
            count.abs() < i64::MAX as f64,
            "cannot add {x:e} to a bin: it must be a number of fewer than 2^63 quanta of {quantum:e}"
        );
        self.counts.lock()[row] += count as i128;
    }

    #[track_caller]
    pub fn get(&self, bin: [usize; D]) -> f64 {
        let row = self.row(bin);
        let count = self.counts.lock()[row];
        let low = count as i64;
        ((count - i128::from(low)) as f64 + low as f64) * self.quantum
    }

    pub fn clear(&mut self) {
        self.counts.lock().fill(0);
    }

    pub fn shape(&self) -> [usize; D] {
        self.shape
    }
}

/// An integer or a float.
pub trait Number: Copy + Default {
    type Sum: Clone + Default + std::fmt::Debug + Send;
    fn add_to(self, sum: &mut Self::Sum);
    fn from_sum(sum: Self::Sum) -> Self;
    fn order(self, other: Self) -> std::cmp::Ordering;
    fn is_nan(self) -> bool;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Number for $ty {
            type Sum = Self;
            fn add_to(self, sum: &mut Self) {
                *sum = sum.wrapping_add(self);
            }
            fn from_sum(sum: Self) -> Self {
                sum
            }
            fn order(self, other: Self) -> std::cmp::Ordering {
                self.cmp(&other)
            }
            fn is_nan(self) -> bool {
                false
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Number for $ty {
            type Sum = Exact;
            fn add_to(self, sum: &mut Exact) {
                sum.add(self.into());
            }
            fn from_sum(sum: Exact) -> Self {
                sum.rounded(|leading| (leading as Self).into()) as Self
            }
            fn order(self, other: Self) -> std::cmp::Ordering {
                self.total_cmp(&other)
            }
            fn is_nan(self) -> bool {
                self.is_nan()
            }
        }
    )*};
}

floats!(f32, f64);

const LIMBS: usize = 35;

/// A long integer in two's complement, whose unit is the least subnormal `f64`, and the sum of what is not finite.
#[derive(Clone, Debug)]
pub struct Exact {
    limbs: [u64; LIMBS],
    not_finite: f64,
}

impl Default for Exact {
    fn default() -> Self {
        Self { limbs: [0; LIMBS], not_finite: 0.0 }
    }
}

impl Exact {
    fn add(&mut self, x: f64) {
        if !x.is_finite() {
            self.not_finite += x;
            return;
        }
        let place = (x.abs().to_bits() >> 52).saturating_sub(1);
        let mut rest = (i128::from(x.abs().to_bits() - (place << 52)) << (place % 64)) * x.signum() as i128;
        for limb in &mut self.limbs[place as usize / 64..] {
            rest += i128::from(*limb);
            (*limb, rest) = (rest as u64, rest >> 64);
        }
    }

    /// `round` gives the nearest float of the wanted type.
    fn rounded(mut self, round: fn(u128) -> f64) -> f64 {
        if self.not_finite != 0.0 {
            return self.not_finite;
        }
        let sign = if self.limbs[LIMBS - 1] >> 63 == 1 { -1.0 } else { 1.0 };
        if sign < 0.0 {
            let first = self.limbs.iter().position(|&limb| limb != 0).unwrap_or(0);
            self.limbs[first] -= 1;
            self.limbs[first..].iter_mut().for_each(|limb| *limb = !*limb);
        }
        let low = self.limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0).saturating_sub(1);
        let leading = u128::from(self.limbs[low + 1]) << 64 | u128::from(self.limbs[low]);
        // All lower bits can only break a tie. The spare bit keeps an `f32` from overflowing.
        let spare = u32::from(leading.leading_zeros() == 0);
        let is_inexact = leading & u128::from(spare) != 0 || self.limbs[..low].iter().any(|&limb| limb != 0);
        let half = f64::from_bits((1023 + 32 * low as u64 - 537) << 52);
        sign * round(leading >> spare | u128::from(is_inexact)) * f64::from(1 + spare) * half * half
    }
}
