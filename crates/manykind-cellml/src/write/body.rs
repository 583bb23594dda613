//! The statements of one function: a `let` for each variable, and for each costly expression that repeats.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;
use std::ops::Range;

use super::code::{Code, Doc, Precedence};
use super::scope::{STATEMENT_SIZE, Scope};
use crate::cell::graph::{Id, Input, Level, Name, Node, is_small_integer};
use crate::operator::{Binary, Unary};

/// The sizes of the constants whose reciprocals keep their digits, in `f32` too.
const INVERTIBLE: Range<f64> = 1e-30..1e30;

pub struct Body<'a, 'b> {
    scope: &'b mut Scope<'a>,
    /// How many live nodes use each node.
    uses: HashMap<Id, usize>,
    /// The first variable that is defined as each expression.
    variables: HashMap<Id, Id>,
    /// The nodes that are needed outside the stimulus.
    always: BTreeSet<Id>,
    bound: HashMap<Id, String>,
    statements: Vec<Doc>,
    stimulus: Vec<Doc>,
    arguments: HashSet<&'static str>,
}

impl<'a, 'b> Body<'a, 'b> {
    pub fn new(scope: &'b mut Scope<'a>, roots: &[Id]) -> Self {
        let graph = &scope.cell.equations.graph;
        let (mut uses, mut variables) = (HashMap::<_, usize>::new(), HashMap::new());
        for id in graph.cone(roots.iter().copied()) {
            graph.node(id).operands().for_each(|operand| *uses.entry(operand).or_default() += 1);
            if let Node::Named(_, value) = graph.node(id)
                && matches!(graph.node(value), Node::Unary(..) | Node::Binary(..) | Node::If(..))
                && graph.level(value) > Level::Constant
            {
                variables.entry(value).or_insert(id);
            }
        }
        let always = graph
            .cone_within(roots.iter().copied(), |node| !matches!(node, Node::Unary(Unary::OwnStimulus, _)));
        // A variable in the stimulus's block cannot stand for what is needed outside it.
        variables.retain(|value, variable| always.contains(value) == always.contains(variable));
        let (bound, statements, stimulus, arguments) = Default::default();
        Self { scope, uses, variables, always, bound, statements, stimulus, arguments }
    }

    /// The statements that the expressions so far need.
    pub fn take_statements(&mut self) -> Vec<Doc> {
        mem::take(&mut self.statements)
    }

    pub fn needs(&self, id: Id) -> bool {
        self.uses.contains_key(&id) || self.always.contains(&id)
    }

    /// The argument's name, marked if nothing uses it.
    pub fn argument(&self, name: &str) -> String {
        if self.arguments.contains(name) { name.to_owned() } else { format!("_{name}") }
    }

    /// The statement that gives a shared field this value.
    pub fn measure(&mut self, field: &str, id: Id) -> Doc {
        self.arguments.insert("element");
        self.expression(id).between(format!("element.shared.{field} = "), ";")
    }

    pub fn expression(&mut self, id: Id) -> Code {
        let graph = &self.scope.cell.equations.graph;
        let id = self.variables.get(&id).copied().unwrap_or(id);
        if let Some(name) = self.bound.get(&id) {
            return Code::name(name);
        }
        match graph.node(id) {
            Node::Named(Name::Variable(variable), value) if self.scope.is_const(id) => {
                let name = self.scope.binding(id);
                if !self.scope.constants.contains_key(&id) {
                    let item = self.expression(value).between(format!("const {name}: Real = "), ";");
                    self.scope.constants.insert(id, (variable, item));
                }
                Code::name(name)
            }
            Node::Named(_, value) => {
                let is_first = self.variables.get(&value) == Some(&id);
                let code = if is_first { self.operation(value) } else { self.expression(value) };
                self.bind(id, code)
            }
            node => {
                let code = self.operation(id);
                let is_cheap = match node {
                    Node::Binary(Binary::Div | Binary::Rem | Binary::Pow | Binary::Root, ..) => false,
                    Node::Unary(operator, _) if !matches!(operator, Unary::Neg | Unary::Not) => false,
                    _ => code.size <= 2,
                };
                let repeats =
                    self.uses.get(&id).is_some_and(|&uses| uses > 1) && graph.level(id) > Level::Constant;
                if repeats && !is_cheap || code.size >= STATEMENT_SIZE { self.bind(id, code) } else { code }
            }
        }
    }

    fn bind(&mut self, id: Id, code: Code) -> Code {
        let name = self.scope.binding(id);
        let annotation =
            if code.is_typed || self.scope.cell.equations.graph.is_truth(id) { "" } else { ": Real" };
        let block = if self.always.contains(&id) { &mut self.statements } else { &mut self.stimulus };
        block.push(code.between(format!("let {name}{annotation} = "), ";"));
        self.bound.insert(id, name.clone());
        Code::name(name)
    }

    fn operation(&mut self, id: Id) -> Code {
        match self.scope.cell.equations.graph.node(id) {
            Node::Number(bits) => Code::number(f64::from_bits(bits), self.scope.precision),
            Node::Truth(truth) => Code::name(truth.to_string()),
            Node::Input(input) => self.input(input),
            Node::Named(..) => self.expression(id),
            Node::Unary(operator, a) => self.unary(operator, a),
            Node::Binary(operator, a, b) => self.binary(operator, a, b),
            Node::If(condition, yes, no) => Code::choice(
                self.expression(condition),
                Vec::new(),
                self.expression(yes),
                self.expression(no),
            ),
        }
    }

    fn input(&mut self, input: Input) -> Code {
        let argument = match input {
            Input::Voltage => "v_mv",
            Input::Inflow => "inflow",
            Input::Time => "time_ms",
            Input::Step => "dt_ms",
            Input::Parameter(id) => {
                self.arguments.insert("element");
                return Code::name(format!(
                    "super::row(&element.params.{}, element.index)",
                    self.scope.parameters[&id]
                ));
            }
            Input::State(id) => return Code::name(&self.scope.fields[&id]),
            Input::Missing(_) => return Code::number(f64::NAN, self.scope.precision),
        };
        self.arguments.insert(argument);
        Code::name(argument)
    }

    fn helper(&mut self, name: &'static str, arguments: Vec<Code>) -> Code {
        self.scope.helpers.insert(name);
        Code::call(name, arguments)
    }

    fn unary(&mut self, operator: Unary, a: Id) -> Code {
        let a = self.expression(a);
        match operator {
            Unary::Neg => Code::prefix("-", a),
            Unary::Not => Code::prefix("!", a),
            Unary::Powi(n) => a.method("powi", Some(Code::name(n.to_string()))),
            Unary::Factorial => self.helper("factorial", vec![a]),
            Unary::Exprel => self.helper("exprel", vec![a]),
            Unary::Bernoulli => self.helper("bernoulli", vec![a]),
            Unary::Relaxed => self.helper("relaxed", vec![a]),
            Unary::OwnStimulus => {
                self.arguments.insert("element");
                let off = Code::number(0.0, self.scope.precision);
                Code::choice(Code::name("element.params.own_stimulus"), mem::take(&mut self.stimulus), a, off)
            }
            // The other operators are named after Rust's methods.
            method => a.method(&format!("{method:?}").to_lowercase(), None),
        }
    }

    fn binary(&mut self, operator: Binary, a: Id, b: Id) -> Code {
        let graph = &self.scope.cell.equations.graph;
        let is_whole = graph.constant(b).is_some_and(is_small_integer);
        // Divisions are most of the work that no table holds.
        let takes_reciprocal = graph.level(a) == Level::State
            && graph.constant(b).is_some_and(|own| INVERTIBLE.contains(&own.abs()));
        let (a, b) = (self.expression(a), self.expression(b));
        let (symbol, precedence) = match operator {
            Binary::Add => ("+", Precedence::Sum),
            Binary::Sub => ("-", Precedence::Sum),
            Binary::Mul => ("*", Precedence::Product),
            Binary::Div if takes_reciprocal => {
                let reciprocal =
                    Code::infix(Code::number(1.0, self.scope.precision), "/", Precedence::Product, b);
                return Code::infix(a, "*", Precedence::Product, reciprocal);
            }
            Binary::Div => ("/", Precedence::Product),
            Binary::Rem => ("%", Precedence::Product),
            Binary::Eq => ("==", Precedence::Comparison),
            Binary::Ne | Binary::Xor => ("!=", Precedence::Comparison),
            Binary::Lt => ("<", Precedence::Comparison),
            Binary::Le => ("<=", Precedence::Comparison),
            Binary::Gt => (">", Precedence::Comparison),
            Binary::Ge => (">=", Precedence::Comparison),
            Binary::And => ("&&", Precedence::And),
            Binary::Or => ("||", Precedence::Or),
            Binary::Pow if is_whole => return self.helper("power", vec![a, b]),
            Binary::Pow => return a.method("powf", Some(b)),
            Binary::Root => return self.helper("root", vec![a, b]),
            Binary::Min => return a.method("min", Some(b)),
            Binary::Max => return a.method("max", Some(b)),
        };
        Code::infix(a, symbol, precedence, b)
    }
}
