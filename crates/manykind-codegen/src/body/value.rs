//! Prints the instruction behind one value.

use manykind_ir::{Input, Inst, Memory, Op, Scalar, Slot, Value};
use manykind_plan::{ControlBlock, Work};

use super::{Body, number};
use crate::arguments::Argument;
use crate::by_lane::{self, ByLane};
use crate::dialect::{Header, register_type};
use crate::expression::Calls;
use crate::kernel::NAME;
use crate::state::long;
use crate::state::vector;
use crate::{pass, routines, state, tabulation, totals};

impl Body<'_, '_> {
    pub(super) fn define(&mut self, value: Value) {
        let (inst, calls) = (self.function[value], self.calls(value));
        let computed = match inst.op {
            Op::Input(Input::Own(_) | Input::Active | Input::Tap(_)) => return,
            Op::FindRow(table) => {
                let operands = [0, 1].map(|place| self.operand(inst.args()[place], self.kernel.calls()));
                let name = format!("v{}", number(&mut self.values, value));
                return tabulation::find_row(
                    self.kernel,
                    table as usize,
                    &name,
                    [&operands[0], &operands[1]],
                );
            }
            Op::Interpolate { table, column } => {
                tabulation::entry_of(self.kernel, table as usize, &self.name(inst.args()[0]), column)
            }
            Op::Input(input) => self.input(input, inst.ty),
            Op::Load(memory) => self.load(memory, inst, calls),
            Op::Select
                if calls.is_vector()
                    && let Some(choice) = self.choose_by_order(inst) =>
            {
                choice
            }
            Op::Any => self.compute(inst, self.calls(inst.args()[0])),
            _ => self.compute(inst, calls),
        };
        let is_parameter = match inst.op {
            Op::Load(Memory::Param(_)) => self.function.constant(inst.args()[0]).is_some(),
            op => matches!(op, Op::Input(Input::Hoisted(_))),
        };
        let computed =
            if is_parameter { pass::keep_scalar(self.kernel, inst.ty, computed) } else { computed };
        let number = number(&mut self.values, value);
        self.line(format!("const {} v{number} = {computed};", calls.type_name(inst.ty)));
    }

    /// A choice between the two floats that are compared is one instruction. For any other of `f64`, a mask's 32-bit
    /// lanes would be narrowed and widened again.
    fn choose_by_order(&self, select: Inst) -> Option<String> {
        let test =
            Some(self.function[select.args()[0]]).filter(|test| test.op == Op::Lt && select.ty.is_float())?;
        let is_wide = |value: &Value| self.function[*value].ty == Scalar::F64;
        let (name, args) = match [test.args(), &select.args()[1..]].concat()[..] {
            [a, b, yes, no] if [yes, no] == [a, b] => ("lesser", vec![a, b]),
            [a, b, yes, no] if [yes, no] == [b, a] => ("greater", vec![b, a]),
            ref all if all.iter().all(is_wide) => ("select_lt", all.to_vec()),
            _ => return None,
        };
        let args: Vec<String> = args.iter().map(|&arg| self.operand(arg, Calls::VECTOR)).collect();
        Some(format!("v{name}_{}({})", select.ty, args.join(", ")))
    }

    fn compute(&mut self, inst: Inst, calls: Calls) -> String {
        let operand = self.function[inst.args()[0]].ty;
        let by_lane = by_lane::of_operation(inst.op, inst.ty, operand).filter(|_| calls.is_vector());
        self.kernel.needs.by_lane.extend(by_lane);
        let is_looped = by_lane.is_some_and(ByLane::has_no_vector_form);
        let argument = |&arg: &Value| if is_looped { self.lane(arg) } else { self.operand(arg, calls) };
        let args: Vec<String> = inst.args().iter().map(argument).collect();
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let calls = Calls::for_lanes(calls.is_vector() && !is_looped);
        let routine = match inst.op {
            Op::Math(function) => Some(routines::maths_function(self.kernel, function, inst.ty)),
            Op::Estimate(estimate) => {
                self.kernel.needs.headers.insert(Header::Fast);
                Some(calls.function(&format!("fast_{estimate:?}").to_lowercase(), inst.ty))
            }
            Op::Div if inst.ty.is_float() => Some(calls.function("div", inst.ty)),
            Op::Sqrt => Some(calls.function("sqrt", inst.ty)),
            _ => None,
        };
        let computed = match routine {
            Some(name) => routines::use_routine(self.kernel, self.kind, inst, &name, &args),
            None => calls.arithmetic(inst.op, inst.ty, operand, &args),
        };
        if is_looped { format!("MK_LANE_BY_LANE({}, {computed})", register_type(inst.ty)) } else { computed }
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
            Input::Hoisted(number) => {
                let (control, offset) = (
                    self.kernel.argument(Argument::Control),
                    self.kernel.config.control.hoisted_offset(number),
                );
                return format!("load_{ty}({control} + {offset}, 0)");
            }
            Input::Abscissa => return "x".to_owned(),
            Input::OfKind(column) => return format!("number{column}"),
            Input::Label => {
                return format!("{0} ? load_u32({0}, element) : 0", self.kernel.argument(Argument::Labels));
            }
            Input::HasMap => return format!("{} != 0", self.kernel.argument(Argument::Labels)),
            Input::Shape(axis) => Argument::Shape(axis),
            Input::DivisorMagic(axis) => Argument::DivisorMagic(axis),
            Input::DivisorShift(axis) => Argument::DivisorShift(axis),
            Input::WrappedOffset(axis, offset) => Argument::WrappedOffset(axis, offset),
            Input::Rows(table) => Argument::Rows(table),
            // Positions have been lowered to the index, and the others have names of their own.
            Input::Index
            | Input::Pos(_)
            | Input::Own(_)
            | Input::At(..)
            | Input::Tap(_)
            | Input::Slab(_)
            | Input::Active => {
                self.kernel.uses_element = true;
                return "element".to_owned();
            }
        };
        format!("({ty}){}", self.kernel.argument(argument))
    }

    /// The row, the item and the constant of which an index is the sum, so that lookups can share the work on a row.
    fn terms(&self, index: Value, calls: Calls) -> Option<String> {
        let split = |sum: Value| {
            let inst = self.function[sum];
            (inst.op == Op::Add).then(|| (inst.args()[0], inst.args()[1]))
        };
        let (item, row) = split(index)?;
        let fixed = split(row).and_then(|(row, fixed)| Some((row, self.function.constant(fixed)?)));
        let (row, fixed) = fixed.unwrap_or((row, 0));
        Some(format!("{}, {}, {fixed}u", self.operand(row, calls), self.operand(item, calls)))
    }

    fn load(&mut self, memory: Memory, inst: Inst, calls: Calls) -> String {
        let config = self.kernel.config;
        let (index, component) = (config.index, inst.args()[0]);
        if let Some(table) = self.kernel.tables.iter().position(|&own| own == memory)
            && self.function.constant(component).is_none()
        {
            return match self.terms(component, calls) {
                Some(terms) => format!("item_of_row({NAME}_table{table}, {terms})"),
                None => format!("{NAME}_table{table}[{}]", self.name(component)),
            };
        }
        let wide_component = calls.cast(Scalar::U32, index, &self.operand(component, calls));
        let row = inst.args().get(1).map(|&row| self.operand(row, calls)).unwrap_or_default();
        let multiply_add =
            |a: &str, b: &str, c: &str| calls.call("add", index, &[&calls.call("mul", index, &[a, b]), c]);
        let (array, item) = match memory {
            Memory::Local(local) if calls.is_vector() && !self.varying.local(local) => {
                return vector::gather(
                    self.kernel,
                    register_type(inst.ty),
                    &format!("local{}", self.locals[&local]),
                    &wide_component,
                );
            }
            Memory::Local(local) => {
                return match self.varying_component(local, component) {
                    Some(place) => calls.call("pick", register_type(inst.ty), &[&place]),
                    None => format!("local{}[{}]", self.locals[&local], self.name(component)),
                };
            }
            Memory::Own(field) => {
                return long::load_item(self.kernel, field, &self.operand(component, calls));
            }
            Memory::Param(param) => {
                let control = self.kernel.argument(Argument::Control);
                (format!("{control} + {}", config.control.offset(param)), wide_component)
            }
            Memory::Total(_) | Memory::IsSome(_) | Memory::Setting(_) => {
                let [component, row] = [0, 1].map(|place| self.lane(inst.args()[place]));
                let loaded = totals::load(self.kernel, memory, [&component, &row]);
                let ty = register_type(inst.ty);
                return if calls.is_vector() { format!("MK_LANE_BY_LANE({ty}, {loaded})") } else { loaded };
            }
            // Only `init` has this, and it is scalar.
            Memory::Labels => {
                return format!("{0} ? load_u32({0}, {row}) : 0", self.kernel.argument(Argument::Labels));
            }
            Memory::Lookup(lookup) => {
                self.kernel.needs.lookups.insert(lookup);
                (format!("lookup{}", lookup.index()), wide_component)
            }
            Memory::Column(column) => {
                let width = config.model.columns[column.index()].leaf.components();
                let item = multiply_add(&row, &calls.number(index, width as i128), &wide_component);
                (self.kernel.argument(Argument::Column(column)), if width == 1 { row } else { item })
            }
            Memory::Other(field) => {
                let known = self.function.constant(component);
                let slot = Slot { field, component: known.unwrap_or(0) as u32 };
                let Some(address) = config.storage.common_address(slot) else {
                    return calls.number(inst.ty, 0);
                };
                let (column, stride) = state::column_of(self.kernel, address.packet, false);
                if stride > inst.ty.size() {
                    let width = calls.number(index, (stride / inst.ty.size()) as i128);
                    (
                        state::region_start(self.kernel, address.packet.region, false),
                        multiply_add(&row, &width, &wide_component),
                    )
                } else if known.is_some() {
                    (column, row)
                } else {
                    let capacity = calls.spread(index, &self.kernel.argument(Argument::Capacity));
                    (column, multiply_add(&wide_component, &capacity, &row))
                }
            }
        };
        match pass::table_extent(self.kernel, memory) {
            _ if !calls.is_vector() => calls.call("load", inst.ty, &[&array, &item]),
            Some((ty, len)) if ty.size() == 4 && self.kernel.job.work == Work::Pass => {
                let found = match self.terms(component, calls) {
                    Some(terms) => format!("vitem_of_row({array}, {len}, {terms})"),
                    None => format!("vlook_up({array}, {len}, {})", self.operand(component, calls)),
                };
                calls.of_bits(ty, &found)
            }
            _ => vector::gather(self.kernel, inst.ty, &array, &item),
        }
    }
}
