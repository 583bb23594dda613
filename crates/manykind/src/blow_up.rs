//! Notices a run that blows up: one of its fields holds more NaNs or infinities than it was given, or a
//! parameter or a total has become NaN.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use manykind_ir::{FieldId, Function, Inputs, Memory, Op, Stmt, TotalId, Value, position, walk};
use manykind_runtime::{NotFiniteCount, State};

use crate::parameters::Setting;
use crate::processes::Share;
use crate::{Array, BlewUp, Error, Model};

/// A check reads each field once, so it costs less than a step. It is made about once in this many steps of an
/// element, within these numbers of steps: small grids spend their time on launches, and large ones on each step.
const ELEMENT_STEPS: u64 = 1 << 28;
const INTERVALS: (u64, u64) = (256, 1 << 16);
/// Checks at the ends of calls may take this long, and this share of the time spent on steps.
const FREE_TIME: Duration = Duration::from_millis(20);
const TIME_SHARE: u32 = 200;

struct Guarded {
    field: FieldId,
    /// What `init`, a load or a write has put there.
    allowed: NotFiniteCount,
    /// For each element of this process, whether it had any then. Empty if none had.
    had_some: Vec<bool>,
    /// Whether a phase stores an infinite constant in it.
    may_be_infinite: bool,
}

impl Guarded {
    fn is_spoilt(&self, count: NotFiniteCount) -> bool {
        count.nans > self.allowed.nans || !self.may_be_infinite && count.all > self.allowed.all
    }
}

pub(crate) struct Guard {
    model: Model,
    share: Share,
    fields: Vec<Guarded>,
    /// Each with the NaNs that it started with. Infinity is a usual start of a search, so it is no fault in these.
    settings: Vec<(Setting, u64)>,
    totals: Vec<TotalId>,
    /// It checks whenever the steps done are a multiple of this.
    pub every: u64,
    /// The steps done at the last check that passed.
    passed: Option<u64>,
    /// Whether a failure has been reported since that check. The state can then be read.
    has_told: AtomicBool,
    checking: Duration,
    pub stepping: Duration,
}

impl Guard {
    /// It guards the floats that a step writes, apart from `exempt`. `take_settings` and `take_state` must follow.
    pub fn new(model: &Model, share: &Share, exempt: &BTreeSet<String>, every: Option<NonZeroU64>) -> Self {
        let ir = model.ir();
        let is_guarded =
            |leaf: &manykind_ir::Leaf| !ir.allows_nan && leaf.ty.is_float() && !exempt.contains(&leaf.name);
        let settings = model.reads().changing.iter().filter(|own| is_guarded(ir.setting(own.0)));
        let functions = ir.phases.iter().flat_map(|phase| &phase.by_kind);
        let infinite: BTreeSet<FieldId> = functions.flat_map(|own| given_infinity(model, own)).collect();
        let guarded = |field| Guarded {
            field,
            allowed: NotFiniteCount::default(),
            had_some: Vec::new(),
            may_be_infinite: infinite.contains(&field),
        };
        let elements = share.shape.iter().product::<usize>() as u64;
        let usual = (ELEMENT_STEPS / elements.max(1)).next_power_of_two().clamp(INTERVALS.0, INTERVALS.1);
        Self {
            model: model.clone(),
            share: share.clone(),
            fields: model
                .written()
                .iter()
                .copied()
                .filter(|&own| is_guarded(&ir.field(own).leaf))
                .map(guarded)
                .collect(),
            settings: settings.map(|&own| (own, 0)).collect(),
            totals: model.float_totals().filter(|id| is_guarded(&ir.totals[id.index()].leaf)).collect(),
            every: every.map_or(usual, NonZeroU64::get),
            passed: None,
            has_told: AtomicBool::new(false),
            checking: Duration::ZERO,
            stepping: Duration::ZERO,
        }
    }

    /// Allows what the parameters hold before any control function runs.
    pub fn take_settings(&mut self, at_start: &Inputs) {
        self.settings.iter_mut().for_each(|(own, nans)| *nans = NotFiniteCount::of(own.get(at_start)).nans);
    }

    /// Allows what the state now holds or, where a saved run gives it, what that run was allowed.
    pub fn take_state(
        &mut self,
        state: &mut dyn State,
        now: u64,
        saved: impl Fn(FieldId) -> Option<NotFiniteCount>,
    ) -> Result<(), Error> {
        let counts = state.count_not_finite(&self.ids())?;
        for (place, &count) in counts.iter().enumerate() {
            self.allow(place, state, saved(self.fields[place].field).unwrap_or(count))?;
        }
        self.passed =
            (self.first_spoilt(&counts).is_none() && self.spoilt_global(state)?.is_none()).then_some(now);
        Ok(())
    }

    /// Allows what has just been written to this process's rows of `field`.
    pub fn take_field(&mut self, state: &mut dyn State, field: FieldId, values: &Array) -> Result<(), Error> {
        let place = self.fields.iter().position(|guarded| guarded.field == field);
        place.map_or(Ok(()), |place| self.allow(place, state, self.count(values)?))
    }

    /// With those of the other processes.
    fn count(&self, own: &Array) -> Result<NotFiniteCount, Error> {
        Ok(self.share.processes().reduce(NotFiniteCount::of(own), NotFiniteCount::and)?)
    }

    fn allow(&mut self, place: usize, state: &dyn State, count: NotFiniteCount) -> Result<(), Error> {
        let field = self.fields[place].field;
        let had_some = if count.all > 0 { self.find(state, field)?.0 } else { Vec::new() };
        (self.fields[place].allowed, self.fields[place].had_some) = (count, had_some);
        Ok(())
    }

    /// The allowed counts that a checkpoint must store, because they differ from what the state holds.
    pub fn to_save(&self) -> impl Iterator<Item = (FieldId, NotFiniteCount)> {
        let needed = self.fields.iter().filter(|guarded| self.has_failed() || guarded.allowed.all > 0);
        needed.map(|guarded| (guarded.field, guarded.allowed))
    }

    /// Whether the next steps must wait for a check, because the last one failed.
    pub fn has_failed(&self) -> bool {
        self.passed.is_none() || self.has_told()
    }

    pub fn has_told(&self) -> bool {
        self.has_told.load(Ordering::Relaxed)
    }

    pub fn can_afford_check(&self) -> bool {
        self.checking <= FREE_TIME + self.stepping / TIME_SHARE
    }

    /// Counts on the device.
    pub fn check(&mut self, state: &mut dyn State, now: u64) -> Result<(), Error> {
        if self.passed == Some(now) {
            return Ok(());
        }
        let start = Instant::now();
        let (counts, global) = (state.count_not_finite(&self.ids())?, self.spoilt_global(state)?);
        self.checking += start.elapsed();
        if let Some((guarded, count)) = self.first_spoilt(&counts) {
            return Err(self.report(state, guarded, count, now));
        }
        if let Some((what, field, nans)) = global {
            self.has_told.store(true, Ordering::Relaxed);
            let message = format!("the run blew up {}: the {what} `{field}` holds NaN", self.when(now));
            let (infinities, element, kind) = Default::default();
            let found = BlewUp {
                field,
                nans,
                infinities,
                was_finite: false,
                element,
                kind,
                steps_done: now,
                message,
            };
            return Err(Error::BlewUp(Box::new(found)));
        }
        (self.passed, *self.has_told.get_mut()) = (Some(now), false);
        Ok(())
    }

    /// Counts in values that are about to be handed out, so that none leaves unchecked.
    pub fn check_values(
        &self,
        state: &dyn State,
        field: FieldId,
        values: &Array,
        now: u64,
    ) -> Result<(), Error> {
        let is_unchecked = self.passed != Some(now) && !self.has_told();
        let guarded = self.fields.iter().find(|guarded| is_unchecked && guarded.field == field);
        let Some(guarded) = guarded else { return Ok(()) };
        let count = self.count(values)?;
        if guarded.is_spoilt(count) { Err(self.report(state, guarded, count, now)) } else { Ok(()) }
    }

    /// The first parameter or total with new NaNs: which of the two it is, its name, and how many it has.
    fn spoilt_global(&self, state: &dyn State) -> Result<Option<(&'static str, String, u64)>, Error> {
        let (ir, mut found) = (self.model.ir(), Vec::new());
        for &(own, allowed) in &self.settings {
            let nans = NotFiniteCount::of(own.get(state.inputs())).nans;
            found.extend((nans > allowed).then(|| ("parameter", own.name(ir).to_owned(), nans)));
        }
        for &id in &self.totals {
            let total = &ir.totals[id.index()];
            let nans = NotFiniteCount::of(&total.values(&state.read_total(id)?)).nans;
            found.extend((nans > 0).then(|| ("total", total.leaf.name.clone(), nans)));
        }
        Ok(found.into_iter().next())
    }

    fn when(&self, now: u64) -> String {
        match self.passed {
            Some(passed) if passed + 1 == now => format!("in step {passed}"),
            Some(passed) => format!("between steps {passed} and {now}"),
            None => format!("by step {now}"),
        }
    }

    fn ids(&self) -> Vec<FieldId> {
        self.fields.iter().map(|guarded| guarded.field).collect()
    }

    fn first_spoilt(&self, counts: &[NotFiniteCount]) -> Option<(&Guarded, NotFiniteCount)> {
        self.fields.iter().zip(counts.iter().copied()).find(|(guarded, count)| guarded.is_spoilt(*count))
    }

    /// For each element, whether it has a value of `field` that is not finite, and its kind.
    fn find(&self, state: &dyn State, field: FieldId) -> Result<(Vec<bool>, Vec<u8>), Error> {
        let (about, mut read) = (self.model.ir().field(field), state.read_fields(&[field, FieldId::KIND])?);
        let (kinds, values) = (read.remove(1).into_bytes(), &read[0]);
        let (width, mut next) = (about.leaf.components(), 0);
        let has_some = |&kind: &u8| {
            let first = next;
            next += if about.belongs_to(kind.into()) { width } else { 0 };
            (first..next).any(|index| !about.leaf.ty.float(values.bits(index)).is_finite())
        };
        Ok((kinds.iter().map(has_some).collect(), kinds))
    }

    /// The first element that has become spoilt, or else that was so already, and its kind.
    fn first_new(&self, state: &dyn State, guarded: &Guarded) -> Result<(usize, u8), Error> {
        let ((has_some, kinds), first) = (self.find(state, guarded.field)?, self.share.first_element());
        let spoilt = (0..kinds.len()).filter(|&element| has_some[element]);
        let own = spoilt
            .map(|element| (guarded.had_some.get(element) == Some(&true), first + element, kinds[element]))
            .min();
        let found = self.share.processes().reduce(own, |a, b| a.into_iter().chain(b).min())?;
        Ok(found.map_or((0, 0), |(_, element, kind)| (element, kind)))
    }

    fn report(&self, state: &dyn State, guarded: &Guarded, count: NotFiniteCount, now: u64) -> Error {
        let (element, kind) = match self.first_new(state, guarded) {
            Ok(found) => found,
            Err(cause) => return cause,
        };
        self.has_told.store(true, Ordering::Relaxed);
        let (field, kind) = (
            self.model.ir().field(guarded.field).leaf.name.clone(),
            self.model.kinds()[usize::from(kind)].clone(),
        );
        let when = self.when(now);
        let allowed = match guarded.allowed.all {
            0 => String::new(),
            _ => format!(", where it was set up with {}", in_words(guarded.allowed)),
        };
        let message = format!(
            "the run blew up {when}: `{field}` holds {}{allowed}. The first new one is at element {element} {:?}, of kind `{kind}`",
            in_words(count),
            position(&self.share.shape, element)
        );
        let (nans, infinities, was_finite) = (count.nans, count.all - count.nans, guarded.allowed.all == 0);
        Error::BlewUp(Box::new(BlewUp {
            field,
            nans,
            infinities,
            was_finite,
            element,
            kind,
            steps_done: now,
            message,
        }))
    }
}

fn in_words(count: NotFiniteCount) -> String {
    let counted = [(count.nans, "NaN", "NaNs"), (count.all - count.nans, "infinity", "infinities")];
    let words = counted.into_iter().filter(|own| own.0 > 0);
    Vec::from_iter(
        words.map(|(number, one, many)| format!("{number} {}", if number == 1 { one } else { many })),
    )
    .join(" and ")
}

/// The fields to which a specialised phase copies an infinite constant, as a search does that has found nothing.
fn given_infinity(model: &Model, function: &Function) -> Vec<FieldId> {
    let mut is_infinite: Vec<bool> = (0..function.insts.len())
        .map(|value| {
            let value = Value::new(value);
            let ty = function[value].ty;
            ty.is_float() && function.constant(value).is_some_and(|bits| ty.float(bits).is_infinite())
        })
        .collect();
    let (mut locals, mut fields) = (BTreeSet::new(), Vec::new());
    // It repeats, since a loop can carry an infinity back to an earlier load.
    loop {
        let known = locals.len();
        walk(&function.body, &mut |stmt| match stmt {
            Stmt::Let(value) => {
                let inst = function[*value];
                is_infinite[value.index()] = match inst.op {
                    Op::Select | Op::Min | Op::Max | Op::Neg | Op::Cast => {
                        inst.ty.is_float() && inst.args().iter().any(|arg| is_infinite[arg.index()])
                    }
                    Op::Load(Memory::Local(local)) => locals.contains(&local),
                    Op::Load(Memory::Lookup(lookup)) if inst.ty.is_float() => {
                        let count = NotFiniteCount::of(&model.ir().lookups[lookup.index()]);
                        count.all > count.nans
                    }
                    _ => false,
                };
            }
            Stmt::Store { local, value, .. } if is_infinite[value.index()] => locals.extend([*local]),
            Stmt::Put { field, value, .. } if is_infinite[value.index()] => fields.push(*field),
            Stmt::Write { slots, .. } => {
                fields
                    .extend(slots.iter().filter(|slot| is_infinite[slot.1.index()]).map(|slot| slot.0.field));
            }
            _ => {}
        });
        if locals.len() == known {
            return fields;
        }
    }
}
