//! The dispatch methods, a file each. None knows the layout.

mod call;
mod ifs;
mod kernels;
mod ranges;
mod regroup;
mod select;
mod spans;
mod switch;
mod table;
mod tiles;
pub mod virtual_call;

use manykind_ir::Invalid;
use manykind_plan::{Dispatch, Domain, Work};

use crate::kernel::Kernel;
use crate::{control, pass, tabulation, totals};

pub fn write(kernel: &mut Kernel) -> Result<(), Invalid> {
    match (kernel.job.work, kernel.method().dispatch) {
        (Work::Regroup(part), _) => {
            regroup::write(kernel, part);
            Ok(())
        }
        (Work::Pass, _) if let Domain::Tiles(tiling) = kernel.job.domain => pass::write(kernel, tiling),
        (Work::Survey, _) if let Domain::Tiles(tiling) = kernel.job.domain => {
            pass::survey::write(kernel, tiling);
            Ok(())
        }
        (Work::Control(_) | Work::Hoist, _) => control::write(kernel),
        (Work::Finish(number), _) => {
            control::write_finish(kernel, number);
            Ok(())
        }
        (Work::Merge(phase), _) => {
            totals::write_merge(kernel, phase);
            Ok(())
        }
        (Work::Tabulate(table), _) => tabulation::write_fill(kernel, table),
        (Work::Digest, _) => {
            crate::digest::write(kernel);
            Ok(())
        }
        // `init` has no kind to dispatch on.
        (Work::Classify | Work::Init, _) | (_, Dispatch::Kernels) => kernels::write(kernel),
        (_, Dispatch::Ifs) => ifs::write(kernel),
        (_, Dispatch::Switch) => switch::write(kernel),
        (_, Dispatch::Table) => table::write(kernel),
        (_, Dispatch::Select) => select::write(kernel),
        (_, Dispatch::Call) => call::write(kernel),
        (_, Dispatch::Virtual) => virtual_call::write(kernel),
        (_, Dispatch::Tiles) => tiles::write(kernel),
        // Ranges that the GPU itself has made are those of one span, as long as the grid.
        (_, Dispatch::Ranges) if !kernel.is_gpu() || kernel.job.domain == Domain::Ranges => {
            ranges::write(kernel)
        }
        (_, Dispatch::Ranges | Dispatch::Spans) => spans::write(kernel),
    }
}
