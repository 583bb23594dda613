//! One cell model, ready to be written: how each state starts, and how it changes in a step.

pub mod graph;
mod guards;
mod implicit;
mod lower;
mod slopes;
mod stepping;
mod structure;

use std::collections::BTreeSet;

use graph::{Graph, Id, Input, Level, Name, Node};
pub use implicit::Scheme;
use lower::{Lowering, Moment, Scales};
pub use stepping::{Stepping, Substeps};
use structure::Structure;

use crate::Method;
use crate::error::Result;
use crate::operator::{Binary, Unary};
use crate::read::{System, Units, VariableId};
use crate::request::{Choices, Role};

pub struct Cell {
    pub system: System,
    pub equations: Equations,
    pub notes: Vec<String>,
}

pub struct Equations {
    pub graph: Graph,
    /// In the file's units, and then the voltage, in mV.
    pub states: Vec<State>,
    /// The exposed constants, with their defaults.
    pub parameters: Vec<(VariableId, f64)>,
    /// Each variable that is measured, with the name that it was asked for by.
    pub measured: Vec<(String, Id)>,
    pub structure: Structure,
}

pub struct State {
    pub variable: VariableId,
    pub input: Id,
    pub initial: Id,
    /// Its derivative, and a step in the unit of time that this is by.
    pub rate: Id,
    pub step: Id,
    /// Whether it is a concentration or the like, which cannot be negative.
    pub is_amount: bool,
}

impl Equations {
    pub fn default_of(&self, parameter: VariableId) -> f64 {
        self.parameters.iter().find(|(id, _)| *id == parameter).map_or(f64::NAN, |&(_, default)| default)
    }

    /// The states that are private to the cell.
    pub fn others(&self) -> &[State] {
        &self.states[..self.states.len() - 1]
    }
}

/// The sources that depend on neither time nor a state.
pub fn constants(system: &System, choices: &Choices) -> BTreeSet<VariableId> {
    let mut lowering = Lowering::new(system, choices, Scales { time: 1.0, voltage: 1.0 });
    // Lowering cannot go on after an error. The import meets that error again, and reports it.
    let values =
        Vec::from_iter(system.ids().map_while(|id| Some((id, lowering.variable(id, Moment::Step).ok()?))));
    values
        .into_iter()
        .filter(|own| lowering.graph.constant(own.1).is_some())
        .map(|own| system.source(own.0))
        .collect()
}

impl Cell {
    pub fn new(system: System, choices: &Choices, method: Method) -> Result<Self> {
        let mut notes = Vec::new();
        let scales = Scales {
            time: scale(&system, system.time, (Units::millisecond(), "ms"), &mut notes)?,
            voltage: scale(&system, choices.voltage, (Units::millivolt(), "mV"), &mut notes)?,
        };
        let mut lowering = Lowering::new(&system, choices, scales);
        // Unused variables are lowered too, so that a loop among them is not passed over in silence.
        system.ids().try_for_each(|id| lowering.variable(id, Moment::Step).map(drop))?;
        let parameters =
            choices.exposed.iter().map(|&id| match lowering.defaults.get(&id) {
                Some(&default) => Ok((id, default)),
                None => Err(system
                    .error(id, "depends on time, a state or another parameter, so it cannot be exposed")),
            });
        let parameters = parameters.collect::<Result<_>>()?;
        let measured = choices
            .measured
            .iter()
            .map(|(name, id)| Ok((name.clone(), lowering.variable(*id, Moment::Step)?)));
        let measured = measured.collect::<Result<_>>()?;
        let voltage = voltage(&mut lowering, choices.voltage, scales)?;
        let others: Vec<_> = system.states.iter().copied().filter(|&id| id != choices.voltage).collect();
        let mut states = states(&system, &mut lowering, &others, scales)?;
        let (mut graph, step) = (lowering.graph, states.first().map_or(voltage.step, |state| state.step));
        states.push(voltage);
        let structure = match method {
            Method::RushLarsen => Structure::find(&mut graph, &states, step),
            Method::Euler => Structure::default(),
        };
        let mut cell =
            Self { system, equations: Equations { graph, states, parameters, measured, structure }, notes };
        cell.check_inputs(choices).map(|()| cell)
    }

    fn check_inputs(&mut self, choices: &Choices) -> Result<()> {
        let Equations { graph, states, parameters, measured, .. } = &self.equations;
        let live = graph.cone(states.iter().flat_map(|state| [state.initial, state.rate]));
        let uses = |input| live.iter().any(|&id| graph.node(id) == Node::Input(input));
        let is_missing = |node: &Node| matches!(node, Node::Input(Input::Missing(_)));
        let needed = graph.cone(live.iter().copied().chain(measured.iter().map(|own| own.1)));
        if let Some(Node::Input(Input::Missing(id))) =
            needed.iter().map(|&id| graph.node(id)).find(is_missing)
        {
            return Err(self
                .system
                .error(id, "is used, but has no equation or initial value; --initial gives one"));
        }
        for &(id, _) in parameters.iter().filter(|(id, _)| !uses(Input::Parameter(*id))) {
            self.notes.push(format!("`{}` is exposed, but no state depends on it", self.system.path(id)));
        }
        if choices.stimulus == Role::Unknown && uses(Input::Time) {
            // In an annotated file, a pulse that is not marked as the stimulus is probably something else.
            let is_likely = |id| !choices.annotated || self.system.path(id).to_lowercase().contains("stim");
            if let Some(pulse) = self.pulses().find(|&id| is_likely(id)) {
                let path = self.system.path(pulse);
                let advice = format!("pass `--stimulus {path}`, or `--stimulus none` to leave it always on");
                return Err(self
                    .system
                    .error(pulse, format!("looks like a stimulus, but is not annotated: {advice}")));
            }
            self.notes.push(
                "it depends on time and has no stimulus, so `own_stimulus` does not affect it".to_owned(),
            );
        }
        Ok(())
    }

    /// The variables in the voltage's equation that time alone switches, outermost first.
    fn pulses(&self) -> impl Iterator<Item = VariableId> {
        let (graph, voltage) = (&self.equations.graph, self.equations.states.last().map(|state| state.rate));
        let switches = move |id| match graph.node(id) {
            Node::If(on, ..) | Node::Unary(Unary::Floor, on) => graph.level(on) == Level::Time,
            _ => false,
        };
        graph.cone(voltage).into_iter().rev().filter_map(move |id| match graph.node(id) {
            Node::Named(Name::Variable(variable), _) if graph.level(id) == Level::Time => {
                graph.cone([id]).into_iter().any(switches).then_some(variable)
            }
            _ => None,
        })
    }
}

/// How many of the variable's units make the tissue's unit.
fn scale(
    system: &System,
    id: VariableId,
    (unit, symbol): (Units, &str),
    notes: &mut Vec<String>,
) -> Result<f64> {
    let declaration = system.declaration(id);
    let units = declaration.units.clone()?;
    if units.is_dimensionless() {
        notes.push(format!("`{}` has no dimension, and is taken to be in {symbol}", system.path(id)));
        return Ok(1.0);
    }
    let refusal = || format!("is in {}, which cannot be converted to {symbol}", declaration.units_name);
    unit.factor_to(&units).ok_or_else(|| system.error(id, refusal()))
}

fn voltage(lowering: &mut Lowering, variable: VariableId, scales: Scales) -> Result<State> {
    let (initial, rate) =
        (lowering.variable(variable, Moment::Start)?, lowering.rate(variable, Moment::Step)?);
    let graph = &mut lowering.graph;
    let [input, inflow, step] = [Input::Voltage, Input::Inflow, Input::Step].map(|input| graph.input(input));
    let own = graph.scaled(rate, scales.time / scales.voltage);
    let (initial, rate) =
        (graph.scaled(initial, 1.0 / scales.voltage), graph.binary(Binary::Add, own, inflow));
    Ok(State { variable, input, initial, rate, step, is_amount: false })
}

fn states(
    system: &System,
    lowering: &mut Lowering,
    variables: &[VariableId],
    scales: Scales,
) -> Result<Vec<State>> {
    let step = lowering.graph.input(Input::Step);
    let step = lowering.graph.scaled(step, scales.time);
    let step = lowering.graph.add(Node::Named(Name::Step, step));
    let state = |&variable: &VariableId| {
        let (rate, initial) =
            (lowering.rate(variable, Moment::Step)?, lowering.variable(variable, Moment::Start)?);
        let is_amount = system.declaration(variable).units.as_ref().is_ok_and(Units::is_amount);
        Ok(State {
            variable,
            input: lowering.graph.input(Input::State(variable)),
            initial,
            rate,
            step,
            is_amount,
        })
    };
    variables.iter().map(state).collect()
}
