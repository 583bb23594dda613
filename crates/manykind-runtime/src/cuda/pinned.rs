//! Page-locked memory of the host. With unified addressing, kernels reach it at the host's own address.

use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::{CudaStream, result, sys};

use crate::device::{Memory, SLACK};
use crate::{Error, Result};

pub struct PinnedMemory {
    stream: Arc<CudaStream>,
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: it owns its allocation, as a `Box` does.
unsafe impl Send for PinnedMemory {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for PinnedMemory {}

impl PinnedMemory {
    pub fn new(stream: Arc<CudaStream>, bytes: usize) -> Result<Self> {
        stream.context().bind_to_thread()?;
        // SAFETY: the context is current, and every byte is set below.
        let start = unsafe { result::malloc_host(bytes + SLACK, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let start = NonNull::new(start.cast::<u8>())
            .ok_or_else(|| Error::Device("CUDA gave no pinned memory".to_owned()))?;
        // SAFETY: these are exactly the bytes that were allocated.
        unsafe { start.write_bytes(0, bytes + SLACK) };
        Ok(Self { stream, start, bytes })
    }

    /// Once no kernel uses them.
    fn settled(&self) -> Result<NonNull<[u8]>> {
        self.stream.synchronize()?;
        Ok(NonNull::slice_from_raw_parts(self.start, self.bytes))
    }
}

impl Memory for PinnedMemory {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    fn size(&self) -> usize {
        self.bytes + SLACK
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: they are allocated and set, and nothing writes them now.
        bytes.copy_from_slice(&unsafe { self.settled()?.as_ref() }[offset..][..bytes.len()]);
        Ok(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: as in `read`, and `&mut self` excludes any other view.
        let all = unsafe { self.settled()?.as_mut() };
        all[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn duplicate(&self) -> Result<Box<dyn Memory>> {
        let mut copy = Self::new(self.stream.clone(), self.bytes)?;
        // SAFETY: as in `read`.
        copy.write(0, unsafe { self.settled()?.as_ref() }).map(|()| Box::new(copy) as _)
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        if self.settled().is_ok() {
            // SAFETY: it came from `malloc_host`, no kernel uses it any more, and it is freed once.
            unsafe { result::free_host(self.start.as_ptr().cast()) }.ok();
        }
    }
}
