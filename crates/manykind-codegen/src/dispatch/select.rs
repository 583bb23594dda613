//! `select`: every lane goes through the arms of all kinds, and keeps the result of its own.

use manykind_ir::{Invalid, Slot};

use crate::dialect::Dialect;
use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    // A wider vector would hold more kinds.
    kernel.dialect = Dialect::Vector(1);
    let kinds = &kernel.job.kinds;
    let calls = kinds.iter().map(|&kind| kernel.element_function(kind)).collect::<Result<Vec<_>, _>>()?;
    kernel.entry(|kernel| {
        kernel.load_slots(0, vec![(Slot::KIND, "kind".to_owned())]);
        kernel.out.line("const vbool present = active;");
        for (kind, call) in kinds.iter().zip(calls) {
            kernel.out.lines(&format!(
                "{{
                const vbool active = vand_bool(present, veq_u32(kind, vsplat_u32({kind})));
                if (vany_bool(active)) {call}
                }}"
            ));
        }
    });
    Ok(())
}
