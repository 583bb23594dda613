//! Writes CUDA C++ or C for the jobs of a plan. It knows nothing of how code is run.

mod arguments;
mod arm;
mod body;
mod by_lane;
mod dialect;
mod digest;
mod dispatch;
mod entry;
mod expression;
mod family;
mod fault;
mod gauges;
mod header;
mod kernel;
mod routines;
mod screen;
mod state;
mod turns;
mod unit;
mod writer;

pub use arguments::{Argument, Buffer, RangePart};
pub use by_lane::{ByLane, Vectors};
pub use dialect::{C_OPTIONS, Dialect};
pub use digest::DIGEST_WORDS;
pub use fault::{FAULT_BITS, FAULT_RECORD_WORDS, decode_fault};
pub use gauges::{GAUGE_BLOCK, Gauge, SUM_DIGITS, add_gauges};
pub use header::{Request as HeaderRequest, header, header_namespace};
pub use screen::{SCREEN_PIECE, screen};
pub use unit::{Entry, Sources, Unit, generate};
