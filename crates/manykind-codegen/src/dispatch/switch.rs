//! `switch`: each thread reads its element's kind, and leaves the choice to the compiler.

use manykind_ir::Invalid;

use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let arms = kernel.arms()?;
    let idle = if kernel.is_gpu() { "default: return;" } else { "" };
    kernel.entry_with_kind(|kernel| kernel.switch("kind", &arms, |kind| kind, idle));
    Ok(())
}
