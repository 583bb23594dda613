//! One step on the caller's own arrays, for kinds that are supplied afresh each time.

use manykind_ir::FieldId;
use manykind_plan::Problem;
use manykind_runtime::{BorrowedArray, Choice, OneShotEngine, Use};

use crate::parameters::{Init, Setting};
use crate::setup::Opened;
use crate::{Array, Error, Number, Plan, Setup};

/// Keeps compiled code, device memory and the planner's choice from one call to the next.
///
/// ```
/// use manykind::{Model, Setup};
///
/// let source = "
///     pub enum Surface { Mirror, Matte }
///     pub struct Ray { pub light: f32 }
///     pub fn shade(surface: &Surface, ray: &mut Ray) {
///         ray.light *= match surface { Surface::Mirror => 0.75, Surface::Matte => 0.25 };
///     }";
/// let mut shader = Setup::new(&Model::parse("shade.rs", source)?).one_shot()?;
/// let mut light = [1.0f32; 3];
/// shader.call(&mut [0, 1, 0]).field("light", &mut light).run()?;
/// assert_eq!(light, [0.75, 0.25, 0.75]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct OneShot {
    setup: Setup,
    device: Opened,
    /// Whether the shape is the length of each call's kinds.
    is_flat: bool,
    /// One for each field.
    uses: Vec<Use>,
    engine: Option<OneShotEngine>,
    /// Whether the device has yet to be told of a change to the parameters.
    is_stale: bool,
    calls: u64,
    /// The words of each total, while there is no engine to hold them.
    totals: Vec<Vec<u64>>,
    /// The place in a step of the control function that ended the last call.
    stopped: Option<usize>,
}

/// The arrays of one call.
#[must_use = "nothing happens until `run`"]
pub struct Call<'a> {
    one_shot: &'a mut OneShot,
    kinds: BorrowedArray<'a>,
    shape: Option<&'a [usize]>,
    fields: Vec<(&'a str, BorrowedArray<'a>)>,
}

impl Setup {
    /// Prepares for one-shot calls, on CUDA or the CPU. `init` is not used. A model of two or three dimensions needs a
    /// shape; without one, each call can have its own length. A forced plan has the layout `arrays`.
    pub fn one_shot(mut self) -> Result<OneShot, Error> {
        if self.has_state() {
            return Err(Error::Input(
                "a one-shot call takes its kinds and fields from each call, not from a map or a load"
                    .to_owned(),
            ));
        }
        self.init = Init::WillNotRun;
        if self.changes.check_tables(&self.model, &self.inputs).is_ok() {
            self.apply_changes()?;
        }
        let device = self.open_device(&mut Vec::new())?.1;
        let device = device
            .ok_or_else(|| Error::Device("a one-shot call needs the device `cuda` or `cpu`".to_owned()))?;
        let is_flat = self.shape.is_none() && self.model.dimensions().is_none_or(|axes| axes == 1);
        let problem = Problem { is_one_shot: true, ..self.problem_on(&device) };
        self.plan.map_or(Ok(()), |plan| problem.check(plan.0))?;
        let uses = Use::all_in(&problem);
        let totals = self.model.empty_totals();
        Ok(OneShot {
            setup: self,
            device,
            is_flat,
            uses,
            engine: None,
            is_stale: true,
            calls: 0,
            totals,
            stopped: None,
        })
    }

    /// As [`OneShot::set_all`], for one that is yet to be made.
    #[doc(hidden)]
    pub fn set_together<'a>(
        &mut self,
        values: impl IntoIterator<Item = (&'a str, Array)>,
    ) -> Result<(), Error> {
        self.changes.set_later(&self.model, &self.inputs, values)
    }
}

impl OneShot {
    /// `kinds` holds each element's variant number. If the model changes a kind, so does the call.
    pub fn call<'a>(&'a mut self, kinds: &'a mut [u8]) -> Call<'a> {
        Call { one_shot: self, kinds: BorrowedArray::of(kinds), shape: None, fields: Vec::new() }
    }

    /// Changes a parameter, or a column of a table, for the calls to come. Nothing is recompiled.
    pub fn set(&mut self, name: &str, value: Array) -> Result<(), Error> {
        self.set_all([(name, value)])
    }

    /// As [`OneShot::set`] for each, or for none if one is refused.
    #[doc(hidden)]
    pub fn set_all<'a>(&mut self, values: impl IntoIterator<Item = (&'a str, Array)>) -> Result<(), Error> {
        self.setup.set_together(values).inspect(|()| self.is_stale = true)
    }

    /// The present value of a parameter, or of a column of a table. What control functions do lasts from call to call.
    pub fn parameter(&self, name: &str) -> Result<Array, Error> {
        Ok(self.setup.changes.get(&self.setup.inputs, Setting::find(self.setup.model.ir(), name)?).clone())
    }

    /// As [`crate::Simulation::total`]. Totals last from call to call too.
    pub fn total(&self, name: &str) -> Result<Array, Error> {
        let id = self.setup.model.total_id(name)?.index();
        Ok(self.setup.model.ir().totals[id].values(&self.total_words()[id]))
    }

    fn total_words(&self) -> &[Vec<u64>] {
        self.engine.as_ref().map_or(&self.totals, |engine| engine.globals().1)
    }

    /// The control function that ended the last call early, if one did. The next call runs as any other.
    pub fn stopped(&self) -> Option<&str> {
        self.stopped.map(|place| self.setup.model.step_order()[place])
    }

    /// The plans that can be forced.
    pub fn plans(&self) -> Vec<Plan> {
        self.problem().legal_plans().into_iter().map(Plan).collect()
    }

    /// The plan of the last call.
    pub fn plan(&self) -> Option<Plan> {
        self.engine.as_ref().map(|engine| Plan(engine.plan()))
    }

    fn problem(&self) -> Problem {
        Problem { is_one_shot: true, ..self.setup.problem_on(&self.device) }
    }

    /// Compiles, unless an earlier call has left what this one needs.
    fn run(
        &mut self,
        borrowed: &[Option<BorrowedArray>],
        kinds: &BorrowedArray,
    ) -> manykind_runtime::Result<()> {
        let Setup { inputs, plan, .. } = &self.setup;
        if self.engine.as_ref().is_some_and(|engine| !engine.suits(inputs.elements())) {
            (self.totals, self.engine) = (self.total_words().to_vec(), None);
        }
        let engine = match self.engine.take() {
            Some(engine) => engine,
            None => {
                let planned = || Choice::Planned(self.setup.planner(&self.device));
                let choice = plan.map_or_else(planned, |plan| Choice::Forced(plan.0));
                self.is_stale = false;
                OneShotEngine::new(
                    self.device.clone(),
                    &self.problem(),
                    choice,
                    (inputs.clone(), self.totals.clone()),
                    kinds,
                )?
            }
        };
        let engine = self.engine.insert(engine);
        if self.is_stale {
            engine.set_inputs(inputs.clone())?;
            self.is_stale = false;
        }
        self.stopped = engine.call(borrowed, &inputs.shape, self.calls)?;
        for own in &self.setup.model.reads().changing {
            self.setup.inputs.setting_mut(own.0).clone_from(own.get(engine.globals().0));
        }
        self.calls += 1;
        Ok(())
    }

    fn describe(&self, cause: manykind_runtime::Error) -> Error {
        match cause {
            // `init` does not run, so this is how the runtime reports a number that is no variant.
            manykind_runtime::Error::Fault(fault) if fault.during.is_none() => {
                let leaf = &self.setup.model.ir().fields[fault.site.index()].leaf;
                let (name, last) =
                    (&leaf.name, leaf.variants.as_ref().map_or(0, |variants| variants.len() - 1));
                let at = manykind_ir::position(
                    &[&self.setup.inputs.shape[..], &leaf.axes].concat(),
                    fault.element,
                );
                Error::Input(format!(
                    "`{name}` holds {} at {at:?}, but its variants are 0 to {last}",
                    fault.shown[0]
                ))
            }
            cause => self.setup.describer()(cause),
        }
    }

    /// What is wrong with the array of the field with this number, if anything is.
    fn misfit(&self, number: usize, borrowed: &[Option<BorrowedArray>], elements: usize) -> Option<String> {
        let (fields, used) = (&self.setup.model.ir().fields, self.uses[number]);
        let Some(array) = &borrowed[number] else {
            return used.is_needed.then(|| "has no array, and the model uses it".to_owned());
        };
        let (ty, wanted) = (fields[number].leaf.ty, elements * fields[number].leaf.components());
        let overlaps = |other: &usize| {
            *other != number && borrowed[*other].as_ref().is_some_and(|other| other.overlaps(array))
        };
        Some(if array.scalar() != ty {
            format!("is `{ty}`, but was given `{}`", array.scalar())
        } else if array.bytes() != wanted * ty.size() {
            format!(
                "takes {wanted} values for {elements} elements, but was given {}",
                array.bytes() / ty.size()
            )
        } else if let Some(gpu) = array.gpu().filter(|gpu| Some(gpu.ordinal) != self.device.gpu()) {
            let own = self.device.gpu().map_or_else(|| "cpu".to_owned(), |ordinal| format!("cuda:{ordinal}"));
            format!("is on the device cuda:{}, but the call runs on {own}", gpu.ordinal)
        } else if !used.is_written {
            return None;
        } else if !array.is_writable() {
            "is read-only, and the model writes it".to_owned()
        } else {
            let other = &fields[(0..borrowed.len()).find(overlaps)?].leaf.name;
            format!("shares memory with `{other}`, and the model writes it")
        })
    }
}

/// For arrays that are not Rust's.
#[doc(hidden)]
impl OneShot {
    pub fn call_borrowed<'a>(
        &'a mut self,
        kinds: BorrowedArray<'a>,
        shape: &'a [usize],
        fields: Vec<(&'a str, BorrowedArray<'a>)>,
    ) -> Call<'a> {
        Call { one_shot: self, kinds, shape: Some(shape), fields }
    }

    /// For each of the model's fields, whether a call writes it.
    pub fn written(&self) -> Vec<bool> {
        self.uses.iter().map(|used| used.is_written).collect()
    }

    /// Goes on from the calls that another has made, with its parameters and totals.
    pub fn follow(&mut self, earlier: &Self) {
        (self.calls, self.is_stale) = (earlier.calls, true);
        (self.setup.inputs, self.setup.changes) =
            (earlier.setup.inputs.clone(), earlier.setup.changes.clone());
        if !self.totals.is_empty() {
            (self.totals, self.engine) = (earlier.total_words().to_vec(), None);
        }
    }
}

impl<'a> Call<'a> {
    /// Gives a field its array: a row for every element, in the order of the kinds, even if the field is private.
    /// Every field that the model reads or writes needs one.
    pub fn field<T: Number>(mut self, name: &'a str, values: &'a mut [T]) -> Self {
        self.fields.push((name, BorrowedArray::of(values)));
        self
    }

    /// Runs every phase once, and leaves the results in the arrays. After a fault, they are as they were.
    /// `step` in the model counts the calls that have succeeded.
    pub fn run(self) -> Result<(), Error> {
        let Self { one_shot, kinds, shape, fields } = self;
        let (elements, model) = (kinds.bytes() / kinds.scalar().size(), one_shot.setup.model.clone());
        let mut borrowed: Vec<Option<BorrowedArray>> = one_shot.uses.iter().map(|_| None).collect();
        for (name, array) in [("kind", kinds)].into_iter().chain(fields) {
            if borrowed[model.field_id(name)?.index()].replace(array).is_some() {
                return Err(Error::Input(format!("`{name}` is given twice")));
            }
        }
        for (number, field) in model.ir().fields.iter().enumerate() {
            if let Some(misfit) = one_shot.misfit(number, &borrowed, elements) {
                return Err(Error::Input(format!("`{}` {misfit}", field.leaf.name)));
            }
        }
        if let Some(shape) = shape.or(one_shot.is_flat.then_some(&[elements][..])) {
            if elements == 0 {
                return Ok(());
            }
            one_shot.setup.shape = Some(shape.to_vec());
        }
        one_shot.setup.check()?;
        let shape = &one_shot.setup.inputs.shape;
        let Some(kinds) =
            borrowed[FieldId::KIND.index()].as_ref().filter(|_| shape.iter().product::<usize>() == elements)
        else {
            return Err(Error::Input(format!("{elements} kinds do not fill the shape {shape:?}")));
        };
        one_shot.run(&borrowed, kinds).map_err(|cause| one_shot.describe(cause))
    }
}
