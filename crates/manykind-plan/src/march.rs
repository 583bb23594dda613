//! A pass that takes all phases of several steps. It marches through the planes of each tile, with a few planes of each
//! step in registers or in the cache. Tiles overlap by the distance that a wrong value travels in that many steps.

use std::collections::BTreeSet;

use manykind_ir::{Edge, Slot, Stencil, Tap, stencil_axes};

use crate::{Config, Packet, Problem, Target};

/// The fault record has room for this many phases in a pass.
const MAX_STAGES: usize = 64;
/// In operations, for all the steps and elements that a GPU thread's loop holds.
const MAX_UNROLLED: f64 = 6000.0;
/// What a thread needs beside the values that it carries.
const SPARE_REGISTERS: usize = 36;
/// The patches to try, the best first: rows and columns for a thread, warps for a block, and the most registers.
const FLAT_PATCHES: [([usize; 2], usize, usize); 3] = [([1, 4], 1, 232), ([1, 2], 1, 232), ([1, 1], 1, 255)];
const SOLID_PATCHES: [([usize; 2], usize, usize); 6] = [
    ([4, 2], 4, 128),
    ([2, 2], 8, 128),
    ([1, 2], 16, 128),
    ([2, 2], 8, 255),
    ([1, 1], 16, 128),
    ([1, 1], 8, 255),
];
/// It has no halo.
const BRICK: Patch =
    Patch { cells: [1, 4], warps: 4, registers: 96, span: [16, 32], before: [0, 0], own: [16, 32] };
const EXCHANGE_BYTES: usize = 32 << 10;
/// The part of a core's second-level cache that a tile's planes may take.
const CACHE_BYTES: usize = 400 << 10;

/// For planes, rows and columns: how far back and how far ahead.
pub type Reach = [[usize; 2]; 3];

pub struct March {
    pub steps: usize,
    /// The packets that it moves, each of which is a whole column of the layout. The first is the kind.
    pub columns: Vec<Packet>,
    pub phases: Vec<Access>,
    /// Of one step.
    pub reach: Reach,
    /// For each column, the kinds that use it.
    pub users: Vec<BTreeSet<usize>>,
}

/// What one phase does with the columns.
#[derive(Default)]
pub struct Access {
    pub taps: BTreeSet<Tap>,
    pub writes: BTreeSet<usize>,
    pub reach: Reach,
}

/// What a GPU block, or a CPU's task, works on at once.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    /// The rows and columns of one GPU thread. Its warp lies along a row, and a block's warps lie one below another.
    pub cells: [usize; 2],
    pub warps: usize,
    pub registers: usize,
    /// In rows and columns: all that it computes, the halo before its own, and its own.
    pub span: [usize; 2],
    pub before: [usize; 2],
    pub own: [usize; 2],
}

impl Problem {
    pub fn rank(&self) -> usize {
        self.model.edges.as_ref().map_or(1, Vec::len)
    }

    /// The model's axis that gives a stencil its planes, rows or columns.
    pub fn grid_axis(&self, axis: usize) -> Option<usize> {
        stencil_axes(self.rank()).iter().position(|&own| own == axis)
    }

    pub fn is_clamped(&self, axis: usize) -> bool {
        self.grid_axis(axis).is_some_and(|axis| self.model.edge(axis) == Edge::Clamp)
    }

    /// For each phase and kind. It is empty unless the model can march.
    pub fn stencils(&self) -> &[Vec<Stencil>] {
        self.program.stencils(&self.model).as_ref().map_or(&[], |light| &light.phases)
    }
}

impl Config {
    /// A pass of one phase and step hands nothing on. In a volume, where halos cost most, a GPU's threads then load all
    /// that they need.
    pub fn has_bricks(&self) -> bool {
        self.target == Target::Cuda
            && self.rank() == 3
            && self.plan.steps_per_pass() * self.stencils().len() == 1
    }

    /// Whether the tiles at the ends of an axis need the special kernel.
    pub fn has_special_edges(&self, axis: usize) -> bool {
        self.target == Target::Cuda && self.is_clamped(axis) && !self.has_bricks()
    }
}

/// Why `config`, which has a pass, cannot be used.
pub(crate) fn obstacle(config: &Config) -> Option<String> {
    let march = March::new(config, &Vec::from_iter(0..config.model.kinds.len()));
    if march.reach == Reach::default() {
        return Some("no phase reads a neighbour".to_owned());
    }
    if let Some(control) = config.model.controls.first().filter(|_| march.steps > 1) {
        return Some(format!("the control function `{}` comes between its steps", control.name));
    }
    let fits = march.steps * march.phases.len() <= MAX_STAGES && config.largest < 1 << 36;
    let room = if config.target == Target::Cuda { "registers" } else { "the cache" };
    (!fits || march.patch(config).is_none())
        .then(|| format!("the planes of so many steps do not fit in {room}"))
}

impl Access {
    /// The planes by which it works behind the phase before it.
    pub fn lag(&self) -> usize {
        self.reach[0][1]
    }

    /// The planes of a column that it must keep from earlier turns.
    pub fn depth(&self, column: usize) -> usize {
        let behind = self.taps.iter().filter(|tap| tap.0 == column).map(|tap| (-tap.1[0]).max(0) as usize);
        self.lag() + behind.max().unwrap_or(0)
    }
}

impl March {
    /// For tiles that hold only these kinds.
    pub fn new(config: &Config, kinds: &[usize]) -> Self {
        let steps = config.plan.steps_per_pass();
        let mut march = Self {
            steps,
            columns: Vec::new(),
            phases: Vec::new(),
            reach: Reach::default(),
            users: Vec::new(),
        };
        march.add_column(config, Slot::KIND, 0);
        for stencils in config.stencils() {
            let mut access = Access::default();
            for (kind, stencil) in kinds.iter().map(|&kind| (kind, &stencils[kind])) {
                access.taps.extend(
                    stencil.footprint.iter().map(|&(slot, at)| (march.add_column(config, slot, kind), at)),
                );
                access.writes.extend(stencil.written().map(|slot| march.add_column(config, slot, kind)));
            }
            for (axis, (own, total)) in access.reach.iter_mut().zip(&mut march.reach).enumerate() {
                let offsets = access.taps.iter().map(|tap| isize::from(tap.1[axis]));
                *own = [-1, 1]
                    .map(|sign| offsets.clone().fold(0, |most, offset| (sign * offset).max(most)) as usize);
                *total = [total[0] + own[0], total[1] + own[1]];
            }
            march.phases.push(access);
        }
        march
    }

    fn add_column(&mut self, config: &Config, slot: Slot, user: usize) -> usize {
        let column = self.column(config, slot);
        self.columns.extend((column == self.columns.len()).then(|| packet_of(config, slot)));
        self.users.resize(self.columns.len(), BTreeSet::new());
        self.users[column].insert(user);
        column
    }

    pub fn column(&self, config: &Config, slot: Slot) -> usize {
        let packet = packet_of(config, slot);
        self.columns.iter().position(|&own| own == packet).unwrap_or(self.columns.len())
    }

    /// How many of the first `phases` write the column.
    pub fn writers(&self, column: usize, phases: usize) -> usize {
        self.phases.iter().take(phases).filter(|access| access.writes.contains(&column)).count()
    }

    pub fn is_written(&self, column: usize) -> bool {
        self.writers(column, usize::MAX) > 0
    }

    /// Whether only a kind's own fields lie in the column, and no other element reads them.
    pub fn is_private(&self, config: &Config, column: usize) -> bool {
        let shared = config.model.field_ids().flat_map(|field| config.model.tracked_slots(field));
        shared
            .filter_map(|slot| config.storage.common_address(slot))
            .all(|own| own.packet != self.columns[column])
    }

    /// On both sides together, for the whole pass.
    pub fn halo(&self, axis: usize) -> usize {
        self.steps * (self.reach[axis][0] + self.reach[axis][1])
    }

    /// The CPU keeps a ring of planes for each version of a column. This gives their number, and the planes of each.
    pub fn rings(&self, column: usize) -> (usize, usize) {
        let behind = self.phases.iter().map(|access| access.depth(column) - access.lag()).max().unwrap_or(0);
        let lasts = if self.is_written(column) { 1 } else { self.steps };
        (self.steps * self.writers(column, usize::MAX) + 1, lasts * self.reach[0][1] + behind + 1)
    }

    /// The registers that each element of a GPU thread carries from one plane to the next.
    pub fn carried_words(&self) -> usize {
        let depth =
            |column| self.steps * self.phases.iter().map(|access| access.depth(column)).sum::<usize>();
        self.columns
            .iter()
            .enumerate()
            .map(|(column, packet)| packet.size.div_ceil(4) * (depth(column) + 2))
            .sum()
    }

    /// The taps that come from the warp above or below, without their offsets along the row.
    pub fn exchanged(access: &Access) -> BTreeSet<Tap> {
        access
            .taps
            .iter()
            .filter(|tap| tap.1[1] != 0)
            .map(|&(column, [plane, row, _])| (column, [plane, row, 0]))
            .collect()
    }

    pub fn patch(&self, config: &Config) -> Option<Patch> {
        if config.target == Target::Cpu {
            return self.cpu_patch(config.rank());
        }
        if config.has_bricks() {
            return Some(BRICK);
        }
        let size = config.program.stencils(&config.model).as_ref().map_or(0.0, |light| light.size);
        let patches: &[_] = if config.rank() == 3 { &SOLID_PATCHES } else { &FLAT_PATCHES };
        patches.iter().find_map(|&(cells @ [rows, columns], warps, registers)| {
            let span = [rows * warps, 32 * columns];
            // Each thread's columns then start at a multiple of their number, so it can load them at once.
            let [before, after] = [0, 1].map(|side| [1, 2].map(|axis| self.steps * self.reach[axis][side]));
            let [before, after] = [before, after].map(|halo| [halo[0], halo[1].next_multiple_of(columns)]);
            let own = [0, 1].map(|axis| span[axis].saturating_sub(before[axis] + after[axis]));
            let exchanged = Vec::from_iter(self.phases.iter().flat_map(Self::exchanged));
            let rows_of = |tap: &Tap| usize::from(tap.1[1].unsigned_abs());
            let bytes = |tap: Tap| 2 * warps * rows_of(&tap) * span[1] * self.columns[tap.0].size.max(4);
            let fits = rows * columns * self.carried_words() + SPARE_REGISTERS <= registers
                && (rows * columns * self.steps) as f64 * size <= MAX_UNROLLED
                && exchanged.iter().all(|tap| rows_of(tap) <= rows)
                && exchanged.into_iter().map(bytes).sum::<usize>() <= EXCHANGE_BYTES
                && 3 * own[0] * own[1] >= span[0] * span[1];
            fits.then_some(Patch { cells, warps, registers, span, before, own })
        })
    }

    fn cpu_patch(&self, rank: usize) -> Option<Patch> {
        let bytes =
            |(column, packet): (usize, &Packet)| packet.size * self.rings(column).0 * self.rings(column).1;
        let elements = CACHE_BYTES / self.columns.iter().enumerate().map(bytes).sum::<usize>();
        // Long rows suit the prefetcher, and small tiles are more often idle.
        let span = match rank {
            3 if elements >= 8192 => [32, 256],
            3 => [(elements / 128).clamp(16, 32), 128],
            _ => [1, 1 << elements.clamp(128, 2048).ilog2()],
        };
        let (before, own) = (
            [1, 2].map(|axis| self.steps * self.reach[axis][0]),
            [0, 1].map(|axis| span[axis].saturating_sub(self.halo(axis + 1))),
        );
        let fits = span[0] * span[1] <= 4 * elements && 3 * own[0] * own[1] >= span[0] * span[1];
        fits.then_some(Patch { cells: [1, 1], warps: 1, registers: 0, span, before, own })
    }
}

fn packet_of(config: &Config, slot: Slot) -> Packet {
    config.storage.address(config.model.field(slot.field).owner.unwrap_or(0), slot).packet
}
