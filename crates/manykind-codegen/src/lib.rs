//! Writes CUDA C++ or C for the jobs of a plan. It knows nothing of how code is run.

mod arguments;
mod arm;
mod body;
mod by_lane;
mod control;
mod dialect;
mod digest;
mod dispatch;
mod entry;
mod expression;
mod family;
mod fault;
mod header;
mod items;
mod kernel;
mod launch_plan;
mod numbers;
mod partials;
mod pass;
mod reductions;
mod routines;
mod state;
mod totals;
mod unit;
mod variant_check;
mod writer;

pub use arguments::Argument;
pub use by_lane::{ByLane, Vectors};
pub use dialect::{C_OPTIONS, Dialect};
pub use digest::DIGEST_WORDS;
pub use fault::{FAULT_BITS, FAULT_RECORD_WORDS, decode_fault};
pub use header::{Request as HeaderRequest, header, header_namespace};
pub use launch_plan::{Command, LaunchPlan};
pub use reductions::{REDUCTION_BLOCK, Reduction, add_reductions};
pub use unit::{Entry, Sources, Unit, generate};
pub use variant_check::{CHECKED_PER_THREAD, check_variants};
