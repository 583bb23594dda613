//! Refuses code that is valid Rust, but would silently get another role than its author meant, or none.

use rustc_hash::FxHashSet;

use super::{Roles, parameter_spans};
use crate::diagnostic::{Result, error};
use crate::items::{Context, FnId, Owner, ROOT};
use crate::ty::{Head, Ty};

pub(super) const SHARED_HELP: &str = "a plain `&` argument is the parameters; shared fields are always `&mut`, even in a phase that only reads them";

pub(super) fn refuse_shared_as_parameters(cx: &Context, phases: &[FnId], init: Option<FnId>) -> Result<()> {
    let (mut shared, mut params) = (Vec::new(), Vec::new());
    for &id in phases.iter().chain(&init) {
        let signature = cx.signature(&cx.generic_instance(id))?;
        for (ty, span) in signature.params.iter().zip(parameter_spans(cx, id)).skip(1) {
            let Head::Ref { mutable } = ty.head else { continue };
            match &ty.args[0] {
                site if cx.items.library_type_name(site) == Some("Site") => shared.push(site.args[1].clone()),
                ty if mutable => shared.push(ty.clone()),
                ty => params.push((ty.clone(), span)),
            }
        }
        if signature.result.head == Head::Tuple {
            shared.extend(signature.result.args.get(1).cloned());
        }
    }
    let Some((ty, span)) = params.iter().find(|(ty, _)| *ty != Ty::unit() && shared.contains(ty)) else {
        return Ok(());
    };
    let name = cx.items.show(ty);
    let message = format!(
        "`{name}` is the type of the shared fields; parameters of that type are outside the model language"
    );
    Err(error(
        *span,
        message,
        format!("{SHARED_HELP}. Write `&mut {name}`, or give the parameters their own type"),
    ))
}

impl Roles {
    /// Needs the bodies, so it comes after they are checked.
    pub fn check_uses(&self, cx: &Context) -> Result<()> {
        let mut used = FxHashSet::default();
        for id in cx.own_functions().filter(|&id| cx.items.fns[id].has_body()) {
            for (callee, span) in &cx.body(&cx.generic_instance(id))?.uses {
                if self.phases.iter().any(|phase| phase.id == callee.id) {
                    let help = "move its work into a private helper, and call that from both places";
                    return Err(error(*span, "a phase cannot be called", help));
                }
                used.insert(callee.id);
            }
        }
        cx.own_functions()
            .filter(|id| !used.contains(id))
            .try_for_each(|id| self.refuse_forgotten_pub(cx, id))
    }

    /// `id` is never used.
    fn refuse_forgotten_pub(&self, cx: &Context, id: FnId) -> Result<()> {
        let function = &cx.items.fns[id];
        if function.module != ROOT || function.owner != Owner::Module || function.visibility.is_none() {
            return Ok(());
        }
        let (name, signature) = (function.name.as_str(), cx.signature(&cx.generic_instance(id))?);
        let first = signature.params.first().filter(|ty| ty.is_ref()).map(|ty| &ty.args[0]);
        let item = signature.result.args.first().filter(|_| signature.result.head == Head::Array);
        let is_a = |ty: Option<&Ty>, wanted| ty.and_then(|ty| cx.items.library_type_name(ty)) == Some(wanted);
        let fits_phase = first == Some(&self.kind_type())
            && signature.params.iter().all(Ty::is_ref)
            && signature.result == Ty::unit();
        let (keyword, purpose) = match name {
            "EDGES" if function.is_constant() && is_a(item, "Edge") => ("const", "set the edges"),
            "init" if is_a(first, "Place") => ("fn", "give each element its first value"),
            _ if function.is_restricted && fits_phase => ("fn", "make it a phase"),
            _ => return Ok(()),
        };
        Err(error(
            function.span,
            format!(
                "`{name}` has no effect without plain `pub`; unused roles are outside the model language"
            ),
            format!("write `pub {keyword} {name}` to {purpose}, or remove it"),
        ))
    }
}
