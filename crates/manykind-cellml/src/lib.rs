//! Turns CellML cell models into the text of one manykind model: a tissue with a kind for each file.
//!
//! ```no_run
//! use manykind_cellml::{Options, Precision, import};
//!
//! let mut options = Options::default();
//! options.precision = Precision::F32;
//! options.expose.push("g_Kr".to_owned());
//! let tissue = import(&["atrium.cellml", "ventricle.cellml"], &options)?;
//! std::fs::write("tissue.rs", tissue.source)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cell;
mod error;
mod limits;
mod measures;
mod operator;
mod options;
mod read;
mod request;
mod trial;
mod write;

use std::path::{Path, PathBuf};
use std::{panic, thread};

use cell::{Cell, Stepping};
pub use error::Error;
use error::Result;
use measures::Measures;
pub use options::{Method, Options, Precision};
use rayon::prelude::*;
use request::Requests;

/// A model of tissue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tissue {
    /// The text of the model file.
    pub source: String,
    /// One for each file, in the order of their labels. The next label is empty space.
    pub kinds: Vec<Kind>,
    /// The fields and parameters that hold what is measured.
    pub measures: Vec<String>,
    /// What the user should know of choices that were made for them.
    pub notes: Vec<String>,
    /// Every file that was read, imported ones too, with links resolved.
    pub files: Vec<PathBuf>,
}

/// The kind that one file has become.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// The name of its variant.
    pub name: String,
    /// Its private fields: every state but the voltage.
    pub states: Vec<String>,
    /// The states that take Rush-Larsen steps.
    pub gates: Vec<String>,
    /// Its exposed constants, by their names as parameters.
    pub parameters: Vec<String>,
    /// The states that take implicit steps. The voltage is `v`.
    pub implicit: Vec<String>,
    /// Into how many steps of its own it divides the default `dt`.
    pub substeps: u32,
}

/// Reads CellML 1.0, 1.1 or 2.0 files, and the files that they import. Label n is the n-th file.
pub fn import(files: &[impl AsRef<Path>], options: &Options) -> Result<Tissue> {
    let files: Vec<&Path> = files.iter().map(AsRef::as_ref).collect();
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(limits::STACK_BYTES)
            .spawn_scoped(scope, || translate(&files, options))
            .map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

fn translate(files: &[&Path], options: &Options) -> Result<Tissue> {
    if !(1..=limits::KINDS).contains(&files.len()) {
        return Err(Error::new(format!("a tissue takes 1 to {} files, not {}", limits::KINDS, files.len())));
    }
    if !(1..=3).contains(&options.dimensions) {
        return Err(Error::new(format!("a tissue has 1, 2 or 3 dimensions, not {}", options.dimensions)));
    }
    let (titles, measures, pacing) =
        (write::titles(files), Measures::parse(&options.measure)?, options.pacing()?);
    let mut requests = Requests::new(options, &measures.variables, &titles)?;
    let mut library = read::Library::default();
    let (mut cells, mut substeps) = (Vec::new(), Vec::new());
    for (label, file) in files.iter().enumerate() {
        let system = read::System::assemble(&*library.load(file)?)?;
        let choices = requests.choices(label, &system)?;
        cells.push(Cell::new(system, &choices, options.method)?);
        substeps.push(choices.substeps);
    }
    requests.finish()?;
    let equations = Vec::from_iter(cells.iter_mut().map(|cell| &mut cell.equations));
    let trials = equations.into_par_iter().zip(&substeps).with_max_len(1);
    let verdicts: Vec<_> =
        trials.map(|(own, &given)| (trial::judge(own, options.method, given), given)).collect();
    let take =
        |(cell, (verdict, substeps)): (&mut Cell, _)| cell.take_verdict(verdict, options.method, substeps);
    let steppings: Vec<_> = cells.iter_mut().zip(verdicts).map(take).collect::<Result<_>>()?;
    if let Some((period, beats)) = pacing {
        let equations = Vec::from_iter(cells.iter().map(|cell| &cell.equations));
        let pace = |(own, stepping): (_, &Stepping)| {
            trial::pace(
                own,
                &stepping.scheme,
                stepping.substeps.longest(options.method.step()),
                period,
                beats,
            )
        };
        let paced: Vec<_> = equations.into_par_iter().zip(&steppings).with_max_len(1).map(pace).collect();
        cells.iter_mut().zip(paced).try_for_each(|(cell, paced)| cell.take_paced(paced))?;
    }
    Ok(Tissue { files: library.paths(), ..write::tissue(&titles, &cells, &steppings, &measures, options) })
}
