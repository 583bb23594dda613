//! A table with a 32-bit word for each kind in each column. A kernel fills it when it starts, since some come from parameters.

use manykind_ir::Word;

use crate::arguments::Argument;
use crate::kernel::{Kernel, NAME};

/// What a pass has left of the 48 KB that a block may declare. A larger table stays in global memory.
const MAX_SHARED_BYTES: usize = 10 << 10;

/// Writes where each word comes from. A column has an entry for each of the model's kinds.
pub fn declare(kernel: &mut Kernel, columns: &[Vec<Word>]) {
    let (control, kinds) = (&kernel.config.control, &kernel.config.model.kinds);
    // Whole packets let the GPU load a kind's numbers at once.
    let width = columns.len().next_multiple_of(if kernel.is_gpu() { 4 } else { 1 });
    let entry = |column: usize, kind: usize| match columns.get(column).map_or(Word::Const(0), |own| own[kind])
    {
        Word::Const(bits) => format!("{bits:#x}"),
        Word::Hoisted(number, word) => format!("1ull << 32 | {}", control.hoisted_offset(number) + 4 * word),
        Word::Param(param, word) => format!("1ull << 32 | {}", control.offset(param) + 4 * word),
    };
    kernel.numbers = width;
    if width > 0 {
        kernel.out.lines(&format!("\nMK_CONSTANT u64 {NAME}_entries[{}][{width}] = {{", kinds.len()));
        for (kind, name) in kinds.iter().enumerate() {
            let row = Vec::from_iter((0..width).map(|column| entry(column, kind)));
            kernel.out.line(format!("{{{}}},  // {name}", row.join(", ")));
        }
        kernel.out.line("};");
    }
}

fn is_too_large(kernel: &Kernel) -> bool {
    kernel.is_gpu() && 4 * kernel.config.model.kinds.len() * kernel.numbers > MAX_SHARED_BYTES
}

/// Defines `numbers`. On a GPU, the whole block must get here.
pub fn fill(kernel: &mut Kernel) {
    let (entries, width) = (kernel.config.model.kinds.len() * kernel.numbers, kernel.numbers);
    if entries == 0 || is_too_large(kernel) {
        return kernel.out.line("const u32 *const numbers = 0;");
    }
    let control = kernel.argument(Argument::Control);
    let value = format!("resolve_number({NAME}_entries[entry / {width}][entry % {width}], {control})");
    kernel.out.lines(&if kernel.is_gpu() {
        format!(
            "__shared__ __align__(16) u32 numbers[{entries}];
            for (u32 entry = threadIdx.x; entry < {entries}; entry += blockDim.x) numbers[entry] = {value};
            __syncthreads();"
        )
    } else {
        format!(
            "u32 numbers[256 * {width}] = {{0}};
            for (u32 entry = 0; entry < {entries}; entry++) numbers[256 * (entry % {width}) + entry / {width}] = {value};"
        )
    });
}

/// The word of a column for `kind`, which on the CPU is a vector.
pub fn look_up(kernel: &mut Kernel, column: usize, kind: &str) -> String {
    if is_too_large(kernel) {
        format!("resolve_number({NAME}_entries[{kind}][{column}], {})", kernel.argument(Argument::Control))
    } else if kernel.is_gpu() {
        format!("numbers[{kind} * {} + {column}]", kernel.numbers)
    } else {
        format!("vlook_up(numbers + 256 * {column}, {}, {kind})", kernel.config.model.kinds.len())
    }
}
