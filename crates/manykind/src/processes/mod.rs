//! Runs one simulation on several processes, through MPI.

mod calls;
mod share;
mod split;

use std::fmt;

use manykind_runtime::{Processes, require_host_memory};

use crate::Error;
pub use calls::{Part, Workload};
pub(crate) use calls::{Request, Role, digest};
pub(crate) use share::Share;

/// The processes that share a simulation, for [`crate::Setup::communicator`]. The default is this one alone.
///
/// All of them must make the same calls, with the same arguments, and all get the same results and errors.
#[derive(Clone, Default)]
pub struct Communicator(pub(crate) Processes);

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Communicator").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}

impl Communicator {
    /// All processes that `mpirun` or `srun` has started, or else this one alone. It loads MPI, and starts it unless the
    /// program has. [`Communicator::finish`] must follow.
    pub fn world() -> Result<Self, Error> {
        Ok(Self(Processes::world()?))
    }

    /// The processes of a communicator of the program's own MPI, as `MPI_Comm_c2f` gives it. Its messages stay apart from ours.
    ///
    /// # Safety
    /// The communicator must be live, and no other thread may call MPI during a call of ours unless MPI allows that.
    #[allow(unsafe_code)]
    pub unsafe fn from_fortran(handle: i32) -> Result<Self, Error> {
        // SAFETY: the caller's promise is passed on.
        Ok(Self(unsafe { Processes::of_fortran(handle) }?))
    }

    /// From 0. The first process writes the files.
    pub fn rank(&self) -> usize {
        self.0.rank()
    }

    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// Waits for the others, and ends MPI if [`Communicator::world`] started it. If a process exits without this, the
    /// launcher ends the rest.
    pub fn finish(self) -> Result<(), Error> {
        Ok(self.0.finish()?)
    }

    /// This process's value, or else the error of the first process that has one.
    #[doc(hidden)]
    pub fn agree<T>(&self, own: Result<T, Error>) -> Result<T, Error> {
        let on_this = |message: &str| format!("on process {}: {message}", self.rank());
        let error = own.as_ref().err().map(|error| match error {
            Error::Input(message) if self.rank() > 0 => Error::Input(on_this(message)),
            Error::Device(message) if self.rank() > 0 => Error::Device(on_this(message)),
            other => other.clone(),
        });
        self.0.reduce(error, Option::or)?.map_or(own, Err)
    }

    /// Refuses to go on unless each process has room for its own `bytes`.
    pub(crate) fn require_memory(&self, bytes: usize) -> Result<(), Error> {
        self.agree(require_host_memory(bytes).map_err(Error::from))
    }

    /// Refuses to go on unless all processes have the same `what`.
    #[doc(hidden)]
    pub fn require_alike(&self, what: &str, value: &impl std::hash::Hash) -> Result<(), Error> {
        if self.size() == 1 || self.0.reduce(Some(digest(value)), |a, b| a.filter(|_| a == b))?.is_some() {
            return Ok(());
        }
        Err(Error::Input(format!("the processes share one run, but differ in {what}")))
    }
}
