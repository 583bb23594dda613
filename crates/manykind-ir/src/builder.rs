//! Builds functions, folding constants and reusing equal values as it goes.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::fold::{Folded, fold};
use crate::{Function, Global, Input, Inst, Label, Local, LocalId, Memory, Op, Scalar, Stmt, Value};

#[derive(Default)]
pub struct Builder {
    /// Its body is the innermost open list of statements.
    function: Function,
    /// The enclosing lists, each with the length of `defined` at the time its nested list was opened.
    outer: Vec<(Vec<Stmt>, usize)>,
    defined: Vec<Value>,
    visible: FixedBitSet,
    seen: FxHashMap<Inst, Value>,
}

impl std::ops::Index<Value> for Builder {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.function[value]
    }
}

impl Builder {
    /// An empty function with the locals and labels of another.
    pub fn like(function: &Function) -> Self {
        let function = Function {
            locals: function.locals.clone(),
            labels: function.labels,
            folded_products: function.folded_products.clone(),
            ..Function::default()
        };
        Self { function, ..Self::default() }
    }

    /// Splits `function` into its body, and a builder that keeps its values, locals and labels.
    pub fn resume(mut function: Function) -> (Self, Vec<Stmt>) {
        let body = std::mem::take(&mut function.body);
        (Self { function, ..Self::default() }, body)
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// The number of values made so far.
    pub fn values(&self) -> usize {
        self.function.insts.len()
    }

    pub fn local(&mut self, ty: Scalar, len: u32) -> LocalId {
        self.function.locals.push(Local { ty, len });
        LocalId::new(self.function.locals.len() - 1)
    }

    pub fn label(&mut self) -> Label {
        self.function.labels += 1;
        Label::new(self.function.labels - 1)
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.function.body.push(stmt);
    }

    /// Removes the last statement if it is `stmt`.
    pub fn pop_if(&mut self, stmt: &Stmt) -> bool {
        self.function.body.pop_if(|last| last == stmt).is_some()
    }

    /// How many lists enclose the open one.
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    /// The statements of the open list.
    pub fn statements(&self) -> &[Stmt] {
        &self.function.body
    }

    /// Starts a nested list of statements.
    pub fn open(&mut self) {
        self.outer.push((std::mem::take(&mut self.function.body), self.defined.len()));
    }

    /// Ends the nested list and returns it. Its values are no longer visible.
    pub fn close(&mut self) -> Vec<Stmt> {
        let (outer, defined) = self.outer.pop().unwrap_or_default();
        for value in self.defined.drain(defined..) {
            self.visible.remove(value.index());
        }
        std::mem::replace(&mut self.function.body, outer)
    }

    /// Ends the nested list by appending it to the enclosing one. Its values stay visible.
    pub fn merge(&mut self) {
        let (outer, _) = self.outer.pop().unwrap_or_default();
        let inner = std::mem::replace(&mut self.function.body, outer);
        self.function.body.extend(inner);
    }

    /// Ends the nested list as the body of an `If`.
    pub fn close_if(&mut self, condition: Value) {
        let then = self.close();
        self.push(Stmt::If { condition, then, otherwise: Vec::new() });
    }

    /// Ends the nested list as the body of a `Block`.
    pub fn close_block(&mut self, label: Label) {
        let body = self.close();
        self.push(Stmt::Block { label, body });
    }

    /// Ends the nested list as the body of a `Loop`.
    pub fn close_loop(&mut self, label: Label) {
        let body = self.close();
        self.push(Stmt::Loop { label, body });
    }

    /// Starts a counted loop, which [`Builder::close_loop`] ends. Returns its label and its `u32` index.
    pub fn open_count(&mut self, turns: usize) -> (Label, Value) {
        let (label, counter) = (self.label(), self.local(Scalar::U32, 1));
        let (zero, turns) = (self.component(0), self.component(turns));
        self.store(counter, zero);
        self.open();
        let turn = self.load(counter);
        let (is_done, next) = (self.apply(Op::Le, &[turns, turn]), self.apply_number(Op::Add, turn, 1));
        self.break_if(is_done, label);
        self.store(counter, next);
        (label, turn)
    }

    pub fn break_if(&mut self, condition: Value, label: Label) {
        self.push(Stmt::If { condition, then: vec![Stmt::Break(label)], otherwise: Vec::new() });
    }

    pub fn is_visible(&self, value: Value) -> bool {
        self.known(value).is_some() || self.visible.contains(value.index())
    }

    /// The bits of `value`, if it is a constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        self.function.constant(value)
    }

    pub fn inst(&mut self, inst: Inst) -> Value {
        let inst = match fold(self, inst) {
            Folded::Value(value) => {
                self.note_product(inst, value);
                return value;
            }
            Folded::Inst(inst) => inst,
        };
        if let Some(&value) = self.seen.get(&inst).filter(|&&value| self.is_visible(value)) {
            return value;
        }
        let value = Value::new(self.function.insts.len());
        self.function.insts.push(inst);
        if !matches!(inst.op, Op::Load(memory) if memory.is_mutable()) && !matches!(inst.op, Op::Host(_)) {
            self.seen.insert(inst, value);
        }
        if !matches!(inst.op, Op::Const(_)) {
            self.push(Stmt::Let(value));
            self.defined.push(value);
            self.visible.grow_and_insert(value.index());
        }
        value
    }

    /// Records a folded product such as `R * R`, since the `fuse` pass must still treat it as a product.
    fn note_product(&mut self, inst: Inst, folded: Value) {
        let (Some(bits), true) = (self.known(folded), inst.ty.is_float()) else { return };
        let number = |place: usize| self.known(inst.args()[place]).map_or(0.0, |bits| inst.ty.float(bits));
        let is_product = match inst.op {
            Op::Mul if number(0).mul_add(number(1), -inst.ty.float(bits)) != 0.0 => true,
            Op::Mul | Op::Add | Op::Sub => {
                inst.args().iter().any(|&arg| self.function.is_folded_product(arg))
            }
            _ => false,
        };
        // Powers of two are left out: such a constant, and above all 1, is far more often a literal.
        if is_product && inst.ty.float(bits).to_bits() << 12 != 0 {
            self.function.folded_products.insert(inst.ty.float(bits).abs().to_bits());
        }
    }

    pub fn emit(&mut self, op: Op, ty: Scalar, args: &[Value]) -> Value {
        self.inst(Inst::new(op, ty, args))
    }

    /// An operation whose type follows from its operands.
    pub fn apply(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = match op {
            Op::Eq | Op::Ne | Op::Lt | Op::Le => Scalar::Bool,
            _ => self[args[args.len() - 1]].ty,
        };
        self.emit(op, ty, args)
    }

    /// `value op number`, with the number in the type of the value.
    pub fn apply_number(&mut self, op: Op, value: Value, number: i128) -> Value {
        let number = self.number(self[value].ty, number);
        self.apply(op, &[value, number])
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.emit(Op::Const(bits), ty, &[])
    }

    pub fn number(&mut self, ty: Scalar, number: i128) -> Value {
        self.constant(ty, ty.encode_integer(number))
    }

    pub fn truth(&mut self, truth: bool) -> Value {
        self.constant(Scalar::Bool, truth.into())
    }

    pub fn component(&mut self, component: usize) -> Value {
        self.constant(Scalar::U32, component as u64)
    }

    pub fn cast(&mut self, value: Value, ty: Scalar) -> Value {
        self.emit(Op::Cast, ty, &[value])
    }

    pub fn input(&mut self, input: Input, ty: Scalar) -> Value {
        self.emit(Op::Input(input), ty, &[])
    }

    pub fn load_at(&mut self, local: LocalId, component: Value) -> Value {
        self.emit(Op::Load(Memory::Local(local)), self.function.locals[local.index()].ty, &[component])
    }

    /// Loads a local of one scalar.
    pub fn load(&mut self, local: LocalId) -> Value {
        let component = self.component(0);
        self.load_at(local, component)
    }

    /// An update that always happens.
    pub fn update(&mut self, target: Global, [component, row]: [Value; 2], value: Value) {
        let when = self.truth(true);
        self.push(Stmt::Update { when, target, component, row, value });
    }

    /// The divisor, or 1 where an integer division would trap.
    pub fn safe_divisor(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self[divisor].ty;
        let (mut traps, one) = (self.apply_number(Op::Eq, divisor, 0), self.number(ty, 1));
        if ty.is_signed() {
            let both =
                [self.apply_number(Op::Eq, dividend, ty.range().0), self.apply_number(Op::Eq, divisor, -1)];
            let overflows = self.apply(Op::And, &both);
            traps = self.apply(Op::Or, &[traps, overflows]);
        }
        self.apply(Op::Select, &[traps, one, divisor])
    }

    /// Stores to a local of one scalar.
    pub fn store(&mut self, local: LocalId, value: Value) {
        let component = self.component(0);
        self.push(Stmt::Store { local, component, value });
    }
}
