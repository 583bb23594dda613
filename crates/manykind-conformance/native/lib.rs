//! Drives a model that rustc has built. It uses only `std` and the prelude.
//!
//! Generic code is compiled again for every model, so there is as little of it as can be.

mod data;
mod globals;
mod jobs;
mod request;
mod table;

use std::{mem, sync::Arc, time::Instant};

use manykind::prelude::{Edge, Place, Site};

pub use data::{Data, Variants, join, push_payload};
pub use globals::{Outcome, push_global};
use jobs::Job;
use request::{Request, Stop};
pub use request::{Runnable, main};
/// `Option`, under a name that a model cannot shadow.
pub use std::option::Option as Maybe;
pub use table::Table;

pub type Entry = Box<dyn Runnable>;
type Init<E, S, P, const D: usize> = fn(&Place<D>, &P) -> (E, S);
type Control<P, T> = fn(&mut P, &mut T) -> bool;
type Sweep<E, S, P, const D: usize> = Box<dyn Fn(Chunk<'_, E, S, D>, &P, &mut usize) + Sync>;

pub struct Model<E, S, P, T, const D: usize> {
    pub init: Option<Init<E, S, P, D>>,
    pub derive: fn(&mut P),
    pub edges: [Edge; D],
    /// Nothing in the model names a rank, so it runs in one dimension whatever the shape.
    pub any_rank: bool,
    pub phases: Vec<Phase<E, S, (P, T), D>>,
    /// Each with its name, and the number of phases before it. It says whether to stop.
    controls: Vec<(&'static str, usize, Control<P, T>)>,
    /// Adds the parameters and the totals to the results, in a model that has totals or control functions.
    pub report: Option<fn(&P, &T, &mut Table)>,
}

pub struct Phase<E, S, P, const D: usize> {
    name: &'static str,
    reads_kinds: bool,
    reads_shared: bool,
    sweep: Sweep<E, S, P, D>,
}

/// Neighbouring elements, and their values at the start of the phase if those lie in another buffer.
struct Chunk<'a, E, S, const D: usize> {
    first: usize,
    site: &'a mut Site<E, S, D>,
    kinds: &'a mut [E],
    shared: &'a mut [S],
    old_kinds: &'a [E],
    old_shared: &'a [S],
}

/// One value for each element, and the snapshot that others read.
struct Buffers<T> {
    live: Vec<T>,
    old: Arc<Vec<T>>,
}

impl<T: Data> Buffers<T> {
    fn new(live: Vec<T>, read_by_others: bool) -> Self {
        let mut old = Vec::new();
        if read_by_others {
            old.resize_with(live.len(), T::zero);
        }
        Self { live, old: Arc::new(old) }
    }

    /// Makes the live values the snapshot. The sweep copies each value back when it reaches its element.
    fn swap(&mut self) {
        mem::swap(&mut self.live, Arc::get_mut(&mut self.old).expect("no site outlives its phase"));
    }
}

impl<E, S, P, T, const D: usize> Model<E, S, P, T, D>
where
    E: Variants + Send + Sync + 'static,
    S: Data + Send + Sync + 'static,
    P: Default + Send + Sync + 'static,
    T: Default + Send + Sync + 'static,
{
    pub fn new(any_rank: bool) -> Self {
        let (phases, controls) = Default::default();
        Self { init: None, derive: |_| {}, edges: [Edge::Clamp; D], any_rank, phases, controls, report: None }
    }

    pub fn control(&mut self, name: &'static str, control: Control<P, T>) {
        self.controls.push((name, self.phases.len(), control));
    }

    /// Does nothing at run time. It lets rustc infer `D`.
    pub fn shape(&self, _: [usize; D]) {}

    /// `SITE` is whether the phase takes one; `KINDS` and `SHARED` are what it may read through it.
    pub fn phase<const SITE: bool, const KINDS: bool, const SHARED: bool>(
        &mut self,
        name: &'static str,
        phase: impl Fn(&mut E, &mut S, &Site<E, S, D>, &P, &T) + Sync + 'static,
    ) {
        let sweep = move |chunk: Chunk<'_, E, S, D>, (parameters, totals): &(P, T), element: &mut usize| {
            for offset in 0..chunk.kinds.len() {
                *element = chunk.first + offset;
                let (kind, shared) = (&mut chunk.kinds[offset], &mut chunk.shared[offset]);
                if KINDS {
                    *kind = Variants::copy(&chunk.old_kinds[*element]);
                }
                if SHARED {
                    *shared = chunk.old_shared[*element].copy();
                }
                phase(kind, shared, chunk.site, parameters, totals);
                if SITE {
                    chunk.site.native_advance();
                }
            }
        };
        self.phases.push(Phase { name, reads_kinds: KINDS, reads_shared: SHARED, sweep: Box::new(sweep) });
    }

    pub fn finish(self) -> Entry {
        Box::new(self)
    }

    fn first_state(&self, request: &Request, shape: [usize; D], parameters: &P) -> Result<State<E, S>, Stop> {
        let (mut kinds, mut shared) = (Vec::new(), Vec::new());
        if self.init.is_none() {
            check_labels(&request.labels, E::NAMES.len())?;
        }
        let map = request.has_map.then(|| Arc::new(request.labels.clone()));
        let fill = |element: &mut usize| {
            for (index, &label) in request.labels.iter().enumerate() {
                *element = index;
                let first = match self.init {
                    Some(init) => init(&Place::native(shape, index, request.seed, map.clone()), parameters),
                    None => (E::variant(label as usize), S::zero()),
                };
                kinds.push(first.0);
                shared.push(first.1);
            }
        };
        jobs::run(vec![Box::new(fill)], 1).map_err(|panic| Stop::Fault { phase: "init", step: 0, panic })?;
        let reads_kinds = self.phases.iter().any(|phase| phase.reads_kinds);
        let reads_shared = self.phases.iter().any(|phase| phase.reads_shared);
        Ok(State { kinds: Buffers::new(kinds, reads_kinds), shared: Buffers::new(shared, reads_shared) })
    }

    fn run_phase(
        &self,
        (step, number): (u64, usize),
        State { kinds, shared }: &mut State<E, S>,
        request: &Request,
        shape: [usize; D],
        globals: &(P, T),
    ) -> Result<(), Stop> {
        let phase = &self.phases[number];
        if phase.reads_kinds {
            kinds.swap();
        }
        if phase.reads_shared {
            shared.swap();
        }
        let length = jobs::chunk_length(request.labels.len(), request.threads);
        let (old_kinds, old_shared, edges) = (&kinds.old, &shared.old, self.edges);
        let (mut kinds_left, mut shared_left) = (kinds.live.as_mut_slice(), shared.live.as_mut_slice());
        let mut jobs: Vec<Job<'_>> = Vec::new();
        for first in (0..request.labels.len()).step_by(length) {
            let length = length.min(kinds_left.len());
            let (kinds, shared);
            (kinds, kinds_left) = kinds_left.split_at_mut(length);
            (shared, shared_left) = shared_left.split_at_mut(length);
            jobs.push(Box::new(move |element| {
                let place = Place::native(shape, first, request.seed, None);
                let site =
                    &mut Site::native(place, (step, number), edges, old_kinds.clone(), old_shared.clone());
                let chunk = Chunk { first, site, kinds, shared, old_kinds, old_shared };
                (phase.sweep)(chunk, globals, element);
            }));
        }
        jobs::run(jobs, request.threads).map_err(|panic| Stop::Fault { phase: phase.name, step, panic })
    }

    /// Runs those that follow this many phases, and says whether one has ended the run.
    fn run_controls(
        &self,
        (step, phases): (u64, usize),
        (parameters, totals): &mut (P, T),
    ) -> Result<bool, Stop> {
        let mut is_over = false;
        for &(phase, _, control) in self.controls.iter().filter(|own| own.1 == phases) {
            let run = |_: &mut usize| is_over = is_over || control(parameters, totals);
            jobs::run(vec![Box::new(run)], 1).map_err(|panic| Stop::Fault { phase, step, panic })?;
        }
        Ok(is_over)
    }
}

struct State<E, S> {
    kinds: Buffers<E>,
    shared: Buffers<S>,
}

impl<E: Variants, S: Data> State<E, S> {
    fn table(&self) -> Table {
        let mut table = Table::default();
        u8::declare("kind", &[], &mut table);
        S::declare(if S::HAS_FIELDS { "" } else { "shared" }, &[], &mut table);
        table.is_packed = true;
        E::declare_payloads("", &[], &mut table);
        for index in 0..self.kinds.live.len() {
            let kind = &self.kinds.live[index];
            table.cursor = 0;
            table.push(&[kind.number() as u8]);
            S::push(Some(&self.shared.live[index]), &mut table);
            E::push_payloads(Some(kind), true, &mut table);
        }
        table
    }
}

impl<E, S, P, T, const D: usize> Runnable for Model<E, S, P, T, D>
where
    E: Variants + Send + Sync + 'static,
    S: Data + Send + Sync + 'static,
    P: Default + Send + Sync + 'static,
    T: Default + Send + Sync + 'static,
{
    fn dimensions(&self) -> Option<usize> {
        (!self.any_rank).then_some(D)
    }

    fn kinds(&self) -> &'static [&'static str] {
        E::NAMES
    }

    fn run(&self, request: &Request) -> Result<(Table, f64), Stop> {
        let shape = grid(request, self.any_rank)?;
        let mut parameters = P::default();
        let derive = |_: &mut usize| (self.derive)(&mut parameters);
        jobs::run(vec![Box::new(derive)], 1).map_err(|panic| Stop::Fault {
            phase: "derive",
            step: 0,
            panic,
        })?;
        let mut state = self.first_state(request, shape, &parameters)?;
        let (mut globals, mut done, start) = ((parameters, T::default()), 0, Instant::now());
        'run: for step in 0..request.steps {
            done += 1;
            for number in 0..=self.phases.len() {
                if self.run_controls((step, number), &mut globals)? {
                    break 'run;
                }
                if number < self.phases.len() {
                    self.run_phase((step, number), &mut state, request, shape, &globals)?;
                }
            }
        }
        let (seconds, mut table) = (start.elapsed().as_secs_f64(), state.table());
        if let Some(report) = self.report {
            push_global::<u64>(&done, "@", "step", &mut table);
            report(&globals.0, &globals.1, &mut table);
        }
        Ok((table, seconds))
    }
}

fn grid<const D: usize>(request: &Request, any_rank: bool) -> Result<[usize; D], Stop> {
    let shape = if any_rank { &[request.labels.len()] } else { request.shape.as_slice() };
    shape.try_into().map_err(|_| Stop::Refused(format!("the model has {D} axes, but the shape is {shape:?}")))
}

fn check_labels(labels: &[u32], kinds: usize) -> Result<(), Stop> {
    match labels.iter().find(|&&label| label as usize >= kinds) {
        Some(label) => Err(Stop::Refused(format!("label {label} is not one of the model's {kinds} kinds"))),
        None => Ok(()),
    }
}
