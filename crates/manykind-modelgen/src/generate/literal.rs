//! Scalar literals: mostly modest, sometimes at the edge of their type.

use super::Generator;
use super::expression::Typing;
use super::features::Feature;
use super::types::Scalar;

impl Generator {
    pub(super) fn literal(&self, scalar: Scalar, typing: Typing) -> String {
        if scalar == Scalar::Bool {
            return self.dice.percent(50).to_string();
        }
        let at_edge = self.sometimes(Feature::EdgeValues, 25);
        if at_edge && self.dice.percent(45) {
            return self.named_constant(scalar);
        }
        let digits = match (scalar.is_float(), at_edge) {
            (true, true) => self.edge_float(scalar).to_owned(),
            (true, false) => format!("{}.{}", self.dice.below(4), self.dice.within(1..=99)),
            (false, true) => self.edge_integer(scalar),
            (false, false) => self.dice.within(1..=self.dice.pick(&[9, 120])).to_string(),
        };
        let is_negative = (scalar.is_signed() || scalar.is_float()) && self.dice.percent(30);
        let sign = if is_negative { "-" } else { "" };
        if typing == Typing::Context && self.has(Feature::Inference) {
            format!("{sign}{digits}")
        } else {
            format!("{sign}{digits}{}{scalar}", self.dice.pick(&["", "", "_"]))
        }
    }

    fn named_constant(&self, scalar: Scalar) -> String {
        if !scalar.is_float() {
            return format!("{scalar}::{}", self.dice.pick(&["MIN", "MAX"]));
        }
        if self.dice.percent(20) {
            return format!(
                "std::{scalar}::consts::{}",
                self.dice.pick(&["PI", "E", "LN_2", "SQRT_2", "TAU"])
            );
        }
        let names = ["NAN", "NAN", "INFINITY", "NEG_INFINITY", "MAX", "MIN", "MIN_POSITIVE", "EPSILON"];
        format!("{scalar}::{}", self.dice.pick(&names))
    }

    /// Zero, ties for rounding, the ends of the integers, subnormals and near overflows.
    fn edge_float(&self, scalar: Scalar) -> &'static str {
        let either = [
            "0.0",
            "0.0",
            "0.5",
            "1.0",
            "2.5",
            "255.5",
            "2147483648.0",
            "4294967296.0",
            "9.223372036854776e18",
        ];
        let single = ["1e-45", "3e-39", "3e38", "16777217.0", "0.49999997", "1.00000005960464478"];
        let double = ["5e-324", "1e-310", "1e308", "9007199254740993.0", "0.49999999999999994", "1e-42"];
        match scalar.bits() {
            _ if self.dice.percent(50) => self.dice.pick(&either),
            32 => self.dice.pick(&single),
            _ => self.dice.pick(&double),
        }
    }

    fn edge_integer(&self, scalar: Scalar) -> String {
        let (max, bits) = (scalar.max(), u64::from(scalar.bits()));
        let power = (max >> self.dice.within(1..=scalar.bits() as usize - 1)) + 1;
        let value =
            self.dice.pick(&[0, 1, bits - 1, bits, max, max - 1, max / 2 + 1, power, self.dice.bits() & max]);
        if self.dice.percent(40) { format!("{value:#x}") } else { value.to_string() }
    }
}
