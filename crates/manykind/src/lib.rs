//! Write an `enum` and a `match`; get the GPU code an expert would have tuned by hand.
//!
//! A [`Model`] is a file of plain Rust, with any modules. A [`Setup`] gives it a map, parameters and a device, and starts a
//! [`Simulation`], whose fields are read by name. With `model!` and [`Typed`], they are the model's own types instead.
//! Simulations share nothing, so each can have its own thread.
//!
//! ```
//! use manykind::{Model, Setup};
//!
//! let source = "
//!     pub enum Account { Saving { balance: f32 }, Closed }
//!     pub fn year(account: &mut Account) {
//!         if let Account::Saving { balance } = account {
//!             *balance = *balance * 1.5 + 1.0;
//!         }
//!     }";
//! let model = Model::parse("accounts.rs", source)?;
//! let mut simulation = Setup::new(&model).shape(&[1000]).start()?;
//! simulation.step(2)?;
//! assert_eq!(simulation.read("Saving.balance")?.to_vec::<f32>()?, [2.5; 1000]);
//! # Ok::<(), manykind::Error>(())
//! ```

mod bench;
mod blow_up;
mod checkpoint;
mod clock;
mod emit;
mod error;
pub mod explain;
mod fields;
mod fingerprint;
mod geometry;
mod init_checks;
mod labels;
mod model;
mod one_shot;
mod options;
mod parameters;
pub mod prelude;
mod processes;
mod reading;
mod rows;
mod setup;
mod simulation;
mod start;
mod totals;
mod typed;
mod watching;

pub use bench::{Bench, Timing};
pub use checkpoint::Checkpoint;
pub use clock::Clock;
pub use error::{BlewUp, Error, Fault, ModelError, NotFinite};
pub use explain::Explanation;
pub use geometry::Geometry;
pub use manykind_ir::{Array, ArrayError, Number, Scalar};
pub use manykind_runtime::{Measure, Sample, Value};
pub use model::{Field, Model, Parameter};
pub use one_shot::{Call, OneShot};
pub use options::{Device, Math, Plan, Stage};
pub use processes::{Communicator, Workload};
pub use setup::Setup;
pub use simulation::Simulation;
pub use totals::Total;
pub use typed::{Kinds, Stored, Typed};

/// Includes a model file as a module, and lets [`Typed`] run it on that module's types.
///
/// The path starts at the crate's `Cargo.toml`. Code outside the model language is a compile error that shows its line.
///
/// ```
/// manykind::model!(pub mod sheet = "models/sheet.rs");
/// use manykind::Typed;
///
/// fn main() -> Result<(), manykind::Error> {
///     let setup = Typed::<sheet::Cell>::setup(&sheet::Params::default())?;
///     let mut simulation = Typed::start(setup.shape(&[32, 48]))?;
///     simulation.step(10)?;
///     let cells: Vec<sheet::Cell> = simulation.kinds()?;
///     assert!(matches!(cells[0], sheet::Cell::Muscle { gate, .. } if gate < 1.0));
///     Ok(())
/// }
/// ```
#[cfg(feature = "macros")]
pub use manykind_macros::model;

#[cfg(all(doctest, feature = "macros"))]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

/// What the command and the Python package need beyond the public interface. It may change in any release.
#[doc(hidden)]
pub mod bindings {
    pub use crate::labels::about_codes;
    pub use crate::processes::Part;
    pub use crate::rows::{Rows, bands};
    pub use crate::watching::item_name;
    pub use manykind_ir::position;
    pub use manykind_runtime::{
        BorrowedArray, OnGpu, Splitting, keeping_context, require_host_memory, use_python_packages,
    };
}
