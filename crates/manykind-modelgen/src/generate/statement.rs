//! Chooses statements, and writes those that neither branch nor loop.

use super::expression::Typing;
use super::features::Feature;
use super::scope::{Access, Holder, Place, Variable};
use super::text::{operand, receiver};
use super::types::{BOOL, Scalar, Type};
use super::{Generator, Rule};

/// Writes a statement, or returns `None` without having written a line.
type Statement = fn(&mut Generator) -> Option<()>;

const SIMPLE: &[Rule<Statement>] = &[
    (8, Feature::Core, Generator::let_statement),
    (10, Feature::Core, Generator::assignment),
    (5, Feature::Core, Generator::compound_assignment),
    (4, Feature::Core, Generator::accumulation),
    (2, Feature::Core, Generator::destructuring),
    (1, Feature::Core, Generator::shadowing),
    (2, Feature::Core, Generator::call_statement),
    (2, Feature::Inference, Generator::late_inference),
    (2, Feature::Options, Generator::option_update),
    (4, Feature::SideEffects, Generator::side_effect),
    (2, Feature::EarlyReturns, Generator::early_return),
    (1, Feature::GuardedFaults, Generator::dormant_fault),
    (2, Feature::Faults, Generator::fault),
    (4, Feature::Closures, Generator::closure_statement),
    (4, Feature::Slices, Generator::slice_update),
    (2, Feature::Chains, Generator::stepped_chain),
    (16, Feature::Totals, Generator::total_statement),
    (8, Feature::Draws, Generator::draw_statement),
];

const NESTING: &[Rule<Statement>] = &[
    (5, Feature::Branches, Generator::if_statement),
    (2, Feature::Branches, Generator::if_let),
    (1, Feature::Branches, Generator::deferred_let),
    (5, Feature::Matches, Generator::match_statement),
    (3, Feature::LetElse, Generator::let_else),
    (8, Feature::ForLoops, Generator::for_loop),
    (2, Feature::ForLoops, Generator::index_loop),
    (3, Feature::ForLoops, Generator::stencil_loop),
    (4, Feature::WhileLoops, Generator::while_loop),
    (3, Feature::WhileLoops, Generator::value_loop),
    (6, Feature::References, Generator::borrow),
    (6, Feature::Chains, Generator::chain_loop),
];

impl Generator {
    /// Writes `count` statements, or only one if the budget is spent. A sink must be in scope.
    pub(super) fn statements(&mut self, count: usize) {
        for written in 0..count {
            if written > 0 && self.is_spent() {
                return;
            }
            while self.try_statement().is_none() {}
        }
    }

    fn try_statement(&mut self) -> Option<()> {
        if self.dice.percent(40) && self.call_unused().is_some() {
            return Some(());
        }
        let nesting_chance = if self.is_spent() { 0 } else { [55, 30, 10, 0][self.frame.depth.min(3)] };
        let rules = if self.dice.percent(nesting_chance) { NESTING } else { SIMPLE };
        self.rule(rules)?(self)
    }

    /// The inside of a block, in a scope that `open` begins. It returns the line that opens the block.
    pub(super) fn block(&mut self, open: impl FnOnce(&mut Self) -> String) {
        let first = self.frame.variables.len();
        self.scope(|g| {
            let header = open(g);
            g.line(header);
            g.frame.depth += 1;
            g.statements(g.dice.pick(&[1, 1, 2]));
            if g.sometimes(Feature::Jumps, 45) {
                g.loop_jump(first);
            }
            g.frame.depth -= 1;
        });
    }

    pub(super) fn value(&mut self, ty: &Type, typing: Typing) -> String {
        let depth = if ty.scalar().is_some() { self.dice.pick(&[1, 2, 2, 3]) } else { 1 };
        self.expression(ty, typing, depth)
    }

    pub(super) fn bind_mutable(&mut self, name: &str, ty: &Type) {
        self.declare(Variable { access: Access::Write, ..Variable::local(name, ty.clone(), Holder::Value) });
    }

    fn let_statement(&mut self) -> Option<()> {
        self.let_mutable(&self.any_type());
        Some(())
    }

    pub(super) fn let_mutable(&mut self, ty: &Type) {
        let name = self.fresh("v");
        let line = if self.sometimes(Feature::Inference, 60) {
            format!("let mut {name} = {};", self.value(ty, Typing::Own))
        } else {
            format!("let mut {name}: {} = {};", self.spell(ty), self.value(ty, Typing::Context))
        };
        self.line(line);
        self.bind_mutable(&name, ty);
    }

    fn destructuring(&mut self) -> Option<()> {
        let ty = self.dice.any(self.universe.compounds.iter().filter(|ty| !ty.has_variants()))?.clone();
        let value = self.value(&ty, Typing::Own);
        let pattern = self.destructure(&ty, Holder::Value, false);
        self.line(format!("let {pattern} = {value};"));
        Some(())
    }

    /// The new variable has the old one's type, so the frame need not tell them apart.
    fn shadowing(&mut self) -> Option<()> {
        let place = self.holdable(Holder::Unique, |_| true)?;
        if !place.text.chars().all(char::is_alphanumeric) {
            return None;
        }
        let value = self.value(&place.ty, Typing::Own);
        self.absorb(&[(place.text.clone(), place.ty.clone())]);
        self.line(format!("let mut {} = {value};", place.text));
        self.mark_written(&place);
        Some(())
    }

    /// A variable whose type is inferred from a later statement, or defaults.
    fn late_inference(&mut self) -> Option<()> {
        let (name, number) = (self.fresh("v"), self.any_number());
        let (start, value) = (self.literal(number, Typing::Context), self.value(&number.into(), Typing::Own));
        let (start, later, ty) = match self.dice.below(4) {
            0 if self.has(Feature::Arrays) => (
                format!("[{start}; 2]"),
                format!("{name}[1] = {value};"),
                Type::Array(Type::from(number).into(), 2),
            ),
            1 if self.has(Feature::Options) => {
                let later = format!("if {} {{ {name} = Some({value}); }}", self.condition());
                ("None".to_owned(), later, Type::Option(Type::from(number).into()))
            }
            2 => {
                let fallback =
                    self.dice.pick(&["2147483647 + 9", "1 << 35", "-7 / 2", "16777216.0 + 1.0", "0.1 * 3.0"]);
                (fallback.to_owned(), format!("let mut {name} = {name} as {number};"), number.into())
            }
            _ => (start, format!("{name} += {value};"), number.into()),
        };
        self.line(format!("let mut {name} = {start};"));
        self.line(later);
        self.bind_mutable(&name, &ty);
        Some(())
    }

    pub(super) fn assignment(&mut self) -> Option<()> {
        let place = self.holdable(Holder::Unique, |_| true)?;
        self.assign(&place);
        Some(())
    }

    pub(super) fn assign(&mut self, target: &Place) {
        let Place { text: place, ty, root } = target;
        let holds_result = self.frame.variables[*root].unread || self.frame.variables[*root].written;
        if holds_result && !ty.is_number() {
            self.absorb(&[(place.clone(), ty.clone())]);
        }
        let value = self.value(ty, Typing::Context);
        self.spend(ty.weight());
        self.mark_written(target);
        match ty.number() {
            Some(number) if holds_result || self.dice.percent(25) => self.mix(place, number, &value),
            Some(float) if float.is_float() && self.dice.percent(50) => {
                let value = self.tamed(&value, float);
                self.line(format!("{place} = {value};"));
            }
            _ => self.line(format!("{place} = {value};")),
        }
    }

    fn compound_assignment(&mut self) -> Option<()> {
        let place = self.holdable(Holder::Unique, |ty| ty.scalar().is_some())?;
        let scalar = place.ty.scalar()?;
        let template = self.dice.pick::<&str>(match scalar {
            Scalar::Bool => &["^= $x", "^= $x", "|= $x", "&= $x"],
            Scalar::Float(_) => &["+= $y", "-= $y", "*= $y", "/= $y"],
            _ if self.sometimes(Feature::Shifts, 15) => &["<<= $small", ">>= $small", ">>= $int"],
            _ if self.sometimes(Feature::Division, 15) => &["/= $divisor", "%= $divisor"],
            _ => &["+= $y", "+= $y", "-= $y", "-= $y", "^= $y", "^= $y", "*= $y", "|= $y", "&= $y"],
        });
        let change = self.expand(template, scalar, 2);
        self.line(format!("{} {change};", place.text));
        self.mark_written(&place);
        Some(())
    }

    fn accumulation(&mut self) -> Option<()> {
        let ty = self.any_number().into();
        let value = self.value(&ty, Typing::Own);
        self.absorb(&[(value, ty)]);
        Some(())
    }

    fn option_update(&mut self) -> Option<()> {
        let place = self.holdable(Holder::Unique, |ty| matches!(ty, Type::Option(_)))?;
        let Type::Option(payload) = &place.ty else { return None };
        let value = self.enclosed(|g| {
            g.lend(&place, Holder::Unique);
            g.value(payload, Typing::Context)
        });
        let option = receiver(&place.text);
        let (call, ty) = match self.dice.below(4) {
            0 => (format!("{option}.take()"), &place.ty),
            1 => (format!("*{option}.get_or_insert({value})"), &**payload),
            _ => (format!("{option}.replace({value})"), &place.ty),
        };
        let name = self.bind(ty, Holder::Value);
        self.line(format!("let {name} = {call};"));
        Some(())
    }

    /// An expression that reads a place and also, later or only sometimes, assigns to it.
    fn side_effect(&mut self) -> Option<()> {
        let place = self.holdable(Holder::Unique, Type::is_number)?;
        let (target, change) = (&place.text, self.value(&place.ty, Typing::Context));
        let (value, ty) = match self.dice.below(3) {
            0 => (format!("{target} - {{ {target} += {change}; {target} }}"), place.ty.clone()),
            1 => {
                let value = format!("({target}, {{ {target} -= {change}; {target} }})");
                (value, Type::Tuple(vec![place.ty.clone(); 2]))
            }
            _ => {
                let (first, second) = (operand(&self.condition()), self.condition());
                (
                    format!("{first} {} {{ {target} += {change}; {second} }}", self.dice.pick(&["&&", "||"])),
                    BOOL,
                )
            }
        };
        let name = self.bind(&ty, Holder::Value);
        self.line(format!("let {name} = {value};"));
        self.mark_written(&place);
        Some(())
    }
}
