//! The cost model of a pass.

use std::collections::BTreeMap;

use manykind_ir::Stencil;

use crate::{Config, Domain, Hardware, Job, KindStats, March, Target, TileClass};

/// A special tile's kernel has branches and many registers, so a GPU has too few warps to issue in every cycle.
const SPECIAL_SLOWDOWN: f64 = 2.2;
/// On the CPU, a pass takes this share of its operations' cost, since it finds no addresses and has no masks.
const CPU_SHARE: f64 = 0.6;
/// The operations that are lost at a branch, since a GPU thread then works on one of its cells at a time.
const BRANCH_WAIT: usize = 40;
/// The operations that a GPU thread could do while it waits for a plane.
const PLANE_WAIT: f64 = 300.0;

/// For one step: the operations and bytes of the whole grid, and the operations of the longest thread.
pub(crate) fn of(config: &Config, stats: &KindStats, hardware: Hardware, jobs: &[Job]) -> [f64; 3] {
    let (mut total, elements, is_gpu) = ([0.0; 3], stats.elements() as f64, config.target == Target::Cuda);
    for job in jobs {
        let Domain::Tiles(tiling) = job.domain else { continue };
        let march = March::new(config, &job.kinds);
        let Some(patch) = march.patch(config) else { continue };
        // Only the number of elements is known here, so the grid is taken for a square or a cube.
        let (side, steps) = (elements.powf(1.0 / config.rank() as f64).ceil(), march.steps as f64);
        let planes =
            if config.rank() == 1 { 1.0 } else { side.min(stats.evaluate(&tiling.planes(config)) as f64) };
        let turns = planes + march.halo(0) as f64;
        let widening = |axis: usize| {
            let size = side.min(tiling.size[axis] as f64);
            let computed = if is_gpu {
                (tiling.parts(patch)[axis] * patch.span[axis]) as f64
            } else {
                size + march.halo(axis + 1) as f64
            };
            computed / size
        };
        let (across, along) = (widening(0) * widening(1), turns / planes);

        let near = |is_counted: &dyn Fn(usize) -> bool, spread: f64| {
            let present =
                stats.present().filter(|&kind| is_counted(kind)).map(|kind| stats.presence(kind, 64));
            (spread * present.sum::<f64>()).min(1.0)
        };
        let busy = if tiling.class.is_some() { near(&|kind| !config.is_idle(kind), 1.2) } else { 1.0 };
        let rare = near(&|kind| jobs.iter().any(|other| !other.kinds.contains(&kind)), 1.5);
        let sizes = [planes, tiling.size[0] as f64, tiling.size[1] as f64];
        let inner = |axis: usize| {
            if config.has_special_edges(axis) { (1.0 - 2.0 * sizes[axis] / side).max(0.0) } else { 1.0 }
        };
        let plain = (1.0 - rare) * (0..3).map(inner).product::<f64>();
        let count = elements
            * busy
            * match tiling.class {
                Some(TileClass::Special) => 1.0 - plain,
                Some(TileClass::Plain) => plain,
                None => 1.0,
            };

        let each = operations(config, stats, hardware, job, &march);
        let sizes = march
            .columns
            .iter()
            .enumerate()
            .map(|(column, packet)| (march.is_written(column), packet.size as f64));
        // Tiles that run side by side mostly find each other's halos in the cache.
        let bytes: f64 =
            sizes.map(|(is_written, size)| size * (along * across.sqrt() + f64::from(is_written))).sum();
        total[0] += count * each * across * along;
        total[1] += count * bytes / steps;
        if is_gpu && count > 0.0 {
            let cells = (patch.cells[0] * patch.cells[1]) as f64;
            total[2] = total[2].max(turns * (PLANE_WAIT / steps + each * cells / 2.0));
        }
    }
    total
}

/// For one element and one step.
fn operations(config: &Config, stats: &KindStats, hardware: Hardware, job: &Job, march: &March) -> f64 {
    let is_gpu = config.target == Target::Cuda;
    let is_special = matches!(job.domain, Domain::Tiles(tiling) if tiling.class == Some(TileClass::Special));
    let phase = |(phase, stencils): (usize, &Vec<Stencil>)| {
        let mut families = BTreeMap::<usize, (f64, f64)>::new();
        for &kind in job.kinds.iter().filter(|&&kind| !config.is_idle(kind)) {
            let own = &stencils[kind];
            let extra =
                if is_gpu { own.slow_paths() * BRANCH_WAIT } else { own.lookups() * hardware.lanes / 2 };
            let family = families.entry(config.program.families(phase)[kind]).or_default();
            *family = (own.cost() + extra as f64, family.1 + stats.presence(kind, 4 * hardware.lanes));
        }
        // Families share about as much code as the simplest has. The rest can be behind a branch.
        let shared = families.values().map(|own| own.0).reduce(f64::min).unwrap_or(0.0);
        let taken = |presence: f64| if is_gpu && !is_special { 1.0 } else { presence.min(1.0).sqrt() };
        shared * taken(families.values().map(|own| own.1).sum())
            + families.values().map(|&(cost, presence)| 2.0 + (cost - shared) * taken(presence)).sum::<f64>()
    };
    let arithmetic: f64 = config.stencils().iter().enumerate().map(phase).sum();
    let taps =
        march.phases.iter().map(|access| access.taps.len() + access.writes.len()).sum::<usize>() as f64;
    let moves = (2 * march.columns.len()) as f64 / march.steps as f64;
    if !is_gpu {
        // Rows are copied to the rings and back while nothing is computed.
        return CPU_SHARE * arithmetic + 0.5 * taps + 8.0 * moves;
    }
    let carried = march.carried_words() as f64 / march.steps as f64;
    (arithmetic + 0.5 * taps + carried + moves) * if is_special { SPECIAL_SLOWDOWN } else { 1.0 }
}
