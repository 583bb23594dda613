//! The device memory of one run, and the arguments that kernels get from it.

use manykind_codegen::{Argument, Buffer, FAULT_RECORD_WORDS, decode_fault};
use manykind_ir::{Array, Inputs, divisor};
use manykind_plan::{Blueprint, Census, Domain, Work, capacity};

use crate::device::{Device, Memory};
use crate::{Error, Result};

pub struct Resources {
    pub inputs: Inputs,
    pub control: Box<dyn Memory>,
    faults: Box<dyn Memory>,
    columns: Vec<Box<dyn Memory>>,
    /// Until `init` has run.
    pub labels: Option<Box<dyn Memory>>,
    pub kinds: Option<Box<dyn Memory>>,
    /// One buffer for each region, or two with the current one first.
    pub regions: Vec<Vec<Box<dyn Memory>>>,
    /// For each kind that needs one.
    pub lists: Vec<Option<Box<dyn Memory>>>,
}

fn upload(device: &dyn Device, bytes: &[u8]) -> Result<Box<dyn Memory>> {
    let mut memory = device.allocate(bytes.len(), 0)?;
    memory.write(0, bytes).map(|()| memory)
}

/// An empty table still gets one row, which lanes that are masked off read.
fn upload_columns(device: &dyn Device, inputs: &Inputs) -> Result<Vec<Box<dyn Memory>>> {
    let column = |values: &Array| match values.shape() {
        [0, row @ ..] => device.allocate(row.iter().product::<usize>() * values.scalar().size(), 0),
        _ => upload(device, values.bytes()),
    };
    inputs.columns.iter().map(column).collect()
}

impl Resources {
    pub fn new(
        device: &dyn Device,
        blueprint: &Blueprint,
        inputs: Inputs,
        labels: Option<&[u32]>,
    ) -> Result<Self> {
        Ok(Self {
            control: upload(device, &blueprint.control.encode(&inputs, u64::MAX))?,
            faults: device.allocate(8 * FAULT_RECORD_WORDS, 0xff)?,
            columns: upload_columns(device, &inputs)?,
            labels: labels.map(|labels| upload(device, bytemuck::cast_slice(labels))).transpose()?,
            kinds: None,
            regions: Vec::new(),
            lists: Vec::new(),
            inputs,
        })
    }

    /// Says whether a table has moved, which makes earlier arguments stale.
    pub fn set_inputs(&mut self, device: &dyn Device, blueprint: &Blueprint, inputs: Inputs) -> Result<bool> {
        self.control.write(0, &blueprint.control.encode(&inputs, 0))?;
        let has_moved = inputs.columns != self.inputs.columns;
        if has_moved {
            self.columns = upload_columns(device, &inputs)?;
        }
        self.inputs = inputs;
        Ok(has_moved)
    }

    /// Lists the grid indices of the wanted kinds. The padding repeats index 0, so any lane may follow it.
    pub fn make_lists(
        &mut self,
        device: &dyn Device,
        blueprint: &Blueprint,
        map: &[u8],
        census: &Census,
        wanted: &[bool],
    ) -> Result<()> {
        let (index, size) = (blueprint.index, blueprint.index.size());
        let room = |(&count, &is_wanted)| vec![0; if is_wanted { capacity(count) * size } else { 0 }];
        let mut lists: Vec<Vec<u8>> = census.counts.iter().zip(wanted).map(room).collect();
        let mut ends = vec![0; lists.len()];
        for (element, kind) in
            map.iter().map(|&kind| usize::from(kind)).enumerate().filter(|&(_, kind)| wanted[kind])
        {
            index.write(&mut lists[kind][ends[kind]..], element as u64);
            ends[kind] += size;
        }
        self.lists = lists
            .iter()
            .map(|list| (!list.is_empty()).then(|| upload(device, list)).transpose())
            .collect::<Result<_>>()?;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.regions.iter().flatten().chain(self.lists.iter().flatten()).map(|memory| memory.size()).sum()
    }

    /// Makes the buffers that `work` has written the current ones.
    pub fn flip(&mut self, blueprint: &Blueprint, work: Work) {
        for (buffers, region) in self.regions.iter_mut().zip(&blueprint.storage.regions) {
            if region.doubled.is_some_and(|field| blueprint.flips(work, field)) {
                buffers.reverse();
            }
        }
    }

    pub fn word(
        &self,
        blueprint: &Blueprint,
        argument: Argument,
        domain: Domain,
        count: usize,
        step_offset: u64,
    ) -> u64 {
        let kind = if let Domain::Kind(kind) = domain { Some(kind) } else { None };
        let address = |memory: Option<&dyn Memory>| memory.map_or(0, Memory::address);
        let extent = |axis: usize| self.inputs.shape[axis] as u32;
        match argument {
            Argument::Count => count as u64,
            Argument::Capacity => capacity(self.inputs.elements()) as u64,
            Argument::List => address(kind.and_then(|kind| self.lists[kind].as_deref())),
            Argument::Pool => address(
                kind.and_then(|kind| blueprint.storage.pool(kind)).map(|pool| &*self.regions[pool][0]),
            ),
            Argument::Region(region, buffer) => {
                self.regions[region][usize::from(buffer == Buffer::Next)].address()
            }
            Argument::Control => self.control.address(),
            Argument::StepOffset => step_offset,
            Argument::Faults => self.faults.address(),
            Argument::Labels => address(self.labels.as_deref()),
            Argument::Kinds => address(self.kinds.as_deref()),
            Argument::Column(column) => self.columns[column.index()].address(),
            Argument::Rows(table) => self.inputs.rows(&blueprint.model, table) as u64,
            Argument::Shape(axis) => extent(axis).into(),
            Argument::DivisorMagic(axis) => divisor(extent(axis)).0.into(),
            Argument::DivisorShift(axis) => divisor(extent(axis)).1.into(),
            Argument::WithinOneTurn(axis, offset) => (i64::from(offset) % i64::from(extent(axis))) as u64,
        }
    }

    /// Waits for all launches, and fails if one of them faulted.
    pub fn wait(&self, blueprint: &Blueprint) -> Result<()> {
        let mut record = [0; FAULT_RECORD_WORDS];
        self.faults.read(0, bytemuck::cast_slice_mut(&mut record))?;
        decode_fault(&blueprint.model, &record).map_or(Ok(()), |fault| Err(Error::Fault(fault)))
    }
}
