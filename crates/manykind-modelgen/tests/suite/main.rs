//! One test binary, so that the crate is linked once.

mod generate;
mod mutate;
mod rustc;
mod shrink;
