//! Checks the values that a user gives a field, and spreads a private field over the grid.

use manykind_ir::{FieldId, Scalar};

use crate::processes::Share;
use crate::rows::Values;
use crate::{Array, Error, Model, parameters};

pub fn elements_of(kinds: &[u8], kind: usize) -> Vec<usize> {
    (0..kinds.len()).filter(|&element| usize::from(kinds[element]) == kind).collect()
}

pub fn count_of(kinds: &[u8], kind: usize) -> usize {
    kinds.iter().filter(|&&own| usize::from(own) == kind).count()
}

/// The values of this process's rows in the field's type, and packed if it is private. `kinds` gives those rows' kinds.
pub fn conform(
    model: &Model,
    share: &Share,
    field: &str,
    values: Values,
    kinds: impl FnOnce() -> Result<Vec<u8>, Error>,
) -> Result<(FieldId, Array), Error> {
    let id = model.field_id(field)?;
    if id == FieldId::KIND {
        return Err(Error::Input("`kind` cannot be loaded: kinds come from the map".to_owned()));
    }
    let (about, communicator) = (model.ir().field(id), &share.communicator);
    let (leaf, kinds) =
        (&about.leaf, about.owner.map(|kind| kinds().map(|kinds| (kinds, kind))).transpose()?);
    let counts =
        kinds.as_ref().map(|(kinds, kind)| share.processes().gather(count_of(kinds, *kind))).transpose()?;
    let grid = [&share.shape[..], &leaf.axes].concat();
    let packed = counts.as_ref().map(|counts| [&[counts.iter().sum()], &leaf.axes[..]].concat());
    let is_packed = Some(values.shape()) == packed.as_deref();
    if !is_packed && values.shape() != grid {
        let or_packed = packed.map(|packed| format!(" or, packed, {packed:?}")).unwrap_or_default();
        return Err(Error::Input(format!(
            "`{field}` takes the shape {grid:?}{or_packed}, but was given {:?}",
            values.shape()
        )));
    }
    let rows = counts.filter(|_| is_packed).map_or(share.rows.clone(), |counts| {
        let before = counts[..communicator.rank()].iter().sum();
        before..before + counts[communicator.rank()]
    });
    let mut values = communicator.agree(values.into_rows(rows.clone()))?;
    if let Some((kinds, kind)) = kinds.filter(|_| !is_packed) {
        let (members, components) = (elements_of(&kinds, kind), leaf.components());
        let bits = members
            .iter()
            .flat_map(|element| element * components..(element + 1) * components)
            .map(|index| values.bits(index));
        values = Array::from_bits(values.scalar(), &[&[members.len()], &leaf.axes[..]].concat(), bits);
    }
    // The tails of a field may vanish beside its peak.
    parameters::refuse_underflow(leaf, &values, |numbers| {
        let greater = |a: Option<f64>, b| a.into_iter().chain(b).reduce(f64::max);
        share.processes().reduce(numbers.reduce(f64::max), greater).ok().flatten()
    })?;
    let values = parameters::convert(leaf, values).map_err(|cause| match rows.start {
        0 => cause,
        first => Error::Input(format!("{cause} (counting from row {first})")),
    });
    Ok((id, communicator.agree(values)?))
}

/// Gives a private field a value in the other kinds' elements too: NaN, or 0 if it is no float.
pub fn over_grid(field: &manykind_ir::Field, values: Array, kinds: &[u8]) -> Vec<u8> {
    let Some(owner) = field.owner.filter(|_| field.leaf.components() > 0) else { return values.into_bytes() };
    let absent = match field.leaf.ty {
        Scalar::F32 => f32::NAN.to_le_bytes().to_vec(),
        Scalar::F64 => f64::NAN.to_le_bytes().to_vec(),
        scalar => vec![0; scalar.size()],
    }
    .repeat(field.leaf.components());
    let mut bytes = absent.repeat(kinds.len());
    let own = bytes.chunks_exact_mut(absent.len()).zip(kinds).filter(|cell| usize::from(*cell.1) == owner);
    own.zip(values.bytes().chunks_exact(absent.len())).for_each(|((cell, _), row)| cell.copy_from_slice(row));
    bytes
}
