//! Refuses valid Rust in which a function seems meant as a phase, `init` or the like, but would not be taken as one.

use rustc_hash::FxHashSet;

use super::control::{CONTROL_HELP, is_flow};
use super::totals::holds_totals;
use super::{Agreed, PHASE_HELP, Roles};
use crate::Diagnostic;
use crate::diagnostic::{Result, bail, error};
use crate::items::{Context, FnId, Owner, ROOT};
use crate::ty::{Head, Ty};

pub fn is_generic(cx: &Context, id: FnId) -> bool {
    !cx.generic_instance(id).types.is_empty()
}

/// Whether a top-level `pub fn` is nothing like a phase or a control function: it is generic, gives a value, or starts with one.
pub fn is_helper(cx: &Context, id: FnId) -> bool {
    let is_unlike = cx.signature(&cx.generic_instance(id)).is_ok_and(|own| {
        own.result != Ty::unit() && !is_flow(cx, &own.result) || !own.params.first().is_some_and(Ty::is_ref)
    });
    is_generic(cx, id) || is_unlike && cx.items.fns[id].name != "derive"
}

/// The error for a top-level `pub fn` that has no role, and that nothing calls.
pub fn without_role(cx: &Context, id: FnId) -> Box<Diagnostic> {
    let (function, signature) = (&cx.items.fns[id], cx.signature(&cx.generic_instance(id)));
    let (name, span) = (&function.name, function.span);
    if is_generic(cx, id) {
        let message = format!("`{name}` is a top-level `pub fn`, but a phase or `init` cannot be generic");
        return error(span, message, "remove `pub` to make it a helper, or name its types");
    }
    let first = signature.iter().flat_map(|own| own.params.first()).find(|ty| ty.is_ref());
    let otherwise = match first {
        Some(ty) if cx.items.library_type_name(&ty.args[0]) == Some("Place") => {
            "name it `init`, to give each element its first value"
        }
        Some(ty) if ty.head == (Head::Ref { mutable: true }) && !cx.items.is_enum(&ty.args[0]) => {
            CONTROL_HELP
        }
        _ if signature.as_ref().is_ok_and(|own| is_flow(cx, &own.result)) => {
            &format!("a phase cannot stop the run; {CONTROL_HELP}")
        }
        _ => PHASE_HELP,
    };
    let help = format!("remove `pub` to make it a helper. Otherwise: {otherwise}");
    error(span, format!("`{name}` is a top-level `pub fn`, but neither a phase nor `init`"), help)
}

impl Roles {
    /// Needs the bodies, so it comes after they are checked.
    pub fn check_uses(&self, cx: &Context) -> Result<()> {
        let mut used = FxHashSet::default();
        for id in cx.own_functions().filter(|&id| cx.items.fns[id].has_body()) {
            for (callee, span) in &cx.generic_body(id)?.uses {
                if self.phases.iter().any(|phase| phase.id == callee.id) {
                    let help = "move its work into a private helper, and call that from both places";
                    bail!(*span, "a phase cannot be called", help);
                }
                used.insert(callee.id);
            }
        }
        if let Some(&id) =
            self.helpers.iter().find(|&&id| !used.contains(&id) && !cx.items.fns[id].may_be_unused)
        {
            return Err(without_role(cx, id));
        }
        cx.own_functions()
            .filter(|id| !used.contains(id))
            .try_for_each(|id| self.refuse_unused_role(cx, id, &used))
    }

    /// Refuses the unused function `id` if it looks like a phase or another role, since that is likely a mistake.
    fn refuse_unused_role(&self, cx: &Context, id: FnId, used: &FxHashSet<FnId>) -> Result<()> {
        let function = &cx.items.fns[id];
        let (name, is_top) =
            (function.name.as_str(), function.module == ROOT && function.owner == Owner::Module);
        let has_role = self.derive == Some(id)
            || self.defaults.contains(&Some(id))
            || self.phases.iter().chain(&self.init).any(|entry| entry.id == id)
            || self.controls.iter().any(|(entry, _)| entry.id == id);
        let is_of_trait = match function.owner {
            Owner::Module => false,
            Owner::Impl(block) => cx.items.impls[block].syntax.trait_.is_some(),
            Owner::Trait(_) => true,
        };
        if has_role || is_of_trait || is_generic(cx, id) || function.may_be_unused || name.starts_with('_') {
            return Ok(());
        }
        let signature = cx.signature(&cx.generic_instance(id))?;
        let (params, result) = (&signature.params[..], &signature.result);
        let is_a = |ty: &Ty, wanted| cx.items.library_type_name(ty) == Some(wanted);
        let part =
            |ty: &Ty, head| if ty.head == head { ty.args.first().unwrap_or(ty).clone() } else { ty.clone() };
        let takes_place = params.first().is_some_and(|ty| ty.is_ref() && is_a(&ty.args[0], "Place"));
        let takes_parameters =
            matches!((params, &self.params), ([ty], Some((own, _))) if *ty == own.clone().reference(true));

        let (keyword, role, purpose) = if function.is_constant() {
            let is_meant = self.defaults[2].is_none() || name == "EDGES";
            if !is_meant || !is_a(&part(result, Head::Array), "Edge") {
                return Ok(());
            }
            ("const", "EDGES", "set the edges")
        } else if takes_place
            && self.init.is_none()
            && (name == "init" || part(result, Head::Tuple) == self.kind_type())
        {
            ("fn", "init", "give each element its first value")
        } else if takes_parameters && self.derive.is_none() && *result == Ty::unit() {
            ("fn", "derive", "compute parameters from others, or give it `pub` to run it in each step")
        } else if function.owner == Owner::Module && self.fit_a_control(cx, params, result) {
            ("fn", name, "make it a control function")
        } else if function.owner == Owner::Module && *result == Ty::unit() && self.fit_a_phase(cx, params) {
            ("fn", name, "make it a phase")
        } else {
            return Ok(());
        };
        // An unused function is normal in a module or a type whose other functions are used.
        let is_module_used = || used.iter().any(|&other| cx.items.fns[other].module == function.module);
        let is_by_name = ["EDGES", "init", "derive"].contains(&name);
        if !is_top && !is_by_name && (function.owner != Owner::Module || is_module_used()) {
            return Ok(());
        }
        let cause = match () {
            () if !is_top => "has no effect here".to_owned(),
            () if name == role => "has no effect without plain `pub`".to_owned(),
            () => format!("has no effect, as it is not named `{role}`"),
        };
        let place = if is_top { "" } else { " at the top of the model's own file" };
        bail!(
            function.span,
            "`{name}` {cause}; unused roles are outside the model language",
            format!(
                "write `pub {keyword} {role}`{place} to {purpose}; or remove it, or give it `#[allow(dead_code)]`"
            )
        )
    }

    fn fit_a_control(&self, cx: &Context, params: &[Ty], result: &Ty) -> bool {
        let is_totals = |ty: &Ty| ty.head == Head::Ref { mutable: true } && holds_totals(cx, &ty.args[0]);
        let is_params =
            |ty: &Ty| self.params.as_ref().is_some_and(|own| *ty == own.0.clone().reference(true));
        params.iter().all(Ty::is_ref)
            && (1..=2).contains(&params.len())
            && (is_flow(cx, result) || *result == Ty::unit() && params.iter().any(is_totals))
            || *result == Ty::unit() && matches!(params, [ty] if is_params(ty)) && !self.controls.is_empty()
    }

    fn fit_a_phase(&self, cx: &Context, params: &[Ty]) -> bool {
        let could_be = |agreed: &Agreed, ty: &Ty| agreed.as_ref().is_none_or(|agreed| agreed.0 == *ty);
        let fits = |ty: &Ty| {
            let target = &ty.args[0];
            cx.items.library_type_name(target) == Some("Site")
                || holds_totals(cx, target)
                || could_be(&self.shared, target)
                || could_be(&self.params, target) && ty.head == (Head::Ref { mutable: false })
        };
        params.iter().all(Ty::is_ref)
            && params.split_first().is_some_and(|(first, rest)| {
                first.args[0] == self.kind_type() && rest.len() <= 4 && rest.iter().all(fits)
            })
    }
}
