//! How a value is split into scalars.
//!
//! A value is a list of leaves, and an array has the leaves of its item, each repeated. So a field is a
//! run of leaves, and an index is a position within each leaf.

use std::ops::Range;

use manykind_ir::Scalar;

use crate::diagnostic::{Result, Span, error};
use crate::items::{AdtId, Context};
use crate::limits;
use crate::ty::{Head, Ty};

#[derive(Clone, Copy)]
pub struct Leaf {
    pub scalar: Scalar,
    pub count: usize,
    /// Whether it holds the address of a reference or a table.
    pub is_pointer: bool,
    pub is_table: bool,
    pub is_total: bool,
    /// For a table, the position of its rows' type in [`Context::rows`].
    pub row: usize,
    /// Whether it belongs to a closure that may change it, however the closure is held.
    pub is_state: bool,
    /// The outermost variant that it is a payload of.
    pub payload: Option<Payload>,
}

#[derive(Clone, Copy)]
pub struct Payload {
    pub of: AdtId,
    pub variant: usize,
    /// How many leaves before this one the variant number is.
    pub distance: usize,
}

#[derive(Default)]
pub struct Shape {
    pub leaves: Vec<Leaf>,
    /// The leaves of each field, by variant.
    pub parts: Vec<Vec<Range<usize>>>,
    /// For an array of any depth, the number of innermost items. It is 1 for any other type.
    pub items: usize,
    /// Where each leaf starts among the scalars; the last entry is their number.
    starts: Vec<usize>,
}

pub(super) fn leaf(scalar: Scalar, is_pointer: bool) -> Leaf {
    Leaf {
        scalar,
        count: 1,
        is_pointer,
        is_table: false,
        is_total: false,
        row: 0,
        is_state: false,
        payload: None,
    }
}

impl Shape {
    pub fn of(cx: &Context, ty: &Ty, span: Span) -> Result<Self> {
        let mut shape = Self { items: 1, ..Self::default() };
        match ty.head {
            Head::Prim(prim) => shape.leaves.push(leaf(prim.scalar, false)),
            Head::Pointer => shape.leaves.push(leaf(Scalar::U32, false)),
            // The three parts of a `Place`, and for a slice its `Extent`.
            Head::Ref { .. } if ty.args[0].head == Head::Slice => {
                shape.leaves.extend(&cx.shape(&Ty::unit().reference(false), span)?.leaves);
                shape.leaves.extend([leaf(Scalar::U64, false), leaf(Scalar::Bool, false)]);
            }
            Head::Ref { .. } => shape.leaves.extend([
                leaf(Scalar::U32, true),
                leaf(Scalar::U32, false),
                leaf(Scalar::U64, false),
            ]),
            Head::Adt(_) if cx.items.is_table(ty) => {
                let (row, _) = cx.rows.borrow_mut().insert_full(ty.args[0].clone());
                shape.leaves.push(Leaf { is_table: true, row, ..leaf(Scalar::U32, true) })
            }
            Head::Array => {
                let (len, item) = (ty.len().unwrap_or(0), cx.shape(&ty.args[0], span)?);
                shape.items = item.items.saturating_mul(len);
                shape.leaves.extend(item.leaves.iter().map(|leaf| Leaf { count: leaf.count * len, ..*leaf }));
            }
            Head::Adt(_) if cx.items.library_type_name(ty) == Some("Ports") => {
                shape.add_parts(cx, ty, span)?;
                shape.leaves.iter_mut().for_each(|leaf| leaf.is_total = true);
            }
            Head::Tuple | Head::Adt(_) => shape.add_parts(cx, ty, span)?,
            Head::Closure { .. } => {
                shape.parts.push(Vec::new());
                for capture in super::closures::captures(cx, ty, span)? {
                    let (start, held) = (shape.leaves.len(), cx.shape(&capture.held, span)?);
                    shape.leaves.extend(
                        held.leaves
                            .iter()
                            .map(|&leaf| Leaf { is_state: leaf.is_state || capture.is_state, ..leaf }),
                    );
                    shape.parts[0].push(start..shape.leaves.len());
                }
            }
            Head::Slice => {
                return Err(error(
                    span,
                    format!("the size of `{}` is not known", cx.items.show(ty)),
                    "borrow the slice with `&`, or use an array",
                ));
            }
            _ => {}
        }
        shape.starts = vec![0];
        shape.starts.extend(shape.leaves.iter().scan(0, |total, leaf| {
            *total += leaf.count;
            Some(*total)
        }));
        if shape.scalars() > limits::VALUE_SCALARS { Err(too_large(cx, ty, span)) } else { Ok(shape) }
    }

    fn add_parts(&mut self, cx: &Context, ty: &Ty, span: Span) -> Result<()> {
        let enumeration =
            if let (Head::Adt(id), true) = (ty.head, cx.items.is_enum(ty)) { Some(id) } else { None };
        self.leaves.extend(enumeration.map(|_| leaf(Scalar::U8, false)));
        for variant in 0..cx.variant_count(ty) {
            let mut ranges = Vec::new();
            for field in cx.field_types(ty, variant)?.iter() {
                let start = self.leaves.len();
                for &leaf in &cx.shape(field, span)?.leaves {
                    let payload = enumeration.map(|of| Payload { of, variant, distance: self.leaves.len() });
                    self.leaves.push(Leaf { payload: payload.or(leaf.payload), ..leaf });
                }
                if self.leaves.len() > limits::VALUE_SCALARS {
                    return Err(too_large(cx, ty, span));
                }
                ranges.push(start..self.leaves.len());
            }
            self.parts.push(ranges);
        }
        Ok(())
    }

    pub fn scalars(&self) -> usize {
        self.starts[self.leaves.len()]
    }

    /// The scalars of a run of leaves.
    pub fn scalars_of(&self, leaves: Range<usize>) -> Range<usize> {
        self.starts[leaves.start]..self.starts[leaves.end]
    }

    pub fn has_tables(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.is_table)
    }

    /// Whether it holds numbers alone: no reference and no table.
    pub fn is_plain(&self) -> bool {
        self.leaves.iter().all(|leaf| !leaf.is_pointer)
    }
}

fn too_large(cx: &Context, ty: &Ty, span: Span) -> Box<crate::Diagnostic> {
    let message = format!("`{}` holds more than {} numbers", cx.items.show(ty), limits::VALUE_SCALARS);
    error(span, message, "keep large data in a `Vec` table in the parameters")
}
