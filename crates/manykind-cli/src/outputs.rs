//! The files that a run writes, and what goes into `--out`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use manykind::{Array, Model, Simulation};

use crate::arguments::Run;
use crate::files::{Destination, NpzWriter, split_array_name};

/// Raise this when a reader of the old `--out` files would misread the new ones.
const FORMAT_VERSION: u32 = 1;

pub struct Outputs {
    state: Option<Destination>,
    fields: Vec<String>,
    pub image: Option<Destination>,
    pub movie: Option<Destination>,
}

impl Outputs {
    /// Makes sure that each file can be written, and is neither an input nor another output.
    pub fn check(arguments: &Run, model: &Model) -> Result<Self> {
        let mut taken = inputs(arguments);
        let mut claim = |flag: &'static str, path: &Option<PathBuf>, extension: &str| {
            let Some(path) = path else { return Ok(None) };
            let destination = Destination::check(path)?;
            if let Some((owner, _)) = taken.iter().find(|(_, other)| other == destination.resolved()) {
                bail!("{flag} would overwrite `{}`, which is the file of {owner}", path.display());
            }
            if path.extension().is_some_and(|found| !found.eq_ignore_ascii_case(extension)) {
                let advice = path.with_extension(extension);
                bail!("{flag} writes a .{extension} file: name it `{}`", advice.display());
            }
            taken.push((flag, destination.resolved().to_owned()));
            Ok(Some(destination))
        };
        Ok(Self {
            state: claim("--out", &arguments.out, "npz")?,
            image: claim("--image", &arguments.image, "png")?,
            movie: claim("--movie", &arguments.movie, "gif")?,
            fields: saved_fields(model, arguments.fields.as_deref())?,
        })
    }

    /// Writes `--out`, if it was given. No field's name can start with `@`.
    pub fn save_state(&self, model: &Model, simulation: &Simulation) -> Result<()> {
        let Some(destination) = &self.state else { return Ok(()) };
        destination.write(|file| {
            let mut archive = NpzWriter::new(file);
            for name in &self.fields {
                archive.add(name, &simulation.read(name)?)?;
            }
            archive.add("@format", &Array::new(&[], &[FORMAT_VERSION])?)?;
            archive.add("@step", &Array::new(&[], &[simulation.steps_done()])?)?;
            archive.add("@seed", &Array::new(&[], &[simulation.seed()])?)?;
            archive.add_strings("@kinds", model.kinds())?;
            for parameter in model.parameters() {
                archive
                    .add(&format!("@param.{}", parameter.name), &simulation.parameter(&parameter.name)?)?;
            }
            archive.finish()
        })
    }
}

/// The files that the run reads, with links resolved. One that is missing is reported when it is read.
fn inputs(arguments: &Run) -> Vec<(&'static str, PathBuf)> {
    let mut inputs: Vec<(_, &Path)> = vec![("the model", &arguments.problem.model)];
    inputs.extend(arguments.problem.map.iter().map(|path| ("--map", split_array_name(path).0)));
    inputs.extend(arguments.problem.load.iter().map(|(_, path)| ("--load", split_array_name(path).0)));
    inputs.into_iter().filter_map(|(owner, path)| Some((owner, path.canonicalize().ok()?))).collect()
}

/// In the model's order, however `--fields` lists them. Private fields mean nothing without `kind`.
fn saved_fields(model: &Model, wanted: Option<&[String]>) -> Result<Vec<String>> {
    let names: Vec<String> = model.fields().into_iter().map(|field| field.name).collect();
    let Some(wanted) = wanted else { return Ok(names) };
    for path in wanted.iter().filter(|path| !names.iter().any(|name| is_under(name, path))) {
        model.field(path)?;
    }
    Ok(names
        .into_iter()
        .filter(|name| name == "kind" || wanted.iter().any(|path| is_under(name, path)))
        .collect())
}

fn is_under(name: &str, path: &str) -> bool {
    name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
