//! Finds the phases, control functions, `init`, `derive` and the defaults of a model from their signatures.

mod assemble;
mod control;
mod growth;
mod layout;
mod misplaced;
mod parameters;
mod schema;
mod shared;
mod totals;

pub use assemble::assemble;

use crate::diagnostic::{Errors, Result, Span, bail, error, unsupported};
use crate::items::{AdtId, Context, FnId, FunctionSyntax, Owner, ROOT};
use crate::ty::{Head, Ty};
use control::{is_control, struct_as_element};
use misplaced::{is_generic, is_helper, without_role};
use shared::SharedTypes;
use totals::holds_totals;

/// One argument of a phase, a control function or `init`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Argument {
    Kind,
    Shared,
    /// A `Site`, or the `Place` of `init`.
    Site,
    Params,
    Totals,
}

pub struct Entry {
    pub id: FnId,
    pub arguments: Vec<Argument>,
}

/// A type or number that all roles must agree on, and the span where it was first seen.
type Agreed = Option<(Ty, Span)>;

#[derive(Default)]
pub struct Roles {
    pub phases: Vec<Entry>,
    /// Each with the number of phases before it.
    pub controls: Vec<(Entry, usize)>,
    pub init: Option<Entry>,
    pub derive: Option<FnId>,
    /// The top-level `pub fn`s that can have no role. Each must be used, or it was likely meant to have one.
    helpers: Vec<FnId>,
    kinds: Agreed,
    shared: Agreed,
    params: Agreed,
    totals: Agreed,
    axes: Agreed,
    /// `SHAPE`, `STEPS`, `EDGES`, `ALLOW_NAN`, `BACKGROUND`, `NO_DATA`, `TIME_UNIT` and `LENGTH_UNIT`.
    defaults: [Option<FnId>; 8],
}

const PHASE_HELP: &str = "a phase is `pub fn name(cell: &mut Kinds, me: &mut Shared, at: &Site<Kinds, Shared, 2>, p: &Params, t: &Totals)`; \
                          it may leave out any argument after the first";
const INIT_HELP: &str = "write `pub fn init(at: &Place<2>) -> (Kinds, Shared)`; it may also take `p: &Params`, or return the kind alone";

fn agree(cx: &Context, agreed: &mut Agreed, ty: &Ty, span: Span, what: &str) -> Result<()> {
    let (first, _) = agreed.get_or_insert_with(|| (ty.clone(), span));
    if first == ty {
        return Ok(());
    }
    let message = format!(
        "all phases must share {what}: this has `{}`, but another has `{}`",
        cx.items.show(ty),
        cx.items.show(first)
    );
    Err(error(span, message, format!("use `{}` here too", cx.items.show(first))))
}

impl Roles {
    pub fn find(cx: &Context) -> Result<Self> {
        let mut roles = Self::default();
        let is_public = |&id: &FnId| {
            let function = &cx.items.fns[id];
            function.module == ROOT && function.owner == Owner::Module && function.visibility.is_none()
        };
        let (constants, functions): (Vec<_>, Vec<_>) =
            cx.own_functions().filter(is_public).partition(|&id| cx.items.fns[id].is_constant());
        let (init, mut phases): (Vec<_>, Vec<_>) =
            functions.into_iter().partition(|&id| cx.items.fns[id].name == "init");
        if let Some(&id) = init.iter().find(|&&id| is_generic(cx, id)) {
            return Err(without_role(cx, id));
        }
        roles.helpers = phases.extract_if(.., |&mut id| is_helper(cx, id)).collect();
        roles.derive = find_derive(cx, &phases)?;
        phases.retain(|&id| Some(id) != roles.derive);
        for (count, &id) in phases.iter().enumerate() {
            let help = "each `pub fn` is a phase: make helpers private";
            crate::limits::admit(count, crate::limits::PHASES, "phases", cx.items.fns[id].span, help)?;
        }
        let mut errors = Errors::default();
        let all = [&phases[..], &init].concat();
        let (controls, phases): (Vec<_>, Vec<_>) =
            phases.into_iter().enumerate().partition(|&(_, id)| is_control(cx, id, &all));
        let shared = SharedTypes::find(cx, phases.iter().map(|own| &own.1).chain(&init));
        phases.into_iter().for_each(|(_, id)| _ = errors.attempt(|| roles.phase(cx, id, &shared)));
        errors.check()?;
        if roles.phases.is_empty() {
            let meant = controls.iter().find_map(|&(_, id)| struct_as_element(cx, id));
            let meant = meant.or_else(|| roles.helpers.last().map(|&id| without_role(cx, id)));
            return Err(meant.unwrap_or_else(|| error(0..0, "this model has no phase", PHASE_HELP)));
        }
        init.into_iter().for_each(|id| _ = errors.attempt(|| roles.initialiser(cx, id)));
        roles.derive.into_iter().for_each(|id| _ = errors.attempt(|| roles.deriver(cx, id)));
        for (number, (place, id)) in controls.into_iter().enumerate() {
            errors.attempt(|| roles.control(cx, id, place - number));
        }
        constants.into_iter().for_each(|id| _ = errors.attempt(|| roles.default_value(cx, id)));
        errors.check()?;
        roles.check(cx).map(|()| roles)
    }

    pub fn kind_type(&self) -> Ty {
        self.kinds.as_ref().map_or_else(Ty::unit, |agreed| agreed.0.clone())
    }

    pub fn kind_enum(&self) -> AdtId {
        if let Head::Adt(id) = self.kind_type().head { id } else { 0 }
    }

    /// The type of the shared fields, or `()` if there are none.
    pub fn shared_type(&self) -> (Ty, Span) {
        self.shared.clone().unwrap_or_else(|| (Ty::unit(), Span::default()))
    }

    pub fn params_type(&self) -> (Ty, Span) {
        self.params.clone().unwrap_or_else(|| (Ty::unit(), Span::default()))
    }

    pub fn axes(&self) -> Option<usize> {
        self.axes
            .as_ref()
            .and_then(|agreed| if let Head::Len(axes) = agreed.0.head { Some(axes) } else { None })
    }

    fn phase(&mut self, cx: &Context, id: FnId, shared: &SharedTypes) -> Result<()> {
        let signature = cx.signature(&cx.generic_instance(id))?;
        let first = signature.params.first();
        struct_as_element(cx, id).map_or(Ok(()), Err)?;
        if signature.result != Ty::unit() || !first.is_some_and(|ty| could_be_kinds(cx, ty)) {
            return Err(without_role(cx, id));
        }
        let mut arguments: Vec<Argument> = Vec::new();
        let is_totals = |ty: &Ty| ty.is_ref() && holds_totals(cx, &ty.args[0]);
        let before_totals = signature.params.iter().take_while(|ty| !is_totals(ty)).count();
        for (position, (ty, span)) in signature.params.iter().zip(parameter_spans(cx, id)).enumerate() {
            let argument = match ty.head {
                Head::Ref { .. } if position == 0 => Argument::Kind,
                Head::Ref { mutable: false } if is_totals(ty) => Argument::Totals,
                Head::Ref { .. } if is_totals(ty) => {
                    let help = "take them by `&`, in a struct that holds nothing else; a control function can `take` them";
                    bail!(span, "a phase can only add to totals, and they are not part of its element", help);
                }
                Head::Ref { mutable } => match cx.items.library_type_name(&ty.args[0]) {
                    Some("Site") if !mutable => Argument::Site,
                    Some("Site" | "Place") => {
                        bail!(span, "a phase takes its position as `&Site`", PHASE_HELP);
                    }
                    None if mutable && shared.excludes(cx, &ty.args[0], position) => {
                        let name = cx.items.show(&ty.args[0]);
                        let help = format!(
                            "take `&{name}`; change parameters in a control function, `pub fn name(p: &mut {name})`"
                        );
                        bail!(
                            span,
                            "`&mut {name}` is not the shared fields, and a phase cannot change the parameters",
                            help
                        );
                    }
                    _ if mutable => Argument::Shared,
                    // The parameters come after all but the totals, and never have the type of the shared fields.
                    _ if position == 1 && shared.includes(&ty.args[0], before_totals > 2) => Argument::Shared,
                    _ => Argument::Params,
                },
                _ => bail!(span, "a phase takes each argument by reference", PHASE_HELP),
            };
            if arguments.last().is_some_and(|&last| last >= argument) {
                bail!(span, "this argument of the phase is out of order, or repeated", PHASE_HELP);
            }
            self.record(cx, argument, &ty.args[0], span)?;
            arguments.push(argument);
        }
        self.phases.push(Entry { id, arguments });
        Ok(())
    }

    fn record(&mut self, cx: &Context, argument: Argument, ty: &Ty, span: Span) -> Result<()> {
        match argument {
            Argument::Kind => agree(cx, &mut self.kinds, ty, span, "one enum of kinds"),
            Argument::Shared => agree(cx, &mut self.shared, ty, span, "one type of shared fields"),
            Argument::Params => agree(cx, &mut self.params, ty, span, "one type of parameters"),
            Argument::Totals => agree(cx, &mut self.totals, ty, span, "one type of totals"),
            Argument::Site => {
                if let [kinds, shared, _] = &ty.args[..] {
                    self.record(cx, Argument::Kind, kinds, span)?;
                    self.record(cx, Argument::Shared, shared, span)?;
                }
                agree(cx, &mut self.axes, &ty.args[ty.args.len() - 1], span, "one number of dimensions")
            }
        }
    }

    fn initialiser(&mut self, cx: &Context, id: FnId) -> Result<()> {
        let (span, signature) = (cx.items.fns[id].span, cx.signature(&cx.generic_instance(id))?);
        let borrowed: Vec<&Ty> = signature
            .params
            .iter()
            .filter(|ty| ty.head == Head::Ref { mutable: false })
            .map(|ty| &ty.args[0])
            .collect();
        if borrowed.len() != signature.params.len()
            || !(1..=2).contains(&borrowed.len())
            || cx.items.library_type_name(borrowed[0]) != Some("Place")
        {
            bail!(span, "`init` has the wrong arguments", INIT_HELP);
        }
        let arguments = [Argument::Site, Argument::Params][..borrowed.len()].to_vec();
        for ((&argument, ty), span) in arguments.iter().zip(borrowed).zip(parameter_spans(cx, id)) {
            self.record(cx, argument, ty, span)?;
        }
        match (signature.result.head, &signature.result.args[..]) {
            (Head::Tuple, [kinds, shared]) => {
                self.record(cx, Argument::Kind, kinds, span)?;
                self.record(cx, Argument::Shared, shared, span)?;
            }
            _ if signature.result == self.kind_type() => {}
            _ => {
                bail!(
                    span,
                    format!(
                        "`init` must return `{}`, alone or with the shared fields",
                        cx.items.show(&self.kind_type())
                    ),
                    INIT_HELP
                );
            }
        }
        self.init = Some(Entry { id, arguments });
        Ok(())
    }

    fn deriver(&mut self, cx: &Context, id: FnId) -> Result<()> {
        let (span, signature) = (cx.items.fns[id].span, cx.signature(&cx.generic_instance(id))?);
        match &signature.params[..] {
            [ty] if ty.head == (Head::Ref { mutable: true }) && signature.result == Ty::unit() => {
                self.record(cx, Argument::Params, &ty.args[0], parameter_spans(cx, id)[0])
            }
            _ => {
                Err(error(span, "`derive` has the wrong signature", "write `pub fn derive(p: &mut Params)`"))
            }
        }
    }

    fn default_value(&mut self, cx: &Context, id: FnId) -> Result<()> {
        let (function, ty) = (&cx.items.fns[id], cx.signature(&cx.generic_instance(id))?.result);
        let item = (ty.head == Head::Array).then(|| &ty.args[0]);
        let (position, fits, wanted) = match function.name.as_str() {
            "SHAPE" => (0, item == Some(&Ty::usize()), "[usize; D]"),
            "STEPS" => (1, ty == Ty::of(manykind_ir::Scalar::U64), "u64"),
            "EDGES" => {
                (2, item.and_then(|item| cx.items.library_type_name(item)) == Some("Edge"), "[Edge; D]")
            }
            "ALLOW_NAN" => (3, ty == Ty::bool(), "bool"),
            // With another type, one of these is the user's own constant, such as a background level.
            "BACKGROUND" if ty == Ty::of(manykind_ir::Scalar::U32) => (4, true, "u32"),
            "NO_DATA" if ty == self.shared_type().0 => (5, true, ""),
            "TIME_UNIT" if ty == Ty::of(manykind_ir::Scalar::F64) => (6, true, "f64"),
            "LENGTH_UNIT" if ty == Ty::of(manykind_ir::Scalar::F64) => (7, true, "f64"),
            _ => return Ok(()),
        };
        if !fits {
            let help = "change its type, or remove `pub` if it is a constant of your own";
            bail!(function.span, format!("`{}` must have the type `{wanted}`", function.name), help);
        }
        self.defaults[position] = Some(id);
        item.map_or(Ok(()), |_| {
            agree(cx, &mut self.axes, &ty.args[1], function.span, "one number of dimensions")
        })
    }

    fn check(&self, cx: &Context) -> Result<()> {
        if let Some((_, span)) = self.axes.as_ref().filter(|_| !matches!(self.axes(), Some(1..=3))) {
            bail!(*span, "a model has 1, 2 or 3 dimensions", "fold further axes into an array field");
        }
        if let Some(value) =
            cx.items.adts[self.kind_enum()].variants.iter().find_map(|variant| variant.discriminant)
        {
            unsupported!(
                Span::of(value),
                "explicit discriminants on the kinds",
                "kinds are numbered in order; turn labels into kinds in `init`"
            );
        }
        let (params, span) = self.params_type();
        if params != Ty::unit() && params == self.shared_type().0 {
            let message = format!(
                "`{}` is the type of the shared fields; parameters of that type are outside the model language",
                cx.items.show(&params)
            );
            bail!(
                span,
                message,
                "take the shared fields as the second argument, or give the parameters their own type"
            );
        }
        if let Some((totals, span)) = &self.totals {
            cx.require(&Default::default(), &cx.plain_goal("Default", totals), *span).map_err(|mut cause| {
                cause.help = "the totals start as `default` makes them: derive it or, for `Bins`, write `impl Default` with `Bins::new`".to_owned();
                cause
            })?;
        }
        cx.require(&Default::default(), &cx.plain_goal("Default", &params), span).map_err(|mut cause| {
            let name = cx.items.show(&params);
            cause.help = format!("a `&{name}` argument is the parameters, which need `impl Default`, unless `init`, a `Site` or a `&mut` shows that it is the shared fields");
            cause
        })
    }
}

fn could_be_kinds(cx: &Context, ty: &Ty) -> bool {
    ty.is_ref() && cx.items.is_enum(&ty.args[0]) && cx.items.library_type_name(&ty.args[0]).is_none()
}

/// Finds the function named `derive`. One whose first argument is the enum of kinds is a phase instead.
fn find_derive(cx: &Context, functions: &[FnId]) -> Result<Option<FnId>> {
    let Some(&derive) = functions.iter().find(|&&id| cx.items.fns[id].name == "derive") else {
        return Ok(None);
    };
    let enum_of = |id: FnId| -> Result<Option<Ty>> {
        let first = cx.signature(&cx.generic_instance(id))?.params.first().cloned();
        Ok(first.filter(|ty| could_be_kinds(cx, ty)).map(|ty| ty.args[0].clone()))
    };
    let other = functions.iter().copied().find(|&id| id != derive).unwrap_or(derive);
    let own = enum_of(derive)?;
    Ok((own.is_none() || own != enum_of(other)?).then_some(derive))
}

fn parameter_spans(cx: &Context, id: FnId) -> Vec<Span> {
    match cx.items.fns[id].syntax {
        FunctionSyntax::Fn(signature, _) => signature.inputs.iter().map(Span::of).collect(),
        FunctionSyntax::Const(..) => Vec::new(),
    }
}
