//! Phases: code for every element, around a `match` with code for each kind.

use super::Generator;
use super::expression::Typing;
use super::features::{Feature, Features};
use super::scope::{Access, Exit, Holder, Variable};
use super::text::commas;
use super::totals::Reach;
use super::types::{Record, Scalar};
use crate::dice::Dice;

/// Operations and statements for the whole model, to be split between its phases and kinds.
const BUDGET: usize = 300;
const STATEMENTS: usize = 11;

/// The arguments that a phase takes.
#[derive(Clone, Copy)]
pub struct Phase {
    /// Whether it takes the kind by value, `&` or `&mut`.
    holder: Holder,
    takes_shared: bool,
    /// Whether it takes the shared fields by `&`.
    reads_shared: bool,
    pub takes_site: bool,
    takes_parameters: bool,
}

impl Phase {
    /// Picks the arguments of each phase. One phase takes every argument that the model has.
    pub fn choose(dice: &Dice, features: &Features) -> Vec<Self> {
        let count = dice.pick(&[1, 1, 1, 2, 2, 3]);
        let full = dice.below(count);
        let phase = |n| {
            let takes = |feature, chance| features.has(feature) && (n == full || dice.percent(chance));
            let takes_shared = takes(Feature::Shared, 70);
            let only_reads = takes_shared && n != full && dice.percent(35);
            Self {
                holder: if only_reads { Holder::Shared } else { Holder::Unique },
                takes_shared,
                reads_shared: takes_shared
                    && !only_reads
                    && n != full
                    && features.has(Feature::ReadOnlyShared),
                takes_site: takes(Feature::Core, 65),
                takes_parameters: takes(Feature::Parameters, 50),
            }
        };
        (0..count).map(phase).collect()
    }
}

impl Generator {
    pub(super) fn write_phases(&mut self) {
        let phases = self.roles.phases.clone();
        let writers = phases.iter().enumerate().filter(|(_, phase)| phase.holder == Holder::Unique);
        let changer = self.dice.any(writers.map(|(n, _)| n)).filter(|_| self.has(Feature::KindChanges));
        for (n, phase) in phases.into_iter().enumerate() {
            if self.sometimes(Feature::Controls, 30) {
                self.write_control();
            }
            self.line("");
            self.write_phase(n, phase, changer == Some(n));
        }
        if self.sometimes(Feature::Controls, 80) {
            self.write_control();
        }
    }

    /// Gives the next run of statements its share of the budget, and returns how many statements it gets.
    fn allot(&mut self) -> usize {
        let shares = self.roles.phases.len() * (self.roles.kinds.variants.len() + 1);
        self.frame.budget = self.frame.cost + (BUDGET / shares).max(20);
        (STATEMENTS + self.dice.below(shares)) / shares
    }

    fn write_phase(&mut self, position: usize, phase: Phase, changes_kinds: bool) {
        self.begin_function(0, Some(Exit { label: None, value: None }));
        let mut parameters = vec![format!("cell: {}Cell", phase.holder.prefix())];
        parameters
            .extend(phase.takes_shared.then(|| self.shared_parameter(position > 0, phase.reads_shared)));
        parameters.extend(phase.takes_site.then(|| self.site_parameter()));
        parameters.extend(phase.takes_parameters.then(|| self.parameters_parameter()));
        if !self.roles.totals.is_empty() && (position == 0 || self.dice.percent(70)) {
            self.frame.totals = Reach::Phase(position);
            parameters.push("t: &Totals".to_owned());
        }
        self.line(format!("pub fn phase{position}({}) {{", commas(parameters)));

        let has_common_code = phase.takes_shared && !phase.reads_shared && self.dice.percent(75);
        if let Some(idle) = self.roles.idle.filter(|_| has_common_code) {
            let pattern = self.roles.kinds.tag_pattern(&self.roles.kinds.variants[idle]);
            self.line(format!("if let {pattern} = cell {{ return; }}"));
        }
        let (before, after) = self.dice.pick(&[(true, false), (true, true), (false, true)]);
        self.scope(|g| {
            if has_common_code && before {
                g.write_whole_shared();
                g.write_stretch();
            }
            g.write_kind_match(phase.holder, changes_kinds);
            if has_common_code && after {
                g.write_stretch();
            }
        });
        self.line("}");
    }

    /// Puts the shared fields in scope, some of them only to read, and returns the argument.
    fn shared_parameter(&mut self, follows_a_phase: bool, only_reads: bool) -> String {
        for shared in self.roles.shared.clone().iter() {
            for (n, ty) in shared.fields.iter().enumerate() {
                let access = match n {
                    _ if only_reads => Access::Read,
                    0 => Access::Sink,
                    _ if self.dice.percent(85) => Access::Write,
                    _ => Access::Read,
                };
                let field = Variable::given(format!("me.{}", shared.field_name(n)), ty.clone(), access, 5);
                self.declare(Variable { written: follows_a_phase && self.dice.percent(70), ..field });
            }
        }
        format!("me: &{}Shared", if only_reads { "" } else { "mut " })
    }

    /// Now and then, replaces all shared fields but the sink at once.
    fn write_whole_shared(&mut self) {
        if self.frame.has_site && self.sometimes(Feature::Neighbours, 12) {
            let line = self.expand("*me = Shared { a: me.a, ..*at.near($offset) };", Scalar::Usize, 0);
            self.line(line);
        }
    }

    /// A run of statements at the top of a phase or of a kind's arm.
    fn write_stretch(&mut self) {
        let count = self.allot();
        let lacks_variety = !self.has(Feature::Init) && self.dice.percent(60);
        if self.frame.has_site && lacks_variety {
            // Without `init`, nothing else would tell two elements of one kind apart.
            self.absorb(&[("at.index()".to_owned(), Scalar::Usize.into())]);
        }
        if self.dice.percent(50) {
            self.fault();
        }
        self.statements(count.max(1));
        if self.sometimes(Feature::Totals, 50) {
            self.total_statement();
        }
    }

    fn write_kind_match(&mut self, holder: Holder, changes_kinds: bool) {
        let kinds = self.roles.kinds.clone();
        // Sometimes write `ref` explicitly, in place of matching on a reference.
        let is_explicit = self.dice.percent(20);
        self.line(if is_explicit { "match *cell {" } else { "match cell {" });
        let mut waiting: Vec<_> =
            kinds.variants.iter().enumerate().filter(|(n, _)| self.roles.idle != Some(*n)).collect();
        let mut is_exhaustive = self.roles.idle.is_none();
        while !waiting.is_empty() {
            let (_, kind) = waiting.remove(self.dice.below(waiting.len()));
            if !waiting.is_empty() && self.roles.phases.len() > 1 && self.dice.percent(30) {
                is_exhaustive = false;
                continue;
            }
            let twin = waiting.iter().position(|(_, other)| other.fields.first() == kind.fields.first());
            let twin = twin.filter(|_| self.dice.percent(35)).map(|position| waiting.remove(position).1);
            let group: Vec<_> = [Some(kind), twin].into_iter().flatten().collect();
            if self.sometimes(Feature::Guards, 15) {
                self.write_kind_arm(&group[..1], holder, is_explicit, true, changes_kinds);
            }
            self.write_kind_arm(&group, holder, is_explicit, false, changes_kinds);
        }
        if !is_exhaustive {
            self.line("_ => {}");
        }
        self.line("}");
    }

    fn write_kind_arm(
        &mut self,
        group: &[&Record],
        holder: Holder,
        is_explicit: bool,
        guarded: bool,
        changes: bool,
    ) {
        self.enclosed(|g| {
            let pattern = g.kind_pattern(group, holder, is_explicit);
            let guard = if guarded { format!(" if {}", g.condition()) } else { String::new() };
            g.line(format!("{pattern}{guard} => {{"));
            if g.has_sink() {
                g.scope(Self::write_stretch);
            }
            if changes && g.dice.percent(85) {
                g.write_kind_change(group[0]);
            }
            g.line("}");
        });
    }

    /// A pattern for the kinds of `group`, which binds the leading fields that they agree on.
    fn kind_pattern(&mut self, group: &[&Record], holder: Holder, is_explicit: bool) -> String {
        let mode = match holder {
            _ if !is_explicit => "",
            Holder::Unique => "ref mut ",
            _ => "ref ",
        };
        let mut bindings = Vec::new();
        for (n, ty) in group[0].fields.iter().enumerate() {
            if group.iter().any(|kind| kind.fields.get(n) != Some(ty)) {
                break;
            }
            let name = if group[0].named { group[0].field_name(n) } else { self.fresh("v") };
            let mut variable =
                Variable { unread: false, weight: 7, ..Variable::local(&name, ty.clone(), holder) };
            if n == 0 && holder == Holder::Unique {
                variable.access = Access::Sink;
            }
            self.declare(variable);
            bindings.push(format!("{mode}{name}"));
        }
        let alternative = |kind: &&Record| {
            let parts =
                (0..kind.fields.len()).map(|n| bindings.get(n).map_or("_", String::as_str).to_owned());
            let pattern = kind.spell(&self.roles.kinds.path(kind), parts);
            ["a", "b", "c"]
                .iter()
                .fold(pattern, |text, field| text.replace(&format!("{field}: {field}"), field))
        };
        group.iter().map(alternative).collect::<Vec<_>>().join(" | ")
    }

    /// Writes a change of kind. It comes last in its arm, since it ends the borrow of the old kind's fields.
    fn write_kind_change(&mut self, from: &Record) {
        let kinds = self.roles.kinds.clone();
        let weighted = kinds.variants.iter().map(|kind| (if kind == from { 1 } else { 6 }, kind));
        let to = self.dice.weighted(weighted).unwrap_or(from);
        self.allot();
        let condition = self.condition();
        // The new kind's sink starts from an old one, or the change would hide all earlier results.
        let mut inherited = self.sink().zip(to.fields.first().and_then(|ty| ty.number()));
        let fields = to.fields.iter().map(|ty| match inherited.take() {
            Some(((sink, old), new)) => self.digest(&sink, &old.into(), new),
            None => self.expression(ty, Typing::Context, 1),
        });
        let value = to.spell(&kinds.path(to), fields);
        self.line(format!("if {condition} {{ *cell = {value}; }}"));
    }
}
