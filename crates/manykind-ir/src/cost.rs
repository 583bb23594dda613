//! Rough costs of code, in units of one addition.

use crate::{Estimate, Function, Inst, Memory, Op, Scalar, Stmt};

/// The trip count that is assumed for a loop that could not be unrolled.
const TURNS: f64 = 16.0;
/// Adding to a total.
const UPDATE: f64 = 10.0;

impl Inst {
    pub fn cost(&self) -> f64 {
        let width = if self.ty == Scalar::F64 { 2.0 } else { 1.0 };
        width
            * match self.op {
                Op::Const(_) | Op::Input(_) | Op::Bitcast | Op::Load(Memory::Local(_) | Memory::Param(_)) => {
                    0.0
                }
                Op::Estimate(Estimate::Exp | Estimate::WholeExp) => 10.0,
                Op::Load(_) | Op::Near | Op::Inside | Op::Estimate(_) => 4.0,
                Op::Div | Op::Sqrt => 9.0,
                Op::Math(_) | Op::Rem => 16.0,
                Op::Random | Op::Draw => 60.0,
                Op::FindRow(_) => 12.0,
                Op::Interpolate { .. } => 3.0,
                _ => 1.0,
            }
    }
}

impl Function {
    /// The cost with each loop counted once, which is about the number of machine instructions.
    pub fn code_size(&self) -> f64 {
        self.computed().into_iter().map(Inst::cost).sum()
    }

    /// The cost of `body` if both arms of every branch run, as they do when lanes disagree.
    pub fn cost(&self, body: &[Stmt]) -> f64 {
        let cost = |stmt: &Stmt| match stmt {
            Stmt::Let(value) => self[*value].cost(),
            Stmt::Update { .. } => UPDATE,
            Stmt::Loop { body, .. } => TURNS * self.cost(body),
            _ => 1.0 + stmt.bodies().iter().map(|inner| self.cost(inner)).sum::<f64>(),
        };
        body.iter().map(cost).sum()
    }
}
