//! All that a run needs to go on, on any device and under any plan.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use manykind_ir::{Builder, FieldId, Function, Input, Inputs, Leaf, Scalar, Stmt};
use manykind_runtime::NotFiniteCount;

use crate::parameters::{Changes, Init, Setting};
use crate::processes::{Request, Share};
use crate::rows::{Labels, Rows, Values};
use crate::{Array, Error, Geometry, Math, Model, Setup, Simulation, fields, parameters};

const LABELS: &str = "labels";
const GIVEN: &str = "given.";
const NOT_FINITE: &str = "not_finite.";
const STOPPED: &str = "stopped";

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// See [`crate::Model::fingerprint`].
    pub fingerprint: Vec<String>,
    /// The steps done.
    pub step: u64,
    pub seed: u64,
    pub math: Math,
    /// As [`Simulation::read`] gives them, `kind` included.
    pub fields: BTreeMap<String, Array>,
    /// Parameters, and the columns of tables.
    pub parameters: BTreeMap<String, Array>,
    /// As [`Simulation::total`] gives them. A run resumes from their exact values, in `set_up`.
    pub totals: BTreeMap<String, Array>,
    /// The set-up that cannot be worked out from the state. Most runs have nothing here.
    ///
    /// `labels` is the map, for the assertions of `init`. `given.NAME` is a parameter as it was before `derive` or a control
    /// function changed it. `total.NAME` is a total without rounding. `stopped` is the number of the control function that
    /// ended the run. `not_finite.NAME` counts the NaNs, and the NaNs and infinities, that a field was set up with. `geometry.*` is the
    /// [`Geometry`].
    pub set_up: BTreeMap<String, Array>,
}

impl Checkpoint {
    /// One without arrays, for a reader of saved runs to fill.
    pub fn new(fingerprint: Vec<String>, step: u64, seed: u64, math: Math) -> Self {
        let (fields, parameters, totals, set_up) = Default::default();
        Self { fingerprint, step, seed, math, fields, parameters, totals, set_up }
    }
}

impl Simulation {
    /// Copies the whole state to the host.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        let _call = self.call(|| Request::Other(0))?;
        let (model, checked) = (self.model(), self.checked_changes()?);
        let mut checkpoint =
            Checkpoint::new(model.fingerprint(), self.steps_done(), self.seed(), self.math());
        let names: Vec<&str> = model.ir().fields.iter().map(|field| field.leaf.name.as_str()).collect();
        checkpoint.fields = names.iter().map(|&name| name.to_owned()).zip(self.read_all(&names)?).collect();
        for name in parameters::names(model.ir()) {
            checkpoint.parameters.insert(name.to_owned(), self.parameter(name)?);
        }
        for total in &model.ir().totals {
            checkpoint.totals.insert(total.leaf.name.clone(), self.total(&total.leaf.name)?);
        }
        Ok(Checkpoint {
            set_up: self.set_up_with(checked.as_ref().map_or(&self.changes, |own| &own.0))?,
            ..checkpoint
        })
    }

    /// See [`Checkpoint::set_up`].
    #[doc(hidden)]
    pub fn set_up(&self) -> Result<BTreeMap<String, Array>, Error> {
        let _call = self.call(|| Request::SetUp)?;
        self.set_up_with(&self.changes)
    }

    fn set_up_with(&self, changes: &Changes) -> Result<BTreeMap<String, Array>, Error> {
        let joined = |own: &Arc<Array>| {
            Ok::<_, Error>(Array::from_bytes(
                own.scalar(),
                self.shape(),
                self.share.joined(own.bytes().to_vec(), !self.role.is_led)?,
            ))
        };
        // A process that only follows gets none.
        let labels = self.init_checks.labels.as_ref().map(joined).transpose()?.and_then(Result::ok);
        let labels = labels.into_iter().map(|labels| (LABELS.to_owned(), labels));
        let counts = self.guard.to_save().map(|(field, count)| {
            let name = &self.model().ir().field(field).leaf.name;
            (format!("{NOT_FINITE}{name}"), Array::from_bits(Scalar::U64, &[2], [count.nans, count.all]))
        });
        let geometry = self.geometry().into_iter().flat_map(Geometry::to_arrays);
        let stopped = self
            .stopping_control()
            .map(|own| (STOPPED.to_owned(), Array::from_bits(Scalar::U64, &[], [own as u64])));
        let mut set_up = self.model().totals_to_save(&self.total_words()?);
        set_up.extend(
            labels.chain(given_to_save(self.model(), changes)).chain(counts).chain(geometry).chain(stopped),
        );
        Ok(set_up)
    }
}

pub(crate) fn given_to_save(model: &Model, changes: &Changes) -> impl Iterator<Item = (String, Array)> {
    changes
        .given
        .iter()
        .map(|(setting, value)| (format!("{GIVEN}{}", setting.name(model.ir())), value.clone()))
}

impl Setup {
    /// Goes on from a checkpoint of the same model, in place of a map and `init`.
    ///
    /// It sets the seed, the maths mode and every parameter, and later calls override them.
    pub fn resume(self, checkpoint: Checkpoint) -> Result<Self, Error> {
        self.resume_in_parts(checkpoint, BTreeMap::new())
    }

    /// The same, where `files` give fields that the checkpoint lacks.
    #[doc(hidden)]
    pub fn resume_in_parts(
        mut self,
        mut checkpoint: Checkpoint,
        mut files: BTreeMap<String, Arc<dyn Rows>>,
    ) -> Result<Self, Error> {
        self.resumed = None;
        let model = self.model.restoring();
        model.check_fingerprint(&checkpoint.fingerprint)?;
        let take = |arrays: &mut BTreeMap<String, Array>, what: &str, name: &str| {
            arrays.remove(name).ok_or_else(|| Error::Input(format!("it lacks the {what} `{name}`")))
        };
        let mut setup = self.seed(checkpoint.seed).math(checkpoint.math);
        let ir = model.ir();
        (setup.changes, setup.init) = (Changes::default(), Init::WillNotRun);
        for (setting, name) in Setting::all(ir).zip(parameters::names(ir)) {
            let value = take(&mut checkpoint.parameters, "parameter", name)?;
            *setup.inputs.setting_mut(setting.0) = setting.conform(ir, value)?;
            if let Some(given) = checkpoint.set_up.remove(&format!("{GIVEN}{name}")) {
                setup.changes.given.insert(setting, setting.conform(ir, given)?);
            }
        }
        setup.changes.check_tables(&model, &setup.inputs)?;
        let leaves: Vec<_> = model.ir().fields.iter().map(|field| &field.leaf).collect();
        let mut field = |name: &str| match files.remove(name) {
            Some(file) => Ok(Values::InParts(file)),
            None => take(&mut checkpoint.fields, "field", name).map(Values::from),
        };
        let kinds = match field("kind")? {
            Values::Whole(kinds) => parameters::conform(leaves[0], Arc::unwrap_or_clone(kinds))?.into(),
            Values::InParts(file) => Values::InParts(Arc::new(SavedKinds(file, leaves[0].clone()))),
        };
        let (mut restored, mut not_finite) = (Vec::new(), BTreeMap::new());
        for leaf in &leaves[1..] {
            let (id, mut values) = (model.field_id(&leaf.name)?, field(&leaf.name)?);
            if let (Values::Whole(kinds), Values::Whole(_)) = (&kinds, &values) {
                let share = Share::whole(kinds.shape());
                values = fields::conform(&model, &share, &leaf.name, values, || Ok(kinds.bytes().to_vec()))?
                    .1
                    .into();
            }
            restored.push((id, values));
            let count = checkpoint.set_up.get(&format!("{NOT_FINITE}{}", leaf.name));
            match count.map(Array::to_vec).transpose()?.as_deref() {
                Some(&[nans, all]) if nans <= all => not_finite.extend([(id, NotFiniteCount { nans, all })]),
                Some(_) => {
                    return Err(Error::Input(format!("its `{NOT_FINITE}{}` is not two counts", leaf.name)));
                }
                None => {}
            }
        }
        setup = match &kinds {
            Values::Whole(kinds) => setup.map(kinds),
            Values::InParts(file) => setup.map_in_parts(file.clone()),
        }?;
        setup.geometry = Geometry::from_arrays(&checkpoint.set_up)?;
        let labels = checkpoint.set_up.remove(LABELS).map(Arc::new);
        if labels.as_ref().is_some_and(|labels| labels.shape() != kinds.shape()) {
            return Err(Error::Input("its labels and its kinds differ in shape".to_owned()));
        }
        let (step, inputs) =
            (checkpoint.step, Inputs { shape: kinds.shape().to_vec(), ..setup.inputs.clone() });
        let at_start =
            Inputs { shape: inputs.shape.clone(), ..setup.changes.at_start(&model, &inputs)?.into_owned() };
        let stopped = checkpoint.set_up.get(STOPPED).map(Array::to_vec::<u64>).transpose()?;
        setup.resumed = Some(Resumed {
            step,
            fields: restored,
            inputs: at_start,
            totals: model.saved_totals(&checkpoint.set_up)?,
            stopped: stopped
                .and_then(|own| Some((*own.first()? as usize, inputs)))
                .filter(|own| own.0 < ir.controls.len()),
            labels,
            expected_map: None,
            not_finite,
        });
        setup.model = model;
        Ok(setup)
    }
}

/// Refuses a number that is no kind's.
struct SavedKinds(Arc<dyn Rows>, Leaf);

impl Rows for SavedKinds {
    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn read(&self, rows: Range<usize>) -> Result<Array, Error> {
        parameters::conform(&self.1, self.0.read(rows)?)
    }

    fn verify(&self) -> Result<(), Error> {
        self.0.verify()
    }
}

/// What a checkpoint leaves in a [`Setup`], beside its kinds as the map.
#[derive(Clone)]
pub(crate) struct Resumed {
    pub step: u64,
    /// Those that are whole have been checked.
    pub fields: Vec<(FieldId, Values)>,
    /// As they were saved, but for what control functions have changed.
    pub inputs: Inputs,
    /// The words of each.
    pub totals: Vec<Vec<u64>>,
    /// The control function that ended the run, and the inputs then.
    pub stopped: Option<(usize, Inputs)>,
    pub labels: Option<Arc<Array>>,
    pub not_finite: BTreeMap<FieldId, NotFiniteCount>,
    pub expected_map: Option<Labels>,
}

/// An `init` that takes each label for the kind, and leaves the fields at zero. The model's own might fault on them.
pub(crate) fn restoring_init(model: &manykind_ir::Model) -> Function {
    let mut builder = Builder::default();
    for field in &model.fields {
        builder.local(field.leaf.ty, field.leaf.components() as u32);
    }
    for slot in model.field_ids().skip(1).flat_map(|field| model.slots(field)) {
        let (component, value) =
            (builder.component(slot.component as usize), builder.constant(model.slot_type(slot), 0));
        builder.push(Stmt::Store { local: slot.field.local(), component, value });
    }
    let label = builder.input(Input::Label, Scalar::U32);
    let kind = builder.cast(label, Scalar::U8);
    builder.store(FieldId::KIND.local(), kind);
    builder.finish()
}
