//! Flattens tables and totals, which only parameters and totals hold. They are never zeroed or copied.

use manykind::prelude::{Bins, Flow, Max, Min, Sum};

use crate::{Data, Table};

/// What a control function returns.
pub trait Outcome {
    fn is_stop(&self) -> bool;
}

impl Outcome for () {
    fn is_stop(&self) -> bool {
        false
    }
}

impl Outcome for Flow {
    fn is_stop(&self) -> bool {
        *self == Flow::Stop
    }
}

/// Adds a flat column for each leaf of `value`, named as in a result: `prefix`, and then its path or else `whole`.
pub fn push_global<T: Data>(value: &T, prefix: &str, whole: &str, table: &mut Table) {
    table.cursor = table.start_globals(prefix);
    T::declare(if T::HAS_FIELDS { "" } else { whole }, &[], table);
    T::push(Some(value), table);
}

/// `$values` gives the values of `$own`, each of which is a `$item`.
macro_rules! flattened {
    ([$($parameters:tt)*] $ty:ty, $item:ty, |$own:ident| $values:expr) => {
        impl<$($parameters)*> Data for $ty {
            fn zero() -> Self {
                unreachable!("no element has one")
            }
            fn copy(&self) -> Self {
                unreachable!("no element has one")
            }
            fn columns() -> usize {
                <$item>::columns()
            }
            fn declare(name: &str, axes: &[usize], table: &mut Table) {
                <$item>::declare(name, axes, table);
            }
            fn push(value: Option<&Self>, table: &mut Table) {
                let first = table.cursor;
                for item in value.into_iter().flat_map(|$own| $values) {
                    table.cursor = first;
                    <$item>::push(Some(&item), table);
                }
                table.cursor = first + Self::columns();
            }
        }
    };
}

macro_rules! totals {
    ($($ty:ty: $least:expr, $most:expr;)*) => {$(
        flattened!([] Sum<$ty>, $ty, |own| [own.clone().take()]);
        flattened!([] Max<$ty>, $ty, |own| [own.clone().take().unwrap_or($least)]);
        flattened!([] Min<$ty>, $ty, |own| [own.clone().take().unwrap_or($most)]);
    )*};
    ($($ty:ty),*) => { totals!($($ty: <$ty>::MIN, <$ty>::MAX;)*); };
}

totals!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
totals!(f32: f32::NEG_INFINITY, f32::INFINITY; f64: f64::NEG_INFINITY, f64::INFINITY;);
flattened!([T: Data] Vec<T>, T, |own| own.iter().map(T::copy));
flattened!([const D: usize] Bins<D>, f64, |own| (0..own.shape().iter().product()).map(|row| own.get(bin(own.shape(), row))));

fn bin<const D: usize>(shape: [usize; D], row: usize) -> [usize; D] {
    std::array::from_fn(|axis| row / shape[axis + 1..].iter().product::<usize>() % shape[axis])
}
