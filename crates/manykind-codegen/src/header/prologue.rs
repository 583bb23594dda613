//! The work that depends only on parameters. A run does it on the host, and a header in a kernel of one thread.
//!
//! That kernel is the `init` of a model with one element, whose one field lies over the results in the control block.

use std::sync::Arc;

use manykind_ir::{
    Builder, Field, FieldId, Hoisted, Inputs, Inst, Invalid, Leaf, Model, Op, Program, Rounding, Scalar,
    Stmt, Value,
};
use manykind_plan::{Buffer, Config, Dispatch, Expr, Layout, Operator, Plan, Problem, Schedule, Stage, Work};

use super::launches::Kernels;
use crate::{Argument, LaunchPlan};

/// `None` if there is no such work.
pub fn add(kernels: &mut Kernels, problem: &Config, inputs: &Inputs) -> Result<Option<LaunchPlan>, Invalid> {
    let Some(config) = config(problem, inputs) else { return Ok(None) };
    let mut plan = kernels.add("prologue", &config, &Schedule::once(Stage::over_grid(Work::Init)))?;
    let results = Expr::from(Buffer::Control).apply(Operator::Add, problem.control.hoisted_offset(0));
    for launch in plan.launches_mut() {
        launch.threads = 1.into();
        for (value, argument) in launch.arguments.iter_mut().zip(&kernels.entries[launch.entry].1.arguments) {
            match argument {
                Argument::Count => *value = 1.into(),
                Argument::Region { .. } => value.clone_from(&results),
                _ => {}
            }
        }
    }
    Ok(Some(plan))
}

fn config(Problem { model, program, target, limits, .. }: &Problem, inputs: &Inputs) -> Option<Config> {
    let (work, results) = program.hoisted.work();
    if results.is_empty() {
        return None;
    }
    let shape = if inputs.shape.is_empty() { vec![1; 3] } else { inputs.shape.clone() };
    let known = program.hoisted.evaluate_work(&Inputs { shape, ..inputs.clone() });
    let mut builder = Builder::default();
    let (kind, field) = (builder.local(Scalar::U8, 1), builder.local(Scalar::U64, results.len() as u32));
    let mut values: Vec<Value> = Vec::new();
    for (old, &bits) in work.iter().zip(&known) {
        let inst = old.map(|arg| values[arg.index()]);
        let known_args: Vec<u64> = old.args().iter().map(|arg| known[arg.index()]).collect();
        values.push(match inst.op {
            Op::Math(function) if function.routine(inst.ty).is_none_or(|own| own.limit.is_some()) => {
                call_library(&mut builder, inst, function.routine(inst.ty).is_some(), &known_args, bits)
            }
            _ => Hoisted::emit_safely(&mut builder, model, inst),
        });
    }
    for (number, result) in results.iter().enumerate() {
        let (component, bits) = (builder.component(number), to_bits(&mut builder, values[result.index()]));
        let value = builder.cast(bits, Scalar::U64);
        builder.push(Stmt::Store { local: field, component, value });
    }
    let only = builder.number(Scalar::U8, 0);
    builder.store(kind, only);

    let leaf =
        Leaf { name: "hoisted".to_owned(), ty: Scalar::U64, axes: vec![results.len()], variants: None };
    let model = Model {
        kinds: vec!["Prologue".to_owned()],
        fields: vec![model.field(FieldId::KIND).clone(), Field { leaf, owner: None }],
        params: model.params.clone(),
        edges: model.edges.clone(),
        init: builder.finish(),
        ..Model::default()
    };
    let program = Arc::new(Program::new(&model, Rounding { own_routines: true, ..Rounding::default() }));
    let problem = Problem {
        exchange_steps: None,
        model: Arc::new(model),
        program,
        target: *target,
        limits: *limits,
        is_one_shot: false,
        largest: 1,
    };
    Some(Config::new(&problem, Plan::new(Dispatch::Switch, Layout::Union)))
}

fn to_bits(builder: &mut Builder, value: Value) -> Value {
    let ty = builder[value].ty;
    if ty.is_float() { builder.emit(Op::Bitcast, ty.unsigned(), &[value]) } else { value }
}

/// The host's library works in `f64`, and may differ from CUDA's in the last bit. Its result for the header's own
/// parameters is known, and so is kept.
fn call_library(
    builder: &mut Builder,
    inst: Inst,
    has_routine: bool,
    known_args: &[u64],
    known: u64,
) -> Value {
    let ty = if has_routine { inst.ty } else { Scalar::F64 };
    let args: Vec<Value> = inst.args().iter().map(|&arg| builder.cast(arg, ty)).collect();
    let computed = builder.emit(inst.op, ty, &args);
    let (computed, mut is_known) = (builder.cast(computed, inst.ty), builder.truth(true));
    for (&arg, &bits) in inst.args().iter().zip(known_args) {
        let arg = to_bits(builder, arg);
        let is_same = builder.apply_number(Op::Eq, arg, bits.into());
        is_known = builder.apply(Op::And, &[is_known, is_same]);
    }
    let known = builder.constant(inst.ty, known);
    builder.apply(Op::Select, &[is_known, known, computed])
}
