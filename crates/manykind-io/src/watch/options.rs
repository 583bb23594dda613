//! What a run is to write and watch.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::str::FromStr;

use crate::{Range, Slice};

/// Each is the flag of `manykind run` of the same name, and has its default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub until: Option<f64>,
    pub out: Option<PathBuf>,
    pub fields: Option<Vec<String>>,
    pub image: Option<PathBuf>,
    pub movie: Option<PathBuf>,
    pub show: Option<String>,
    pub range: Option<Range>,
    pub slice: Option<Slice>,
    pub frames: Option<NonZeroU32>,
    pub probe: Vec<Probe>,
    pub watch: Vec<String>,
    pub every: Option<NonZeroU64>,
    pub csv: Option<PathBuf>,
    pub plot: Option<PathBuf>,
    pub until_steady: Vec<Tolerance>,
    pub steady_every: Option<NonZeroU64>,
    pub snapshot_every: Option<NonZeroU64>,
    pub snapshots: Option<PathBuf>,
    pub checkpoint_every: Option<NonZeroU64>,
    pub checkpoint: Option<PathBuf>,
    /// Whether the CSV keeps its rows from before this run's first step, as it does after `--resume`.
    pub append: bool,
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub paths: Vec<String>,
    pub position: Vec<usize>,
}

impl FromStr for Probe {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(paths, position): (&str, &str)| {
            let position = position.split([',', ':']).map(|index| index.trim().parse().ok());
            Some(Self {
                paths: paths.split(',').map(str::to_owned).collect(),
                position: position.collect::<Option<_>>()?,
            })
        };
        text.split_once('@')
            .and_then(parse)
            .ok_or("expected fields, `@` and an index for each axis, as in v@10,20")
    }
}

#[derive(Clone, Debug)]
pub struct Tolerance {
    pub path: String,
    pub change: f64,
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('=')
            .and_then(|(path, change)| {
                Some(Self { path: path.to_owned(), change: change.trim().parse().ok()? })
            })
            .filter(|tolerance| (0.0..f64::INFINITY).contains(&tolerance.change))
            .ok_or("expected a field, `=` and a number from 0 up, as in v=1e-6")
    }
}
