//! Expressions that record themselves as instructions, so that a routine reads as its formula.

use std::cell::RefCell;
use std::ops;

use super::Routine;
use crate::{Inst, Op, Scalar, Value};

/// Records `formula`, a function of `N` arguments of type `ty`.
pub(super) fn build<const N: usize>(ty: Scalar, formula: impl Fn([Expr<'_>; N]) -> Expr<'_>) -> Routine {
    let recorder = Recorder { arity: N, insts: RefCell::new(vec![Inst::new(Op::Const(0), ty, &[]); N]) };
    let args = std::array::from_fn(|index| Expr { recorder: &recorder, value: Value::new(index), ty });
    let result = formula(args).value;
    let mut insts = recorder.insts.into_inner();
    insts.truncate(result.index() + 1);
    Routine { arity: N, insts, limit: None }
}

struct Recorder {
    arity: usize,
    insts: RefCell<Vec<Inst>>,
}

/// A value in a routine. Writing the same expression twice records it once.
#[derive(Clone, Copy)]
pub(super) struct Expr<'a> {
    recorder: &'a Recorder,
    value: Value,
    ty: Scalar,
}

/// An expression, or a literal that takes the type of the expression beside it.
pub(super) trait Operand<'a> {
    fn beside(self, other: Expr<'a>) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Expr<'a>) -> Expr<'a> {
        other.record(Op::Const(other.ty.encode_float(self)), other.ty, &[])
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: Expr<'a>) -> Expr<'a> {
        other.record(Op::Const(self), other.ty, &[])
    }
}

/// Coefficients for each type, lowest power first.
pub(super) struct Polynomial {
    pub f32: &'static [f64],
    pub f64: &'static [f64],
}

impl<'a> Expr<'a> {
    fn record(self, op: Op, ty: Scalar, args: &[Value]) -> Self {
        let inst = Inst::new(op, ty, args);
        let mut insts = self.recorder.insts.borrow_mut();
        let known = (self.recorder.arity..insts.len()).find(|&position| insts[position] == inst);
        let position = known.unwrap_or_else(|| {
            insts.push(inst);
            insts.len() - 1
        });
        Self { value: Value::new(position), ty, ..self }
    }

    fn unary(self, op: Op, ty: Scalar) -> Self {
        self.record(op, ty, &[self.value])
    }

    fn binary(self, op: Op, ty: Scalar, other: impl Operand<'a>) -> Self {
        self.record(op, ty, &[self.value, other.beside(self).value])
    }

    /// A constant of this expression's type.
    pub fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    /// Whether this is an `f32`, or the bits of one.
    pub fn is_single(self) -> bool {
        self.ty.size() == 4
    }

    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.is_single() { single } else { double }
    }

    pub fn fraction_bits(self) -> u64 {
        self.pick(23, 52)
    }

    pub fn exponent_bias(self) -> f64 {
        self.pick(127.0, 1023.0)
    }

    /// The bits of `value` in this float's type.
    pub fn bits_of(self, value: f64) -> u64 {
        self.ty.encode_float(value)
    }

    /// This float's bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.unary(Op::Bitcast, self.ty.unsigned())
    }

    /// The float that has these bits.
    pub fn float(self) -> Self {
        self.unary(Op::Bitcast, self.pick(Scalar::F32, Scalar::F64))
    }

    pub fn cast(self, ty: Scalar) -> Self {
        if ty == self.ty { self } else { self.unary(Op::Cast, ty) }
    }

    pub fn abs(self) -> Self {
        self.unary(Op::Abs, self.ty)
    }

    pub fn trunc(self) -> Self {
        self.unary(Op::Trunc, self.ty)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.binary(Op::Eq, Scalar::Bool, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.binary(Op::Ne, Scalar::Bool, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.binary(Op::Lt, Scalar::Bool, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.record(Op::Fma, self.ty, &[self.value, factor.beside(self).value, addend.beside(self).value])
    }

    /// `replacement` where `condition` holds, otherwise this.
    pub fn unless(self, condition: Self, replacement: impl Operand<'a>) -> Self {
        self.record(Op::Select, self.ty, &[condition.value, replacement.beside(self).value, self.value])
    }

    /// This float, which must not be negative, with the sign of `source`.
    pub fn with_sign_of(self, source: Self) -> Self {
        (self.bits() | (source.bits() & source.bits_of(-0.0))).float()
    }

    pub fn polynomial(self, polynomial: &Polynomial) -> Self {
        let coefficients = self.pick(polynomial.f32, polynomial.f64);
        self.estrin(coefficients.iter().map(|&coefficient| self.constant(coefficient)).collect())
    }

    /// Pairs the terms into a polynomial in the square. Up to three terms, Horner's rule is no deeper.
    fn estrin(self, terms: Vec<Self>) -> Self {
        let horner = |terms: &[Self]| {
            let last = terms.len() - 1;
            terms[..last].iter().rfold(terms[last], |sum, &term| sum.mul_add(self, term))
        };
        if terms.len() <= 3 {
            horner(&terms)
        } else {
            (self * self).estrin(terms.chunks(2).map(horner).collect())
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'a, Other: Operand<'a>> ops::$operator<Other> for Expr<'a> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.binary(Op::$op, self.ty, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Shl shl Shl, Shr shr Shr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Neg, self.ty)
    }
}

/// Rounds `x * factor` to an integer `n`. Returns `n` as a float, and bits that end in `n + bias`.
///
/// Next to 1.5 * 2^fraction_bits the floats are the integers, so adding that number does the rounding.
pub(super) fn nearest_integer(x: Expr<'_>, factor: f64, bias: f64) -> (Expr<'_>, Expr<'_>) {
    let shift = (3_u64 << (x.fraction_bits() - 1)) as f64 + bias;
    let shifted = x.mul_add(factor, shift);
    (shifted - shift, shifted.bits())
}
