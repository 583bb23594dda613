//! Reads the files that the arguments name, and hands them to the library.

use anyhow::{Context, Result};
use manykind::{Model, Setup};

use crate::arguments::Problem;
use crate::files::read_array;

pub fn set_up(arguments: &Problem, model: &Model) -> Result<Setup> {
    let mut setup = Setup::new(model).seed(arguments.seed).math(arguments.math);
    if let Some(path) = &arguments.map {
        let labels = read_array(path)?;
        setup = setup.map(&labels).with_context(|| format!("cannot use `{}` as a map", path.display()))?;
    }
    if let Some(shape) = &arguments.shape {
        setup = setup.shape(&shape.0);
    }
    if let Some(device) = arguments.device.0 {
        setup = setup.device(device);
    }
    if let Some(threads) = arguments.threads {
        setup = setup.threads(threads.get());
    }
    for (name, value) in &arguments.set {
        setup = setup.set_text(name, value)?;
    }
    for (name, path) in &arguments.load {
        let array = read_array(path)?;
        setup = setup.load(name, array).with_context(|| format!("cannot load `{}`", path.display()))?;
    }
    Ok(setup)
}
