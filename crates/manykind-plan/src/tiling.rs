//! The tiles of a pass. A survey sorts them: idle ones are skipped, and most of the others take a kernel that has no
//! code for edges or for rare kinds.

use std::collections::{BTreeMap, BTreeSet};

use manykind_ir::Slot;

use crate::Operator::{Add, DivCeil, Min, Mul};
use crate::{Config, Domain, Expr, Job, KindStats, March, Patch, Target, Variable, Work};

/// Kinds with more state or code than the others count as rare while they have no more than this share together.
const RARE_SHARE: f64 = 0.2;
/// Tiles are made no deeper than leaves a device this many: for a CPU, and for a GPU.
const WANTED_TILES: [usize; 2] = [256, 6000];
/// A few threads need no more than this many each to share the work evenly.
const TILES_PER_THREAD: usize = 32;
/// The planes that a GPU thread takes at once, and the most such bricks in a tile.
pub const BRICK_PLANES: usize = 4;
const MOST_BRICKS: usize = 4;
/// Tiles this wide or more end on whole sectors of memory, which hold so many words.
const WIDE_TILE: usize = 48;
const SECTOR: usize = 8;
/// The positions that the CPU's tasks share out for each tile, so that each can get a task of its own.
pub const TILE_POSITIONS: usize = 2048;

/// As the survey records it. An idle tile has 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TileClass {
    Plain = 1,
    /// It has a rare kind within reach or, on a GPU, a clamped edge.
    Special = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tiling {
    /// The rows and columns of a tile, and the planes of its halo.
    pub size: [usize; 2],
    halo: usize,
    is_surveyed: bool,
    /// A bit for each kind that a plain tile may hold.
    common: [u64; 4],
    /// The tiles that a launch takes. Without a survey, it takes all.
    pub class: Option<TileClass>,
}

impl Tiling {
    /// The survey, if there is one, and the jobs of the pass.
    pub(crate) fn jobs(config: &Config, stats: &KindStats, kinds: Vec<usize>) -> (Option<Job>, Vec<Job>) {
        let common = if config.kinds_change() { kinds.clone() } else { common_kinds(config, stats, &kinds) };
        let march = March::new(config, &common);
        let patches = march.patch(config).zip(March::new(config, &kinds).patch(config));
        let size = patches.map_or([1; 2], |(plain, special)| tile_size(config, plain, special));
        let mut bits = [0; 4];
        common.iter().for_each(|kind| bits[kind / 64] |= 1 << (kind % 64));
        let job = |work, class, kinds: &[usize]| Job {
            work,
            domain: Domain::Tiles(Self {
                size,
                halo: march.halo(0),
                is_surveyed: work == Work::Survey || Option::is_some(&class),
                common: bits,
                class,
            }),
            kinds: kinds.to_vec(),
        };
        let has_special = common != kinds || (0..3).any(|axis| config.has_special_edges(axis));
        if config.kinds_change() || !has_special && !kinds.iter().any(|&kind| config.is_idle(kind)) {
            return (None, vec![job(Work::Pass, None, &kinds)]);
        }
        // Special tiles take longest, so they start first.
        let mut jobs = Vec::from_iter(has_special.then(|| job(Work::Pass, Some(TileClass::Special), &kinds)));
        jobs.push(job(Work::Pass, Some(TileClass::Plain), &common));
        (Some(job(Work::Survey, None, &common)), jobs)
    }

    /// The kinds whose code for a phase is like a common kind's, and then each other family. On the CPU, idle kinds come
    /// first, so that a vector of them does nothing.
    pub fn groups(self, config: &Config, phase: usize, kinds: &[usize]) -> Vec<Vec<usize>> {
        let (firsts, mut groups) = (config.program.families(phase), BTreeMap::<_, Vec<usize>>::new());
        let common = kinds.iter().filter(|&kind| self.common[kind / 64] >> (kind % 64) & 1 == 1);
        let common = BTreeSet::from_iter(common.map(|&kind| firsts[kind]));
        for &kind in kinds {
            let is_busy = config.target == Target::Cuda || !config.is_idle(kind);
            let family = Some(firsts[kind]).filter(|first| is_busy && !common.contains(first));
            groups.entry((is_busy, family)).or_default().push(kind);
        }
        groups.into_values().collect()
    }

    /// Deep tiles spend less on their halo, and shallow ones are more often idle, and fill the device on a small grid.
    pub fn planes(self, config: &Config) -> Expr {
        let wanted = WANTED_TILES[usize::from(config.target == Target::Cuda)];
        let (wanted, halo) =
            (wanted.min(config.limits.threads.saturating_mul(TILES_PER_THREAD)), self.halo.max(1));
        if config.has_bricks() {
            let bricks = Expr::ELEMENTS.apply(DivCeil, self.size[0] * self.size[1] * BRICK_PLANES * wanted);
            return bricks.apply(Min, MOST_BRICKS).apply(Mul, BRICK_PLANES);
        }
        let most = if self.is_surveyed && config.rank() == 3 { 8 } else { 16 } * halo;
        Expr::ELEMENTS.apply(DivCeil, self.size[0] * self.size[1] * wanted).apply(Add, halo).apply(Min, most)
    }

    pub fn count(self, config: &Config) -> Expr {
        let sizes = [self.planes(config), self.size[0].into(), self.size[1].into()].into_iter().enumerate();
        let counts = sizes.filter_map(|(axis, size)| {
            Some(Expr::from(Variable::Extent(config.grid_axis(axis)?)).apply(DivCeil, size))
        });
        counts.reduce(|a, b| a.apply(Mul, b)).unwrap_or(1.into())
    }

    /// A kernel with more to carry has a smaller patch, and needs so many for the rows and columns of a tile.
    pub fn parts(self, patch: Patch) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(patch.own[axis]))
    }
}

/// It gives up a little of the plain patch, if that spares the GPU a special one that would be mostly empty.
fn tile_size(config: &Config, plain: Patch, special: Patch) -> [usize; 2] {
    [0, 1].map(|axis| {
        let (own, whole) = (plain.own[axis], plain.own[axis] / special.own[axis] * special.own[axis]);
        let is_close = 5 * whole >= 4 * own && (axis == 0 || whole % plain.cells[1] == 0);
        let size = if config.target == Target::Cuda && is_close { whole } else { own };
        if axis == 1 && size >= WIDE_TILE { size / SECTOR * SECTOR } else { size }
    })
}

/// All but the rare kinds that would make a pass carry more columns, or run much more code.
fn common_kinds(config: &Config, stats: &KindStats, kinds: &[usize]) -> Vec<usize> {
    let weight = |&kind: &usize| {
        let stencils = config.stencils().iter().map(|phase| &phase[kind]);
        let slots =
            stencils.clone().flat_map(|own| own.footprint.iter().map(|tap| tap.0).chain(own.written()));
        let is_private = |slot: &Slot| config.model.field(slot.field).owner.is_some();
        let private = BTreeSet::from_iter(slots.filter(is_private)).len();
        8.0 * private as f64 + stencils.map(|own| own.cost()).sum::<f64>()
    };
    let mut weighed = Vec::from_iter(kinds.iter().map(|kind| (weight(kind), *kind)));
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut share = 0.0;
    let usual = weighed.iter().find(|&&(_, kind)| {
        share += stats.presence(kind, 1);
        share > RARE_SHARE
    });
    let limit = usual.filter(|usual| usual.0 > 0.0).map_or(f64::INFINITY, |usual| 1.25 * usual.0 + 4.0);
    kinds.iter().copied().filter(|kind| weight(kind) <= limit).collect()
}
