//! An arm: the function that does a job for one element, or one vector, of a kind.

use manykind_ir::{
    Builder, Function, Input, Invalid, Scalar, Slot, Stmt, carry_long_arrays, classify, inline_late_routines,
    lower_geometry, mask, validate, walk, walk_mut,
};
use manykind_plan::{Problem, Work};

use crate::body::Body;
use crate::family::Table;
use crate::kernel::{Kernel, NAME};
use crate::writer::without_comments;
use crate::{family, partials, routines, tabulation};

pub struct Arm {
    /// The kinds that share it, because their code is the same but for what a [`Table`] holds.
    pub kinds: Vec<usize>,
    /// A statement. It needs the variables that `entry::walk` and `preloaded::load` define.
    pub call: String,
}

/// Writes an arm for each of the job's kinds. `init` has one for all.
pub fn write_all(kernel: &mut Kernel) -> Result<Vec<Arm>, Invalid> {
    let is_phase = matches!(kernel.job.work, Work::Phase(_));
    let (calls, index) = (kernel.calls(), kernel.config.index);
    let mut parameters = vec![
        (format!("const {NAME}_args *"), "a"),
        (format!("{index} "), "position"),
        (calls.type_name(index) + " ", "element"),
    ];
    parameters.extend(kernel.is_masked.then(|| (calls.type_name(Scalar::Bool) + " ", "active")));
    parameters.extend(kernel.has_own().then(|| ("char *".to_owned(), "own")));
    parameters.extend((!kernel.preloaded.is_empty()).then(|| (format!("{NAME}_preloaded &"), "preloaded")));
    parameters.extend(partials::declare(kernel).map(|ty| (format!("{ty} *"), "partials")));
    routines::write_all(kernel);
    tabulation::write_functions(kernel)?;
    let tables = family::write_tables(kernel);
    parameters.extend((!tables.is_empty()).then(|| (calls.type_name(Scalar::U32) + " ", "kind")));
    parameters.extend((kernel.numbers > 0).then(|| ("const u32 *".to_owned(), "numbers")));
    let declared: Vec<String> = parameters.iter().map(|(ty, name)| format!("{ty}{name}")).collect();
    let passed: Vec<&str> = parameters.iter().map(|parameter| parameter.1).collect();

    let (mut arms, mut texts): (Vec<Arm>, Vec<String>) = Default::default();
    for &kind in if is_phase { &kernel.job.kinds[..] } else { &[0] } {
        let table = tables.iter().find(|table| table.kinds.contains(&kind));
        let (function, outer) = (arm_function(kernel, kind, table)?, std::mem::take(&mut kernel.out));
        table.into_iter().for_each(|table| family::load_row(kernel, table));
        Body::new(kernel, &function, kind).write([]);
        let text = std::mem::replace(&mut kernel.out, outer).finish();
        let code = without_comments(&text);
        if let Some(same) = texts.iter().position(|other| *other == code) {
            arms[same].kinds.push(kind);
            continue;
        }
        let name = format!("{NAME}_arm{}", arms.len());
        kernel.out.line("");
        if is_phase {
            kernel.out.line(format!("// {}", kernel.config.model.kinds[kind]));
        }
        kernel.out.lines(&format!("MK_INLINE void {name}({}) {{\n{text}}}", declared.join(", ")));
        arms.push(Arm { kinds: vec![kind], call: format!("{name}({});", passed.join(", ")) });
        texts.push(code);
    }
    Ok(arms)
}

/// The job's code for one kind, ready to print.
fn arm_function(kernel: &Kernel, kind: usize, table: Option<&Table>) -> Result<Function, Invalid> {
    let Problem { model, program, .. } = &kernel.config.problem;
    let function = match kernel.job.work {
        Work::Phase(phase) => {
            let function = &program.phases[phase][kind];
            let tabled = table.map(|table| table.differences.take_from(function));
            let function = tabled.as_ref().unwrap_or(function);
            let (long, short): (Vec<Slot>, _) =
                kernel.config.carried(phase, kind).into_iter().partition(|slot| model.is_long(slot.field));
            let function =
                &carry_long_arrays(model, function, &Vec::from_iter(long.iter().map(|slot| slot.field)));
            let masked = kernel.is_masked.then(|| mask(function, !kernel.is_gpu()));
            carry(kernel, lower(kernel, masked.as_ref().unwrap_or(function), kind), short, kind)
        }
        Work::Classify => lower(kernel, &classify(model, &program.init), kind),
        _ => lower(kernel, &program.init, kind),
    };
    validate(model, &function).map(|()| function)
}

fn lower(kernel: &Kernel, function: &Function, kind: usize) -> Function {
    let function = lower_geometry(function, &kernel.config.model, kernel.config.index);
    if kernel.config.program.has_late_routines && !routines::calls_routines(kernel, kind) {
        inline_late_routines(&function, &kernel.varying(&function))
    } else {
        function
    }
}

/// Adds the copies to second buffers. No simplification may follow, as it would take them for idle.
fn carry(kernel: &Kernel, function: Function, mut carried: Vec<Slot>, kind: usize) -> Function {
    carried.retain(|&slot| {
        let mut is_left_out = false;
        walk(&function.body, &mut |stmt| {
            is_left_out |= matches!(stmt, Stmt::Write { slots, .. } if slots.iter().all(|new| new.0 != slot));
        });
        is_left_out
    });
    let (mut builder, mut body) = Builder::resume(function);
    let old = |slot| match slot {
        Slot::KIND => (slot, builder.number(Scalar::U8, kind as i128)),
        _ => (slot, builder.input(Input::Own(slot), kernel.config.model.slot_type(slot))),
    };
    let carried: Vec<_> = carried.into_iter().map(old).collect();
    walk_mut(&mut body, &mut |stmt| {
        if let Stmt::Write { slots, .. } = stmt {
            let unchanged: Vec<_> =
                carried.iter().filter(|old| slots.iter().all(|new| new.0 != old.0)).collect();
            slots.extend(unchanged);
        }
    });
    body.into_iter().for_each(|stmt| builder.push(stmt));
    builder.finish()
}
