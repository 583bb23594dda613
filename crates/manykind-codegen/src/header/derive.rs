//! The model's `derive`, as C++ for the host.

use manykind_ir::{
    HEAP_VALUES, HostFunction, HostOp, Inst, MAX_SHOWN, Memory, Op, ROW_BITS, Scalar, Stmt, Value,
    inline_routines,
};

use super::Request;
use super::glue::{message, place};
use super::launches::braced;
use crate::dialect::{Dialect, literal};
use crate::expression::Calls;
use crate::writer::Writer;

const CALLS: Calls = Calls::SCALAR;

pub fn write(out: &mut Writer, request: &Request) {
    let Some(derive) = &request.config.model.derive else {
        return out.line("inline Error derive(Encoded &) { return {}; }");
    };
    out.lines(&format!("\nconstexpr u64 ROW_BITS = {ROW_BITS}, HEAP_VALUES = {HEAP_VALUES};\n\n"));
    out.lines(include_str!("../../include/header/heap.cuh"));
    out.lines(
        "\nnamespace deriving {\nusing namespace host;\nusing engine::u64;\n\nstatic Error run(Heap &heap) {",
    );
    for (number, values) in derive.lookups.iter().enumerate() {
        let (ty, bits) =
            (values.scalar().unsigned(), (0..values.len()).map(|index| format!("{:#x}", values.bits(index))));
        out.line(format!("[[maybe_unused]] static const {ty} lookup{number}[] = {};", braced(bits)));
    }
    let derive = HostFunction { function: inline_routines(&derive.function), ..derive.clone() };
    for (number, local) in derive.function.locals.iter().enumerate() {
        let (ty, len) = (CALLS.type_name(local.ty), local.len.max(1));
        out.line(format!("[[maybe_unused]] {ty} local{number}[{len}] = {{}};"));
    }
    Printer { out, derive: &derive, request }.statements(&derive.function.body);
    out.lines(
        "return {};\n}\n\n}  // namespace deriving\n
        static Error derive(Encoded &encoded) {
        Heap heap(encoded);
        const Error error = deriving::run(heap);
        if (heap.is_full) return refused(\"the model's `derive` makes a table that is too large\");
        if (!error) heap.finish(encoded);
        return error;\n}",
    );
}

struct Printer<'a> {
    out: &'a mut Writer,
    derive: &'a HostFunction,
    request: &'a Request<'a>,
}

impl Printer<'_> {
    fn name(&self, value: Value) -> String {
        let function = &self.derive.function;
        function
            .constant(value)
            .map_or_else(|| format!("v{}", value.index()), |bits| literal(function[value].ty, bits))
    }

    fn bits(&self, value: Value) -> String {
        let ty = self.derive.function[value].ty;
        format!("({} & {:#x}u)", CALLS.to_bits(ty, &self.name(value)), ty.ones())
    }

    fn statements(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Let(value) => {
                    let inst = self.derive.function[*value];
                    // The host's compiler could otherwise fuse a product into a sum.
                    let qualifier =
                        if inst.op == Op::Mul && inst.ty.is_float() { "volatile" } else { "const" };
                    let (ty, name, computed) =
                        (CALLS.type_name(inst.ty), self.name(*value), self.compute(inst));
                    self.out.line(format!("[[maybe_unused]] {qualifier} {ty} {name} = {computed};"));
                }
                Stmt::Store { local, component, value } => {
                    let line =
                        format!("local{}[{}] = {};", local.index(), self.name(*component), self.name(*value));
                    self.out.line(line);
                }
                Stmt::If { condition, then, otherwise } => {
                    let condition = self.name(*condition);
                    self.out.line(format!("if ({condition}) {{"));
                    self.statements(then);
                    self.out.line("} else {");
                    self.statements(otherwise);
                    self.out.line("}");
                }
                Stmt::Block { label, body } | Stmt::Loop { label, body } => {
                    self.out.line(if matches!(stmt, Stmt::Loop { .. }) { "for (;;) {" } else { "{" });
                    self.statements(body);
                    self.out.line(format!("}} end{}:;", label.index()));
                }
                Stmt::Break(label) => self.out.line(format!("goto end{};", label.index())),
                Stmt::Fault { fault, shown } => {
                    let (site, shown) =
                        (&self.derive.faults[fault.index()], braced(shown.iter().map(|&own| self.bits(own))));
                    self.out.lines(&format!(
                        "{{\n[[maybe_unused]] const u64 shown[{MAX_SHOWN}] = {shown};\nreturn stopped_in_derive({}, {});\n}}",
                        place(self.request, site),
                        message(site)
                    ));
                }
                // Only optimisation passes make these, and none runs on `derive`.
                _ => {}
            }
        }
    }

    fn compute(&self, inst: Inst) -> String {
        let args: Vec<String> = inst.args().iter().map(|&arg| self.name(arg)).collect();
        let call = |name: &str| format!("{name}({})", args.join(", "));
        match inst.op {
            Op::Load(Memory::Local(local)) => format!("local{}[{}]", local.index(), args[0]),
            Op::Load(Memory::Lookup(lookup)) => {
                CALLS.call("load", inst.ty, &[&format!("lookup{}", lookup.index()), &args[0]])
            }
            // As in a run, the library works in `f64`.
            Op::Math(function) => call(&Dialect::C.library(function, Scalar::F64)),
            Op::Host(HostOp::New(layout)) => {
                let columns = self.derive.layouts[layout]
                    .iter()
                    .map(|(ty, width)| format!("{{{}, {width}, {{}}}}", ty.size()));
                format!("heap.add({})", braced(columns))
            }
            Op::Host(HostOp::Copy) => call("heap.copy"),
            Op::Host(HostOp::Resize) => call("heap.resize"),
            Op::Host(HostOp::Len) => call("heap.len"),
            Op::Host(HostOp::Load(column)) => {
                CALLS.of_bits(inst.ty, &format!("heap.load({column}, {})", args.join(", ")))
            }
            Op::Host(HostOp::Store(column)) => {
                format!("heap.store({column}, {}, {}, {})", args[0], args[1], self.bits(inst.args()[2]))
            }
            op => {
                let operand = self.derive.function[inst.args()[0]].ty;
                CALLS.arithmetic(op, inst.ty, operand, &Vec::from_iter(args.iter().map(String::as_str)))
            }
        }
    }
}
