//! The kernel of a pass on the CPU. See march.h.

use manykind_plan::{Reach, TILE_POSITIONS};

use super::{Pass, bits, braced, clamped, context, leave_if_stopped, tiling_of};
use crate::arguments::Argument;
use crate::kernel::{Kernel, NAME};
use crate::{entry, numbers, partials};

/// The widest vector has this many lanes.
const LANES: usize = 16;

/// Opens the loop over the tiles that start in the task's share.
pub(super) fn each_tile(number: &str) -> String {
    format!(
        "for (u32 {number} = (begin + {0} - 1) / {0}; (u64){number} * {0} < end; {number}++) {{",
        TILE_POSITIONS
    )
}

pub(super) fn write(kernel: &mut Kernel, pass: &Pass) {
    entry::open(kernel);
    leave_if_stopped(kernel);
    numbers::fill(kernel);
    partials::around(kernel, |kernel| write_tiles(kernel, pass));
    kernel.out.line("}");
}

fn write_tiles(kernel: &mut Kernel, pass: &Pass) {
    let (march, index) = (&pass.march, kernel.config.index);
    // With an odd number of vectors, rows do not compete for the same sets of the cache.
    let width = (pass.tiling.size[1] + march.halo(2)).next_multiple_of(LANES) | LANES;
    for (column, &packet) in march.columns.iter().enumerate() {
        let ((versions, planes), rows) = (march.rings(column), pass.tiling.size[0] + march.halo(1));
        let shape = format!("[{versions}][{planes}][{rows}][MK_MARGIN + {width} + MK_MARGIN]");
        kernel.out.line(format!("{} rings{column}{shape} __attribute__((aligned(64)));", bits(packet)));
    }
    let (tiling, (classes, class)) = (tiling_of(kernel, pass.tiling), pass.classes(kernel));
    let (picks, steps) = (kernel.argument(Argument::Picks), kernel.argument(Argument::Steps));
    kernel.out.lines(&format!(
        "const Tiling tiling = {tiling};
        const u32 reach[3][2] = {}, steps = {steps};
        {index} columns[{width}];
        {}
        const Box own = {picks} ? box_of_element(tiling, load_u64({picks}, number)) : box_of_tile(tiling, number);",
        braced(march.reach),
        each_tile("number"),
    ));
    if class > 0 {
        kernel.out.line(format!("if ({classes}[tile_of_box(tiling, own)] != {class}) continue;"));
    }
    kernel.out.lines(&format!(
        "const Span span = span_of(tiling, {}, own, reach, steps);
        for (u32 column = 0; column < span.width; column++) columns[column] = wrap_position(span.all.first[2] + column, tiling.extent[2]);
        for (i64 lead = span.all.first[0]; lead < span.all.end[0]; lead++) {{
        i64 plane = lead, rows[2];
        find_rows(&span, span.all, plane, rows);
        for (i64 row = rows[0]; row < rows[1]; row++) {{",
        clamped(kernel.config)
    ));
    for (column, packet) in march.columns.iter().enumerate() {
        let (row, array) = (row_of(column, "0", [0; 3]), pass.array(kernel, column, false));
        kernel
            .out
            .line(format!("load_row(&span, {row}, {array}, row_start(&span, plane, row), {});", packet.size));
        extend(kernel, pass, column, &row);
    }
    kernel.out.lines("}\nfor (u32 step = 0; step < steps; step++) {");
    (0..march.phases.len()).for_each(|phase| write_stage(kernel, pass, phase));
    kernel
        .out
        .lines("}\nfind_rows(&span, own, plane, rows);\nfor (i64 row = rows[0]; row < rows[1]; row++) {");
    for (column, packet) in march.columns.iter().enumerate().filter(|own| march.is_written(own.0)) {
        let row = row_of(column, &format!("steps * {}", march.writers(column, usize::MAX)), [0; 3]);
        let array = pass.array(kernel, column, true);
        kernel.out.line(format!(
            "store_row(&span, {row}, {array}, row_start(&span, plane, row), {});",
            packet.size
        ));
    }
    kernel.out.lines("}\n}\n}");
}

fn row_of(column: usize, version: &str, [plane, row, _]: [i8; 3]) -> String {
    format!("MK_ROW(rings{column}[{version}], span, plane + {plane}, row + {row})")
}

fn extend(kernel: &mut Kernel, pass: &Pass, column: usize, row: &str) {
    let offsets = pass
        .phases
        .iter()
        .flat_map(|phase| &phase.taps)
        .filter(|tap| tap.0 == column)
        .map(|tap| isize::from(tap.1[2]));
    let (before, after) = (offsets.clone().fold(0, isize::min), offsets.fold(0, isize::max));
    if before < after {
        kernel.out.line(format!(
            "extend_row(&span, {row}, {}, {}, {after});",
            pass.march.columns[column].size, -before
        ));
    }
}

/// One phase of one step, on as much of a plane as later ones need.
fn write_stage(kernel: &mut Kernel, pass: &Pass, phase: usize) {
    let (march, merged, index) = (&pass.march, &pass.phases[phase], kernel.config.index);
    let (later, context) = (march.phases[phase + 1..].iter(), context(kernel));
    let later: Reach =
        [0, 1, 2].map(|axis| [0, 1].map(|side| later.clone().map(|own| own.reach[axis][side]).sum()));
    kernel.out.lines(&format!(
        "plane -= {};
        find_rows(&span, widen_box(widen_box(own, reach, steps - 1 - step), (const u32[3][2]){}, 1), plane, rows);
        for (i64 row = rows[0]; row < rows[1]; row++) {{",
        march.phases[phase].lag(),
        braced(later)
    ));
    let version = |column, phases| {
        format!("step * {} + {}", march.writers(column, usize::MAX), march.writers(column, phases))
    };
    let mut values = Vec::new();
    for (number, &(column, offset)) in merged.taps.iter().enumerate() {
        let (row, size) = (row_of(column, &version(column, phase), offset), march.columns[column].size);
        kernel.out.line(format!("const char *const from{number} = {row} + {} * {size};", offset[2]));
        values.push(format!("vread{size}(from{number} + {size} * column)"));
    }
    let results = Vec::from_iter(merged.results.iter().map(|result| (result.0, march.columns[result.0])));
    for &(column, _) in &results {
        kernel.out.line(format!(
            "char *const to{column} = {};",
            row_of(column, &version(column, phase + 1), [0; 3])
        ));
    }
    kernel.out.lines("const u64 start = row_start(&span, plane, row);\nfor (u64 column = 0; column < span.width; column += MK_LANES) {");
    for &(column, packet) in &results {
        kernel.out.line(format!("{} result{column};", kernel.calls().type_name(bits(packet))));
        values.push(format!("&result{column}"));
    }
    kernel.out.lines(&format!(
        "const v{index} element = vadd_{index}(vsplat_{index}(start), vread{}((const char *)(columns + column)));
        {NAME}_phase{phase}({context}, step * {} + {phase}, element, own_lanes(&span, plane, row, column), {});",
        index.size(),
        march.phases.len(),
        values.join(", ")
    ));
    for &(column, packet) in &results {
        kernel.out.line(format!("vwrite{0}(to{column} + {0} * column, result{column});", packet.size));
    }
    kernel.out.line("}");
    results.iter().for_each(|&(column, _)| extend(kernel, pass, column, &format!("to{column}")));
    kernel.out.line("}");
}
