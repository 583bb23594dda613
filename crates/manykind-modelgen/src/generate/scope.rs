//! What the function being written can read and write, and the places inside those variables.

use super::Generator;
use super::features::Feature;
use super::text::operand;
use super::totals::Reach;
use super::types::{Scalar, Step, Type};

/// Whether a name is a value, a `&` or a `&mut`.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Value,
    Shared,
    Unique,
}

impl Holder {
    /// The text that goes before a type or a place: nothing, `&` or `&mut`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Shared => "&",
            Self::Unique => "&mut ",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Unusable, because something else has borrowed it mutably.
    Hidden,
    /// Readable, but it cannot be borrowed for longer than a statement.
    Temporary,
    Read,
    Write,
    /// A number that other values are mixed into. It is never overwritten or borrowed.
    Sink,
}

#[derive(Clone)]
pub struct Variable {
    /// A name, or a template such as `at.near($offset)`.
    pub text: String,
    pub ty: Type,
    pub holder: Holder,
    pub access: Access,
    /// Whether it holds a result that nothing has read yet.
    pub unread: bool,
    /// Whether it has been assigned to in this step, so that overwriting it would lose a result.
    pub written: bool,
    /// How likely it is to be read, against other variables.
    pub weight: usize,
}

impl Variable {
    /// A local that has just been given a value.
    pub fn local(text: impl Into<String>, ty: Type, holder: Holder) -> Self {
        let access = if holder == Holder::Unique { Access::Write } else { Access::Read };
        Self { text: text.into(), ty, holder, access, unread: true, written: false, weight: 4 }
    }

    /// A variable that the model need not use: a field, a parameter or a neighbour.
    pub fn given(text: impl Into<String>, ty: impl Into<Type>, access: Access, weight: usize) -> Self {
        Self { access, unread: false, weight, ..Self::local(text, ty.into(), Holder::Value) }
    }

    pub fn is_visible(&self) -> bool {
        self.access != Access::Hidden
    }
}

/// A variable or a part of one.
pub struct Place {
    pub text: String,
    pub ty: Type,
    /// The variable's position in the frame.
    pub root: usize,
}

/// The target of a `return` or `break`: the type of its value, and the loop's label if it has one.
#[derive(Clone)]
pub struct Exit {
    pub label: Option<String>,
    pub value: Option<Type>,
}

#[derive(Default)]
pub struct Frame {
    pub variables: Vec<Variable>,
    /// `None` where an early return is not allowed.
    pub exit: Option<Exit>,
    pub loops: Vec<Exit>,
    pub has_site: bool,
    pub has_parameters: bool,
    pub totals: Reach,
    /// Whether `at` is a `Place` or a `Site`.
    pub can_draw: bool,
    /// The variable to avoid next, since `x - x` and `x < x` test little.
    pub last_read: Option<usize>,
    /// Whether what is being written only feeds a comparison.
    pub in_test: bool,
    /// How many blocks are open.
    pub depth: usize,
    /// How many indices and offsets are being computed, one inside the other.
    pub indirection: usize,
    /// Roughly the scalar operations so far, with calls inlined and loops unrolled.
    pub cost: usize,
    /// Past this cost, only simple code is generated.
    pub budget: usize,
}

impl Generator {
    pub(super) fn begin_function(&mut self, budget: usize, exit: Option<Exit>) {
        self.frame = Frame { variables: self.constants.clone(), exit, budget, ..Frame::default() };
    }

    pub(super) fn spend(&mut self, operations: usize) {
        const TYPICAL_TRIPS: usize = 3;
        self.frame.cost += operations * TYPICAL_TRIPS.pow(self.frame.loops.len() as u32);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.frame.cost >= self.frame.budget
    }

    pub(super) fn declare(&mut self, variable: Variable) {
        self.frame.variables.push(variable);
    }

    /// Declares a local under a new name, and returns the name.
    pub(super) fn bind(&mut self, ty: &Type, holder: Holder) -> String {
        let name = self.fresh("v");
        self.declare(Variable::local(&name, ty.clone(), holder));
        name
    }

    /// Runs `write`, and then ends the variables and borrows that it began.
    pub(super) fn enclosed<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let before: Vec<_> = self.frame.variables.iter().map(|variable| variable.access).collect();
        let result = write(self);
        self.frame.variables.truncate(before.len());
        for (variable, access) in self.frame.variables.iter_mut().zip(before) {
            variable.access = access;
        }
        result
    }

    /// A place of a wanted type to read from. Unread results come first.
    pub(super) fn readable(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let place = self.place(|access| access != Access::Hidden, wanted)?;
        let variable = &mut self.frame.variables[place.root];
        // A value still counts as unread if it only feeds an index or a comparison, or if only a part is read.
        variable.unread &= self.frame.indirection > 0
            || self.frame.in_test
            || variable.ty != place.ty
            || self.dice.percent(25);
        self.frame.last_read = Some(place.root);
        Some(place)
    }

    /// A place of a wanted type that can be borrowed as `holder` says. `Unique` also finds one to assign to.
    pub(super) fn holdable(&mut self, holder: Holder, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        match holder {
            Holder::Value => self.readable(wanted),
            Holder::Shared => self.place(|access| matches!(access, Access::Read | Access::Write), wanted),
            Holder::Unique => self.place(|access| access == Access::Write, wanted),
        }
    }

    /// Blocks the accesses that a borrow of `place` forbids, until `enclosed` returns.
    pub(super) fn lend(&mut self, place: &Place, holder: Holder) {
        match holder {
            Holder::Value => {}
            Holder::Shared => self.frame.variables[place.root].access = Access::Read,
            Holder::Unique => {
                self.frame.variables[place.root].access = Access::Hidden;
                self.mark_written(place);
            }
        }
    }

    pub(super) fn mark_written(&mut self, place: &Place) {
        let variable = &mut self.frame.variables[place.root];
        variable.written = true;
        variable.unread = variable.holder == Holder::Value && !variable.text.contains('.');
    }

    fn place(&mut self, allowed: impl Fn(Access) -> bool, wanted: impl Fn(&Type) -> bool) -> Option<Place> {
        let mut candidates = Vec::new();
        for (root, variable) in self.frame.variables.iter().enumerate() {
            let is_too_indirect = self.frame.indirection > 1 && variable.text.contains('$');
            if allowed(variable.access) && !is_too_indirect {
                let part = self.dice.any(variable.ty.parts().into_iter().filter(|(_, ty)| wanted(ty)));
                let weight = match variable.unread {
                    _ if self.frame.last_read == Some(root) => 1,
                    true => variable.weight * 12,
                    false => variable.weight * 4,
                };
                candidates.extend(part.map(|part| (weight, (root, part))));
            }
        }
        let (root, (steps, ty)) = self.dice.weighted(candidates)?;
        Some(Place { text: self.path(root, &steps), ty, root })
    }

    /// The text of the part of a variable that `steps` lead to.
    pub(super) fn path(&mut self, root: usize, steps: &[Step]) -> String {
        let Variable { text, holder, .. } = self.frame.variables[root].clone();
        let base = self.indirectly(|g| g.expand(&text, Scalar::Usize, 0));
        if steps.is_empty() && holder != Holder::Value {
            return format!("*{base}");
        }
        steps.iter().fold(base, |base, step| self.step(&base, step))
    }

    pub(super) fn step(&mut self, base: &str, step: &Step) -> String {
        match step {
            Step::Field(name) => format!("{base}.{name}"),
            Step::Index(length)
                if self.frame.indirection == 0 && self.sometimes(Feature::RunTimeIndices, 55) =>
            {
                self.spend(*length);
                let index = self.indirectly(|g| g.varying(Scalar::Usize));
                format!("{base}[{} % {length}]", operand(&index))
            }
            Step::Index(length) => format!("{base}[{}]", self.dice.below(*length)),
        }
    }

    fn indirectly(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        self.frame.indirection += 1;
        let text = write(self);
        self.frame.indirection -= 1;
        text
    }
}
