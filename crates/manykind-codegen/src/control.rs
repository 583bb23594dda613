//! The kernel of one thread that runs a control function, and the one that finishes what it leaves to many.

use manykind_ir::{Function, Invalid, lower_geometry, validate};
use manykind_plan::Work;

use crate::arguments::Argument;
use crate::body::Body;
use crate::kernel::Kernel;
use crate::{entry, totals};

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (config, none) = (kernel.config, Function::default());
    entry::open(kernel);
    kernel.out.line(if kernel.is_gpu() {
        "if (threadIdx.x > 0) return;"
    } else {
        "if (begin == end) return;"
    });
    let function = if let Work::Control(control) = kernel.job.work {
        // These flags are from an earlier step. They must go even if the run is over.
        for id in config.emptied_after(control) {
            let (block, flags) =
                (kernel.argument(Argument::Totals), config.totals.place(id).flags.unwrap_or(0));
            let count = config.model.totals[id.index()].leaf.components();
            kernel
                .out
                .line(format!("for (u32 flag = 0; flag < {count}; flag++) {block}[{flags} + flag] = 0;"));
        }
        entry::leave_if_over(kernel);
        &config.program.controls[control]
    } else {
        config.program.first_hoisting.as_ref().unwrap_or(&none)
    };
    let function = lower_geometry(function, &config.model, config.index);
    kernel.out.line(format!("const {} element = 0;", config.index));
    Body::new(kernel, &function, 0).write([]);
    kernel.out.line("}");
    validate(&config.model, &function)
}

pub fn write_finish(kernel: &mut Kernel, control: usize) {
    let config = kernel.config;
    entry::open(kernel);
    kernel.out.lines(if kernel.is_gpu() {
        "const u64 first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;"
    } else {
        "const u64 first = 0, stride = 1;\nif (begin == end) return;"
    });
    for id in config.emptied_after(control) {
        let (block, flags) = (kernel.argument(Argument::Totals), config.totals.place(id).flags.unwrap_or(0));
        let (count, empty) = (
            config.model.totals[id.index()].leaf.components(),
            totals::empty_now(kernel, id, "flag", ["first", "stride"]),
        );
        kernel.out.line(format!(
            "for (u32 flag = 0; flag < {count}; flag++) if ({block}[{flags} + flag]) {empty};"
        ));
    }
    for (place, number) in config.copied_after(control).into_iter().enumerate() {
        if place == 0 {
            let (record, now) = (kernel.argument(Argument::Faults), kernel.moment());
            kernel.out.line(format!("if (read_shared({record}) != {now}) return;"));
        }
        // A caller's array has no padding.
        let elements = kernel.argument(if config.is_one_shot { Argument::Count } else { Argument::Capacity });
        let [from, to] =
            [false, true].map(|is_second| kernel.argument(Argument::Region { number, is_second }));
        let bytes = config.storage.regions[number].bytes;
        kernel.out.line(format!(
            "for (u64 byte = first; byte < {elements} * {bytes}; byte += stride) {to}[byte] = {from}[byte];"
        ));
    }
    kernel.out.line("}");
}
