//! Transcendental functions: which there are, and our own routines for the common ones.

mod builder;
mod coefficients;
mod exp;
mod ln;
mod pow;
mod routine;
mod trig;

use std::sync::LazyLock;

pub use routine::Routine;

use crate::Scalar;
use builder::build;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MathFn {
    Exp,
    Ln,
    Pow,
    Tanh,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
    Exp2,
    ExpM1,
    Ln1p,
    Log2,
    Log10,
    Cbrt,
    Hypot,
}

struct Entry {
    function: MathFn,
    rust: &'static str,
    c: &'static str,
    library: fn(f64, f64) -> f64,
}

const fn entry(function: MathFn, rust: &'static str, c: &'static str, library: fn(f64, f64) -> f64) -> Entry {
    Entry { function, rust, c, library }
}

/// In the order of [`MathFn`].
const ENTRIES: [Entry; 23] = [
    entry(MathFn::Exp, "exp", "exp", |x, _| libm::exp(x)),
    entry(MathFn::Ln, "ln", "log", |x, _| libm::log(x)),
    entry(MathFn::Pow, "powf", "pow", libm::pow),
    entry(MathFn::Tanh, "tanh", "tanh", |x, _| libm::tanh(x)),
    entry(MathFn::Sin, "sin", "sin", |x, _| libm::sin(x)),
    entry(MathFn::Cos, "cos", "cos", |x, _| libm::cos(x)),
    entry(MathFn::Tan, "tan", "tan", |x, _| libm::tan(x)),
    entry(MathFn::Asin, "asin", "asin", |x, _| libm::asin(x)),
    entry(MathFn::Acos, "acos", "acos", |x, _| libm::acos(x)),
    entry(MathFn::Atan, "atan", "atan", |x, _| libm::atan(x)),
    entry(MathFn::Atan2, "atan2", "atan2", libm::atan2),
    entry(MathFn::Sinh, "sinh", "sinh", |x, _| libm::sinh(x)),
    entry(MathFn::Cosh, "cosh", "cosh", |x, _| libm::cosh(x)),
    entry(MathFn::Asinh, "asinh", "asinh", |x, _| libm::asinh(x)),
    entry(MathFn::Acosh, "acosh", "acosh", |x, _| libm::acosh(x)),
    entry(MathFn::Atanh, "atanh", "atanh", |x, _| libm::atanh(x)),
    entry(MathFn::Exp2, "exp2", "exp2", |x, _| libm::exp2(x)),
    entry(MathFn::ExpM1, "exp_m1", "expm1", |x, _| libm::expm1(x)),
    entry(MathFn::Ln1p, "ln_1p", "log1p", |x, _| libm::log1p(x)),
    entry(MathFn::Log2, "log2", "log2", |x, _| libm::log2(x)),
    entry(MathFn::Log10, "log10", "log10", |x, _| libm::log10(x)),
    entry(MathFn::Cbrt, "cbrt", "cbrt", |x, _| libm::cbrt(x)),
    entry(MathFn::Hypot, "hypot", "hypot", libm::hypot),
];

impl MathFn {
    pub fn from_rust_name(name: &str) -> Option<Self> {
        ENTRIES.iter().find(|entry| entry.rust == name).map(|entry| entry.function)
    }

    pub fn rust_name(self) -> &'static str {
        ENTRIES[self as usize].rust
    }

    /// The name of the `double` version in C and CUDA.
    pub fn c_name(self) -> &'static str {
        ENTRIES[self as usize].c
    }

    pub fn arity(self) -> usize {
        if matches!(self, Self::Pow | Self::Atan2 | Self::Hypot) { 2 } else { 1 }
    }

    /// Our own routine for this function of `f32` or `f64`, if there is one.
    pub fn routine(self, ty: Scalar) -> Option<&'static Routine> {
        static SINGLE: LazyLock<[Routine; 6]> = LazyLock::new(|| routines(Scalar::F32));
        static DOUBLE: LazyLock<[Routine; 6]> = LazyLock::new(|| routines(Scalar::F64));
        match ty {
            Scalar::F32 => SINGLE.get(self as usize),
            Scalar::F64 => DOUBLE.get(self as usize),
            _ => None,
        }
    }
}

/// In the order of [`MathFn`].
fn routines(ty: Scalar) -> [Routine; 6] {
    let limit = Some(trig::limit(ty));
    [
        build(ty, exp::exp),
        build(ty, ln::ln),
        build(ty, pow::pow),
        build(ty, exp::tanh),
        Routine { limit, ..build(ty, trig::sin) },
        Routine { limit, ..build(ty, trig::cos) },
    ]
}

/// Our own routine where it applies; otherwise `libm` in `f64`, rounded once.
pub(crate) fn evaluate(function: MathFn, ty: Scalar, x: u64, y: u64) -> u64 {
    match function.routine(ty) {
        Some(routine) if !routine.limit.is_some_and(|limit| ty.float(x).abs() > limit) => {
            routine.evaluate([x, y])
        }
        _ => ty.encode_float((ENTRIES[function as usize].library)(ty.float(x), ty.float(y))),
    }
}
