//! Gives the scalars of the state and the parameters the names that `--out` and `--set` use.

use manykind_ir::{Array, Leaf, Scalar, TotalKind};

use crate::diagnostic::{Result, Span, bail};
use crate::items::Context;
use crate::ty::{Head, Ty};

/// The library's types that can be stored.
const STORED: [&str; 10] = [
    "Flow",
    "Option",
    "Result",
    "Ordering",
    "FpCategory",
    "Edge",
    "Range",
    "RangeInclusive",
    "Wrapping",
    "PhantomData",
];

/// One leaf of a type, in the order of its [`crate::lower::Shape`].
pub struct Named {
    pub leaf: Leaf,
    /// The field that declares it.
    pub span: Span,
    /// If it is a table, the leaves of a row.
    pub columns: Option<Vec<Leaf>>,
    /// If it is a total, which has several leaves. Of `Bins`, only the number of axes is known here.
    pub total: Option<TotalKind>,
}

/// What a type may hold beside numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Nothing,
    Tables,
    Totals,
}

impl Holds {
    fn without_tables(self) -> Self {
        if self == Self::Tables { Self::Nothing } else { self }
    }
}

/// Where in a type the walk is.
#[derive(Clone)]
struct Path {
    name: String,
    axes: Vec<usize>,
    span: Span,
    holds: Holds,
}

impl Path {
    fn child(&self, name: &str) -> Self {
        Self {
            name: if self.name.is_empty() { name.to_owned() } else { format!("{}.{name}", self.name) },
            ..self.clone()
        }
    }

    fn leaf(&self, ty: Scalar, variants: Option<Vec<String>>) -> Named {
        Named {
            leaf: Leaf { name: self.name.clone(), ty, axes: self.axes.clone(), variants },
            span: self.span,
            columns: None,
            total: None,
        }
    }
}

/// The leaves of `ty`. A struct or tuple gives them its fields' names; anything else is called `fallback`.
pub fn named_leaves(
    cx: &Context,
    (ty, span): &(Ty, Span),
    fallback: &str,
    holds: Holds,
) -> Result<Vec<Named>> {
    cx.shape(ty, *span)?;
    let has_fields = ty.head == Head::Tuple
        || matches!(ty.head, Head::Adt(_))
            && !cx.items.is_enum(ty)
            && !cx.items.is_table(ty)
            && total_of(cx, ty).is_none();
    let name = if has_fields { String::new() } else { fallback.to_owned() };
    let mut leaves = Vec::new();
    walk(cx, ty, Path { name, axes: Vec::new(), span: *span, holds }, &mut leaves)?;
    Ok(leaves)
}

fn total_of(cx: &Context, ty: &Ty) -> Option<(Scalar, TotalKind)> {
    let kind = match (cx.items.library_type_name(ty)?, ty.args.first()?.head) {
        ("Sum", _) => TotalKind::Sum,
        ("Max", _) => TotalKind::Max,
        ("Min", _) => TotalKind::Min,
        ("Bins", Head::Len(axes)) => {
            return Some((
                Scalar::F64,
                TotalKind::Bins { shape: vec![0; axes], quanta: Array::zeros(Scalar::F64, &[]) },
            ));
        }
        _ => return None,
    };
    Some((ty.args[0].scalar()?, kind))
}

fn walk(cx: &Context, ty: &Ty, mut path: Path, leaves: &mut Vec<Named>) -> Result<()> {
    match ty.head {
        Head::Prim(prim) => leaves.push(path.leaf(prim.scalar, None)),
        Head::Array => {
            path.axes.extend(ty.len());
            walk(cx, &ty.args[0], Path { holds: path.holds.without_tables(), ..path }, leaves)?;
        }
        Head::Tuple => {
            ty.args
                .iter()
                .enumerate()
                .try_for_each(|(position, part)| walk(cx, part, path.child(&position.to_string()), leaves))?;
        }
        Head::Adt(_)
            if path.holds == Holds::Totals
                && let Some((scalar, kind)) = total_of(cx, ty) =>
        {
            leaves.push(Named { total: Some(kind), ..path.leaf(scalar, None) });
        }
        Head::Adt(_) if cx.items.is_table(ty) && path.holds == Holds::Tables => {
            let mut row = Vec::new();
            walk(cx, &ty.args[0], Path { holds: Holds::Nothing, ..path.clone() }, &mut row)?;
            leaves.push(Named {
                columns: Some(row.into_iter().map(|named| named.leaf).collect()),
                ..path.leaf(Scalar::U32, None)
            });
        }
        Head::Adt(_) if cx.items.is_table(ty) => {
            let help = "use an array of fixed length; a `Vec` can only be a plain field of the parameters, so join rows of different lengths, and keep their starts in a second table";
            bail!(path.span, "a `Vec` here is outside the model language: a model has no heap", help);
        }
        Head::Adt(id) if cx.items.library_type_name(ty).is_none_or(|name| STORED.contains(&name)) => {
            let adt = &cx.items.adts[id];
            if adt.variants.is_empty() {
                bail!(adt.span, "an enum that is stored must have 1 to 256 variants", "give it a variant");
            }
            if adt.is_enum {
                leaves.push(path.leaf(
                    Scalar::U8,
                    Some(adt.variants.iter().map(|variant| variant.name.clone()).collect()),
                ));
                path.holds = path.holds.without_tables();
            }
            for (number, variant) in adt.variants.iter().enumerate() {
                let path = if adt.is_enum { path.child(&variant.name) } else { path.clone() };
                for (field, ty) in variant.fields.iter().zip(cx.field_types(ty, number)?.iter()) {
                    let span = if cx.items.is_library(adt.module) { path.span } else { Span::of(field.ty) };
                    walk(cx, ty, Path { span, ..path.child(&field.name) }, leaves)?;
                }
            }
        }
        _ => {
            let message = format!(
                "{}`{}` cannot be stored in the state or the parameters",
                if ty.is_ref() { "the reference " } else { "" },
                cx.items.show(ty)
            );
            let help = if ty.is_ref() {
                "store the value itself, or an index, and not a reference"
            } else if total_of(cx, ty).is_some() {
                "keep totals in a struct of their own, which a phase takes last"
            } else if ty.head == Head::Pointer {
                "store an enum, and `match` on it"
            } else {
                "store the numbers that it is made from"
            };
            bail!(path.span, message, help);
        }
    }
    Ok(())
}
