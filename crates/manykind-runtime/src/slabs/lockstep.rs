//! A step that pauses wherever a part of it needs a total, or a field, of the whole grid.
//!
//! Between such parts, a total is what all blocks hold together. For one of them, each block is given the whole of it.

use std::collections::BTreeSet;

use manykind_ir::{Effects, FieldId, Footprint, Function, Global, Memory, Model, Op, Part, Program, TotalId};
use manykind_plan::Buffer;

use super::Slabs;
use super::parts::read_own;
use crate::{Planned, Result};

pub struct Pause {
    part: Part,
    next: Option<Part>,
    totals: BTreeSet<TotalId>,
    fields: BTreeSet<FieldId>,
}

/// Every control function has one, since only one process may count what it adds, and any may end the run.
pub fn pauses(model: &Model, program: &Program, footprint: &Footprint) -> Vec<Pause> {
    let read = |function: &Function| {
        let loads = function.computed().into_iter();
        Vec::from_iter(loads.filter_map(|inst| {
            if let Op::Load(Memory::Total(id) | Memory::IsSome(id)) = inst.op { Some(id) } else { None }
        }))
    };
    let changed = |own| if let Global::Total(id) | Global::Empty(id) = own { Some(id) } else { None };
    let parts = model.parts();
    let pause = |(place, &part): (usize, &Part)| {
        let (totals, fields): (BTreeSet<_>, _) = match part {
            Part::Phase(phase) => {
                (program.phases[phase].iter().flat_map(read).collect(), footprint.gathered(program, phase))
            }
            Part::Control(control) => {
                let function = &program.controls[control];
                (
                    Effects::of(function)
                        .updates
                        .into_iter()
                        .filter_map(changed)
                        .chain(read(function))
                        .collect(),
                    BTreeSet::new(),
                )
            }
        };
        let is_needed = matches!(part, Part::Control(_)) || !totals.is_empty() || !fields.is_empty();
        is_needed.then(|| Pause { part, next: parts.get(place + 1).copied(), totals, fields })
    };
    parts.iter().enumerate().filter_map(pause).collect()
}

impl Slabs {
    /// The outer error is of the messages. After the inner one, it has still taken part in all of those.
    pub(super) fn step_in_lockstep(&mut self, step: u64, end: u64) -> Result<Result<bool>> {
        let Self { division, blocks, all_blocks, constant, .. } = self;
        let (processes, model) = (&division.processes, &division.problem.model);
        let (block, Planned { engine, planner }) = &mut blocks[0];
        let mut outcome =
            planner.as_mut().map_or(Ok(false), |planner| planner.look_if_due(engine, step, end));
        for Pause { part, next, totals, fields } in &division.pauses {
            keep(&mut outcome, engine.run_before(step, Some(*part)));
            for &field in fields {
                let is_written = |own: &Effects| own.writes.iter().any(|slot| slot.field == field);
                if !division.problem.program.effects.iter().flatten().any(is_written)
                    && !constant.insert(field)
                {
                    continue;
                }
                let own = keep(&mut outcome, read_own(engine, block, &[field]).map(|mut own| own.remove(0)));
                let (leaf, column) = (&model.field(field).leaf, Buffer::Column(division.gathered[&field]));
                for other in all_blocks.iter() {
                    let (received, first) = (
                        processes.broadcast_bytes(other.rank, &own)?,
                        other.elements(other.own.clone()).start,
                    );
                    let offset = first * leaf.components() * leaf.ty.size();
                    keep(
                        &mut outcome,
                        engine.resources.write(column, offset, received.as_ref().unwrap_or(&own)),
                    );
                }
            }
            if totals.is_empty() {
                continue;
            }
            let own =
                keep(&mut outcome, totals.iter().map(|&id| engine.total(id)).collect::<Result<Vec<_>>>());
            let whole = processes.reduce(own, |mut all, more| {
                totals
                    .iter()
                    .zip(&mut all)
                    .zip(more)
                    .for_each(|((id, own), more)| model.totals[id.index()].merge(own, &more));
                all
            })?;
            for (&id, mut words) in totals.iter().zip(whole) {
                model.totals[id.index()].normalise(&mut words);
                keep(&mut outcome, engine.set_total(id, &words));
            }
            keep(&mut outcome, engine.run_before(step, *next));
            for &id in totals.iter().filter(|_| processes.rank() > 0) {
                keep(&mut outcome, engine.set_total(id, &vec![0; model.totals[id.index()].words()]));
            }
        }
        keep(&mut outcome, engine.step_watched(step, 1));
        Ok(outcome)
    }
}

/// Notes the first error, and goes on with an empty value.
fn keep<T: Default>(outcome: &mut Result<bool>, next: Result<T>) -> T {
    next.unwrap_or_else(|cause| {
        if outcome.is_ok() {
            *outcome = Err(cause);
        }
        T::default()
    })
}
