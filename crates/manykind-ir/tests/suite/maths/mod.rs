//! Measures our own maths routines against the bounds in `docs/maths.md`.

mod arguments;
mod reference;

use manykind_ir::{Inst, MathFn, Op, Scalar, evaluate};
use reference::{Reference, round, same, standard};

const TYPES: [Scalar; 2] = [Scalar::F32, Scalar::F64];

/// In ULP, for both types.
const BOUNDS: [(MathFn, f64); 6] = [
    (MathFn::Exp, 1.1),
    (MathFn::Ln, 1.0),
    (MathFn::Pow, 1.1),
    (MathFn::Tanh, 2.5),
    (MathFn::Sin, 2.5),
    (MathFn::Cos, 2.5),
];

fn call(function: MathFn, ty: Scalar, [x, y]: [f64; 2]) -> f64 {
    ty.float(evaluate(Op::Math(function), ty, ty, [ty.encode_float(x), ty.encode_float(y), 0]))
}

fn measure(ty: Scalar, count: u64) {
    let mut reference = Reference::new();
    for (function, bound) in BOUNDS {
        let (mut worst, mut at, mut samples) = (0.0, [0.0; 2], 0);
        arguments::sweep(function, ty, count, |args| {
            let error = reference.error(function, ty, args, call(function, ty, args));
            assert!(error <= bound, "{ty} {function:?} of {args:?} is off by {error} ULP");
            samples += 1;
            if error > worst {
                (worst, at) = (error, args);
            }
        });
        println!("{ty} {function:?}: {worst:.3} ULP at {at:?}, the worst of {samples}");
    }
}

#[test]
fn f32_routines_keep_their_bounds() {
    measure(Scalar::F32, 100_000);
}

#[test]
fn f64_routines_keep_their_bounds() {
    measure(Scalar::F64, 2_000);
}

#[test]
#[ignore = "takes minutes"]
fn bounds_hold_on_a_dense_sweep() {
    measure(Scalar::F32, 5_000_000);
    measure(Scalar::F64, 50_000);
}

/// With both signs: the edges of the type, the thresholds of `exp`, and odd, even and fractional exponents.
fn special_values(ty: Scalar) -> Vec<f64> {
    let (least_normal, epsilon, greatest) = match ty {
        Scalar::F32 => (f32::MIN_POSITIVE.into(), f32::EPSILON.into(), f32::MAX.into()),
        _ => (f64::MIN_POSITIVE, f64::EPSILON, f64::MAX),
    };
    let least = least_normal * epsilon;
    let edges = [0.0, least, least_normal - least, least_normal, greatest, f64::INFINITY, f64::NAN];
    let small = [0.5, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0, 4.0];
    let whole = 1.0 / epsilon;
    let large = [whole - 0.5, whole, whole + 1.0, 2.0 * whole - 1.0, 2.0 * whole, 2.0 * whole + 2.0];
    let thresholds = [greatest.ln(), least_normal.ln(), least.ln(), least.ln() - std::f64::consts::LN_2];
    let neighbours =
        thresholds.map(|x| [-1, 0, 1].map(|ulps| ty.float(ty.encode_float(x).wrapping_add_signed(ulps))));
    [&edges[..], &small, &large, neighbours.as_flattened()]
        .concat()
        .into_iter()
        .flat_map(|x| [x, -x])
        .collect()
}

#[test]
fn special_values_agree_with_std() {
    let mut reference = Reference::new();
    for ty in TYPES {
        let values = special_values(ty);
        for (function, bound) in BOUNDS {
            let seconds = if function.arity() == 2 { &values[..] } else { &[0.0] };
            for args in values.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])) {
                let (result, expected) = (call(function, ty, args), standard(function, args[0], args[1]));
                let agrees = if [0.0, 1.0].contains(&expected.abs()) {
                    same(result, expected)
                } else {
                    reference.error(function, ty, args, result) <= bound
                };
                assert!(agrees, "{ty} {function:?} of {args:?} is {result:?}, not {expected:?}");
            }
        }
    }
}

#[test]
fn every_nan_gives_the_same_result() {
    for ty in TYPES {
        let (quiet, infinity, sign) = [f64::NAN, f64::INFINITY, -0.0].map(|x| ty.encode_float(x)).into();
        let others = special_values(ty).into_iter().map(|x| ty.encode_float(x));
        for ((function, _), other) in others.flat_map(|other| BOUNDS.map(|bound| (bound, other))) {
            let results = |nan| {
                [[nan, other, 0], [other, nan, 0]]
                    .map(|args| ty.canonical(evaluate(Op::Math(function), ty, ty, args)))
            };
            for nan in [quiet | sign, infinity | 1, infinity | sign | 0x1ff, ty.ones(), ty.ones() >> 1] {
                assert_eq!(results(nan), results(quiet), "{ty} {function:?} of {nan:#x} and {other:#x}");
            }
        }
    }
}

#[test]
fn powers_that_are_floats_are_exact() {
    for ty in TYPES {
        let power = |x, y| call(MathFn::Pow, ty, [x, y]);
        arguments::sweep(MathFn::Ln, ty, 20_000, |[x, _]| assert!(same(power(x, 1.0), x), "{ty} {x:?}"));
        for base in (-2_000..=2_000_i64).filter(|base| base.abs() > 1) {
            let powers = (1..).map_while(|n| Some((f64::from(n), base.checked_pow(n)?)));
            for (n, exact) in powers.take_while(|&(_, exact)| round(ty, exact as f64) as i64 == exact) {
                assert_eq!(power(base as f64, n), exact as f64, "{ty} {base}^{n}");
            }
            assert_eq!(power((base * base) as f64, 0.5), base.abs() as f64, "{ty} root of {base}^2");
        }
        for n in -1_100..1_100 {
            assert_eq!(power(2.0, n.into()), round(ty, libm::ldexp(1.0, n)), "{ty} 2^{n}");
        }
    }
}

#[test]
fn tiny_arguments_give_the_first_term_of_the_series() {
    for (ty, largest) in [(Scalar::F32, -27), (Scalar::F64, -56)] {
        for x in (-1_080..largest).flat_map(|n| [1.0, -1.3, 1.999].map(|x| round(ty, libm::ldexp(x, n)))) {
            for (function, expected) in
                [(MathFn::Exp, 1.0), (MathFn::Tanh, x), (MathFn::Sin, x), (MathFn::Cos, 1.0)]
            {
                assert!(same(call(function, ty, [x, 0.0]), expected), "{ty} {function:?} of {x:?}");
            }
        }
    }
}

#[test]
fn bounded_functions_never_pass_one() {
    for ty in TYPES {
        for function in [MathFn::Tanh, MathFn::Sin, MathFn::Cos] {
            arguments::sweep(function, ty, 20_000, |args| {
                let result = call(function, ty, args);
                assert!(
                    result.abs() <= 1.0 || !args[0].is_finite(),
                    "{ty} {function:?} of {args:?} is {result}"
                );
            });
        }
    }
}

/// Whether the types fit, and the operation is one that CPU vectors have as a single instruction.
fn is_plain_and_well_typed(inst: &Inst, operands: &[Scalar]) -> bool {
    let ty = inst.ty;
    match (inst.op, operands) {
        (Op::Const(bits), []) => bits <= ty.ones(),
        (Op::Neg | Op::Abs | Op::Trunc, _) => ty.is_float() && operands == [ty],
        (Op::Add | Op::Sub, _) => ty != Scalar::Bool && operands == [ty; 2],
        (Op::Mul | Op::Div, _) => ty.is_float() && operands == [ty; 2],
        (Op::Fma, _) => ty.is_float() && operands == [ty; 3],
        (Op::And | Op::Or | Op::Xor, _) => !ty.is_float() && operands == [ty; 2],
        (Op::Shl | Op::Shr, _) => ty == ty.unsigned() && operands == [ty; 2],
        (Op::Eq | Op::Ne | Op::Lt, [a, b]) => ty == Scalar::Bool && a == b,
        (Op::Select, _) => operands == [Scalar::Bool, ty, ty],
        (Op::Bitcast, [from]) => from.width() == ty.width(),
        (Op::Cast, [from]) => from.is_float() == ty.is_float(),
        _ => false,
    }
}

#[test]
fn routines_are_well_typed_arithmetic_with_nothing_unused() {
    for ((function, _), ty) in BOUNDS.into_iter().flat_map(|bound| TYPES.map(|ty| (bound, ty))) {
        let routine = function.routine(ty).unwrap();
        let insts = &routine.insts;
        assert_eq!(routine.arity, function.arity());
        assert!(insts[..routine.arity].iter().chain(insts.last()).all(|inst| inst.ty == ty));
        for (position, inst) in insts.iter().enumerate() {
            let place = format!("{ty} {function:?}, instruction {position}: {inst:?}");
            assert!(inst.args().iter().all(|arg| arg.index() < position), "{place}");
            let operands: Vec<_> = inst.args().iter().map(|arg| insts[arg.index()].ty).collect();
            assert!(inst.op.is_arithmetic() && is_plain_and_well_typed(inst, &operands), "{place}");
            let used = insts.iter().flat_map(Inst::args).any(|arg| arg.index() == position);
            assert!(used || position == insts.len() - 1, "{place} is unused");
        }
    }
}

#[test]
fn other_functions_and_types_have_no_routine() {
    assert!(MathFn::Tan.routine(Scalar::F32).is_none());
    assert!(MathFn::Exp.routine(Scalar::I32).is_none());
}
