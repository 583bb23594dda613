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

struct Entry {
    function: MathFn,
    rust: &'static str,
    c: &'static str,
    library: fn(f64, f64) -> f64,
}

macro_rules! functions {
    ($($name:ident: $rust:literal, $c:literal, $library:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum MathFn { $($name),* }

        const ENTRIES: &[Entry] = &[$(Entry { function: MathFn::$name, rust: $rust, c: $c, library: $library }),*];
    };
}

functions! {
    Exp: "exp", "exp", |x, _| libm::exp(x);
    Ln: "ln", "log", |x, _| libm::log(x);
    Pow: "powf", "pow", libm::pow;
    Tanh: "tanh", "tanh", |x, _| libm::tanh(x);
    Sin: "sin", "sin", |x, _| libm::sin(x);
    Cos: "cos", "cos", |x, _| libm::cos(x);
    Tan: "tan", "tan", |x, _| libm::tan(x);
    Asin: "asin", "asin", |x, _| libm::asin(x);
    Acos: "acos", "acos", |x, _| libm::acos(x);
    Atan: "atan", "atan", |x, _| libm::atan(x);
    Atan2: "atan2", "atan2", libm::atan2;
    Sinh: "sinh", "sinh", |x, _| libm::sinh(x);
    Cosh: "cosh", "cosh", |x, _| libm::cosh(x);
    Asinh: "asinh", "asinh", |x, _| libm::asinh(x);
    Acosh: "acosh", "acosh", |x, _| libm::acosh(x);
    Atanh: "atanh", "atanh", |x, _| libm::atanh(x);
    Exp2: "exp2", "exp2", |x, _| libm::exp2(x);
    ExpM1: "exp_m1", "expm1", |x, _| libm::expm1(x);
    Ln1p: "ln_1p", "log1p", |x, _| libm::log1p(x);
    Log2: "log2", "log2", |x, _| libm::log2(x);
    Log10: "log10", "log10", |x, _| libm::log10(x);
    Cbrt: "cbrt", "cbrt", |x, _| libm::cbrt(x);
    Hypot: "hypot", "hypot", libm::hypot;
}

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

    /// One with the same bits, for a loop over many arguments, which overlap.
    pub(crate) fn routine_for_batches(self, ty: Scalar) -> Option<&'static Routine> {
        static EXP: LazyLock<[Routine; 2]> =
            LazyLock::new(|| [Scalar::F32, Scalar::F64].map(|ty| build(ty, exp::exp_of_clamped)));
        if self == Self::Exp { Some(&EXP[usize::from(ty == Scalar::F64)]) } else { self.routine(ty) }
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
