//! Finds a model's phases, control functions, `init` and `derive` from their signatures. The types themselves are left to rustc.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use syn::{FnArg, Ident, Item, ItemFn, ReturnType, Type, Visibility, visit::Visit};

#[derive(Default)]
pub struct Roles {
    pub init: Option<Init>,
    pub parts: Vec<Part>,
    pub has_derive: bool,
    pub has_shape: bool,
    pub has_edges: bool,
}

pub struct Init {
    pub takes_parameters: bool,
    pub gives_shared: bool,
}

/// A phase or a control function.
pub struct Part {
    pub name: Ident,
    pub is_control: bool,
    /// Apart from a phase's kind.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Shared,
    Site,
    Parameters,
    Totals,
}

impl Roles {
    pub fn find(file: &syn::File) -> Result<Self> {
        let mut aliases = Aliases::default();
        aliases.visit_file(file);
        let shared = aliases.shared_types(file);
        let mut roles = Self::default();
        for item in &file.items {
            match item {
                Item::Const(constant) if matches!(constant.vis, Visibility::Public(_)) => {
                    roles.has_shape |= constant.ident == "SHAPE";
                    roles.has_edges |= constant.ident == "EDGES";
                }
                Item::Fn(function) if matches!(function.vis, Visibility::Public(_)) => {
                    if function.sig.ident == "init" {
                        roles.init = Some(aliases.init(function));
                    } else if function.sig.ident == "derive" && function.sig.inputs.len() == 1 {
                        roles.has_derive = true;
                    } else if !aliases.is_helper(function) {
                        roles.parts.push(aliases.part(file, function, &shared)?);
                    }
                }
                _ => {}
            }
        }
        ensure!(roles.parts.iter().any(|part| !part.is_control), "the model has no phase");
        Ok(roles)
    }

    pub fn any_takes(&self, argument: Argument) -> bool {
        self.parts.iter().any(|part| part.arguments.contains(&argument))
    }
}

/// What `type` and `use .. as` make a name stand for. Modules are not told apart: a wrong guess cannot
/// change a result, as rustc then refuses the call.
#[derive(Default)]
struct Aliases {
    targets: HashMap<Ident, Type>,
    /// The model's own types, each with the types of its fields unless it is an enum.
    declared: HashMap<Ident, Option<Vec<Type>>>,
}

impl Visit<'_> for Aliases {
    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.declared.insert(item.ident.clone(), None);
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        let fields = item.fields.iter().map(|field| field.ty.clone()).collect();
        self.declared.entry(item.ident.clone()).or_insert(Some(fields));
    }

    fn visit_item_type(&mut self, alias: &syn::ItemType) {
        self.targets.insert(alias.ident.clone(), (*alias.ty).clone());
    }

    fn visit_use_rename(&mut self, rename: &syn::UseRename) {
        let original = &rename.ident;
        self.targets.insert(rename.rename.clone(), syn::parse_quote!(#original));
    }

    fn visit_block(&mut self, _: &syn::Block) {}
}

impl Aliases {
    fn init(&self, function: &ItemFn) -> Init {
        let gives_shared = match &function.sig.output {
            ReturnType::Type(_, output) => matches!(self.resolve(output), Type::Tuple(_)),
            ReturnType::Default => false,
        };
        Init { takes_parameters: function.sig.inputs.len() > 1, gives_shared }
    }

    /// The names of the types that a `Site`, a second `&mut` argument or the result of `init` shows to be the shared fields.
    fn shared_types(&self, file: &syn::File) -> Vec<Option<Ident>> {
        let mut shared = Vec::new();
        for item in &file.items {
            let Item::Fn(function @ ItemFn { vis: Visibility::Public(_), sig, .. }) = item else { continue };
            if sig.ident != "init" && self.is_helper(function) {
                continue;
            }
            if let ReturnType::Type(_, output) = &sig.output
                && let Type::Tuple(parts) = self.resolve(output)
            {
                shared.extend(parts.elems.get(1));
            }
            for reference in sig.inputs.iter().skip(1).filter_map(|argument| self.reference(argument)) {
                let target = self.resolve(&reference.elem);
                shared.extend(if reference.mutability.is_some() && !self.holds_totals(target, 0) {
                    Some(target)
                } else {
                    shared_of_site(target)
                });
            }
        }
        shared.into_iter().map(|ty| last_name(self.resolve(ty)).cloned()).collect()
    }

    fn reference<'a>(&'a self, argument: &'a FnArg) -> Option<&'a syn::TypeReference> {
        let FnArg::Typed(argument) = argument else { return None };
        if let Type::Reference(reference) = self.resolve(&argument.ty) { Some(reference) } else { None }
    }

    fn holds_totals(&self, ty: &Type, depth: usize) -> bool {
        let holds = |ty: &Type| depth < 16 && self.holds_totals(ty, depth + 1);
        match self.resolve(ty) {
            Type::Array(array) => holds(&array.elem),
            Type::Tuple(tuple) => tuple.elems.iter().any(holds),
            other => last_name(other).is_some_and(|name| match self.declared.get(name) {
                Some(fields) => fields.iter().flatten().any(holds),
                None => ["Sum", "Max", "Min", "Bins"].iter().any(|total| name == total),
            }),
        }
    }

    /// It is generic, gives a value, or starts with one.
    fn is_helper(&self, ItemFn { sig, .. }: &ItemFn) -> bool {
        let gives_value = match &sig.output {
            ReturnType::Type(_, output) => match self.resolve(output) {
                Type::Tuple(parts) => !parts.elems.is_empty(),
                other => {
                    last_name(other).is_none_or(|name| name != "Flow" || self.declared.contains_key(name))
                }
            },
            ReturnType::Default => false,
        };
        let is_generic = sig.generics.params.len() > sig.generics.lifetimes().count();
        is_generic || gives_value || sig.inputs.first().and_then(|first| self.reference(first)).is_none()
    }

    /// A phase starts with the kinds: an enum that nothing takes as a later argument.
    fn is_control(&self, file: &syn::File, function: &ItemFn) -> bool {
        let name_of = |argument| last_name(self.resolve(&self.reference(argument)?.elem));
        let first = function.sig.inputs.first().and_then(name_of);
        let is_taken_later = file.items.iter().any(|item| {
            matches!(item, Item::Fn(other @ ItemFn { vis: Visibility::Public(_), sig, .. })
                if (sig.ident == "init" || !self.is_helper(other)) && sig.inputs.iter().skip(1).any(|later| name_of(later) == first))
        });
        let is_changed = function
            .sig
            .inputs
            .first()
            .and_then(|own| self.reference(own))
            .is_some_and(|own| own.mutability.is_some());
        first.is_none_or(|name| !matches!(self.declared.get(name), Some(None)))
            || is_taken_later && is_changed
    }

    fn part(&self, file: &syn::File, function: &ItemFn, shared: &[Option<Ident>]) -> Result<Part> {
        let (name, is_control) = (function.sig.ident.clone(), self.is_control(file, function));
        let is_totals =
            |argument: &&FnArg| self.reference(argument).is_some_and(|own| self.holds_totals(&own.elem, 0));
        let others = function.sig.inputs.iter().filter(|argument| !is_totals(argument)).count();
        let is_shared =
            |name: Option<&Ident>| shared.contains(&name.cloned()) || shared.is_empty() && others > 2;
        let role = |(position, argument): (usize, &FnArg)| {
            let Some(reference) = self.reference(argument) else {
                bail!("`{name}` is not a phase: it takes an argument by value")
            };
            Ok(match last_name(self.resolve(&reference.elem)) {
                _ if is_totals(&argument) => Argument::Totals,
                _ if is_control => Argument::Parameters,
                _ if reference.mutability.is_some() => Argument::Shared,
                Some(name) if name == "Site" => Argument::Site,
                name if position == 1 && is_shared(name) => Argument::Shared,
                _ => Argument::Parameters,
            })
        };
        let arguments = function
            .sig
            .inputs
            .iter()
            .enumerate()
            .skip(usize::from(!is_control))
            .map(role)
            .collect::<Result<_>>()?;
        Ok(Part { name, is_control, arguments })
    }

    fn resolve<'a>(&'a self, ty: &'a Type) -> &'a Type {
        let expand = |ty: &&'a Type| match ty {
            Type::Paren(inner) => Some(&*inner.elem),
            _ => self.targets.get(last_name(ty)?),
        };
        // `type Site = prelude::Site<..>` leads back to itself.
        std::iter::successors(Some(ty), expand).take(64).last().unwrap_or(ty)
    }
}

fn shared_of_site(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let site = path.path.segments.last().filter(|last| last.ident == "Site")?;
    let syn::PathArguments::AngleBracketed(written) = &site.arguments else { return None };
    let mut types = written
        .args
        .iter()
        .filter_map(|argument| if let syn::GenericArgument::Type(ty) = argument { Some(ty) } else { None });
    types.nth(1)
}

fn last_name(ty: &Type) -> Option<&Ident> {
    let Type::Path(path) = ty else { return None };
    path.path.segments.last().map(|segment| &segment.ident)
}
