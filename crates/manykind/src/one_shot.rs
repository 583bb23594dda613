//! One step on the caller's own arrays, for kinds that are supplied afresh each time.

use manykind_ir::{FieldId, Slot};
use manykind_plan::{Blueprint, Census, Problem};
use manykind_runtime::{Engine, Memory, Planner};

use crate::setup::Opened;
use crate::simulation::Compiled;
use crate::{Error, Number, Plan, Scalar, Setup};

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
    compiled: Option<Compiled>,
    calls: u64,
    /// Whether the device's memory can serve another call of the same length.
    is_ready: bool,
}

/// The arrays of one call.
#[must_use = "nothing happens until `run`"]
pub struct Call<'a> {
    one_shot: &'a mut OneShot,
    kinds: &'a mut [u8],
    fields: Vec<(&'a str, Box<dyn Values + 'a>)>,
}

trait Values {
    fn scalar(&self) -> Scalar;
    fn bytes(&self) -> &[u8];
    fn fill(&mut self, memory: &dyn Memory) -> manykind_runtime::Result<()>;
}

impl<T: Number> Values for &mut [T] {
    fn scalar(&self) -> Scalar {
        T::SCALAR
    }

    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn fill(&mut self, memory: &dyn Memory) -> manykind_runtime::Result<()> {
        // In pieces that stay in the cache, since not every pattern of bits is a `T`.
        const PIECE: usize = 1 << 17;
        let mut bytes = Vec::new();
        for (number, piece) in self.chunks_mut(PIECE).enumerate() {
            bytes.resize(size_of_val(piece), 0);
            memory.read(number * PIECE * size_of::<T>(), &mut bytes)?;
            for (value, bytes) in piece.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
                *value = T::decode(T::SCALAR.canonical(T::SCALAR.read(bytes)));
            }
        }
        Ok(())
    }
}

impl Setup {
    /// Prepares for one-shot calls, on CUDA or the CPU. `init` is not used. A model of two or three dimensions needs a
    /// shape; without one, each call can have its own length. A forced plan has the layout `arrays`.
    pub fn one_shot(self) -> Result<OneShot, Error> {
        if self.has_state() {
            return Err(Error::Input(
                "a one-shot call takes its kinds and fields from each call, not from a map or a load"
                    .to_owned(),
            ));
        }
        let device = self.open_device(&mut Vec::new())?.1;
        let device = device
            .ok_or_else(|| Error::Device("a one-shot call needs the device `cuda` or `cpu`".to_owned()))?;
        let is_flat = self.shape.is_none() && self.model.dimensions().is_none_or(|axes| axes == 1);
        let one_shot = OneShot { setup: self, device, is_flat, compiled: None, calls: 0, is_ready: false };
        one_shot.setup.plan.map_or(Ok(()), |plan| one_shot.problem().check(plan.0))?;
        Ok(one_shot)
    }
}

impl OneShot {
    /// `kinds` holds each element's variant number. If the model changes a kind, so does the call.
    pub fn call<'a>(&'a mut self, kinds: &'a mut [u8]) -> Call<'a> {
        Call { one_shot: self, kinds, fields: Vec::new() }
    }

    /// The plans that can be forced.
    pub fn plans(&self) -> Vec<Plan> {
        self.problem().legal_plans().into_iter().map(Plan).collect()
    }

    /// The plan of the last call.
    pub fn plan(&self) -> Option<Plan> {
        self.compiled.as_ref().map(Compiled::plan)
    }

    fn problem(&self) -> Problem {
        Problem { is_one_shot: true, ..self.setup.problem(self.device.target()) }
    }

    /// Compiles and allocates, unless the last call has left what this one needs.
    fn prepare(&mut self, kinds: &[u8], has_same_shape: bool) -> manykind_runtime::Result<&mut Compiled> {
        let (problem, setup) = (self.problem(), &self.setup);
        let (inputs, census) = (|| setup.inputs.clone(), || Census::of(kinds, problem.model.kinds.len()));
        let is_indexed_alike = |compiled: &Compiled| {
            let blueprint = &compiled.engine.code().blueprint;
            has_same_shape || Blueprint::new(&problem, blueprint.plan).index == blueprint.index
        };
        let compiled = match (self.compiled.take().filter(is_indexed_alike), setup.plan) {
            (Some(compiled), _) if has_same_shape && self.is_ready => compiled,
            (Some(mut compiled), _) => compiled.engine.reshape(inputs(), census()).map(|()| compiled)?,
            (None, Some(Plan(plan))) => {
                let engine =
                    Engine::empty(self.device.clone(), Blueprint::new(&problem, plan), inputs(), census())?;
                Compiled { engine, planner: None }
            }
            (None, None) => {
                let engine = Planner::start_empty(self.device.clone(), &problem, inputs(), census())?;
                Compiled { engine, planner: Some(setup.planner(&self.device)) }
            }
        };
        Ok(self.compiled.insert(compiled))
    }
}

impl<'a> Call<'a> {
    /// Gives a field its array: a row for every element, in the order of the kinds, even if the field is private.
    /// Every field that the model reads or writes needs one.
    pub fn field<T: Number>(mut self, name: &'a str, values: &'a mut [T]) -> Self {
        self.fields.push((name, Box::new(values)));
        self
    }

    /// Runs every phase once, and leaves the results in the arrays. After a fault, they are as they were.
    /// `step` in the model counts the calls that have succeeded.
    pub fn run(self) -> Result<(), Error> {
        let Self { one_shot, kinds, fields } = self;
        let problem = one_shot.problem();
        let mut arrays: Vec<(FieldId, Box<dyn Values>)> = vec![(FieldId::KIND, Box::new(kinds))];
        for (name, values) in fields {
            arrays.push((one_shot.setup.model.field_id(name)?, values));
        }
        let elements = arrays[0].1.bytes().len();
        check_arrays(&problem, &arrays, elements)?;
        let earlier_shape = one_shot.setup.inputs.shape.clone();
        if one_shot.is_flat && elements == 0 {
            return Ok(());
        } else if one_shot.is_flat {
            one_shot.setup.shape = Some(vec![elements]);
        }
        one_shot.setup.check()?;
        let shape = &one_shot.setup.inputs.shape;
        if one_shot.setup.inputs.elements() != elements {
            return Err(Error::Input(format!("{elements} kinds do not fill the shape {shape:?}")));
        }

        let (step, has_same_shape) = (one_shot.calls, *shape == earlier_shape);
        let outcome = one_shot.prepare(arrays[0].1.bytes(), has_same_shape).and_then(|compiled| {
            arrays
                .iter()
                .try_for_each(|(field, values)| compiled.engine.array(*field).write(0, values.bytes()))?;
            compiled.step(step, 1)?;
            let mut written = arrays.iter_mut().filter(|array| touches(&problem, array.0).1);
            written.try_for_each(|(field, values)| values.fill(compiled.engine.array(*field)))
        });
        one_shot.is_ready = outcome.is_ok();
        one_shot.calls += u64::from(outcome.is_ok());
        outcome.map_err(one_shot.setup.describer())
    }
}

/// Whether the model reads a field, and whether it writes it.
fn touches(problem: &Problem, field: FieldId) -> (bool, bool) {
    let (mut effects, is_part) =
        (problem.program.effects.iter().flatten(), |slot: &Slot| slot.field == field);
    let is_written = effects.clone().any(|effects| effects.writes.iter().any(is_part));
    (
        effects
            .any(|effects| effects.reads.iter().any(is_part) || effects.reads_from_others.contains(&field)),
        is_written,
    )
}

fn check_arrays(
    problem: &Problem,
    arrays: &[(FieldId, Box<dyn Values + '_>)],
    elements: usize,
) -> Result<(), Error> {
    for field in problem.model.field_ids() {
        let (leaf, mut given) =
            (&problem.model.field(field).leaf, arrays.iter().filter(|array| array.0 == field));
        let (name, ty, wanted) = (&leaf.name, leaf.ty, elements * leaf.components());
        let problem = match (given.next().map(|array| &array.1), given.next()) {
            (_, Some(_)) => "is given twice".to_owned(),
            (None, _) if touches(problem, field) == (false, false) => continue,
            (None, _) => "has no array, and the model uses it".to_owned(),
            (Some(values), _) if values.scalar() != ty => {
                format!("is `{ty}`, but was given `{}`", values.scalar())
            }
            (Some(values), _) if values.bytes().len() != wanted * ty.size() => {
                format!(
                    "takes {wanted} values for {elements} elements, but was given {}",
                    values.bytes().len() / ty.size()
                )
            }
            (Some(values), _) => match (leaf.variants.as_ref(), values.bytes()) {
                (Some(variants), bytes)
                    if let Some(&most) = bytes.iter().max()
                        && usize::from(most) >= variants.len() =>
                {
                    format!("holds {most}, but its variants are 0 to {}", variants.len() - 1)
                }
                _ => continue,
            },
        };
        return Err(Error::Input(format!("`{name}` {problem}")));
    }
    Ok(())
}
