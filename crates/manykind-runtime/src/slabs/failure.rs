//! An error in a form that can travel between processes, and that sorts as one process would have met it.

use manykind_ir::{FaultId, FieldId, MAX_SHOWN, Model, Part, Slot};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Block;
use crate::{Error, NotFinite, Processes, Result};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Failure {
    Device(String),
    /// With the whole steps before it.
    Model(u64, Cause),
}

/// A value that the last step has spoilt comes before the `Flow::Stop` that ended it, and that before the next step's faults.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    NotFinite {
        element: usize,
        slot: (usize, u32),
        kind: usize,
        bits: u64,
    },
    Fault {
        is_real: bool,
        during: Option<(u64, usize)>,
        element: usize,
        site: usize,
        shown: [u64; MAX_SHOWN],
    },
}

impl Failure {
    /// `block` has met the error.
    pub fn new(error: Error, model: &Model, block: &Block) -> Self {
        match error {
            Error::Fault(manykind_ir::Fault { site, shown, element, during }) => {
                let is_real = Some(site) != model.stop;
                let is_of_control =
                    during.is_some_and(|during| matches!(model.parts()[during.1], Part::Control(_)));
                let element = if is_of_control { element } else { block.grid_element(element) };
                let steps = during.map_or(0, |during| during.0 + u64::from(!is_real));
                Self::Model(steps, Cause::Fault { is_real, during, element, site: site.index(), shown })
            }
            Error::NotFinite(NotFinite { steps_done, element, slot, kind, value }) => {
                let (element, slot) = (block.grid_element(element), (slot.field.index(), slot.component));
                Self::Model(steps_done, Cause::NotFinite { element, slot, kind, bits: value.to_bits() })
            }
            other => Self::of_device(other),
        }
    }

    /// For work that runs none of the model's code.
    pub fn of_device(error: Error) -> Self {
        Self::Device(error.to_string())
    }

    pub fn steps_done(&self) -> u64 {
        if let Self::Model(steps, _) = self { *steps } else { 0 }
    }

    pub fn first(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).min()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Device(message) => Self::Device(message),
            Failure::Model(steps_done, Cause::NotFinite { element, slot, kind, bits }) => {
                let slot = Slot { field: FieldId::new(slot.0), component: slot.1 };
                Self::NotFinite(NotFinite { steps_done, element, slot, kind, value: f64::from_bits(bits) })
            }
            Failure::Model(_, Cause::Fault { during, element, site, shown, .. }) => {
                Self::Fault(manykind_ir::Fault { site: FaultId::new(site), shown, element, during })
            }
        }
    }
}

pub type Outcome<T> = std::result::Result<T, Failure>;

/// Both values merged, or the first failure.
pub fn both<T>(a: Outcome<T>, b: Outcome<T>, merge: impl FnOnce(T, T) -> T) -> Outcome<T> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok(merge(a, b)),
        (Err(a), Err(b)) => Err(a.min(b)),
        (Err(failure), _) | (_, Err(failure)) => Err(failure),
    }
}

/// The same over all processes.
pub fn merged<T: Serialize + DeserializeOwned>(
    processes: &Processes,
    own: Outcome<T>,
    merge: impl Fn(T, T) -> T,
) -> Result<T> {
    Ok(processes.reduce(own, |a, b| both(a, b, &merge))??)
}

/// This process's value, if none has failed.
pub fn agreed<T>(processes: &Processes, own: Outcome<T>) -> Result<T> {
    merged(processes, own.as_ref().map(drop).map_err(Clone::clone), |(), ()| ())?;
    Ok(own?)
}
