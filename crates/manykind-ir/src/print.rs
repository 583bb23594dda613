//! The IR as text, for people. Only the tests of the passes parse it.

use crate::{Function, Global, Input, Memory, Model, Op, Slot, Stmt, Value};

pub fn print(model: &Model, name: &str, function: &Function) -> String {
    let mut printer = Printer { model, function, text: format!("fn {name} {{\n"), depth: 0 };
    printer.body(&function.body);
    printer.text + "}\n"
}

impl Model {
    /// Such as `Fluid.f[3]`.
    pub fn slot_name(&self, slot: Slot) -> String {
        let leaf = &self.field(slot.field).leaf;
        if leaf.axes.is_empty() { leaf.name.clone() } else { format!("{}[{}]", leaf.name, slot.component) }
    }
}

struct Printer<'a> {
    model: &'a Model,
    function: &'a Function,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn body(&mut self, body: &[Stmt]) {
        self.depth += 1;
        for stmt in body {
            self.line(&self.head(stmt));
            let [first, second] = stmt.bodies();
            self.body(first);
            if !second.is_empty() {
                self.line("} else {");
                self.body(second);
            }
            if matches!(stmt, Stmt::If { .. } | Stmt::Block { .. } | Stmt::Loop { .. }) {
                self.line("}");
            }
        }
        self.depth -= 1;
    }

    fn head(&self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Let(value) => {
                let inst = self.function[*value];
                let computed = format!("{} {}", self.op(inst.op), self.values(inst.args()));
                format!("{}: {} = {}", self.value(*value), inst.ty, computed.trim_end())
            }
            Stmt::Store { local, component, value } => {
                format!("local{}[{}] = {}", local.index(), self.value(*component), self.value(*value))
            }
            Stmt::Put { when, field, component, value } => {
                let (name, condition) = (&self.model.field(*field).leaf.name, self.condition(*when));
                format!("put {name}[{}] = {}{condition}", self.value(*component), self.value(*value))
            }
            &Stmt::Update { when, target, component, row, value } => {
                let (verb, name) = match target {
                    Global::Total(id) => ("add to", self.model.totals[id.index()].leaf.name.clone()),
                    Global::Empty(id) => ("empty", self.model.totals[id.index()].leaf.name.clone()),
                    Global::Setting(number) => ("set", self.model.setting(number).name.clone()),
                    Global::Hoisted(number) => ("set", format!("hoisted({number})")),
                    Global::Entry => ("set", "entry".to_owned()),
                };
                let place = self.values(&[component, row]);
                format!("{verb} {name}[{place}]: {}{}", self.value(value), self.condition(when))
            }
            Stmt::If { condition, .. } => format!("if {} {{", self.value(*condition)),
            Stmt::Block { label, .. } => format!("block{} {{", label.index()),
            Stmt::Loop { label, .. } => format!("loop{} {{", label.index()),
            Stmt::Break(label) => format!("break {}", label.index()),
            Stmt::Fault { fault, shown } => format!("fault{}({})", fault.index(), self.values(shown)),
            Stmt::Report { when, fault, shown } => {
                format!("report fault{}({}){}", fault.index(), self.values(shown), self.condition(*when))
            }
            Stmt::Write { when, kind, slots } => {
                let assign =
                    |&(slot, value)| format!("{} = {}", self.model.slot_name(slot), self.value(value));
                let slots: Vec<String> = slots.iter().map(assign).collect();
                format!("write {}({}){}", self.model.kinds[*kind], slots.join(", "), self.condition(*when))
            }
        }
    }

    fn condition(&self, when: Value) -> String {
        if self.function.constant(when) == Some(1) {
            String::new()
        } else {
            format!(" when {}", self.value(when))
        }
    }

    fn op(&self, op: Op) -> String {
        let model = self.model;
        match op {
            Op::Math(function) => function.rust_name().to_owned(),
            Op::Load(Memory::Local(local)) => format!("load local{}", local.index()),
            Op::Load(Memory::Param(param)) => format!("param {}", model.params[param.index()].leaf.name),
            Op::Load(Memory::Lookup(lookup)) => format!("load lookup{}", lookup.index()),
            Op::Load(Memory::Column(column)) => format!("table {}", model.columns[column.index()].leaf.name),
            Op::Load(Memory::Other(field)) => format!("other {}", model.field(field).leaf.name),
            Op::Load(Memory::Own(field)) => format!("own {}", model.field(field).leaf.name),
            Op::Load(Memory::Total(id)) => format!("total {}", model.totals[id.index()].leaf.name),
            Op::Load(Memory::IsSome(id)) => format!("is some {}", model.totals[id.index()].leaf.name),
            Op::Load(Memory::Setting(number)) => format!("param {}", model.setting(number).name),
            Op::Tabulate { rows } => format!("tabulate({rows})"),
            Op::Interpolate { table, column } => format!("interpolate({table}.{column})"),
            Op::Load(Memory::Labels) => "label at".to_owned(),
            Op::Input(Input::Own(slot)) => format!("own {}", model.slot_name(slot)),
            Op::Input(Input::Rows(table)) => format!("rows {}", model.tables[table.index()]),
            Op::Input(input) => format!("{input:?}").to_lowercase(),
            _ => format!("{op:?}").to_lowercase(),
        }
    }

    fn value(&self, value: Value) -> String {
        match self.function.constant(value) {
            Some(bits) => self.function[value].ty.show(bits),
            None => format!("v{}", value.index()),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }
}
