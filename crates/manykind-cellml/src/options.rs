//! What the user chooses.

use std::str::FromStr;

use crate::{Error, limits};

const BEATS: u32 = 1000;

/// How to import.
///
/// A variable is named as `component.variable`, by its name alone if that is not ambiguous, or by its
/// oxford-metadata term. `FILE:NAME` confines the name to one file, given by its name, stem, kind or label.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// 1, 2 or 3.
    pub dimensions: usize,
    pub precision: Precision,
    pub method: Method,
    /// The membrane voltage, for files that do not annotate it.
    pub voltage: Vec<String>,
    /// The stimulus current, or `none`, for files that do not annotate it.
    pub stimulus: Vec<String>,
    /// Constants that become parameters, with one value for all cells or one for each.
    pub expose: Vec<String>,
    /// What to measure besides the first activation: `apd90` or another percentage, `activations`, `ecg`, or a variable.
    pub measure: Vec<String>,
    /// The period in ms at which each cell is paced alone, for the state that it starts from.
    pub pace: Option<f64>,
    /// The most beats of that, if a cell does not settle sooner. Without this, 1,000.
    pub beats: Option<u32>,
    /// New initial values of states, or values of constants, in the file's units.
    pub initial: Vec<(String, f64)>,
    /// Sub-steps, for one file or for all. Other files take as many as they need for the `dt` of a run.
    pub substeps: Vec<(Option<String>, u32)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dimensions: 2,
            precision: Precision::F64,
            method: Method::RushLarsen,
            voltage: Vec::new(),
            stimulus: Vec::new(),
            expose: Vec::new(),
            measure: Vec::new(),
            pace: None,
            beats: None,
            initial: Vec::new(),
            substeps: Vec::new(),
        }
    }
}

impl Options {
    /// The period and the most beats, if cells are to be paced.
    pub(crate) fn pacing(&self) -> Result<Option<(f64, u32)>, Error> {
        match (self.pace, self.beats) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(Error::new("--beats needs --pace")),
            (_, Some(0)) => Err(Error::new("--beats: expected 1 or more")),
            (Some(period), beats) if limits::PACE.contains(&period) => {
                Ok(Some((period, beats.unwrap_or(BEATS))))
            }
            (Some(period), _) => {
                let (least, most) = limits::PACE.into_inner();
                Err(Error::new(format!("--pace: expected a period from {least} to {most} ms, not {period}")))
            }
        }
    }
}

/// The type of the model's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Faster, but a slow concentration can freeze, since a step's change is lost in rounding.
    F32,
    F64,
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "f32" => Ok(Self::F32),
            "f64" => Ok(Self::F64),
            _ => Err(Error::new("expected f32 or f64")),
        }
    }
}

/// How states are advanced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Gates take exponential steps, stiff states implicit ones, and the others forward Euler steps.
    RushLarsen,
    /// Forward Euler for every state.
    Euler,
}

impl Method {
    /// The default of the parameter `dt`, in ms.
    pub(crate) fn step(self) -> f64 {
        match self {
            Self::RushLarsen => 0.01,
            Self::Euler => 0.001,
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "rush-larsen" => Ok(Self::RushLarsen),
            "euler" => Ok(Self::Euler),
            _ => Err(Error::new("expected rush-larsen or euler")),
        }
    }
}
