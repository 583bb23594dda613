//! Reads the files that the arguments name, and hands them to the library.

use std::path::Path;

use anyhow::Result;
use manykind::{Communicator, Model, Setup};
use manykind_io::watch::Files;
use manykind_io::{Legend, Map, Settings};

use crate::arguments::{Assigned, Problem};
use crate::say;

pub fn set_up(arguments: &Problem, model: &Model) -> Result<Setup> {
    set_up_shared(arguments, model, &Communicator::default())
}

pub fn set_up_shared(arguments: &Problem, model: &Model, communicator: &Communicator) -> Result<Setup> {
    apply(arguments, model, with_map(arguments, model, communicator)?)
}

/// The same, from the run saved at `path`. It also gives that run's step.
pub fn resume(
    arguments: &Problem,
    model: &Model,
    path: &Path,
    communicator: &Communicator,
) -> Result<(Setup, u64)> {
    let (setup, step) = manykind_io::resume_shared(model, path, communicator)?;
    let setup = setup.expect_map_of(with_map(arguments, model, communicator)?);
    for (name, _) in arguments.settings.loads().filter(|(name, _)| model.field(name).is_ok()) {
        say(format_args!("note: --load replaces the saved values of `{name}`"));
    }
    Ok((apply(arguments, model, setup)?, step))
}

/// The files that no output may replace.
pub fn inputs(arguments: &Problem, resume: Option<&Path>) -> Files {
    let mut inputs: Vec<(_, &Path)> = vec![("the model", &arguments.model)];
    inputs.extend(arguments.map.iter().map(|path| ("--map", path.as_path())));
    inputs.extend(arguments.labels.iter().map(|path| ("--labels", Path::new(path))));
    inputs.extend(arguments.settings.loads().map(|(_, path)| ("--load", path.as_path())));
    Files::read(inputs.into_iter(), resume)
}

fn with_map(arguments: &Problem, model: &Model, communicator: &Communicator) -> Result<Setup> {
    let legend = arguments.labels.as_deref().map(Legend::parse_or_read).transpose()?;
    let setup = Setup::new(model).communicator(communicator);
    arguments.map.iter().try_fold(setup, |setup, path| Map::load(setup, path, legend.as_ref()))
}

/// Everything but the map.
fn apply(arguments: &Problem, model: &Model, mut setup: Setup) -> Result<Setup> {
    setup = arguments.seed.into_iter().fold(setup, Setup::seed);
    setup = arguments.math.into_iter().fold(setup, Setup::math);
    setup = arguments.shape.iter().fold(setup, |setup, shape| setup.shape(&shape.0));
    setup = arguments.device.0.into_iter().fold(setup, Setup::device);
    setup = arguments.threads.map(usize::from).into_iter().fold(setup, Setup::threads);
    let settings = Settings::of(model);
    for (name, assigned) in &arguments.settings.0 {
        setup = match assigned {
            Assigned::Text(text) => settings
                .spell_out(name, text)
                .iter()
                .try_fold(setup, |setup, (name, text)| setup.set_text(name, text))?,
            Assigned::File(path) => manykind_io::load(setup, name, path)?,
        };
    }
    Ok(setup)
}
