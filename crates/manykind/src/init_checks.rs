//! Runs the assertions of `init` again, for parameters that have changed since it ran.

use std::sync::Arc;

use manykind_ir::{FieldId, Inputs, Interpreter};
use manykind_runtime::{Division, Splitting, find_kinds};

use crate::processes::Share;
use crate::setup::Opened;
use crate::{Array, Error, Math, Model, Scalar};

/// What it takes to run `init` as it first ran.
#[derive(Clone)]
pub(crate) struct InitChecks {
    pub model: Model,
    pub math: Math,
    /// `None` is the interpreter.
    pub device: Option<Opened>,
    /// All labels and kinds here are those of its rows.
    pub share: Share,
    /// The map, if the assertions need it and the kinds do not tell it.
    pub labels: Option<Arc<Array>>,
}

impl InitChecks {
    /// Keeps the map in the narrowest integer type, if the assertions need it. `kinds` are those after `init`.
    pub fn keep(
        &mut self,
        labels: impl FnOnce() -> Result<Option<Arc<Vec<u32>>>, Error>,
        kinds: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<(), Error> {
        let reads = self.model.reads();
        if reads.by_checks.is_empty() || !reads.checks_see_map {
            return Ok(());
        }
        let Some(labels) = self.share.communicator.agree(labels())? else { return Ok(()) };
        if self.model.changes_kinds() || !self.share.all(are_kinds(&labels, &kinds()?))? {
            let most = i128::from(
                self.share.processes().reduce(labels.iter().copied().max().unwrap_or(0), u32::max)?,
            );
            let ty =
                [Scalar::U8, Scalar::U16].into_iter().find(|ty| most <= ty.range().1).unwrap_or(Scalar::U32);
            self.share.communicator.require_memory(labels.len() * ty.size())?;
            self.labels = Some(
                Array::from_bits(ty, &self.share.own_shape(), labels.iter().map(|&label| label.into()))
                    .into(),
            );
        }
        Ok(())
    }

    /// Fails with the fault that `init` would meet under `new`, having met none under `old`.
    pub fn recheck(
        &self,
        [old, new]: [&Inputs; 2],
        kinds: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<(), Error> {
        if old.settings().eq(new.settings()) {
            return Ok(());
        }
        let reads = self.model.reads();
        let Some(changed) = reads.by_checks.iter().find(|setting| setting.get(old) != setting.get(new))
        else {
            return Ok(());
        };
        let labels = match &self.labels {
            Some(labels) => Some(labels.to_vec()?),
            None if reads.checks_see_map => self.map_behind(old, &kinds()?, changed.name(self.model.ir()))?,
            None => None,
        };
        self.run(new, labels.as_deref()).map(drop)
    }

    /// Fails if a run that now has `kinds` cannot have started from `labels`.
    pub fn check_map(&self, saved: &Inputs, labels: &[u32], kinds: &[u8]) -> Result<(), Error> {
        let is_same = match &self.labels {
            _ if self.share.all(are_kinds(labels, kinds))? => true,
            Some(kept) => kept.to_vec::<u32>()? == labels,
            None => self.model.changes_kinds() || self.run(saved, Some(labels)).is_ok_and(|own| own == kinds),
        };
        let refusal = "the saved run has other kinds than this map gives, and a resumed run keeps its own\n  = help: leave the map out; or start afresh on it, and load the saved fields";
        if self.share.all(is_same)? { Ok(()) } else { Err(Error::Input(refusal.to_owned())) }
    }

    /// If no map was kept, either there was none or the labels were the kinds. The right case is the one that gives the run's kinds.
    fn map_behind(&self, inputs: &Inputs, kinds: &[u8], changed: &str) -> Result<Option<Vec<u32>>, Error> {
        self.share.communicator.require_memory(4 * kinds.len())?;
        let mut passing = None;
        for labels in [None, Some(kinds.iter().map(|&kind| kind.into()).collect::<Vec<u32>>())] {
            match self.run(inputs, labels.as_deref()) {
                Ok(own) if self.share.all(own == kinds)? => return Ok(labels),
                Ok(_) => passing = passing.or(Some(labels)),
                Err(Error::Fault(_)) => {}
                Err(other) => return Err(other),
            }
        }
        passing.ok_or_else(|| {
            Error::Input(format!(
                "cannot change `{changed}`: `init` checks it against the map, which this run does not have\n  = help: start afresh on the map, and load the saved fields"
            ))
        })
    }

    /// The kinds that `init` gives.
    fn run(&self, inputs: &Inputs, labels: Option<&[u32]>) -> Result<Vec<u8>, Error> {
        let model = self.model.only_init();
        let kinds = match &self.device {
            Some(device) => {
                let problem = model.problem_for(self.math, device.target(), inputs);
                let problem = manykind_plan::Problem { limits: device.limits(), ..problem };
                if self.share.is_whole() {
                    find_kinds(&**device, &problem, inputs, labels)
                } else {
                    let division =
                        Division::new(self.share.processes(), &problem, inputs, Splitting::default());
                    division.find_kinds(&**device, self.share.rows.clone(), labels)
                }
            }
            None => Interpreter::new(model.ir().clone(), inputs, labels)
                .map(|interpreter| interpreter.read(FieldId::KIND).into_bytes())
                .map_err(manykind_runtime::Error::Fault),
        };
        kinds.map_err(|cause| model.describe(cause, &inputs.shape))
    }
}

pub(crate) fn are_kinds(labels: &[u32], kinds: &[u8]) -> bool {
    labels.iter().copied().eq(kinds.iter().map(|&kind| u32::from(kind)))
}
