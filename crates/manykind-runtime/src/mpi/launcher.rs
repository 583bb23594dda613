//! Whether `mpirun` or `srun` has started this process, and where its MPI may be.

use std::env;
use std::path::PathBuf;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub const SETTING: &str = "MANYKIND_MPI";
const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Debian renames it.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12"];
pub const LIBRARIES: [&[&str]; 2] = [OPEN_MPI, MPICH];
/// A launcher may start a shell, which starts a profiler, and so on.
const MOST_ANCESTORS: usize = 8;

pub struct Launcher {
    /// The processes that it says it has started.
    pub size: Option<usize>,
    names: Vec<&'static str>,
}

impl Launcher {
    /// `None` unless it may have started other processes too.
    pub fn find() -> Option<Self> {
        let number = |name| env::var(name).ok()?.parse::<usize>().ok();
        let is_shell = env::var_os("SLURM_PTY_PORT").is_some();
        let (size, names) = match (number("OMPI_COMM_WORLD_SIZE"), number("PMI_SIZE")) {
            _ if env::var_os(SETTING).is_some_and(|own| own == "none") => return None,
            (Some(size), _) => (Some(size), OPEN_MPI.to_vec()),
            (_, Some(size)) => (Some(size), [MPICH, OPEN_MPI].concat()),
            _ if is_shell => return None,
            _ => {
                let size = number("SLURM_STEP_NUM_TASKS");
                size.or(number("PMIX_RANK")).map(|_| (size, LIBRARIES.concat()))?
            }
        };
        (size != Some(1)).then_some(Self { size, names })
    }

    /// The files to try. An MPI that is not on the loader's path, as in a conda environment, lies beside its launcher.
    pub fn libraries(&self) -> Vec<PathBuf> {
        if let Some(path) = env::var_os(SETTING) {
            return vec![path.into()];
        }
        let folders =
            ancestors().into_iter().filter_map(|program| Some(program.parent()?.parent()?.join("lib")));
        let beside = Vec::from_iter(folders);
        let places = |name: &&'static str| {
            let found = beside.iter().map(|folder| folder.join(name)).filter(|path| path.exists());
            Vec::from_iter(found.chain([name.into()]))
        };
        self.names.iter().flat_map(places).collect()
    }
}

/// The programs of this process's parent, of that one's, and so on.
fn ancestors() -> Vec<PathBuf> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let (mut next, mut programs) =
        (Some(sysinfo::Pid::from_u32(std::os::unix::process::parent_id())), Vec::new());
    while let Some(pid) = next.filter(|_| programs.len() < MOST_ANCESTORS) {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_exe(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        programs.push(system.process(pid).and_then(|own| own.exe()).map(PathBuf::from).unwrap_or_default());
        next = system.process(pid).and_then(|own| own.parent());
    }
    programs
}
