//! Write an `enum` and a `match`; get the GPU code an expert would have tuned by hand.

pub mod prelude;

pub use manykind_ir::{Array, ArrayError, Number, Scalar};
