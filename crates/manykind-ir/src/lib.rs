//! The typed IR of manykind. It knows nothing of source text or of devices.

mod array;
mod evaluate;
mod function;
mod maths;
mod model;
mod scalar;

pub use array::{Array, ArrayError, Number, position};
pub use evaluate::evaluate;
pub use function::{
    FaultId, Function, Input, Inst, Label, Local, LocalId, Memory, Op, Stmt, Value, walk, walk_mut,
};
pub use maths::{MathFn, Routine};
pub use model::*;
pub use scalar::Scalar;
