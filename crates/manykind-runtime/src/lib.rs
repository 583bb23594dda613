//! Compiles, caches, allocates, launches and times. All of the library's `unsafe` is here.

#![allow(unsafe_code)]

mod borrowed;
mod cache;
mod code;
mod cpu;
mod cuda;
mod device;
mod engine;
mod fields;
mod globals;
mod host;
mod mpi;
mod one_shot;
mod planner;
mod reductions;
mod resources;
mod slabs;
mod start;
mod timing;
mod view;

pub use borrowed::{BorrowedArray, OnGpu};
pub use code::Code;
pub use cpu::Cpu;
pub use cuda::{Cuda, Nvrtc, cuda_headers, cuda_programs, disassemble, keeping_context, use_python_packages};
pub use device::{Device, Memory};
pub use engine::Engine;
pub use host::require_host_memory;
pub use mpi::Processes;
pub use one_shot::{Choice, OneShotEngine, Use};
pub use planner::{Planned, Planner};
pub use reductions::{Interpreted, Measure, NotFinite, NotFiniteCount, Query, Sample, State, Subject, Value};
pub use slabs::{Block, Division, Prices, Slabs, Splitting};
pub use start::{Start, find_kinds};
pub use timing::Stopwatch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The device or its compiler is missing, or failed.
    #[error("{0}")]
    Device(String),
    #[error("this needs at least {needed} bytes of memory on the {device}, and {free} are free")]
    Memory { needed: usize, free: usize, device: &'static str },
    #[error(transparent)]
    Invalid(#[from] manykind_ir::Invalid),
    #[error("the model stopped the run")]
    Fault(manykind_ir::Fault),
    #[error("a value is not finite")]
    NotFinite(NotFinite),
}

pub type Result<T> = std::result::Result<T, Error>;
