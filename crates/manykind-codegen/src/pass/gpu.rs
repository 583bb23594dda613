//! The kernel of a pass on the GPU. See march.cuh.

use std::collections::{BTreeMap, BTreeSet};

use manykind_ir::Tap;
use manykind_plan::{March, Patch, TileClass};

use super::{Pass, bits, clamped, context, leave_if_stopped, tables, tiling_of};
use crate::arguments::Argument;
use crate::dialect::register_type;
use crate::kernel::{Kernel, NAME};
use crate::{entry, numbers, partials};

pub(super) fn write(kernel: &mut Kernel, pass: &Pass) {
    let (march, columns) = (&pass.march, 0..pass.march.columns.len());
    write_shape(kernel, pass);
    entry::open(kernel);
    leave_if_stopped(kernel);
    let (tiling, (classes, class)) = (tiling_of(kernel, pass.tiling), pass.classes(kernel));
    let (picks, steps) = (kernel.argument(Argument::Picks), kernel.argument(Argument::Steps));
    kernel.out.lines(&format!(
        "using Own = Patch<{NAME}_shape, {}>;
        Own patch;
        patch.tiling = {tiling};
        if (!patch.find((const u64 *){picks}, {classes}, {class})) return;",
        kernel.config.index
    ));
    numbers::fill(kernel);
    tables::fill(kernel);
    for (phase, access) in march.phases.iter().enumerate() {
        kernel.out.line(format!("Past<u32, {}> planes{phase}[{}] = {{}};", access.lag(), march.steps));
        for column in columns.clone() {
            let (cells, depth) = (cells(pass, column), access.depth(column));
            kernel.out.line(format!("Past<{cells}, {depth}> past{phase}_{column}[{}] = {{}};", march.steps));
        }
        for tap in March::exchanged(access) {
            let ty = register_type(bits(march.columns[tap.0]));
            kernel.out.line(format!(
                "__shared__ Own::Border<{ty}, {}> border{phase}_{};",
                tap.1[1],
                name(tap)
            ));
        }
    }

    kernel.out.lines(&format!(
        "// Steps past the last that is wanted only delay the planes.
        const u32 steps = (u32){steps}, behind = steps * {}, idle_turns = behind + {};
        u32 next = wrap_position((i64)patch.first_plane - behind, patch.tiling.extent[0]), side = 0;",
        march.reach[0][0],
        march.steps * march.reach[0][1]
    ));
    partials::around(kernel, |kernel| write_loop(kernel, pass));
    kernel.out.line("}");
}

/// The columns by the kinds for which a thread moves them, as bits. `None` is for those that it always moves.
fn by_users(kernel: &Kernel, pass: &Pass) -> BTreeMap<Option<u64>, Vec<usize>> {
    let (config, mut groups) = (kernel.config, BTreeMap::<_, Vec<usize>>::new());
    // Kinds do not change where tiles have classes.
    let has_rare_kinds = pass.tiling.class == Some(TileClass::Special) && config.model.kinds.len() <= 64;
    for (column, users) in pass.march.users.iter().enumerate() {
        let is_sparse = has_rare_kinds && pass.march.is_private(config, column);
        groups.entry(is_sparse.then(|| users.iter().map(|kind| 1 << kind).sum())).or_default().push(column);
    }
    groups
}

fn write_loop(kernel: &mut Kernel, pass: &Pass) {
    let (march, groups) = (&pass.march, by_users(kernel, pass));
    let load = |kernel: &mut Kernel, column: usize, plane: &str| {
        format!("patch.load<{}>({}, {plane})", bits(march.columns[column]), pass.array(kernel, column, false))
    };
    let for_users = |kernel: &mut Kernel, kinds: &str, each: &dyn Fn(&mut Kernel, usize)| {
        for (users, columns) in &groups {
            users
                .iter()
                .for_each(|users| kernel.out.line(format!("if (Own::has_any({kinds}, {users:#x})) {{")));
            columns.iter().for_each(|&column| each(kernel, column));
            kernel.out.lines(if users.is_some() { "}" } else { "" });
        }
    };
    // Kinds that say what else to load come a turn earlier.
    let looks_ahead = groups.len() > 1;
    let load_next = |kernel: &mut Kernel| {
        for_users(kernel, "Own::unpack<u32>(loaded0)", &|kernel, column| {
            let line = match (column, looks_ahead) {
                (0, true) => format!("loaded0 = ahead, ahead = {};", load(kernel, 0, "patch.after(next)")),
                _ => format!("loaded{column} = {};", load(kernel, column, "next")),
            };
            kernel.out.line(line);
        });
    };
    for (column, &packet) in march.columns.iter().enumerate() {
        kernel.out.line(format!("Own::Loaded<{}> loaded{column} = {{}};", bits(packet)));
    }
    if looks_ahead {
        let first = load(kernel, 0, "next");
        kernel.out.line(format!("auto ahead = {first};"));
    }
    load_next(kernel);
    kernel.out.line("#pragma unroll 1");
    kernel.out.lines("for (u32 turn = 0; turn < idle_turns + patch.planes; turn++) {\nu32 plane = next;");
    for (column, &packet) in march.columns.iter().enumerate() {
        let ty = register_type(bits(packet));
        kernel.out.line(format!("auto column{column} = Own::unpack<{ty}>(loaded{column});"));
    }
    kernel.out.line("next = patch.after(next);");
    load_next(kernel);
    kernel.out.lines(&format!("#pragma unroll\nfor (u32 step = 0; step < {}; step++) {{", march.steps));
    (0..march.phases.len()).for_each(|phase| write_stage(kernel, pass, phase));
    kernel.out.lines("}\nif (turn < idle_turns) continue;\nplane = patch.first_plane + (turn - idle_turns);");
    for_users(kernel, "column0", &|kernel, column| {
        if march.is_written(column) {
            let (ty, array) = (bits(march.columns[column]), pass.array(kernel, column, true));
            kernel.out.line(format!("patch.store<{ty}>({array}, plane, column{column});"));
        }
    });
    kernel.out.line("}");
}

fn write_shape(kernel: &mut Kernel, pass: &Pass) {
    let Patch { cells: [rows, columns], warps, before, own, .. } = pass.patch;
    let ([down, across], is_inner) =
        (pass.tiling.parts(pass.patch), pass.tiling.class == Some(TileClass::Plain));
    kernel.out.lines(&format!(
        "\nstruct {NAME}_shape {{
        static constexpr int ROWS = {rows}, COLUMNS = {columns}, WARPS = {warps}, ROWS_BEFORE = {}, COLUMNS_BEFORE = {};
        static constexpr u32 OWN_ROWS = {}, OWN_COLUMNS = {}, PARTS_DOWN = {down}, PARTS_ACROSS = {across}, CLAMPED = {};
        }};",
        before[0],
        before[1],
        own[0],
        own[1],
        if is_inner { 0 } else { clamped(kernel.config) }
    ));
}

fn cells(pass: &Pass, column: usize) -> String {
    format!("Cells<{}, Own::CELLS>", register_type(bits(pass.march.columns[column])))
}

fn name((column, [plane, row, along]): Tap) -> String {
    format!("{column}_{plane}_{row}_{along}").replace('-', "m")
}

/// One phase of one step, on the plane for which its neighbours are now at hand.
fn write_stage(kernel: &mut Kernel, pass: &Pass, phase: usize) {
    let (march, merged, context) = (&pass.march, &pass.phases[phase], context(kernel));
    let out = &mut kernel.out;
    let lag = march.phases[phase].lag();
    out.line(format!("plane = planes{phase}[step].push(plane, {lag});"));
    for column in 0..march.columns.len() {
        out.line(format!("column{column} = past{phase}_{column}[step].push(column{column}, {lag});"));
    }
    out.line("if (step == 0 || step < steps) {");
    // A tap is found along one axis after another.
    let partly = |axes: usize| {
        let shorten = |&(column, offset): &Tap| {
            (column, std::array::from_fn(|axis| if axis < axes { offset[axis] } else { 0 }))
        };
        merged
            .taps
            .iter()
            .map(shorten)
            .filter(move |tap: &Tap| axes == 1 || tap.1[axes - 1] != 0)
            .collect::<BTreeSet<Tap>>()
    };
    for tap @ (column, [plane, ..]) in partly(1) {
        out.line(format!(
            "const auto at{} = patch.other_plane<{plane}>(past{phase}_{column}[step], {lag}, plane);",
            name(tap)
        ));
    }
    let in_plane = |(column, [plane, ..]): Tap| name((column, [plane, 0, 0]));
    for tap in partly(2) {
        out.line(format!("Own::offer(border{phase}_{}, side, at{});", name(tap), in_plane(tap)));
    }
    out.lines(if partly(2).is_empty() { "" } else { "__syncthreads();" });
    for tap in partly(2) {
        out.line(format!(
            "const auto at{0} = patch.other_row(border{phase}_{0}, side, at{1});",
            name(tap),
            in_plane(tap)
        ));
    }
    for tap @ (column, [plane, row, along]) in partly(3) {
        out.line(format!(
            "const auto at{} = patch.other_column<{along}>(at{});",
            name(tap),
            name((column, [plane, row, 0]))
        ));
    }

    let delay: usize = march.phases[..=phase].iter().map(|access| access.lag()).sum();
    let taps = merged.taps.iter().map(|&tap| format!("at{}.at[cell]", name(tap)));
    let values = Vec::from_iter(
        taps.chain(merged.results.iter().map(|result| format!("&column{}.at[cell]", result.0))),
    );
    out.lines(&format!(
        "const bool is_own = turn - behind - (step * {} + {delay}) < patch.planes;
        #pragma unroll
        for (int cell = 0; cell < Own::CELLS; cell++) {{
        {NAME}_phase{phase}({context}, step * {} + {phase}, patch.element(plane, cell), is_own && patch.owns(cell), {});
        }}",
        march.reach[0][1],
        march.phases.len(),
        values.join(", ")
    ));
    out.lines(if phase + 1 == march.phases.len() { "side ^= 1;\n}" } else { "}" });
}
