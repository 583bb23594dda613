//! Reads the files that the arguments name, and hands them to the library.

mod settings;

use anyhow::{Context, Result};
use manykind::{Model, Setup};

use crate::arguments::Problem;
use crate::files::read_array;
use settings::Settings;

pub fn set_up(arguments: &Problem, model: &Model) -> Result<Setup> {
    let mut setup = Setup::new(model).seed(arguments.seed).math(arguments.math);
    if let Some(path) = &arguments.map {
        let labels = read_array(path, &[])?;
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
    let settings = Settings::of(model);
    for (name, value) in arguments.set.iter().flat_map(|(name, value)| settings.spell_out(name, value)) {
        setup = setup.set_text(&name, &value)?;
    }
    for (name, path) in &arguments.load {
        for (choice, variant) in settings.variants_around(name) {
            setup = setup.set_text(&choice, &variant)?;
        }
        let array = read_array(path, &[name, &format!("@param.{name}")])?;
        setup = setup.load(name, array).with_context(|| format!("cannot load `{}`", path.display()))?;
    }
    Ok(setup)
}
