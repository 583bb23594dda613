//! Totals, and the 64-bit words in which every device keeps them. All zeros is an empty total.
//!
//! | a value of | its words |
//! |---|---|
//! | a `Sum` of floats | the digits of [`exact_sum`]; then counts of +infinity and of -infinity, where NaN is both |
//! | a `Sum` of integers | the sum, which wraps |
//! | a `Max` or `Min` | the greatest key, and whether there is one |
//! | `Bins` | the number of quanta, as a signed low word and what that has carried |

use crate::exact_sum::{self, DIGITS};
use crate::function::handle;
use crate::{Array, Leaf, Scalar};

handle!(TotalId);

const SIGN: u64 = 1 << 63;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TotalKind {
    Sum,
    Max,
    Min,
    /// Its leaf is `f64`. Each component has this shape, and a quantum of its own.
    Bins {
        shape: Vec<usize>,
        quanta: Array,
    },
}

/// One field of the model's totals. Arrays on its path give it several components.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Total {
    pub leaf: Leaf,
    pub kind: TotalKind,
}

impl Total {
    pub fn is_bins(&self) -> bool {
        matches!(self.kind, TotalKind::Bins { .. })
    }

    pub fn is_float_sum(&self) -> bool {
        self.kind == TotalKind::Sum && self.leaf.ty.is_float()
    }

    /// The axes of its values: those of its arrays, and then those of its bins.
    pub fn shape(&self) -> Vec<usize> {
        let bins = if let TotalKind::Bins { shape, .. } = &self.kind { &shape[..] } else { &[] };
        [&self.leaf.axes[..], bins].concat()
    }

    /// The values of one component.
    pub fn rows(&self) -> usize {
        self.shape()[self.leaf.axes.len()..].iter().product()
    }

    /// The words of one value.
    pub fn width(&self) -> usize {
        match self.kind {
            TotalKind::Sum if self.is_float_sum() => DIGITS + 2,
            TotalKind::Sum => 1,
            _ => 2,
        }
    }

    pub fn words(&self) -> usize {
        self.leaf.components() * self.rows() * self.width()
    }

    /// Keys are in the order of the values, or for `Min` in the reverse. NaN has the greatest.
    fn key(&self, bits: u64) -> u64 {
        let ty = self.leaf.ty;
        let rising = match ty.float(bits).to_bits() {
            _ if !ty.is_float() => ty.integer(bits) as u64 ^ if ty.is_signed() { SIGN } else { 0 },
            _ if ty.float(bits).is_nan() => return u64::MAX,
            wide if wide < SIGN => wide | SIGN,
            wide => !wide,
        };
        if self.kind == TotalKind::Min { !rising } else { rising }
    }

    /// Adds to the value whose words are first in `words`. `Bins` take a whole number of quanta.
    pub fn add(&self, words: &mut [u64], bits: u64) {
        let (ty, number) = (self.leaf.ty, self.leaf.ty.float(bits));
        match self.kind {
            TotalKind::Sum if !ty.is_float() => words[0] = words[0].wrapping_add(ty.integer(bits) as u64),
            TotalKind::Sum if number.is_finite() => exact_sum::add_float(&mut words[..DIGITS], number),
            TotalKind::Sum => {
                words[DIGITS] |= u64::from(number != f64::NEG_INFINITY);
                words[DIGITS + 1] |= u64::from(number != f64::INFINITY);
            }
            TotalKind::Max | TotalKind::Min => (words[0], words[1]) = (words[0].max(self.key(bits)), 1),
            TotalKind::Bins { .. } => exact_sum::add_carrying(words, 1, number as i64),
        }
    }

    /// Adds all that `other` holds. Both have the words of one value or more.
    pub fn merge(&self, words: &mut [u64], other: &[u64]) {
        for (own, other) in words.chunks_mut(self.width()).zip(other.chunks(self.width())) {
            if self.is_bins() {
                exact_sum::add_carrying(own, 1, other[0] as i64);
                own[1] = own[1].wrapping_add(other[1]);
                continue;
            }
            let merge = if self.kind == TotalKind::Sum { u64::wrapping_add } else { u64::max };
            own.iter_mut().zip(other).for_each(|(own, &other)| *own = merge(*own, other));
        }
    }

    /// The bits of the value whose words are first in `words`, unless it is an empty extreme. `Bins` give their quanta.
    pub fn read(&self, words: &[u64]) -> Option<u64> {
        let ty = self.leaf.ty;
        let key = if self.kind == TotalKind::Min { !words[0] } else { words[0] };
        let number = match self.kind {
            TotalKind::Sum if !ty.is_float() => return Some(words[0] & ty.ones()),
            TotalKind::Sum => match [words[DIGITS], words[DIGITS + 1]] {
                [0, 0] => exact_sum::rounded(words, ty),
                [_, 0] => f64::INFINITY,
                [0, _] => f64::NEG_INFINITY,
                _ => f64::NAN,
            },
            TotalKind::Bins { .. } => words[1] as i64 as f64 * 2f64.powi(64) + words[0] as i64 as f64,
            _ if words[1] == 0 => return None,
            _ if !ty.is_float() => return Some((key ^ if ty.is_signed() { SIGN } else { 0 }) & ty.ones()),
            _ => f64::from_bits(if key < SIGN { !key } else { key ^ SIGN }),
        };
        Some(ty.canonical(ty.encode_float(number)))
    }

    /// As [`Total::read`], as users see the value with this flat index.
    pub fn value(&self, index: usize, words: &[u64]) -> Option<u64> {
        let TotalKind::Bins { quanta, .. } = &self.kind else { return self.read(words) };
        let quantum = f64::from_bits(quanta.bits(index / self.rows()));
        self.read(words).map(|count| (f64::from_bits(count) * quantum).to_bits())
    }

    /// What users see of an empty `Max`: the least value of its type, or -infinity. For a `Min` it is the reverse.
    pub fn empty(&self) -> u64 {
        self.leaf.ty.encode_float(if self.kind == TotalKind::Max { f64::NEG_INFINITY } else { f64::INFINITY })
    }

    pub fn values(&self, words: &[u64]) -> Array {
        let (ty, empty) = (self.leaf.ty, self.empty());
        let each = words.chunks(self.width()).enumerate().map(|(index, own)| self.value(index, own));
        Array::from_bits(ty, &self.shape(), each.map(|bits| bits.unwrap_or(empty)))
    }

    /// Gives equal totals equal words, in whatever order they were added up.
    pub fn normalise(&self, words: &mut [u64]) {
        for own in words.chunks_mut(self.width()).filter(|_| self.is_float_sum()) {
            exact_sum::normalise(own);
            own[DIGITS..].iter_mut().for_each(|count| *count = (*count).min(1));
        }
    }

    /// Its type, as a model writes it.
    pub fn type_name(&self) -> String {
        let item = match &self.kind {
            TotalKind::Bins { shape, .. } => format!("Bins<{}>", shape.len()),
            kind => format!("{kind:?}<{}>", self.leaf.ty),
        };
        self.leaf.axes.iter().rev().fold(item, |inner, length| format!("[{inner}; {length}]"))
    }
}

impl Scalar {
    /// The 64-bit type of the same sort.
    #[doc(hidden)]
    pub fn widest(self) -> Self {
        match self {
            Self::F32 | Self::F64 => Self::F64,
            _ if self.is_signed() => Self::I64,
            _ => Self::U64,
        }
    }
}
