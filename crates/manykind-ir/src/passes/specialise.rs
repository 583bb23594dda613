//! Makes the user's `match` disappear: each phase is evaluated once per kind, as far as it can be.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::read_originals;
use super::families::families;
use super::flatten::flatten;
use super::reroll::reroll;
use super::tabulate::{has_tabulate, tabulate, without_tables};
use super::{Hoisted, Rounding, inline_routines, optimise};
use crate::{
    Builder, Effects, FieldId, Function, Input, LightStencils, LocalId, Memory, Model, Op, Phase, Scalar,
    Slot, Stmt, Tabulation, Value, walk, walk_mut,
};

/// A model's functions after specialisation and all rewrites that affect rounding. Every plan starts from this.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub init: Function,
    /// For each phase, a function per kind.
    pub phases: Vec<Vec<Function>>,
    /// Each ends with the hoisted work that the phases up to the next one need afresh.
    pub controls: Vec<Function>,
    /// The same for the phases before the first, if they need any.
    pub first_hoisting: Option<Function>,
    pub hoisted: Hoisted,
    pub tabulations: Vec<Tabulation>,
    /// Whether [`crate::inline_late_routines`] is still to be applied to each function.
    pub has_late_routines: bool,
    /// What each function in `phases` reads and writes.
    pub effects: Vec<Vec<Effects>>,
    /// For each function in `phases`, its cost at run time and its code size.
    pub costs: Vec<Vec<f64>>,
    pub sizes: Vec<Vec<f64>>,
    /// The operations of its longest thread, if it has loops. Only a state can tell, so they start as zero.
    pub longest: Vec<Vec<f64>>,
    families: OnceLock<Vec<Vec<usize>>>,
    stencils: OnceLock<Result<LightStencils, String>>,
}

impl Program {
    pub fn new(model: &Model, rounding: Rounding) -> Self {
        let (mut hoisted, mut tabulations) = (Hoisted::default(), Vec::new());
        let per_kind = |phase: &Phase| {
            let flattened = |function: &Function| optimise(&flatten(function), &model.lookups);
            let mut kinds: Vec<_> = phase.by_kind.par_iter().map(flattened).collect();
            if rounding.fuse {
                tabulate(model, &mut kinds, &mut tabulations);
            } else {
                kinds.iter_mut().filter(|own| has_tabulate(own)).for_each(|own| *own = without_tables(own));
            }
            let kinds: Vec<_> = kinds.into_par_iter().map(|own| rounding.before_hoisting(own)).collect();
            let kinds: Vec<_> = kinds.iter().map(|function| hoisted.take_from(function)).collect();
            kinds.par_iter().map(|function| rounding.after_hoisting(function, &model.lookups)).collect()
        };
        let phases: Vec<Vec<_>> = model.phases.iter().map(per_kind).collect();
        // `init` runs once, and the kinds that it picks must not depend on the maths mode.
        let unfused = Rounding { own_routines: rounding.own_routines, ..Rounding::default() };
        let init = without_tables(&specialise(model, &model.init, None));
        let init = unfused.after_hoisting(&init, &model.lookups);
        // These run in one thread, so they are not worth rounding in another way.
        let with_hoisting = |function: &Function, controls: usize| {
            let users = phases[model.phases_after(controls)].iter().flatten();
            inline_routines(&optimise(&hoisted.redo_after(function, model, users), &model.lookups))
        };
        let controls =
            model.controls.iter().zip(1..).map(|(own, count)| with_hoisting(&own.optimised, count));
        let first_hoisting = (!model.controls.is_empty()).then(|| with_hoisting(&Function::default(), 0));
        Self {
            init,
            controls: controls.collect(),
            first_hoisting: first_hoisting.filter(|function| function.size() > 0),
            phases,
            hoisted,
            tabulations,
            has_late_routines: rounding.own_routines,
            ..Self::default()
        }
        .measured(model, None)
    }

    /// Works out all that follows from `phases`.
    pub(super) fn measured(self, model: &Model, why_no_passes: Option<String>) -> Self {
        let phases = &self.phases;
        let effects_of = |(kind, function)| {
            let mut effects = Effects::of(function);
            // Another kind's long array lies outside this kind's pool, so access to it counts as a change of kind.
            if effects.reads.union(&effects.writes).any(|slot| !model.field(slot.field).belongs_to(kind)) {
                effects.writes.insert(Slot::KIND);
            }
            effects
        };
        let effects = phases.iter().map(|kinds| kinds.iter().enumerate().map(effects_of).collect()).collect();
        let each = |measure: fn(&Function) -> f64| {
            phases.iter().map(|kinds| kinds.iter().map(measure).collect()).collect()
        };
        let (costs, sizes) = (each(|function| function.cost(&function.body)), each(Function::code_size));
        let longest = each(|_| 0.0);
        let stencils = why_no_passes.map_or_else(OnceLock::new, |reason| Err(reason).into());
        Self { effects, costs, sizes, longest, families: OnceLock::new(), stencils, ..self }
    }

    /// For each kind, the first whose code in this phase differs from its own only in a few numbers.
    pub fn families(&self, phase: usize) -> &[usize] {
        &self.families.get_or_init(|| self.phases.iter().map(|kinds| families(kinds)).collect())[phase]
    }

    pub fn stencils(&self, model: &Model) -> &Result<LightStencils, String> {
        self.stencils.get_or_init(|| LightStencils::new(model, &self.phases))
    }

    /// The places in `tabulations` of those that a kind reads in a phase.
    pub fn tables_read(&self, phase: usize, kind: usize) -> impl Iterator<Item = usize> {
        let insts =
            if self.tabulations.is_empty() { Vec::new() } else { self.phases[phase][kind].computed() };
        insts
            .into_iter()
            .filter_map(|inst| if let Op::FindRow(own) = inst.op { Some(own as usize) } else { None })
    }

    /// The first phase that can change a kind.
    pub fn kind_changer(&self) -> Option<usize> {
        self.effects.iter().position(|kinds| kinds.iter().any(|effects| effects.writes.contains(&Slot::KIND)))
    }

    /// With repeats.
    pub fn fields_used(&self, phase: usize) -> impl Iterator<Item = FieldId> {
        self.effects[phase].iter().flat_map(|kind| kind.reads.union(&kind.writes)).map(|slot| slot.field)
    }

    /// Whether a phase can.
    pub fn can_fault(&self) -> bool {
        self.effects.iter().flatten().any(|effects| effects.can_fault)
    }
}

/// The part of a specialised `init` that finds the kinds, and its faults.
pub fn classify(model: &Model, init: &Function) -> Function {
    let (mut builder, mut body) = Builder::resume(init.clone());
    walk_mut(&mut body, &mut |stmt| match stmt {
        Stmt::Write { slots, .. } => slots.retain(|&(slot, _)| slot == Slot::KIND),
        Stmt::Put { when, .. } => *when = builder.truth(false),
        _ => {}
    });
    optimise(&Function { body, ..builder.finish() }, &model.lookups)
}

/// `start` is the kind that the element has when a phase begins; `None` for `init`.
pub fn specialise(model: &Model, function: &Function, start: Option<usize>) -> Function {
    let own = |field| model.field(field).owner.is_none_or(|owner| Some(owner) == start);
    let ends = final_kinds(model, function, start, own);
    // A new kind's long arrays are written in place too. But `init` may be filling another kind's pool, and a copy of
    // the whole enum to a shared field needs zeros for the payloads of the other kinds.
    let holds_kinds =
        model.fields[1..].iter().any(|field| field.leaf.variants.as_ref() == Some(&model.kinds));
    let is_in_place = |field| {
        own(field)
            || start.is_some() && !holds_kinds && ends.iter().any(|&end| model.field(field).belongs_to(end))
    };
    let framed = frame(model, leave_in_memory(model, function, is_in_place), start, |builder, kind| {
        for &end in &ends {
            let is_end = if ends.len() == 1 {
                builder.truth(true)
            } else {
                builder.apply_number(Op::Eq, kind, end as i128)
            };
            builder.open();
            let changeable =
                model.short_slots_of(end).filter(|&slot| slot != Slot::KIND || start != Some(end));
            let slots = changeable.map(|slot| (slot, final_value(builder, slot, end))).collect();
            let when = builder.truth(true);
            for field in model.long_fields_of(end).filter(|&field| !is_in_place(field)) {
                let values: Vec<_> = model.slots(field).map(|slot| final_value(builder, slot, end)).collect();
                for (component, value) in values.into_iter().enumerate() {
                    let component = builder.component(component);
                    builder.push(Stmt::Put { when, field, component, value });
                }
            }
            builder.push(Stmt::Write { when, kind: end, slots });
            builder.close_if(is_end);
        }
    });
    [read_originals, reroll].into_iter().fold(optimise(&framed, &model.lookups), |function, pass| {
        pass(&function).map_or(function, |changed| optimise(&changed, &model.lookups))
    })
}

/// Redirects loads and stores of the chosen long arrays from their locals to the state in memory.
fn leave_in_memory(model: &Model, function: &Function, is_chosen: impl Fn(FieldId) -> bool) -> Function {
    let field_of = |local: LocalId| {
        let field = FieldId::new(local.index());
        (local.index() < model.fields.len() && model.is_long(field) && is_chosen(field)).then_some(field)
    };
    let (mut builder, mut body) = Builder::resume(function.clone());
    walk_mut(&mut body, &mut |stmt| {
        if let Stmt::Store { local, component, value } = *stmt
            && let Some(field) = field_of(local)
        {
            *stmt = Stmt::Put { when: builder.truth(true), field, component, value };
        }
    });
    let mut function = Function { body, ..builder.finish() };
    for inst in &mut function.insts {
        if let Op::Load(Memory::Local(local)) = inst.op
            && let Some(field) = field_of(local)
        {
            inst.op = Op::Load(Memory::Own(field));
        }
    }
    function
}

fn final_value(builder: &mut Builder, slot: Slot, kind: usize) -> Value {
    if slot == Slot::KIND {
        return builder.number(Scalar::U8, kind as i128);
    }
    let component = builder.component(slot.component as usize);
    builder.load_at(slot.field.local(), component)
}

/// Wraps the body: a prologue loads the state into its locals, and `epilogue` gets the final kind.
fn frame(
    model: &Model,
    function: Function,
    start: Option<usize>,
    epilogue: impl FnOnce(&mut Builder, Value),
) -> Function {
    let (mut builder, body) = Builder::resume(function);
    if let Some(kind) = start {
        for slot in model.short_slots_of(kind) {
            let value = match slot {
                Slot::KIND => builder.number(Scalar::U8, kind as i128),
                _ => builder.input(Input::Own(slot), model.slot_type(slot)),
            };
            let component = builder.component(slot.component as usize);
            builder.push(Stmt::Store { local: slot.field.local(), component, value });
        }
    }
    body.into_iter().for_each(|stmt| builder.push(stmt));
    let kind = builder.load(FieldId::KIND.local());
    epilogue(&mut builder, kind);
    builder.finish()
}

/// The kinds that the element might end as.
fn final_kinds(
    model: &Model,
    function: &Function,
    start: Option<usize>,
    is_own: impl Fn(FieldId) -> bool,
) -> BTreeSet<usize> {
    let mut assigns_kind = false;
    walk(&function.body, &mut |stmt| {
        assigns_kind |= matches!(*stmt, Stmt::Store { local, .. } if local == FieldId::KIND.local());
    });
    if let (Some(kind), false) = (start, assigns_kind) {
        return [kind].into();
    }
    let probe = frame(model, leave_in_memory(model, function, is_own), start, |builder, kind| {
        let when = builder.truth(true);
        builder.push(Stmt::Write { when, kind: 0, slots: vec![(Slot::KIND, kind)] });
    });
    possible_writes(model, &optimise(&probe, &model.lookups))
        .unwrap_or_else(|| (0..model.kinds.len()).collect())
}

/// The constants that the function's `Write`s can store, or `None` if a value is not traceable to constants.
fn possible_writes(model: &Model, function: &Function) -> Option<BTreeSet<usize>> {
    let mut pending = Vec::new();
    let mut stored: FxHashMap<_, Vec<Value>> = FxHashMap::default();
    walk(&function.body, &mut |stmt| match stmt {
        Stmt::Write { slots, .. } => pending.extend(slots.iter().map(|slot| slot.1)),
        Stmt::Store { local, value, .. } => stored.entry(*local).or_default().push(*value),
        _ => {}
    });
    let (mut seen, mut constants) = (FxHashSet::default(), BTreeSet::new());
    while let Some(value) = pending.pop() {
        match function[value].op {
            _ if !seen.insert(value) => {}
            Op::Const(bits) => constants.extend([bits as usize]),
            Op::Select => pending.extend(&function[value].args()[1..]),
            Op::Load(Memory::Local(local)) => pending.extend(stored.remove(&local).unwrap_or_default()),
            Op::Load(Memory::Lookup(lookup)) => {
                let lookup = &model.lookups[lookup.index()];
                constants.extend((0..lookup.len()).map(|index| lookup.bits(index) as usize));
            }
            _ => return None,
        }
    }
    Some(constants)
}
