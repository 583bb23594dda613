//! The processes that share a run, and their messages.
//!
//! All waiting is done here and not in MPI, whose own spins: a process that waits long must leave its core to the others.

mod collective;
mod launcher;
mod library;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};
use launcher::{Launcher, SETTING};
use library::{Handle, Mpi};

/// MPI counts bytes in an `int`.
const MOST_BYTES: usize = 1 << 30;
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// By default it is this process alone, which needs no MPI.
#[derive(Clone, Default)]
pub struct Processes {
    group: Option<Arc<Group>>,
    /// This one's place among those on its host.
    pub rank_on_host: usize,
    /// The cores that it may use, over the processes that may use the same.
    pub threads: Option<usize>,
}

struct Group {
    mpi: Mpi,
    handle: Handle,
    rank: usize,
    size: usize,
    has_started_mpi: bool,
    waited_nanos: AtomicU64,
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.mpi.has_finished().is_ok_and(|has_finished| !has_finished) {
            // SAFETY: it is our duplicate, and this is its last use.
            unsafe { self.mpi.free(self.handle) }.ok();
        }
    }
}

/// Messages with one tag between two processes arrive in order.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Collective,
    Halo,
}

/// Messages on their way.
#[derive(Default)]
#[must_use]
pub(crate) struct Pending(Vec<Handle>);

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Processes {
    /// All that a launcher has started with this one.
    pub fn world() -> Result<Self> {
        let Some(launcher) = Launcher::find() else { return Ok(Self::default()) };
        let join = || {
            let mpi = Mpi::loaded().unwrap_or_else(|| Mpi::load(&launcher.libraries()))?;
            // SAFETY: the world lives as long as MPI does.
            let world = unsafe { Self::of(mpi, |mpi| Ok(mpi.world)) }?;
            if launcher.size.is_some_and(|size| size != world.size()) {
                let seen = world.size();
                world.finish()?;
                return Err(Error::Device(format!(
                    "the one that was loaded sees {seen} of them, so it is not the launcher's"
                )));
            }
            Ok(world)
        };
        join().map_err(|cause: Error| {
            let count = launcher.size.map_or_else(|| "several".to_owned(), |size| size.to_string());
            Error::Device(format!(
                "a launcher has started {count} processes, but they have no usable MPI: {cause}\n  = help: install the launcher's Open MPI or MPICH, or set {SETTING} to its library; `srun` may need `--mpi=pmix` or `--mpi=pmi2`\n  = help: if each process is to run by itself, set {SETTING}=none"
            ))
        })
    }

    /// Those of a communicator of the MPI that the program has loaded.
    ///
    /// # Safety
    /// It must be a live communicator's handle for Fortran.
    pub unsafe fn of_fortran(handle: i32) -> Result<Self> {
        let mpi = Mpi::loaded()
            .ok_or_else(|| Error::Device("this process has loaded neither Open MPI nor MPICH".to_owned()))?;
        // SAFETY: the caller vouches for the handle.
        unsafe { Self::of(mpi?, |mpi| mpi.of_fortran(handle)) }
    }

    /// # Safety
    /// `original` must give a live communicator.
    unsafe fn of(mpi: Mpi, original: impl FnOnce(&Mpi) -> Result<Handle>) -> Result<Self> {
        let has_started_mpi = mpi.start()?;
        // SAFETY: the caller vouches for it.
        let (handle, rank, size) = unsafe { mpi.duplicate(original(&mpi)?) }?;
        let group =
            Some(Arc::new(Group { mpi, handle, rank, size, has_started_mpi, waited_nanos: 0.into() }));
        let (all, cores) =
            (Self { group, ..Self::default() }, std::thread::available_parallelism().map_or(1, usize::from));
        let places = all.gather((sysinfo::System::host_name().ok(), allowed_cores()))?;
        Ok(Self {
            rank_on_host: places[..rank].iter().filter(|other| other.0 == places[rank].0).count(),
            threads: Some((cores / places.iter().filter(|&other| *other == places[rank]).count()).max(1)),
            ..all
        })
    }

    /// Waits for the others, and ends MPI if [`Processes::world`] started it.
    pub fn finish(&self) -> Result<()> {
        match &self.group {
            Some(group) if group.has_started_mpi && !group.mpi.has_finished()? => {
                self.gather(()).and_then(|_| group.mpi.finish())
            }
            _ => Ok(()),
        }
    }

    pub fn rank(&self) -> usize {
        self.group.as_ref().map_or(0, |group| group.rank)
    }

    pub fn size(&self) -> usize {
        self.group.as_ref().map_or(1, |group| group.size)
    }

    /// Whether MPI is to be handed the GPU's memory. One that cannot take it would crash.
    pub(crate) fn knows_cuda(&self) -> Result<bool> {
        let said = self.group.as_ref().and_then(|group| group.mpi.knows_cuda().ok().flatten());
        takes_gpu_memory(std::env::var_os("MANYKIND_CUDA_AWARE").map(|own| own == "1"), said)
    }

    /// All the time that this process has waited for messages.
    pub(crate) fn waited(&self) -> Duration {
        Duration::from_nanos(
            self.group.as_ref().map_or(0, |group| group.waited_nanos.load(Ordering::Relaxed)),
        )
    }

    /// Starts to send bytes to another process, or to receive them.
    ///
    /// # Safety
    /// They must stay live and otherwise unused until `pending` has been waited for.
    pub(crate) unsafe fn begin(
        &self,
        sends: bool,
        (address, bytes): (u64, usize),
        (peer, tag): (usize, Tag),
        pending: &mut Pending,
    ) -> Result<()> {
        let Some(group) = &self.group else { return Ok(()) };
        for start in (0..bytes).step_by(MOST_BYTES) {
            let part = (address + start as u64, MOST_BYTES.min(bytes - start));
            // SAFETY: the caller vouches for the bytes, and the communicator lives as long as `group`.
            pending.0.push(unsafe { group.mpi.begin(sends, part, [peer, tag as usize], group.handle) }?);
        }
        Ok(())
    }

    /// Lets MPI move messages on, and says whether these have all arrived.
    pub(crate) fn poll(&self, pending: &mut Pending) -> Result<bool> {
        while let Some((group, request)) = self.group.as_ref().zip(pending.0.last_mut()) {
            // SAFETY: only `begin` makes requests.
            if !unsafe { group.mpi.is_done(request) }? {
                return Ok(false);
            }
            pending.0.pop();
        }
        Ok(true)
    }

    /// It starts to sleep after `patience`, for a small share of the time that it has waited.
    pub(crate) fn wait(&self, pending: &mut Pending, patience: Duration) -> Result<()> {
        let began = Instant::now();
        while !self.poll(pending)? {
            match began.elapsed() {
                waited if waited < patience => std::thread::yield_now(),
                waited => std::thread::sleep(LONGEST_NAP.min(waited / 64)),
            }
        }
        self.group.iter().for_each(|own| {
            _ = own.waited_nanos.fetch_add(began.elapsed().as_nanos() as u64, Ordering::Relaxed)
        });
        Ok(())
    }
}

/// From what the user wants and what MPI says, where they do.
fn takes_gpu_memory(wanted: Option<bool>, said: Option<bool>) -> Result<bool> {
    if (wanted, said) == (Some(true), Some(false)) {
        return Err(Error::Device(
            "MANYKIND_CUDA_AWARE is 1, but MPI says that it cannot take the GPU's memory\n  = help: unset it, or turn on MPI's support for CUDA".to_owned(),
        ));
    }
    Ok(wanted.or(said).unwrap_or(false))
}

fn allowed_cores() -> Vec<usize> {
    // SAFETY: zeros are an empty set, the call is given that set's size, and only cores within it are asked about.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::takes_gpu_memory;

    #[test]
    fn an_mpi_that_denies_knowing_cuda_is_never_handed_its_memory() {
        let answers = [None, Some(false), Some(true)];
        let taken = answers.map(|wanted| answers.map(|said| takes_gpu_memory(wanted, said).ok()));
        let (yes, no, refused) = (Some(true), Some(false), None);
        assert_eq!(taken, [[no, no, yes], [no, no, no], [yes, refused, yes]]);
    }
}
