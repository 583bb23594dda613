//! `virtual`: each element is a C++ object of its kind's class, and each phase is a virtual function.

use manykind_ir::Invalid;
use manykind_plan::{Blueprint, Job, Work};

use crate::kernel::{Kernel, NAME};
use crate::writer::Writer;

/// An object's fields follow its vtable pointer, where the layout puts them.
pub fn classes(blueprint: &Blueprint, jobs: &[Job]) -> String {
    let method =
        |phase: usize| format!("__device__ virtual void phase{phase}(const void *, {})", blueprint.index);
    let mut out = Writer::default();
    out.lines(
        "\nstruct mk_object {\nstatic __device__ void *operator new(size_t, char *place) { return place; }",
    );
    (0..blueprint.model.phases.len()).for_each(|phase| out.line(format!("{} {{}}", method(phase))));
    out.line("};");
    for (kind, name) in blueprint.model.kinds.iter().enumerate() {
        out.lines(&format!("\n// {name}\nstruct mk_kind{kind} : mk_object {{"));
        for job in jobs.iter().filter(|job| job.kinds.contains(&kind)) {
            if let Work::Phase(phase) = job.work {
                out.line(format!("{} override;", method(phase)));
            }
        }
        out.line("};");
    }
    out.finish()
}

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (Work::Phase(phase), index) = (kernel.job.work, kernel.blueprint.index) else { return Ok(()) };
    for arm in kernel.arms()? {
        for kind in arm.kinds {
            kernel.out.lines(&format!(
                "\n__device__ void mk_kind{kind}::phase{phase}(const void *given, {index} element) {{
                const {NAME}_args *a = (const {NAME}_args *)given;
                const {index} position = element;
                char *own = (char *)this;
                {}
                }}",
                arm.call
            ));
        }
    }
    kernel.entry(|kernel| {
        let walk = kernel.whole_domain();
        kernel.walk(walk, |kernel| kernel.out.line(format!("((mk_object *)own)->phase{phase}(a, element);")));
    });
    Ok(())
}
