//! Tells control functions from phases, and checks their signatures.

use super::totals::holds_totals;
use super::{Argument, Entry, Roles, could_be_kinds, parameter_spans};
use crate::Diagnostic;
use crate::diagnostic::{Result, bail, error};
use crate::items::{Context, FnId};
use crate::ty::{Head, Ty};

pub const CONTROL_HELP: &str = "a control function is `pub fn name(p: &mut Params, t: &mut Totals) -> Flow`; \
                                it may leave out the totals and the result";

/// Whether `id`, one of the top-level `functions`, is meant as a control function.
pub fn is_control(cx: &Context, id: FnId, functions: &[FnId]) -> bool {
    let signature = |id| cx.signature(&cx.generic_instance(id)).ok();
    let Some((own, first)) = signature(id).and_then(|own| Some((own.clone(), own.params.first()?.clone())))
    else {
        return false;
    };
    if !first.is_ref() || matches!(cx.items.library_type_name(&first.args[0]), Some("Place" | "Site")) {
        return false;
    }
    // Parameters can be an enum too, but then some phase takes them after its kind.
    let is_taken_later = |&other: &FnId| {
        let later = signature(other).into_iter().flat_map(|other| other.params.into_iter().skip(1));
        later.into_iter().any(|ty| ty.is_ref() && ty.args[0] == first.args[0])
    };
    let has_totals = own.params.iter().any(|ty| ty.is_ref() && holds_totals(cx, &ty.args[0]));
    let is_marked = first.head == Head::Ref { mutable: true } || has_totals || is_flow(cx, &own.result);
    is_marked && (!could_be_kinds(cx, &first) || functions.iter().any(is_taken_later))
}

pub fn is_flow(cx: &Context, ty: &Ty) -> bool {
    cx.items.library_type_name(ty) == Some("Flow")
}

impl Roles {
    /// The phases and `init` come first, since they show what the parameters are.
    pub(super) fn control(&mut self, cx: &Context, id: FnId, phases_before: usize) -> Result<()> {
        let (function, signature) = (&cx.items.fns[id], cx.signature(&cx.generic_instance(id))?);
        let mut arguments = Vec::new();
        for (ty, span) in signature.params.iter().zip(parameter_spans(cx, id)) {
            let is_totals = ty.is_ref() && holds_totals(cx, &ty.args[0]);
            let argument = if is_totals { Argument::Totals } else { Argument::Params };
            if !ty.is_ref() || arguments.last().is_some_and(|&last| last >= argument) {
                bail!(
                    span,
                    format!("the control function `{}` cannot take this", function.name),
                    help(CONTROL_HELP)
                );
            }
            if !is_totals && self.shared.as_ref().is_some_and(|shared| shared.0 == ty.args[0]) {
                let message = format!(
                    "`{}` takes the shared fields first, where a phase takes its kind",
                    function.name
                );
                bail!(span, message, help("put the kind before them"));
            }
            self.record(cx, argument, &ty.args[0], span).map_err(|mut cause| {
                cause.help = help(&format!("{}, as {CONTROL_HELP}", cause.help));
                cause
            })?;
            arguments.push(argument);
        }
        if signature.result != Ty::unit() && !is_flow(cx, &signature.result) {
            let message = format!("the control function `{}` can return only `Flow`", function.name);
            bail!(function.span, message, help(CONTROL_HELP));
        }
        self.controls.push((Entry { id, arguments }, phases_before));
        Ok(())
    }
}

fn help(otherwise: &str) -> String {
    format!("remove `pub` if it is a helper. Otherwise: {otherwise}")
}

/// For a `pub fn` that takes a struct where a phase takes its kind.
pub fn struct_as_element(cx: &Context, id: FnId) -> Option<Box<Diagnostic>> {
    let signature = cx.signature(&cx.generic_instance(id)).ok().filter(|own| own.result == Ty::unit())?;
    let ty = &signature.params.first().filter(|ty| ty.is_ref())?.args[0];
    let is_struct =
        matches!(ty.head, Head::Adt(_)) && !cx.items.is_enum(ty) && cx.items.library_type_name(ty).is_none();
    let (function, name) = (&cx.items.fns[id].name, cx.items.show(ty));
    let help = format!(
        "add `pub enum Kind {{ Only }}`, and keep `{name}` as the shared fields: `pub fn {function}(_: &Kind, me: &mut {name}, ..)`. If it is a helper, remove `pub`"
    );
    let message =
        format!("a phase first takes its element, which must be an enum of kinds, but `{name}` is a struct");
    is_struct.then(|| error(parameter_spans(cx, id)[0], message, help))
}
