//! The model's totals: their names, the shapes of their bins, and who may read them.

use std::collections::BTreeSet;

use manykind_ir::{
    Array, Function, Global, LookupId, Memory, Model, Op, Scalar, Stmt, Total, TotalId, TotalKind, walk,
};

use super::Roles;
use super::layout::{Holds, Named, named_leaves};
use crate::diagnostic::{Result, Span, bail};
use crate::items::Context;
use crate::limits;
use crate::lower::{Lowerer, Port, Shared, Space};
use crate::ty::Ty;

pub fn holds_totals(cx: &Context, ty: &Ty) -> bool {
    cx.shape(ty, Span::default()).is_ok_and(|shape| shape.leaves.iter().any(|leaf| leaf.is_total))
}

/// Adds the totals to `model`, and gives the space of each leaf of their type.
pub fn add_totals(cx: &Context, roles: &Roles, shared: &mut Shared, model: &mut Model) -> Result<Vec<Space>> {
    let Some(totals @ (ty, span)) = &roles.totals else { return Ok(Vec::new()) };
    let leaves = named_leaves(cx, totals, "total", Holds::Totals)?;
    let mut own = Shared::default();
    let mut lowerer = Lowerer::new(cx, &mut own, *span);
    let default = lowerer.default_of(ty)?;
    let default = lowerer.evaluate(&default)?;
    let (shape, mut spaces) = (cx.shape(ty, *span)?, Vec::new());
    for Named { leaf, span, total, .. } in leaves {
        let (id, first) = (TotalId::new(model.totals.len()), spaces.len() + Port::COMMON.len());
        spaces.extend(Port::COMMON.map(|port| Space::Total(id, port)));
        let kind = match total {
            Some(TotalKind::Bins { shape: axes, .. }) => {
                let [shapes, quanta] =
                    [0, 1].map(|nth| &default[shape.scalars_of(first + nth..first + nth + 1)]);
                let own = &shapes[..axes.len().min(shapes.len())];
                if shapes.iter().zip(own.iter().cycle()).any(|(extent, first)| extent != first) {
                    bail!(
                        span,
                        "the `Bins` of one array must have the same shape",
                        "give each a field of its own"
                    );
                }
                let [shapes, quanta] = [(Scalar::U64, shapes), (Scalar::F64, quanta)]
                    .map(|(ty, bits)| Array::from_bits(ty, &[bits.len()], bits.iter().copied()));
                for fixed in [shapes, quanta.clone()] {
                    spaces.push(Space::Total(
                        id,
                        Port::Fixed(LookupId::new(shared.lookups.insert_full(fixed).0)),
                    ));
                }
                TotalKind::Bins { shape: own.iter().map(|&extent| extent as usize).collect(), quanta }
            }
            Some(kind) => kind,
            None => bail!(
                span,
                format!("the totals hold `{}`, which is no `Sum`, `Max`, `Min` or `Bins`", leaf.name),
                "keep the totals in a struct of their own; other values that change belong in the parameters"
            ),
        };
        model.totals.push(Total { leaf, kind });
        let values = |total: &Total| total.shape().into_iter().fold(1, usize::saturating_mul);
        if model.totals.iter().map(values).fold(0, usize::saturating_add) > limits::BINS {
            bail!(span, format!("the totals have more than {} bins", limits::BINS), "use a coarser mesh");
        }
        if model.totals[id.index()].shape().contains(&0) {
            bail!(span, "this total has no values", "give each of its axes a length of 1 or more");
        }
    }
    Ok(spaces)
}

/// What a phase got from bins that it also adds to would depend on the order of its elements.
pub fn refuse_get_beside_add(model: &Model, by_kind: &[Function], span: Span) -> Result<()> {
    let (mut added, mut read) = (BTreeSet::new(), BTreeSet::new());
    for function in by_kind {
        walk(&function.body, &mut |stmt| match *stmt {
            Stmt::Update { target: Global::Total(id), component, .. } => {
                added.insert((id, function.constant(component)));
            }
            Stmt::Let(value) if let Op::Load(Memory::Total(id)) = function[value].op => {
                read.insert((id, function.constant(function[value].args()[0])));
            }
            _ => {}
        });
    }
    let is_added = |&&(id, item): &&(TotalId, Option<u64>)| {
        added.iter().any(|own| own.0 == id && own.1.zip(item).is_none_or(|(a, b)| a == b))
    };
    let Some((id, _)) = read.iter().find(is_added) else { return Ok(()) };
    let name = &model.totals[id.index()].leaf.name;
    bail!(
        span,
        "this phase both adds to `{name}` and calls `get` on it, which is outside the model language",
        "add in one phase, and `get` in a later one"
    )
}
