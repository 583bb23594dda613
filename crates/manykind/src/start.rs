//! The pipeline from a set-up to a simulation.

use std::slice;

use manykind_runtime::Slabs;

use crate::blow_up::Guard;
use crate::init_checks::InitChecks;
use crate::options::INTERPRETER;
use crate::processes::Share;
use crate::rows::{Labels, Values};
use crate::simulation::Runner;
use crate::{Device, Error, Setup, Simulation};

impl Setup {
    /// Chooses a device and a plan, compiles, allocates and runs `init`.
    pub fn start(mut self) -> Result<Simulation, Error> {
        let (communicator, mut notes) = (self.communicator.clone(), Vec::new());
        let settled = if self.is_shared() { self.settle() } else { self.check() };
        let (device, opened) = communicator.agree(settled.and_then(|()| {
            self.fill_in();
            self.open_device(&mut notes)
        }))?;
        self.require_alike(device)?;
        let description =
            opened.as_ref().map_or_else(|| INTERPRETER.to_owned(), |opened| opened.description());
        let (model, share) = (self.model.clone(), Share::whole(&self.inputs.shape));
        let mut checks = InitChecks { model, math: self.math, device: opened.clone(), share, labels: None };
        let mut runner = match opened {
            Some(opened) if self.is_shared() => {
                let slabs = self.slabs(&opened)?;
                checks.share = Share { communicator, rows: slabs.rows(), ..checks.share };
                self.check_resumed(&mut checks)?;
                notes.push(self.describe_split(&slabs)?);
                Runner::Split(Box::new(slabs))
            }
            None if self.is_shared() => {
                return Err(Error::Input("the interpreter cannot share a run among processes".to_owned()));
            }
            Some(opened) => {
                self.check_resumed(&mut checks)?;
                Runner::Compiled(Box::new(
                    self.planned(&self.survey(opened)?, "", true).map_err(self.describer())?,
                ))
            }
            None => self.check_resumed(&mut checks).and_then(|()| self.interpreter())?,
        };
        if self.resumed.is_none() {
            let rows = checks.share.rows.clone();
            checks.keep(|| self.labels_of(&[rows]), || runner.kinds())?;
        }
        let guard = self.guard(&mut runner, &checks.share)?;
        Ok(Simulation::new(self, runner, (checks, guard), (device, description), notes))
    }

    fn require_alike(&self, device: Device) -> Result<(), Error> {
        fn whole(values: &Values) -> Option<&crate::Array> {
            if let Values::Whole(values) = values { Some(values) } else { None }
        }
        let Self { communicator, inputs, resumed, .. } = self;
        communicator.require_alike("their models", &self.model.source())?;
        communicator.require_alike(
            "their devices, whose last bits may differ: name one that all have",
            &(device as u8),
        )?;
        let map =
            self.map.as_ref().map(|map| if let Labels::Whole(_, labels) = map { Some(labels) } else { None });
        communicator.require_alike("their maps", &(&inputs.shape, map))?;
        let restored = resumed
            .as_ref()
            .map(|own| (own.step, Vec::from_iter(own.fields.iter().map(|own| whole(&own.1)))));
        let loaded = Vec::from_iter(self.fields.iter().map(|(name, values)| (name, whole(values))));
        communicator.require_alike("their fields", &(restored, loaded))?;
        let options = (
            inputs.seed,
            self.math as u8,
            self.plan.map(|plan| plan.to_string()),
            &self.nan_allowed,
            self.check_every,
        );
        communicator.require_alike("their parameters or options", &(&inputs.params, &inputs.columns, options))
    }

    /// Refuses a map that the saved run cannot have had, and parameters that `init` would have refused.
    fn check_resumed(&self, checks: &mut InitChecks) -> Result<(), Error> {
        let (Some(resumed), Share { communicator, rows, .. }) = (&self.resumed, checks.share.clone()) else {
            return Ok(());
        };
        let kinds = || {
            let labels = communicator.agree(self.labels_of(slice::from_ref(&rows)))?.unwrap_or_default();
            Ok(labels.iter().map(|&kind| kind as u8).collect::<Vec<_>>())
        };
        let own = resumed.labels.clone().map(|labels| Values::Whole(labels).into_rows(rows.clone()));
        checks.labels = communicator.agree(own.transpose())?.map(Into::into);
        if let Some(map) = &resumed.expected_map {
            checks.check_map(
                &resumed.inputs,
                &communicator.agree(map.read(slice::from_ref(&rows)))?,
                &kinds()?,
            )?;
        }
        checks.recheck([&resumed.inputs, &*self.changes.at_start(&self.model, &self.inputs)?], kinds)
    }

    fn describe_split(&self, slabs: &Slabs) -> Result<String, Error> {
        let (division, all) =
            (slabs.division(), self.communicator.0.gather((slabs.rows().len(), slabs.bytes_sent()))?);
        let (least, most) =
            all.iter().fold((usize::MAX, 0), |(least, most), own| (least.min(own.0), most.max(own.0)));
        let rows = if least == most { most.to_string() } else { format!("{least} to {most}") };
        let mut note = format!("{} processes have slabs of {rows} rows", all.len());
        if let Some(bytes) = all.iter().map(|own| own.1).max().filter(|&bytes| bytes > 0) {
            let when = if division.steps == 1 {
                "each step".to_owned()
            } else {
                format!("every {} steps", division.steps)
            };
            note += &format!(", and each sends up to {bytes} bytes of halos {when}");
        }
        let gathered = Vec::from_iter(
            division.gathered.keys().map(|&field| self.model.ir().field(field).leaf.name.as_str()),
        );
        if !gathered.is_empty() {
            note +=
                &format!("; each holds all of `{}`, since a phase may read any row", gathered.join("`, `"));
        }
        Ok(note)
    }

    fn guard(&self, runner: &mut Runner, share: &Share) -> Result<Guard, Error> {
        let mut guard = Guard::new(&self.model, share, &self.nan_allowed, self.check_every);
        let saved = |field| {
            let is_loaded = self.fields.iter().any(|load| load.0 == self.model.ir().field(field).leaf.name);
            self.resumed.as_ref().filter(|_| !is_loaded)?.not_finite.get(&field).copied()
        };
        guard.take_settings(&*self.changes.at_start(&self.model, &self.inputs)?);
        guard.take_state(
            runner.state_mut(),
            self.resumed.as_ref().map_or(0, |resumed| resumed.step),
            saved,
        )?;
        Ok(guard)
    }
}
