//! A GPU thread that loops over several elements, which are its items.

use manykind_plan::{Domain, Grouping, Tuning, Work};

use crate::arguments::Argument;
use crate::kernel::Kernel;
use crate::state;

/// The kinds of so many items fit in 64 bits.
const BATCH: usize = 8;
/// With more bytes for each thread, the blocks that run at one time push each other's lines out of L2.
const MOST_PREFETCHED: usize = 64;

fn per_thread(kernel: &Kernel) -> usize {
    let is_sorted_at_once = kernel.method().grouping == Grouping::Tile;
    if kernel.is_gpu() && !is_sorted_at_once { Tuning::of(kernel.config, kernel.job).items } else { 1 }
}

/// Whether the kinds of all items are loaded first, so that an idle element waits for no load.
pub fn has_kind_ahead(kernel: &Kernel) -> bool {
    per_thread(kernel) > 1 && kernel.job.domain == Domain::Grid && kernel.own_region.is_none()
}

/// Runs `body` for each of the thread's items, with the position in `thread`.
pub fn for_each(kernel: &mut Kernel, body: impl FnOnce(&mut Kernel)) {
    let (index, block, items) =
        (kernel.config.index, Tuning::of(kernel.config, kernel.job).block, per_thread(kernel));
    if items == 1 {
        kernel.out.line(format!("const {index} thread = ({index})blockIdx.x * {block} + threadIdx.x;"));
        return body(kernel);
    }
    kernel.out.line(format!("{index} first = ({index})blockIdx.x * {} + threadIdx.x;", items * block));
    let (items, batches) = (items.min(BATCH), items.div_ceil(BATCH));
    if batches > 1 {
        kernel.out.lines(&format!(
            "#pragma unroll 1
            for (u32 batch = 0; batch < {batches}; batch++, first += {}) {{",
            items * block
        ));
    }
    if has_kind_ahead(kernel) {
        prefetch(kernel, block, items);
        load_kinds(kernel, block, items);
    }
    // A `return` leaves only the lambda.
    kernel.out.lines(&format!(
        "#pragma unroll 1
        for (u32 item = 0; item < {items}; item++) [&] {{
        const {index} thread = first + item * {block};"
    ));
    if has_kind_ahead(kernel) {
        take_kind(kernel);
    }
    body(kernel);
    kernel.out.lines(if batches > 1 { "}();\n}" } else { "}();" });
}

/// Each item waits for its loads, so the block first asks for all that its items will read. It is not worth that where
/// some may be idle.
fn prefetch(kernel: &mut Kernel, block: usize, items: usize) {
    let (config, kinds) = (kernel.config, &kernel.job.kinds);
    let (Work::Phase(phase), true) = (kernel.job.work, kinds.len() == config.model.kinds.len()) else {
        return;
    };
    let mut packets: Vec<_> = kernel.preloaded.iter().map(|preloaded| preloaded.packet).collect();
    packets.retain(|packet| kinds.iter().all(|&kind| config.traffic(phase, kind).reads.contains(packet)));
    let columns: Vec<_> = packets.into_iter().map(|packet| state::column_of(kernel, packet, false)).collect();
    if columns.iter().map(|(_, stride)| stride * items).sum::<usize>() > MOST_PREFETCHED {
        return;
    }
    for (start, stride) in columns {
        let count = kernel.argument(Argument::Count);
        kernel
            .out
            .line(format!("prefetch<{block}, {items}, {stride}>({start}, first - threadIdx.x, {count});"));
    }
}

/// They share one variable, a byte each.
fn load_kinds(kernel: &mut Kernel, block: usize, items: usize) {
    let ((tags, stride), count) = (state::tags(kernel), kernel.argument(Argument::Count));
    let (index, bits) = (kernel.config.index, (8 * items).next_multiple_of(32));
    kernel.out.lines(&format!(
        "u{bits} kinds = 0;
        #pragma unroll
        for (u32 item = 0; item < {items}; item++) {{
        const u8 *const tag = (const u8 *)({tags} + (u64)first * {stride}) + item * {};
        if (first + item * {block} < ({index}){count}) kinds |= (u{bits})*tag << 8 * item;
        }}",
        block * stride
    ));
}

fn take_kind(kernel: &mut Kernel) {
    kernel.out.lines("const u32 kind = (u8)kinds;\nkinds >>= 8;");
    // An idle element then need not load the preloaded packets.
    let kinds = kernel.config.model.kinds.len();
    if kernel.job.kinds.len() < kinds && kinds <= 32 {
        let busy = kernel.job.kinds.iter().fold(0u32, |busy, kind| busy | 1 << kind);
        kernel.out.line(format!("if (!({busy:#x}u >> kind & 1)) return;"));
    }
}
