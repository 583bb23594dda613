//! The library's interface, and the code that it generates.

mod compiled;
mod effects;
mod emitted;
mod iterators;
mod methods;
mod one_shot;
mod rewrites;
mod tabulate;
#[cfg(feature = "macros")]
mod typed;
mod vectors;
mod watching;
