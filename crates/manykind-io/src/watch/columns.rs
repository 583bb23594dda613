//! The columns that `--probe` and `--watch` ask for.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use manykind::bindings::item_name;
use manykind::{Field, Measure, Model};

use super::{Options, Probe};
use crate::selection::{fields_under, is_under};
use crate::shape_text;

/// Of the parameters and totals under one path.
const MAX_VALUES: usize = 4096;

pub struct Column {
    /// It starts as a Rust name does, and has no comma or quote. So it needs no quoting, and is no formula.
    pub heading: String,
    /// The title of its graph, which it shares with the columns on the same scale.
    pub graph: String,
    pub component: String,
    pub measure: Measure,
}

pub fn columns(options: &Options, model: &Model, shape: &[usize]) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for Probe { paths, position } in &options.probe {
        let (measure, indices) =
            (Measure::At(flat_index(position, shape)?), position.iter().map(usize::to_string));
        let place = indices.collect::<Vec<_>>().join(":");
        for (_, component) in components(model, paths)? {
            columns.push(Column {
                heading: format!("{component}@{place}"),
                graph: component.clone(),
                component,
                measure,
            });
        }
    }
    let mut fields = Vec::new();
    for path in options.watch.iter().map(|path| path.trim()) {
        let (globals, stem) = (globals(model, path)?, path.split('[').next().unwrap_or(path));
        if globals.is_empty() || fields_under(model, &[stem]).is_ok() {
            fields.push(path.to_owned());
        }
        columns.extend(globals);
    }
    for (field, name) in components(model, &fields)? {
        let mut add = |heading, graph: &str, measure| {
            columns.push(Column {
                heading,
                graph: format!("{graph} of {name}"),
                component: name.clone(),
                measure,
            });
        };
        let Some(variants) = &field.variants else {
            add(format!("sum({name})"), "sum", Measure::Sum);
            add(format!("min({name})"), "range", Measure::Min);
            add(format!("max({name})"), "range", Measure::Max);
            continue;
        };
        let prefix = if name == "kind" { String::new() } else { format!("{name}=") };
        for (number, variant) in variants.iter().enumerate() {
            add(format!("count({prefix}{variant})"), "counts", Measure::Count(number));
        }
    }
    let mut seen = HashSet::new();
    columns.retain(|column| seen.insert(column.heading.clone()));
    Ok(columns)
}

/// The values under a path of the parameters and the totals.
fn globals(model: &Model, path: &str) -> Result<Vec<Column>> {
    let parameters = model.parameters().into_iter().filter(|own| !own.table);
    let parameters =
        Vec::from_iter(parameters.map(|own| (own.name, own.default.shape().to_vec(), Measure::Parameter)));
    let totals = model.totals().into_iter().map(|own| (own.name, own.shape, Measure::Total));
    let (stem, mut columns) = (path.split('[').next().unwrap_or(path), Vec::new());
    for (name, shape, measure) in
        parameters.iter().cloned().chain(totals).filter(|own| is_under(&own.0, stem))
    {
        let is_ambiguous = measure == Measure::Total && parameters.iter().any(|own| own.0 == name);
        let items = (0..shape.iter().product()).map(|item| item_name(&name, &shape, item));
        for component in items.filter(|item| is_under(item, path)).take(MAX_VALUES + 1) {
            let heading = if is_ambiguous { format!("total({component})") } else { component.clone() };
            let graph = if is_ambiguous { format!("total {name}") } else { name.clone() };
            columns.push(Column { heading, graph, component, measure });
        }
        ensure!(
            columns.len() <= MAX_VALUES,
            "--watch: `{path}` has more than {MAX_VALUES} values\n  = help: name some, as in `{}`, or save them all with --snapshots",
            item_name(&name, &shape, 0)
        );
    }
    Ok(columns)
}

/// The name of each value under the paths, with its field.
fn components(model: &Model, paths: &[String]) -> Result<Vec<(Field, String)>> {
    let mut found = Vec::new();
    for path in paths.iter().map(|path| path.trim()) {
        let (before, stem) = (found.len(), path.split('[').next().unwrap_or(path));
        for field in fields_under(model, &[stem])? {
            let own = field.components().into_iter().filter(|name| is_under(name, path));
            found.extend(own.map(|name| (field.clone(), name)));
        }
        ensure!(found.len() > before, "`{stem}` has no value `{path}`: `manykind check` shows its type");
    }
    Ok(found)
}

fn flat_index(position: &[usize], shape: &[usize]) -> Result<usize> {
    let is_inside =
        position.len() == shape.len() && position.iter().zip(shape).all(|(index, extent)| index < extent);
    let last: Vec<String> = shape.iter().map(|extent| (extent - 1).to_string()).collect();
    ensure!(
        is_inside,
        "--probe: the {} grid has no element {position:?}; its positions run from {} to {}",
        shape_text(shape),
        vec!["0"; shape.len()].join(","),
        last.join(",")
    );
    Ok(position.iter().zip(shape).fold(0, |flat, (index, extent)| flat * extent + index))
}
