//! Keeps the processes' calls on a simulation in step.
//!
//! As a rule they all make each call, and that is checked. But a run with files and signals is easier for one to lead:
//! it tells the others each call that it makes, and they make it too.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Communicator;
use crate::simulation::Runner;
use crate::{Error, Measure, Simulation};

pub(crate) fn digest(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A call of the [`Simulation`] method of that name.
#[derive(Hash, Serialize, Deserialize)]
pub(crate) enum Request {
    Advance(u64),
    EndCall,
    CheckBlowUp,
    ApplyChanges,
    ReadAll(Vec<String>),
    ReadInParts(Vec<String>, bool),
    RequireRoomToRead(Vec<String>),
    Total(String),
    SetUp,
    Measure(Vec<(String, Measure)>),
    Watch(Vec<(String, Measure)>, NonZeroU64),
    RequireFinite(Vec<String>),
    Compare(String, bool),
    Checksum(Vec<String>),
    AnySignal,
    Workloads,
    /// Its arguments are too large to send, so no leader may make it. This is their digest.
    Other(u64),
    StopFollowing,
}

impl Request {
    pub fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(|&name| name.to_owned()).collect()
    }

    pub fn measures(measures: &[(&str, Measure)]) -> Vec<(String, Measure)> {
        measures.iter().map(|&(name, measure)| (name.to_owned(), measure)).collect()
    }
}

#[derive(Default)]
pub(crate) struct Role {
    pub is_led: bool,
    is_in_call: Arc<AtomicBool>,
}

/// While it lives, further calls are parts of this one.
pub(crate) struct Call(Option<Arc<AtomicBool>>);

impl Drop for Call {
    fn drop(&mut self) {
        self.0.iter().for_each(|is_in_call| is_in_call.store(false, Ordering::Relaxed));
    }
}

/// Some rows of a field, which follow those of the part before.
#[doc(hidden)]
pub struct Part<'a> {
    /// A place among the fields that were asked for.
    pub field: usize,
    /// The whole field's, in its first part.
    pub shape: Option<&'a [usize]>,
    pub bytes: &'a [u8],
}

/// What one process does of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Workload {
    /// Along the grid's first axis.
    pub rows: Range<usize>,
    pub plan: String,
    /// What its steps have taken, without the waits for other processes.
    pub busy: Duration,
}

impl Simulation {
    pub fn communicator(&self) -> &Communicator {
        &self.share.communicator
    }

    /// Each method that sends messages starts with this.
    pub(crate) fn call(&self, request: impl FnOnce() -> Request) -> Result<Call, Error> {
        if self.share.is_whole() || self.role.is_in_call.swap(true, Ordering::Relaxed) {
            return Ok(Call(None));
        }
        let call = Call(Some(self.role.is_in_call.clone()));
        if !self.role.is_led {
            self.communicator()
                .require_alike("the call that they are making, or its arguments", &request())?;
        } else if self.communicator().rank() == 0 {
            self.share.processes().broadcast(Some(request()))?;
        }
        Ok(call)
    }

    /// The first process's value, for a choice that all must make alike.
    #[doc(hidden)]
    pub fn as_the_first_has_it<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<T, Error> {
        let is_alone = self.role.is_led && !self.role.is_in_call.load(Ordering::Relaxed);
        if is_alone { Ok(own) } else { Ok(self.share.processes().broadcast(Some(own))?) }
    }

    /// The greatest of the signals that the processes have had.
    #[doc(hidden)]
    pub fn any_signal(&self, own: Option<i32>) -> Result<Option<i32>, Error> {
        let _call = self.call(|| Request::AnySignal)?;
        Ok(self.share.processes().reduce(own, Option::max)?)
    }

    /// One for each process, by rank, or none for one alone.
    pub fn workloads(&self) -> Result<Vec<Workload>, Error> {
        let (_call, Runner::Split(slabs)) = (self.call(|| Request::Workloads)?, &self.runner) else {
            return Ok(Vec::new());
        };
        let plan = slabs.middle().engine.code().config.plan.to_string();
        Ok(self.share.processes().gather(Workload { rows: slabs.rows(), plan, busy: slabs.busy })?)
    }

    /// On the first process, while the others [`Simulation::follow`]. Only it gets the fields that `work` reads.
    #[doc(hidden)]
    pub fn lead<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        self.role.is_led = true;
        let (outcome, told) = (work(self), self.call(|| Request::StopFollowing));
        self.role.is_led = false;
        told.map(|_| outcome)
    }

    /// Makes the leader's calls until it has done. `signal` is this process's own, and the result is any process's.
    #[doc(hidden)]
    pub fn follow(&mut self, mut signal: impl FnMut() -> Option<i32>) -> Result<Option<i32>, Error> {
        fn names(names: &[String]) -> Vec<&str> {
            names.iter().map(String::as_str).collect()
        }
        fn measures(measures: &[(String, Measure)]) -> Vec<(&str, Measure)> {
            measures.iter().map(|(name, measure)| (name.as_str(), *measure)).collect()
        }
        let mut heard = None;
        self.role.is_led = true;
        while self.role.is_led {
            // The leader gets the same results and errors, and acts on them.
            match self.share.processes().broadcast(None)? {
                Request::Advance(steps) => drop(self.advance(steps)),
                Request::EndCall => drop(self.end_call()),
                Request::CheckBlowUp => drop(self.check_blow_up()),
                Request::ApplyChanges => drop(self.apply_changes()),
                Request::ReadAll(fields) => drop(self.read_all(&names(&fields))),
                Request::ReadInParts(fields, over_grid) => {
                    drop(self.read_in_parts(&names(&fields), over_grid, |_| Ok::<_, Error>(())))
                }
                Request::RequireRoomToRead(fields) => drop(self.require_room_to_read(&names(&fields))),
                Request::Total(name) => drop(self.total(&name)),
                Request::SetUp => drop(self.set_up()),
                Request::Measure(wanted) => drop(self.measure(&measures(&wanted))),
                Request::Watch(wanted, every) => drop(self.watch(&measures(&wanted), every)),
                Request::RequireFinite(fields) => drop(self.require_finite(&names(&fields))),
                Request::Compare(field, keeps_copy) => drop(self.compare(&field, keeps_copy)),
                Request::Checksum(fields) => drop(self.checksum(&names(&fields))),
                Request::AnySignal => heard = self.any_signal(signal())?.or(heard),
                Request::Workloads => drop(self.workloads()),
                Request::Other(_) => {
                    return Err(Error::Input(
                        "the first process has made a call that the others cannot follow".to_owned(),
                    ));
                }
                Request::StopFollowing => self.role.is_led = false,
            }
            self.take_samples();
        }
        Ok(heard)
    }
}
