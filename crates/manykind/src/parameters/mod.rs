//! Checks values from outside against the parameter, table or field that they are meant for.

mod changes;
pub mod compiled;
mod reads;
mod stale;

use manykind_ir::{Inputs, Leaf, Model, TableId};

use crate::error::unknown;
use crate::{Array, Error, Scalar};
pub use changes::{Changes, Init};
pub use reads::Reads;

/// A parameter, or a column of a table: its place in [`Inputs::settings`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting(pub usize);

pub fn names(model: &Model) -> Vec<&str> {
    let leaves =
        model.params.iter().map(|param| &param.leaf).chain(model.columns.iter().map(|column| &column.leaf));
    leaves.map(|leaf| leaf.name.as_str()).collect()
}

/// A table may have a row for each element, and only such a one is given in the grid's shape.
pub fn by_element(model: &Model, name: &str, grid: Option<&[usize]>, value: Array) -> Array {
    let column = model.columns.iter().find(|column| column.leaf.name == name);
    match column.zip(grid).filter(|(column, grid)| value.shape() == [grid, &column.leaf.axes[..]].concat()) {
        Some((column, grid)) => value.reshape([&[grid.iter().product()], &column.leaf.axes[..]].concat()),
        None => value,
    }
}

impl Setting {
    pub fn find(model: &Model, name: &str) -> Result<Self, Error> {
        let names = names(model);
        let position = names.iter().position(|&known| known == name);
        position.map(Self).ok_or_else(|| unknown("parameter", name, &names))
    }

    pub fn all(model: &Model) -> impl Iterator<Item = Self> + use<> {
        (0..model.params.len() + model.columns.len()).map(Self)
    }

    fn leaf(self, model: &Model) -> &Leaf {
        model.setting(self.0)
    }

    pub fn name(self, model: &Model) -> &str {
        &self.leaf(model).name
    }

    fn table(self, model: &Model) -> Option<TableId> {
        self.0.checked_sub(model.params.len()).map(|column| model.columns[column].table)
    }

    /// Whether they are the same, or columns of one table.
    fn moves_with(self, model: &Model, other: Self) -> bool {
        self == other || self.table(model).is_some() && self.table(model) == other.table(model)
    }

    pub fn get(self, inputs: &Inputs) -> &Array {
        inputs.setting(self.0)
    }

    /// A table takes any axes before those of its rows, so a grid-shaped array gives a row per element.
    /// Without any, it gets that one row.
    pub fn conform(self, model: &Model, value: Array) -> Result<Array, Error> {
        let leaf = self.leaf(model);
        let misfit = |wanted: String| {
            Error::Input(format!(
                "`{}` takes {wanted}, but was given the shape {:?}",
                leaf.name,
                value.shape()
            ))
        };
        if self.table(model).is_some() {
            let rows = value
                .shape()
                .strip_suffix(&leaf.axes[..])
                .filter(|rows| rows.iter().filter(|&&length| length != 1).count() <= 1)
                .or((value.shape() == [0]).then_some(&[0]));
            let rows = rows
                .ok_or_else(|| {
                    misfit(format!(
                        "a list of rows, each of shape {:?}, or a grid of them like the run's",
                        leaf.axes
                    ))
                })?
                .iter()
                .product();
            return Ok(conform(leaf, value)?.reshape([&[rows], &leaf.axes[..]].concat()));
        }
        if leaf.axes.is_empty() && value.len() != 1 {
            return Err(misfit("one value".to_owned()));
        }
        if !leaf.axes.is_empty() && value.shape() != leaf.axes {
            return Err(misfit(format!("the shape {:?}", leaf.axes)));
        }
        refuse_underflow(leaf, &value, |numbers| numbers.filter(|&number| number > 0.0).reduce(f64::min))?;
        Ok(conform(leaf, value)?.reshape(leaf.axes.clone()))
    }

    /// A number, `true` or `false`, the name of a variant, or a list of them in brackets.
    pub fn parse(self, model: &Model, text: &str) -> Result<Array, Error> {
        let (leaf, mut bits) = (self.leaf(model), Vec::new());
        let is_list = !leaf.axes.is_empty() || self.table(model).is_some();
        let bracketed = format!("[{text}]");
        let text = if is_list && !text.trim_start().starts_with('[') { &bracketed } else { text };
        let shape = parse_nested(leaf, text, leaf.axes.len() + 1, &mut bits);
        let shape =
            shape.map_err(|why| Error::Input(format!("cannot set `{}` to `{text}`: {why}", leaf.name)))?;
        Ok(Array::from_bits(leaf.ty, &shape, bits))
    }
}

impl crate::Model {
    /// The value that [`crate::Setup::set_text`] would set.
    #[doc(hidden)]
    pub fn parse_value(&self, name: &str, text: &str) -> Result<Array, Error> {
        Setting::find(self.ir(), name)?.parse(self.ir(), text)
    }
}

fn check_tables<'a>(model: &Model, value: impl Fn(Setting) -> &'a Array) -> Result<(), Error> {
    let mut first_rows = vec![None; model.tables.len()];
    for (column, setting) in model.columns.iter().zip(Setting::all(model).skip(model.params.len())) {
        let own = value(setting).shape()[0];
        let rows = *first_rows[column.table.index()].get_or_insert(own);
        if own != rows {
            let (table, name) = (&model.tables[column.table.index()], &column.leaf.name);
            return Err(Error::Input(format!(
                "the first column of table `{table}` has {rows} rows, but `{name}` has {own}: set all its columns alike"
            )));
        }
    }
    Ok(())
}

/// Whether an `f32` would keep fewer than four digits of it.
fn underflows_f32(number: f64) -> bool {
    (f64::from(number as f32) - number).abs() > 1e-4 * number.abs() && number.abs() < 1.0
}

/// `pick` chooses the one magnitude that must survive.
pub fn refuse_underflow(
    leaf: &Leaf,
    values: &Array,
    pick: impl Fn(&mut dyn Iterator<Item = f64>) -> Option<f64>,
) -> Result<(), Error> {
    let narrowed = if (values.scalar(), leaf.ty) == (Scalar::F64, Scalar::F32) { values.len() } else { 0 };
    match pick(&mut (0..narrowed).map(|index| f64::from_bits(values.bits(index)).abs())) {
        Some(number) if underflows_f32(number) => {
            Err(Error::Input(format!("cannot set `{}`: {number:e} is too small for `f32`", leaf.name)))
        }
        _ => Ok(()),
    }
}

/// Converts values to the type of `leaf`, refusing any that it cannot hold.
pub fn conform(leaf: &Leaf, values: Array) -> Result<Array, Error> {
    refuse_underflow(leaf, &values, |numbers| numbers.reduce(f64::max))?;
    convert(leaf, values)
}

/// The same, but any value may be too small for an `f32`.
pub fn convert(leaf: &Leaf, values: Array) -> Result<Array, Error> {
    if values.scalar() != leaf.ty {
        manykind_runtime::require_host_memory(values.len().saturating_mul(leaf.ty.size()))?;
    }
    let values = values
        .convert(leaf.ty)
        .map_err(|cause| Error::Input(format!("cannot set `{}`: {cause}", leaf.name)))?;
    if let Some(count) = leaf.variants.as_ref().map(Vec::len)
        && let Some(number) = values.bytes().iter().find(|&&number| usize::from(number) >= count)
    {
        let (name, last) = (&leaf.name, count - 1);
        return Err(Error::Input(format!("cannot set `{name}` to {number}: its variants are 0 to {last}")));
    }
    Ok(values)
}

/// Appends the values to `bits`, and returns their shape.
fn parse_nested(leaf: &Leaf, text: &str, depth: usize, bits: &mut Vec<u64>) -> Result<Vec<usize>, String> {
    let Some(inside) = text.trim().strip_prefix('[').filter(|_| depth > 0) else {
        bits.push(parse_scalar(leaf, text.trim())?);
        return Ok(Vec::new());
    };
    let mut open = 0;
    let items = inside
        .strip_suffix(']')
        .ok_or("a `]` is missing")?
        .trim_end()
        .trim_end_matches(',')
        .split_terminator(|c| {
            open += i32::from(c == '[') - i32::from(c == ']');
            c == ',' && open == 0
        });
    let shapes =
        items.map(|item| parse_nested(leaf, item, depth - 1, bits)).collect::<Result<Vec<_>, _>>()?;
    if shapes.iter().any(|shape| *shape != shapes[0]) {
        return Err("its rows differ in length".to_owned());
    }
    Ok([shapes.len()].into_iter().chain(shapes.into_iter().next().unwrap_or_default()).collect())
}

fn parse_scalar(leaf: &Leaf, text: &str) -> Result<u64, String> {
    if let Some(variants) = &leaf.variants {
        let named = variants.iter().position(|variant| text.rsplit("::").next() == Some(variant));
        let number = named.or_else(|| text.parse().ok().filter(|&number: &usize| number < variants.len()));
        return number
            .map(|number| number as u64)
            .ok_or_else(|| format!("it takes one of {}", variants.join(", ")));
    }
    let (ty, digits) = (leaf.ty, text.replace('_', ""));
    let bits = match ty {
        Scalar::Bool => {
            return text
                .to_lowercase()
                .parse::<bool>()
                .map(u64::from)
                .map_err(|_| "it takes `true` or `false`".to_owned());
        }
        Scalar::F32 => digits.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Scalar::F64 => digits.parse().ok().map(f64::to_bits),
        _ => {
            // `1e6` and `3.0` are whole numbers too, while a float still holds them exactly.
            let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 9e15;
            let from_float = || digits.parse().ok().filter(is_whole).map(|number| number as i128);
            let (least, greatest) = ty.range();
            let number =
                digits.parse().ok().or_else(from_float).filter(|number| (least..=greatest).contains(number));
            return number
                .map(|number| ty.encode_integer(number))
                .ok_or_else(|| format!("it takes a whole number from {least} to {greatest}"));
        }
    };
    let is_zero = !digits.split(['e', 'E']).next().unwrap_or_default().contains(|c| matches!(c, '1'..='9'));
    let is_too_small = |bits| {
        ty.float(bits) == 0.0 && !is_zero || ty == Scalar::F32 && digits.parse().is_ok_and(underflows_f32)
    };
    match bits {
        Some(bits) if is_too_small(bits) => Err(format!("it is too small for `{ty}`")),
        Some(bits) if ty.float(bits).is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => {
            Err(format!("it is too large for `{ty}`"))
        }
        Some(bits) => Ok(bits),
        None => Err(format!("it takes a number of type `{ty}`, such as `0.5` or `1e-3`")),
    }
}
