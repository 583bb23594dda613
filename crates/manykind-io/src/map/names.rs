//! Finds the label that stands for a kind, by asking the model's own `init`.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::{Result, bail};
use manykind::{Array, Device, Model, Setup};

/// Labels are tried from 0 to this many past the number of kinds.
const FURTHER_LABELS: usize = 64;
/// The side of the trial grid, whose middle element must be away from the border.
const SIDE: usize = 5;

/// What a label that `init` takes makes of a small grid.
pub struct Outcome {
    label: u32,
    kind: usize,
    fields: BTreeMap<String, Array>,
}

/// If several labels give the same state, it returns the least. `outcomes` is filled when the first name is asked for.
pub fn label_named(model: &Model, name: &str, outcomes: &OnceCell<Vec<Outcome>>) -> Result<u32> {
    let kinds = model.kinds();
    let alike = || kinds.iter().position(|own| own.eq_ignore_ascii_case(name));
    let Some(kind) = kinds.iter().position(|own| own == name).or_else(alike) else {
        bail!("no kind is named `{name}`\n  = help: the kinds are {}", kinds.join(", "));
    };
    let labels = 0..(kinds.len() + FURTHER_LABELS) as u32;
    let outcomes = outcomes.get_or_init(|| labels.filter_map(|label| outcome(model, label)).collect());
    let own = Vec::from_iter(outcomes.iter().filter(|outcome| outcome.kind == kind));
    match own[..] {
        [] => bail!(
            "with its default parameters, the model's `init` makes `{name}` of no label: give the label as a number"
        ),
        [first, ref others @ ..] => match others.iter().find(|other| other.fields != first.fields) {
            Some(other) => bail!(
                "the labels {} and {} both make a `{name}`, but not the same one: give the label as a number",
                first.label,
                other.label
            ),
            None => Ok(first.label),
        },
    }
}

/// The kind that `init` makes of the model's `BACKGROUND`, if no phase changes it.
pub fn empty_kind(model: &Model) -> Option<usize> {
    Some(outcome(model, model.background()?)?.kind).filter(|&kind| model.is_idle(kind))
}

fn outcome(model: &Model, label: u32) -> Option<Outcome> {
    let shape = vec![SIDE; model.dimensions().unwrap_or(1)];
    let labels = Array::new(&shape, &vec![label; shape.iter().product()]).ok()?;
    let simulation = Setup::new(model).device(Device::Reference).map(&labels).ok()?.start().ok()?;
    let fields = simulation.checkpoint().ok()?.fields;
    let kinds = fields.get("kind")?.bytes();
    Some(Outcome { label, kind: kinds[kinds.len() / 2].into(), fields })
}
