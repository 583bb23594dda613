//! The device memory of one run. It gives the formulas of a launch plan their values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use manykind_codegen::{Command, FAULT_RECORD_WORDS, decode_fault};
use manykind_ir::{Array, ColumnId, Inputs, Model};
use manykind_plan::{Buffer, Config, ControlBlock, Expr, KindStats, Target, Variable};

use crate::device::{Device, Launch, Memory, Operation, SLACK};
use crate::{Error, Result, require_host_memory};

pub struct Resources {
    model: Arc<Model>,
    pub inputs: Inputs,
    /// The settings that control functions change.
    pub changing: BTreeSet<usize>,
    /// If kinds can change, they are those that the plan was chosen for.
    pub stats: KindStats,
    /// Until `init` has run. Engines that start from the same map share them.
    pub labels: Option<Arc<dyn Memory>>,
    pub buffers: BTreeMap<Buffer, Box<dyn Memory>>,
}

/// Where a pass lies in a recording.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub step_offset: u64,
    pub steps: u64,
    /// The elements of a partial pass, as 64-bit words.
    pub picks: Option<&'a dyn Memory>,
}

impl Pass<'_> {
    pub const FIRST: Self = Self { step_offset: 0, steps: 1, picks: None };
}

pub fn upload(device: &dyn Device, bytes: &[u8]) -> Result<Box<dyn Memory>> {
    if device.target() == Target::Cpu {
        require_host_memory(bytes.len())?;
    }
    let mut memory = device.allocate(bytes.len(), 0)?;
    memory.write(0, bytes).map(|()| memory)
}

/// An empty table still gets one row, which lanes that are masked off read.
fn upload_columns(device: &dyn Device, inputs: &Inputs) -> Result<Vec<(Buffer, Box<dyn Memory>)>> {
    let column = |values: &Array| match values.shape() {
        [0, row @ ..] => device.allocate(row.iter().product::<usize>() * values.scalar().size(), 0),
        _ => upload(device, values.bytes()),
    };
    let named = |(number, values)| Ok((Buffer::Column(ColumnId::new(number)), column(values)?));
    inputs.columns.iter().enumerate().map(named).collect()
}

/// Whether it is in no launch plan's table, because every plan has the same.
fn is_input(buffer: Buffer) -> bool {
    matches!(buffer, Buffer::Control | Buffer::Faults | Buffer::Totals | Buffer::Column(_))
}

impl Resources {
    pub fn new(device: &dyn Device, config: &Config, inputs: Inputs, stats: KindStats) -> Result<Self> {
        let mut buffers = BTreeMap::from_iter(upload_columns(device, &inputs)?);
        buffers.insert(Buffer::Control, upload(device, &config.control.encode(&inputs, u64::MAX))?);
        buffers.insert(Buffer::Faults, device.allocate(8 * FAULT_RECORD_WORDS, 0xff)?);
        if !config.model.totals.is_empty() || config.model.stop.is_some() {
            device.require_memory(8 * config.totals.words)?;
            buffers.insert(Buffer::Totals, device.allocate(8 * config.totals.words, 0)?);
        }
        Ok(Self {
            model: config.model.clone(),
            changing: config.model.changing(),
            inputs,
            stats,
            labels: None,
            buffers,
        })
    }

    /// Says whether a table has moved, which makes earlier arguments stale.
    pub fn set_inputs(&mut self, device: &dyn Device, config: &Config, inputs: Inputs) -> Result<bool> {
        self.write(Buffer::Control, 0, &config.control.encode(&inputs, 0))?;
        let has_moved = inputs.columns != self.inputs.columns;
        if has_moved {
            self.buffers.extend(upload_columns(device, &inputs)?);
        }
        self.inputs = inputs;
        Ok(has_moved)
    }

    /// Allocates those of a table's buffers that are missing or too small, and returns them. New regions hold `fill`.
    pub fn provide(
        &mut self,
        device: &dyn Device,
        table: &[(Buffer, Expr)],
        fill: u8,
    ) -> Result<Vec<Buffer>> {
        let sized = table.iter().map(|(buffer, bytes)| (*buffer, self.evaluate(bytes, Pass::FIRST) as usize));
        let is_missing = |(buffer, bytes): &(Buffer, usize)| {
            self.buffers.get(buffer).is_none_or(|memory| memory.size() - SLACK < *bytes)
        };
        let missing: Vec<_> = sized.filter(is_missing).collect();
        if !missing.is_empty() {
            self.buffers.retain(|own, _| missing.iter().all(|(buffer, _)| buffer != own));
            device.require_memory(missing.iter().map(|own| own.1).fold(0, usize::saturating_add))?;
        }
        for &(buffer, bytes) in &missing {
            let fill = if matches!(buffer, Buffer::Region(_)) { fill } else { 0 };
            self.buffers.insert(buffer, device.allocate(bytes, fill)?);
        }
        Ok(missing.into_iter().map(|own| own.0).collect())
    }

    /// Frees all but the inputs, the regions and this table's buffers.
    pub fn keep_only(&mut self, table: &[(Buffer, Expr)]) {
        self.buffers.retain(|&own, _| {
            is_input(own)
                || matches!(own, Buffer::Region(_))
                || table.iter().any(|(buffer, _)| *buffer == own)
        });
    }

    /// Whether steps can change what a buffer holds, and no plan could work that out again.
    pub fn is_state(&self, buffer: Buffer) -> bool {
        match buffer {
            Buffer::Region(_) | Buffer::Totals => true,
            Buffer::Control => !self.changing.is_empty(),
            Buffer::Column(column) => self.changing.contains(&(self.model.params.len() + column.index())),
            _ => false,
        }
    }

    pub fn free_regions(&mut self) {
        self.buffers.retain(|buffer, _| !matches!(buffer, Buffer::Region(_)));
    }

    /// Of the state and its index lists.
    pub fn bytes(&self) -> usize {
        self.buffers.iter().filter(|(buffer, _)| !is_input(**buffer)).map(|(_, memory)| memory.size()).sum()
    }

    pub fn address(&self, buffer: Buffer) -> u64 {
        match buffer {
            Buffer::Labels => self.labels.as_ref().map_or(0, |labels| labels.address()),
            _ => self.buffers.get(&buffer).map_or(0, |memory| memory.address()),
        }
    }

    /// It does nothing if the plan has no such buffer.
    pub fn write(&mut self, buffer: Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffers.get_mut(&buffer).map_or(Ok(()), |memory| memory.write(offset, bytes))
    }

    pub fn set_step(&mut self, step: u64) -> Result<()> {
        self.write(Buffer::Control, ControlBlock::STEP, &step.to_le_bytes())
    }

    pub fn evaluate(&self, expr: &Expr, pass: Pass) -> u64 {
        expr.evaluate(&|variable| match variable {
            Variable::Elements => self.inputs.elements() as u64,
            Variable::Count(kind) => self.stats.counts[kind] as u64,
            Variable::Extent(axis) => self.inputs.shape[axis] as u64,
            Variable::Rows(table) => self.inputs.rows(&self.model, table) as u64,
            Variable::StepOffset => pass.step_offset,
            Variable::Steps => pass.steps,
            Variable::Picks => pass.picks.map_or(0, |picks| (picks.size() - SLACK) as u64 / 8),
            Variable::Address(Buffer::Picks) => pass.picks.map_or(0, Memory::address),
            Variable::Address(buffer) => self.address(buffer),
        })
    }

    /// Fills in the addresses and sizes of `commands`, and does their swaps.
    pub fn bind(&mut self, commands: &[Command], pass: Pass) -> Vec<Operation> {
        let mut operations = Vec::new();
        for command in commands {
            let value = |expr| self.evaluate(expr, pass);
            operations.push(match command {
                Command::Launch(_, launches) => {
                    let bound = launches.iter().map(|launch| Launch {
                        entry: launch.entry,
                        words: launch.arguments.iter().map(value).collect(),
                        count: value(&launch.threads) as usize,
                    });
                    // A slab may lack a kind or a probe that its code provides for, and CUDA refuses an empty grid.
                    Operation::Launch(bound.filter(|launch| launch.count > 0).collect())
                }
                Command::Fill { buffer, byte, bytes } => Operation::Fill {
                    address: self.address(*buffer),
                    byte: *byte,
                    bytes: value(bytes) as usize,
                },
                Command::Copy { to, from, bytes } => Operation::Copy {
                    to: self.address(*to),
                    from: self.address(*from),
                    bytes: value(bytes) as usize,
                },
                Command::Swap(..) => {
                    self.swap(std::slice::from_ref(command));
                    continue;
                }
            });
        }
        operations
    }

    /// Does only the swaps of `commands`.
    pub fn swap(&mut self, commands: &[Command]) {
        for command in commands {
            if let &Command::Swap(a, b) = command {
                let pair = [(b, self.buffers.remove(&a)), (a, self.buffers.remove(&b))];
                self.buffers.extend(pair.into_iter().filter_map(|(buffer, memory)| Some((buffer, memory?))));
            }
        }
    }

    pub fn forget_fault(&mut self) -> Result<()> {
        self.write(Buffer::Faults, 0, &[0xff; 8 * FAULT_RECORD_WORDS])
    }

    /// Waits for all launches, and fails if one of them faulted.
    pub fn wait(&self) -> Result<()> {
        let mut record = [0; FAULT_RECORD_WORDS];
        self.buffers[&Buffer::Faults].read(0, bytemuck::cast_slice_mut(&mut record))?;
        decode_fault(&self.model, self.inputs.elements(), &record)
            .map_or(Ok(()), |fault| Err(Error::Fault(fault)))
    }
}
