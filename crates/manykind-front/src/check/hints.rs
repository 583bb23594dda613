//! Hints for mistakes that come from the habits of other languages, or from Rust that models cannot use.

use super::Checker;
use super::infer::Class;
use crate::diagnostic::Diagnostic;
use crate::items::Owner;
use crate::ty::Ty;

pub(super) const POWERS: &str = "for a power, write `x.powi(2)` or `x.powf(0.5)`";

pub(super) fn with_help(mut diagnostic: Box<Diagnostic>, help: Option<impl Into<String>>) -> Box<Diagnostic> {
    if let Some(help) = help {
        diagnostic.help = help.into();
    }
    diagnostic
}

impl Checker<'_, '_> {
    /// For a method or variant that `own` lacks.
    pub(super) fn missing_member_help(&self, own: &Ty, name: &str) -> Option<&'static str> {
        let library_type = self.cx.items.library_type_name(own);
        match (library_type, name) {
            (Some("Site"), "label") => Some("only `init` sees the map: store `at.label()` in a field there"),
            (Some("Place"), "step" | "near" | "near_kind" | "inside" | "element") => {
                Some("only a phase's `Site` has it: `init` runs before there are steps or neighbours")
            }
            (Some("Sum" | "Max" | "Min"), _) => Some(
                "a phase calls `add`; a control function calls `take`, and can keep the value in a parameter",
            ),
            (Some("Edge"), _) => {
                Some("`Edge::Wrap` is periodic, and `Edge::Clamp` gives the nearest element")
            }
            (Some("Range" | "RangeInclusive"), _)
                if self.infer.number_class(&own.args[0]) == Some(Class::Float) =>
            {
                Some("a range of floats is no iterator: count with integers, and convert with `as`")
            }
            (_, "pow") if self.infer.number_class(own) == Some(Class::Float) => Some(POWERS),
            (_, "sum" | "fold" | "map" | "zip" | "filter" | "any" | "all" | "enumerate")
                if self.cx.items.is_sequence(own) =>
            {
                Some("it is a method of iterators: call `.iter()` first")
            }
            _ => None,
        }
    }

    /// For a call of an unknown function, such as `exp(x)`.
    pub(super) fn missing_function_help(&self, name: &str) -> Option<String> {
        let items = &self.cx.items;
        let is_built_in_method = |&id: &usize| {
            let function = &items.fns[id];
            items.is_library(function.module)
                && function.is_method()
                && function.visibility.is_none()
                && matches!(function.owner, Owner::Impl(_))
        };
        match name {
            "pow" => Some(POWERS.to_owned()),
            "log" => Some("the natural logarithm is a method: write `x.ln()`".to_owned()),
            "random" => None,
            _ if items.associated.get(name)?.iter().any(is_built_in_method) => {
                Some(format!("it is a method: write `x.{name}(..)`"))
            }
            _ => None,
        }
    }

    /// For `place = value`, where the types differ.
    pub(super) fn assignment_help(&self, syntax: &syn::Expr, place: &Ty, value: &Ty) -> Option<String> {
        let place = syn::spanned::Spanned::span(syntax)
            .source_text()
            .filter(|_| self.infer.shallow(place).is_ref() && !self.infer.shallow(value).is_ref())?;
        Some(format!("to change what it refers to, write `*{place} = ..`"))
    }
}
