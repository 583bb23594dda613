//! Host memory that kernels write through raw addresses.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::device::{Memory, SLACK};
use crate::host::host_memory;
use crate::{Error, Result};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

pub struct HostMemory {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its allocation, as a `Box` does.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub fn new(bytes: usize, fill: u8) -> Result<Self> {
        let refused = || Error::Memory { needed: bytes, free: host_memory(), device: "host" };
        let layout =
            Layout::from_size_align(bytes.saturating_add(SLACK), ALIGNMENT).map_err(|_| refused())?;
        // SAFETY: the size is at least `SLACK`, so it is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(refused)?;
        ask_for_huge_pages(start, layout.size());
        // SAFETY: these are exactly the bytes that were allocated.
        unsafe { start.write_bytes(fill, layout.size()) };
        Ok(Self { start, layout })
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes are allocated and set, and kernels have ended by the time a replay returns.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.layout.size() - SLACK) }
    }
}

/// A step reads dozens of arrays side by side, and with small pages it misses the TLB in each. The kernel may decline.
fn ask_for_huge_pages(start: NonNull<u8>, bytes: usize) {
    let skipped = start.align_offset(HUGE_PAGE).min(bytes);
    let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within the allocation, and the advice changes no byte of it.
        unsafe { libc::madvise(start.add(skipped).as_ptr().cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

impl Memory for HostMemory {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    fn size(&self) -> usize {
        self.layout.size()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.bytes()[offset..offset + bytes.len()]);
        Ok(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: as in `bytes`, and `&mut self` excludes any other view.
        let all = unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.layout.size() - SLACK) };
        all[offset..offset + bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn duplicate(&self) -> Result<Box<dyn Memory>> {
        let mut copy = Self::new(self.bytes().len(), 0)?;
        copy.write(0, self.bytes())?;
        Ok(Box::new(copy))
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and is freed once.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}
