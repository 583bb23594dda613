//! What can go wrong.

use manykind_front::nearest;
use serde::{Deserialize, Serialize};

/// Displays as a whole message. Those about the model's text are in rustc's style, with the line and a caret.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    #[error("{}", .0.rendered)]
    Model(Box<ModelError>),
    #[error("{}", .0.rendered)]
    Fault(Box<Fault>),
    #[error("{}", .0.rendered)]
    NotFinite(Box<NotFinite>),
    #[error(
        "{}\n  = help: `Setup::check_every` with 1 finds the first step. If the model means it, give it `pub const ALLOW_NAN: bool = true;`",
        .0.message
    )]
    BlewUp(Box<BlewUp>),
    /// A bad map, name, value, shape or plan.
    #[error("{0}")]
    Input(String),
    /// The device is missing, too small, or has failed.
    #[error("{0}")]
    Device(String),
}

/// The model is not valid Rust, or is outside the model language.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelError {
    pub message: String,
    /// The model's name, or the file of one of its modules.
    pub file: String,
    /// From 1, as is `column`.
    pub line: usize,
    pub column: usize,
    pub help: Option<String>,
    /// Further errors that do not follow from this one. Its `Display` shows them too.
    pub others: Vec<ModelError>,
    pub(crate) rendered: String,
}

/// The model stopped the run. Of several faults, this is the one with the lowest step, phase and element.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    pub message: String,
    /// The model's name, or the file of one of its modules.
    pub file: String,
    pub line: usize,
    /// The steps completed before it; `None` in `init` and `derive`.
    pub step: Option<u64>,
    /// The name of the phase or the control function, `init` or `derive`.
    pub phase: String,
    /// The flat index, in C order.
    pub element: usize,
    pub(crate) rendered: String,
}

/// What [`crate::Simulation::require_finite`] has found: of the first step with NaN or infinity, the lowest element,
/// and its first such field.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NotFinite {
    /// The steps completed before the one that gave the value; `None` if it was there when the check began.
    pub step: Option<u64>,
    /// The flat index, in C order.
    pub element: usize,
    /// The element's kind after that step.
    pub kind: String,
    /// One of the field's [`crate::Field::components`].
    pub field: String,
    pub value: f64,
    pub(crate) rendered: String,
}

/// A field holds more NaNs or infinities than `init`, loads and writes have put there, or a parameter or a total has
/// become NaN. The state can still be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlewUp {
    pub field: String,
    pub nans: u64,
    pub infinities: u64,
    /// Whether the field was set up without any.
    pub was_finite: bool,
    /// The first element with a new one, as a flat index in C order, and its kind. That is empty unless it is a field.
    pub element: usize,
    pub kind: String,
    /// When it was noticed.
    pub steps_done: u64,
    /// All of this in words, without advice.
    pub message: String,
}

impl From<crate::ArrayError> for Error {
    fn from(cause: crate::ArrayError) -> Self {
        Self::Input(cause.to_string())
    }
}

#[doc(hidden)]
impl From<manykind_plan::PlanError> for Error {
    fn from(cause: manykind_plan::PlanError) -> Self {
        Self::Input(cause.to_string())
    }
}

/// A fault needs its model to be described, so [`crate::Model::describe`] takes those.
#[doc(hidden)]
impl From<manykind_runtime::Error> for Error {
    fn from(cause: manykind_runtime::Error) -> Self {
        Self::Device(cause.to_string())
    }
}

/// For a name that is none of `known`.
pub(crate) fn unknown(what: &str, name: &str, known: &[&str]) -> Error {
    const MAX_LISTED: usize = 12;
    let is_part = |other: &&str| {
        other.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
            || other.ends_with(&format!(".{name}"))
    };
    // A name that is right but incomplete is likelier than a misspelt one.
    let near = known.iter().copied().find(is_part).or_else(|| nearest(name, known.iter().copied()));
    let help = match (near, known) {
        (Some(near), _) => format!("did you mean `{near}`?"),
        (None, []) => "there is none".to_owned(),
        (None, _) if known.len() > MAX_LISTED => {
            format!("the names are {}, and {} more", known[..MAX_LISTED].join(", "), known.len() - MAX_LISTED)
        }
        (None, _) => format!("the names are {}", known.join(", ")),
    };
    Error::Input(format!("no {what} is named `{name}`\n  = help: {help}"))
}
