//! What a slab must have of its neighbours, worked backwards from the end of a step.

use std::collections::BTreeSet;

use super::reach::{Depth, reach};
use crate::{Edge, FieldId, Model, Program};

/// How far each function of a program reads, on a grid of a given number of rows.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// For each phase and kind. `None` if it may read any row, and so needs the whole of those fields.
    pub reaches: Vec<Vec<Option<Depth>>>,
}

/// What it takes to go some steps without an exchange.
#[derive(Clone, Debug)]
pub struct Halo {
    pub depth: Depth,
    /// Those that must be exchanged afterwards.
    pub fields: BTreeSet<FieldId>,
    /// For each phase and kind, how much of the halo it must compute in the first step.
    pub computed: Vec<Vec<Depth>>,
}

impl Footprint {
    pub fn new(model: &Model, program: &Program, rows: usize) -> Self {
        let within = |function| reach(model, function).filter(|own| own.up.max(own.down) <= rows);
        let mut footprint =
            Self { reaches: program.phases.iter().map(|kinds| kinds.iter().map(within).collect()).collect() };
        if !footprint.halo(model, program, 1).fits(model, rows) {
            footprint
                .reaches
                .iter_mut()
                .flatten()
                .for_each(|own| *own = own.filter(|&own| own == Depth::NONE));
        }
        footprint
    }

    /// The fields of which a phase needs every row.
    pub fn gathered(&self, program: &Program, phase: usize) -> BTreeSet<FieldId> {
        let kinds = program.effects[phase].iter().zip(&self.reaches[phase]).filter(|own| own.1.is_none());
        kinds.flat_map(|(effects, _)| effects.reads_from_others.iter().copied()).collect()
    }

    pub fn halo(&self, model: &Model, program: &Program, steps: u64) -> Halo {
        let (mut needed, mut computed) = (vec![Depth::NONE; model.fields.len()], Vec::new());
        let mut deepest = Depth::NONE;
        for _ in 0..steps {
            computed.clear();
            for (kinds, reaches) in program.effects.iter().zip(&self.reaches).rev() {
                let depths = Vec::from_iter(kinds.iter().map(|effects| {
                    effects.writes.iter().map(|slot| needed[slot.field.index()]).fold(Depth::NONE, Depth::max)
                }));
                for ((effects, &depth), reach) in kinds.iter().zip(&depths).zip(reaches) {
                    let own = effects.reads.iter().map(|slot| slot.field).chain([FieldId::KIND]);
                    let far = depth + reach.unwrap_or_default();
                    let others = effects.reads_from_others.iter().filter(|_| reach.is_some());
                    for (field, depth) in
                        own.map(|field| (field, depth)).chain(others.map(|&field| (field, far)))
                    {
                        needed[field.index()] = needed[field.index()].max(depth);
                    }
                    // Even where only `inside` looks, the slab must not seem to end while the grid goes on.
                    deepest = deepest.max(far);
                }
                computed.insert(0, depths);
            }
        }
        let written = program.effects.iter().flatten().flat_map(|own| &own.writes).map(|slot| slot.field);
        let fields = written.filter(|field| needed[field.index()] != Depth::NONE).collect();
        Halo { depth: deepest, fields: Halo::with_kinds(model, program, fields), computed }
    }
}

impl Halo {
    /// A slab can go round a wrapped axis at most once each way.
    pub fn fits(&self, model: &Model, rows: usize) -> bool {
        model.edge(0) == Edge::Clamp || self.depth.up.max(self.depth.down) <= rows
    }

    /// Where kinds change, a kind and its payload only make sense together.
    pub fn with_kinds(model: &Model, program: &Program, mut fields: BTreeSet<FieldId>) -> BTreeSet<FieldId> {
        let is_of_kind = |&field: &FieldId| field == FieldId::KIND || model.field(field).owner.is_some();
        if program.kind_changer().is_some() && fields.iter().any(is_of_kind) {
            fields.extend(model.field_ids().filter(is_of_kind));
        }
        fields
    }
}
