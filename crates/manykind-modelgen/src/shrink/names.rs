//! Spots, without the cost of a trial, a cut that removes a definition that is still in use.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Ident, Item};

/// The names that a file defines and uses, without regard to scope.
#[derive(Default)]
pub struct Names {
    defined: HashSet<Ident>,
    used: HashSet<Ident>,
}

impl Names {
    pub fn of(file: &syn::File) -> Self {
        let mut names = Self::default();
        names.visit_file(file);
        names
    }

    /// Whether this file uses a name that `earlier` defined and it does not.
    pub fn misses_one_of(&self, earlier: &Self) -> bool {
        earlier.defined.difference(&self.defined).any(|name| self.used.contains(name))
    }
}

impl Visit<'_> for Names {
    fn visit_item(&mut self, item: &Item) {
        self.defined.extend(match item {
            Item::Const(item) => Some(item.ident.clone()),
            Item::Enum(item) => Some(item.ident.clone()),
            Item::Mod(item) => Some(item.ident.clone()),
            Item::Struct(item) => Some(item.ident.clone()),
            Item::Trait(item) => Some(item.ident.clone()),
            Item::Type(item) => Some(item.ident.clone()),
            _ => None,
        });
        visit::visit_item(self, item);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.defined.insert(signature.ident.clone());
        visit::visit_signature(self, signature);
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        self.defined.insert(variant.ident.clone());
        visit::visit_variant(self, variant);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        // `syn` cannot tell `None` from a binding.
        if pattern.ident != "None" {
            self.defined.insert(pattern.ident.clone());
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
        self.used.insert(segment.ident.clone());
        visit::visit_path_segment(self, segment);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.used.insert(call.method.clone());
        visit::visit_expr_method_call(self, call);
    }
}
