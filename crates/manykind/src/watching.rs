//! Measures a run on its device.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use manykind_ir::{Slot, position};
use manykind_runtime::{Query, Subject};

use crate::parameters::Setting;
use crate::processes::Request;
use crate::{Error, Field, Measure, Model, NotFinite, Sample, Simulation};

impl Field {
    /// The name of each value that an element has of it, in their order: `v`, or `f[0][0]`, `f[0][1]` and so on.
    pub fn components(&self) -> Vec<String> {
        (0..self.axes.iter().product()).map(|component| self.component(component)).collect()
    }

    fn component(&self, component: usize) -> String {
        item_name(&self.name, &self.axes, component)
    }
}

/// The name of the value with this flat index in an array of this shape, such as `f[0][1]`.
pub fn item_name(stem: &str, shape: &[usize], item: usize) -> String {
    position(shape, item).iter().fold(stem.to_owned(), |name, index| format!("{name}[{index}]"))
}

/// The reverse.
fn item(name: &str, stem: &str, shape: &[usize]) -> Result<usize, Error> {
    let indices = name[stem.len()..].split(['[', ']']).filter_map(|index| index.parse::<usize>().ok());
    let item = indices.zip(shape).fold(0, |item, (index, &extent)| item * extent + index.min(extent));
    let (count, show) = (shape.iter().product(), |item| item_name(stem, shape, item));
    Err(Error::Input(match count {
        _ if item < count && show(item) == name => return Ok(item),
        0 => format!("`{stem}` is an empty array"),
        1 => format!("`{name}` names no value: write `{}`", show(0)),
        _ => format!("`{name}` names no value: write one of `{}` to `{}`", show(0), show(count - 1)),
    }))
}

/// Each result has the same bits under every plan and thread count.
impl Simulation {
    /// Measures the state as it is. Each name is one of a field's [`Field::components`], or is written like them for a
    /// parameter or a total.
    pub fn measure(&mut self, measures: &[(&str, Measure)]) -> Result<Sample, Error> {
        let _call = self.call(|| Request::Measure(Request::measures(measures)))?;
        let (query, now) = (self.query(measures)?, self.steps_done());
        if measures.iter().any(|own| own.1 == Measure::Parameter) {
            self.apply_changes()?;
            self.send_inputs()?;
        }
        Ok(self.state_mut()?.measure(&query, now)?)
    }

    /// From now on, [`Simulation::step`] takes these measures whenever the steps done reach a multiple of `every`,
    /// without waiting for the device. They replace any earlier ones.
    pub fn watch(&mut self, measures: &[(&str, Measure)], every: NonZeroU64) -> Result<(), Error> {
        let _call = self.call(|| Request::Watch(Request::measures(measures), every))?;
        let query = self.query(measures)?;
        Ok(self.state_mut()?.watch(query, every)?)
    }

    /// What has been sampled since the last call, the oldest first. Samples from before a fault are kept.
    pub fn take_samples(&mut self) -> Vec<Sample> {
        self.runner.state_mut().take_samples()
    }

    /// Checks the floats among these fields now and, if they pass, after every step. NaN or infinity then stops the
    /// run with [`Error::NotFinite`]. They replace any earlier ones.
    pub fn require_finite(&mut self, fields: &[&str]) -> Result<(), Error> {
        let _call = self.call(|| Request::RequireFinite(Request::names(fields)))?;
        let (model, now) = (self.model().clone(), self.steps_done());
        let fields = BTreeSet::from_iter(model.field_ids(fields)?);
        let slots = fields.into_iter().flat_map(|field| model.ir().slots(field));
        let slots = slots.filter(|&slot| model.ir().slot_type(slot).is_float()).collect();
        match self.state_mut()?.require_finite(slots, now) {
            Err(manykind_runtime::Error::NotFinite(found)) => {
                Err(model.not_finite(found, self.shape(), None))
            }
            outcome => Ok(outcome?),
        }
    }

    /// The greatest change of any value of the field since the last call for it, which kept a copy on the device.
    ///
    /// It is infinite if a value has become NaN or has ceased to be, or if an element has gained or lost the field, as
    /// all have at first.
    pub fn change(&mut self, field: &str) -> Result<f64, Error> {
        self.compare(field, true)
    }

    /// As [`Simulation::change`], but the copy stays as it is.
    pub fn change_so_far(&mut self, field: &str) -> Result<f64, Error> {
        self.compare(field, false)
    }

    pub(crate) fn compare(&mut self, field: &str, keeps_copy: bool) -> Result<f64, Error> {
        let _call = self.call(|| Request::Compare(field.to_owned(), keeps_copy))?;
        let field = self.model().field_id(field)?;
        Ok(self.state_mut()?.change(field, keeps_copy)?)
    }

    /// A number that changes whenever a value of these fields does. Only those of one simulation can be compared.
    #[doc(hidden)]
    pub fn checksum(&mut self, fields: &[&str]) -> Result<u64, Error> {
        let _call = self.call(|| Request::Checksum(Request::names(fields)))?;
        let fields = self.model().field_ids(fields)?;
        Ok(self.state_mut()?.checksum(&fields)?)
    }

    fn query(&self, measures: &[(&str, Measure)]) -> Result<Query, Error> {
        let (model, elements) = (self.model(), self.shape().iter().product());
        let resolve = |&(name, measure): &(&str, Measure)| {
            let stem = name.split('[').next().unwrap_or(name);
            let slot = match measure {
                Measure::Parameter => {
                    let (setting, ir) = (Setting::find(model.ir(), stem)?, model.ir());
                    let refusal = || Error::Input(format!("cannot measure `{name}`: it is in a table"));
                    let axes = &ir.params.get(setting.0).ok_or_else(refusal)?.leaf.axes;
                    return Ok((Subject::Parameter(setting.0, item(name, stem, axes)?), measure));
                }
                Measure::Total => {
                    let id = model.total_id(stem)?;
                    return Ok((
                        Subject::Total(id, item(name, stem, &model.ir().totals[id.index()].shape())?),
                        measure,
                    ));
                }
                _ => {
                    let field = model.field_id(stem)?;
                    Slot { field, component: item(name, stem, &model.ir().field(field).leaf.axes)? as u32 }
                }
            };
            let variants = model.ir().field(slot.field).leaf.variants.as_ref().map(Vec::len);
            let problem = match (measure, variants) {
                (Measure::At(element), _) if element >= elements => {
                    format!("the grid's {elements} elements do not include number {element}")
                }
                (Measure::Count(_), None) => "it is not an enum, so it has no variants to count".to_owned(),
                (Measure::Count(variant), Some(count)) if variant >= count => {
                    format!("its {count} variants do not include number {variant}")
                }
                _ => return Ok((Subject::Slot(slot), measure)),
            };
            Err(Error::Input(format!("cannot measure `{name}`: {problem}")))
        };
        Ok(Query::new(model.ir().clone(), &measures.iter().map(resolve).collect::<Result<Vec<_>, _>>()?))
    }
}

impl Model {
    /// `step` is the one that gave the value, if any did.
    pub(crate) fn not_finite(
        &self,
        found: manykind_runtime::NotFinite,
        shape: &[usize],
        step: Option<u64>,
    ) -> Error {
        let manykind_runtime::NotFinite { steps_done, element, slot, kind, value } = found;
        let field = self.public_field(slot.field).component(slot.component as usize);
        let when = match step {
            Some(step) => format!("became {value} at step {step}"),
            None => format!("is already {value} before step {steps_done}"),
        };
        let (kind, at) = (self.kinds()[kind].clone(), position(shape, element));
        let rendered = format!("`{field}` {when}, at element {element} {at:?}, of kind `{kind}`");
        Error::NotFinite(Box::new(NotFinite { step, element, kind, field, value, rendered }))
    }
}
