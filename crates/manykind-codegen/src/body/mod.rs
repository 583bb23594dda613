//! Prints the statements of one function: for CUDA, for C, and for vectors in C.

mod update;
mod value;

use std::collections::BTreeMap;

use manykind_ir::{
    Effects, FaultId, Function, Input, Label, LocalId, MAX_SHOWN, Memory, Op, Scalar, Slot, Stmt, Value,
    Varying, walk,
};
use manykind_plan::{TotalsBlock, Work};

use crate::arguments::Argument;
use crate::dialect::literal;
use crate::expression::Calls;
use crate::kernel::Kernel;
use crate::state;
use crate::state::long;
use crate::state::vector;

pub struct Body<'b, 'a> {
    kernel: &'b mut Kernel<'a>,
    function: &'b Function,
    kind: usize,
    /// What is kept in vectors. In vector code, the rest is computed once for all lanes.
    varying: Varying,
    /// Everything is numbered in order of appearance, so that kinds with the same code get the same text.
    values: BTreeMap<Value, usize>,
    locals: BTreeMap<LocalId, usize>,
    labels: BTreeMap<Label, usize>,
    own: BTreeMap<Slot, String>,
    /// Prefetches, by the value that each comes before.
    fetches: BTreeMap<Value, Vec<String>>,
}

fn number<K: Ord>(numbers: &mut BTreeMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

impl<'b, 'a> Body<'b, 'a> {
    /// In vector code, `function` must be masked.
    pub fn new(kernel: &'b mut Kernel<'a>, function: &'b Function, kind: usize) -> Self {
        let model = &kernel.config.model;
        let reads = Effects::of(function).reads.into_iter().filter(|slot| !model.is_long(slot.field));
        Self {
            varying: kernel.varying(function),
            kernel,
            function,
            kind,
            values: BTreeMap::new(),
            locals: BTreeMap::new(),
            labels: BTreeMap::new(),
            fetches: BTreeMap::new(),
            own: reads.enumerate().map(|(number, slot)| (slot, format!("own{number}"))).collect(),
        }
    }

    /// Returns the C expressions for `results`.
    pub fn write(mut self, results: impl IntoIterator<Item = Value>) -> Vec<String> {
        // All loads come first: they then overlap, and a new kind cannot overwrite what the old one has yet to read.
        state::load_slots(self.kernel, self.kind, self.own.clone().into_iter().collect());
        self.declare_locals();
        self.fetches =
            vector::fetches_ahead(self.kernel, self.kind, self.own.keys().copied(), &self.function.body);
        self.statements(&self.function.body);
        results.into_iter().map(|value| self.operand(value, self.kernel.calls())).collect()
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.kernel.out.line(line);
    }

    fn declare_locals(&mut self) {
        let function = self.function;
        walk(&function.body, &mut |stmt| {
            let local = match *stmt {
                Stmt::Store { local, .. } => local,
                Stmt::Let(value) if let Op::Load(Memory::Local(local)) = function[value].op => local,
                _ => return,
            };
            if !self.locals.contains_key(&local) {
                let (about, number) = (function.locals[local.index()], number(&mut self.locals, local));
                let ty = Calls::for_lanes(self.varying.local(local)).type_name(about.ty);
                self.line(format!("{ty} local{number}[{}] = {{0}};", about.len.max(1)));
            }
        });
    }

    fn calls(&self, value: Value) -> Calls {
        Calls::for_lanes(self.varying.value(value))
    }

    fn name(&self, value: Value) -> String {
        let inst = self.function[value];
        match inst.op {
            Op::Const(bits) => literal(inst.ty, bits),
            Op::Input(Input::Own(slot)) => self.own[&slot].clone(),
            Op::Input(Input::Active) => "active".to_owned(),
            Op::Input(Input::Tap(number)) => format!("tap{number}"),
            _ => format!("v{}", self.values[&value]),
        }
    }

    /// The value in the form that `calls` takes.
    fn operand(&self, value: Value, calls: Calls) -> String {
        let name = self.name(value);
        if self.varying.value(value) { name } else { calls.spread(self.function[value].ty, &name) }
    }

    /// One lane of the value.
    fn lane(&self, value: Value) -> String {
        self.calls(value).lane(self.function[value].ty, &self.name(value))
    }

    /// The arguments with which `vpick` and `vplace` find a local's component, if lanes disagree on it.
    fn varying_component(&mut self, local: LocalId, component: Value) -> Option<String> {
        let len = self.function.locals[local.index()].len.max(1);
        self.varying.value(component).then(|| {
            self.kernel.needs.by_lane.extend(crate::by_lane::of_local_array(len));
            format!("local{}, {len}, {}", self.locals[&local], self.name(component))
        })
    }

    fn statements(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Let(value) => {
                    self.fetches.remove(value).into_iter().flatten().for_each(|fetch| self.line(fetch));
                    self.define(*value);
                }
                Stmt::Store { local, component, value } => self.store(*local, *component, *value),
                Stmt::If { condition, then, otherwise } => {
                    self.line(format!("if ({}) {{", self.name(*condition)));
                    self.statements(then);
                    if !otherwise.is_empty() {
                        self.line("} else {");
                        self.statements(otherwise);
                    }
                    self.line("}");
                }
                Stmt::Block { label, body } | Stmt::Loop { label, body } => {
                    let label = number(&mut self.labels, *label);
                    self.line(if matches!(stmt, Stmt::Loop { .. }) { "for (;;) {" } else { "{" });
                    self.statements(body);
                    self.line(format!("}} end{label}:;"));
                }
                Stmt::Break(label) => self.line(format!("goto end{};", self.labels[label])),
                Stmt::Fault { fault, shown } => {
                    if Some(*fault) == self.kernel.config.model.stop {
                        let totals = self.kernel.argument(Argument::Totals);
                        self.line(format!("if ({totals}[{}]) return;", TotalsBlock::IGNORES_STOP));
                    }
                    self.record(*fault, shown);
                    self.line("return;");
                }
                Stmt::Report { when, fault, shown } => self.report(*when, *fault, shown),
                &Stmt::Update { when, target, component, row, value } => {
                    self.update(when, target, [component, row], value);
                }
                &Stmt::Put { when, field, component, value } => {
                    let [component, value, when] =
                        [component, value, when].map(|operand| self.operand(operand, self.kernel.calls()));
                    long::store_item(self.kernel, field, &component, &value, &when);
                }
                Stmt::Write { when, kind, slots } => {
                    let calls = self.kernel.calls();
                    let slots =
                        slots.iter().map(|&(slot, value)| (slot, self.operand(value, calls))).collect();
                    state::store_slots(self.kernel, *kind, slots, &self.operand(*when, calls));
                }
            }
        }
    }

    fn store(&mut self, local: LocalId, component: Value, value: Value) {
        let calls = Calls::for_lanes(self.varying.local(local));
        let (ty, value) = (self.function[value].ty, self.operand(value, calls));
        let line = match self.varying_component(local, component) {
            Some(place) => calls.call("place", crate::dialect::register_type(ty), &[&place, &value]) + ";",
            None => format!("local{}[{}] = {value};", self.locals[&local], self.name(component)),
        };
        self.line(line);
    }

    /// Elements rise with their lanes, so the first lane that faults is the one to record.
    fn report(&mut self, when: Value, fault: FaultId, shown: &[Value]) {
        let calls = self.kernel.calls();
        let when = self.operand(when, calls);
        self.line(format!("if ({}) {{", calls.call("any", Scalar::Bool, &[&when])));
        if calls.is_vector() {
            self.line(format!("const u32 lane = vfirst({when});"));
        }
        self.record(fault, shown);
        self.line("}");
    }

    fn record(&mut self, fault: FaultId, shown: &[Value]) {
        let (record, mut now) = (self.kernel.argument(Argument::Faults), self.kernel.moment());
        let bits = |&value: &Value| {
            let ty = self.function[value].ty;
            format!("{} & {:#x}u", Calls::SCALAR.to_bits(ty, &self.lane(value)), ty.ones())
        };
        let shown: Vec<String> =
            (0..MAX_SHOWN).map(|position| shown.get(position).map_or_else(|| "0".to_owned(), bits)).collect();
        let mut element = self.kernel.calls().lane(self.kernel.config.index, "element");
        if self.kernel.job.work == Work::Pass {
            now += " + stage";
            element += &format!(" + stage * {}", self.kernel.argument(Argument::Count));
        }
        self.line(format!(
            "record_fault({record}, {now}, {element}, {}, {});",
            fault.index(),
            shown.join(", ")
        ));
    }
}
