//! Random models, for testing manykind against rustc.
//!
//! [`generate`] writes a model that rustc accepts and whose results Rust defines bit for bit.
//! [`shrink`] makes a failing case small, and [`mutate`] breaks a good model.
//! This crate knows nothing of the compiler under test, so it cannot share a mistake with it.

mod dice;
mod edit;
mod generate;
mod mutate;
mod shrink;
mod stencil;

pub use mutate::{Mutant, mutate};
pub use shrink::shrink;

/// Seeds from this one up to [`FIRST_GENERIC`] give light stencils.
pub const FIRST_STENCIL: u64 = 1_000_000;
/// Seeds from this one on give models that also have closures, iterator chains, slices and generics.
pub const FIRST_GENERIC: u64 = 2_000_000;
/// From this one on, they have totals, control functions and fresh random numbers too.
pub const FIRST_TOTALS: u64 = 3_000_000;
/// From this one on, they call `tabulate` too.
pub const FIRST_TABULATE: u64 = 4_000_000;

/// The same seed always gives the same case.
pub fn generate(seed: u64) -> Case {
    if (FIRST_STENCIL..FIRST_GENERIC).contains(&seed) {
        stencil::generate(seed)
    } else {
        generate::generate(seed)
    }
}

/// A model and everything needed to run it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// The model's text. rustc needs `#![allow(warnings, arithmetic_overflow, unconditional_panic)]`
    /// around it, and overflow checks off.
    pub source: String,
    /// The extent of each axis.
    pub shape: Vec<usize>,
    /// The map: one label per element, in C order.
    pub labels: Vec<u32>,
    /// How many steps to run.
    pub steps: u64,
    /// The seed of the run, which is also the one that the case was generated from.
    pub seed: u64,
}
