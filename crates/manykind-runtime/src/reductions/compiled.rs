//! The reductions of an engine. Those that repeat are recorded with its steps, and write to a log on the device.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU64;

use manykind_codegen::Reduction;
use manykind_ir::{Array, FieldId, Inputs, Scalar, Slot, TotalId};
use manykind_plan::Buffer;

use super::finite::{Check, float_sweeps};
use super::query::{Query, Reducer, Row, Subject};
use super::sweep::{Listed, Output, StateAt, Sweep, Tables};
use super::{NotFiniteCount, Sample, State};
use crate::device::{Launch, Memory, Operation};
use crate::globals::place_of_setting;
use crate::resources::{Pass, upload};
use crate::view::StridedView;
use crate::{Engine, Error, Result, fields};

/// The host empties the log when it holds about this many words.
const LOG_WORDS: usize = 1 << 17;
/// The most steps that run on after a float has gone wrong.
const UNREAD_STEPS: u64 = 1024;
/// Partial passes for this many probes cost little on any grid.
const FEW_PICKS: u64 = 16;

#[derive(Default)]
pub(crate) struct Reductions {
    log: Option<Log>,
    check: Check,
    tables: Tables,
    /// What the log has given since it was last asked, and what the logs before it had.
    pub rows: Vec<Row>,
    samples: Vec<Sample>,
    /// For each field that has been compared, the earlier values of each of its views.
    earlier: HashMap<FieldId, Vec<Box<dyn Memory>>>,
}

struct Log {
    query: Query,
    sweeps: Vec<Sweep>,
    every: u64,
    rows: u64,
    memory: Box<dyn Memory>,
    /// The elements that it reads and their number, if it only probes.
    picks: Option<(Box<dyn Memory>, u64)>,
}

impl Reductions {
    /// Launches that may follow each step.
    pub fn launches_per_step(&self) -> u64 {
        let logged = self.log.as_ref().map_or(0, |log| (log.sweeps.len() as u64).div_ceil(log.every));
        logged + self.check.scans.len() as u64
    }

    /// Of up to 64 steps from the number `first`, a bit for each that a sample follows. `None` if nothing is watched.
    pub fn due(&self, first: u64, steps: u64) -> Option<u64> {
        let Some(log) = &self.log else { return (!self.check.scans.is_empty()).then_some(0) };
        let due = (log.every - 1 - first % log.every..steps).step_by(log.every.min(steps) as usize);
        Some(due.fold(0, |bits, step| bits | 1 << step))
    }

    pub fn picks(&self) -> Option<&dyn Memory> {
        Some(&*self.log.as_ref()?.picks.as_ref()?.0)
    }

    /// How many of the `most` steps that follow one pass may take. `due` has a bit for each that a sample follows.
    pub fn steps_in_pass(&self, engine: &Engine, due: u64, most: u64) -> u64 {
        let (code, picks) = (engine.code(), self.log.as_ref().and_then(|log| Some(log.picks.as_ref()?.1)));
        let tiles = code
            .jobs
            .last()
            .map_or(0, |job| engine.resources.evaluate(&job.extent(&code.config), Pass::FIRST));
        match picks {
            _ if !self.check.scans.is_empty() => 1,
            Some(picks) if picks <= FEW_PICKS.max(tiles / most) => most,
            _ => most.min(u64::from(due.trailing_zeros()) + 1),
        }
    }

    /// What follows a step. They stay valid for as long as the engine's recordings do.
    pub fn launches(&mut self, state: &StateAt, is_sampled: bool) -> Result<Vec<Launch>> {
        let logged = self.log.iter().filter(|_| is_sampled).flat_map(|log| {
            let output = Output { log: &*log.memory, every: log.every, row_words: log.query.row_words };
            log.sweeps.iter().map(move |sweep| (sweep, output))
        });
        let checked = self.check.scans.iter().map(|scan| (&scan.sweep, Output::one_row(&*scan.record)));
        logged.chain(checked).map(|(sweep, output)| state.launch(sweep, output, &mut self.tables)).collect()
    }
}

/// As [`Engine::step`], with the samples and checks that have been asked for.
pub fn step_watched(engine: &mut Engine, first: u64, steps: u64) -> Result<()> {
    let (mut now, end) = (first, first.saturating_add(steps));
    while now < end {
        let mut stop = if engine.reductions.check.scans.is_empty() {
            end
        } else {
            end.min(now.saturating_add(UNREAD_STEPS))
        };
        let mut words = Vec::new();
        if let Some(log) = &mut engine.reductions.log {
            stop = stop.min(now.saturating_add(log.rows.saturating_mul(log.every)));
            let rows = (stop / log.every - now / log.every) as usize;
            words = vec![0; 1 + rows * log.query.row_words];
            words[0] = now / log.every + 1;
            log.memory.write(0, bytemuck::cast_slice(&words))?;
        }
        let stepped = engine.advance(now, stop - now, true);
        let (reached, outcome) = first_failure(engine, stepped, stop)?;
        if let Some(log) = &engine.reductions.log {
            log.memory.read(0, bytemuck::cast_slice_mut(&mut words))?;
            let rows = (words[0]..=reached / log.every).zip(words[1..].chunks(log.query.row_words));
            engine.reductions.rows.extend(rows.map(|(number, row)| (number * log.every, row.to_vec())));
        }
        outcome?;
        now = stop;
    }
    Ok(())
}

/// The whole steps that were done of those up to `stop`, and what ended them early.
fn first_failure(engine: &Engine, stepped: Result<()>, stop: u64) -> Result<(u64, Result<()>)> {
    let reached = match &stepped {
        Ok(()) => stop,
        // The step that `Flow::Stop` ends counts as done.
        Err(Error::Fault(fault)) => fault
            .during
            .map_or(0, |during| during.0 + u64::from(Some(fault.site) == engine.code().config.model.stop)),
        Err(_) => return stepped.map(|()| (stop, Ok(()))),
    };
    Ok(match engine.reductions.check.finding(engine)?.filter(|found| found.steps_done <= reached) {
        Some(found) => (found.steps_done, Err(Error::NotFinite(found))),
        None => (reached, stepped),
    })
}

/// A parameter or a total has one for each of its words.
fn views_of_subject(engine: &Engine, subject: Subject) -> Vec<StridedView> {
    let config = &engine.code().config;
    match subject {
        Subject::Slot(slot) => engine.own_views(slot),
        Subject::Parameter(number, component) => {
            let ((buffer, start), ty) = (place_of_setting(config, number), config.model.setting(number).ty);
            vec![StridedView::single((buffer, start + component * ty.size()), ty)]
        }
        Subject::Total(id, index) => {
            let width = config.model.totals[id.index()].width();
            let words = config.totals.place(id).words.clone().skip(index * width).take(width);
            words.map(|word| StridedView::single((Buffer::Totals, 8 * word), Scalar::U64)).collect()
        }
    }
}

fn sweeps_for(engine: &Engine, query: &Query) -> Result<Vec<Sweep>> {
    let (mut sweeps, mut probes, mut pooled) = (Vec::new(), Vec::new(), Vec::new());
    for (&(subject, reducer), &column) in &query.reducers {
        for (view, nth) in views_of_subject(engine, subject).into_iter().zip(0..) {
            let (label, listed) = (column as u64, Listed::from(view));
            match reducer {
                Reducer::Probe(element) => {
                    let list = if view.pool.is_some() { &mut pooled } else { &mut probes };
                    list.extend(engine.own_element(element).map(|from| Listed { from, label, ..listed }))
                }
                Reducer::Words => probes.push(Listed { label: label + 2 * nth, ..listed }),
                Reducer::Tally => sweeps.push(Sweep { column, ..Sweep::over(Reduction::Tally, listed) }),
                Reducer::Counts(width) => {
                    sweeps.push(Sweep { column, width, ..Sweep::over(Reduction::Count, listed) })
                }
            }
        }
    }
    probes.extend(find_in_pools(engine, pooled)?);
    if !probes.is_empty() {
        sweeps.push(Sweep {
            reduction: Reduction::Probe,
            positions: 0..probes.len(),
            views: probes,
            column: 0,
            width: 0,
        });
    }
    Ok(sweeps)
}

/// Turns elements into positions, and leaves out those of other kinds. Where there are pools, kinds never change.
fn find_in_pools(engine: &Engine, mut probes: Vec<Listed>) -> Result<Vec<Listed>> {
    if probes.is_empty() {
        return Ok(probes);
    }
    let (map, mut ranks, mut counted) = (engine.read(FieldId::KIND)?, [0; manykind_ir::MAX_KINDS], 0);
    probes.sort_by_key(|probe| probe.from);
    probes.retain_mut(|probe| {
        map.bytes()[counted..probe.from].iter().for_each(|&kind| ranks[usize::from(kind)] += 1);
        let kind = usize::from(map.bytes()[probe.from]);
        (counted, probe.from) = (probe.from, ranks[kind]);
        probe.view.pool == Some(kind)
    });
    Ok(probes)
}

/// Runs sweeps on the state as it is, and waits for them.
fn run_sweeps<'a>(
    engine: &mut Engine,
    sweeps: impl Iterator<Item = (&'a Sweep, &'a dyn Memory)>,
    now: u64,
) -> Result<()> {
    engine.resources.set_step(now)?;
    let (code, mut tables) = (engine.code(), Tables::new());
    let state = StateAt::new(&*engine.device, code, &engine.resources, 0);
    let launches = sweeps.map(|(sweep, log)| state.launch(sweep, Output::one_row(log), &mut tables));
    let launches: Vec<Launch> = launches.collect::<Result<_>>()?;
    if launches.is_empty() {
        return Ok(());
    }
    let recording = code.kernels.record(vec![Operation::Launch(launches)])?;
    // SAFETY: the words have just been taken from memory that is borrowed until the next line has waited.
    unsafe { recording.replay() }?;
    engine.resources.wait()
}

/// The one row that `sweeps` fill.
fn fill_row(engine: &mut Engine, sweeps: &[Sweep], row_words: usize, now: u64) -> Result<Vec<u64>> {
    let (log, mut row) = (engine.device.allocate(8 * (1 + row_words), 0)?, vec![0; row_words]);
    run_sweeps(engine, sweeps.iter().map(|sweep| (sweep, &*log)), now)?;
    log.read(8, bytemuck::cast_slice_mut(&mut row)).map(|()| row)
}

impl Engine {
    /// The words from which `query` reads its measures.
    pub(crate) fn row(&mut self, query: &Query, now: u64) -> Result<Vec<u64>> {
        fill_row(self, &sweeps_for(self, query)?, query.row_words, now)
    }
}

impl State for Engine {
    fn inputs(&self) -> &Inputs {
        &self.resources.inputs
    }

    fn set_inputs(&mut self, inputs: Inputs) -> Result<()> {
        match self.replace_inputs(inputs)? {
            true => self.code.run(&self.code.plan.tabulate, &mut self.resources),
            false => Ok(()),
        }
    }

    fn read_total(&self, id: TotalId) -> Result<Vec<u64>> {
        self.total(id)
    }

    fn read_fields(&self, fields: &[FieldId]) -> Result<Vec<Array>> {
        fields::read(self, fields)
    }

    fn write_field(&mut self, field: FieldId, values: &Array) -> Result<()> {
        fields::write(self, &[(field, values)])
    }

    fn measure(&mut self, query: &Query, now: u64) -> Result<Sample> {
        Ok(query.sample(now, &self.row(query, now)?))
    }

    fn watch(&mut self, query: Query, every: NonZeroU64) -> Result<()> {
        self.forget_recordings();
        self.reductions.samples = self.take_samples();
        self.reductions.log = None;
        if let Some(rows) = LOG_WORDS.checked_div(query.row_words).map(|rows| rows.max(1)) {
            let memory = self.device.allocate(8 * (1 + rows * query.row_words), 0)?;
            let (sweeps, every, rows) = (sweeps_for(self, &query)?, every.get(), rows as u64);
            let probed = |&(_, reducer): &(Subject, Reducer)| {
                if let Reducer::Probe(element) = reducer { Some(element) } else { None }
            };
            let elements = query.reducers.keys().map(probed).collect::<Option<BTreeSet<usize>>>();
            let elements = elements.map(|all| {
                Vec::from_iter(all.into_iter().filter_map(|own| Some(self.own_element(own)? as u64)))
            });
            let send = |own: Vec<u64>| {
                upload(&*self.device, bytemuck::cast_slice(&own)).map(|picks| (picks, own.len() as u64))
            };
            let picks = elements.map(send).transpose()?;
            self.reductions.log = Some(Log { query, sweeps, every, rows, memory, picks });
        }
        Ok(())
    }

    fn take_samples(&mut self) -> Vec<Sample> {
        let Reductions { log, rows, samples, .. } = &mut self.reductions;
        if let Some(log) = log {
            samples.extend(rows.drain(..).map(|(step, row)| log.query.sample(step, &row)));
        }
        std::mem::take(samples)
    }

    fn require_finite(&mut self, slots: Vec<Slot>, now: u64) -> Result<()> {
        let check = Check::new(self, slots)?;
        run_sweeps(self, check.scans.iter().map(|scan| (&scan.sweep, &*scan.record)), now)?;
        check.finding(self)?.map_or(Ok(()), |found| Err(Error::NotFinite(found)))?;
        self.forget_recordings();
        self.reductions.check = check;
        Ok(())
    }

    fn count_not_finite(&mut self, fields: &[FieldId]) -> Result<Vec<NotFiniteCount>> {
        let model = &self.code().config.model;
        let labelled = fields.iter().zip((0..).step_by(2));
        let slots = labelled.flat_map(|(&field, column)| model.slots(field).map(move |slot| (column, slot)));
        let sweeps: Vec<Sweep> = float_sweeps(self, Reduction::Nans, slots).into_values().collect();
        let row = fill_row(self, &sweeps, 2 * fields.len(), 0)?;
        Ok(row.as_chunks().0.iter().map(|&[nans, all]| NotFiniteCount { nans, all }).collect())
    }

    fn checksum(&mut self, fields: &[FieldId]) -> Result<u64> {
        let slots = fields.iter().flat_map(|&field| self.code().config.model.slots(field));
        let views = slots.flat_map(|slot| self.own_views(slot)).zip(1..);
        let sweep =
            |(view, label): (StridedView, u64)| Sweep::over(Reduction::Hash, Listed { label, ..view.into() });
        Ok(fill_row(self, &Vec::from_iter(views.map(sweep)), 1, 0)?[0])
    }

    fn change(&mut self, field: FieldId, keeps_copy: bool) -> Result<f64> {
        let slots = self.code().config.model.slots(field);
        let views: Vec<StridedView> = slots.flat_map(|slot| self.own_views(slot)).collect();
        if !self.reductions.earlier.contains_key(&field) {
            // A word and a byte for each position.
            let sizes = views.iter().map(|view| 9 * view.positions);
            self.device.require_memory(sizes.clone().sum())?;
            let copies = sizes.map(|bytes| self.device.allocate(bytes, 0)).collect::<Result<_>>()?;
            self.reductions.earlier.insert(field, copies);
        }
        let compare = |(view, copy): (StridedView, &dyn Memory)| {
            let listed = Listed { label: copy.address(), ..view.into() };
            Sweep { width: keeps_copy.into(), ..Sweep::over(Reduction::Compare, listed) }
        };
        let copies = self.reductions.earlier[&field].iter().map(|copy| &**copy);
        let sweeps: Vec<Sweep> = views.into_iter().zip(copies).map(compare).collect();
        Ok(f64::from_bits(fill_row(self, &sweeps, 1, 0)?[0]))
    }
}
