//! The rows that this process answers for, and their place among the others'.

use std::ops::Range;

use manykind_runtime::Processes;

use super::Communicator;
use crate::Error;

#[derive(Clone)]
pub(crate) struct Share {
    pub communicator: Communicator,
    /// The grid's.
    pub shape: Vec<usize>,
    pub rows: Range<usize>,
}

impl Share {
    pub fn whole(shape: &[usize]) -> Self {
        Self {
            communicator: Communicator::default(),
            shape: shape.to_vec(),
            rows: 0..shape.first().copied().unwrap_or(0),
        }
    }

    pub fn processes(&self) -> &Processes {
        &self.communicator.0
    }

    pub fn is_whole(&self) -> bool {
        self.communicator.size() == 1
    }

    pub fn own_shape(&self) -> Vec<usize> {
        [&[self.rows.len()], &self.shape[1..]].concat()
    }

    pub fn first_element(&self) -> usize {
        self.rows.start * self.shape[1..].iter().product::<usize>()
    }

    /// Whether it holds on every process.
    pub fn all(&self, holds: bool) -> Result<bool, Error> {
        Ok(self.processes().reduce(holds, |a, b| a && b)?)
    }

    /// Hands `take` each process's bytes in turn: on all of them, or else only on the first.
    pub fn each_part(&self, own: &[u8], is_for_all: bool, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let processes = self.processes();
        if !is_for_all && processes.rank() > 0 {
            return Ok(processes.send(0, own)?);
        }
        for rank in 0..processes.size() {
            let received = match is_for_all {
                true => processes.broadcast_bytes(rank, own)?,
                false => (rank > 0).then(|| processes.receive(rank)).transpose()?,
            };
            take(received.as_deref().unwrap_or(own));
        }
        Ok(())
    }

    /// The same, as one array. It is empty where it is not wanted.
    pub fn joined(&self, own: Vec<u8>, is_for_all: bool) -> Result<Vec<u8>, Error> {
        if self.is_whole() {
            return Ok(own);
        }
        let all = self.processes().reduce(own.len(), |a, b| a + b)?;
        let wanted = if is_for_all || self.communicator.rank() == 0 { all } else { 0 };
        self.communicator.require_memory(wanted)?;
        let mut bytes = Vec::with_capacity(wanted);
        self.each_part(&own, is_for_all, |part| bytes.extend(part)).map(|()| bytes)
    }
}
