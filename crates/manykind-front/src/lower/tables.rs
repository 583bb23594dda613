//! `Vec` tables. In a phase, a table points to a space that holds its length. The next spaces are its columns.
//! In `default` and `derive`, it is the number of a table on the heap.

use manykind_ir::{HostOp, Op, ROW_BITS, Scalar, Value};

use super::{Lowerer, Place, Scalars, Space};
use crate::diagnostic::{Result, unsupported};
use crate::ty::Ty;

impl Lowerer<'_, '_> {
    pub(super) fn table_in(&mut self, place: Place, ty: &Ty) -> Result<Value> {
        let leaf = self.shape(ty)?.leaves[0];
        Ok(self.read(place, place.offset, leaf))
    }

    pub(super) fn table_len(&mut self, table: Place, ty: &Ty) -> Result<Value> {
        let table = self.table_in(table, ty)?;
        if self.host.is_some() {
            return Ok(self.b.emit(Op::Host(HostOp::Len), Scalar::U64, &[table]));
        }
        let header = Place { base: table, ..self.place_at(0) };
        Ok(self.load_first(header, Scalar::U64))
    }

    pub(super) fn table_row(&mut self, table: Place, ty: &Ty, row: Value) -> Result<Place> {
        let table = self.table_in(table, ty)?;
        if self.host.is_some() {
            return self.heap_row(table, &ty.args[0], row);
        }
        let header = Place { base: table, row, ..self.place_at(0) };
        Ok(self.skip_leaves(header, 1))
    }

    fn heap_row(&mut self, table: Value, ty: &Ty, index: Value) -> Result<Place> {
        let table = self.b.cast(table, Scalar::U64);
        let first = self.b.apply_number(Op::Shl, table, ROW_BITS.into());
        let columns = self.new_place((0..self.shape(ty)?.leaves.len()).map(Space::Heap));
        Ok(Place { row: self.b.apply(Op::Or, &[first, index]), ..columns })
    }

    /// A table of `rows`, or of its one row `count` times.
    pub(super) fn build_table(
        &mut self,
        row: &Ty,
        rows: &[Scalars],
        count: Option<Value>,
    ) -> Result<Scalars> {
        let shape = self.shape(row)?;
        let Some(host) = &mut self.host else {
            let help = "use an array, as from `std::array::from_fn`, or keep the iterator; a `Vec` can only be made in `default` or `derive`";
            unsupported!(
                self.span,
                "`vec!`, `collect` and other heap allocations in a phase, a control function or `init`",
                help
            );
        };

        let (layout, _) =
            host.layouts.insert_full(shape.leaves.iter().map(|leaf| (leaf.scalar, leaf.count)).collect());
        let table = self.b.emit(Op::Host(HostOp::New(layout)), Scalar::U32, &[]);
        let written = self.b.number(Scalar::U64, rows.len() as i128);
        self.b.emit(Op::Host(HostOp::Resize), Scalar::U32, &[table, written]);
        for (index, value) in rows.iter().enumerate() {
            let index = self.b.number(Scalar::U64, index as i128);
            let place = self.heap_row(table, row, index)?;
            self.store(place, row, value)?;
        }
        count.into_iter().try_for_each(|count| self.resize(table, row, count))?;
        Ok(vec![table])
    }

    /// New rows are copies of the last, or are zero.
    pub(super) fn resize(&mut self, table: Value, row: &Ty, rows: Value) -> Result<()> {
        if self.host.is_none() {
            let help =
                "give it its length in `default` or `derive`, and count the rows in use in another parameter";
            unsupported!(self.span, "changes of a table's length during a run", help);
        }
        let old = self.b.emit(Op::Host(HostOp::Len), Scalar::U64, &[table]);
        self.b.emit(Op::Host(HostOp::Resize), Scalar::U32, &[table, rows]);
        let first_copy = self.b.apply_number(Op::Max, old, 1);
        self.unshare_rows(table, row, first_copy)
    }

    /// Gives each row from `first` on its own copy of any table that it holds.
    pub(super) fn unshare_rows(&mut self, table: Value, row: &Ty, first: Value) -> Result<()> {
        if !self.shape(row)?.has_tables() {
            return Ok(());
        }
        let (len, (label, turn)) =
            (self.b.emit(Op::Host(HostOp::Len), Scalar::U64, &[table]), self.b.open_count(u32::MAX as usize));
        let turn = self.b.cast(turn, Scalar::U64);
        let index = self.b.apply(Op::Add, &[first, turn]);
        let is_done = self.b.apply(Op::Le, &[len, index]);
        self.b.break_if(is_done, label);
        let place = self.heap_row(table, row, index)?;
        let copy = self.load(place, row)?;
        self.store(place, row, &copy)?;
        self.b.close_loop(label);
        Ok(())
    }
}
