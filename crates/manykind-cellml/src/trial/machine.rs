//! Evaluates a cell's equations for several cells at once.

use std::array::from_fn;
use std::collections::HashMap;

use crate::cell::Equations;
use crate::cell::graph::{Id, Input, Level, Node};
use crate::operator::{Binary, Unary};

pub const LANES: usize = 4;
pub type Lanes = [f64; LANES];

/// Operands are registers.
#[derive(Clone, Copy)]
enum Instruction {
    Unary(Unary, u32),
    Binary(Binary, u32, u32),
    If(u32, u32, u32),
}

/// The first registers are the states, then come the three below, and then the results of instructions.
pub struct Machine<const N: usize = LANES> {
    registers: Vec<[f64; N]>,
    instructions: Vec<(u32, Instruction)>,
    results: Vec<u32>,
    states: usize,
}

const TIME: usize = 0;
const INFLOW: usize = 1;
const OWN_STIMULUS: usize = 2;

impl<const N: usize> Machine<N> {
    /// `step` is in ms.
    pub fn new(equations: &Equations, results: &[Id], step: f64) -> Self {
        let (graph, states) = (&equations.graph, equations.states.len());
        let mut homes: HashMap<Id, u32> = equations.states.iter().map(|state| state.input).zip(0..).collect();
        let (mut registers, mut instructions) = (vec![[0.0; N]; states + 3], Vec::new());
        let mut is_fixed = vec![false; registers.len()];
        for id in graph.cone(results.iter().copied()) {
            let (node, extra) = (graph.node(id), |which: usize| (states + which) as u32);
            let home = |id| homes[&id];
            let alias = match node {
                Node::Input(Input::Voltage | Input::State(_)) => Some(home(id)),
                Node::Input(Input::Time) => Some(extra(TIME)),
                Node::Input(Input::Inflow) => Some(extra(INFLOW)),
                Node::Named(_, inner) => Some(home(inner)),
                _ => None,
            };
            if let Some(alias) = alias {
                homes.insert(id, alias);
                continue;
            }
            let instruction = match node {
                Node::Unary(Unary::OwnStimulus, a) => {
                    Some(Instruction::Binary(Binary::Mul, home(a), extra(OWN_STIMULUS)))
                }
                _ if node.operands().all(|operand| is_fixed[home(operand) as usize]) => None,
                Node::Unary(operator, a) => Some(Instruction::Unary(operator, home(a))),
                Node::Binary(operator, a, b) => Some(Instruction::Binary(operator, home(a), home(b))),
                Node::If(a, b, c) => Some(Instruction::If(home(a), home(b), home(c))),
                _ => None,
            };
            let value = match node {
                Node::Input(Input::Step) => step,
                Node::Input(Input::Parameter(variable)) => equations.default_of(variable),
                _ => node.evaluate(|operand| registers[home(operand) as usize][0]),
            };
            homes.insert(id, registers.len() as u32);
            instructions.extend(instruction.map(|own| (registers.len() as u32, own)));
            registers.push([value; N]);
            is_fixed.push(instruction.is_none());
        }
        Self { registers, instructions, results: results.iter().map(|id| homes[id]).collect(), states }
    }

    /// The conditions on time alone, whose changes a solver must not step over.
    pub fn switches(equations: &Equations) -> Self {
        let graph = &equations.graph;
        let cone = graph.cone(equations.states.iter().map(|state| state.rate));
        let is_switch = |&id: &Id| graph.level(id) == Level::Time && graph.is_truth(id);
        Self::new(equations, &Vec::from_iter(cone.into_iter().filter(is_switch)), 0.0)
    }

    pub fn size(&self) -> usize {
        self.instructions.len()
    }

    pub fn states(&mut self) -> &mut [[f64; N]] {
        &mut self.registers[..self.states]
    }

    pub fn results(&self) -> impl Iterator<Item = [f64; N]> {
        self.results.iter().map(|&register| self.registers[register as usize])
    }

    /// Adds each result to its state. `changes` is only room to work in.
    pub fn add_results(&mut self, changes: &mut Vec<[f64; N]>) {
        changes.extend(self.results());
        for (state, change) in self.states().iter_mut().zip(changes.drain(..)) {
            *state = from_fn(|lane| state[lane] + change[lane]);
        }
    }

    /// `own_stimulus` is 1 where the file's own stimulus is on.
    pub fn run(&mut self, time: [f64; N], inflow: [f64; N], own_stimulus: [f64; N]) {
        self.registers[self.states..][..3].copy_from_slice(&[time, inflow, own_stimulus]);
        for &(to, instruction) in &self.instructions {
            let get = |register: u32| self.registers[register as usize];
            let each = |a: u32, b: u32, apply: fn(f64, f64) -> f64| {
                let (a, b) = (get(a), get(b));
                from_fn(|lane| apply(a[lane], b[lane]))
            };
            self.registers[to as usize] = match instruction {
                // These four operations are most of the work. Matching outside the loop over lanes lets it vectorise.
                Instruction::Binary(Binary::Add, a, b) => each(a, b, |a, b| a + b),
                Instruction::Binary(Binary::Sub, a, b) => each(a, b, |a, b| a - b),
                Instruction::Binary(Binary::Mul, a, b) => each(a, b, |a, b| a * b),
                Instruction::Binary(Binary::Div, a, b) => each(a, b, |a, b| a / b),
                Instruction::Binary(operator, a, b) => {
                    from_fn(|lane| operator.apply(get(a)[lane], get(b)[lane]))
                }
                Instruction::Unary(operator, a) => get(a).map(|x| operator.apply(x)),
                Instruction::If(on, a, b) => {
                    from_fn(|lane| get(if get(on)[lane] != 0.0 { a } else { b })[lane])
                }
            };
        }
    }
}
