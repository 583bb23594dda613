//! `const` items and `const fn`. Overflow at compile time is an error, so these never overflow.

use super::Generator;
use super::call::{Helper, Notation, Signature};
use super::expression::Typing;
use super::features::Feature;
use super::scope::{Access, Holder, Variable};
use super::text::{commas, operand};
use super::types::{Record, Scalar, Type};

impl Generator {
    pub(super) fn write_constants(&mut self) {
        if !self.has(Feature::Constants) {
            return;
        }
        let ty = self.any_type();
        self.write_constant(&ty, &self.constant(&ty));

        let (from, to) = (self.any_number(), self.any_number());
        let cast = format!("{} as {to}", operand(&self.literal(from, Typing::Own)));
        let value = if self.dice.percent(60) { format!("{}({cast})", self.write_const_fn(to)) } else { cast };
        self.write_constant(&to.into(), &value);
    }

    fn write_constant(&mut self, ty: &Type, value: &str) {
        let name = self.fresh("C");
        self.line(format!("const {name}: {} = {value};", self.spell(ty)));
        self.constants.push(Variable::given(name, ty.clone(), Access::Temporary, 2));
    }

    fn write_const_fn(&mut self, number: Scalar) -> String {
        let (name, term) = (self.fresh("fold"), self.literal(number, Typing::Context));
        let step = if number.is_float() {
            format!("x * 0.3 + {term}")
        } else {
            format!("x.wrapping_mul({}) ^ (x >> n) ^ {term}", self.dice.pick(&[3, 5, 117]))
        };
        self.line(format!("const fn {name}(mut x: {number}) -> {number} {{"));
        self.line("let mut n = 1;");
        self.line(format!("while n < {} {{ n += 1; x = {step}; }}", self.dice.within(2..=4)));
        self.line("x");
        self.line("}");
        let signature = Signature::new(vec![(number.into(), Holder::Value)], Some(number.into()));
        self.helpers.push(Helper {
            notation: Notation::Path(name.clone()),
            signature,
            cost: 10,
            called: true,
        });
        name
    }

    /// A value made of literals alone, for a place where its type is known.
    pub(super) fn constant(&self, ty: &Type) -> String {
        let record = |path: &str, record: &Record| {
            record.spell(path, record.fields.iter().map(|ty| self.constant(ty)))
        };
        match ty {
            Type::Scalar(scalar) => self.literal(*scalar, Typing::Context),
            Type::Array(element, length) => {
                format!("[{}]", commas((0..*length).map(|_| self.constant(element))))
            }
            Type::Tuple(parts) => format!("({})", commas(parts.iter().map(|part| self.constant(part)))),
            Type::Option(_) if self.dice.percent(30) => "None".to_owned(),
            Type::Option(payload) => format!("Some({})", self.constant(payload)),
            Type::Struct(fields) => record(&fields.name, fields),
            Type::Enum(choice) => {
                let variant = &choice.variants[self.dice.below(choice.variants.len())];
                record(&choice.path(variant), variant)
            }
        }
    }
}
