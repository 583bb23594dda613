//! Files for [`manykind`]: maps and fields in; results, checkpoints, pictures and records out. It never prints.
//!
//! The command and the Python package are built on it, so all three read and write the same files.
//!
//! ```
//! use manykind::{Model, Setup};
//! use manykind_io::{Map, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::write("cover.csv", "11,41,42\n11,11,43\n")?;
//! # std::fs::write("model.rs", "pub enum Cell { Water, Forest(f32) }
//! # pub fn grow(cell: &mut Cell) { if let Cell::Forest(height) = cell { *height += 0.5 } }")?;
//! let model = Model::load("model.rs")?;
//! let map = Map::read("cover.csv", &model, Some(&"11=Water,41..=43=Forest".parse()?))?;
//! let mut simulation = map.apply(Setup::new(&model))?.start()?;
//!
//! let mut options = Options::default();
//! (options.movie, options.checkpoint) = (Some("growth.gif".into()), Some("state.npz".into()));
//! manykind_io::run(&mut simulation, 10, &options)?;
//!
//! let (setup, step) = manykind_io::resume(&model, "state.npz")?;
//! assert_eq!((step, setup.start()?.read("Forest.0")?.to_vec()?), (10, vec![5.0f32; 3]));
//! # Ok::<(), manykind_io::Error>(())
//! ```

#[doc(hidden)]
pub mod files;
mod load;
mod map;
mod picture;
mod processes;
#[doc(hidden)]
pub mod saved;
mod selection;
mod settings;
#[doc(hidden)]
pub mod watch;

pub use anyhow::{Error, Result};
pub use load::{Grid, load, read_field, read_settings};
pub use map::{Legend, Map};
pub use picture::{Range, Slice};
#[doc(hidden)]
pub use processes::{agree, led};
pub use saved::{resume, resume_shared, save};
#[doc(hidden)]
pub use selection::{fields_or_all, names_or_all};
#[doc(hidden)]
pub use settings::Settings;
pub use watch::{Options, Probe, Report, Tolerance, run};

/// As `--shape` takes it.
#[doc(hidden)]
pub fn shape_text(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}
