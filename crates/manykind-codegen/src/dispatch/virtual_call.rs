//! `virtual`: each element is a C++ object of its kind's class, and each phase is a virtual function.
//! It reads the object's fields through `this`, and returns the preloaded ones for all lanes to store together.

use manykind_ir::Invalid;
use manykind_plan::{Config, Job, Work};

use crate::kernel::{Kernel, NAME};
use crate::state::preloaded;
use crate::{arm, entry};

use crate::writer::Writer;

/// An object's fields follow its vtable pointer, where the layout puts them.
pub fn classes(config: &Config, jobs: &[Job]) -> String {
    let phases = || {
        jobs.iter()
            .filter_map(|job| if let Work::Phase(phase) = job.work { Some((phase, job)) } else { None })
    };
    let method = |phase| {
        let (index, partials) = (config.index, if config.model.totals.is_empty() { "" } else { ", void *" });
        format!("__device__ virtual mk_preloaded{phase} phase{phase}(const void *, {index}{partials})")
    };
    let mut out = Writer::default();
    phases().for_each(|(phase, job)| {
        out.lines(&preloaded::declaration(
            &format!("mk_preloaded{phase}"),
            &manykind_plan::preloaded(config, job),
        ))
    });
    out.lines(
        "\nstruct mk_object {\nstatic __device__ void *operator new(size_t, char *place) { return place; }",
    );
    phases().for_each(|(phase, _)| out.line(format!("{};", method(phase))));
    out.line("};");
    for (kind, name) in config.model.kinds.iter().enumerate() {
        out.lines(&format!("\n// {name}\nstruct mk_kind{kind} : mk_object {{"));
        phases()
            .filter(|(_, job)| job.kinds.contains(&kind))
            .for_each(|(phase, _)| out.line(format!("{} override;", method(phase))));
        out.line("};");
    }
    out.finish()
}

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (Work::Phase(phase), index) = (kernel.job.work, kernel.config.index) else { return Ok(()) };
    kernel.out.line(format!("typedef mk_preloaded{phase} {NAME}_preloaded;"));
    let arms = arm::write_all(kernel)?;
    let (parameter, argument) = match (kernel.config.model.totals.is_empty(), kernel.partials.is_empty()) {
        (true, _) => ("", ""),
        (_, true) => (", void *", ", nullptr"),
        _ => (", void *gathered", ", partials"),
    };
    let overrides = arms
        .iter()
        .flat_map(|arm| arm.kinds.iter().map(|kind| (format!("mk_kind{kind}"), arm.call.as_str())));
    // The base class does nothing, for the kinds that have nothing to do.
    for (class, call) in [("mk_object".to_owned(), "")].into_iter().chain(overrides) {
        kernel.out.lines(&format!(
            "\n__device__ {NAME}_preloaded {class}::phase{phase}(const void *given, {index} element{parameter}) {{
            const {NAME}_args *a = (const {NAME}_args *)given;
            const {index} position = element;
            char *own = (char *)this;"
        ));
        if !kernel.partials.is_empty() {
            kernel.out.line(format!("{NAME}_partials *partials = ({NAME}_partials *)gathered;"));
        }
        preloaded::load(kernel, |kernel, number| preloaded::in_memory(kernel, number, false));
        kernel.out.lines(&format!(
            "{call}\nreturn {};\n}}",
            if kernel.preloaded.is_empty() { "{}" } else { "preloaded" }
        ));
    }
    entry::over_grid(kernel, |kernel| {
        kernel.out.line(format!(
            "const {NAME}_preloaded preloaded = ((mk_object *)own)->phase{phase}(a, element{argument});"
        ));
        preloaded::store(kernel, |kernel, number| preloaded::in_memory(kernel, number, true));
    });
    Ok(())
}
