//! Messages of any length, and trees of them. Every process must make the same collective calls in the same order.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Pending, Processes, Tag};
use crate::{Error, Result};

/// A message starts with its length, and as much of it as fits in these bytes.
const FIRST_BYTES: usize = 2048;
const LENGTH_BYTES: usize = size_of::<u64>();
/// Another process may be compiling, or writing a file.
const PATIENCE: Duration = Duration::from_millis(2);

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|cause| Error::Device(format!("cannot make a message: {cause}")))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|_| Error::Device("the processes have not made the same calls".to_owned()))
}

impl Processes {
    fn put(&self, to: usize, bytes: &[u8], patience: Duration) -> Result<()> {
        let (mut pending, place) =
            (Pending::default(), (bytes.as_ptr().expose_provenance() as u64, bytes.len()));
        // SAFETY: the bytes are borrowed until the next line has waited, and sending only reads them.
        unsafe { self.begin(true, place, (to, Tag::Collective), &mut pending) }?;
        self.wait(&mut pending, patience)
    }

    /// The message may be shorter than `bytes`.
    fn take(&self, from: usize, bytes: &mut [u8], patience: Duration) -> Result<()> {
        let (mut pending, place) =
            (Pending::default(), (bytes.as_mut_ptr().expose_provenance() as u64, bytes.len()));
        // SAFETY: the bytes are borrowed until the next line has waited.
        unsafe { self.begin(false, place, (from, Tag::Collective), &mut pending) }?;
        self.wait(&mut pending, patience)
    }

    /// A long message waits until it is asked for, so that neither side sleeps while it moves.
    pub fn send(&self, to: usize, bytes: &[u8]) -> Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(FIRST_BYTES));
        self.put(to, &[&(bytes.len() as u64).to_le_bytes(), head].concat(), PATIENCE)?;
        if rest.is_empty() {
            return Ok(());
        }
        self.take(to, &mut [0], PATIENCE)?;
        self.put(to, rest, Duration::MAX)
    }

    pub fn receive(&self, from: usize) -> Result<Vec<u8>> {
        let mut first = [0; LENGTH_BYTES + FIRST_BYTES];
        self.take(from, &mut first, PATIENCE)?;
        let mut bytes = vec![0; bytemuck::pod_read_unaligned::<u64>(&first[..LENGTH_BYTES]) as usize];
        let within_first = bytes.len().min(FIRST_BYTES);
        let (head, rest) = bytes.split_at_mut(within_first);
        head.copy_from_slice(&first[LENGTH_BYTES..][..within_first]);
        if !rest.is_empty() {
            self.put(from, &[0], PATIENCE)?;
            self.take(from, rest, Duration::MAX)?;
        }
        Ok(bytes)
    }

    /// In a binomial tree from `root`: this process's parent, and its children, the nearest first.
    fn tree(&self, root: usize) -> (Option<usize>, Vec<usize>) {
        let size = self.size();
        let (place, rank) = ((self.rank() + size - root) % size, |place: usize| (place + root) % size);
        let children =
            (0..place.trailing_zeros()).map(|level| place + (1 << level)).take_while(|&child| child < size);
        (place.checked_sub(1).map(|before| rank(place & before)), children.map(rank).collect())
    }

    /// The bytes that `root` gives, unless this is that process.
    pub fn broadcast_bytes(&self, root: usize, own: &[u8]) -> Result<Option<Vec<u8>>> {
        let (parent, children) = self.tree(root);
        let received = parent.map(|parent| self.receive(parent)).transpose()?;
        children
            .into_iter()
            .rev()
            .try_for_each(|child| self.send(child, received.as_deref().unwrap_or(own)))?;
        Ok(received)
    }

    /// The first process's value. The others need none.
    pub fn broadcast<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> Result<T> {
        let own = value.as_ref().filter(|_| self.size() > 1).map(encode).transpose()?.unwrap_or_default();
        match (self.broadcast_bytes(0, &own)?, value) {
            (None, Some(value)) => Ok(value),
            (received, _) => decode(&received.unwrap_or_default()),
        }
    }

    /// Merges every process's value, in the order of their ranks, and gives all the result.
    pub fn reduce<T: Serialize + DeserializeOwned>(
        &self,
        mut value: T,
        mut merge: impl FnMut(T, T) -> T,
    ) -> Result<T> {
        let (parent, children) = self.tree(0);
        for child in children {
            value = merge(value, decode(&self.receive(child)?)?);
        }
        parent.map_or(Ok(()), |parent| self.send(parent, &encode(&value)?))?;
        self.broadcast(parent.is_none().then_some(value))
    }

    /// Every process's value, by rank.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<Vec<T>> {
        self.reduce(vec![value], |mut all, more| {
            all.extend(more);
            all
        })
    }
}
