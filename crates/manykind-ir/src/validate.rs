//! Checks types and scopes, so that a compiler bug gives an error and not a wrong kernel.

use crate::{Function, Global, Input, Inst, Label, MAX_SHOWN, Memory, Model, Op, Scalar, Stmt, Value};

#[derive(Debug, thiserror::Error)]
#[error("internal error: invalid IR: {0}")]
pub struct Invalid(String);

pub fn validate(model: &Model, function: &Function) -> Result<(), Invalid> {
    let visible = function.insts.iter().map(|inst| matches!(inst.op, Op::Const(_))).collect();
    Validator { model, function, visible, labels: Vec::new() }.body(&function.body)
}

struct Validator<'a> {
    model: &'a Model,
    function: &'a Function,
    visible: Vec<bool>,
    labels: Vec<Label>,
}

impl Validator<'_> {
    fn body(&mut self, body: &[Stmt]) -> Result<(), Invalid> {
        for stmt in body {
            let mut in_scope = true;
            self.function.operands(stmt, |value| in_scope &= self.visible[value.index()]);
            if !in_scope || !self.is_well_formed(stmt) {
                let problem = if in_scope { "is ill-formed" } else { "uses a value out of scope" };
                return Err(Invalid(match *stmt {
                    Stmt::Let(value) => format!("{:?} {problem}", self.function[value]),
                    _ => format!("{:?} {problem}", stmt.without_bodies(|value| value)),
                }));
            }
            let depth = self.labels.len();
            match *stmt {
                Stmt::Let(value) => self.visible[value.index()] = true,
                Stmt::Block { label, .. } | Stmt::Loop { label, .. } => self.labels.push(label),
                _ => {}
            }
            stmt.bodies().into_iter().try_for_each(|inner| self.body(inner))?;
            self.labels.truncate(depth);
        }
        for stmt in body {
            if let Stmt::Let(value) = stmt {
                self.visible[value.index()] = false;
            }
        }
        Ok(())
    }

    fn ty(&self, value: Value) -> Scalar {
        self.function[value].ty
    }

    fn is_well_formed(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Let(value) => !self.visible[value.index()] && self.is_well_typed(self.function[*value]),
            Stmt::Store { local, component, value } => {
                self.ty(*component) == Scalar::U32
                    && self.ty(*value) == self.function.locals[local.index()].ty
            }
            Stmt::Put { when, field, component, value } => {
                [*when, *component, *value].map(|operand| self.ty(operand))
                    == [Scalar::Bool, Scalar::U32, self.model.field(*field).leaf.ty]
                    && self.model.is_long(*field)
            }
            &Stmt::Update { when, target, component, row, value } => {
                let ty = match target {
                    Global::Total(id) => self.model.totals[id.index()].leaf.ty,
                    Global::Setting(number) => self.model.setting(number).ty,
                    Global::Empty(_) | Global::Hoisted(_) | Global::Entry => self.ty(value),
                };
                [when, component, row, value].map(|own| self.ty(own))
                    == [Scalar::Bool, Scalar::U32, Scalar::U64, ty]
            }
            Stmt::If { condition, .. } => self.ty(*condition) == Scalar::Bool,
            Stmt::Block { label, .. } | Stmt::Loop { label, .. } => !self.labels.contains(label),
            Stmt::Break(label) => self.labels.contains(label),
            Stmt::Fault { fault, shown } | Stmt::Report { fault, shown, .. } => {
                fault.index() < self.model.faults.len() && shown.len() <= MAX_SHOWN
            }
            Stmt::Write { when, kind, slots } => {
                self.ty(*when) == Scalar::Bool
                    && slots.iter().all(|&(slot, value)| {
                        self.model.field(slot.field).belongs_to(*kind)
                            && self.model.slot_type(slot) == self.ty(value)
                    })
            }
        }
    }

    fn is_well_typed(&self, inst: Inst) -> bool {
        use Scalar::{Bool, F32, I32, U32, U64};
        let args: Vec<Scalar> = inst.args().iter().map(|&arg| self.ty(arg)).collect();
        let (ty, model) = (inst.ty, self.model);
        let takes = |count: usize| args == vec![ty; count];
        match inst.op {
            Op::Const(_) | Op::Host(_) | Op::Update(_) => false,
            Op::Neg => takes(1) && ty != Bool,
            Op::Not => takes(1) && !ty.is_float(),
            Op::Estimate(_) | Op::Abs | Op::Sqrt | Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => {
                takes(1) && ty.is_float()
            }
            Op::CountOnes | Op::LeadingZeros => takes(1) && ty.is_integer(),
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Min | Op::Max => takes(2) && ty != Bool,
            Op::MulHigh => takes(2) && ty == U32,
            Op::And | Op::Or | Op::Xor => takes(2) && !ty.is_float(),
            Op::Shl | Op::Shr => takes(2) && ty.is_integer(),
            Op::FindRow(_) => ty == U32 && matches!(args[..], [x, Bool] if x.is_float()),
            Op::Interpolate { .. } => args == [U32] && ty.is_float(),
            Op::Fma | Op::Tabulate { .. } => takes(3) && ty.is_float(),
            Op::Eq | Op::Ne => ty == Bool && matches!(args[..], [a, b] if a == b),
            Op::Lt | Op::Le => ty == Bool && matches!(args[..], [a, b] if a == b && a != Bool),
            Op::Select => args == [Bool, ty, ty],
            Op::Cast => ty != Bool && matches!(args[..], [from] if from != Bool || ty.is_integer()),
            Op::Bitcast => matches!(args[..], [from] if from.width() == ty.width()),
            Op::Math(function) => takes(function.arity()) && ty.is_float(),
            Op::Load(Memory::Local(local)) => args == [U32] && ty == self.function.locals[local.index()].ty,
            Op::Load(Memory::Param(param)) => args == [U32] && ty == model.params[param.index()].leaf.ty,
            Op::Load(Memory::Lookup(lookup)) => args == [U32] && ty == model.lookups[lookup.index()].scalar(),
            Op::Load(Memory::Labels) => matches!(args[..], [U32, U32 | U64]) && ty == U32,
            Op::Load(Memory::Column(column)) => {
                matches!(args[..], [U32, U32 | U64]) && ty == model.columns[column.index()].leaf.ty
            }
            Op::Load(Memory::Other(field)) => {
                let field = model.field(field);
                matches!(args[..], [U32, U32 | U64]) && ty == field.leaf.ty && field.owner.is_none()
            }
            Op::Load(Memory::Own(field)) => {
                args == [U32] && ty == model.field(field).leaf.ty && model.is_long(field)
            }
            Op::Load(Memory::Total(id)) => args == [U32, U64] && ty == model.totals[id.index()].leaf.ty,
            Op::Load(Memory::IsSome(_)) => args == [U32, U64] && ty == Bool,
            Op::Load(Memory::Setting(number)) => args == [U32, U64] && ty == model.setting(number).ty,
            Op::Input(Input::Own(slot)) => args.is_empty() && ty == model.slot_type(slot),
            Op::Input(Input::Hoisted(_) | Input::OfKind(_) | Input::Abscissa) => args.is_empty(),
            Op::Input(Input::Active | Input::HasMap) => args.is_empty() && ty == Bool,
            Op::Input(_) => args.is_empty() && ty.is_integer(),
            Op::Near | Op::Inside => {
                let axes = model.edges.as_ref().map_or(0, Vec::len);
                args == vec![I32; axes] && ty == if inst.op == Op::Near { U64 } else { Bool }
            }
            Op::Random => args == [U32] && ty == F32,
            Op::Draw => takes(3) && ty == U32,
            Op::Any => args == [Bool] && ty == Bool,
        }
    }
}
