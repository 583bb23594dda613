//! Finds what a name or path stands for, through modules and `use`.

use rustc_hash::FxHashSet;

use super::*;
use crate::diagnostic::{Diagnostic, Result, bail, error, outside, suggest};
use crate::parse::name;
use crate::ty::Prim;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Res {
    Module(ModuleId),
    /// As a value, the constructor of a tuple or unit struct.
    Adt(AdtId),
    Variant(AdtId, usize),
    Alias(AliasId),
    Trait(TraitId),
    Fn(FnId),
    Prim(Prim),
}

/// The state of one name lookup. Globs may import each other, so its nested lookups are cached.
#[derive(Default)]
struct Trail {
    /// A lookup that is still in progress is recorded as having found nothing.
    answers: FxHashMap<Query, Result<Found>>,
    /// Lookups that found nothing, perhaps only because they reached one that was in progress.
    not_found: Vec<Query>,
    depth: usize,
}

type Query = (ModuleId, Namespace, String);
type Found = Option<(Res, Visibility)>;

/// Names of `std` that users often try, and what to use instead.
const MISSING: [(&[&str], &str, &str); 7] = [
    (&["Drop"], "destructors", "call a method where the value's use ends"),
    (&["String", "str", "char"], "strings and characters", "use numbers or an enum"),
    (
        &[
            "Box",
            "Rc",
            "Arc",
            "HashMap",
            "BTreeMap",
            "VecDeque",
            "HashSet",
            "BTreeSet",
            "BinaryHeap",
            "collections",
            "rc",
        ],
        "heap types",
        "use an array of fixed length, or a table in the parameters",
    ),
    (&["i128", "u128", "f16", "f128"], "numbers of other widths", "use a type of 8 to 64 bits"),
    (
        &["LazyLock", "OnceLock", "sync"],
        "locks and lazy values",
        "fill a `const` with a `const fn`, or a table in `default` or `derive`",
    ),
    (&["RefCell", "cell"], "cells", "pass `&mut`, or let a closure capture a `mut` variable"),
    (
        &["fs", "io", "env", "thread", "time"],
        "files, threads and clocks",
        "pass data in with `--set` or `--load`",
    ),
];

impl Items<'_> {
    /// Resolves the start of a path, up to its end or to the first type or trait. Returns how many segments that took.
    pub fn resolve(&self, from: ModuleId, path: &[&syn::Ident], space: Namespace) -> Result<(Res, usize)> {
        self.resolve_with(from, path, space, &mut Trail::default())
    }

    /// What a lone name means, if anything.
    pub fn lookup(&self, from: ModuleId, space: Namespace, name: &str) -> Result<Option<Res>> {
        self.lexical(from, space, name, &mut Trail::default())
    }

    fn resolve_with(
        &self,
        from: ModuleId,
        path: &[&syn::Ident],
        space: Namespace,
        trail: &mut Trail,
    ) -> Result<(Res, usize)> {
        let space_at = |position: usize| if position + 1 == path.len() { space } else { Namespace::Type };
        let mut res = match name(path[0]).as_str() {
            "crate" => Res::Module(ROOT),
            "self" if path.len() > 1 || space == Namespace::Type => Res::Module(self.named_module(from)),
            "super" => Res::Module(self.parent(from, path[0])?),
            first => self
                .lexical(from, space_at(0), first, trail)?
                .ok_or_else(|| self.unknown(from, path[0], space_at(0), true))?,
        };
        for (position, &ident) in path.iter().enumerate().skip(1) {
            let Res::Module(module) = res else { return Ok((res, position)) };
            res = match self.member(module, space_at(position), &name(ident), trail)? {
                _ if ident == "super" => Res::Module(self.parent(module, ident)?),
                Some((res, visibility)) if self.can_see(from, visibility) => res,
                Some(_) => {
                    bail!(ident.span(), "`{ident}` is private", "mark it `pub` in its module");
                }
                // `std::f32::MAX`, and `f32::MAX` after `use std::f32`, mean the type's own constant.
                None => match Prim::named(&self.modules[module].name).filter(|_| self.is_library(module)) {
                    Some(prim) => return Ok((Res::Prim(prim), position)),
                    None => return Err(self.unknown(module, ident, space_at(position), false)),
                },
            };
        }
        Ok((res, path.len()))
    }

    pub(super) fn parent(&self, module: ModuleId, keyword: &syn::Ident) -> Result<ModuleId> {
        let parent = self.modules[self.named_module(module)].parent.map(|parent| self.named_module(parent));
        parent.ok_or_else(|| {
            error(
                keyword.span(),
                "there are too many leading `super` keywords",
                "the model's first file is its root",
            )
        })
    }

    /// The modules whose names can be used without a path in `from`.
    fn scopes(&self, from: ModuleId) -> Vec<ModuleId> {
        let blocks = self.ancestors(from).take_while(|&module| self.modules[module].is_block);
        let mut scopes: Vec<ModuleId> = blocks.chain([self.named_module(from)]).collect();
        if let Some(&(Res::Module(prelude), _)) =
            self.modules[LIBRARY].names.get(&(Namespace::Type, "prelude".to_owned()))
        {
            scopes.push(prelude);
        }
        scopes
    }

    fn lexical(
        &self,
        from: ModuleId,
        space: Namespace,
        name: &str,
        trail: &mut Trail,
    ) -> Result<Option<Res>> {
        if let Some((res, _)) =
            self.modules[LIBRARY].names.get(&(space, name.to_owned())).filter(|_| self.is_library(from))
        {
            return Ok(Some(*res));
        }
        for scope in self.scopes(from) {
            if let Some((res, _)) = self.member(scope, space, name, trail)? {
                return Ok(Some(res));
            }
        }
        Ok(Prim::named(name).filter(|_| space == Namespace::Type).map(Res::Prim))
    }

    /// A name that `module` defines or imports.
    pub fn defines(&self, module: ModuleId, space: Namespace, name: &str) -> Result<Option<Res>> {
        Ok(self.member(module, space, name, &mut Trail::default())?.map(|found| found.0))
    }

    fn member(&self, module: ModuleId, space: Namespace, name: &str, trail: &mut Trail) -> Result<Found> {
        let query = (module, space, name.to_owned());
        let own = self.modules[module].names.get(&(space, query.2.clone()));
        if own.is_some() || trail.depth > crate::limits::DEFINITION_DEPTH {
            return Ok(own.copied());
        }
        if let Some(answer) = trail.answers.get(&query) {
            return answer.clone();
        }
        let earlier = trail.not_found.len();
        trail.answers.insert(query.clone(), Ok(None));
        trail.depth += 1;
        let imported = self.imported(module, space, name, trail);
        trail.depth -= 1;
        if let Ok(None) = imported {
            trail.not_found.push(query);
        } else {
            for stale in trail.not_found.drain(earlier..) {
                trail.answers.remove(&stale);
            }
            trail.answers.insert(query, imported.clone());
        }
        imported
    }

    fn imported(&self, module: ModuleId, space: Namespace, name: &str, trail: &mut Trail) -> Result<Found> {
        let imports = &self.modules[module].imports;
        for import in imports.iter().filter(|import| import.name.as_deref() == Some(name)) {
            if let Ok(res) = self.import_target(module, import, space, trail) {
                return Ok(Some((res, import.visibility)));
            }
        }
        let mut found: Found = None;
        // A glob cannot supply the first name of its own path, nor a crate name that starts another import.
        let is_crate = space == Namespace::Type && matches!(name, "std" | "core" | "manykind");
        for import in imports.iter().filter(|import| import.name.is_none() && !is_crate) {
            let res = match self.import_target(module, import, Namespace::Type, trail) {
                Ok(Res::Module(source)) => self
                    .member(source, space, name, trail)?
                    .filter(|found| self.can_see(module, found.1))
                    .map(|found| found.0),
                Ok(Res::Adt(adt)) => self.variant_named(adt, name).map(|variant| Res::Variant(adt, variant)),
                _ => None,
            };
            match (res, found) {
                (Some(res), Some((earlier, _))) if res != earlier => {
                    let help = "two globs import it: name the one you mean in a `use` of its own";
                    bail!(import.span, "`{name}` is ambiguous", help);
                }
                (Some(res), None) => found = Some((res, import.visibility)),
                _ => {}
            }
        }
        Ok(found)
    }

    fn import_target(
        &self,
        module: ModuleId,
        import: &Import,
        space: Namespace,
        trail: &mut Trail,
    ) -> Result<Res> {
        let path: Vec<&syn::Ident> = import.path.iter().collect();
        let unresolved = || {
            error(import.span, "unresolved import", "`use` takes a path to a module's item, or to a variant")
        };
        if path.is_empty() {
            return Err(unresolved());
        }
        match self.resolve_with(module, &path, space, trail)? {
            (res, used) if used == path.len() => Ok(res),
            (Res::Adt(adt), used) if used + 1 == path.len() => self
                .variant_named(adt, &name(path[used]))
                .map(|variant| Res::Variant(adt, variant))
                .ok_or_else(unresolved),
            _ => Err(unresolved()),
        }
    }

    pub fn variant_named(&self, adt: AdtId, name: &str) -> Option<usize> {
        self.adts[adt]
            .variants
            .iter()
            .position(|variant| variant.name == name)
            .filter(|_| self.adts[adt].is_enum)
    }

    /// Checks that every `use` of a module finds something, and clashes with nothing.
    /// The names of those that fail are added to `refused`.
    pub(super) fn check_imports(&self, module: ModuleId, errors: &mut Errors, refused: &mut Vec<String>) {
        let mut taken = FxHashSet::default();
        for import in &self.modules[module].imports {
            if errors.attempt(|| self.check_import(module, import, &mut taken)).is_none() {
                refused.push(import.name.clone().unwrap_or_else(|| super::coherence::ANY_NAME.to_owned()));
            }
        }
    }

    fn check_import<'i>(
        &self,
        module: ModuleId,
        import: &'i Import,
        taken: &mut FxHashSet<(Namespace, &'i str)>,
    ) -> Result<()> {
        let spaces = [Namespace::Type, Namespace::Value];
        let [as_type, as_value] =
            spaces.map(|space| self.import_target(module, import, space, &mut Trail::default()));
        let found = [as_type.is_ok(), as_value.is_ok()];
        let Some(name) = &import.name else {
            match as_type? {
                Res::Module(_) => return Ok(()),
                Res::Adt(adt) if self.adts[adt].is_enum => return Ok(()),
                _ => {
                    bail!(import.span, "unresolved import", "`*` takes a module or an enum");
                }
            }
        };
        as_type
            .or_else(|cause| {
                as_value.map_err(|other| if other.message.contains("private") { other } else { cause })
            })
            .map_err(|mut cause| {
                if cause.message.starts_with("cannot find") {
                    cause.message =
                        format!("unresolved import: {}", cause.message.replace("type or module ", ""));
                }
                cause
            })?;
        let reaches = |(space, found): (Namespace, bool)| found && self.can_export(module, import, space);
        if !spaces.into_iter().zip(found).any(reaches) {
            let message = format!("`{name}` is private, and cannot be re-exported");
            bail!(import.span, message, "mark it `pub` where it is defined");
        }
        for (space, _) in spaces.into_iter().zip(found).filter(|&(_, found)| found && name != "_") {
            if taken.contains(&(space, name))
                || self.modules[module].names.contains_key(&(space, name.clone()))
            {
                bail!(import.span, "the name `{name}` is defined multiple times", "rename it with `as`");
            }
            taken.insert((space, name));
        }
        Ok(())
    }

    /// Whether what a `use` names is visible wherever the `use` itself is.
    fn can_export(&self, module: ModuleId, import: &Import, space: Namespace) -> bool {
        let path: Vec<&syn::Ident> = import.path.iter().collect();
        let [home @ .., last] = &path[..] else { return true };
        let home = if home.is_empty() {
            Ok((Res::Module(module), 0))
        } else {
            self.resolve(module, home, Namespace::Type)
        };
        let Ok((Res::Module(home), _)) = home else { return true };
        match self.member(home, space, &name(last), &mut Trail::default()) {
            Ok(Some((_, limit @ Some(_)))) => {
                import.visibility.is_some_and(|within| self.can_see(within, limit))
            }
            _ => true,
        }
    }

    /// Whether the methods of a trait can be called in `from`.
    pub fn trait_in_scope(&self, from: ModuleId, id: TraitId) -> bool {
        if self.is_library(from) {
            return self.is_library(self.traits[id].module);
        }
        let wanted = Res::Trait(id);
        self.scopes(from).into_iter().any(|scope| {
            let imports_it = |import: &Import| {
                import.name.is_some()
                    && self
                        .import_target(scope, import, Namespace::Type, &mut Trail::default())
                        .is_ok_and(|res| res == wanted)
            };
            self.defines(scope, Namespace::Type, &self.traits[id].name).is_ok_and(|res| res == Some(wanted))
                || self.modules[scope].imports.iter().any(imports_it)
        })
    }

    pub fn names_in_scope(&self, from: ModuleId, space: Namespace) -> Vec<&str> {
        self.scopes(from).into_iter().flat_map(|scope| self.names_in(scope, space)).collect()
    }

    fn names_in(&self, module: ModuleId, space: Namespace) -> impl Iterator<Item = &str> {
        let own =
            self.modules[module].names.keys().filter(move |key| key.0 == space).map(|key| key.1.as_str());
        own.chain(self.modules[module].imports.iter().filter_map(|import| import.name.as_deref()))
    }

    fn is_float_constant(&self, name: &str) -> bool {
        let is_home = |module| self.is_library(module) && self.modules[module].name == "single_constants";
        self.fns.iter().any(|constant| constant.name == name && is_home(constant.module))
    }

    pub fn unknown(
        &self,
        module: ModuleId,
        ident: &syn::Ident,
        space: Namespace,
        lexical: bool,
    ) -> Box<Diagnostic> {
        let name = name(ident);
        // A name in lower case means one of `std`'s modules only in a path through it.
        let is_of_std = name.starts_with(char::is_uppercase)
            || self.is_library(module)
            || space == Namespace::Type
                && lexical
                && ["str", "char", "i128", "u128", "f16", "f128"].contains(&&*name);
        if let Some((_, what, help)) = MISSING.iter().find(|row| is_of_std && row.0.contains(&name.as_str()))
        {
            return outside(ident.span(), &format!("{what}, such as `{name}`,"), *help);
        }
        let what = if space == Namespace::Type { "type or module" } else { "value" };
        if !lexical {
            let otherwise = if self.is_library(module) {
                "docs/language.md lists what a model can use of `std`"
            } else {
                "define it there"
            };
            let message = format!("cannot find {what} `{name}` in `{}`", self.modules[module].name);
            return error(ident.span(), message, suggest(&name, self.names_in(module, space), otherwise));
        }
        let help = match name.as_str() {
            "Place" | "Site" | "Edge" | "Max" | "Min" | "Bins" | "Flow" => "add `use manykind::prelude::*;`".to_owned(),
            "rand" | "fastrand" | "random" | "thread_rng" => {
                "a model uses no other crate: `at.uniform::<f32>()` gives a number in [0, 1), and `at.normal()` a normal one".to_owned()
            }
            _ if space == Namespace::Value && self.is_float_constant(&name) => {
                format!("write `std::f32::consts::{name}`, or the same with `f64`")
            }
            _ => suggest(
                &name,
                self.names_in_scope(module, space),
                "define it, or bring it into scope with `use`",
            ),
        };
        error(ident.span(), format!("cannot find {what} `{name}` in this scope"), help)
    }
}
