//! How much memory the host can still give. Asking first turns an abort, or the kernel's `kill`, into a message.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Asking takes longer than filling this much.
const NOT_WORTH_ASKING: usize = 4 << 20;

/// The least of what the machine, the process's control group and `ulimit -v` leave, in bytes.
pub fn host_memory() -> usize {
    let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) else { return usize::MAX };
    system.refresh_memory();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let process = system.process(pid);
    // A group's own figure for free memory leaves out cached files, which it would give up.
    let in_group = process
        .and_then(|process| process.cgroup_limits())
        .map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    let addresses = address_limit().saturating_sub(process.map_or(0, |process| process.virtual_memory()));
    (system.available_memory().min(in_group) + system.free_swap()).min(addresses) as usize
}

fn address_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`, which a failure leaves as it is.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}

/// Compiling leaves tens of MB in glibc's heaps, which a large array cannot use, and which every process of a host would keep.
pub fn release_freed_memory() {
    // SAFETY: it only gives back pages that are not in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}

pub fn require_host_memory(needed: usize) -> Result<()> {
    let free = if needed < NOT_WORTH_ASKING { needed } else { host_memory() };
    if needed <= free { Ok(()) } else { Err(Error::Memory { needed, free, device: "host" }) }
}
