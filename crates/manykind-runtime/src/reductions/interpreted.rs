//! The same reductions for the interpreter, whose state is on the host.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroU64;
use std::sync::Arc;

use manykind_ir::{Array, FieldId, Inputs, Interpreter, Model, Slot, TotalId};

use super::query::{Query, Reducer, Subject};
use super::{NotFinite, NotFiniteCount, Sample, State, tally};
use crate::{Error, Result};

pub struct Interpreted {
    model: Arc<Model>,
    interpreter: Interpreter,
    inputs: Inputs,
    watched: Option<(Query, NonZeroU64)>,
    samples: Vec<Sample>,
    checked: Vec<Slot>,
    earlier: HashMap<Slot, Vec<Option<u64>>>,
}

impl Interpreted {
    pub fn new(model: Arc<Model>, interpreter: Interpreter, inputs: Inputs) -> Self {
        let (samples, checked, earlier) = Default::default();
        Self { model, interpreter, inputs, watched: None, samples, checked, earlier }
    }

    /// As [`crate::Engine::step_watched`].
    pub fn step(&mut self, first: u64, steps: u64) -> Result<()> {
        for step in first..first.saturating_add(steps) {
            let outcome = match self.interpreter.step(&mut self.inputs, step) {
                Err(fault) if Some(fault.site) != self.model.stop => return Err(Error::Fault(fault)),
                outcome => outcome.map_err(Error::Fault),
            };
            if let Some((query, _)) = self.watched.as_ref().filter(|watched| (step + 1) % watched.1 == 0) {
                self.samples.push(self.sample(query, step + 1));
            }
            self.check(&self.checked, step + 1).and(outcome)?;
        }
        Ok(())
    }

    /// For each element, its bits if it has the slot.
    fn values(&self, slot: Slot) -> Vec<Option<u64>> {
        let (about, values) = (self.model.field(slot.field), self.interpreter.read(slot.field));
        let mut indices = (slot.component as usize..).step_by(about.leaf.components());
        let value =
            |&kind: &u8| about.belongs_to(kind.into()).then(|| values.bits(indices.next().unwrap_or(0)));
        self.interpreter.read(FieldId::KIND).bytes().iter().map(value).collect()
    }

    fn sample(&self, query: &Query, now: u64) -> Sample {
        let mut row = vec![0; query.row_words];
        for (&(subject, reducer), &column) in &query.reducers {
            let slot = match subject {
                Subject::Slot(slot) => slot,
                Subject::Parameter(number, component) => {
                    row[column + 1] = self.inputs.setting(number).bits(component);
                    continue;
                }
                Subject::Total(id, index) => {
                    let width = self.model.totals[id.index()].width();
                    let words = self.interpreter.totals[id.index()][index * width..][..width].iter();
                    row[column..].chunks_mut(2).zip(words).for_each(|(pair, &word)| pair[1] = word);
                    continue;
                }
            };
            let (ty, values, words) = (self.model.slot_type(slot), self.values(slot), &mut row[column..]);
            let present = values.iter().flatten();
            match reducer {
                Reducer::Probe(at) => {
                    words[..2].copy_from_slice(&values[at].map_or([0, 0], |bits| [1, bits]))
                }
                Reducer::Words => {}
                Reducer::Tally => present.for_each(|&bits| tally::add(words, ty, bits)),
                Reducer::Counts(width) => {
                    present.filter(|&&bits| bits < width as u64).for_each(|&bits| words[bits as usize] += 1);
                }
            }
        }
        query.sample(now, &row)
    }

    fn check(&self, slots: &[Slot], steps_done: u64) -> Result<()> {
        let first_of = |&slot: &Slot| {
            let (ty, values) = (self.model.slot_type(slot), self.values(slot));
            let mut floats =
                values.iter().enumerate().filter_map(|(at, bits)| Some((at, ty.float((*bits)?))));
            let (element, value) = floats.find(|(_, value)| !value.is_finite())?;
            let kind = self.interpreter.read(FieldId::KIND).bytes()[element].into();
            Some(NotFinite { steps_done, element, slot, kind, value })
        };
        let first = slots.iter().filter_map(first_of).min_by_key(NotFinite::order);
        first.map_or(Ok(()), |found| Err(Error::NotFinite(found)))
    }
}

impl State for Interpreted {
    fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    fn set_inputs(&mut self, inputs: Inputs) -> Result<()> {
        self.inputs = inputs;
        Ok(())
    }

    fn read_total(&self, id: TotalId) -> Result<Vec<u64>> {
        let mut words = self.interpreter.totals[id.index()].clone();
        self.model.totals[id.index()].normalise(&mut words);
        Ok(words)
    }

    fn read_fields(&self, fields: &[FieldId]) -> Result<Vec<Array>> {
        Ok(fields.iter().map(|&field| self.interpreter.read(field)).collect())
    }

    fn write_field(&mut self, field: FieldId, values: &Array) -> Result<()> {
        self.interpreter.write(field, values);
        Ok(())
    }

    fn measure(&mut self, query: &Query, now: u64) -> Result<Sample> {
        Ok(self.sample(query, now))
    }

    fn watch(&mut self, query: Query, every: NonZeroU64) -> Result<()> {
        self.watched = (query.row_words > 0).then_some((query, every));
        Ok(())
    }

    fn take_samples(&mut self) -> Vec<Sample> {
        std::mem::take(&mut self.samples)
    }

    fn require_finite(&mut self, slots: Vec<Slot>, now: u64) -> Result<()> {
        self.check(&slots, now).map(|()| self.checked = slots)
    }

    fn count_not_finite(&mut self, fields: &[FieldId]) -> Result<Vec<NotFiniteCount>> {
        Ok(self.read_fields(fields)?.iter().map(NotFiniteCount::of).collect())
    }

    fn checksum(&mut self, fields: &[FieldId]) -> Result<u64> {
        Ok(BuildHasherDefault::<DefaultHasher>::default().hash_one(self.read_fields(fields)?))
    }

    fn change(&mut self, field: FieldId, keeps_copy: bool) -> Result<f64> {
        let mut most = 0f64;
        for slot in self.model.slots(field) {
            let (ty, values) = (self.model.slot_type(slot), self.values(slot));
            let earlier = self.earlier.entry(slot).or_insert_with(|| vec![None; values.len()]);
            for pair in values.iter().copied().zip(earlier.iter().copied()) {
                let change = match pair {
                    (None, None) => 0.0,
                    (Some(now), Some(then)) if !ty.is_float() => (ty.integer(now) - ty.integer(then)) as f64,
                    // The interpreter hands out every NaN with the same bits.
                    (Some(now), Some(then)) if now == then => 0.0,
                    (Some(now), Some(then)) => ty.float(now) - ty.float(then),
                    _ => f64::INFINITY,
                };
                most = most.max(if change.is_nan() { f64::INFINITY } else { change.abs() });
            }
            if keeps_copy {
                *earlier = values;
            }
        }
        Ok(most)
    }
}
