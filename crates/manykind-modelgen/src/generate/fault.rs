//! Statements that stop the run in some elements, and ones that only look as if they might.
//!
//! Each is one line, and is a fault that rustc reports at that line rather than inside `std`.

use super::Generator;
use super::features::Feature;
use super::scope::Holder;
use super::text::operand;
use super::types::{Scalar, U32};

impl Generator {
    pub(super) fn fault(&mut self) -> Option<()> {
        if self.faults_due == 0 {
            return None;
        }
        let (sink, number) = self.sink()?;
        self.faults_due -= 1;
        let hash = operand(&self.digest(&sink, &number.into(), U32));
        let salt =
            if self.frame.has_site { "at.index() as u32".to_owned() } else { operand(&self.varying(U32)) };
        let rarity = self.dice.within(2..=2 + self.visits.min(400) / 12);
        let risk = self.fresh("risk");
        self.line(format!("let {risk} = (({hash} + {salt}) * 2654435761 >> 9) % {rarity};"));
        self.fault_at_zero(&risk);
        Some(())
    }

    pub(super) fn dormant_fault(&mut self) -> Option<()> {
        let (risk, odd) = (self.fresh("risk"), self.expand("$same % 64 * 2 + 1", U32, 0));
        self.line(format!("let {risk} = {odd};"));
        self.fault_at_zero(&risk);
        Some(())
    }

    /// Writes a statement that faults if, and only if, the `u32` named `risk` is zero.
    fn fault_at_zero(&mut self, risk: &str) {
        self.spend(4);
        let line = match self.dice.below(12) {
            0 => format!("assert!({risk} != 0);"),
            1 => format!("assert!({risk} > 0, \"the risk was {{}}\", {risk});"),
            2 => format!("if {risk} == 0 {{ panic!(\"out of luck\"); }}"),
            3 => format!("match {risk} {{ 0 => unreachable!(), _ => {{}} }}"),
            _ => {
                let (value, number) = self.value_unless_zero(risk);
                // A fault counts even if its result is never used.
                let name = if self.dice.percent(25) {
                    "_".to_owned()
                } else {
                    self.bind(&number.into(), Holder::Value)
                };
                format!("let {name} = {value};")
            }
        };
        self.line(line);
    }

    fn value_unless_zero(&mut self, risk: &str) -> (String, Scalar) {
        let integer = self.any_integer();
        let index = format!(
            "if {risk} == 0 {{ {} }} else {{ 0 }}",
            self.dice.pick(&["9999", "1 << 32", "usize::MAX"])
        );
        let has_table = self.frame.has_parameters && !self.roles.tables.is_empty();
        let template = match self.dice.below(8) {
            0 => format!("$x / {risk}.min(9) as $T"),
            1 => format!("$x % {risk}.min(9) as $T"),
            2 if integer.is_signed() => {
                format!("$T::MIN {} ({risk}.min(1) as $T * 4 - 1)", self.dice.pick(&["/", "%"]))
            }
            3 if self.has(Feature::Options) => {
                format!(
                    "{risk}.checked_sub(1).{} as $T",
                    self.dice.pick(&["unwrap()", "expect(\"some risk\")"])
                )
            }
            4 | 5 if has_table => format!("{{ let row = p.table0[{index}]; $x }}"),
            4..7 if self.frame.has_site && self.roles.shared.is_some() => {
                format!("at.element({index}).a as $T")
            }
            _ if self.dice.percent(50) => format!("[$x, $y][{index}]"),
            _ => format!("[$x, $y, $y][3 - {risk}.min(3) as usize]"),
        };
        (self.expand(&template, integer, 0), integer)
    }
}
