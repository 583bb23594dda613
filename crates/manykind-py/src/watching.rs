//! `Simulation.run`: its options, and Python's side of it.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::str::FromStr;

use manykind::{Error, Simulation};
use manykind_cli::bindings::Batches;
use manykind_io::watch::Host;
use manykind_io::{Options, Report};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::errors::{exception, input};

/// It stands for whichever signal's handler has raised an exception.
const SIGINT: i32 = 2;

/// Texts are as after the command's flags.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Watching {
    until: Option<f64>,
    out: Option<PathBuf>,
    fields: Option<Vec<String>>,
    image: Option<PathBuf>,
    movie: Option<PathBuf>,
    show: Option<String>,
    range: Option<String>,
    slice: Option<String>,
    frames: Option<NonZeroU32>,
    probe: Vec<String>,
    watch: Vec<String>,
    every: Option<NonZeroU64>,
    csv: Option<PathBuf>,
    plot: Option<PathBuf>,
    until_steady: Vec<String>,
    steady_every: Option<NonZeroU64>,
    snapshot_every: Option<NonZeroU64>,
    snapshots: Option<PathBuf>,
    checkpoint_every: Option<NonZeroU64>,
    checkpoint: Option<PathBuf>,
    append: bool,
}

fn parsed<T: FromStr<Err = &'static str>>(
    option: &str,
    texts: impl IntoIterator<Item = String>,
) -> PyResult<Vec<T>> {
    texts
        .into_iter()
        .map(|text| text.parse().map_err(|why| input(format!("`{option}` cannot be `{text}`: {why}"))))
        .collect()
}

impl Watching {
    pub fn parse(self) -> PyResult<Options> {
        let mut options = Options::default();
        (options.out, options.fields, options.append) = (self.out, self.fields, self.append);
        options.until = self.until;
        (options.image, options.movie, options.show, options.frames) =
            (self.image, self.movie, self.show, self.frames);
        (options.range, options.slice) =
            (parsed("range", self.range)?.pop(), parsed("slice", self.slice)?.pop());
        (options.probe, options.watch) = (parsed("probe", self.probe)?, self.watch);
        (options.every, options.csv, options.plot) = (self.every, self.csv, self.plot);
        (options.until_steady, options.steady_every) =
            (parsed("until_steady", self.until_steady)?, self.steady_every);
        (options.snapshots, options.snapshot_every) = (self.snapshots, self.snapshot_every);
        (options.checkpoint, options.checkpoint_every) = (self.checkpoint, self.checkpoint_every);
        Ok(options)
    }
}

pub struct Caller<'a> {
    batches: &'a mut Batches,
    report: Report,
    /// What a signal's handler has raised.
    raised: Option<PyErr>,
}

impl<'a> Caller<'a> {
    pub fn new(batches: &'a mut Batches) -> Self {
        Self { batches, report: Report::default(), raised: None }
    }

    pub fn finish(self, outcome: anyhow::Result<()>) -> PyResult<Report> {
        self.raised.map_or_else(|| outcome.map_err(exception), Err).map(|()| self.report)
    }
}

impl Host for Caller<'_> {
    fn note(&mut self, line: &str) {
        self.report.note(line);
    }

    fn rows(&mut self, text: &str) -> anyhow::Result<()> {
        self.report.rows(text)
    }

    fn advance(&mut self, simulation: &mut Simulation, limit: u64) -> Result<(), Error> {
        self.batches.advance(simulation, limit - simulation.steps_done()).map(drop)
    }

    fn signal(&mut self) -> Option<i32> {
        self.raised = self.raised.take().or_else(|| Python::attach(|py| py.check_signals()).err());
        self.raised.as_ref().map(|_| SIGINT)
    }

    fn hear(&mut self, _: i32) {
        self.raised.get_or_insert_with(|| PyKeyboardInterrupt::new_err("another process was interrupted"));
    }
}
