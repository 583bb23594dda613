//! The kernel of a pass of one phase and step through a volume, on the GPU. See brick.cuh.

use manykind_plan::BRICK_PLANES;

use super::{Pass, bits, clamped, context, context_parameters, leave_if_stopped, tables, tiling_of};
use crate::arguments::Argument;
use crate::dialect::register_type;
use crate::kernel::{Kernel, NAME};
use crate::{entry, numbers, partials};

/// In operations. Longer code takes one plane at a time, and so stays in the instruction cache.
const MAX_UNROLLED: f64 = 2400.0;

pub(super) fn write(kernel: &mut Kernel, pass: &Pass) {
    write_function(kernel, pass);
    entry::open(kernel);
    leave_if_stopped(kernel);
    if let (classes, class @ 1..) = pass.classes(kernel) {
        kernel.out.line(format!("if ({classes}[blockIdx.x] != {class}) return;"));
    }
    numbers::fill(kernel);
    tables::fill(kernel);
    let (tiling, width) = (tiling_of(kernel, pass.tiling), kernel.argument(Argument::Shape(2)));
    let context = context(kernel);
    partials::around(kernel, |kernel| {
        kernel.out.lines(&format!(
            "const Tiling tiling = {tiling};
            if ({width} % 4 == 0) {NAME}_bricks<true>({context}, tiling);
            else {NAME}_bricks<false>({context}, tiling);"
        ));
    });
    kernel.out.line("}");
}

fn write_function(kernel: &mut Kernel, pass: &Pass) {
    let (march, merged, context, parameters) =
        (&pass.march, &pass.phases[0], context(kernel), context_parameters(kernel));
    let is_short = merged.function.code_size() * (4 * BRICK_PLANES) as f64 <= MAX_UNROLLED;
    kernel.out.lines(&format!(
        "\nstruct {NAME}_shape {{
        static constexpr int PLANES = {}, REACH = {}, CLAMPED = {};
        }};

        template <bool IS_ALIGNED> MK_INLINE void {NAME}_bricks({parameters}, Tiling tiling) {{
        const Box box = box_of_tile(tiling, blockIdx.x);
        Brick<{NAME}_shape, {}, IS_ALIGNED> brick(tiling, box);
        if (!brick.is_in_grid()) return;
        #pragma unroll 1
        for (u32 first = u32(box.first[0]); first < u32(box.end[0]); first += {NAME}_shape::PLANES) {{
        brick.move_to(first);
        #pragma unroll
        for (int plane = 0; plane < {NAME}_shape::PLANES; plane++) {{",
        if is_short { BRICK_PLANES } else { 1 },
        march.reach.as_flattened().iter().max().unwrap_or(&0),
        clamped(kernel.config),
        kernel.config.index
    ));
    let mut values = Vec::new();
    for &(column, [plane, row, along]) in &merged.taps {
        let (ty, array) = (bits(march.columns[column]), pass.array(kernel, column, false));
        let types = format!("{ty}, {}", register_type(ty));
        values.push(format!("brick.template load<{types}>({array}, plane + {plane}, cell, {row}, {along})"));
    }
    for &(column, _) in &merged.results {
        kernel.out.line(format!("{} column{column}[4];", register_type(bits(march.columns[column]))));
        values.push(format!("&column{column}[cell]"));
    }
    kernel.out.lines(&format!(
        "#pragma unroll
        for (int cell = 0; cell < 4; cell++) {{
        {NAME}_phase0({context}, 0, brick.element(plane, cell), brick.owns(plane, cell), {});
        }}",
        values.join(", ")
    ));
    for &(column, _) in &merged.results {
        let (ty, array) = (bits(march.columns[column]), pass.array(kernel, column, true));
        kernel.out.line(format!("brick.template store<{ty}>({array}, plane, column{column});"));
    }
    kernel.out.lines("}\n}\n}");
}
