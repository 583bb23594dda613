//! `kernels`: a launch holds one kind, so its kernel has nothing to choose.

use manykind_ir::{Function, Invalid};
use manykind_plan::Work;

use crate::dialect::Dialect;
use crate::kernel::Kernel;

/// Longer code has independent work of its own, and takes too long to compile twice over.
const MAX_DOUBLED_SIZE: usize = 1500;

pub fn write(kernel: &mut Kernel, kind: usize) -> Result<(), Invalid> {
    if let (Dialect::C, Work::Phase(phase)) = (kernel.dialect, kernel.job.work) {
        kernel.dialect = Dialect::Vector(registers(&kernel.blueprint.program.phases[phase][kind]));
    }
    let call = kernel.element_function(kind)?;
    kernel.entry(|kernel| kernel.out.line(call));
    Ok(())
}

/// Two registers at a time hide the latency of a chain of operations. Lanes of 64 bits already take two.
fn registers(function: &Function) -> usize {
    let is_wide = function.computed().iter().any(|inst| inst.ty.is_float() && inst.ty.size() == 8);
    if is_wide || function.size() > MAX_DOUBLED_SIZE { 1 } else { 2 }
}
