//! `ifs`: each thread tests its element's kind against each arm in turn.

use manykind_ir::Invalid;

use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let arms = kernel.arms()?;
    kernel.entry_with_kind(|kernel| {
        // With `else`, the compiler would turn the chain into its `switch`.
        for arm in arms {
            let tests: Vec<String> = arm.kinds.iter().map(|kind| format!("kind == {kind}")).collect();
            kernel.out.line(format!("if ({}) {}", tests.join(" || "), arm.call));
        }
    });
    Ok(())
}
