//! Snapshots: `wave.vti` gives `wave-000000100.vti` at step 100, and so on, and `wave.pvd` lists them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use manykind::Simulation;

use crate::files::{Destination, add_to_pvd, entries_of_pvd, write_pvd};
use crate::saved;

pub struct Series {
    name: PathBuf,
    pub every: NonZeroU64,
    list: Option<Destination>,
    /// Once this run has written the list, it only adds to it.
    list_file: Option<File>,
    /// The step of each, and its time for the list.
    saved: Vec<(u64, f64)>,
    /// Both paths have their links resolved. If the run was resumed from a snapshot, that one is not written again.
    folder: PathBuf,
    resumed_from: Option<PathBuf>,
}

impl Series {
    pub fn new(
        name: &Path,
        every: NonZeroU64,
        list: Option<Destination>,
        resume: Option<&Path>,
    ) -> Result<Self> {
        let folder = Destination::check(&numbered(name, 0))?.folder().to_owned();
        let resumed_from = resume.and_then(|path| path.canonicalize().ok());
        Ok(Self {
            name: name.to_owned(),
            every,
            list,
            list_file: None,
            saved: Vec::new(),
            folder,
            resumed_from,
        })
    }

    /// Whether the file at this resolved path has the name of some step's snapshot.
    pub fn includes(&self, path: &Path) -> bool {
        step_of(path).is_some_and(|step| path == self.folder.join(self.file_name(step)))
    }

    fn file_name(&self, step: u64) -> OsString {
        numbered(&self.name, step).file_name().unwrap_or_default().to_owned()
    }

    /// Keeps what the list has from before `step`.
    pub fn resume(&mut self, step: u64) {
        let text = self.list.as_ref().and_then(|list| fs::read_to_string(list.resolved()).ok());
        let entries = entries_of_pvd(text.as_deref().unwrap_or_default());
        self.saved = entries.filter_map(|(time, name)| Some((step_of(Path::new(name))?, time))).collect();
        self.saved.retain(|earlier| earlier.0 < step);
    }

    /// Saves the state, unless this step has been saved.
    pub fn save(&mut self, simulation: &Simulation, fields: Option<&[String]>) -> Result<()> {
        let step = simulation.steps_done();
        let destination = Destination::check(&numbered(&self.name, step))?;
        if self.saved.last().is_some_and(|last| last.0 == step)
            || self.resumed_from.as_deref() == Some(destination.resolved())
        {
            return Ok(());
        }
        saved::write(&destination, simulation, fields)?;
        let latest = (step, saved::time_or_step(simulation));
        self.saved.push(latest);
        let Some(list) = &self.list else { return Ok(()) };
        let entry = |&(step, time): &(u64, f64)| (time, self.file_name(step).display().to_string());
        if let Some(file) = &self.list_file {
            return add_to_pvd(file, entry(&latest)).with_context(|| list.failure());
        }
        list.write(|file| write_pvd(file, self.saved.iter().map(entry)))?;
        self.list_file =
            Some(File::options().write(true).open(list.resolved()).with_context(|| list.failure())?);
        Ok(())
    }
}

fn step_of(snapshot: &Path) -> Option<u64> {
    snapshot.file_stem()?.to_str()?.rsplit('-').next()?.parse().ok()
}

/// The width is fixed, so that the names of a resumed run sort among the earlier ones.
fn numbered(name: &Path, step: u64) -> PathBuf {
    let mut file = name.file_stem().unwrap_or_default().to_owned();
    file.push(format!("-{step:09}."));
    file.push(name.extension().unwrap_or("npz".as_ref()));
    name.with_file_name(file)
}
