//! Equations as one graph, in which equal expressions are one node. A node comes after its operands.

use std::collections::{BTreeSet, HashMap};
use std::f64::consts::E;

use crate::operator::{Binary, Unary};
use crate::read::VariableId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of an `f64`.
    Number(u64),
    Truth(bool),
    Input(Input),
    Named(Name, Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    If(Id, Id, Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// In mV.
    Voltage,
    /// What diffusion and the box stimulus add to the voltage, in mV/ms.
    Inflow,
    /// In ms.
    Time,
    /// In ms.
    Step,
    State(VariableId),
    Parameter(VariableId),
    /// A variable to which the file gives no value.
    Missing(VariableId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Variable(VariableId),
    /// A state's derivative.
    Rate(VariableId),
    /// The step in the file's unit of time.
    Step,
    /// A variable's derivative by a state.
    Slope(VariableId, VariableId),
    /// Of an implicit step's system of equations: an entry, by its row and column; one over an entry of the diagonal;
    /// a right side; and a solution.
    Entry(VariableId, VariableId),
    Pivot(VariableId),
    Right(VariableId),
    Change(VariableId),
}

/// How often a node's value can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Constant,
    Parameter,
    Time,
    Voltage,
    State,
}

impl Node {
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Id> {
        let operands = match self {
            Self::Number(_) | Self::Truth(_) | Self::Input(_) => [None; 3],
            Self::Named(_, a) | Self::Unary(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::If(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }

    /// Its value, given those of its operands. An input has none.
    pub fn evaluate(self, value: impl Fn(Id) -> f64) -> f64 {
        match self {
            Self::Number(bits) => f64::from_bits(bits),
            Self::Truth(truth) => f64::from(truth),
            Self::Input(_) => f64::NAN,
            Self::Named(_, a) => value(a),
            Self::Unary(operator, a) => operator.apply(value(a)),
            Self::Binary(operator, a, b) => operator.apply(value(a), value(b)),
            Self::If(condition, yes, no) => value(if value(condition) != 0.0 { yes } else { no }),
        }
    }
}

struct Entry {
    node: Node,
    level: Level,
    value: f64,
    depth: usize,
}

#[derive(Default)]
pub struct Graph {
    entries: Vec<Entry>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn node(&self, id: Id) -> Node {
        self.entries[id.0].node
    }

    /// The node that this one stands for, once its names are followed.
    pub fn meaning(&self, mut id: Id) -> Node {
        while let Node::Named(_, inner) = self.node(id) {
            id = inner;
        }
        self.node(id)
    }

    pub fn level(&self, id: Id) -> Level {
        self.entries[id.0].level
    }

    pub fn depth(&self, id: Id) -> usize {
        self.entries[id.0].depth
    }

    pub fn constant(&self, id: Id) -> Option<f64> {
        (self.level(id) == Level::Constant).then(|| self.entries[id.0].value)
    }

    /// Unlike a named constant, which the user may edit, a literal can be simplified away.
    pub fn literal(&self, id: Id) -> Option<f64> {
        self.constant(id).filter(|_| matches!(self.node(id), Node::Number(_)))
    }

    pub fn is_truth(&self, id: Id) -> bool {
        match self.node(id) {
            Node::Binary(operator, ..) => operator.compares() || operator.joins_truths(),
            node => matches!(node, Node::Truth(_) | Node::Unary(Unary::Not, _)),
        }
    }

    /// The roots and all that they need, not looking into the nodes that `enter` rejects.
    pub fn cone_within(
        &self,
        roots: impl IntoIterator<Item = Id>,
        enter: impl Fn(Node) -> bool,
    ) -> BTreeSet<Id> {
        let (mut cone, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = pending.pop() {
            if cone.insert(id) && enter(self.node(id)) {
                pending.extend(self.node(id).operands());
            }
        }
        cone
    }

    pub fn cone(&self, roots: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
        self.cone_within(roots, |_| true)
    }

    pub fn add(&mut self, node: Node) -> Id {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let own = match node {
            Node::Input(Input::Parameter(_) | Input::Step) | Node::Unary(Unary::OwnStimulus, _) => {
                Level::Parameter
            }
            Node::Input(Input::Time) => Level::Time,
            Node::Input(Input::Voltage) => Level::Voltage,
            Node::Input(_) => Level::State,
            _ => Level::Constant,
        };
        self.entries.push(Entry {
            node,
            level: node.operands().map(|id| self.level(id)).fold(own, Level::max),
            value: node.evaluate(|id| self.entries[id.0].value),
            depth: node.operands().map(|id| self.depth(id) + 1).max().unwrap_or(0),
        });
        *self.ids.entry(node).or_insert(Id(self.entries.len() - 1))
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.add(Node::Number(value.to_bits()))
    }

    pub fn input(&mut self, input: Input) -> Id {
        self.add(Node::Input(input))
    }

    /// It does not name a node that already has a name, or is too simple to need one.
    pub fn named(&mut self, name: Name, id: Id) -> Id {
        let is_plain = |id| !matches!(self.node(id), Node::Unary(..) | Node::Binary(..) | Node::If(..));
        match self.node(id) {
            Node::Unary(Unary::Neg, inner) if is_plain(inner) => id,
            _ if is_plain(id) => id,
            _ => self.add(Node::Named(name, id)),
        }
    }

    pub fn scaled(&mut self, id: Id, factor: f64) -> Id {
        let factor = self.number(factor);
        self.binary(Binary::Mul, id, factor)
    }

    pub fn unary(&mut self, operator: Unary, a: Id) -> Id {
        match (operator, self.node(a)) {
            (Unary::Neg, Node::Number(bits)) => self.number(0.0 - f64::from_bits(bits)),
            (Unary::Neg, Node::Unary(Unary::Neg, inner)) => inner,
            _ => self.add(Node::Unary(operator, a)),
        }
    }

    /// Drops the factors of 1 that CellML uses to make units agree, and picks the cheapest form of a power.
    pub fn binary(&mut self, operator: Binary, a: Id, b: Id) -> Id {
        use Binary::{Add, Div, Mul, Pow, Root, Sub};
        match (operator, self.literal(a), self.literal(b)) {
            (Mul | Div | Pow | Root, _, Some(1.0)) | (Add | Sub, _, Some(0.0)) => a,
            (Mul, Some(1.0), _) | (Add, Some(0.0), _) => b,
            (Mul | Div, _, Some(-1.0)) => self.unary(Unary::Neg, a),
            (Mul, Some(-1.0), _) | (Sub, Some(0.0), _) => self.unary(Unary::Neg, b),
            (Pow, _, Some(0.5)) | (Root, _, Some(2.0)) => self.unary(Unary::Sqrt, a),
            (Root, _, Some(3.0)) => self.unary(Unary::Cbrt, a),
            (Pow, Some(E), _) => self.unary(Unary::Exp, b),
            (Pow, _, Some(1.5)) => {
                let root = self.unary(Unary::Sqrt, a);
                self.binary(Mul, a, root)
            }
            (Pow, _, Some(n)) if is_small_integer(n) && n < 0.0 => {
                let [one, exponent] = [1.0, -n].map(|value| self.number(value));
                let power = self.binary(Pow, a, exponent);
                self.binary(Div, one, power)
            }
            (Pow, _, Some(n)) if is_small_integer(n) => self.unary(Unary::Powi(n as i32), a),
            _ => self.add(Node::Binary(operator, a, b)),
        }
    }
}

/// Whether repeated multiplying suits this exponent.
pub fn is_small_integer(exponent: f64) -> bool {
    exponent == exponent.trunc() && exponent.abs() <= 32.0
}
