//! What `check` prints.

use std::fmt::Debug;

use manykind::{Array, Field, Model, Number, Parameter, Scalar};
use manykind_io::shape_text;

/// A longer default is cut short.
const VALUES_SHOWN: usize = 8;

pub fn summary(model: &Model) -> String {
    let kinds = model.kinds().iter().enumerate().map(|(number, name)| [number.to_string(), name.clone()]);
    let defaults = [
        ("dimensions", model.dimensions().map(|dimensions| dimensions.to_string())),
        ("shape", model.shape().map(shape_text)),
        ("steps", model.steps().map(|steps| steps.to_string())),
    ];
    let part_row = |name: &str| {
        [name, if model.controls().contains(&name) { "control function" } else { "" }].map(str::to_owned)
    };
    section(&format!("kinds of {}", model.kind_type()), kinds)
        + &section("phases", model.step_order().into_iter().map(part_row))
        + &section("fields", model.fields().iter().map(field_row))
        + &section("parameters", model.parameters().iter().map(parameter_row))
        + &section("totals", model.totals().into_iter().map(|total| [total.name, total.type_name]))
        + &section("grid", defaults.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])))
}

/// A heading and aligned rows, or nothing if there are no rows.
fn section<const N: usize>(heading: &str, rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.collect();
    let mut text = if rows.is_empty() { String::new() } else { format!("{heading}:\n") };
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        text += &format!("{}\n", line.trim_end());
    }
    text
}

fn field_row(field: &Field) -> [String; 3] {
    let role = match field.kind {
        _ if field.name == "kind" => "",
        None => "shared",
        Some(_) => "private",
    };
    [field.name.clone(), type_text(field.scalar, &field.axes), role.to_owned()]
}

fn parameter_row(parameter: &Parameter) -> [String; 4] {
    let default = &parameter.default;
    let ty = match default.shape() {
        [_rows, axes @ ..] if parameter.table => format!("Vec<{}>", type_text(default.scalar(), axes)),
        axes => type_text(default.scalar(), axes),
    };
    [
        parameter.name.clone(),
        ty,
        value_text(default),
        if parameter.changes {
            "changes"
        } else if parameter.derived {
            "derived"
        } else {
            ""
        }
        .to_owned(),
    ]
}

fn type_text(scalar: Scalar, axes: &[usize]) -> String {
    axes.iter().rev().fold(scalar.to_string(), |inner, length| format!("[{inner}; {length}]"))
}

/// One value, or a flat list of the first few.
fn value_text(array: &Array) -> String {
    fn first<T: Number + Debug>(array: &Array) -> Vec<String> {
        array.to_vec::<T>().iter().flatten().take(VALUES_SHOWN).map(|value| format!("{value:?}")).collect()
    }
    let values = match array.scalar() {
        Scalar::Bool => first::<bool>(array),
        Scalar::F32 => first::<f32>(array),
        Scalar::F64 => first::<f64>(array),
        Scalar::U64 => first::<u64>(array),
        _ => first::<i64>(array),
    }
    .join(", ");
    match array.shape() {
        [] => values,
        _ if array.len() > VALUES_SHOWN => format!("[{values}, ...]"),
        _ => format!("[{values}]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_values_read_as_rust() {
        assert_eq!(type_text(Scalar::F32, &[2, 3]), "[[f32; 3]; 2]");
        assert_eq!(value_text(&Array::new(&[], &[0.1f32]).unwrap()), "0.1");
        assert_eq!(value_text(&Array::new(&[2], &[true, false]).unwrap()), "[true, false]");
        assert_eq!(value_text(&Array::new(&[9], &[-1i8; 9]).unwrap()), format!("[{}...]", "-1, ".repeat(8)));
    }
}
