//! Maths routines: copied at each use, or called from a kind so long that NVIDIA's assembler would crawl over the copies.

use std::collections::BTreeSet;

use manykind_ir::{Function, Inst, MathFn, Op, Routine, Scalar};
use manykind_plan::Work;

use crate::dialect::literal;
use crate::expression::Calls;
use crate::kernel::{Kernel, NAME};

/// In operations. The largest published cell model has under half as many.
const LONG_SIZE: f64 = 16_000.0;
/// Those of our own that the IR leaves to the last.
const LATE: [MathFn; 2] = [MathFn::Exp, MathFn::Ln];

/// It is the same under every plan, since a library function may round a constant argument in its own way.
pub fn calls_routines(kernel: &Kernel, kind: usize) -> bool {
    let sizes = &kernel.config.program.sizes;
    kernel.is_gpu() && matches!(kernel.job.work, Work::Phase(phase) if sizes[phase][kind] > LONG_SIZE)
}

/// The name of `function`: our own if it is still to be called, or else the library's.
pub fn maths_function(kernel: &Kernel, function: MathFn, ty: Scalar) -> String {
    if kernel.is_in_row && LATE.contains(&function) {
        row_name(function, ty)
    } else if kernel.config.program.has_late_routines && LATE.contains(&function) {
        own_name(function, ty)
    } else {
        kernel.needs.dialect.library(function, ty)
    }
}

/// The C expression for `inst`, which the function `name` computes.
pub fn use_routine(kernel: &Kernel, kind: usize, inst: Inst, name: &str, args: &[&str]) -> String {
    let args = args.join(", ");
    // The hardware's own estimate is shorter than a call to it.
    let is_short = matches!(inst.op, Op::Estimate(_)) && inst.ty == Scalar::F32;
    if calls_routines(kernel, kind) && !is_short && !kernel.is_in_row {
        format!("called<{}, {name}>({args})", inst.ty)
    } else {
        format!("{name}({args})")
    }
}

/// Defines our own functions, if one of the job's kinds may call them.
pub fn write_all(kernel: &mut Kernel) {
    if kernel.config.program.has_late_routines
        && kernel.job.kinds.iter().any(|&kind| calls_routines(kernel, kind))
    {
        for (function, ty) in LATE.into_iter().flat_map(|late| [(late, Scalar::F32), (late, Scalar::F64)]) {
            if let Some(routine) = function.routine(ty) {
                write_routine(kernel, "MK_INLINE", &own_name(function, ty), ty, routine);
            }
        }
    }
}

/// Defines those that these functions of tabulations call. They seldom run, so one copy of each will do.
pub fn write_for_rows<'a>(kernel: &mut Kernel, functions: impl Iterator<Item = &'a Function>) {
    let called = |inst: &Inst| match inst.op {
        Op::Math(function) if LATE.contains(&function) => Some((function, inst.ty)),
        _ => None,
    };
    for (function, ty) in BTreeSet::from_iter(functions.flat_map(Function::computed).filter_map(called)) {
        if let Some(routine) = function.routine(ty) {
            write_routine(kernel, "MK_CALLED", &row_name(function, ty), ty, routine);
        }
    }
}

fn row_name(function: MathFn, ty: Scalar) -> String {
    own_name(function, ty) + "_for_rows"
}

fn write_routine(kernel: &mut Kernel, linkage: &str, name: &str, ty: Scalar, routine: &Routine) {
    kernel.out.lines(&format!("\n{linkage} {ty} {name}({ty} v0) {{"));
    for (number, inst) in routine.insts.iter().enumerate().skip(routine.arity) {
        let args: Vec<String> = inst.args().iter().map(|arg| format!("v{}", arg.index())).collect();
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let computed = match inst.op {
            Op::Const(bits) => literal(inst.ty, bits),
            op => Calls::SCALAR.arithmetic(op, inst.ty, routine.insts[inst.args()[0].index()].ty, &args),
        };
        kernel.out.line(format!("const {} v{number} = {computed};", Calls::SCALAR.type_name(inst.ty)));
    }
    kernel.out.lines(&format!("return v{};\n}}", routine.insts.len() - 1));
}

fn own_name(function: MathFn, ty: Scalar) -> String {
    format!("{NAME}_{}_{ty}", function.rust_name())
}
