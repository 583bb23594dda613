//! What the functions of one kind's module share: names, constants, and what must be imported.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::code::Doc;
use super::names::{Names, comment};
use crate::Precision;
use crate::cell::graph::{Id, Level, Name, Node};
use crate::cell::{Cell, Equations};
use crate::operator::{Binary, Unary};
use crate::read::VariableId;

/// The most operations in one statement. More would be hard to read, and could pass the language's limits.
pub const STATEMENT_SIZE: usize = 48;
/// The longest chain of `const` items. The language allows 256.
const CONST_DEPTH: usize = 200;
const RESERVED: &str = "State Params Real Membrane Element v_mv next_mv inflow time_ms dt_ms element _inflow _time_ms \
    _element exprel bernoulli relaxed power root factorial";

pub struct Scope<'a> {
    pub cell: &'a Cell,
    pub precision: Precision,
    /// The name of each state's field.
    pub fields: HashMap<VariableId, String>,
    /// The path of each exposed constant within the parameters.
    pub parameters: &'a HashMap<VariableId, String>,
    /// The `const` items so far, with the variable that each is.
    pub constants: BTreeMap<Id, (VariableId, Doc)>,
    pub helpers: BTreeSet<&'static str>,
    names: Names,
    bindings: HashMap<Id, String>,
    /// How many variables in use have each name.
    namesakes: HashMap<&'a str, BTreeSet<VariableId>>,
    /// The size of each expression that a `const` could hold.
    const_sizes: HashMap<Id, usize>,
}

impl<'a> Scope<'a> {
    pub fn new(
        cell: &'a Cell,
        changes: &[Id],
        precision: Precision,
        parameters: &'a HashMap<VariableId, String>,
    ) -> Self {
        let mut names = Names::new(RESERVED);
        let states: Vec<_> = cell.equations.others().iter().map(|state| state.variable).collect();
        let fields = distinct_names(cell, &states, &mut names);
        let (constants, helpers, bindings, namesakes, const_sizes) = Default::default();
        let mut scope = Self {
            cell,
            precision,
            fields,
            parameters,
            constants,
            helpers,
            names,
            bindings,
            namesakes,
            const_sizes,
        };
        let Equations { graph, states, measured, .. } = &cell.equations;
        let initial = states.iter().map(|state| state.initial);
        for id in graph.cone(initial.chain(changes.iter().copied()).chain(measured.iter().map(|own| own.1))) {
            scope.const_sizes.extend(scope.const_size(id).map(|size| (id, size)));
            if let Node::Named(Name::Variable(variable), _) = graph.node(id) {
                scope.namesakes.entry(&cell.system.declaration(variable).name).or_default().insert(variable);
            }
        }
        scope
    }

    pub fn is_const(&self, id: Id) -> bool {
        self.const_sizes.contains_key(&id)
    }

    /// Rust calls no maths function in a `const`. Such a constant is a `let`, which the compiler folds.
    fn const_size(&self, id: Id) -> Option<usize> {
        let graph = &self.cell.equations.graph;
        let node = graph.node(id);
        let operands: usize =
            node.operands().map(|operand| self.const_sizes.get(&operand)).sum::<Option<_>>()?;
        let size = match node {
            Node::Number(_) | Node::Truth(_) | Node::Named(Name::Variable(_), _) => 0,
            Node::Binary(Binary::Pow | Binary::Root | Binary::Min | Binary::Max, ..) => return None,
            Node::Unary(Unary::Neg | Unary::Not, _) | Node::Binary(..) | Node::If(..) => operands + 1,
            _ => return None,
        };
        (graph.level(id) == Level::Constant && size < STATEMENT_SIZE && graph.depth(id) < CONST_DEPTH)
            .then_some(size)
    }

    /// The identifier under which a node is bound.
    pub fn binding(&mut self, id: Id) -> String {
        if let Some(name) = self.bindings.get(&id) {
            return name.clone();
        }
        let (system, name) = (&self.cell.system, |variable| self.state_name(variable));
        let wish = match self.cell.equations.graph.node(id) {
            Node::Named(Name::Variable(variable), _) => {
                let own = &system.declaration(variable).name;
                let is_clear = self.namesakes[own.as_str()].len() == 1 && self.names.is_free(own);
                if is_clear { own.clone() } else { system.path(variable) }
            }
            Node::Named(Name::Rate(state), _) => format!("d{}_dt", name(state)),
            Node::Named(Name::Slope(of, by), _) => format!("d{}_d{}", name(of), name(by)),
            Node::Named(Name::Entry(row, column), _) => format!("a_{}_{}", name(row), name(column)),
            Node::Named(Name::Pivot(state), _) => format!("pivot_{}", name(state)),
            Node::Named(Name::Right(state), _) => format!("b_{}", name(state)),
            Node::Named(Name::Change(state), _) => format!("change_{}", name(state)),
            Node::Named(Name::Step, _) => "dt".to_owned(),
            Node::Unary(Unary::Exp, _) => "exponential".to_owned(),
            _ if self.cell.equations.graph.is_truth(id) => "condition".to_owned(),
            _ => "term".to_owned(),
        };
        let name = self.names.claim(&wish);
        self.bindings.entry(id).or_insert(name).clone()
    }

    /// Its field's name or, if it has none, its own.
    pub fn state_name(&self, variable: VariableId) -> String {
        self.fields
            .get(&variable)
            .cloned()
            .unwrap_or_else(|| comment(&self.cell.system.declaration(variable).name))
    }

    pub fn units(&self, variable: VariableId) -> String {
        comment(&self.cell.system.declaration(variable).units_name)
    }
}

/// Each variable's own name where that tells it from the others, and else its component's name too.
pub fn distinct_names(
    cell: &Cell,
    variables: &[VariableId],
    names: &mut Names,
) -> HashMap<VariableId, String> {
    let own = |id| cell.system.declaration(id).name.as_str();
    let name = |&id: &VariableId| {
        let is_clear =
            variables.iter().filter(|&&other| own(other) == own(id)).count() == 1 && names.is_free(own(id));
        (id, if is_clear { names.claim(own(id)) } else { names.claim(&cell.system.path(id)) })
    };
    variables.iter().map(name).collect()
}
