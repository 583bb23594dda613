//! Plans: where each field lives, and which thread takes which element. A plan is plain data.
//!
//! It knows nothing of source text or of any device's API.

mod buffers;
mod census;
mod control;
mod layout;
mod plan;
mod schedule;

pub use census::Census;
pub use control::ControlBlock;
pub use layout::{Address, Packet, Region, Storage, capacity};
pub use plan::{Dispatch, Layout, Plan, PlanError, Target};
pub use schedule::{Blueprint, Domain, Job, Work};
