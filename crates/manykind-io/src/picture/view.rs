//! What the pictures show: one component of one field, on one plane of the grid.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use manykind::{Array, Model, Scalar, Simulation};

use super::moment::caption;
use super::sampling::Sampling;
use super::{Range, Snapshot};
use crate::Options;
use crate::map::empty_kind;

pub struct View {
    field: String,
    component: Component,
    /// The kind that the field is private to.
    owner: Option<usize>,
    /// The kind that is empty space, and the value that stands for none. Neither is drawn as an amount.
    empty: Option<usize>,
    no_data: Option<f64>,
    pub(super) title: String,
    /// What the values stand for, if they are variant numbers or `bool`.
    pub(super) categories: Option<Vec<String>>,
    pub(super) range: Option<Range>,
    pub(super) sampling: Sampling,
}

impl View {
    /// Fails only over `--show`, `--range` and `--slice`.
    pub fn choose(model: &Model, shape: &[usize], options: &Options) -> Result<Self> {
        let shown = options.show.clone().unwrap_or_else(|| default_field(model));
        let (name, indices) = shown.split_at(shown.find('[').unwrap_or(shown.len()));
        let field = model.field(name)?;
        let component = Component::parse(name, indices, &field.axes)?;
        let truths = || ["false", "true"].map(String::from).to_vec();
        let categories = field.variants.or_else(|| (field.scalar == Scalar::Bool).then(truths));
        ensure!(
            categories.is_none() || options.range.is_none(),
            "--range does not apply to `{name}`, whose values are names, not amounts"
        );
        let sampling = Sampling::new(shape, options.slice)?;

        let file = Path::new(model.name()).file_name().unwrap_or_default().display();
        let mut title = format!("{file}: {shown}");
        if let Some(slice) = sampling.slice {
            title += &format!(", axis {} at {}", slice.axis, slice.index);
        }
        let (range, owner) = (options.range, field.kind);
        let is_drawn = options.image.is_some() || options.movie.is_some();
        let empty = (is_drawn && name != "kind" && owner.is_none()).then(|| empty_kind(model)).flatten();
        let no_data = field.no_data.map(|values| values.scalar().float(values.bits(component.index)));
        Ok(Self { field: field.name, component, owner, empty, no_data, title, categories, range, sampling })
    }

    pub fn capture(&self, simulation: &Simulation) -> Result<Snapshot> {
        let elements = self.sampling.elements();
        let rows = match (self.owner, self.empty) {
            (Some(owner), _) => packed_rows(elements, simulation.read("kind")?.bytes(), owner),
            (None, Some(empty)) => {
                let kinds = simulation.read("kind")?;
                elements.map(|own| (usize::from(kinds.bytes()[own]) != empty).then_some(own)).collect()
            }
            (None, None) => elements.map(Some).collect(),
        };
        let mut values = self.component.gather(&simulation.read(&self.field)?, &rows);
        values.iter_mut().filter(|value| **value == self.no_data).for_each(|value| *value = None);
        Ok(Snapshot { caption: caption(simulation), values })
    }

    /// What the key calls the elements that have no value.
    pub(super) fn absent(&self) -> &str {
        if self.owner.is_some() { "other kinds" } else { "no data" }
    }
}

/// The first component of the first shared field, else `kind`.
fn default_field(model: &Model) -> String {
    let mut shared = model.fields().into_iter().filter(|field| field.name != "kind" && field.kind.is_none());
    match shared.find(|field| !field.axes.contains(&0)) {
        Some(field) => field.name + &"[0]".repeat(field.axes.len()),
        None => "kind".to_owned(),
    }
}

/// Where each of these ascending elements lies in a field that holds only those of the kind `owner`.
fn packed_rows(elements: impl Iterator<Item = usize>, kinds: &[u8], owner: usize) -> Vec<Option<usize>> {
    let is_owner = |kind: u8| usize::from(kind) == owner;
    let (mut counted, mut row) = (0, 0);
    elements
        .map(|element| {
            row += kinds[counted..element].iter().filter(|&&kind| is_owner(kind)).count();
            counted = element;
            is_owner(kinds[element]).then_some(row)
        })
        .collect()
}

/// One of the `count` values that a field has for each element.
#[derive(Debug, PartialEq)]
struct Component {
    index: usize,
    count: usize,
}

impl Component {
    /// Reads indices such as `[1][2]`, one for each axis of the field.
    fn parse(name: &str, indices: &str, axes: &[usize]) -> Result<Self> {
        let flat_index = || {
            let (mut flat, mut rest) = (0, indices);
            for &extent in axes {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                flat = flat * extent + index.parse::<usize>().ok().filter(|&index| index < extent)?;
                rest = after;
            }
            rest.is_empty().then_some(flat)
        };
        let index = flat_index().with_context(|| match axes {
            [] => format!("`{name}` is not an array: use `--show {name}`"),
            _ if axes.contains(&0) => format!("`{name}` is an empty array, so there is nothing to draw"),
            _ => {
                let first = "[0]".repeat(axes.len());
                let last: String = axes.iter().map(|extent| format!("[{}]", extent - 1)).collect();
                format!("`{name}` is an array: --show takes one of `{name}{first}` to `{name}{last}`")
            }
        })?;
        Ok(Self { index, count: axes.iter().product() })
    }

    /// Converts only the values asked for, since the field may be far larger than the picture.
    fn gather(&self, field: &Array, rows: &[Option<usize>]) -> Vec<Option<f64>> {
        let value = |row: usize| field.scalar().float(field.bits(row * self.count + self.index));
        rows.iter().map(|row| row.map(value)).collect()
    }
}

#[cfg(test)]
impl View {
    /// A view of a plain shared field, for tests that bring their own snapshots.
    pub(super) fn of_shape(shape: &[usize]) -> Self {
        Self {
            field: "v".to_owned(),
            component: Component { index: 0, count: 1 },
            owner: None,
            empty: None,
            no_data: None,
            title: "model.rs: v".to_owned(),
            categories: None,
            range: None,
            sampling: Sampling::new(shape, None).unwrap(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_needs_an_index_in_range_for_each_axis() {
        assert_eq!(Component::parse("f", "", &[]).unwrap(), Component { index: 0, count: 1 });
        assert_eq!(Component::parse("f", "[1][2]", &[2, 4]).unwrap(), Component { index: 6, count: 8 });
        for bad in ["", "[1]", "[2][0]", "[0][0][0]", "[0][x]", "[0][0"] {
            let error = Component::parse("f", bad, &[2, 4]).unwrap_err();
            assert_eq!(error.to_string(), "`f` is an array: --show takes one of `f[0][0]` to `f[1][3]`");
        }
        assert!(Component::parse("f", "[0]", &[]).is_err());
    }

    #[test]
    fn a_private_field_is_found_where_its_kind_is() {
        let rows = packed_rows([0, 1, 4, 5].into_iter(), &[1, 0, 1, 1, 1, 2], 1);
        assert_eq!(rows, [Some(0), None, Some(3), None]);
        let field = Array::new(&[4, 2], &[0i16, -1, 2, -3, 4, -5, 6, -7]).unwrap();
        let values = Component { index: 1, count: 2 }.gather(&field, &rows);
        assert_eq!(values, [Some(-1.0), None, Some(-7.0), None]);
    }

    #[test]
    fn truth_is_one() {
        let field = Array::new(&[2], &[false, true]).unwrap();
        let values = Component { index: 0, count: 1 }.gather(&field, &[Some(0), Some(1)]);
        assert_eq!(values, [Some(0.0), Some(1.0)]);
    }
}
