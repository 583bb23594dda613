//! Plans: where each field lives, and which thread takes which element. A plan is plain data.
//!
//! It knows nothing of source text or of any device's API.

mod cards;
mod config;
mod control;
mod demands;
mod doubling;
mod estimate;
mod expr;
mod layout;
mod march;
mod method;
mod pass_cost;
mod plan;
mod preloaded;
mod schedule;
mod segments;
mod stats;
mod tiling;
mod totals;
mod tuning;

pub use cards::{Limits, arch_number};
pub use config::{Config, Traffic};
pub use control::ControlBlock;
pub use demands::{Analyst, Demands};
pub use estimate::{Hardware, estimate, rank, shortlist};
pub use expr::{Buffer, Expr, Operator, Variable};
pub use layout::{Address, Packet, Region, Storage, capacity, capacity_of};
pub use march::{Access, March, Patch, Reach};
pub use method::{Branching, Dispatch, Grouping, Method};
pub use plan::{Layout, Plan, PlanError, Problem, Target};
pub use preloaded::{Preloaded, preloaded, staged_region};
pub use schedule::{Domain, Job, Regroup, Schedule, Stage, Work};
pub use segments::{SEGMENT_ALIGNMENT, SORT_CHUNK, Segments};
pub use stats::KindStats;
pub use tiling::{BRICK_PLANES, TILE_POSITIONS, TileClass, Tiling};
pub use totals::{TotalPlace, TotalsBlock};
pub use tuning::Tuning;
