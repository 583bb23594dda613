//! `kernels`: a launch holds one kind, so its kernel has nothing to choose.

use manykind_ir::Invalid;

use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel, kind: usize) -> Result<(), Invalid> {
    let call = kernel.element_function(kind)?;
    kernel.entry(|kernel| kernel.out.line(call));
    Ok(())
}
