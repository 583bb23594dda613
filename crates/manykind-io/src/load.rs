//! Fields, parameters and tables from files.

mod align;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use manykind::{Array, Geometry, Model, Parameter, Scalar, Setup};

use crate::Settings;
use crate::files::{self, Parts, Raster, Wanted};
use crate::map::Code;
use crate::saved::PARAMETER_PREFIX;

/// As `--load`: fills a field, a parameter, a column of a table, or a whole table from columns with names.
///
/// Give the run its map first, so that a field can be turned to lie as the map does.
pub fn load(mut setup: Setup, name: &str, path: impl AsRef<Path>) -> Result<Setup> {
    let (model, path) = (setup.model().clone(), path.as_ref());
    setup.input_files.extend(files::input("--load", path));
    let (shape, geometry) = setup.grid();
    let rank = shape.zip(model.field(name).ok()).map(|(shape, field)| shape.len() + field.axes.len());
    let parts = rank
        .filter(|_| setup.is_shared())
        .and_then(|rank| Parts::open(path, Wanted { names: &[name], rank: Some(rank), shape: None }));
    // One that may have to be turned is read whole.
    if let Some(parts) = parts.filter(|own| own.geometry.is_none() || geometry.is_none()) {
        return setup.load_in_parts(name, Arc::new(parts)).with_context(|| cannot_load(path));
    }
    let loads = match model.field(name) {
        Ok(_) => vec![(name.to_owned(), read_field(&model, (shape, geometry), name, path)?)],
        Err(_) => read_settings(&model, (shape, geometry), name, path)?,
    };
    let loaded = loads.into_iter().try_fold(setup, |setup, (name, values)| setup.load(&name, values));
    loaded.with_context(|| cannot_load(path))
}

/// A grid's shape and geometry, where they are known.
pub type Grid<'a> = (Option<&'a [usize]>, Option<&'a Geometry>);

fn cannot_load(path: &Path) -> String {
    format!("cannot load `{}`", path.display())
}

/// The values for [`manykind::Simulation::write`], lying as the grid does. Where the file has no data, they are NaN.
pub fn read_field(model: &Model, grid: Grid, name: &str, path: &Path) -> Result<Array> {
    let field = model.field(name)?;
    let shape = grid.0.map(|shape| [shape, &field.axes].concat());
    let rank = shape.as_ref().map(Vec::len).or(model.dimensions().map(|axes| axes + field.axes.len()));
    // A private field may also be packed.
    let shape = shape.as_deref().filter(|_| field.kind.is_none());
    let raster = files::read(path, Wanted { names: &[name], rank, shape })?;
    numbers(raster, grid, field.scalar.is_float()).with_context(|| cannot_load(path))
}

/// The single parameters that loading `name` sets, with their values.
pub fn read_settings(model: &Model, grid: Grid, name: &str, path: &Path) -> Result<Vec<(String, Array)>> {
    let parameters = model.parameters();
    let variants = Settings::of(model).variants_around(name).into_iter();
    let mut settings: Vec<_> = variants
        .map(|(name, text)| model.parse_value(&name, &text).map(|own| (name, own)))
        .collect::<Result<_, _>>()?;
    let (own, prefix) = (parameters.iter().find(|own| own.name == name), format!("{name}."));
    let columns = Vec::from_iter(parameters.iter().filter(|own| own.table && own.name.starts_with(&prefix)));
    if own.is_none() && !columns.is_empty() {
        settings
            .extend(table(&columns, &prefix, files::read_columns(path)?).with_context(|| cannot_load(path))?);
        return Ok(settings);
    }
    let (saved, last) = (format!("{PARAMETER_PREFIX}{name}"), name.rsplit('.').next().unwrap_or(name));
    let (is_table, shape) = (own.is_some_and(|own| own.table), own.map(|own| own.default.shape()));
    let raster = match shape {
        Some([_, row @ ..]) if is_table => read_column(path, &[name, last, &saved], row, grid.0)?,
        _ => files::read(path, Wanted { names: &[name, &saved], rank: None, shape })?,
    };
    let grid = if is_table { grid } else { (None, None) };
    settings.push((name.to_owned(), numbers(raster, grid, false).with_context(|| cannot_load(path))?));
    Ok(settings)
}

/// A list of rows or, failing that, a row for each element of the grid.
fn read_column(path: &Path, names: &[&str], row: &[usize], grid: Option<&[usize]>) -> Result<Raster> {
    let list = files::read(path, Wanted { names, rank: Some(1 + row.len()), shape: None });
    let is_list = list.as_ref().is_ok_and(|list| list.values.shape().get(1..) == Some(row));
    let Some(shape) = grid.filter(|_| !is_list).map(|grid| [grid, row].concat()) else { return list };
    files::read(path, Wanted { names, rank: Some(shape.len()), shape: Some(&shape) }).or(list)
}

/// Each of the table's columns, from the file's column of that name.
fn table(columns: &[&Parameter], prefix: &str, found: Vec<(String, Array)>) -> Result<Vec<(String, Array)>> {
    let column = |column: &&Parameter| {
        let short = &column.name[prefix.len()..];
        let names = [short, &column.name, &format!("{PARAMETER_PREFIX}{}", column.name)];
        let mut own = found.iter().filter(|(heading, _)| names.contains(&heading.as_str()));
        match (own.next(), own.next()) {
            (Some((_, values)), None) => Ok((column.name.clone(), values.clone())),
            (Some(_), Some(_)) => bail!("it has two columns `{short}`"),
            (None, _) => {
                let headings = Vec::from_iter(found.iter().map(|(heading, _)| heading.as_str()));
                bail!("it has no column `{short}`, only `{}`", headings.join("`, `"))
            }
        }
    };
    columns.iter().map(column).collect()
}

fn numbers(mut raster: Raster, (shape, geometry): Grid, can_be_nan: bool) -> Result<Array> {
    ensure!(!raster.are_colours, "its pixels are colours, not numbers: save it as grey");
    if raster.no_data.is_some() {
        let missing = Vec::from_iter(
            Code::all(&raster).enumerate().filter(|own| own.1 == Code::NoData).map(|own| own.0),
        );
        ensure!(
            missing.is_empty() || can_be_nan,
            "{} of its values are no data, which only a field of floats can hold, as NaN: fill them first",
            missing.len()
        );
        if !missing.is_empty() {
            raster.values = raster.values.convert(Scalar::F64)?;
            missing.into_iter().for_each(|index| raster.values.set_bits(index, f64::NAN.to_bits()));
        }
    }
    match (shape.zip(geometry), &raster.geometry) {
        (Some((shape, grid)), Some(own)) if raster.values.shape().len() >= shape.len() => {
            align::onto(raster.values, own, shape, grid)
        }
        _ => Ok(raster.values),
    }
}
