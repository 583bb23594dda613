//! How many rows away a function can read, found by running it on intervals.

use std::ops::Add;

use crate::{Function, Inst, Label, Memory, Model, Op, Scalar, Stmt, Value};

/// Loops are followed turn by turn for this many statements in all. After that, what they change may be anything.
const FUEL: usize = 200_000;
const MOST_TURNS: usize = 1024;

/// Rows before some others, and rows after them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Depth {
    pub up: usize,
    pub down: usize,
}

impl Depth {
    pub const NONE: Self = Self { up: 0, down: 0 };

    pub fn max(self, other: Self) -> Self {
        Self { up: self.up.max(other.up), down: self.down.max(other.down) }
    }
}

impl Add for Depth {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { up: self.up + other.up, down: self.down + other.down }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Between(i128, i128),
    /// The result of an [`Op::Near`].
    Neighbour,
    Nothing,
}

impl Known {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Between(a, b), Self::Between(c, d)) => Self::Between(a.min(c), b.max(d)),
            _ if self == other => self,
            _ => Self::Nothing,
        }
    }

    fn range(self, ty: Scalar) -> (i128, i128) {
        if let Self::Between(least, most) = self { (least, most) } else { ty.range() }
    }
}

/// What each local may hold, or `None` on a path that nothing takes.
type Path = Option<Vec<Known>>;

fn join(a: Path, b: Path) -> Path {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.iter().zip(b).map(|(a, b)| a.or(b)).collect()),
        (a, b) => a.or(b),
    }
}

/// `None` if the function reads an element by its index.
pub fn reach(model: &Model, function: &Function) -> Option<Depth> {
    let looks = |inst: &Inst| matches!(inst.op, Op::Near | Op::Inside | Op::Load(Memory::Other(_)));
    if !function.insts.iter().any(looks) {
        return Some(Depth::NONE);
    }
    let constant = |inst: &Inst| match inst.op {
        Op::Const(bits) if !inst.ty.is_float() => {
            Known::Between(inst.ty.integer(bits), inst.ty.integer(bits))
        }
        _ => Known::Nothing,
    };
    let values = function.insts.iter().map(constant).collect();
    let mut run = Run { model, function, values, exits: Vec::new(), fuel: FUEL, reach: Some(Depth::NONE) };
    run.body(&function.body, Some(vec![Known::Between(0, 0); function.locals.len()]));
    run.reach
}

struct Run<'a> {
    model: &'a Model,
    function: &'a Function,
    values: Vec<Known>,
    /// The paths that have left each enclosing block or loop.
    exits: Vec<(Label, Path)>,
    fuel: usize,
    reach: Option<Depth>,
}

impl Run<'_> {
    fn body(&mut self, body: &[Stmt], path: Path) -> Path {
        let mut locals = path?;
        for stmt in body {
            self.fuel = self.fuel.saturating_sub(1);
            match *stmt {
                Stmt::Let(value) => self.values[value.index()] = self.define(self.function[value], &locals),
                Stmt::Store { local, value, .. } => {
                    let (old, new) = (&mut locals[local.index()], self.values[value.index()]);
                    *old = if self.function.locals[local.index()].len == 1 { new } else { old.or(new) };
                }
                Stmt::If { condition, ref then, ref otherwise } => {
                    let (least, most) = self.values[condition.index()].range(Scalar::Bool);
                    let then = self.body(then, (most == 1).then(|| locals.clone()));
                    locals = join(then, self.body(otherwise, (least == 0).then_some(locals)))?;
                }
                Stmt::Block { label, ref body } | Stmt::Loop { label, ref body } => {
                    self.exits.push((label, None));
                    let last = match stmt {
                        Stmt::Block { .. } => self.body(body, Some(locals)),
                        _ => self.repeat(body, locals),
                    };
                    locals = join(last, self.exits.pop().and_then(|exit| exit.1))?;
                }
                Stmt::Break(label) => {
                    let exit = &mut self.exits.iter_mut().rfind(|exit| exit.0 == label)?.1;
                    *exit = join(exit.take(), Some(locals));
                    return None;
                }
                Stmt::Fault { .. } => return None,
                _ => {}
            }
        }
        Some(locals)
    }

    /// It goes on until a turn brings nothing new. Only a `Break` leaves a loop, so no path reaches its end.
    fn repeat(&mut self, body: &[Stmt], mut entry: Vec<Known>) -> Path {
        for turn in 0.. {
            let next = self.body(body, Some(entry.clone()))?;
            let pairs = || entry.iter().zip(&next).map(|(&old, &new)| (old, old.or(new)));
            if pairs().all(|(old, both)| old == both) {
                break;
            }
            entry = match turn < MOST_TURNS && self.fuel > 0 {
                true => next,
                false => pairs().map(|(old, both)| if old == both { old } else { Known::Nothing }).collect(),
            };
        }
        None
    }

    fn define(&mut self, inst: Inst, locals: &[Known]) -> Known {
        let operand = |place: usize| self.values[inst.args()[place].index()];
        match inst.op {
            Op::Near | Op::Inside => {
                let (least, most) = operand(0).range(Scalar::I32);
                let own = Depth { up: (-least).max(0) as usize, down: most.max(0) as usize };
                self.reach = self.reach.map(|reach| reach.max(own));
                if inst.op == Op::Near { Known::Neighbour } else { Known::Nothing }
            }
            Op::Load(Memory::Other(_)) => {
                self.reach = self.reach.filter(|_| operand(1) == Known::Neighbour);
                Known::Nothing
            }
            _ if inst.ty.is_float() => Known::Nothing,
            Op::Load(Memory::Local(local)) => locals[local.index()],
            Op::Load(Memory::Lookup(lookup)) => {
                let lookup = &self.model.lookups[lookup.index()];
                let items = (0..lookup.len()).map(|index| inst.ty.integer(lookup.bits(index)));
                self.fuel = self.fuel.saturating_sub(lookup.len());
                items.map(|item| Known::Between(item, item)).reduce(Known::or).unwrap_or(Known::Nothing)
            }
            Op::Select => {
                let &[condition, yes, no] = inst.args() else { return Known::Nothing };
                self.given(yes, condition, true, 0).or(self.given(no, condition, false, 0))
            }
            _ if inst.args().iter().any(|&arg| self.function[arg].ty.is_float()) => Known::Nothing,
            op => {
                let range = |place: usize| {
                    inst.args().get(place).map_or((0, 0), |&arg| operand(place).range(self.function[arg].ty))
                };
                let (least, most) = inst.ty.range();
                let fitting =
                    arithmetic(op, inst.ty, range(0), range(1)).filter(|own| least <= own.0 && own.1 <= most);
                fitting.map_or(Known::Nothing, |(least, most)| Known::Between(least, most))
            }
        }
    }

    /// What is known of `value` where a comparison `holds`, or does not. A `clamp` is two of those.
    fn given(&self, value: Value, condition: Value, holds: bool, depth: usize) -> Known {
        let (inst, test, known) =
            (self.function[value], self.function[condition], self.values[value.index()]);
        let (&[a, b], Op::Lt | Op::Le) = (test.args(), test.op) else { return known };
        let range = |own: Value| self.values[own.index()].range(inst.ty);
        let ((lesser, greater), gap) =
            (if holds { (a, b) } else { (b, a) }, i128::from(holds == (test.op == Op::Lt)));
        let (least, most) = match (inst.op, inst.args()) {
            _ if known == Known::Neighbour => return known,
            _ if value == lesser => (i128::MIN, range(greater).1 - gap),
            _ if value == greater => (range(lesser).0 + gap, i128::MAX),
            (Op::Select, &[_, yes, no]) if depth < 2 => {
                let [yes, no] = [yes, no].map(|side| self.given(side, condition, holds, depth + 1));
                yes.or(no).range(inst.ty)
            }
            _ => return known,
        };
        let (least, most) = (least.max(range(value).0), most.min(range(value).1));
        if least <= most { Known::Between(least, most) } else { known }
    }
}

/// The range of an operation on integers, if it did not wrap.
fn arithmetic(op: Op, ty: Scalar, a: (i128, i128), b: (i128, i128)) -> Option<(i128, i128)> {
    let corners = |apply: fn(i128, i128) -> Option<i128>| {
        let all = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
        all.into_iter().min().zip(all.into_iter().max())
    };
    let truth = |always: bool, sometimes: bool| Some((always.into(), sometimes.into()));
    let (is_same, may_be_same) = (a.0 == a.1 && a == b, a.0 <= b.1 && b.0 <= a.1);
    match op {
        Op::Cast => Some(a),
        Op::Neg => Some((-a.1, -a.0)),
        Op::Add => corners(i128::checked_add),
        Op::Sub => corners(i128::checked_sub),
        Op::Mul => corners(i128::checked_mul),
        Op::Div if b.0 > 0 => corners(i128::checked_div),
        Op::Rem if b.0 > 0 => Some((a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1))),
        Op::Shr if b.0 >= 0 && b.1 < ty.width().into() => corners(|a, b| Some(a >> b)),
        Op::Min => Some((a.0.min(b.0), a.1.min(b.1))),
        Op::Max => Some((a.0.max(b.0), a.1.max(b.1))),
        Op::Not if ty == Scalar::Bool => Some((1 - a.1, 1 - a.0)),
        Op::And if ty == Scalar::Bool => Some((a.0 & b.0, a.1 & b.1)),
        Op::Or if ty == Scalar::Bool => Some((a.0 | b.0, a.1 | b.1)),
        Op::And => [a, b].iter().filter(|own| own.0 >= 0).map(|own| (0, own.1)).min(),
        Op::Lt => truth(a.1 < b.0, a.0 < b.1),
        Op::Le => truth(a.1 <= b.0, a.0 <= b.1),
        Op::Eq => truth(is_same, may_be_same),
        Op::Ne => truth(!may_be_same, !is_same),
        _ => None,
    }
}
