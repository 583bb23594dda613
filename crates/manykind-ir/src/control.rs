//! Control functions, and their places among the phases of a step.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::{Effects, Function, Global, Leaf, Model};

/// It runs once a step, and may change the parameters and the totals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    pub name: String,
    /// `Flow::Stop` is the fault [`Model::stop`], which comes after all else that it does.
    pub function: Function,
    pub optimised: Function,
    pub phases_before: usize,
}

/// A function that a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Phase(usize),
    Control(usize),
}

impl Model {
    /// In the order in which a step runs them.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::from_iter((0..self.phases.len()).map(Part::Phase));
        for (number, control) in self.controls.iter().enumerate() {
            parts.insert(control.phases_before + number, Part::Control(number));
        }
        parts
    }

    pub fn part_name(&self, part: Part) -> &str {
        match part {
            Part::Phase(phase) => &self.phases[phase].name,
            Part::Control(control) => &self.controls[control].name,
        }
    }

    /// The phases that follow this many control functions, and come before the next.
    pub fn phases_after(&self, controls: usize) -> Range<usize> {
        let start = controls.checked_sub(1).map_or(0, |last| self.controls[last].phases_before);
        start..self.controls.get(controls).map_or(self.phases.len(), |next| next.phases_before)
    }

    /// Those of [`crate::Inputs::settings`] that control functions change.
    pub fn changing(&self) -> BTreeSet<usize> {
        let updates = self.controls.iter().flat_map(|control| Effects::of(&control.optimised).updates);
        updates
            .filter_map(|own| if let Global::Setting(number) = own { Some(number) } else { None })
            .collect()
    }

    /// The leaf of one of [`crate::Inputs::settings`].
    pub fn setting(&self, number: usize) -> &Leaf {
        match number.checked_sub(self.params.len()) {
            Some(column) => &self.columns[column].leaf,
            None => &self.params[number].leaf,
        }
    }
}
