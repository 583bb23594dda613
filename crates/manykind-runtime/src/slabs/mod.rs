//! A state that several processes share. Each steps a slab of rows with ordinary engines, and exchanges halos with the others.

mod costs;
mod division;
mod exchange;
mod failure;
mod labels;
mod lockstep;
mod parts;
mod state;

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use manykind_ir::{FieldId, Halo};
use manykind_plan::{KindStats, Schedule};

use crate::host::release_freed_memory;
use crate::reductions::Row;
use crate::{Code, Engine, Planned, Query, Result, Sample, Start, State, Stopwatch};
pub use costs::Prices;
pub use division::{Block, Division, Splitting};
use exchange::Exchange;
use failure::{Failure, agreed, merged};

/// A process that has failed only passes messages on, for up to this many rounds, until all ask each other how they are.
const ROUNDS_PER_AGREEMENT: usize = 64;

pub struct Slabs {
    division: Division,
    all_blocks: Vec<Block>,
    /// This process's, in the grid's order.
    blocks: Vec<(Block, Planned)>,
    /// The places of those in the order in which they are stepped. The middle one is last.
    order: Vec<usize>,
    exchange: Exchange,
    /// The fields that have been gathered, and that no step changes.
    constant: BTreeSet<FieldId>,
    query: Option<Query>,
    samples: Vec<Sample>,
    /// The time that its steps have taken, without the waits for other processes.
    pub busy: Duration,
}

/// Whether a block is the largest of its process. The last wins a tie.
fn is_middle(all: &[Block], place: usize) -> bool {
    let own = (0..all.len()).filter(|&other| all[other].rank == all[place].rank);
    own.max_by_key(|&other| all[other].own.len()) == Some(place)
}

impl Slabs {
    /// Starts this process's blocks, of which `plan` is given the largest. The others take its plan. It sends no message.
    pub fn engines(starts: &[Start], plan: impl FnOnce(&Start) -> Result<Planned>) -> Result<Vec<Planned>> {
        let largest = (0..starts.len()).max_by_key(|&place| starts[place].map.len()).unwrap_or(0);
        release_freed_memory();
        let middle = plan(&starts[largest])?;
        let follow = |start: &Start| {
            // With the middle's kinds too, it is most often the very same code.
            let counts = start
                .stats
                .counts
                .iter()
                .zip(&starts[largest].stats.counts)
                .map(|(own, other)| *own.max(other));
            let config = middle.engine.code.config.clone();
            let schedule = Schedule::new(&config, &KindStats::scattered(counts.collect()));
            Ok(Planned {
                engine: start.engine(Code::new(&*start.device, config, &schedule)?)?,
                planner: None,
            })
        };
        let edges = starts.iter().enumerate().filter(|own| own.0 != largest);
        let mut engines = edges.map(|own| follow(own.1)).collect::<Result<Vec<_>>>()?;
        engines.insert(largest, middle);
        Ok(engines)
    }

    /// The seconds of a step of these engines, whose state it spoils. `None` if a step fails.
    pub fn time(engines: &mut [Planned], next: u64) -> Option<f64> {
        let time =
            |own: &mut Planned| Some({ Stopwatch::CAREFUL }.time(&mut [&mut own.engine], next).ok()?[0][0]);
        engines.iter_mut().map(time).sum()
    }

    /// `loaded` are the fields that `engines` have only for their own rows.
    pub fn new(
        division: Division,
        all_blocks: Vec<Block>,
        engines: Vec<Planned>,
        loaded: BTreeSet<FieldId>,
    ) -> Result<Self> {
        let (processes, model) = (&division.processes, &division.problem.model);
        let first = all_blocks.partition_point(|block| block.rank < processes.rank());
        let mut blocks = Vec::from_iter(all_blocks[first..].iter().cloned().zip(engines));
        let mut order = Vec::from_iter(0..blocks.len());
        order.sort_by_key(|&place| is_middle(&all_blocks, first + place));
        let mark = |(block, Planned { engine, .. }): &mut (Block, Planned)| {
            let window = block.window(model, engine.read(FieldId::KIND)?.bytes(), block.slab.own.clone());
            engine.own = Some((window, block.elements(block.own.clone()).start));
            Ok(())
        };
        let exchange = blocks
            .iter_mut()
            .try_for_each(mark)
            .and_then(|()| Exchange::new(processes, &all_blocks, &blocks, &division.halo.fields));
        let exchange = agreed(processes, exchange.map_err(Failure::of_device))?;
        let (constant, query, samples, busy) = Default::default();
        let mut slabs =
            Self { division, all_blocks, blocks, order, exchange, constant, query, samples, busy };
        slabs.refresh(loaded).map(|()| slabs)
    }

    /// The largest block of this process.
    pub fn middle(&self) -> &Planned {
        &self.blocks[self.order[self.order.len() - 1]].1
    }

    /// Those of this process.
    pub fn rows(&self) -> Range<usize> {
        self.blocks[0].0.own.start..self.blocks[self.blocks.len() - 1].0.own.end
    }

    pub fn division(&self) -> &Division {
        &self.division
    }

    /// By this process, at each exchange.
    pub fn bytes_sent(&self) -> usize {
        self.exchange.bytes_sent()
    }

    /// As [`Engine::bytes_to_read`].
    pub fn bytes_to_read(&self, fields: &[FieldId]) -> usize {
        self.blocks.iter().map(|own| own.1.engine.bytes_to_read(fields)).sum()
    }

    /// As [`Planned::step`]. Every process gets the error that one alone would have met first.
    pub fn step(&mut self, first: u64, steps: u64) -> Result<bool> {
        let (mut now, end, mut has_chosen) = (first, first.saturating_add(steps), false);
        let rounds = if self.division.pauses.is_empty() { ROUNDS_PER_AGREEMENT } else { 1 };
        while now < end {
            let (mut failure, stop) =
                (None, end.min(now.saturating_add(self.division.steps.saturating_mul(rounds as u64))));
            while now < stop {
                let length = self.division.steps.min(stop - now);
                has_chosen |= self.round(now..now + length, end, &mut failure)?;
                now += length;
            }
            self.exchange.flush()?;
            self.agree(failure)?;
        }
        Ok(has_chosen)
    }

    /// Some steps, and then an exchange. What follows a failure may be wrong, but any fault in it comes later.
    fn round(&mut self, steps: Range<u64>, end: u64, failure: &mut Option<Failure>) -> Result<bool> {
        let (is_running, mut has_chosen) = (failure.is_none(), false);
        let (began, waited) = (Instant::now(), self.division.processes.waited());
        self.exchange.begin()?;
        for place in self.order.clone() {
            let outcome = match self.division.pauses.is_empty() {
                _ if !is_running => Ok(false),
                true => self.blocks[place].1.step(steps.start, steps.end - steps.start),
                false => self.step_in_lockstep(steps.start, end)?,
            };
            if place == self.order[0] {
                self.exchange.flush()?;
            }
            has_chosen |= self.note(place, outcome, failure).unwrap_or(false);
            let packed = self.exchange.pack(place, &self.blocks[place].1.engine);
            self.note(place, packed, failure);
            self.exchange.send(place)?;
        }
        self.exchange.wait()?;
        for place in (0..self.blocks.len()).filter(|_| is_running) {
            let unpacked = self.exchange.unpack(place, &mut self.blocks[place].1.engine);
            self.note(place, unpacked, failure);
        }
        self.busy += began.elapsed().saturating_sub(self.division.processes.waited() - waited);
        Ok(has_chosen)
    }

    fn note<T>(&self, place: usize, outcome: Result<T>, failure: &mut Option<Failure>) -> Option<T> {
        let noted = |cause| Failure::new(cause, &self.division.problem.model, &self.blocks[place].0);
        outcome.map_err(|cause| *failure = Failure::first(failure.take(), Some(noted(cause)))).ok()
    }

    /// Merges the samples, up to the first failure.
    fn agree(&mut self, failure: Option<Failure>) -> Result<()> {
        let Self { division, blocks, query, samples, .. } = self;
        let merge = |mut all: Vec<Row>, more: Vec<Row>| {
            all.truncate(more.len());
            query.iter().for_each(|query| {
                all.iter_mut().zip(&more).for_each(|(own, more)| query.merge(&mut own.1, &more.1))
            });
            all
        };
        let own =
            blocks.iter_mut().map(|own| std::mem::take(&mut own.1.engine.reductions.rows)).reduce(merge);
        let (failure, rows) = division
            .processes
            .reduce((failure, own.unwrap_or_default()), |a, b| (Failure::first(a.0, b.0), merge(a.1, b.1)))?;
        let rows =
            rows.iter().filter(|row| failure.as_ref().is_none_or(|failure| row.0 <= failure.steps_done()));
        samples.extend(rows.filter_map(|(step, row)| Some(query.as_ref()?.sample(*step, row))));
        let engine = &blocks[0].1.engine;
        for &number in &engine.resources.changing {
            division.inputs.setting_mut(number).clone_from(engine.inputs().setting(number));
        }
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Fills the halos of fields that the host has written.
    fn refresh(&mut self, fields: BTreeSet<FieldId>) -> Result<()> {
        self.constant.retain(|field| !fields.contains(field));
        if fields.is_empty() {
            return Ok(());
        }
        let Division { processes, problem, .. } = &self.division;
        let fields = Halo::with_kinds(&problem.model, &problem.program, fields);
        let exchange = Exchange::new(processes, &self.all_blocks, &self.blocks, &fields);
        let (mut exchange, mut outcome) = (agreed(processes, exchange.map_err(Failure::of_device))?, Ok(()));
        exchange.begin()?;
        for &place in &self.order {
            outcome = outcome.and(exchange.pack(place, &self.blocks[place].1.engine));
            exchange.send(place)?;
        }
        exchange.wait()?;
        exchange.flush()?;
        for (place, (_, Planned { engine, .. })) in self.blocks.iter_mut().enumerate() {
            // The second buffers must have them too.
            outcome = outcome.and_then(|()| exchange.unpack(place, engine)).and_then(|()| engine.prepare());
        }
        agreed(processes, outcome.map_err(Failure::of_device))
    }

    /// Merges what `ask` gives for each block of every process.
    fn merged<T: serde::Serialize + serde::de::DeserializeOwned>(
        &mut self,
        mut ask: impl FnMut(&mut Engine, &Block) -> Result<T>,
        merge: impl Fn(T, T) -> T,
    ) -> Result<T> {
        let Division { processes, problem, .. } = &self.division;
        let mut each = self.blocks.iter_mut().map(|(block, own)| {
            ask(&mut own.engine, block).map_err(|cause| Failure::new(cause, &problem.model, block))
        });
        let first = each.next().unwrap_or_else(|| Err(Failure::Device("a process has no rows".to_owned())));
        merged(processes, each.fold(first, |a, b| failure::both(a, b, &merge)), &merge)
    }
}
