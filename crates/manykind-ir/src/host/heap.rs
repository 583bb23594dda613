//! The tables of a host function. Copies share their rows until one of them is changed.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::{Computed, HostOp};
use crate::{Array, Inputs, Model, Scalar, TableId};

pub const ROW_BITS: u32 = 40;
/// How many numbers one run of a host function may allocate, in new tables and copies.
pub const HEAP_VALUES: u64 = 1 << 26;
/// Each table costs this much extra, which bounds their count so that a table's id fits in a row reference.
const TABLE_OVERHEAD: u64 = 8;

#[derive(Clone)]
struct Column {
    ty: Scalar,
    width: usize,
    bytes: Vec<u8>,
    /// The entry of [`Inputs::settings`] that the column came from, and the values that have been stored since.
    setting: Option<usize>,
    stored: FixedBitSet,
}

#[derive(Clone, Default)]
struct Table {
    rows: usize,
    columns: Vec<Column>,
}

pub struct Heap {
    tables: Vec<Rc<Table>>,
    /// How many more numbers may be allocated. `None` once the limit has been exceeded.
    room: Option<u64>,
    is_used: Vec<bool>,
}

impl Column {
    fn new(ty: Scalar, width: usize, bytes: Vec<u8>) -> Self {
        Self { ty, width, bytes, setting: None, stored: FixedBitSet::new() }
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    /// `None` if out of range. That happens in the unused payload of an enum, which is copied like any value.
    fn index(&self, component: u64, row: u64) -> Option<usize> {
        let index = (row % (1 << ROW_BITS)) as usize * self.width + component as usize;
        (index < self.len()).then_some(index)
    }
}

impl Table {
    fn of(model: &Model, inputs: &Inputs, table: TableId) -> Self {
        let own = model.columns.iter().zip(&inputs.columns).enumerate().filter(|own| own.1.0.table == table);
        let column = |(number, (about, values)): (usize, (&crate::Column, &Array))| Column {
            setting: Some(inputs.params.len() + number),
            ..Column::new(about.leaf.ty, about.leaf.components(), values.bytes().to_vec())
        };
        Self { rows: inputs.rows(model, table), columns: own.map(column).collect() }
    }

    fn width(&self) -> u64 {
        self.columns.iter().map(|column| column.width as u64).sum()
    }
}

impl Heap {
    pub(super) fn new(model: &Model, inputs: &Inputs) -> Self {
        let params = inputs.params.iter().enumerate().map(|(number, values)| Column {
            setting: Some(number),
            ..Column::new(values.scalar(), values.len(), values.bytes().to_vec())
        });
        let numbers = (1..=model.tables.len() as u32).map(|table| table.to_le_bytes().to_vec());
        let columns = params.chain(numbers.map(|bytes| Column::new(Scalar::U32, 1, bytes))).collect();
        let given = (0..model.tables.len()).map(|table| Table::of(model, inputs, TableId::new(table)));
        // An input table is copied before it is changed, so its size is added to the limit.
        let room = HEAP_VALUES + 2 * inputs.columns.iter().map(|column| column.len() as u64).sum::<u64>();
        Self {
            tables: [Table { rows: 1, columns }].into_iter().chain(given).map(Rc::new).collect(),
            room: Some(room),
            is_used: vec![false; inputs.settings().count()],
        }
    }

    /// A new table with the rows that `table` has in `inputs`.
    pub fn add(&mut self, model: &Model, inputs: &Inputs, table: TableId) -> u64 {
        self.push(Rc::new(Table::of(model, inputs, table)))
    }

    pub(super) fn is_full(&self) -> bool {
        self.room.is_none()
    }

    fn take_room(&mut self, values: u64) -> bool {
        self.room = self.room.and_then(|room| room.checked_sub(values));
        self.room.is_some()
    }

    fn push(&mut self, table: Rc<Table>) -> u64 {
        if !self.take_room(TABLE_OVERHEAD) {
            return u32::MAX.into();
        }
        self.tables.push(table);
        self.tables.len() as u64 - 1
    }

    fn table_mut(&mut self, table: u64) -> Option<&mut Table> {
        let own = self.tables.get(table as usize)?;
        let copied = if Rc::strong_count(own) > 1 { own.rows as u64 * own.width() } else { 0 };
        self.take_room(copied).then(|| Rc::make_mut(&mut self.tables[table as usize]))
    }

    pub(super) fn apply(&mut self, op: HostOp, [a, b, c]: [u64; 3], layouts: &[Vec<(Scalar, usize)>]) -> u64 {
        let result = match op {
            HostOp::New(layout) => {
                let columns = layouts[layout].iter().map(|&(ty, width)| Column::new(ty, width, Vec::new()));
                Some(self.push(Rc::new(Table { rows: 0, columns: columns.collect() })))
            }
            HostOp::Copy => Some(self.push(self.tables.get(a as usize).cloned().unwrap_or_default())),
            HostOp::Resize => self.resize(a, b),
            HostOp::Len => self.tables.get(a as usize).map(|table| table.rows as u64),
            HostOp::Load(column) => self.load(column, a, b),
            HostOp::Store(column) => self.store(column, a, b, c),
            HostOp::Read(_) => Some(b),
        };
        result.unwrap_or(0)
    }

    fn resize(&mut self, table: u64, rows: u64) -> Option<u64> {
        let (width, old) = self.tables.get(table as usize).map(|own| (own.width(), own.rows as u64))?;
        self.take_room(rows.saturating_sub(old).saturating_mul(width.max(1))).then_some(())?;
        let table = self.table_mut(table)?;
        for column in &mut table.columns {
            let size = column.width * column.ty.size();
            let last = column.bytes.rchunks(size.max(1)).next().map_or_else(|| vec![0; size], <[u8]>::to_vec);
            column.bytes.extend(last.repeat((rows as usize).saturating_sub(table.rows)));
            column.bytes.truncate(rows as usize * size);
        }
        table.rows = rows as usize;
        Some(0)
    }

    fn load(&mut self, column: usize, component: u64, row: u64) -> Option<u64> {
        let column = self.tables.get((row >> ROW_BITS) as usize)?.columns.get(column)?;
        let index = column.index(component, row)?;
        if let Some(setting) = column.setting.filter(|_| !column.stored.contains(index)) {
            self.is_used[setting] = true;
        }
        Some(column.ty.read(&column.bytes[index * column.ty.size()..]))
    }

    fn store(&mut self, column: usize, component: u64, row: u64, bits: u64) -> Option<u64> {
        let column = self.table_mut(row >> ROW_BITS)?.columns.get_mut(column)?;
        let index = column.index(component, row)?;
        column.ty.write(&mut column.bytes[index * column.ty.size()..], bits);
        if column.setting.is_some() {
            column.stored.grow_and_insert(index);
        }
        Some(0)
    }

    pub(super) fn finish(mut self, model: &Model, given: &Inputs) -> Computed {
        let mut take = |column: &Column, shape: Vec<usize>| {
            if let Some(setting) = column.setting.filter(|_| column.stored.count_ones(..) < column.len()) {
                self.is_used[setting] = true;
            }
            Array::from_flat_bytes(column.ty, column.bytes.clone()).reshape(shape)
        };
        let (params, numbers) = self.tables[0].columns.split_at(model.params.len());
        let params = params.iter().zip(&model.params).map(|(own, param)| take(own, param.leaf.axes.clone()));
        let (params, mut columns) = (params.collect(), Vec::new());
        for (table, number) in numbers.iter().enumerate() {
            let found = self.tables.get(Scalar::U32.read(&number.bytes) as usize);
            let own = model.columns.iter().filter(|about| about.table.index() == table);
            for (place, crate::Column { leaf, .. }) in own.enumerate() {
                let shape = |rows| [&[rows], &leaf.axes[..]].concat();
                let fits = |column: &&Column| (column.ty, column.width) == (leaf.ty, leaf.components());
                columns.push(
                    match found.and_then(|table| Some((table.columns.get(place).filter(fits)?, table))) {
                        Some((column, table)) => take(column, shape(table.rows)),
                        None => Array::zeros(leaf.ty, &shape(0)),
                    },
                );
            }
        }
        let inputs =
            Inputs { params, columns, shape: given.shape.clone(), seed: given.seed, ..Inputs::default() };
        Computed { inputs, is_used: self.is_used }
    }
}
