//! Prints a change to a total, a parameter, a hoisted result or an entry of a tabulation.

use manykind_ir::{Global, Value};

use super::Body;
use crate::arguments::Argument;
use crate::expression::Calls;
use crate::partials::{self, Partial};
use crate::totals;

impl Body<'_, '_> {
    pub(super) fn update(&mut self, when: Value, target: Global, place: [Value; 2], value: Value) {
        let (calls, ty) = (self.kernel.calls(), self.function[value].ty);
        let when = self.operand(when, calls);
        if let (Global::Total(id), Some(component)) = (target, self.function.constant(place[0]))
            && let Some(number) =
                self.kernel.partials.iter().position(|&own| own == Partial { id, component })
        {
            let value = self.operand(value, calls);
            let line = partials::gather(self.kernel, number, &when, &value);
            return self.line(line);
        }
        let [component, row, value] = [place[0], place[1], value].map(|operand| self.lane(operand));
        let (at, bits) = ([&*component, &row], Calls::SCALAR.to_bits(ty, &value));
        let change = match target {
            Global::Total(id) => totals::add(self.kernel, id, at, &value),
            Global::Empty(id) => totals::empty(self.kernel, id, &component),
            Global::Setting(number) => format!("{} = {bits}", totals::setting(self.kernel, number, at)),
            Global::Entry => format!("values[2 * {component}] = {value}"),
            Global::Hoisted(number) => {
                let offset = self.kernel.config.control.hoisted_offset(number);
                format!(
                    "*({} *)({} + {offset}) = {bits}",
                    ty.unsigned(),
                    self.kernel.argument(Argument::Control)
                )
            }
        };
        let guard = partials::unless_partial_pass(self.kernel)
            .map_or_else(String::new, |test| format!("if ({test}) "));
        self.line(format!(
            "{guard}{} ({when}) {change};",
            if calls.is_vector() { "MK_EACH_LANE" } else { "if" }
        ));
    }
}
