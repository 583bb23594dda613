//! Runs one function for one element.

use crate::{Array, FaultId, Function, Label, LocalId, MAX_SHOWN, Memory, Op, Stmt, Value, evaluate};

/// A fault, and the values that its message shows.
pub type Stop = (FaultId, [u64; MAX_SHOWN]);

/// The values and locals of a function that has not been specialised.
#[derive(Clone)]
pub struct Frame<'a> {
    function: &'a Function,
    lookups: &'a [Array],
    values: Vec<u64>,
    /// All locals, end to end.
    pub(super) memory: Vec<u64>,
    starts: Vec<usize>,
    /// How many more statements may run.
    steps: u64,
}

enum Exit {
    Break(Label),
    Fault(Stop),
    OutOfSteps,
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function, lookups: &'a [Array]) -> Self {
        let values = (0..function.insts.len())
            .map(|index| function.constant(Value::new(index)).unwrap_or(0))
            .collect();
        let mut starts = vec![0];
        for local in &function.locals {
            starts.push(starts[starts.len() - 1] + local.len as usize);
        }
        Self {
            function,
            lookups,
            values,
            memory: vec![0; starts[function.locals.len()]],
            starts,
            steps: u64::MAX,
        }
    }

    pub fn local(&self, local: LocalId) -> &[u64] {
        &self.memory[self.starts[local.index()]..self.starts[local.index() + 1]]
    }

    /// `world` computes each operation that reads from outside the function, given its operands.
    pub fn run(&mut self, world: &impl Fn(Op, [u64; 3]) -> u64) -> Result<(), Stop> {
        self.run_within(&mut { u64::MAX }, world).unwrap_or(Ok(()))
    }

    /// As [`Frame::run`], but returns `None` after `steps` statements. It subtracts those that it ran.
    pub fn run_within(
        &mut self,
        steps: &mut u64,
        world: &impl Fn(Op, [u64; 3]) -> u64,
    ) -> Option<Result<(), Stop>> {
        self.steps = *steps;
        let exit = self.body(&self.function.body, world);
        *steps = self.steps;
        match exit {
            Err(Exit::OutOfSteps) => None,
            Err(Exit::Fault(stop)) => Some(Err(stop)),
            _ => Some(Ok(())),
        }
    }

    pub(super) fn get(&self, value: Value) -> u64 {
        self.values[value.index()]
    }

    pub(super) fn define(&mut self, value: Value, world: &impl Fn(Op, [u64; 3]) -> u64) {
        self.values[value.index()] = self.compute(value, world);
    }

    pub(super) fn store(&mut self, local: LocalId, component: Value, value: Value) {
        let (position, bits) = (self.starts[local.index()] + self.get(component) as usize, self.get(value));
        // The index is out of range only if the caller has replaced a traced value. Loads allow for that too.
        self.memory.get_mut(position).into_iter().for_each(|word| *word = bits);
    }

    /// Sets the initial value of a local's component.
    pub(super) fn set(&mut self, local: LocalId, component: usize, bits: u64) {
        self.memory[self.starts[local.index()] + component] = bits;
    }

    fn body(&mut self, body: &[Stmt], world: &impl Fn(Op, [u64; 3]) -> u64) -> Result<(), Exit> {
        self.steps = self.steps.checked_sub(body.len() as u64).ok_or(Exit::OutOfSteps)?;
        for stmt in body {
            match stmt {
                Stmt::Let(value) => self.define(*value, world),
                Stmt::Store { local, component, value } => self.store(*local, *component, *value),
                Stmt::If { condition, then, otherwise } => {
                    self.body(if self.get(*condition) != 0 { then } else { otherwise }, world)?;
                }
                Stmt::Block { label, body } | Stmt::Loop { label, body } => loop {
                    match self.body(body, world) {
                        Ok(()) if matches!(stmt, Stmt::Loop { .. }) => {}
                        Ok(()) => break,
                        Err(Exit::Break(target)) if target == *label => break,
                        Err(exit) => return Err(exit),
                    }
                },
                Stmt::Break(label) => return Err(Exit::Break(*label)),
                Stmt::Fault { fault, shown } => {
                    let shown = std::array::from_fn(|position| {
                        shown.get(position).map_or(0, |&value| self.get(value))
                    });
                    return Err(Exit::Fault((*fault, shown)));
                }
                &Stmt::Update { target, component, row, value, .. } => {
                    world(Op::Update(target), [component, row, value].map(|own| self.get(own)));
                }
                // Only later passes make these.
                Stmt::Report { .. } | Stmt::Write { .. } | Stmt::Put { .. } => {}
            }
        }
        Ok(())
    }

    fn compute(&self, value: Value, world: &impl Fn(Op, [u64; 3]) -> u64) -> u64 {
        let inst = &self.function[value];
        let mut args = [0; 3];
        for (bits, &arg) in args.iter_mut().zip(inst.args()) {
            *bits = self.get(arg);
        }
        match inst.op {
            Op::Load(Memory::Local(local)) => self.local(local).get(args[0] as usize).copied().unwrap_or(0),
            Op::Load(Memory::Lookup(lookup)) => {
                let (lookup, index) = (&self.lookups[lookup.index()], args[0] as usize);
                if index < lookup.len() { lookup.bits(index) } else { 0 }
            }
            op if op.is_arithmetic() => evaluate(op, inst.ty, self.function[inst.args()[0]].ty, args),
            op => world(op, args),
        }
    }
}
