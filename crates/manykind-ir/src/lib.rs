//! The typed IR of manykind: build, validate, print, specialise, simplify and interpret.
//!
//! It knows nothing of source text or of devices.

mod array;
mod builder;
mod control;
mod cost;
mod effects;
mod evaluate;
pub mod exact_sum;
mod fold;
mod function;
mod host;
mod interpret;
mod long;
mod maths;
mod model;
#[doc(hidden)]
pub mod passes;
mod philox;
mod print;
mod scalar;
mod schema;
mod slab;
mod stencil;
mod tabulation;
mod total;
mod validate;
mod varying;

pub use array::{Array, ArrayError, Number, position};
pub use builder::Builder;
pub use control::{Control, Part};
pub use effects::Effects;
pub use evaluate::evaluate;
pub use function::{
    Estimate, FaultId, Function, Global, Input, Inst, Label, Local, LocalId, Memory, Op, Stmt, Value, walk,
    walk_mut,
};
pub use host::{Computed, HEAP_VALUES, Heap, HostFailure, HostFunction, HostOp, ROW_BITS, Variable};
pub use interpret::{BranchTally, Frame, Interpreter, Lockstep, Loops, MAX_LANES, Path, Scene, Stop, Tally};
pub use long::{SHORT_ARRAY, carry_long_arrays};
pub use maths::{MathFn, Routine};
pub use model::*;
pub use passes::{
    Differences, Hoisted, Localised, Program, Rounding, classify, inline_late_routines, inline_routines,
    localise, lower_geometry, mask, optimise, specialise,
};
pub use print::print;
pub use scalar::Scalar;
pub use schema::{Argument, Declared, Schema, Type, Variant};
pub use slab::{BANDS, Depth, Footprint, Halo, Slab, SlabInput, rows_of_band};
pub use stencil::{LightStencils, Merged, Merging, Offset, Stencil, Tap, Word, stencil_axes};
pub use tabulation::{MAX_TABULATED_ROWS, Tabulation};
pub use total::{Total, TotalId, TotalKind};
pub use validate::{Invalid, validate};
pub use varying::Varying;
