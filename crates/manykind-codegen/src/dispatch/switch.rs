//! `switch`: each thread reads its element's kind, and leaves the choice to the compiler.

use manykind_ir::{Invalid, Slot};

use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let kinds = &kernel.job.kinds;
    let calls = kinds.iter().map(|&kind| kernel.element_function(kind)).collect::<Result<Vec<_>, _>>()?;
    kernel.entry(|kernel| {
        kernel.load_slots(0, vec![(Slot::KIND, "kind".to_owned())]);
        kernel.out.line("switch (kind) {");
        kinds
            .iter()
            .zip(calls)
            .for_each(|(kind, call)| kernel.out.line(format!("case {kind}: {call} break;")));
        kernel.out.line("}");
    });
    Ok(())
}
