//! The dispatch methods, a file each. None knows the layout.

mod kernels;
mod select;
mod switch;

use manykind_ir::Invalid;
use manykind_plan::{Dispatch, Work};

use crate::kernel::Kernel;

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    match (kernel.job.work, kernel.blueprint.plan.dispatch) {
        // `init` has no kind to dispatch on.
        (Work::Classify | Work::Init, _) => kernels::write(kernel, 0),
        (_, Dispatch::Kernels) => kernels::write(kernel, kernel.job.kinds[0]),
        (_, Dispatch::Select) => select::write(kernel),
        (_, Dispatch::Switch) => switch::write(kernel),
    }
}
