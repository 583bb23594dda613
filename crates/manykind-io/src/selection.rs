//! The fields that a path on the command line stands for.

use anyhow::Result;
use manykind::{Field, Model};

/// Whether `name` is `path`, or a field or component below it.
pub fn is_under(name: &str, path: &str) -> bool {
    name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// In the model's order, however `paths` lists them.
pub fn fields_under(model: &Model, paths: &[impl AsRef<str>]) -> Result<Vec<Field>> {
    let (mut fields, paths) = (model.fields(), || paths.iter().map(|path| path.as_ref().trim()));
    for path in paths().filter(|path| !fields.iter().any(|field| is_under(&field.name, path))) {
        model.field(path)?;
    }
    fields.retain(|field| paths().any(|path| is_under(&field.name, path)));
    Ok(fields)
}

/// For a flag that means every field when it names none.
pub fn fields_or_all(model: &Model, paths: &[String]) -> Result<Vec<Field>> {
    if paths.is_empty() { Ok(model.fields()) } else { fields_under(model, paths) }
}

/// The same for the names of fields, parameters and totals.
pub fn names_or_all(model: &Model, paths: &[String]) -> Result<Vec<String>> {
    let (parameters, totals) = (model.parameters().into_iter(), model.totals().into_iter());
    let mut names = Vec::from_iter(parameters.map(|own| own.name).chain(totals.map(|own| own.name)));
    names.extend(model.fields().into_iter().map(|own| own.name));
    let trimmed = || paths.iter().map(|path| path.trim());
    for path in trimmed().filter(|path| !names.iter().any(|name| is_under(name, path))) {
        model.field(path)?;
    }
    names.retain(|name| paths.is_empty() || trimmed().any(|path| is_under(name, path)));
    Ok(names)
}
