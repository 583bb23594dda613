//! The launch that gives each tile its class.

use manykind_plan::{March, TileClass, Tiling};

use super::{braced, cpu, tiling_of};
use crate::arguments::Argument;
use crate::dialect::Header;
use crate::kernel::{Kernel, NAME};
use crate::{entry, state};

pub fn write(kernel: &mut Kernel, tiling: Tiling) {
    let (config, march) = (kernel.config, March::new(kernel.config, &kernel.job.kinds));
    kernel.needs.headers.insert(Header::Pass);
    let mark = |kind| {
        (usize::from(!config.is_idle(kind)) + 2 * usize::from(!kernel.job.kinds.contains(&kind))).to_string()
    };
    let marks = Vec::from_iter((0..config.model.kinds.len()).map(mark)).join(", ");
    kernel.out.lines(&format!("\nMK_CONSTANT u8 {NAME}_marks[] = {{{marks}}};"));
    entry::open(kernel);
    let (tiling, kinds, classes) =
        (tiling_of(kernel, tiling), state::tags(kernel).0, kernel.argument(Argument::Tiles));
    kernel
        .out
        .lines(&format!("const Tiling tiling = {tiling};\nconst u32 reach[3][2] = {};", braced(march.reach)));
    kernel.out.lines(&if kernel.is_gpu() {
        "{\nconst u32 tile = blockIdx.x;".to_owned()
    } else {
        cpu::each_tile("tile")
    });
    let columns = if kernel.is_gpu() { "threadIdx.x, 32" } else { "0, 1" };
    kernel.out.lines(&format!(
        "const Box own = box_of_tile(tiling, tile), box = widen_box(own, reach, {});
        bool is_busy = marks_in_box(tiling, own, {kinds}, {NAME}_marks, {columns}) & TILE_IS_BUSY;
        bool is_special = marks_in_box(tiling, box, {kinds}, {NAME}_marks, {columns}) & TILE_IS_SPECIAL;",
        march.steps
    ));
    if kernel.is_gpu() {
        kernel.out.line("is_busy = __any_sync(~0u, is_busy), is_special = __any_sync(~0u, is_special);");
        for axis in (0..3).filter(|&axis| config.has_special_edges(axis)) {
            kernel.out.line(format!(
                "is_special |= box.first[{axis}] < 0 || box.end[{axis}] > tiling.extent[{axis}];"
            ));
        }
    }
    let [plain, special] = [TileClass::Plain, TileClass::Special].map(|class| class as usize);
    kernel.out.lines(&format!("{classes}[tile] = !is_busy ? 0 : is_special ? {special} : {plain};\n}}\n}}"));
}
