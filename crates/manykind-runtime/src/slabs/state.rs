//! Measures, reads and writes slabs as one state.

use std::num::NonZeroU64;

use manykind_ir::{Array, FieldId, Inputs, Slot, TotalId};

use super::Slabs;
use super::failure::{Failure, agreed, merged};
use super::parts::{kinds_for, read_own};
use crate::{NotFiniteCount, Query, Result, Sample, State};

fn nothing((): (), (): ()) {}

impl State for Slabs {
    fn inputs(&self) -> &Inputs {
        &self.division.inputs
    }

    fn set_inputs(&mut self, inputs: Inputs) -> Result<()> {
        self.division.inputs = inputs;
        self.constant.clear();
        let mut own = Vec::from_iter(self.blocks.iter().rev().map(|own| self.division.inputs_of(&own.0)));
        self.merged(|engine, _| engine.set_inputs(own.pop().unwrap_or_default()), nothing)
    }

    fn read_total(&self, id: TotalId) -> Result<Vec<u64>> {
        let total = &self.division.problem.model.totals[id.index()];
        let merge = |mut all: Vec<u64>, more: Vec<u64>| {
            total.merge(&mut all, &more);
            total.normalise(&mut all);
            all
        };
        let own = self
            .blocks
            .iter()
            .try_fold(vec![0; total.words()], |all, own| own.1.engine.total(id).map(|more| merge(all, more)));
        merged(&self.division.processes, own.map_err(Failure::of_device), merge)
    }

    fn read_fields(&self, fields: &[FieldId]) -> Result<Vec<Array>> {
        let mut all = vec![Vec::new(); fields.len()];
        let read = self.blocks.iter().try_for_each(|(block, own)| {
            all.iter_mut().zip(read_own(&own.engine, block, fields)?).for_each(|(all, more)| {
                match all.is_empty() {
                    true => *all = more,
                    false => {
                        all.reserve_exact(more.len());
                        all.extend(more);
                    }
                }
            });
            Ok(())
        });
        agreed(&self.division.processes, read.map_err(Failure::of_device))?;
        let model = &self.division.problem.model;
        Ok(fields
            .iter()
            .zip(all)
            .map(|(&field, bytes)| Array::from_flat_bytes(model.field(field).leaf.ty, bytes))
            .collect())
    }

    fn write_field(&mut self, field: FieldId, values: &Array) -> Result<()> {
        let (model, mut rest) = (self.division.problem.model.clone(), values.bytes());
        self.merged(
            |engine, block| {
                engine.write_field(
                    field,
                    &block.take_values(&model, field, &kinds_for(engine, &[field])?, &mut rest),
                )
            },
            nothing,
        )?;
        self.refresh([field].into())
    }

    fn measure(&mut self, query: &Query, now: u64) -> Result<Sample> {
        let merge = |mut all: Vec<u64>, more: Vec<u64>| {
            query.merge(&mut all, &more);
            all
        };
        Ok(query.sample(now, &self.merged(|engine, _| engine.row(query, now), merge)?))
    }

    fn watch(&mut self, query: Query, every: NonZeroU64) -> Result<()> {
        self.query = Some(query.clone());
        self.merged(|engine, _| engine.watch(query.clone(), every), nothing)
    }

    fn take_samples(&mut self) -> Vec<Sample> {
        std::mem::take(&mut self.samples)
    }

    fn require_finite(&mut self, slots: Vec<Slot>, now: u64) -> Result<()> {
        let outcome = self.merged(|engine, _| engine.require_finite(slots.clone(), now), nothing);
        // Some blocks may have passed, but none is to check what has failed.
        outcome.or_else(|cause| {
            self.merged(|engine, _| engine.require_finite(Vec::new(), now), nothing).and(Err(cause))
        })
    }

    fn change(&mut self, field: FieldId, keeps_copy: bool) -> Result<f64> {
        self.merged(|engine, _| engine.change(field, keeps_copy), f64::max)
    }

    fn count_not_finite(&mut self, fields: &[FieldId]) -> Result<Vec<NotFiniteCount>> {
        let add = |all: Vec<NotFiniteCount>, more: Vec<_>| {
            all.into_iter().zip(more).map(|(all, more)| all.and(more)).collect()
        };
        self.merged(|engine, _| engine.count_not_finite(fields), add)
    }

    fn checksum(&mut self, fields: &[FieldId]) -> Result<u64> {
        // An odd factor for each block keeps a value that moves from one to another from cancelling.
        self.merged(
            |engine, block| Ok(engine.checksum(fields)?.wrapping_mul(2 * block.own.start as u64 + 1)),
            u64::wrapping_add,
        )
    }
}
