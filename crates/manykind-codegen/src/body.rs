//! Prints the statements of one function, for CUDA and C alike.

use std::collections::BTreeMap;

use manykind_ir::{
    Effects, FaultId, Function, Input, Inst, Label, LocalId, MAX_SHOWN, Memory, Op, Scalar, Slot, Stmt,
    Value, walk,
};
use manykind_plan::ControlBlock;

use crate::arguments::Argument;
use crate::dialect::literal;
use crate::expression::Calls;
use crate::kernel::Kernel;

pub struct Body<'b, 'a> {
    kernel: &'b mut Kernel<'a>,
    function: &'b Function,
    kind: usize,
    /// Everything is numbered in order of appearance, so that kinds with the same code get the same text.
    values: BTreeMap<Value, usize>,
    locals: BTreeMap<LocalId, usize>,
    labels: BTreeMap<Label, usize>,
    own: BTreeMap<Slot, String>,
}

fn number<K: Ord>(numbers: &mut BTreeMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

impl<'b, 'a> Body<'b, 'a> {
    pub fn new(kernel: &'b mut Kernel<'a>, function: &'b Function, kind: usize) -> Self {
        let own = Effects::of(function)
            .reads
            .into_iter()
            .enumerate()
            .map(|(number, slot)| (slot, format!("own{number}")))
            .collect();
        Self {
            kernel,
            function,
            kind,
            values: BTreeMap::new(),
            locals: BTreeMap::new(),
            labels: BTreeMap::new(),
            own,
        }
    }

    pub fn write(mut self) {
        // All loads come first: they then overlap, and a new kind cannot overwrite what the old one has yet to read.
        self.kernel.load_slots(self.kind, self.own.clone().into_iter().collect());
        self.declare_locals();
        self.statements(&self.function.body);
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
                self.line(format!(
                    "{} local{number}[{}] = {{0}};",
                    Calls::SCALAR.type_name(about.ty),
                    about.len.max(1)
                ));
            }
        });
    }

    fn value(&self, value: Value) -> String {
        let inst = self.function[value];
        match inst.op {
            Op::Const(bits) => literal(inst.ty, bits),
            Op::Input(Input::Own(slot)) => self.own[&slot].clone(),
            _ => format!("v{}", self.values[&value]),
        }
    }

    fn statements(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Let(value) => self.define(*value),
                Stmt::Store { local, component, value } => {
                    self.line(format!(
                        "local{}[{}] = {};",
                        self.locals[local],
                        self.value(*component),
                        self.value(*value)
                    ));
                }
                Stmt::If { condition, then, otherwise } => {
                    self.line(format!("if ({}) {{", self.value(*condition)));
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
                    self.report(*fault, shown);
                    self.line("return;");
                }
                Stmt::Report { fault, shown, .. } => self.report(*fault, shown),
                Stmt::Write { kind, slots, .. } => {
                    let slots = slots.iter().map(|&(slot, value)| (slot, self.value(value))).collect();
                    self.kernel.store_slots(*kind, slots);
                }
            }
        }
    }

    fn report(&mut self, fault: FaultId, shown: &[Value]) {
        let (record, now) = (self.kernel.argument(Argument::Faults), self.kernel.moment());
        let bits = |value: &Value| {
            let ty = self.function[*value].ty;
            format!("{} & {:#x}u", Calls::SCALAR.to_bits(ty, &self.value(*value)), ty.ones())
        };
        let shown: Vec<String> =
            (0..MAX_SHOWN).map(|position| shown.get(position).map_or_else(|| "0".to_owned(), bits)).collect();
        self.line(format!(
            "record_fault({record}, {now}, element, {}, {});",
            fault.index(),
            shown.join(", ")
        ));
    }

    fn define(&mut self, value: Value) {
        let inst = self.function[value];
        if matches!(inst.op, Op::Input(Input::Own(_))) {
            return;
        }
        let args: Vec<String> = inst.args().iter().map(|&arg| self.value(arg)).collect();
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let computed = match inst.op {
            Op::Input(input) => self.input(input, inst.ty),
            Op::Load(memory) => self.load(memory, inst, &args),
            Op::Math(function) => {
                format!("{}({})", self.kernel.dialect.library(function, inst.ty), args.join(", "))
            }
            op => Calls::SCALAR.arithmetic(op, inst.ty, self.function[inst.args()[0]].ty, &args),
        };
        let number = number(&mut self.values, value);
        self.line(format!("const {} v{number} = {computed};", Calls::SCALAR.type_name(inst.ty)));
    }

    fn input(&mut self, input: Input, ty: Scalar) -> String {
        let argument = match input {
            Input::Step => return self.kernel.step(),
            Input::Seed => {
                return format!(
                    "load_u64({} + {}, 0)",
                    self.kernel.argument(Argument::Control),
                    ControlBlock::SEED
                );
            }
            Input::Label => {
                return format!("{0} ? load_u32({0}, element) : 0", self.kernel.argument(Argument::Labels));
            }
            Input::Shape(axis) => Argument::Shape(axis),
            Input::DivisorMagic(axis) => Argument::DivisorMagic(axis),
            Input::DivisorShift(axis) => Argument::DivisorShift(axis),
            Input::Rows(table) => Argument::Rows(table),
            // Positions have been lowered to the index, and slots have been loaded.
            Input::Index | Input::Pos(_) | Input::Own(_) => {
                self.kernel.uses_element = true;
                return "element".to_owned();
            }
        };
        format!("({ty}){}", self.kernel.argument(argument))
    }

    fn load(&mut self, memory: Memory, inst: Inst, args: &[&str]) -> String {
        let (calls, blueprint) = (Calls::SCALAR, self.kernel.blueprint);
        let index = blueprint.index;
        let (array, item) = match memory {
            Memory::Local(local) => return format!("local{}[{}]", self.locals[&local], args[0]),
            Memory::Param(param) => (
                format!("{} + {}", self.kernel.argument(Argument::Control), blueprint.control.offset(param)),
                args[0].to_owned(),
            ),
            Memory::Lookup(lookup) => {
                self.kernel.lookups.insert(lookup);
                (format!("lookup{}", lookup.index()), args[0].to_owned())
            }
            Memory::Column(column) => {
                let width = blueprint.model.columns[column.index()].leaf.components();
                let first = calls.call("mul", index, &[args[1], &calls.number(index, width as i128)]);
                let item = calls.call("add", index, &[&first, &calls.cast(Scalar::U32, index, args[0])]);
                (
                    self.kernel.argument(Argument::Column(column)),
                    if width == 1 { args[1].to_owned() } else { item },
                )
            }
            Memory::Other(field) => {
                let component = self.function.constant(inst.args()[0]);
                let slot = Slot { field, component: component.unwrap_or(0) as u32 };
                let Some(address) = blueprint.storage.common_address(slot) else {
                    return calls.number(inst.ty, 0);
                };
                let column = self.kernel.column(address.packet, false);
                if component.is_some() {
                    (column, args[1].to_owned())
                } else {
                    let capacity = calls.spread(index, &self.kernel.argument(Argument::Capacity));
                    let first =
                        calls.call("mul", index, &[&calls.cast(Scalar::U32, index, args[0]), &capacity]);
                    (column, calls.call("add", index, &[&first, args[1]]))
                }
            }
        };
        calls.call("load", inst.ty, &[&array, &item])
    }
}
