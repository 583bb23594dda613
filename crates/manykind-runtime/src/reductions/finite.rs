//! Looks on the device for the first float that is not finite.

use std::collections::BTreeMap;

use manykind_codegen::{FAULT_BITS, Reduction};
use manykind_ir::{FieldId, Slot};

use super::NotFinite;
use super::sweep::{Listed, Sweep};
use crate::device::Memory;
use crate::view::StridedView;
use crate::{Engine, Result};

const RECORD_WORDS: usize = 3;
/// In the order in which `record_not_finite` numbers them.
const VALUES: [f64; 3] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// A sweep over the grid or one pool, and what it has found.
pub struct Scan {
    pub sweep: Sweep,
    pub record: Box<dyn Memory>,
    pool: Option<usize>,
}

#[derive(Default)]
pub struct Check {
    /// In order. A view's label is a place in this.
    slots: Vec<Slot>,
    pub scans: Vec<Scan>,
}

/// A sweep over the grid, and one over each pool, for slots with their labels. Each lists the kinds first.
pub fn float_sweeps(
    engine: &Engine,
    reduction: Reduction,
    slots: impl Iterator<Item = (u64, Slot)>,
) -> BTreeMap<Option<usize>, Sweep> {
    let (config, stats) = (&engine.code().config, engine.stats());
    // Kinds overlay the same addresses, and each address is read once.
    let mut places: BTreeMap<StridedView, Vec<Listed>> = BTreeMap::new();
    for (label, slot) in slots {
        for view in engine.own_views(slot) {
            places
                .entry(StridedView { only: None, ..view })
                .or_default()
                .push(Listed { label, ..view.into() });
        }
    }
    let (tags, mut sweeps) = (StridedView::of_tags(config, stats), BTreeMap::new());
    for (place, mut overlaid) in places {
        let sweep = sweeps.entry(place.pool).or_insert_with(|| Sweep::over(reduction, tags.into()));
        (overlaid[0].overlaid, sweep.positions) = (overlaid.len() - 1, place.first..place.positions);
        sweep.views.extend(overlaid);
    }
    sweeps
}

impl Check {
    pub fn new(engine: &Engine, slots: Vec<Slot>) -> Result<Self> {
        let sweeps = float_sweeps(engine, Reduction::Scan, (0..).zip(slots.iter().copied()));
        let scan =
            |(pool, sweep)| Ok(Scan { sweep, pool, record: engine.device.allocate(8 * RECORD_WORDS, 0xff)? });
        Ok(Self { scans: sweeps.into_iter().map(scan).collect::<Result<_>>()?, slots })
    }

    pub fn finding(&self, engine: &Engine) -> Result<Option<NotFinite>> {
        let mut findings = Vec::new();
        for Scan { record, pool, .. } in &self.scans {
            let mut words = [0u64; RECORD_WORDS];
            record.read(0, bytemuck::cast_slice_mut(&mut words))?;
            let [steps_done, found, kind] = words;
            if steps_done == u64::MAX {
                continue;
            }
            let below = |word: u64| (word % (1 << FAULT_BITS)) as usize;
            let (mut element, label) = ((found >> FAULT_BITS) as usize, below(found));
            if let Some(pool) = *pool {
                let map = engine.read(FieldId::KIND)?;
                let mut members = (0..map.len()).filter(|&at| usize::from(map.bytes()[at]) == pool);
                element = members.nth(element).unwrap_or_default();
            }
            let (slot, kind, value) = (self.slots[label / 4], pool.unwrap_or(below(kind)), VALUES[label % 4]);
            findings.push(NotFinite { steps_done, element, slot, kind, value });
        }
        Ok(findings.into_iter().min_by_key(NotFinite::order))
    }
}
