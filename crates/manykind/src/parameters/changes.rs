//! Takes changes of parameters from outside through `derive`, and refuses those that would be lost or half made.

use std::borrow::Cow;
use std::collections::BTreeMap;

use manykind_ir::{Computed, HEAP_VALUES, HostFailure, Inputs};

use super::{Setting, check_tables, stale};
use crate::{Array, Error, Model};

/// The statements that one run of `derive` may take.
const DERIVE_STEPS: u64 = 1 << 30;

/// Whether `init` is still to see the parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum Init {
    WillRun,
    WillNotRun,
}

/// What lies beside the parameters that a run uses.
#[derive(Clone, Default)]
pub struct Changes {
    /// Values that have been set, and are yet to be applied.
    pending: BTreeMap<Setting, Array>,
    /// The values from which `derive` or a control function made those of the same name. `derive` starts from these
    /// each time, so it need not leave its own results as they are.
    pub given: BTreeMap<Setting, Array>,
    /// What `derive` makes of those that are pending, if it passes.
    preview: Option<Inputs>,
    is_derived: bool,
}

impl Changes {
    pub fn set(&mut self, model: &Model, name: &str, value: Array) -> Result<(), Error> {
        let setting = Setting::find(model.ir(), name)?;
        self.pending.insert(setting, setting.conform(model.ir(), value)?);
        Ok(())
    }

    pub fn get<'a>(&'a self, inputs: &'a Inputs, setting: Setting) -> &'a Array {
        let previewed = self.preview.as_ref().map(|preview| setting.get(preview));
        previewed.or(self.pending.get(&setting)).unwrap_or_else(|| setting.get(inputs))
    }

    pub fn before_derive(&self, inputs: &Inputs) -> Inputs {
        overlay(inputs, &self.given)
    }

    /// What `inputs` would be if no control function had run.
    pub fn at_start<'a>(&self, model: &Model, inputs: &'a Inputs) -> Result<Cow<'a, Inputs>, Error> {
        let has_changed = model.reads().changing.iter().any(|own| self.given.contains_key(own));
        Ok(if has_changed {
            Cow::Owned(model.derive(&self.before_derive(inputs))?.inputs)
        } else {
            Cow::Borrowed(inputs)
        })
    }

    /// The inputs to go on with. What a control function has changed stays, unless it has been set or derived anew.
    fn running(&self, model: &Model, inputs: &Inputs, mut derived: Inputs) -> Result<Inputs, Error> {
        let start = self.at_start(model, inputs)?;
        for own in &model.reads().changing {
            if !self.pending.contains_key(own) && own.get(&start) == own.get(&derived) {
                derived.setting_mut(own.0).clone_from(own.get(inputs));
            }
        }
        Ok(derived)
    }

    /// The columns of a table are set one at a time, so their lengths may differ for a while.
    pub fn check_tables(&self, model: &Model, inputs: &Inputs) -> Result<(), Error> {
        check_tables(model.ir(), |setting| self.get(inputs, setting))
    }

    /// For a run whose `init` is over. It refuses only what no further change could mend, since parameters that
    /// belong together are set one after another.
    pub fn set_later<'a>(
        &mut self,
        model: &Model,
        inputs: &Inputs,
        values: impl IntoIterator<Item = (&'a str, Array)>,
    ) -> Result<(), Error> {
        let mut changes = self.clone();
        values.into_iter().try_for_each(|(name, value)| changes.set(model, name, value))?;
        let attempt = changes.derive(model, inputs).ok();
        attempt.iter().try_for_each(|own| changes.refuse_lost(model, own, Init::WillNotRun))?;
        let preview = attempt.map(|own| changes.running(model, inputs, own.derived.inputs)).transpose()?;
        *self = Self { preview, ..changes };
        Ok(())
    }

    pub fn is_applied(&self) -> bool {
        self.is_derived && self.pending.is_empty()
    }

    /// Forgets what is pending, unless a table is still being set.
    pub fn drop_refused(&mut self, model: &Model, inputs: &Inputs) {
        if self.check_tables(model, inputs).is_ok() {
            (self.pending, self.preview) = Default::default();
        }
    }

    /// Itself and `inputs`, once all that is pending has been applied.
    pub fn applied(&self, model: &Model, inputs: &Inputs, init: Init) -> Result<(Self, Inputs), Error> {
        let (attempt, ir) = (self.derive(model, inputs)?, model.ir());
        self.refuse_lost(model, &attempt, init)?;
        let can_be_stale = |setting: Setting| {
            let is_read = init == Init::WillRun || !model.reads().is_only_for_init(setting);
            attempt.is_used(setting) && is_read && !self.pending.contains_key(&setting)
        };
        for setting in self.changed(&attempt) {
            stale::refuse(ir, setting, [&attempt.old, &attempt.new], can_be_stale)?;
        }
        let replaced = Setting::all(ir).filter(|&own| attempt.is_replaced(own) && attempt.is_used(own));
        let replaced = Vec::from_iter(replaced.chain(model.reads().changing.iter().copied()));
        // A table is kept whole.
        let kept = Setting::all(ir).filter(|own| replaced.iter().any(|other| own.moves_with(ir, *other)));
        let given = kept.map(|setting| (setting, setting.get(&attempt.new).clone())).collect();
        Ok((
            Self { given, is_derived: true, ..Self::default() },
            self.running(model, inputs, attempt.derived.inputs)?,
        ))
    }

    fn derive(&self, model: &Model, inputs: &Inputs) -> Result<Attempt, Error> {
        let old = self.before_derive(inputs);
        let new = overlay(&old, &self.pending);
        for inputs in [&old, &new] {
            check_tables(model.ir(), |setting| setting.get(inputs))?;
        }
        Ok(Attempt { derived: model.derive(&new)?, old, new })
    }

    fn changed(&self, attempt: &Attempt) -> impl Iterator<Item = Setting> {
        let is_changed =
            |own: &Setting| attempt.is_used(*own) && own.get(&attempt.old) != own.get(&attempt.new);
        self.pending.keys().copied().filter(is_changed)
    }

    fn refuse_lost(&self, model: &Model, attempt: &Attempt, init: Init) -> Result<(), Error> {
        if let Some(lost) =
            self.pending.keys().find(|&&own| attempt.is_replaced(own) && !attempt.is_used(own))
        {
            return Err(Error::Input(format!(
                "cannot set `{}`: the model's `derive` overwrites it\n  = help: set the parameters that it is computed from",
                lost.name(model.ir())
            )));
        }
        let mut too_late = self.changed(attempt).filter(|_| init == Init::WillNotRun);
        too_late.try_for_each(|setting| refuse_if_only_for_init(model, setting, attempt))
    }
}

/// One run of `derive`, with the values that it was given before the changes and after them.
struct Attempt {
    old: Inputs,
    new: Inputs,
    derived: Computed,
}

impl Attempt {
    fn is_used(&self, setting: Setting) -> bool {
        self.derived.is_used[setting.0]
    }

    fn is_replaced(&self, setting: Setting) -> bool {
        setting.get(&self.derived.inputs) != setting.get(&self.new)
    }
}

fn overlay(inputs: &Inputs, values: &BTreeMap<Setting, Array>) -> Inputs {
    let mut inputs = inputs.clone();
    values.iter().for_each(|(setting, value)| *inputs.setting_mut(setting.0) = value.clone());
    inputs
}

fn refuse_if_only_for_init(model: &Model, setting: Setting, attempt: &Attempt) -> Result<(), Error> {
    let (Attempt { old, new, .. }, derived) = (attempt, &attempt.derived.inputs);
    let (reads, ir) = (model.reads(), model.ir());
    if reads.by_phases.contains(&setting) {
        return Ok(());
    }
    let undone = Setting::all(ir).filter(|other| other.moves_with(ir, setting));
    let without = overlay(new, &undone.map(|own| (own, own.get(old).clone())).collect());
    let mut reached = vec![setting];
    if let Ok(without) = model.derive(&without) {
        reached.extend(Setting::all(ir).filter(|own| own.get(&without.inputs) != own.get(derived)));
    }
    if reached.iter().any(|own| reads.by_phases.contains(own))
        || !reached.iter().any(|own| reads.by_init.contains(own))
    {
        return Ok(());
    }
    Err(Error::Input(format!(
        "cannot change `{}` here: only `init` reads it, and `init` does not run again\n  = help: set it at the start of a new run, or change the fields that `init` fills from it",
        setting.name(ir)
    )))
}

impl Model {
    /// Runs the model's `derive`, if it has one.
    pub(crate) fn derive(&self, inputs: &Inputs) -> Result<Computed, Error> {
        let Some(derive) = &self.ir().derive else {
            return Ok(Computed { is_used: vec![true; inputs.settings().count()], inputs: inputs.clone() });
        };
        let past = |limit: String| Error::Input(format!("the model's `derive` {limit}"));
        derive.run(self.ir(), inputs, &mut { DERIVE_STEPS }).map_err(|failure| match failure {
            HostFailure::Fault((site, shown)) => self.fault_in_derive(&derive.faults[site.index()], &shown),
            HostFailure::TooLong => past(format!("takes more than {DERIVE_STEPS} steps")),
            HostFailure::TooLarge => past(format!("puts more than {HEAP_VALUES} numbers in tables")),
        })
    }
}
