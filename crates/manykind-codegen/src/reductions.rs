//! The fixed kernels of reductions.h, which measure a state of any model in any layout.

use manykind_plan::Target;

use crate::dialect::{Dialect, Header};
use crate::unit::{Entry, Sources, Unit};

/// The threads of a block on the GPU.
pub const REDUCTION_BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Probe,
    Count,
    Tally,
    Compare,
    Scan,
    Nans,
    Hash,
    /// No reduction, but it needs the same views.
    Pack,
}

/// Appends an entry for each [`Reduction`], in their order. Their file is the same for every model, so it is compiled once.
pub fn add_reductions(sources: &mut Sources, target: Target) {
    let dialect = if target == Target::Cuda { Dialect::Cuda } else { Dialect::C };
    let preamble = dialect.preamble() + &Header::Sums.text(dialect);
    let sizes = format!("\n#define MK_REDUCTION_BLOCK {REDUCTION_BLOCK}\n\n");
    let reductions = [
        Reduction::Probe,
        Reduction::Count,
        Reduction::Tally,
        Reduction::Compare,
        Reduction::Scan,
        Reduction::Nans,
        Reduction::Hash,
        Reduction::Pack,
    ];
    for reduction in reductions {
        sources.entries.push(Entry {
            unit: sources.units.len(),
            name: format!("mk_reduction_{reduction:?}").to_lowercase(),
            arguments: Vec::new(),
            block: REDUCTION_BLOCK,
            shared_bytes: 0,
            is_by_address: false,
        });
    }
    let source = preamble + &sizes + include_str!("../include/reductions.h");
    sources.units.push(Unit { source, forces_tables: false });
}
