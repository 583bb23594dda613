//! The few calls of MPI that we make, in the ABI of Open MPI or of MPICH. Nothing is linked.
//!
//! A handle is a pointer in the first and an `int` in the second. On the little-endian 64-bit hosts that we run on, both
//! travel in one register, and both start at the lowest byte of a `usize`.

use std::ffi::{c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::launcher::LIBRARIES;
use crate::{Error, Result};

pub type Handle = usize;

const MPICH_WORLD: Handle = 0x4400_0000;
const MPICH_BYTE: Handle = 0x4c00_010d;
const THREAD_SERIALIZED: c_int = 2;
const LONGEST_VERSION: usize = 8192;

/// MPI lets one thread at a time call it.
static TURN: Mutex<()> = Mutex::new(());

type Start = unsafe extern "C" fn(*mut c_void, c_int, Handle, c_int, c_int, Handle, *mut Handle) -> c_int;

pub struct Mpi {
    /// It is never unloaded, since MPI leaves threads and handlers behind.
    library: &'static Library,
    pub world: Handle,
    byte: Handle,
    is_open_mpi: bool,
    send: Start,
    receive: Start,
    test: unsafe extern "C" fn(*mut Handle, *mut c_int, *mut [u64; 8]) -> c_int,
}

fn turn() -> MutexGuard<'static, ()> {
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn checked(name: &str, status: c_int) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(Error::Device(format!("`{name}` has failed with the code {status}")))
    }
}

/// # Safety
/// `T` must be the symbol's type.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<T>(name) }
        .map(|own| *own)
        .map_err(|_| Error::Device(format!("it has no `{name}`")))
}

/// Calls a function of MPI, whose parameters have the types that are given.
macro_rules! call {
    ($mpi:expr, $name:literal $(, $argument:expr => $ty:ty)*) => {{
        let (function, _turn) = (symbol::<unsafe extern "C" fn($($ty),*) -> c_int>($mpi.library, $name)?, turn());
        checked($name, function($($argument),*))
    }};
}

impl Mpi {
    /// The one that this process has loaded already, as mpi4py does.
    pub fn loaded() -> Option<Result<Self>> {
        // SAFETY: this loads nothing.
        let open = |name| unsafe { Library::open(Some(name), RTLD_NOW | libc::RTLD_NOLOAD) }.ok();
        LIBRARIES.concat().into_iter().find_map(open).map(Self::new)
    }

    /// The first of these files that loads.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        // SAFETY: these are MPI's libraries, or one that the user has named. Open MPI's plugins need its symbols.
        let open = |path| unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }.ok();
        let names = || Vec::from_iter(paths.iter().map(|path| format!("`{}`", path.display()))).join(" or ");
        paths
            .iter()
            .find_map(open)
            .map_or_else(|| Err(Error::Device(format!("cannot load {}", names()))), Self::new)
    }

    fn new(library: Library) -> Result<Self> {
        // SAFETY: the types are those of mpi.h. Open MPI's handles are the addresses of its objects.
        unsafe {
            let address = |name| symbol::<*mut c_void>(&library, name).map(|own| own.expose_provenance());
            let of_open_mpi = address("ompi_mpi_comm_world").ok().zip(address("ompi_mpi_byte").ok());
            let (world, byte) = of_open_mpi.unwrap_or((MPICH_WORLD, MPICH_BYTE));
            Ok(Self {
                world,
                byte,
                is_open_mpi: of_open_mpi.is_some(),
                send: symbol(&library, "MPI_Isend")?,
                receive: symbol(&library, "MPI_Irecv")?,
                test: symbol(&library, "MPI_Test")?,
                library: Box::leak(Box::new(library)),
            })
        }
    }

    /// Starts MPI unless the program has, and says whether it did.
    pub fn start(&self) -> Result<bool> {
        let (mut has_started, mut level) = (0, 0);
        // SAFETY: the types are those of mpi.h, and the pointers are to live integers, or may be null.
        unsafe {
            call!(self, "MPI_Initialized", &mut has_started => *mut c_int)?;
            if has_started == 0 {
                call!(self, "MPI_Init_thread", null_mut() => *mut c_int, null_mut() => *mut *mut *mut c_char, THREAD_SERIALIZED => c_int, &mut level => *mut c_int)?;
            } else if self.has_finished()? {
                return Err(Error::Device("MPI has been finalised".to_owned()));
            }
            call!(self, "MPI_Query_thread", &mut level => *mut c_int)?;
        }
        if level < THREAD_SERIALIZED {
            return Err(Error::Device("MPI must be started with `MPI_THREAD_SERIALIZED` or more".to_owned()));
        }
        Ok(has_started == 0)
    }

    pub fn has_finished(&self) -> Result<bool> {
        let mut flag = 0;
        // SAFETY: the type is that of mpi.h, and this may be asked at any time.
        unsafe { call!(self, "MPI_Finalized", &mut flag => *mut c_int) }.map(|()| flag != 0)
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the type is that of mpi.h. MPI itself refuses any later call.
        unsafe { call!(self, "MPI_Finalize") }
    }

    /// Whether messages may lie in a GPU's memory. `None` for Open MPI before version 5, which says so even where that is
    /// switched off.
    pub fn knows_cuda(&self) -> Result<Option<bool>> {
        let (mut version, mut length) = ([0u8; LONGEST_VERSION], 0);
        // SAFETY: the types are those of mpi.h and mpi-ext.h, and the text has as much room as either MPI asks for.
        unsafe {
            call!(self, "MPI_Get_library_version", version.as_mut_ptr() => *mut u8, &mut length => *mut c_int)?;
            let ask = symbol::<unsafe extern "C" fn() -> c_int>(self.library, "MPIX_Query_cuda_support")?;
            let is_old = [b"Open MPI v3.", b"Open MPI v4."].iter().any(|old| version.starts_with(*old));
            Ok(Some(ask() == 1).filter(|&knows| !(knows && is_old)))
        }
    }

    /// # Safety
    /// It must be a live communicator's handle for Fortran.
    pub unsafe fn of_fortran(&self, handle: i32) -> Result<Handle> {
        if !self.is_open_mpi {
            return Ok(handle as u32 as Handle);
        }
        // SAFETY: the type is that of Open MPI's mpi.h, and the caller vouches for the handle.
        Ok(unsafe { symbol::<unsafe extern "C" fn(c_int) -> Handle>(self.library, "MPI_Comm_f2c")?(handle) })
    }

    /// A communicator whose messages meet no others, with this process's rank in it and its size.
    ///
    /// # Safety
    /// `original` must be live.
    pub unsafe fn duplicate(&self, original: Handle) -> Result<(Handle, usize, usize)> {
        let (mut handle, mut rank, mut size) = (0, 0, 0);
        // SAFETY: the types are those of mpi.h, and the caller vouches for the handle.
        unsafe {
            call!(self, "MPI_Comm_dup", original => Handle, &mut handle => *mut Handle)?;
            call!(self, "MPI_Comm_rank", handle => Handle, &mut rank => *mut c_int)?;
            call!(self, "MPI_Comm_size", handle => Handle, &mut size => *mut c_int)?;
        }
        Ok((handle, rank as usize, size as usize))
    }

    /// # Safety
    /// It must come from [`Mpi::duplicate`], and is not used again.
    pub unsafe fn free(&self, mut handle: Handle) -> Result<()> {
        // SAFETY: the type is that of mpi.h, and the caller vouches for the handle.
        unsafe { call!(self, "MPI_Comm_free", &mut handle => *mut Handle) }
    }

    /// Starts to send or to receive fewer than 2^31 bytes.
    ///
    /// # Safety
    /// The communicator must be live. So must the bytes, and otherwise unused, until [`Mpi::is_done`] says so.
    pub unsafe fn begin(
        &self,
        sends: bool,
        (address, bytes): (u64, usize),
        [peer, tag]: [usize; 2],
        communicator: Handle,
    ) -> Result<Handle> {
        let (function, name) = if sends { (self.send, "MPI_Isend") } else { (self.receive, "MPI_Irecv") };
        let (mut request, start, _turn) =
            (0, std::ptr::with_exposed_provenance_mut(address as usize), turn());
        // SAFETY: the caller vouches for the bytes and the communicator.
        let status = unsafe {
            function(
                start,
                bytes as c_int,
                self.byte,
                peer as c_int,
                tag as c_int,
                communicator,
                &mut request,
            )
        };
        checked(name, status).map(|()| request)
    }

    /// # Safety
    /// The request must come from [`Mpi::begin`].
    pub unsafe fn is_done(&self, request: &mut Handle) -> Result<bool> {
        let (mut flag, _turn) = (0, turn());
        // SAFETY: the caller vouches for the request, which MPI makes null when it is done. Both statuses fit in 64 bytes.
        checked("MPI_Test", unsafe { (self.test)(request, &mut flag, &mut [0; 8]) }).map(|()| flag != 0)
    }
}
