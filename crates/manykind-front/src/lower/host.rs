//! Lowering for `default` and `derive`, which have a heap. The reads of `default` can also be traced.

use indexmap::{IndexMap, IndexSet};
use manykind_ir::{HostFunction, HostOp, Op, Scalar, Value, Variable};
use rustc_hash::FxHashMap;

use super::shape::Leaf;
use super::{Lowerer, Place, Scalars, Space};
use crate::diagnostic::{Result, unsupported};
use crate::items::FnId;
use crate::tree::{Expr, ExprKind, Instance};
use crate::ty::{Head, Ty};

/// A larger constant is a table of numbers, and is not traced.
const TRACED_SCALARS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Space(usize),
    /// One leaf of a constant.
    Constant(FnId, usize),
}

#[derive(Default)]
pub struct Host {
    pub(super) layouts: IndexSet<Vec<(Scalar, usize)>>,
    /// The references that have been put in tables.
    pub(super) pointers: Vec<Value>,
    /// Whether each read of a variable or a constant is a [`HostOp::Read`].
    is_traced: bool,
    variables: IndexMap<Source, Leaf>,
    names: FxHashMap<Source, String>,
}

impl Host {
    pub fn traced() -> Self {
        Self { is_traced: true, ..Self::default() }
    }
}

impl Lowerer<'_, '_> {
    pub fn finish_on_host(mut self) -> HostFunction {
        let (function, Host { layouts, variables, mut names, .. }) =
            (self.complete(), self.host.take().unwrap_or_default());
        let variable = |(source, leaf): (Source, Leaf)| Variable {
            name: names.remove(&source).unwrap_or_default(),
            ty: leaf.scalar,
            is_table: leaf.is_table,
        };
        HostFunction {
            function,
            lookups: self.shared.lookups.drain(..).collect(),
            faults: self.shared.faults.drain(..).collect(),
            layouts: layouts.into_iter().collect(),
            variables: variables.into_iter().map(variable).collect(),
        }
    }

    /// Copies a table when it is moved or cloned, so that later changes affect only one of the two.
    pub(super) fn unshare(&mut self, leaf: Leaf, value: Value) -> Result<Value> {
        if self.is_control && leaf.is_table {
            let help = "change its rows where they are; for a second copy, keep a second table";
            unsupported!(self.span, "moves and copies of a table in a control function", help);
        }
        if self.host.is_none() || !leaf.is_table {
            return Ok(value);
        }
        let (copy, first) =
            (self.b.emit(Op::Host(HostOp::Copy), leaf.scalar, &[value]), self.b.number(Scalar::U64, 0));
        let row = self.cx.rows.borrow()[leaf.row].clone();
        self.unshare_rows(copy, &row, first).map(|()| copy)
    }

    fn tracer(&mut self) -> Option<&mut Host> {
        self.host.as_mut().filter(|host| host.is_traced)
    }

    fn trace(&mut self, source: Source, leaf: Leaf, component: Value, value: Value) -> Value {
        let Some(host) = self.tracer().filter(|_| leaf.is_table || !leaf.is_pointer) else { return value };
        let (variable, _) = host.variables.insert_full(source, leaf);
        self.b.emit(Op::Host(HostOp::Read(variable)), leaf.scalar, &[component, value])
    }

    pub(super) fn trace_read(&mut self, space: usize, leaf: Leaf, component: Value, value: Value) -> Value {
        match self.spaces.get(space) {
            Some(Space::Heap(_)) => value,
            _ => self.trace(Source::Space(space), leaf, component, value),
        }
    }

    /// Notes the name by which `expr` reads `place`.
    pub(super) fn trace_name(&mut self, expr: &Expr, place: Place) {
        let (Some(space), true) = (self.b.known(place.base), self.tracer().is_some()) else { return };
        let name = match &expr.kind {
            ExprKind::Local(local) => self.frame.body.as_ref().map(|body| body.locals[*local].name.clone()),
            ExprKind::Field(base, field) if let Head::Adt(id) = base.ty.head => {
                Some(self.cx.items.adts[id].variants[0].fields[*field].name.clone())
            }
            _ => None,
        };
        if let (Some(name), Some(host)) = (name, self.tracer()) {
            host.names.entry(Source::Space(space as usize)).or_insert(name);
        }
    }

    /// Inlines a constant's definition, so that its own reads are traced too. `None` if it is not traced.
    pub(super) fn trace_constant(&mut self, instance: &Instance, ty: &Ty) -> Result<Option<Scalars>> {
        let (shape, item) = (self.shape(ty)?, &self.cx.items.fns[instance.id]);
        if self.tracer().is_none()
            || self.cx.items.is_library(item.module)
            || shape.scalars() > TRACED_SCALARS
        {
            return Ok(None);
        }
        let mut values = self.call(instance, Vec::new())?;
        for (position, &leaf) in shape.leaves.iter().enumerate() {
            let source = Source::Constant(instance.id, position);
            self.tracer().and_then(|host| host.names.insert(source, item.name.clone()));
            for (component, value) in values[shape.scalars_of(position..position + 1)].iter_mut().enumerate()
            {
                let component = self.b.component(component);
                *value = self.trace(source, leaf, component, *value);
            }
        }
        Ok(Some(values))
    }
}
