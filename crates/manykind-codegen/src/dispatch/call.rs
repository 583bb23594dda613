//! `call`: each thread calls through a table of function pointers. The preloaded packets travel in registers.

use manykind_ir::Invalid;

use crate::kernel::{Kernel, NAME};
use crate::{arm, entry};

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    let (arms, index) = (arm::write_all(kernel)?, kernel.config.index);
    let (result, parameter, argument, give, take) = if kernel.preloaded.is_empty() {
        ("void".to_owned(), String::new(), "", "", "")
    } else {
        (
            format!("{NAME}_preloaded"),
            format!(", {NAME}_preloaded preloaded"),
            ", preloaded",
            "return preloaded;\n",
            "preloaded = ",
        )
    };
    let (mut own_parameter, mut own) = (String::new(), String::new());
    let partials = format!("{NAME}_partials");
    for (ty, name, is_passed) in
        [("char", "own", kernel.has_own()), (&partials, "partials", !kernel.partials.is_empty())]
    {
        if is_passed {
            own_parameter += &format!(", {ty} *{name}");
            own += &format!(", {name}");
        }
    }
    let parameters = format!("const {NAME}_args *a, {index} element{own_parameter}{parameter}");
    let mut table = vec!["0".to_owned(); kernel.config.model.kinds.len()];
    for (number, arm) in arms.iter().enumerate() {
        let name = format!("{NAME}_call{number}");
        kernel.out.lines(&format!(
            "\nMK_CALLED {result} {name}({parameters}) {{
            const {index} position = element;
            {}
            {give}}}",
            arm.call
        ));
        arm.kinds.iter().for_each(|&kind| table[kind].clone_from(&name));
    }
    kernel
        .out
        .lines(&format!("\nMK_TABLE {result} (*{NAME}_table[])({parameters}) = {{{}}};", table.join(", ")));
    let test = if kernel.job.kinds.len() < table.len() {
        format!("if ({NAME}_table[kind]) ")
    } else {
        String::new()
    };
    entry::with_kind(kernel, |kernel| {
        kernel.out.line(format!("{test}{take}{NAME}_table[kind](a, element{own}{argument});"))
    });
    Ok(())
}
