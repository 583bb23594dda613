//! References held in a variable: to a fixed place, chosen at run time, or returned by a function.

use super::Generator;
use super::scope::{Holder, Place};
use super::types::{Step, Type};

impl Generator {
    /// Takes a reference, and uses it over a few statements.
    pub(super) fn borrow(&mut self) -> Option<()> {
        let holder = self.dice.pick(&[Holder::Shared, Holder::Unique, Holder::Unique]);
        let place = self.holdable(holder, |_| true)?;
        self.scope(|g| {
            let (reference, ty) = g.reference_into(&place, holder);
            let root = g.frame.variables.len();
            let name = g.bind(&ty, holder);
            g.line(format!("let {name} = {reference};"));
            g.frame.depth += 1;
            g.statements(g.dice.below(2));
            g.frame.depth -= 1;
            if holder == Holder::Unique {
                g.assign(&Place { text: format!("*{name}"), ty, root });
            }
        });
        Some(())
    }

    /// A reference that borrows `place`, and the type that it points to.
    fn reference_into(&mut self, place: &Place, holder: Holder) -> (String, Type) {
        let prefix = holder.prefix();
        let direct = format!("{prefix}{}", place.text);
        let condition = self.condition();
        self.lend(place, holder);
        if !place.ty.children().is_empty()
            && self.dice.percent(70)
            && let Some((function, ty)) = self.selector(&place.ty, holder)
        {
            return (format!("{function}({condition}, {direct})"), ty);
        }
        let Some(other) = self.holdable(holder, |ty| *ty == place.ty) else {
            return (direct, place.ty.clone());
        };
        self.lend(&other, holder);
        (format!("if {condition} {{ {direct} }} else {{ {prefix}{} }}", other.text), place.ty.clone())
    }

    /// Writes a function that returns a reference to one of two parts of its argument.
    fn selector(&mut self, whole: &Type, holder: Holder) -> Option<(String, Type)> {
        let parts = whole.parts().split_off(1);
        let (first, ty) = self.dice.any(&parts)?;
        let (second, _) = self.dice.any(parts.iter().filter(|(_, other)| other == ty))?;
        let spell = |step: &Step| match step {
            Step::Field(name) => format!(".{name}"),
            Step::Index(length) => format!("[{}]", self.dice.below(*length)),
        };
        let [first, second] = [first, second].map(|steps| steps.iter().map(spell).collect::<String>());
        let (name, prefix) = (self.fresh("part"), holder.prefix());
        self.need(format!(
            "fn {name}(first: bool, of: {prefix}{whole}) -> {prefix}{ty} \
             {{ if first {{ return {prefix}of{first}; }} {prefix}of{second} }}"
        ));
        Some((name, ty.clone()))
    }
}
