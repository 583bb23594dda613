//! One launch of a kernel of reductions.h, and the words of its two structs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use manykind_codegen::{REDUCTION_BLOCK, Reduction};
use manykind_plan::{Buffer, ControlBlock, Target};

use crate::device::{Device, Launch, Memory};
use crate::resources::{Resources, upload};
use crate::view::StridedView;
use crate::{Code, Result};

/// About as many threads as a large GPU runs at once. More would only contend for the same atomics.
const GPU_THREADS: usize = 1 << 18;
/// The positions of a GPU thread, at least and at most.
const THREAD_POSITIONS: (usize, usize) = (4, 4096);
/// The positions that a CPU thread takes at a time, so that they stay in its cache from view to view.
const CPU_SPAN: usize = 2048;

#[derive(Clone, Copy)]
pub struct Listed {
    pub view: StridedView,
    /// The position at which the kernel's view of the view starts.
    pub from: usize,
    pub label: u64,
    pub overlaid: usize,
    pub pitch: usize,
    /// An address, or 0.
    pub items: u64,
}

impl From<StridedView> for Listed {
    fn from(view: StridedView) -> Self {
        Self { view, from: 0, label: 0, overlaid: 0, pitch: 0, items: 0 }
    }
}

pub struct Sweep {
    pub reduction: Reduction,
    pub views: Vec<Listed>,
    pub positions: Range<usize>,
    /// The words of a row that it fills.
    pub column: usize,
    pub width: usize,
}

impl Sweep {
    pub fn over(reduction: Reduction, listed: Listed) -> Self {
        Self {
            reduction,
            positions: listed.view.first..listed.view.positions,
            views: vec![listed],
            column: 0,
            width: 0,
        }
    }
}

/// Where sweeps put their results.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub log: &'a dyn Memory,
    pub every: u64,
    pub row_words: usize,
}

impl<'a> Output<'a> {
    pub fn one_row(log: &'a dyn Memory) -> Self {
        Self { log, every: 1, row_words: 0 }
    }
}

/// Tables of views on the device, by their words. They hold addresses, so each order of the buffers has its own.
pub type Tables = HashMap<Vec<u64>, Box<dyn Memory>>;

/// A state as it will be `ahead` steps after the control block's.
pub struct StateAt<'a> {
    device: &'a dyn Device,
    code: &'a Code,
    resources: &'a Resources,
    tags: StridedView,
    ahead: u64,
}

impl<'a> StateAt<'a> {
    pub fn new(device: &'a dyn Device, code: &'a Code, resources: &'a Resources, ahead: u64) -> Self {
        Self { device, code, resources, tags: StridedView::of_tags(&code.config, &resources.stats), ahead }
    }

    /// The launch needs `tables` and the output for as long as it may run.
    pub fn launch(&self, sweep: &Sweep, output: Output, tables: &mut Tables) -> Result<Launch> {
        let table = match tables.entry(sweep.views.iter().flat_map(|listed| self.words(listed)).collect()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let table = upload(self.device, bytemuck::cast_slice(new.key()))?;
                new.insert(table)
            }
        };
        let (least, most) = THREAD_POSITIONS;
        let each = match sweep.reduction {
            Reduction::Probe | Reduction::Pack => 1,
            // It returns to each position for each view, and adds to no total.
            Reduction::Scan => least,
            _ => (sweep.positions.len() / GPU_THREADS).clamp(least, most),
        };
        let (span, count) = match self.device.target() {
            Target::Cuda => (each * REDUCTION_BLOCK, sweep.positions.len().div_ceil(each)),
            Target::Cpu => (CPU_SPAN, sweep.positions.len()),
        };
        let words = vec![
            table.address(),
            sweep.views.len() as u64,
            sweep.positions.end as u64,
            span as u64,
            self.resources.address(Buffer::Control) + ControlBlock::STEP as u64,
            self.ahead,
            output.every,
            output.log.address(),
            output.row_words as u64,
            sweep.column as u64,
            sweep.width as u64,
            sweep.positions.start as u64,
        ];
        Ok(Launch { entry: self.code.reduction(sweep.reduction), words, count })
    }

    fn words(&self, &Listed { view, from, label, overlaid, pitch, items }: &Listed) -> [u64; 14] {
        let address = |view: StridedView| self.resources.address(view.buffer) + view.locate(from) as u64;
        [
            address(view),
            view.shift.into(),
            view.outer as u64,
            view.inner as u64,
            view.ty.size() as u64,
            view.ty.is_signed().into(),
            view.ty.is_float().into(),
            view.only.map_or(0, |_| address(self.tags)),
            self.tags.outer as u64,
            view.only.unwrap_or(0) as u64,
            label,
            overlaid as u64,
            pitch as u64,
            items,
        ]
    }
}
