//! How a grid is divided: the code that its slabs run, their halos, and the blocks of each process.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use manykind_ir::{
    Array, ColumnId, Depth, Edge, FaultId, FieldId, Footprint, Halo, Inputs, Localised, Slab, localise,
};
use manykind_plan::Problem;

use super::labels::Bands;
use super::lockstep::{Pause, pauses};
use crate::device::Device;
use crate::{Processes, Start};

const MOST_STEPS: u64 = 8;
/// Halos are made deeper only while they add less than this part of a slab to its work.
const HALO_SHARE: usize = 8;
/// A slab of this many halos is thick enough for its edges to be blocks of their own.
const OVERLAP_HALOS: usize = 64;
/// Those add work, so an exchange on a modest network must take at least this share of the steps before it.
const FELT_SHARE: f64 = 0.03;
const LATENCY: f64 = 30e-6;
const BANDWIDTH: f64 = 1e9;

/// Overrides the choices that depend on the size of the slabs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Splitting {
    /// The least number of steps between exchanges, where the model allows more than one.
    pub steps: u64,
    /// Whether the edges are blocks of their own wherever they can be.
    pub overlaps: bool,
}

/// Rows that one engine steps.
#[derive(Clone, Debug)]
pub struct Block {
    pub rank: usize,
    /// The grid's rows that it answers for.
    pub own: Range<usize>,
    pub(super) slab: Slab,
    /// With its halos.
    pub(super) rows: usize,
    pub(super) row_elements: usize,
}

impl Block {
    /// The grid's rows that it holds, in its own order.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let (mut runs, mut row) = (Vec::new(), 0);
        while row < self.rows {
            let first = self.slab.grid_row(row);
            runs.push(first..self.slab.grid_rows.min(first + self.rows - row));
            row += runs[runs.len() - 1].len();
        }
        runs
    }

    /// Counted from the start of its halo.
    pub fn own_elements(&self) -> Range<usize> {
        self.elements(self.slab.own.clone())
    }

    pub(super) fn elements(&self, rows: Range<usize>) -> Range<usize> {
        rows.start * self.row_elements..rows.end * self.row_elements
    }

    pub(super) fn grid_element(&self, element: usize) -> usize {
        self.slab.grid_row(element / self.row_elements) * self.row_elements + element % self.row_elements
    }
}

pub struct Division {
    pub(super) processes: Processes,
    /// Its program is localised.
    pub problem: Problem,
    /// Of the whole grid.
    pub(super) inputs: Inputs,
    pub halo: Halo,
    /// Between exchanges.
    pub steps: u64,
    pub gathered: BTreeMap<FieldId, ColumnId>,
    pub(super) missing_band: FaultId,
    pub(super) pauses: Vec<Pause>,
    overlaps: bool,
}

impl Division {
    pub fn new(processes: &Processes, whole: &Problem, inputs: &Inputs, splitting: Splitting) -> Self {
        let (Problem { model, program, .. }, rows) = (whole, inputs.shape[0]);
        let footprint = Footprint::new(model, program, rows);
        let pauses = pauses(model, program, &footprint);
        // Only a stencil is sure to end, whatever stale values it is given.
        let most = if pauses.is_empty() && program.stencils(model).is_ok() { MOST_STEPS } else { 1 };
        let is_worthwhile = |&(steps, ref halo): &(u64, Halo)| {
            let is_thin = (halo.depth.up + halo.depth.down) * HALO_SHARE * processes.size() <= rows;
            halo.fits(model, rows) && (is_thin || steps <= splitting.steps)
        };
        let deeper =
            (1..=most.ilog2()).rev().map(|power| (1 << power, footprint.halo(model, program, 1 << power)));
        let (steps, halo) =
            { deeper }.find(is_worthwhile).unwrap_or_else(|| (1, footprint.halo(model, program, 1)));
        let has_halo = halo.depth != Depth::NONE;
        let steps = if has_halo || !pauses.is_empty() { steps } else { u64::MAX };
        let quiet = Some(&halo).filter(|_| has_halo || rows < processes.size());
        let Localised { model, program, gathered, missing_band } =
            localise(model, program, &footprint, quiet, inputs.elements());
        let problem = Problem {
            model: Arc::new(model),
            program: Arc::new(program),
            exchange_steps: Some(steps),
            ..whole.clone()
        };
        let (processes, inputs, overlaps) = (processes.clone(), inputs.clone(), splitting.overlaps);
        Self { processes, problem, inputs, halo, steps, gathered, missing_band, pauses, overlaps }
    }

    /// Those of all processes, in order. A thick slab has a block at each edge, whose messages travel while its middle is stepped.
    /// `step_seconds` is what a slab is expected to take.
    pub fn blocks(&self, slabs: &[Range<usize>], step_seconds: f64) -> Vec<Block> {
        let (depth, rows) = (self.halo.depth, self.inputs.shape[0]);
        let edge = depth.up.max(depth.down);
        // Each block has a copy of the tables.
        let has_large_table =
            self.inputs.columns.iter().any(|own| own.len() * slabs.len() >= self.inputs.elements());
        let least = if self.overlaps { 3 * edge } else { OVERLAP_HALOS * (depth.up + depth.down) };
        let (model, row) = (&self.problem.model, self.inputs.elements() / rows);
        let slots = self.halo.fields.iter().flat_map(|&field| model.slots(field));
        let bytes =
            slots.map(|slot| model.slot_type(slot).size()).sum::<usize>() * row * (depth.up + depth.down);
        let is_felt = LATENCY + bytes as f64 / BANDWIDTH > FELT_SHARE * step_seconds * self.steps as f64;
        let can_overlap =
            bytes > 0 && self.pauses.is_empty() && (self.overlaps || is_felt && !has_large_table);
        let wraps = model.edge(0) == Edge::Wrap;
        let of_slab = |(rank, own): (usize, &Range<usize>)| {
            let is_split = can_overlap && own.len() >= least;
            let first = (is_split && (wraps || own.start > 0)).then(|| own.start + edge);
            let last = (is_split && (wraps || own.end < rows)).then(|| own.end - edge);
            let cuts = Vec::from_iter([Some(own.start), first, last, Some(own.end)].into_iter().flatten());
            Vec::from_iter(cuts.windows(2).map(|ends| self.block(rank, ends[0]..ends[1], depth)))
        };
        slabs.iter().enumerate().flat_map(of_slab).collect()
    }

    pub(super) fn bare_block(&self, own: Range<usize>) -> Block {
        self.block(self.processes.rank(), own, Depth::NONE)
    }

    /// A process without rows still steps one, as a halo, so that it runs the control functions as the others do.
    fn block(&self, rank: usize, own: Range<usize>, depth: Depth) -> Block {
        let (grid_rows, row_elements) = (self.inputs.shape[0], self.inputs.shape[1..].iter().product());
        let (up, down) = match self.problem.model.edge(0) {
            _ if own.is_empty() => (0, 1),
            Edge::Wrap => (depth.up, depth.down),
            Edge::Clamp => (depth.up.min(own.start), depth.down.min(grid_rows - own.end)),
        };
        let first_row = if own.is_empty() { 0 } else { own.start as isize - up as isize };
        let slab = Slab { grid_rows, first_row, own: up..up + own.len() };
        Block { rank, rows: up + own.len() + down, own, slab, row_elements }
    }

    pub(super) fn inputs_of(&self, block: &Block) -> Inputs {
        let mut inputs = Inputs { slab: block.slab.clone(), ..self.inputs.clone() };
        inputs.shape[0] = block.rows;
        for column in &self.problem.model.columns[inputs.columns.len()..] {
            inputs.columns.push(Array::zeros(
                column.leaf.ty,
                &[&[self.inputs.elements()], &column.leaf.axes[..]].concat(),
            ));
        }
        inputs
    }

    pub(super) fn problem_for(&self, inputs: &Inputs, labels: Option<&[u32]>) -> Problem {
        let least = labels.map_or(inputs.elements(), <[u32]>::len);
        Problem {
            largest: inputs.columns.iter().map(Array::len).fold(least, usize::max),
            ..self.problem.clone()
        }
    }

    /// Finds the kinds of some blocks. `labels` gives the map's rows, if there is a map.
    pub fn starts<E: From<crate::Error>>(
        &self,
        device: &Arc<dyn Device>,
        blocks: &[Block],
        labels: impl Fn(&[Range<usize>]) -> Result<Option<Arc<Vec<u32>>>, E>,
    ) -> Result<Vec<Start>, E> {
        let mut bands = Bands::default();
        let start = |block: &Block| {
            let (inputs, own) = (self.inputs_of(block), labels(&block.runs())?);
            loop {
                let held = own.as_ref().map(|own| bands.after(own));
                let problem = self.problem_for(&inputs, held.as_deref());
                let start = Start::new(device.clone(), problem, inputs.clone(), held.as_deref());
                let Some(band) = self.wanted_band(&start) else { return Ok(start?) };
                let more = labels(&[self.rows_of_band(band)])?;
                bands.0.insert(band, Arc::unwrap_or_clone(more.unwrap_or_default()));
            }
        };
        blocks.iter().map(start).collect()
    }
}
