//! Memory for MPI's messages.

use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use cudarc::driver::{CudaStream, result, sys};

use crate::Result;
use crate::device::MessageMemory;

struct Allocation {
    stream: Arc<CudaStream>,
    address: u64,
    is_on_gpu: bool,
}

/// On the GPU it is not from a stream's pool, which MPI cannot share between processes. On the host it is pinned, and
/// unified addressing lets kernels reach it at the host's own address.
pub fn allocate(stream: &Arc<CudaStream>, bytes: usize, is_on_gpu: bool) -> Result<MessageMemory> {
    stream.context().bind_to_thread()?;
    // SAFETY: the context is current. Only bytes that a kernel has packed are ever unpacked.
    let address = unsafe {
        match is_on_gpu {
            true => result::malloc_sync(bytes)?,
            false => result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?.expose_provenance() as u64,
        }
    };
    Ok(MessageMemory { address, _owner: Box::new(Allocation { stream: stream.clone(), address, is_on_gpu }) })
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: no kernel uses it once the stream is idle, and it is freed once, in the way that it was allocated.
        let free = |()| unsafe {
            match self.is_on_gpu {
                true => result::free_sync(self.address),
                false => result::free_host(with_exposed_provenance_mut(self.address as usize)),
            }
        };
        self.stream.synchronize().and_then(free).ok();
    }
}
