//! Writes a model top down, asking at each point for code of the type that is needed there.
//!
//! Three rules keep the result valid and worth running:
//! - An expression changes nothing and cannot fault. Statements do both, each on its own line.
//! - While a variable is borrowed, [`scope`] withholds whatever the borrow checker would refuse.
//! - A value that nothing has read is mixed into a stored field before its scope ends ([`sink`]).

mod borrow;
mod branch;
mod call;
mod chain;
mod closure;
mod constant;
mod expression;
mod fault;
mod features;
mod generic;
mod grid;
mod item;
mod literal;
mod loops;
mod operation;
mod pattern;
mod phase;
mod roles;
mod scope;
mod sink;
mod slice;
mod statement;
mod template;
mod text;
mod totals;
mod types;
mod universe;

use crate::Case;
use crate::dice::Dice;
use call::Helper;
use features::{Feature, Features};
use roles::Roles;
use scope::{Frame, Variable};
use universe::Universe;

/// The case for `seed`: the same on every machine.
///
/// Each seed uses its own subset of the language, because a bug that needs one construct many
/// times is seldom found by programs that use everything once.
pub fn generate(seed: u64) -> Case {
    let dice = Dice::new(seed);
    let features = Features::choose(&dice, seed);
    let shape = grid::shape(&dice);
    // Without `init`, the first steps mostly compute with zeros.
    let steps = dice.within(if features.has(Feature::Init) { 1..=4 } else { 3..=5 }) as u64;
    let mut universe = Universe::choose(&dice, &features);
    if seed % 8 == 7 {
        universe.add_long_array(&dice);
    }
    let roles = Roles::choose(&dice, &features, &universe, shape.len());
    let labels = grid::labels(&dice, shape.iter().product(), roles.labels);

    let mut generator = Generator {
        visits: labels.len() * steps as usize,
        faults_due: if features.has(Feature::Faults) { dice.within(1..=2) } else { 0 },
        dice,
        features,
        universe,
        roles,
        constants: Vec::new(),
        helpers: Vec::new(),
        frame: Frame::default(),
        names: 0,
        lines: Vec::new(),
        support: Vec::new(),
    };
    generator.write_model(&shape, steps);
    let source = text::indented(generator.lines.iter().chain(&generator.support));
    Case { source, shape, labels, steps, seed }
}

struct Generator {
    dice: Dice,
    features: Features,
    universe: Universe,
    roles: Roles,
    /// Elements times steps. It bounds how rare a fault can be and still happen.
    visits: usize,
    faults_due: usize,
    constants: Vec<Variable>,
    /// The functions written so far. Only these can be called, so nothing recurses.
    helpers: Vec<Helper>,
    /// The function being written.
    frame: Frame,
    names: usize,
    lines: Vec<String>,
    /// One-line functions that a body turned out to need. They go last.
    support: Vec<String>,
}

/// A way to write something: its weight, the feature it belongs to, and the code that tries it.
type Rule<F> = (usize, Feature, F);

impl Generator {
    fn write_model(&mut self, shape: &[usize], steps: u64) {
        self.line("use manykind::prelude::*;");
        self.line("");
        self.write_defaults(shape, steps);
        self.write_types();
        self.write_constants();
        self.write_static();
        self.write_role_types();
        self.write_helpers();
        self.write_init();
        self.write_phases();
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// True `percent` of the time if the model has the feature, and otherwise false.
    fn sometimes(&self, feature: Feature, percent: usize) -> bool {
        self.has(feature) && self.dice.percent(percent)
    }

    /// One of the rules whose features the model has.
    fn rule<F: Copy>(&self, rules: &[Rule<F>]) -> Option<F> {
        let allowed = rules.iter().filter(|(_, feature, _)| self.has(*feature));
        self.dice.weighted(allowed.map(|&(weight, _, rule)| (weight, rule)))
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn need(&mut self, function: String) {
        if !self.support.contains(&function) {
            self.support.push(function);
        }
    }
}
