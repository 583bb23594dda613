//! Runs warps through the machine code of the plain switch, with the host's copy of the state for its memory.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use manykind_codegen::{Argument, FAULT_RECORD_WORDS};
use manykind_ir::{Array, Inputs, Slot, Tabulation};
use manykind_plan::{Config, KindStats, Plan, Problem, Schedule, Tuning, Variable, Work as Task};
use manykind_sass::{Cubin, Kernel, Memory, Result, ThreadId};

use super::machine::{Kernels, Launch};
use super::sample::Work;
use super::state::State;

/// An address is the place of an argument, counted from 1, above this many bits of offset.
const OFFSET_BITS: u32 = 48;

/// The plain switch, with a thread for each element.
pub fn plain_switch(problem: &Problem, stats: &KindStats) -> Config {
    let mut config = Config::new(problem, Plan::PLAIN);
    for job in Schedule::new(&config, stats).jobs() {
        if let Task::Phase(phase) = job.work {
            config.tunings.insert((phase, job.domain), Tuning { items: 1, ..Tuning::of(&config, &job) });
        }
    }
    config
}

pub struct Emulator<'a> {
    kernel: Kernel,
    block: usize,
    arguments: &'a [Argument],
    inputs: &'a Inputs,
    control: Vec<u8>,
    state: &'a State,
    /// By the region, and the offset in it at which each starts.
    columns: BTreeMap<(usize, usize), Column>,
    tabulations: &'a [Tabulation],
    /// The bytes of those of their rows that have been read, by table and row.
    rows: Mutex<BTreeMap<(usize, usize), Vec<u8>>>,
}

fn row_of(table: &Tabulation, inputs: &Inputs, row: usize) -> Vec<u8> {
    let ends = table.values(inputs, row).into_iter().zip(table.values(inputs, row + 1));
    let numbers = ends.flat_map(|(first, last)| [first, last - first]);
    Array::from_bits(table.ty, &[2 * table.width()], numbers.map(|own| table.ty.encode_float(own)))
        .into_bytes()
}

struct Column {
    item_bytes: usize,
    /// What each kind keeps in it.
    slots: Vec<Option<Slot>>,
}

impl<'a> Emulator<'a> {
    /// `kernels` are those of [`plain_switch`], and `launch` is one of theirs.
    pub fn new(
        kernels: &'a Kernels,
        launch: &'a Launch,
        state: &'a State,
        (inputs, step): (&'a Inputs, u64),
    ) -> Result<Self> {
        let (config, entry, file) = (&kernels.config, &launch.entry, kernels.file(launch));
        let (kinds, mut columns) = (config.model.kinds.len(), BTreeMap::new());
        for (kind, slot) in
            (0..kinds).flat_map(|kind| config.model.slots_of(kind).map(move |slot| (kind, slot)))
        {
            let address = config.storage.address(kind, slot);
            let region = address.packet.region;
            let start = config.storage.regions[region].locate(address, inputs.elements(), 0);
            let blank = || Column { item_bytes: address.packet.size, slots: vec![None; kinds] };
            columns.entry((region, start)).or_insert_with(blank).slots[kind] = Some(slot);
        }
        let word = |(place, argument): (usize, &Argument)| {
            argument.value(config, &launch.job).evaluate(&|variable| match variable {
                Variable::Elements | Variable::Count(_) => inputs.elements() as u64,
                Variable::Extent(axis) => inputs.shape[axis] as u64,
                Variable::Rows(table) => inputs.rows(&config.model, table) as u64,
                Variable::StepOffset | Variable::Steps | Variable::Picks => 0,
                Variable::Address(_) => (place as u64 + 1) << OFFSET_BITS,
            })
        };
        let words: Vec<u64> = entry.arguments.iter().enumerate().map(word).collect();
        Ok(Self {
            kernel: Kernel::new(&Cubin::parse(&file.cubin)?, &file.text, &entry.name, &words)?,
            block: entry.block,
            arguments: &entry.arguments,
            control: config.control.encode(inputs, step),
            inputs,
            state,
            columns,
            tabulations: &config.program.tabulations,
            rows: Mutex::default(),
        })
    }

    pub fn run(&self, elements: &[usize]) -> Result<Work> {
        self.run_in(&Overlay::new(self), elements)
    }

    fn run_in(&self, memory: &dyn Memory, elements: &[usize]) -> Result<Work> {
        let id = |element: &usize| ThreadId {
            block: (element / self.block) as u32,
            thread: (element % self.block) as u32,
        };
        let counts = self.kernel.run(&elements.iter().map(id).collect::<Vec<_>>(), memory)?;
        Ok(Work { issued: counts.issued as f64, useful: counts.active as f64 })
    }

    fn split(&self, address: u64) -> Option<(Argument, usize)> {
        let argument = self.arguments.get(((address >> OFFSET_BITS) as usize).checked_sub(1)?)?;
        Some((*argument, (address % (1 << OFFSET_BITS)) as usize))
    }

    /// The column that a place in a region is in, and the element.
    fn item(&self, region: usize, offset: usize) -> Option<(&Column, usize)> {
        let (&(_, start), column) = self.columns.range((region, 0)..=(region, offset)).next_back()?;
        Some((column, (offset - start) / column.item_bytes))
    }

    fn load(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let (item, entries): (_, Vec<u8>);
        let (argument, offset) = self.split(address)?;
        let source = match argument {
            Argument::Control => self.control.get(offset..)?,
            Argument::Faults => &[0xff; 8 * FAULT_RECORD_WORDS],
            Argument::Column(column) => self.inputs.columns[column.index()].bytes().get(offset..)?,
            Argument::Entries(table) => {
                let (own, mut rows) = (&self.tabulations[table], self.rows.lock().ok()?);
                let (row, within) = (offset / (own.bytes() / own.rows), offset % (own.bytes() / own.rows));
                entries = rows.entry((table, row)).or_insert_with(|| row_of(own, self.inputs, row)).clone();
                &entries[within..]
            }
            Argument::Region { number: region, .. } => {
                let (column, element) = self.item(region, offset)?;
                let slot = column.slots[usize::from(*self.state.map().get(element)?)];
                item = slot.map_or(0, |slot| self.state.get(slot, element)).to_le_bytes();
                &item
            }
            _ => return None,
        };
        source.get(..bytes.len()).map(|source| bytes.copy_from_slice(source))
    }
}

/// The state, under what one warp has stored. A thread can read back an item of a long array.
struct Overlay<'a> {
    emulator: &'a Emulator<'a>,
    stored: Mutex<BTreeMap<u64, Vec<u8>>>,
}

impl<'a> Overlay<'a> {
    fn new(emulator: &'a Emulator<'a>) -> Self {
        Self { emulator, stored: Mutex::default() }
    }

    fn stored(&self) -> MutexGuard<'_, BTreeMap<u64, Vec<u8>>> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory for Overlay<'_> {
    fn load(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        match self.stored().get(&address) {
            Some(stored) => stored.get(..bytes.len()).map(|stored| bytes.copy_from_slice(stored)),
            None => self.emulator.load(address, bytes),
        }
    }

    fn store(&self, address: u64, bytes: &[u8]) {
        self.stored().insert(address, bytes.to_vec());
    }
}

#[cfg(test)]
mod tests;
