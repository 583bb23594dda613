//! Runs a phase for several elements of one kind in lockstep, as a warp does, to see which branches make lanes wait.

use std::collections::VecDeque;
use std::ptr;

use rustc_hash::FxHashMap;

use super::Frame;
use super::world::World;
use crate::{FieldId, Inputs, Model, Phase, Slot, Stmt, Value, Varying, walk};

/// A bit for each lane.
type Mask = u32;
pub const MAX_LANES: usize = Mask::BITS as usize;

/// The inputs and state of a run at the start of a phase.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub inputs: &'a Inputs,
    pub step: u64,
    /// Returns a slot of an element.
    pub state: &'a (dyn Fn(Slot, usize) -> u64 + Sync),
}

/// The counters of one warp. Operations are weighted by their cost.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The operations issued. Each counts once, however many lanes are active.
    pub issued: f64,
    /// The same, with each counted once per active lane.
    pub useful: f64,
    /// The statements that were interpreted, for all lanes together.
    pub effort: usize,
    /// The counters of each branch that was reached, by its index in [`Phase::branches`].
    pub branches: FxHashMap<usize, BranchTally>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BranchTally {
    /// Whether the warp ever diverged here.
    pub is_split: bool,
    /// The operations during which this branch kept lanes inactive.
    pub idle: f64,
}

pub struct Lockstep<'a> {
    model: &'a Model,
    phase: &'a Phase,
    blank: Frame<'a>,
    /// Values that are uniform across a kind are folded or hoisted in real kernels, so they cost nothing here.
    varying: Varying,
    /// Maps the address of each `If` to its index in [`Phase::branches`].
    sites: FxHashMap<usize, usize>,
}

impl<'a> Lockstep<'a> {
    pub fn new(model: &'a Model, phase: &'a Phase) -> Self {
        let (function, mut varying) = (&phase.function, Varying::none(&phase.function));
        model
            .field_ids()
            .filter(|&field| field != FieldId::KIND)
            .for_each(|own| varying.add_local(own.local()));
        loop {
            let before = varying.clone();
            walk(&function.body, &mut |stmt| varying.visit(function, stmt));
            if varying == before {
                break;
            }
        }
        // Several `If`s can share a condition, and only their order tells them apart.
        let mut waiting: FxHashMap<Value, VecDeque<usize>> = FxHashMap::default();
        for (place, branch) in phase.branches.iter().enumerate() {
            waiting.entry(branch.condition).or_default().push_back(place);
        }
        let mut sites = FxHashMap::default();
        find_sites(&function.body, &mut waiting, &mut sites);
        Self { model, phase, blank: Frame::new(function, &model.lookups), varying, sites }
    }

    /// `elements` are of one kind, and at most [`MAX_LANES`].
    pub fn run(&self, scene: Scene, elements: &[usize]) -> Tally {
        let (model, Scene { inputs, step, state }) = (self.model, scene);
        let frame = |&element: &usize| {
            let mut frame = self.blank.clone();
            for slot in model.slots_of(state(Slot::KIND, element) as usize) {
                frame.set(slot.field.local(), slot.component as usize, state(slot, element));
            }
            frame
        };
        let all = ((1u64 << elements.len()) - 1) as Mask;
        let mut group = Group {
            code: self,
            world: World { model, inputs, labels: None, step, before: state },
            elements,
            frames: elements.iter().map(frame).collect(),
            all,
            left: vec![0; self.phase.function.labels],
            blame: [None; MAX_LANES],
            tally: Tally::default(),
        };
        group.body(&self.phase.function.body, all);
        group.tally
    }
}

fn find_sites(
    body: &[Stmt],
    waiting: &mut FxHashMap<Value, VecDeque<usize>>,
    sites: &mut FxHashMap<usize, usize>,
) {
    for stmt in body {
        stmt.bodies().into_iter().for_each(|inner| find_sites(inner, waiting, sites));
        if let Stmt::If { condition, .. } = stmt
            && let Some(place) = waiting.get_mut(condition).and_then(VecDeque::pop_front)
        {
            sites.insert(ptr::from_ref(stmt).addr(), place);
        }
    }
}

fn lanes(mask: Mask) -> impl Iterator<Item = usize> {
    (0..MAX_LANES).filter(move |lane| mask >> lane & 1 == 1)
}

struct Group<'a> {
    code: &'a Lockstep<'a>,
    world: World<'a, &'a (dyn Fn(Slot, usize) -> u64 + Sync)>,
    elements: &'a [usize],
    frames: Vec<Frame<'a>>,
    all: Mask,
    /// For each label, the lanes that wait at its end.
    left: Vec<Mask>,
    /// For each lane, the branch at which it last diverged.
    blame: [Option<usize>; MAX_LANES],
    tally: Tally,
}

impl Group<'_> {
    /// Runs `body`, and returns the lanes that reach its end.
    fn body(&mut self, body: &[Stmt], mut active: Mask) -> Mask {
        let (Lockstep { phase, varying, .. }, mut cost) = (self.code, 0.0);
        for stmt in body {
            if active == 0 {
                break;
            }
            self.tally.effort += active.count_ones() as usize;
            match *stmt {
                Stmt::Let(value) => {
                    cost += if varying.value(value) { phase.function[value].cost() } else { 0.0 };
                    for lane in lanes(active) {
                        self.frames[lane]
                            .define(value, &|op, args| self.world.answer(self.elements[lane], op, args));
                    }
                }
                Stmt::Store { local, component, value } => {
                    lanes(active).for_each(|lane| self.frames[lane].store(local, component, value));
                }
                Stmt::Update { .. } => cost += phase.function.cost(std::slice::from_ref(stmt)),
                _ => {
                    self.spend(std::mem::take(&mut cost), active);
                    active = self.control_flow(stmt, active);
                }
            }
        }
        self.spend(cost, active);
        active
    }

    /// Runs a control-flow statement, and returns the lanes that are active after it.
    fn control_flow(&mut self, stmt: &Stmt, mut active: Mask) -> Mask {
        let blame = self.blame;
        let going_on = match *stmt {
            Stmt::If { condition, ref then, ref otherwise } => {
                let holds = lanes(active).filter(|&lane| self.frames[lane].get(condition) != 0);
                let taken = holds.fold(0, |mask, lane| mask | 1 << lane);
                self.spend(f64::from(self.code.varying.value(condition)), active);
                let site = self.code.sites.get(&ptr::from_ref(stmt).addr()).copied();
                let is_split = taken != 0 && taken != active;
                if let Some(site) = site {
                    self.tally.branches.entry(site).or_default().is_split |= is_split;
                }
                if is_split {
                    lanes(active).for_each(|lane| self.blame[lane] = site);
                }
                self.body(then, taken) | self.body(otherwise, active & !taken)
            }
            Stmt::Block { label, ref body } => {
                self.body(body, active) | std::mem::take(&mut self.left[label.index()])
            }
            Stmt::Loop { label, ref body } => {
                while active != 0 {
                    active = self.body(body, active);
                }
                std::mem::take(&mut self.left[label.index()])
            }
            Stmt::Break(label) => {
                self.left[label.index()] |= active;
                0
            }
            // Lanes that fault stop.
            _ => 0,
        };
        lanes(going_on).for_each(|lane| self.blame[lane] = blame[lane]);
        going_on
    }

    fn spend(&mut self, cost: f64, active: Mask) {
        if cost > 0.0 {
            self.tally.issued += cost;
            self.tally.useful += cost * f64::from(active.count_ones());
            for site in lanes(self.all & !active).filter_map(|lane| self.blame[lane]) {
                self.tally.branches.entry(site).or_default().idle += cost;
            }
        }
    }
}
