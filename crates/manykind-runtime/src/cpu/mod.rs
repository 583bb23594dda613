//! The CPU: generated C, on a pool of threads.

mod child;
mod compiler;
mod memory;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use libloading::Library;
use manykind_codegen::{Sources, Vectors};
use manykind_plan::{Hardware, Limits, Target};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::device::{Device, Kernels, Launch, Memory, Operation, Recording};
use crate::host::host_memory;
use crate::{Error, Result};
use compiler::Compiler;

/// Tasks start at multiples of this, so that no two share a vector or a cache line of a column.
const TASK_ALIGNMENT: usize = 64;
/// Fewer elements than this are not worth waking a thread for.
const MIN_TASK: usize = 2048;
/// The columns of so many elements stay in the cache while one kind after another gathers from them.
const CACHED_TASK: usize = 1 << 14;
/// Several tasks for each thread even out kinds of unequal cost.
const TASKS_PER_THREAD: usize = 4;
/// A kernel keeps its local arrays on the stack, with a lane for each element of a vector.
const STACK_BYTES: usize = 256 << 20;

/// Does the positions from the second argument up to the third.
type Function = unsafe extern "C" fn(*const u64, u64, u64);

pub struct Cpu {
    compiler: Compiler,
    pool: Arc<ThreadPool>,
}

impl Cpu {
    /// Without `threads`, one for each core.
    pub fn open(threads: Option<usize>) -> Result<Self> {
        let compiler = Compiler::find()?;
        let threads = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|cause| Error::Device(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Self { compiler, pool: Arc::new(pool) })
    }

    /// Once `flag` is set, the C compiler is stopped, and the device fails.
    pub fn interrupted_by(mut self, flag: Option<Arc<AtomicBool>>) -> Self {
        self.compiler.interrupt = flag;
        self
    }
}

impl Device for Cpu {
    fn target(&self) -> Target {
        Target::Cpu
    }

    fn description(&self) -> String {
        let threads = self.pool.current_num_threads();
        format!("{threads} thread{}, {}", if threads == 1 { "" } else { "s" }, self.compiler.vectors())
    }

    fn vectors(&self) -> Option<Vectors> {
        Some(self.compiler.vectors())
    }

    fn hardware(&self) -> Hardware {
        Hardware::cpu(self.pool.current_num_threads(), self.compiler.vectors().lanes())
    }

    fn limits(&self) -> Limits {
        Limits { threads: self.pool.current_num_threads(), ..Limits::NONE }
    }

    fn gpu(&self) -> Option<usize> {
        None
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes > 0 {
            // SAFETY: the caller vouches for both.
            unsafe { pointer(to).copy_from_nonoverlapping(pointer(from), bytes) };
        }
        Ok(())
    }

    unsafe fn wait_for(&self, _: u64) -> Result<()> {
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(host_memory())
    }

    fn interrupt(&self) -> Option<&AtomicBool> {
        self.compiler.interrupt.as_deref()
    }

    fn allocate(&self, bytes: usize, fill: u8) -> Result<Box<dyn Memory>> {
        self.check_interrupt()?;
        Ok(Box::new(memory::HostMemory::new(bytes, fill)?))
    }

    fn load(&self, sources: &Sources) -> Result<Box<dyn Kernels>> {
        self.check_interrupt()?;
        let libraries: Vec<Library> = sources
            .units
            .par_iter()
            .with_max_len(1)
            .map(|unit| self.compiler.load(&unit.source))
            .collect::<Result<_>>()?;
        let functions = sources.entries.iter().map(|entry| {
            // SAFETY: every entry point in generated C has this signature.
            let symbol = unsafe { libraries[entry.unit].get::<Function>(entry.name.as_str()) };
            symbol.map(|symbol| *symbol).map_err(|cause| Error::Device(cause.to_string()))
        });
        let functions = functions.collect::<Result<_>>()?;
        Ok(Box::new(Arc::new(Loaded { functions, pool: self.pool.clone(), _libraries: libraries })))
    }
}

struct Loaded {
    functions: Vec<Function>,
    pool: Arc<ThreadPool>,
    /// Keeps `functions` valid.
    _libraries: Vec<Library>,
}

impl Kernels for Arc<Loaded> {
    fn registers(&self, _: usize) -> usize {
        0
    }

    fn record(&self, operations: Vec<Operation>) -> Result<Box<dyn Recording>> {
        Ok(Box::new(Recorded { loaded: self.clone(), operations }))
    }
}

impl Loaded {
    /// # Safety
    /// As for [`Recording::replay`].
    unsafe fn run_side_by_side(&self, launches: &[Launch]) {
        let threads = self.pool.current_num_threads();
        let most_tasks = if threads == 1 { 1 } else { threads * TASKS_PER_THREAD };
        let count: usize = launches.iter().map(|launch| launch.count).sum();
        let tasks = (count / MIN_TASK).clamp(1, most_tasks.max(count / CACHED_TASK));
        // A task takes the same share of every launch, which is roughly one part of the grid.
        (0..tasks).into_par_iter().with_max_len(tasks.div_ceil(most_tasks)).for_each(|task| {
            for launch in launches {
                let bound = |task: usize| {
                    let share = (launch.count as u128 * task as u128 / tasks as u128) as usize;
                    share.next_multiple_of(TASK_ALIGNMENT).min(launch.count) as u64
                };
                // SAFETY: the caller vouches for the words. Tasks cover different elements, and an element writes
                // only its own slots, which no other reads in these launches.
                unsafe { self.functions[launch.entry](launch.words.as_ptr(), bound(task), bound(task + 1)) };
            }
        });
    }
}

struct Recorded {
    loaded: Arc<Loaded>,
    operations: Vec<Operation>,
}

impl Recording for Recorded {
    unsafe fn replay(&self) -> Result<()> {
        // SAFETY: the caller vouches for all addresses.
        let run = |operation: &Operation| unsafe {
            match *operation {
                Operation::Launch(ref launches) => self.loaded.run_side_by_side(launches),
                Operation::Fill { address, byte, bytes } => pointer(address).write_bytes(byte, bytes),
                Operation::Copy { to, from, bytes } => {
                    pointer(to).copy_from_nonoverlapping(pointer(from), bytes)
                }
            }
        };
        self.loaded.pool.install(|| self.operations.iter().for_each(run));
        Ok(())
    }
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
