//! A kernel's entry point, and the ways in which it goes through elements.

use manykind_ir::Slot;
use manykind_plan::{Tuning, staged_region};

use crate::arguments::Argument;
use crate::arm::Arm;
use crate::kernel::{BY_VALUE, Kernel, NAME};
use crate::state::preloaded;
use crate::{items, numbers, partials, state};

/// The 32-bit registers of one multiprocessor.
const REGISTER_FILE: usize = 65_536;

/// The positions that a GPU thread or a CPU task takes, as C expressions.
#[derive(Default)]
pub struct Walk {
    pub first: String,
    pub end: String,
    /// Without one, a GPU thread takes only its first position.
    pub stride: Option<&'static str>,
    /// Holds the element at each position. Without one, the two are the same.
    pub list: Option<String>,
    /// The pool, or a copy of the element in shared memory.
    pub own: Option<String>,
}

/// Starts the entry point, which has the arguments in `a`. On the CPU, the task's share is from `begin` up to `end`.
pub fn open(kernel: &mut Kernel) {
    let tuning = Tuning::of(kernel.config, kernel.job);
    let block = tuning.block;
    let blocks = tuning
        .registers
        .map(|cap| format!(", {}", (REGISTER_FILE / (block * cap)).max(1)))
        .unwrap_or_default();
    kernel.out.line("");
    kernel.out.lines(&if kernel.is_gpu() {
        format!(
            "extern \"C\" __global__ void __launch_bounds__({block}{blocks}) {NAME}({BY_VALUE}) {{
            const {NAME}_args *a = &args;"
        )
    } else {
        format!(
            "void {NAME}(const {NAME}_args *given, u64 begin, u64 end) {{
            const {NAME}_args args = *given, *a = &args;"
        )
    });
}

/// A whole entry point. On the GPU, `body` has its number in `thread`.
pub fn write(kernel: &mut Kernel, body: impl FnOnce(&mut Kernel)) {
    open(kernel);
    if kernel.follows_stop() {
        leave_if_over(kernel);
    } else if kernel.config.is_one_shot {
        // variant_check.h has found a kind that does not exist.
        let record = kernel.argument(Argument::Faults);
        kernel.out.line(format!("if (read_shared({record}) == 0) return;"));
    }
    partials::around(kernel, |kernel| {
        if kernel.is_gpu() {
            return items::for_each(kernel, body);
        }
        if kernel.numbers > 0 {
            numbers::fill(kernel);
        }
        body(kernel);
    });
    kernel.out.line("}");
}

/// Returns if an earlier launch has ended the run. All threads agree on that.
pub fn leave_if_over(kernel: &mut Kernel) {
    let (record, now) = (kernel.argument(Argument::Faults), kernel.moment());
    kernel.out.line(format!("if (read_shared({record}) < {now}) return;"));
}

/// The whole of the job's domain, in order.
pub fn whole_domain(kernel: &mut Kernel) -> Walk {
    let (first, end) =
        if kernel.is_gpu() { ("thread", kernel.argument(Argument::Count)) } else { ("begin", "end".into()) };
    Walk { first: first.to_owned(), end, ..Walk::default() }
}

/// Runs the statement `leave` if a fault is known that comes before `element`.
pub fn leave_if_stopped(kernel: &mut Kernel, element: &str, leave: &str) {
    if kernel.can_stop() {
        let (record, now) = (kernel.argument(Argument::Faults), kernel.moment());
        kernel.out.line(format!("if (has_stopped({record}, {now}, {element})) {leave};"));
    }
}

/// `each` has its `position` and `element`. In vector code the position is that of the first lane, and `active`
/// holds the lanes before the end.
pub fn walk(
    kernel: &mut Kernel,
    Walk { first, end, stride, list, own }: Walk,
    each: impl FnOnce(&mut Kernel),
) {
    let (index, is_vector) = (kernel.config.index, kernel.calls().is_vector());
    let stride = if kernel.is_gpu() { stride } else { Some(if is_vector { "MK_LANES" } else { "1" }) };
    kernel.out.lines(&match stride {
        Some(stride) => format!(
            "for ({index} position = {first}, stop = {end}; position < stop; position += {stride}) {{"
        ),
        None => format!("const {index} position = {first};\nif (position < ({index}){end}) {{"),
    });
    let element =
        list.as_ref().map_or_else(|| "position".to_owned(), |list| format!("load_{index}({list}, position)"));
    // The CPU's lists are in order, so no later element of one could fault first.
    leave_if_stopped(
        kernel,
        &element,
        if !kernel.is_gpu() {
            "break"
        } else if stride.is_some() {
            "continue"
        } else {
            "return"
        },
    );
    if is_vector {
        // Lanes past the end stand on a real element, so that their neighbours are in range.
        let element = match list {
            Some(list) => format!("vread{0}((const char *){list} + (u64)position * {0})", index.size()),
            None => format!("vmin_{index}(vfrom_{index}(position), vsplat_{index}(stop - 1))"),
        };
        kernel.out.line(format!("const v{index} element = {element};"));
        kernel.out.line("const vbool active = vfirst_lanes(stop - position);");
    } else {
        kernel.out.line(format!("const {index} element = {element};"));
    }
    let own = own.or_else(|| kernel.own_region.map(|region| state::whole_element(kernel, region, "element")));
    own.into_iter().for_each(|own| kernel.out.line(format!("char *own = (char *){own};")));
    each(kernel);
    kernel.out.line("}");
}

/// An entry point that goes through the grid in order.
pub fn over_grid(kernel: &mut Kernel, each: impl FnOnce(&mut Kernel)) {
    write(kernel, |kernel| {
        let domain = whole_domain(kernel);
        let Some(region) = staged_region(kernel.config, kernel.job) else {
            return walk(kernel, domain, each);
        };
        let (block, bytes) =
            (Tuning::of(kernel.config, kernel.job).block, kernel.config.storage.regions[region].bytes);
        let (home, count) = (state::whole_element(kernel, region, "(thread / 32 * 32)"), &domain.end);
        // A `return` leaves only the lambda, so that the whole warp stores what it has loaded.
        kernel.out.lines(&format!(
            "__shared__ __align__(16) char staged[{block} * {bytes}];
            char *const home = {home}, *const copy = staged + threadIdx.x / 32 * 32 * {bytes};
            if (thread / 32 * 32 >= {count}) return;
            copy_warp<{bytes}>(copy, home);
            __syncwarp();
            [&] {{"
        ));
        walk(kernel, Walk { own: Some(format!("(staged + threadIdx.x * {bytes})")), ..domain }, each);
        kernel.out.lines(&format!("}}();\n__syncwarp();\ncopy_warp<{bytes}>(home, copy);"));
    });
}

/// The same, where `choose` has `kind` and the preloaded packets.
pub fn with_kind(kernel: &mut Kernel, choose: impl FnOnce(&mut Kernel)) {
    over_grid(kernel, |kernel| {
        if !items::has_kind_ahead(kernel) {
            state::load_slots(kernel, 0, vec![(Slot::KIND, "kind".to_owned())]);
        }
        preloaded::around(kernel, choose);
    });
}

/// A `switch` on `on`, which is `label` of the kind. `others` are any further cases.
pub fn switch(kernel: &mut Kernel, on: &str, arms: &[Arm], label: impl Fn(usize) -> usize, others: &str) {
    kernel.out.line(format!("switch ({on}) {{"));
    for arm in arms {
        let labels: String = arm.kinds.iter().map(|&kind| format!("case {}: ", label(kind))).collect();
        kernel.out.line(format!("{labels}{} break;", arm.call));
    }
    kernel.out.lines(others);
    kernel.out.line("}");
}
