//! What the engine needs of a device.

use std::sync::atomic::{AtomicBool, Ordering};

use manykind_codegen::{Sources, Vectors};
use manykind_plan::{Hardware, Limits, Target};

use crate::{Error, Result, require_host_memory};

/// Bytes that every allocation has past its end, because a vector reads narrow items as whole words, and a table a
/// register at a time.
pub(crate) const SLACK: usize = 64;

/// Device memory, freed when dropped. Calls wait for earlier launches.
pub trait Memory: Send + Sync {
    fn address(&self) -> u64;
    fn size(&self) -> usize;
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()>;
    /// Copies all of it to an allocation of the same size.
    fn duplicate(&self) -> Result<Box<dyn Memory>>;
}

/// Memory that kernels and MPI can both use, freed when dropped.
pub struct MessageMemory {
    pub address: u64,
    pub _owner: Box<dyn Send + Sync>,
}

/// One kernel, with its arguments, over `count` elements.
pub struct Launch {
    /// A position in the [`Sources::entries`] that were loaded.
    pub entry: usize,
    pub words: Vec<u64>,
    pub count: usize,
}

/// A command of a launch plan, with its addresses filled in.
pub enum Operation {
    /// These may run side by side.
    Launch(Vec<Launch>),
    Fill {
        address: u64,
        byte: u8,
        bytes: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
}

/// Loaded kernels.
pub trait Kernels: Send {
    /// Prepares operations to run one after another.
    fn record(&self, operations: Vec<Operation>) -> Result<Box<dyn Recording>>;
    /// The registers that a GPU thread of an entry takes.
    fn registers(&self, entry: usize) -> usize;

    /// Starts operations that will not be run again with the same words. It may return before the work is done.
    ///
    /// # Safety
    /// As for [`Recording::replay`].
    unsafe fn launch(&self, operations: Vec<Operation>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.record(operations)?.replay() }
    }
}

pub trait Recording: Send {
    /// It may return before the work is done.
    ///
    /// # Safety
    /// Each launch's words must be those that its entry lists, with addresses of live memory that is laid out
    /// as the config of the kernel says, and each fill and copy must lie within such memory. Nothing else may use it meanwhile.
    unsafe fn replay(&self) -> Result<()>;
}

pub trait Device: Send + Sync {
    fn target(&self) -> Target;
    fn description(&self) -> String;
    /// `None` on a GPU.
    fn vectors(&self) -> Option<Vectors>;
    /// A GPU's architecture, such as `sm_90`.
    fn arch(&self) -> Option<&str> {
        None
    }
    fn hardware(&self) -> Hardware;
    fn limits(&self) -> Limits;
    /// Its ordinal, if it is a GPU.
    fn gpu(&self) -> Option<usize>;
    fn free_memory(&self) -> Result<usize>;
    fn allocate(&self, bytes: usize, fill: u8) -> Result<Box<dyn Memory>>;
    fn allocate_message(&self, bytes: usize, _may_be_on_gpu: bool) -> Result<MessageMemory> {
        self.allocate(bytes, 0)
            .map(|memory| MessageMemory { address: memory.address(), _owner: Box::new(memory) })
    }
    fn load(&self, sources: &Sources) -> Result<Box<dyn Kernels>>;

    /// Copies between its memory and the host's, or within either. It may return before the copy is done.
    ///
    /// # Safety
    /// The two must not overlap, and must stay live and otherwise unused until the device has finished.
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()>;

    /// Has all later work wait for what is now in another's CUDA stream.
    ///
    /// # Safety
    /// The stream must be live, and of this GPU's primary context.
    unsafe fn wait_for(&self, stream: u64) -> Result<()>;

    /// Waits for all launches and copies.
    fn finish(&self) -> Result<()>;

    /// Another thread sets this to end the long work before a run: compiling, and timing plans.
    fn interrupt(&self) -> Option<&AtomicBool>;

    /// Fails if the work in hand is no longer wanted.
    fn check_interrupt(&self) -> Result<()> {
        let is_set = self.interrupt().is_some_and(|flag| flag.load(Ordering::Relaxed));
        if is_set { Err(Error::Device("interrupted".to_owned())) } else { Ok(()) }
    }

    /// Refuses early what would fail late, or be killed.
    fn require_memory(&self, needed: usize) -> Result<()> {
        if self.target() == Target::Cpu {
            return require_host_memory(needed);
        }
        let free = self.free_memory()?;
        if needed <= free { Ok(()) } else { Err(Error::Memory { needed, free, device: "GPU" }) }
    }
}
