//! A pass: all phases of several steps in one launch. This file writes what both devices share.

mod brick;
mod cpu;
mod gpu;
pub mod survey;
mod tables;

pub use tables::{extent as table_extent, keep_scalar};

use manykind_ir::{Invalid, Merged, Merging, Scalar, validate};
use manykind_plan::{Config, March, Packet, Patch, Reach, TileClass, Tiling};

use crate::arguments::Argument;
use crate::body::Body;
use crate::dialect::{Dialect, Header};
use crate::kernel::{Kernel, NAME};
use crate::{entry, numbers, partials, state};

/// In operations. A GPU thread's cells overlap their waits only while no branch comes between them.
const WORTH_A_GPU_BRANCH: f64 = 150.0;
const WORTH_A_CPU_BRANCH: f64 = 12.0;

struct Pass {
    march: March,
    patch: Patch,
    tiling: Tiling,
    phases: Vec<Merged>,
}

pub fn write(kernel: &mut Kernel, tiling: Tiling) -> Result<(), Invalid> {
    let (config, kinds, is_gpu) = (kernel.config, &kernel.job.kinds, kernel.is_gpu());
    let march = March::new(config, kinds);
    let merging = Merging {
        model: &config.model,
        column_of: &|slot| march.column(config, slot),
        index: config.index,
        has_late_routines: config.program.has_late_routines,
        worth_a_branch: if is_gpu { WORTH_A_GPU_BRANCH } else { WORTH_A_CPU_BRANCH },
    };
    let merge = |(phase, stencils): (usize, &Vec<_>)| {
        let with_code = |group: Vec<usize>| group.into_iter().map(|kind| (kind, &stencils[kind])).collect();
        merging.merge(&Vec::from_iter(tiling.groups(config, phase, kinds).into_iter().map(with_code)))
    };
    let phases: Vec<Merged> = config.stencils().iter().enumerate().map(merge).collect();
    phases.iter().try_for_each(|phase| validate(&config.model, &phase.function))?;
    // The plan is legal, so there is one.
    let Some(patch) = march.patch(config) else { return Ok(()) };
    let pass = Pass { march, patch, tiling, phases };

    kernel.needs.dialect = if is_gpu { Dialect::Cuda } else { Dialect::Vector(1) };
    kernel
        .needs
        .headers
        .extend([Header::Pass, if config.has_bricks() { Header::Brick } else { Header::March }]);
    numbers::declare(kernel, &Vec::from_iter(pass.phases.iter().flat_map(|phase| phase.numbers.clone())));
    tables::declare(kernel, pass.phases.iter().map(|phase| &phase.function).filter(|_| is_gpu));
    partials::declare(kernel);
    if is_gpu && tiling.class == Some(TileClass::Special) {
        tables::declare_scalars(kernel);
    }
    (0..pass.phases.len()).for_each(|phase| pass.write_phase(kernel, phase));
    if config.has_bricks() {
        brick::write(kernel, &pass)
    } else if is_gpu {
        gpu::write(kernel, &pass)
    } else {
        cpu::write(kernel, &pass)
    }
    Ok(())
}

impl Pass {
    /// The function that does a phase for one element or one vector, of any kind.
    fn write_phase(&self, kernel: &mut Kernel, phase: usize) {
        let (merged, calls) = (&self.phases[phase], kernel.calls());
        let name_of = |column: usize| calls.type_name(bits(self.march.columns[column]));
        let mut parameters = vec![
            format!("{}, u32 stage", context_parameters(kernel)),
            format!(
                "{} element, {} active",
                calls.type_name(kernel.config.index),
                calls.type_name(Scalar::Bool)
            ),
        ];
        parameters.extend(
            merged.taps.iter().enumerate().map(|(number, tap)| format!("{} tap{number}", name_of(tap.0))),
        );
        parameters
            .extend(merged.results.iter().map(|&(column, _)| format!("{} *result{column}", name_of(column))));
        let name = &kernel.config.model.phases[phase].name;
        kernel
            .out
            .lines(&format!("\n// {name}\nMK_INLINE void {NAME}_phase{phase}({}) {{", parameters.join(", ")));
        let earlier: usize = self.phases[..phase].iter().map(|phase| phase.numbers.len()).sum();
        for number in 0..merged.numbers.len() {
            let (ty, word) =
                (calls.type_name(Scalar::U32), numbers::look_up(kernel, earlier + number, "tap0"));
            kernel.out.line(format!("const {ty} number{number} = {word};"));
        }
        let results =
            Body::new(kernel, &merged.function, 0).write(merged.results.iter().map(|result| result.1));
        for ((column, _), value) in merged.results.iter().zip(results) {
            kernel.out.line(format!("*result{column} = {value};"));
        }
        kernel.out.line("}");
    }

    /// Where a column is read from, or stored to.
    fn array(&self, kernel: &mut Kernel, column: usize, is_written: bool) -> String {
        state::column_of(kernel, self.march.columns[column], is_written).0
    }

    /// The survey's classes, and the one that this launch takes. It is 0 if it takes all tiles.
    fn classes(&self, kernel: &mut Kernel) -> (String, usize) {
        self.tiling
            .class
            .map_or(("0".to_owned(), 0), |class| (kernel.argument(Argument::Tiles), class as usize))
    }
}

/// Returns from the kernel if an earlier pass has faulted. Within a pass, the earliest fault may be found last.
fn leave_if_stopped(kernel: &mut Kernel) {
    if kernel.config.program.can_fault() || kernel.follows_stop() {
        entry::leave_if_over(kernel);
    }
}

/// What the call of a phase's function starts with.
fn context(kernel: &Kernel) -> &'static str {
    if kernel.partials.is_empty() { "a, numbers" } else { "a, numbers, partials" }
}

fn context_parameters(kernel: &Kernel) -> String {
    let partials =
        if kernel.partials.is_empty() { String::new() } else { format!(", {NAME}_partials *partials") };
    format!("const {NAME}_args *a, const u32 *numbers{partials}")
}

fn bits(packet: Packet) -> Scalar {
    [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][packet.size.ilog2() as usize]
}

/// The initialiser of a `Tiling`.
fn tiling_of(kernel: &mut Kernel, tiling: Tiling) -> String {
    let extent = |axis| {
        kernel
            .config
            .grid_axis(axis)
            .map_or("1".to_owned(), |own| format!("(u32){}", kernel.argument(Argument::Shape(own))))
    };
    let (extents, [rows, columns]) = ([0, 1, 2].map(extent).join(", "), tiling.size);
    format!("{{{{{extents}}}, {{(u32){}, {rows}, {columns}}}}}", kernel.argument(Argument::TilePlanes))
}

fn braced(reach: Reach) -> String {
    format!("{reach:?}").replace('[', "{").replace(']', "}")
}

/// A bit for each axis.
fn clamped(config: &Config) -> usize {
    (0..3).filter(|&axis| config.is_clamped(axis)).map(|axis| 1 << axis).sum()
}
