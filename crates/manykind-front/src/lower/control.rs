//! Blocks, branches and jumps.

use manykind_ir::{BranchSite, Label, Memory, Op, SHORT_ARRAY, Scalar, Stmt as IrStmt, Value};

use super::{Lowerer, Place, Scalars};
use crate::diagnostic::{Result, Span};
use crate::tree::{Arm, Expr, ExprKind, LabelId, PatternKind, Stmt};
use crate::ty::{Head, Ty};

/// An arm this short is cheaper to compute than to branch around.
const MAX_SPECULATED: usize = 3;

/// The end of a block that can be left early, with a value.
pub(super) struct Exit {
    pub label: Label,
    ty: Ty,
    /// Holds the block's value. The first jump creates it, since a block without jumps needs none.
    result: Option<Place>,
}

/// One side of a branch, once lowered.
enum Side {
    /// It was cheap and safe, so it is computed unconditionally.
    Speculated(Scalars),
    Stored(Vec<IrStmt>),
}

impl Lowerer<'_, '_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Result<Scalars> {
        let ty = &expr.ty;
        match &expr.kind {
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                let (left, is_or) = (self.scalar(left)?, matches!(expr.kind, ExprKind::Or(..)));
                let goes_on = if is_or { self.b.apply(Op::Not, &[left]) } else { left };
                let settled = self.b.truth(is_or);
                Ok(vec![self.test_if(goes_on, |lowerer| lowerer.scalar(right), settled)?])
            }
            ExprKind::If(branches, otherwise) => self.branches(branches, otherwise, ty),
            ExprKind::Match(value, arms) => self.arms(value, arms, ty),
            ExprKind::Block { label: Some(label), value, .. } => {
                self.with_exit(Some(*label), ty, |lowerer| lowerer.expr(value))
            }
            ExprKind::Block { stmts, value, .. } => {
                stmts.iter().try_for_each(|stmt| self.statement(stmt))?;
                self.expr(value)
            }
            ExprKind::Loop(label, body) => self.repeat(*label, ty, None, |_, _| Ok(()), body),
            ExprKind::For { label, pattern, items, body } => self.for_loop(*label, pattern, items, body),
            ExprKind::Break(label, value) => self.jump(Some(*label), value),
            ExprKind::Return(value) => self.jump(None, value),
            ExprKind::Continue(label) => {
                self.b.push(IrStmt::Break(self.frame.turns[label]));
                Ok(Vec::new())
            }
            // `let` stands only in conditions, and the rest are not control flow.
            _ => self.zeros(ty),
        }
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        match stmt {
            Stmt::Expr(expr) => self.expr(expr).map(drop),
            Stmt::Let { pattern, value: None, .. } => self.declare(pattern),
            Stmt::Let { pattern, value: Some(value), otherwise } => {
                let place = self.subject(value, [&**pattern])?;
                if let Some(otherwise) = otherwise {
                    let matches = self.test(pattern, place)?;
                    let fails = self.b.apply(Op::Not, &[matches]);
                    self.b.open();
                    self.expr(otherwise)?;
                    self.close_all(vec![(fails, pattern.span)]);
                }
                self.bind(pattern, place, false)
            }
        }
    }

    pub(super) fn new_exit(&mut self, ty: &Ty) -> Exit {
        self.b.open();
        Exit { label: self.b.label(), ty: ty.clone(), result: None }
    }

    /// Stores the block's value. If `value` is empty though its type is not, it comes from code that diverges.
    fn set_result(&mut self, exit: &mut Exit, value: &[Value]) -> Result<Place> {
        let result = match exit.result {
            Some(result) => result,
            None => *exit.result.insert(self.variable(&exit.ty)?),
        };
        if !value.is_empty() {
            self.store(result, &exit.ty, value)?;
        }
        Ok(result)
    }

    pub(super) fn leave(&mut self, exit: &mut Exit, value: &[Value]) -> Result<()> {
        self.set_result(exit, value)?;
        self.b.push(IrStmt::Break(exit.label));
        Ok(())
    }

    /// `value` is the result of falling off the end.
    pub(super) fn end_exit(&mut self, mut exit: Exit, value: Scalars) -> Result<Scalars> {
        if exit.result.is_none() {
            self.b.merge();
            return if value.is_empty() { self.zeros(&exit.ty) } else { Ok(value) };
        }
        let result = self.set_result(&mut exit, &value)?;
        self.b.close_block(exit.label);
        self.load(result, &exit.ty)
    }

    /// Ends a loop that [`Self::new_exit`] began.
    pub(super) fn end_loop(&mut self, mut exit: Exit) -> Result<Scalars> {
        let result = self.set_result(&mut exit, &[])?;
        self.b.close_loop(exit.label);
        self.load(result, &exit.ty)
    }

    /// Lowers code that `break` with this label, or `return` for `None`, can leave.
    pub(super) fn with_exit(
        &mut self,
        label: Option<LabelId>,
        ty: &Ty,
        lower: impl FnOnce(&mut Self) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let exit = self.new_exit(ty);
        self.frame.exits.insert(label, exit);
        let value = lower(self)?;
        self.frame.exits.remove(&label).map_or(Ok(Vec::new()), |exit| self.end_exit(exit, value))
    }

    fn jump(&mut self, label: Option<LabelId>, value: &Expr) -> Result<Scalars> {
        let value = self.expr(value)?;
        if let Some(mut exit) = self.frame.exits.remove(&label) {
            self.leave(&mut exit, &value)?;
            self.frame.exits.insert(label, exit);
        }
        Ok(Vec::new())
    }

    /// `if condition { test() } else { otherwise }`, for a `bool`.
    pub(super) fn test_if(
        &mut self,
        condition: Value,
        test: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: Value,
    ) -> Result<Value> {
        Ok(self.either(
            condition,
            &Ty::bool(),
            |lowerer| Ok(vec![test(lowerer)?]),
            |_| Ok(vec![otherwise]),
        )?[0])
    }

    fn either(
        &mut self,
        condition: Value,
        ty: &Ty,
        then: impl FnOnce(&mut Self) -> Result<Scalars>,
        otherwise: impl FnOnce(&mut Self) -> Result<Scalars>,
    ) -> Result<Scalars> {
        if let Some(truth) = self.b.known(condition) {
            let value = if truth != 0 { then(self)? } else { otherwise(self)? };
            return if value.is_empty() { self.zeros(ty) } else { Ok(value) };
        }
        let mut exit = Exit { label: Label::default(), ty: ty.clone(), result: None };
        let sides = [self.side(&mut exit, then)?, self.side(&mut exit, otherwise)?];
        if let [Side::Speculated(yes), Side::Speculated(no)] = &sides {
            return Ok(yes
                .iter()
                .zip(no)
                .map(|(&yes, &no)| self.b.apply(Op::Select, &[condition, yes, no]))
                .collect());
        }
        let [then, otherwise] = sides.map(|side| match side {
            Side::Stored(stmts) => Ok(stmts),
            Side::Speculated(value) => {
                self.b.open();
                self.set_result(&mut exit, &value).map(|_| self.b.close())
            }
        });
        self.b.push(IrStmt::If { condition, then: then?, otherwise: otherwise? });
        self.note_branch(condition, self.span);
        let result = self.set_result(&mut exit, &[])?;
        self.load(result, ty)
    }

    fn side(&mut self, exit: &mut Exit, lower: impl FnOnce(&mut Self) -> Result<Scalars>) -> Result<Side> {
        self.b.open();
        let value = lower(self)?;
        let is_cheap = |stmt: &IrStmt| match *stmt {
            IrStmt::Let(value) => match self.b[value].op {
                Op::Load(Memory::Local(_) | Memory::Param(_)) => {
                    self.b.known(self.b[value].args()[0]).is_some()
                }
                op => op.is_arithmetic() && !matches!(op, Op::Div | Op::Rem | Op::Sqrt | Op::Math(_)),
            },
            _ => false,
        };
        let (stmts, shape) = (self.b.statements(), self.shape(&exit.ty)?);
        if stmts.len() <= MAX_SPECULATED
            && stmts.iter().all(is_cheap)
            && value.len() == shape.scalars()
            && shape.leaves.iter().all(|leaf| leaf.count <= SHORT_ARRAY)
        {
            self.b.merge();
            return Ok(Side::Speculated(value));
        }
        self.set_result(exit, &value)?;
        Ok(Side::Stored(self.b.close()))
    }

    /// Records where the `If` that has just ended is written.
    pub(super) fn note_branch(&mut self, condition: Value, span: Span) {
        let span = if self.frame.blames_caller { self.span } else { span };
        self.branches.push(BranchSite { condition, span: span.range() });
    }

    /// Opens an `If` for each link of a condition, binding as it goes. Returns their conditions, for [`Self::close_all`].
    fn open_condition(&mut self, condition: &Expr, opened: &mut Vec<(Value, Span)>) -> Result<()> {
        match &condition.kind {
            ExprKind::And(left, right) if binds(condition) => {
                self.open_condition(left, opened)?;
                self.open_condition(right, opened)
            }
            ExprKind::Matches(pattern, value) => {
                let place = self.subject(value, [&**pattern])?;
                opened.push((self.test(pattern, place)?, condition.span));
                self.b.open();
                self.bind(pattern, place, false)
            }
            _ => {
                opened.push((self.scalar(condition)?, condition.span));
                self.b.open();
                Ok(())
            }
        }
    }

    fn close_all(&mut self, opened: Vec<(Value, Span)>) {
        for (condition, span) in opened.into_iter().rev() {
            self.b.close_if(condition);
            self.note_branch(condition, span);
        }
    }

    /// Lowers an `else if` chain as one flat block with a break per branch, since C compilers limit nesting.
    fn branches(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr, ty: &Ty) -> Result<Scalars> {
        if let [(condition, body)] = branches
            && !binds(condition)
        {
            let condition = self.scalar(condition)?;
            return self.either(
                condition,
                ty,
                |lowerer| lowerer.expr(body),
                |lowerer| lowerer.expr(otherwise),
            );
        }
        let mut exit = self.new_exit(ty);
        for (condition, body) in branches {
            let mut opened = Vec::new();
            self.open_condition(condition, &mut opened)?;
            let value = self.expr(body)?;
            self.leave(&mut exit, &value)?;
            self.close_all(opened);
        }
        let value = self.expr(otherwise)?;
        self.end_exit(exit, value)
    }

    fn arms(&mut self, value: &Expr, arms: &[Arm], ty: &Ty) -> Result<Scalars> {
        let place = self.subject(value, arms.iter().map(|arm| &arm.pattern))?;
        if let Head::Prim(number) = ty.head
            && self.only_numbers_variants(arms)
        {
            let tag = self.load_first(place, Scalar::U8);
            return Ok(vec![self.b.cast(tag, number.scalar)]);
        }
        if let [first, second] = arms
            && first.guard.is_none()
            && second.guard.is_none()
        {
            let matches = self.test(&first.pattern, place)?;
            let take = |arm| move |lowerer: &mut Self| lowerer.take_arm(arm, place);
            return self.either(matches, ty, take(first), take(second));
        }
        let mut exit = self.new_exit(ty);
        for (position, arm) in arms.iter().enumerate() {
            // The match is exhaustive, so its last arm needs no test.
            let is_last = position + 1 == arms.len() && arm.guard.is_none();
            let cases = if arm.guard.is_some() {
                self.alternatives(&arm.pattern)?
            } else {
                vec![arm.pattern.clone()]
            };
            for case in &cases {
                let matches = if is_last { self.b.truth(true) } else { self.test(case, place)? };
                match self.b.known(matches) {
                    Some(0) => continue,
                    Some(_) if arm.guard.is_none() => {
                        return self.take_arm(arm, place).and_then(|value| self.end_exit(exit, value));
                    }
                    _ => {}
                }
                let mut opened = vec![(matches, arm.pattern.span)];
                self.b.open();
                self.bind(case, place, false)?;
                arm.guard.as_ref().map(|guard| self.open_condition(guard, &mut opened)).transpose()?;
                let value = self.expr(&arm.body)?;
                self.leave(&mut exit, &value)?;
                self.close_all(opened);
            }
        }
        self.end_exit(exit, Vec::new())
    }

    /// Whether the arms give each variant its position, which is how an enum with payloads is cast.
    fn only_numbers_variants(&self, arms: &[Arm]) -> bool {
        let is_position = |(position, Arm { pattern, guard, body }): (usize, &Arm)| {
            let PatternKind::Parts { variant, parts } = &pattern.kind else { return false };
            *variant == position
                && parts.iter().all(|part| matches!(part.kind, PatternKind::Any))
                && guard.is_none()
                && matches!(body.kind, ExprKind::Integer(number) if number == position as i128)
        };
        // With fewer, it could be a struct, or give a `bool`.
        arms.len() > 2 && arms.iter().enumerate().all(is_position)
    }

    fn take_arm(&mut self, arm: &Arm, place: Place) -> Result<Scalars> {
        self.bind(&arm.pattern, place, false)?;
        self.expr(&arm.body)
    }
}

fn binds(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::And(left, right) => binds(right) || binds(left),
        kind => matches!(kind, ExprKind::Matches(..)),
    }
}
