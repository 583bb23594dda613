//! What a kernel is given: one struct of 64-bit words, holding only what it uses.

use manykind_ir::{ColumnId, TableId};
use manykind_plan::{Buffer, Config, Domain, Expr, Job, Operator, Variable, capacity_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RangePart {
    Starts,
    Counts,
    Lists,
    Pools,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Argument {
    /// The elements of the launch's kind, the slots of the device's list, or else the elements of the grid.
    Count,
    /// The elements that a region over the whole grid has room for.
    Capacity,
    /// The grid index of each element of the launch's kind.
    List,
    /// The region of the launch's kind.
    Pool,
    /// The number of the launch's kind.
    Kind,
    /// For the kind at this place in the job's kinds. Together they make an array.
    Range(RangePart, usize),
    /// These, and others below, are the buffers of the same names.
    Segments,
    SortedList,
    SortedKinds,
    Region {
        number: usize,
        is_second: bool,
    },
    Control,
    /// Added to the step in the control block, so that one recording can hold many steps.
    StepOffset,
    /// For a pass: its steps, the planes of a tile, and the buffers of the same names. `Picks` is null for a whole pass.
    Steps,
    TilePlanes,
    Tiles,
    Picks,
    Faults,
    Totals,
    Labels,
    Output,
    Entries(usize),
    Column(ColumnId),
    Rows(TableId),
    Shape(usize),
    DivisorMagic(usize),
    DivisorShift(usize),
    /// The remainder of an offset by the extent of an axis.
    WrappedOffset(usize, i32),
}

impl Argument {
    /// What a launch of `job` passes.
    pub fn value(self, config: &Config, job: &Job) -> Expr {
        let pool = |place: usize| {
            config.storage.pool(job.kinds[place]).map_or(0.into(), |pool| Buffer::Region(pool).into())
        };
        let extent = |axis| Expr::from(Variable::Extent(axis));
        match self {
            Self::Count if matches!(job.domain, Domain::Kind(_) | Domain::Segments) => job.extent(config),
            Self::Count => Expr::ELEMENTS,
            Self::Capacity => capacity_of(Expr::ELEMENTS),
            Self::List => Buffer::List(job.kinds[0]).into(),
            Self::Pool => pool(0),
            Self::Kind => job.kinds[0].into(),
            Self::Range(RangePart::Starts, place) => job.range_start(place),
            Self::Range(RangePart::Counts, place) => Variable::Count(job.kinds[place]).into(),
            Self::Range(RangePart::Lists, place) => Buffer::List(job.kinds[place]).into(),
            Self::Range(RangePart::Pools, place) => pool(place),
            Self::Segments => Buffer::Segments.into(),
            Self::SortedList => Buffer::SortedList.into(),
            Self::SortedKinds => Buffer::SortedKinds.into(),
            Self::Region { number, is_second: false } => Buffer::Region(number).into(),
            Self::Region { number, is_second: true } => Buffer::Second(number).into(),
            Self::Control => Buffer::Control.into(),
            Self::StepOffset => Variable::StepOffset.into(),
            Self::Steps => Variable::Steps.into(),
            Self::TilePlanes if let Domain::Tiles(tiling) = job.domain => tiling.planes(config),
            Self::TilePlanes | Self::Picks => 0.into(),
            Self::Tiles => Buffer::Tiles.into(),
            Self::Faults => Buffer::Faults.into(),
            Self::Totals => Buffer::Totals.into(),
            Self::Labels => Buffer::Labels.into(),
            Self::Output => Buffer::Output.into(),
            Self::Entries(table) => Buffer::Entries(table).into(),
            Self::Column(column) => Buffer::Column(column).into(),
            Self::Rows(table) => Variable::Rows(table).into(),
            Self::Shape(axis) => extent(axis),
            Self::DivisorMagic(axis) => divisor(extent(axis)).0,
            Self::DivisorShift(axis) => divisor(extent(axis)).1,
            Self::WrappedOffset(axis, offset) => {
                let size = Expr::from(offset.unsigned_abs() as usize).apply(Operator::Rem, extent(axis));
                if offset < 0 { Expr::from(0).apply(Operator::Sub, size) } else { size }
            }
        }
    }

    pub(crate) fn name(self) -> String {
        match self {
            Self::Range(part, _) => format!("{part:?}").to_lowercase(),
            Self::SortedList => "sorted_list".to_owned(),
            Self::SortedKinds => "sorted_kinds".to_owned(),
            Self::Region { number, is_second: false } => format!("region{number}"),
            Self::Region { number, is_second: true } => format!("region{number}_next"),
            Self::StepOffset => "step_offset".to_owned(),
            Self::TilePlanes => "tile_planes".to_owned(),
            Self::Column(column) => format!("column{}", column.index()),
            Self::Entries(table) => format!("entries{table}"),
            Self::Rows(table) => format!("rows{}", table.index()),
            Self::Shape(axis) => format!("shape{axis}"),
            Self::DivisorMagic(axis) => format!("magic{axis}"),
            Self::DivisorShift(axis) => format!("shift{axis}"),
            Self::WrappedOffset(axis, offset) => format!("offset{axis}_{offset}").replace('-', "minus"),
            _ => format!("{self:?}").to_lowercase(),
        }
    }

    /// The first item of an array declares all of it.
    pub(crate) fn declaration(self, job: &Job) -> Option<String> {
        let ty = match self {
            Self::Pool
            | Self::Region { .. }
            | Self::Segments
            | Self::SortedList
            | Self::Entries(_)
            | Self::Range(RangePart::Lists | RangePart::Pools, _) => "char *",
            Self::List | Self::Control | Self::Labels | Self::Picks | Self::Column(_) => "const char *",
            Self::Output | Self::SortedKinds | Self::Tiles => "u8 *",
            Self::Faults | Self::Totals => "u64 *",
            _ => "u64 ",
        };
        match self {
            Self::Range(_, place) => {
                (place == 0).then(|| format!("{ty}{}[{}];", self.name(), job.kinds.len()))
            }
            _ => Some(format!("{ty}{};", self.name())),
        }
    }
}

/// The `(magic, shift)` with which `n / extent == MulHigh(2 * n, magic) >> shift` for every `n` below 2^31.
fn divisor(extent: Expr) -> (Expr, Expr) {
    let shift = Expr::Log2(Box::new(extent.clone()));
    (Expr::from(1 << 31).apply(Operator::Shl, shift.clone()).apply(Operator::DivCeil, extent), shift)
}

#[cfg(test)]
mod tests {
    use super::divisor;

    #[test]
    fn the_magic_divisor_is_exact_next_to_every_kind_of_multiple() {
        let top = (1u64 << 31) - 1;
        for extent in (1..600).chain([65_535, 65_536, 65_537, (1 << 30) - 1, (1 << 30) + 1, top]) {
            let [magic, shift] =
                <[_; 2]>::from(divisor((extent as usize).into())).map(|own| own.evaluate(&|_| 0));
            assert!(magic <= u32::MAX.into());
            let last_multiple = top / extent * extent;
            for n in [0, 1, extent - 1, extent, last_multiple - 1, last_multiple, top] {
                assert_eq!((2 * n * magic) >> 32 >> shift, n / extent, "{n} / {extent}");
            }
        }
    }
}
