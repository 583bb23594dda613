//! A simulation that takes and gives the model's own Rust types.

mod stored;

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use manykind_ir::Field;
use manykind_plan::KindStats;
pub use stored::Stored;

use crate::checkpoint::given_to_save;
use crate::{Array, Checkpoint, Error, Model, Scalar, Setup, Simulation, parameters};

/// The enum of a model's kinds. It stands for the whole model in [`Typed`], and only `model!` implements it.
pub trait Kinds: Stored {
    /// The model's shared fields, or `()`.
    type Shared: Stored;
    /// The model's parameters, or `()`.
    type Params: Stored;
    #[doc(hidden)]
    const FILES: &'static [(&'static str, &'static str)];
    #[doc(hidden)]
    fn __variant(&self) -> u8;
}

/// A [`Simulation`], with all its methods, of the model whose kinds are `E`. Elements are in C order.
#[derive(Debug)]
pub struct Typed<E> {
    simulation: Simulation,
    kinds: PhantomData<fn() -> E>,
}

impl<E: Kinds> Typed<E> {
    /// A [`Setup`] of the model, with these parameters.
    pub fn setup(params: &E::Params) -> Result<Setup, Error> {
        let model = Model::from_files(E::FILES)?;
        let defaults = parameter_leaves(&model).into_iter().map(|leaf| leaf.1.clone());
        changes(&model, params, defaults)
            .into_iter()
            .try_fold(Setup::new(&model), |setup, (name, value)| setup.set(name, value))
    }

    /// As [`Setup::start`]: from `init`, or from a checkpoint.
    pub fn start(setup: Setup) -> Result<Self, Error> {
        check_model::<E>(&setup.model)?;
        Ok(Self { simulation: setup.start()?, kinds: PhantomData })
    }

    /// Starts from these elements, without `init`. If `shared` is empty, those fields are zero.
    ///
    /// Unless the setup has a shape, it is the length of `kinds` or, in two or three dimensions, the model's `SHAPE`.
    pub fn start_from(setup: Setup, kinds: &[E], shared: &[E::Shared]) -> Result<Self, Error> {
        let (model, count) = (check_model::<E>(&setup.model)?, kinds.len());
        if setup.has_state() {
            return Err(Error::Input(
                "the elements are given, so there can be no map, load or checkpoint".to_owned(),
            ));
        }
        if !shared.is_empty() && shared.len() != count {
            return Err(Error::Input(format!("there are {count} kinds, but {} shared values", shared.len())));
        }
        let is_flat = setup.shape.is_none() && model.dimensions().is_none_or(|axes| axes == 1);
        let mut setup = if is_flat { setup.shape(&[count]) } else { setup };
        setup.init = parameters::Init::WillNotRun;
        setup.check()?;
        let shape = &setup.inputs.shape;
        if setup.inputs.elements() != count {
            return Err(Error::Input(format!("{count} elements do not fill the shape {shape:?}")));
        }

        let map: Vec<u8> = kinds.iter().map(E::__variant).collect();
        let counts = KindStats::of(&map, model.kinds().len()).counts;
        let (common, private) = split_fields(&model);
        let zeros = |Field { leaf, owner }: &Field| {
            let rows = owner.map_or_else(|| shape.clone(), |kind| vec![counts[kind]]);
            Array::zeros(leaf.ty, &[&rows[..], &leaf.axes].concat())
        };
        let mut arrays: Vec<Array> = common.iter().map(zeros).collect();
        shared.iter().enumerate().for_each(|(element, value)| value.__store(&mut arrays, element));
        let mut payloads = with_tag(count, private.iter().map(zeros));
        kinds.iter().zip(ranks(&map)).for_each(|(value, rank)| value.__store(&mut payloads, rank));
        arrays.extend(payloads.into_iter().skip(1));
        arrays.insert(0, Array::from_bytes(Scalar::U8, shape, map)?);

        let mut state = Checkpoint::new(model.fingerprint(), 0, setup.inputs.seed, setup.math);
        state.fields = model.ir().fields.iter().map(|field| field.leaf.name.clone()).zip(arrays).collect();
        let values = setup.inputs.params.iter().chain(&setup.inputs.columns).cloned();
        state.parameters = parameters::names(model.ir()).into_iter().map(str::to_owned).zip(values).collect();
        state.set_up = model.totals_to_save(&model.empty_totals());
        state.set_up.extend(given_to_save(&model, &setup.changes));
        Self::start(setup.resume(state)?)
    }

    /// Each element's kind, with its payload.
    pub fn kinds(&self) -> Result<Vec<E>, Error> {
        let model = check_model::<E>(self.model())?;
        let mut arrays =
            self.read_all(&[&["kind"], &names(split_fields(&model).1)[..]].concat())?.into_iter();
        let map = arrays.next().map(|map| map.bytes().to_vec()).unwrap_or_default();
        let mut payloads = with_tag(map.len(), arrays);
        let load = |(kind, rank): (&u8, usize)| {
            kind.__store(&mut payloads, rank);
            E::__load(&payloads, rank)
        };
        Ok(map.iter().zip(ranks(&map)).map(load).collect())
    }

    /// Each element's shared fields.
    pub fn shared(&self) -> Result<Vec<E::Shared>, Error> {
        let arrays = self.read_all(&names(split_fields(&check_model::<E>(self.model())?).0))?;
        Ok((0..self.shape().iter().product()).map(|element| Stored::__load(&arrays, element)).collect())
    }

    /// The parameters as they are now.
    pub fn params(&self) -> Result<E::Params, Error> {
        let model = check_model::<E>(self.model())?;
        let arrays = parameter_leaves(&model).into_iter().map(|(name, _)| self.parameter(name));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        self.check_tables().map(|()| Stored::__load(&arrays, 0))
    }

    /// Changes the parameters for the steps to come. Nothing is recompiled.
    pub fn set_params(&mut self, params: &E::Params) -> Result<(), Error> {
        let model = check_model::<E>(self.model())?;
        let present = parameter_leaves(&model).into_iter().map(|(name, _)| self.parameter(name));
        let changes = changes(&model, params, present.collect::<Result<Vec<_>, _>>()?);
        self.set_all(changes)
    }
}

impl<E> Deref for Typed<E> {
    type Target = Simulation;

    fn deref(&self) -> &Simulation {
        &self.simulation
    }
}

impl<E> DerefMut for Typed<E> {
    fn deref_mut(&mut self) -> &mut Simulation {
        &mut self.simulation
    }
}

/// A setup may be any model's, and so may a simulation that has been swapped in through `DerefMut`.
fn check_model<E: Kinds>(model: &Model) -> Result<Model, Error> {
    if model.files().map(|file| file.1).eq(E::FILES.iter().map(|file| file.1.trim_start_matches('\u{feff}')))
    {
        return Ok(model.clone());
    }
    Err(Error::Input(format!(
        "these types are those of {}, but the model is another: {}",
        E::FILES[0].0,
        model.name()
    )))
}

/// The shared fields, and the private ones.
fn split_fields(model: &Model) -> (&[Field], &[Field]) {
    let fields = &model.ir().fields[1..];
    fields.split_at(fields.partition_point(|field| field.owner.is_none()))
}

fn names(fields: &[Field]) -> Vec<&str> {
    fields.iter().map(|field| field.leaf.name.as_str()).collect()
}

/// Each element's place among those of its kind.
fn ranks(map: &[u8]) -> impl Iterator<Item = usize> {
    let mut counts = [0; manykind_ir::MAX_KINDS];
    map.iter().map(move |&kind| {
        counts[usize::from(kind)] += 1;
        counts[usize::from(kind)] - 1
    })
}

/// The leaves of the kinds. Payloads are packed, so the variant number, which goes to the same place, gets a spare leaf.
fn with_tag(elements: usize, payloads: impl Iterator<Item = Array>) -> Vec<Array> {
    [Array::zeros(Scalar::U8, &[elements])].into_iter().chain(payloads).collect()
}

/// Parameters and columns, in the order of the type that holds them, each with its default.
fn parameter_leaves(model: &Model) -> Vec<(&str, &Array)> {
    let ir = model.ir();
    let mut params = ir.params.iter().map(|param| (param.leaf.name.as_str(), &param.default));
    let mut columns = ir.columns.iter().map(|column| (column.leaf.name.as_str(), &column.default));
    let next = |is_column| if is_column { columns.next() } else { params.next() };
    ir.schema.leaves(&ir.schema.params).into_iter().filter_map(next).collect()
}

/// A struct has a value for every parameter, so only those that differ from `before` count as set.
fn changes<'a>(
    model: &'a Model,
    params: &impl Stored,
    before: impl IntoIterator<Item = Array>,
) -> Vec<(&'a str, Array)> {
    let blank = |(name, default): (_, &Array)| (name, Array::zeros(default.scalar(), default.shape()));
    let (names, mut arrays): (Vec<_>, Vec<_>) = parameter_leaves(model).into_iter().map(blank).unzip();
    params.__store(&mut arrays, 0);
    let all = names.into_iter().zip(arrays).zip(before);
    all.filter(|((_, value), before)| value != before).map(|(change, _)| change).collect()
}
