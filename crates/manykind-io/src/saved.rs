//! A run's state in a file: what `--out`, snapshots and checkpoints write, and `--resume` reads.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use manykind::bindings::Rows;
use manykind::{Array, Checkpoint, Communicator, Error, Field, Model, Setup, Simulation};

use crate::files::{
    Destination, Format, Layer, NpzReader, NpzWriter, Parts, ends_in, input, write_nifti, write_tiff,
    write_vti,
};
use crate::selection::fields_under;
use crate::watch::Files;
use crate::{Report, led};

/// Raise this when a reader of the old files would misread the new ones, and go on reading the old.
const FORMAT_VERSION: u32 = 1;
/// No field's name can start with `@`.
pub(crate) const PARAMETER_PREFIX: &str = "@param.";
const TOTAL_PREFIX: &str = "@total.";
const SET_UP_PREFIX: &str = "@set_up.";
pub(crate) const RESUME: &str = "--resume";
pub(crate) const EXTENSIONS: &[&str] = &["npz", "vti", "nii", "nii.gz", "tif", "tiff"];

impl Format {
    /// A name without a known ending gets an `.npz`.
    pub(crate) fn of_output(path: &Path) -> Self {
        let is_written =
            |own: &Self| matches!(own, Self::Vti | Self::Nifti | Self::GzippedNifti | Self::Tiff);
        Self::of(path).filter(is_written).unwrap_or(Self::Npz)
    }

    /// What a file holds: the fields under `paths`, or all of them.
    pub(crate) fn fields(self, model: &Model, paths: Option<&[String]>) -> Result<Vec<Field>> {
        let is_image = !matches!(self, Self::Npz | Self::Vti);
        let mut fields = match paths {
            Some(paths) if is_image => fields_under(model, paths)?,
            // Private fields mean nothing without `kind`.
            Some(paths) => fields_under(model, &[paths, &["kind".to_owned()]].concat())?,
            None => model.fields(),
        };
        // A viewer opens on the first layer.
        fields.sort_by_key(|field| is_image && field.name == "kind");
        Ok(fields)
    }
}

pub fn check_extension(flag: &str, path: &Path, known: &[&str]) -> Result<()> {
    if path.extension().is_some() && !known.iter().any(|extension| ends_in(path, extension)) {
        let advice = path.with_extension(known[0]);
        bail!("{flag} writes a .{} file: name it `{}`", known.join(" or ."), advice.display());
    }
    Ok(())
}

/// As `--out` and `--fields`. The file appears whole or not at all, and never over one of the simulation's input files.
/// A run that has blown up is saved, and is then an error.
pub fn save(path: impl AsRef<Path>, simulation: &mut Simulation, fields: Option<&[String]>) -> Result<()> {
    led(simulation, &mut Report::default(), |simulation, _| {
        let destination =
            Files::of(simulation).claim("`save`", path.as_ref(), EXTENSIONS, fields.is_none())?;
        simulation.apply_changes()?;
        check(path.as_ref(), simulation, fields)?;
        let checked = simulation.check_unless_told();
        write(&destination, simulation, fields).and(checked.map_err(Into::into))
    })
}

/// In the format that the name of the file asks for.
pub fn write(destination: &Destination, simulation: &Simulation, paths: Option<&[String]>) -> Result<()> {
    let (format, placement) = (Format::of_output(destination.given()), simulation.placement());
    // A GeoTIFF would put a grid that has no map somewhere on Earth.
    let geometry = if format == Format::Tiff { simulation.geometry() } else { placement.as_ref() };
    let mut fields = format.fields(simulation.model(), paths)?;
    fields.retain(|field| format == Format::Npz || !field.axes.contains(&0));
    let layers = match format {
        Format::Npz => return write_npz(destination, simulation, &fields),
        Format::Vti => {
            return destination
                .write(|file| write_vti(file, time_or_step(simulation), simulation, &fields, geometry));
        }
        _ => layers(simulation, &fields)?,
    };
    let layers = Vec::from_iter(layers.iter().map(|(name, values)| Layer { name: name.clone(), values }));
    destination.write(|file| match format {
        Format::Tiff => write_tiff(file, &layers, geometry),
        _ => write_nifti(file, &layers, geometry, format == Format::GzippedNifti),
    })
}

pub(crate) fn time_or_step(simulation: &Simulation) -> f64 {
    simulation.time().unwrap_or(simulation.steps_done() as f64)
}

/// Each component of each field, over the whole grid.
fn layers(simulation: &Simulation, fields: &[Field]) -> Result<Vec<(String, Array)>> {
    let mut all = Vec::from_iter(fields.iter().map(|field| vec![Vec::new(); field.components().len()]));
    let Ok(()) = simulation.read_in_parts(&names(fields), true, |part| {
        let (layers, size) = (&mut all[part.field], fields[part.field].scalar.size());
        let components = layers.len();
        for (place, layer) in layers.iter_mut().enumerate() {
            layer.extend(part.bytes.chunks_exact(size).skip(place).step_by(components).flatten());
        }
        Ok::<_, Infallible>(())
    })?;
    let layers = fields.iter().zip(all).flat_map(|(field, layers)| {
        let named = field.components().into_iter().zip(layers);
        named.map(|(name, bytes)| Ok((name, Array::from_bytes(field.scalar, simulation.shape(), bytes)?)))
    });
    layers.collect()
}

fn write_npz(destination: &Destination, simulation: &Simulation, fields: &[Field]) -> Result<()> {
    let model = simulation.model();
    destination.write(|file| {
        let mut archive = NpzWriter::new(file);
        add_fields(&mut archive, simulation, fields)?;
        archive.add("@format", &Array::new(&[], &[FORMAT_VERSION])?)?;
        archive.add("@step", &Array::new(&[], &[simulation.steps_done()])?)?;
        simulation.time().map_or(Ok(()), |time| archive.add("@time", &Array::new(&[], &[time])?))?;
        archive.add("@seed", &Array::new(&[], &[simulation.seed()])?)?;
        archive.add_strings("@math", &[simulation.math().to_string()])?;
        archive.add_strings("@kinds", model.kinds())?;
        archive.add_strings("@model", &model.fingerprint())?;
        for name in model.parameters().into_iter().map(|parameter| parameter.name) {
            archive.add(&format!("{PARAMETER_PREFIX}{name}"), &simulation.parameter(&name)?)?;
        }
        for name in model.totals().into_iter().map(|total| total.name) {
            archive.add(&format!("{TOTAL_PREFIX}{name}"), &simulation.total(&name)?)?;
        }
        for (name, values) in simulation.set_up()? {
            archive.add(&format!("{SET_UP_PREFIX}{name}"), &values)?;
        }
        archive.finish()
    })
}

fn names(fields: &[Field]) -> Vec<&str> {
    fields.iter().map(|field| field.name.as_str()).collect()
}

/// Fields leave the device sooner together, so they go in as few groups as the host has room for.
fn add_fields(
    archive: &mut NpzWriter<impl Write + Seek>,
    simulation: &Simulation,
    fields: &[Field],
) -> Result<()> {
    let mut has_begun = false;
    let added = simulation.read_in_parts(&names(fields), false, |part| {
        let Field { name, scalar, .. } = &fields[part.field];
        has_begun = true;
        part.shape.map_or(Ok(()), |shape| archive.begin(name, *scalar, shape))?;
        archive.extend(part.bytes)
    });
    match added {
        Err(Error::Device(_)) if fields.len() > 1 && !has_begun => {
            fields.chunks(fields.len().div_ceil(2)).try_for_each(|half| add_fields(archive, simulation, half))
        }
        added => added?,
    }
}

/// Fails if the format cannot hold these fields, or the host lacks the memory to save them.
pub fn check(path: &Path, simulation: &Simulation, paths: Option<&[String]>) -> Result<()> {
    let format = Format::of_output(path);
    let fields = format.fields(simulation.model(), paths)?;
    let components = Vec::from_iter(fields.iter().flat_map(Field::components));
    ensure!(!components.is_empty(), "the fields to save hold no values");
    ensure!(
        format != Format::Tiff || simulation.shape().len() < 3 || components.len() == 1,
        "a TIFF stack holds one value for each element: name one field, as in `--fields {}`, or save a .nii",
        fields[0].name
    );
    let together = if format == Format::Npz { 1 } else { fields.len() };
    names(&fields).chunks(together).try_for_each(|names| {
        simulation
            .require_room_to_read(names)
            .with_context(|| format!("`{}` could not be saved", names.join("`, `")))
    })
}

/// As `--resume`: the run saved at `path`, and its step.
pub fn resume(model: &Model, path: impl AsRef<Path>) -> Result<(Setup, u64)> {
    resume_shared(model, path, &Communicator::default())
}

/// The same for processes that are to share the run. Each reads only its own rows.
pub fn resume_shared(
    model: &Model,
    path: impl AsRef<Path>,
    communicator: &Communicator,
) -> Result<(Setup, u64)> {
    let restore = || {
        let (setup, mut files) = (Setup::new(model).communicator(communicator), BTreeMap::new());
        let checkpoint = load(path.as_ref(), model, setup.is_shared().then_some(&mut files))?;
        let step = checkpoint.step;
        let mut setup = setup.resume_in_parts(checkpoint, files)?;
        setup.input_files.extend(input(RESUME, path.as_ref()));
        anyhow::Ok((setup, step))
    };
    restore().with_context(|| format!("cannot resume `{}`", path.as_ref().display()))
}

/// With `files`, the fields go there, unread.
fn load(
    path: &Path,
    model: &Model,
    mut files: Option<&mut BTreeMap<String, Arc<dyn Rows>>>,
) -> Result<Checkpoint> {
    let extension = path.extension().unwrap_or_default().display();
    ensure!(
        Format::of_output(path) == Format::Npz,
        "a .{extension} file is only for viewing: resume from an .npz"
    );
    let mut archive = NpzReader::new(BufReader::new(File::open(path)?))?;
    let names = archive.names()?;
    ensure!(names.iter().any(|name| name == "@format"), "manykind did not save it: it has no `@format`");
    let mut number = |name| match archive.array(name)?.to_vec::<u64>().as_deref() {
        Ok(&[number]) => Ok(number),
        _ => bail!("its `{name}` is not one whole number"),
    };
    let format = number("@format")?;
    ensure!(
        format <= FORMAT_VERSION.into(),
        "it has format {format}, and this manykind reads up to format {FORMAT_VERSION}: use a newer manykind"
    );
    let (step, seed) = (number("@step")?, number("@seed")?);
    let math = archive.strings("@math")?.concat().parse().context("its `@math` is unknown")?;
    let mut checkpoint = Checkpoint::new(archive.strings("@model")?, step, seed, math);

    // The library refuses another model's checkpoint by its differences, and needs no arrays for that.
    if checkpoint.fingerprint != model.fingerprint() {
        return Ok(checkpoint);
    }
    if let Some(lacking) = model.fields().iter().find(|field| !names.contains(&field.name)) {
        bail!("it lacks `{}`: a file saved with --fields holds only part of the state", lacking.name);
    }
    for name in names {
        if let Some(parameter) = name.strip_prefix(PARAMETER_PREFIX) {
            checkpoint.parameters.insert(parameter.to_owned(), archive.array(&name)?);
        } else if let Some(own) = name.strip_prefix(SET_UP_PREFIX) {
            checkpoint.set_up.insert(own.to_owned(), archive.array(&name)?);
        } else if model.field(&name).is_ok() {
            if let Some(files) = &mut files
                && let Some(parts) = Parts::in_archive(path, &mut archive, &name)
            {
                files.insert(name, Arc::new(parts));
                continue;
            }
            let values = archive.array(&name)?;
            checkpoint.fields.insert(name, values);
        }
    }
    Ok(checkpoint)
}
