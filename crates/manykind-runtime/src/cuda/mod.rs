//! CUDA, through the driver. Nothing is linked: one binary runs with or without a GPU.

mod graph;
mod library;
mod message;
mod nvrtc;
mod pairing;
mod toolkit;

pub use nvrtc::Nvrtc;
pub use toolkit::{cuda_headers, cuda_programs, disassemble, use_python_packages};

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use cudarc::driver::{CudaContext, CudaEvent, CudaSlice, CudaStream, DevicePtr, DriverError, result, sys};
use manykind_codegen::{Sources, Vectors};
use manykind_plan::{Hardware, Limits, Target};
use rayon::prelude::*;

use crate::device::{Device, Kernels, Memory, MessageMemory, SLACK};
use crate::{Error, Result};
use library::Version;

impl From<DriverError> for Error {
    fn from(cause: DriverError) -> Self {
        let text = cause
            .error_string()
            .map_or_else(|_| format!("{:?}", cause.0), |text| text.to_string_lossy().into_owned());
        Self::Device(format!("CUDA reports: {text}"))
    }
}

pub struct Cuda {
    /// All work goes through this one stream, which orders it.
    stream: Arc<CudaStream>,
    /// Marks the place in a caller's stream that ours waits for.
    ready: CudaEvent,
    nvrtc: Nvrtc,
    arch: String,
    name: String,
    hardware: Hardware,
    limits: Limits,
    interrupt: Option<Arc<AtomicBool>>,
}

impl Cuda {
    /// `ordinal` counts the GPUs that `CUDA_VISIBLE_DEVICES` allows, and starts again after the last.
    /// It uses the GPU's primary context, as CUDA's runtime does, so the memory of other libraries is within reach.
    pub fn open(ordinal: usize, interrupt: Option<Arc<AtomicBool>>) -> Result<Self> {
        // SAFETY: this only tries to load NVIDIA's library. Any other call would panic without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Device(
                "no NVIDIA driver was found; a GPU needs one for CUDA 12 or later".to_owned(),
            ));
        }
        let mut version = 0;
        // SAFETY: the library is present, and the pointer is to a live integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        let driver = Version(version / 1000, version % 1000 / 10);
        if driver.0 < 12 {
            return Err(Error::Device(
                "the NVIDIA driver is too old; install one for CUDA 12 or later".to_owned(),
            ));
        }
        let context = CudaContext::new(ordinal % CudaContext::device_count()?.max(1) as usize)?;
        let (major, minor) = context.compute_capability()?;
        let arch = (10 * major + minor) as u32;
        let nvrtc = Nvrtc::find(arch, Some(driver))?;
        // The driver's primary context takes a good part of a second to make, so it stays, as CUDA's runtime keeps it.
        std::mem::forget(context.clone());
        // SAFETY: each allocation is used on one stream only, so it needs no events to order its uses.
        unsafe { context.disable_event_tracking() };
        Ok(Self {
            limits: nvrtc.narrow(Limits { shared_bytes: shared_bytes(&context)?, ..Limits::of_card(arch) }),
            nvrtc,
            arch: format!("sm_{arch}"),
            name: context.name()?,
            hardware: hardware(&context)?,
            stream: context.new_stream()?,
            ready: context.new_event(None)?,
            interrupt,
        })
    }
}

/// Puts back the thread's CUDA context after `work`. Other libraries take their current GPU from it.
pub fn keeping_context<T>(work: impl FnOnce() -> T) -> T {
    static HAS_DRIVER: OnceLock<bool> = OnceLock::new();
    // SAFETY: this only tries to load NVIDIA's library.
    let has_driver = *HAS_DRIVER.get_or_init(|| unsafe { sys::is_culib_present() });
    let current = || has_driver.then(result::ctx::get_current).and_then(|context| context.ok().flatten());
    let (before, outcome) = (current(), work());
    if let Some(context) = before.filter(|_| current() != before) {
        // SAFETY: it was this thread's context, and nothing here destroys one.
        unsafe { result::ctx::set_current(context) }.ok();
    }
    outcome
}

/// The most that a block can have. Before Volta, it cannot opt in to more than the default.
fn shared_bytes(context: &CudaContext) -> Result<usize> {
    use sys::CUdevice_attribute::*;
    let by_default = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
    Ok(context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(by_default) as usize)
}

fn hardware(context: &CudaContext) -> Result<Hardware> {
    use sys::CUdevice_attribute::*;
    let get = |attribute| context.attribute(attribute).map(|value| value.max(1) as usize);
    let hertz = |attribute| get(attribute).map(|kilohertz| 1e3 * kilohertz as f64);
    // Memory moves its bus's width of bits on both edges of its clock.
    let bytes_per_tick = (get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? * 2 / 8) as f64;
    Ok(Hardware::gpu(
        get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        hertz(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        bytes_per_tick * hertz(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
    ))
}

impl Device for Cuda {
    fn target(&self) -> Target {
        Target::Cuda
    }

    fn description(&self) -> String {
        self.name.clone()
    }

    fn vectors(&self) -> Option<Vectors> {
        None
    }

    fn arch(&self) -> Option<&str> {
        Some(&self.arch)
    }

    fn hardware(&self) -> Hardware {
        self.hardware
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn gpu(&self) -> Option<usize> {
        Some(self.stream.context().ordinal())
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.stream.context().bind_to_thread()?;
        if bytes > 0 {
            // SAFETY: the caller vouches for both. The driver tells from an address whose memory it is.
            unsafe { sys::cuMemcpyAsync(to, from, bytes, self.stream.cu_stream()) }.result()?;
        }
        Ok(())
    }

    unsafe fn wait_for(&self, stream: u64) -> Result<()> {
        self.stream.context().bind_to_thread()?;
        let theirs: sys::CUstream = std::ptr::with_exposed_provenance_mut(stream as usize);
        // SAFETY: the caller vouches for the stream. Asking is quicker than waiting for one that is idle.
        match unsafe { sys::cuStreamQuery(theirs) } {
            sys::CUresult::CUDA_ERROR_NOT_READY => {
                // SAFETY: the event is live, and of the stream's context.
                unsafe { result::event::record(self.ready.cu_event(), theirs) }?;
                Ok(self.stream.wait(&self.ready)?)
            }
            status => Ok(status.result()?),
        }
    }

    fn finish(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn free_memory(&self) -> Result<usize> {
        self.stream.synchronize()?;
        Ok(result::mem_get_info()?.0)
    }

    fn interrupt(&self) -> Option<&AtomicBool> {
        self.interrupt.as_deref()
    }

    fn allocate(&self, bytes: usize, fill: u8) -> Result<Box<dyn Memory>> {
        self.check_interrupt()?;
        // SAFETY: every byte is set below, before anything reads it.
        let memory = DeviceMemory(unsafe { self.stream.alloc(bytes + SLACK) }?);
        // SAFETY: these are exactly the bytes that were allocated, on the stream that owns them.
        unsafe { result::memset_d8_async(memory.address(), fill, bytes + SLACK, self.stream.cu_stream()) }?;
        Ok(Box::new(memory))
    }

    fn allocate_message(&self, bytes: usize, may_be_on_gpu: bool) -> Result<MessageMemory> {
        message::allocate(&self.stream, bytes, may_be_on_gpu)
    }

    fn load(&self, sources: &Sources) -> Result<Box<dyn Kernels>> {
        self.check_interrupt()?;
        let compile = |unit| self.nvrtc.image(unit);
        let images: Vec<Vec<u8>> =
            sources.units.par_iter().with_max_len(1).map(compile).collect::<Result<_>>()?;
        Ok(Box::new(graph::Loaded::new(self.stream.clone(), &images, &sources.entries)?))
    }
}

struct DeviceMemory(CudaSlice<u8>);

impl Memory for DeviceMemory {
    fn address(&self) -> u64 {
        self.0.device_ptr(self.0.stream()).0
    }

    fn size(&self) -> usize {
        self.0.len()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.stream().memcpy_dtoh(&self.0.slice(offset..offset + bytes.len()), bytes)?;
        Ok(self.0.stream().synchronize()?)
    }

    /// The driver has copied pageable memory by the time it returns, so `bytes` need not outlive the call.
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        Ok(self.0.stream().clone().memcpy_htod(bytes, &mut self.0.slice_mut(offset..offset + bytes.len()))?)
    }

    fn duplicate(&self) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Self(self.0.try_clone()?)))
    }
}
