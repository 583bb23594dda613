//! Fields of a block's own rows, and of all that it holds.

use std::ops::Range;

use manykind_ir::{Array, FieldId, Model};

use super::Block;
use crate::view::Window;
use crate::{Engine, Result, fields};

/// Which of the field's bytes belong to the block's own rows, and how many it has with its halos.
fn own_bytes(model: &Model, field: FieldId, block: &Block, kinds: &[u8]) -> (Range<usize>, usize) {
    let (about, elements) = (model.field(field), block.own_elements());
    let (own, all) = match about.owner {
        None => (elements, block.elements(0..block.rows).end),
        Some(kind) => {
            let count = |part: &[u8]| part.iter().filter(|&&own| usize::from(own) == kind).count();
            let [before, own, after] =
                [&kinds[..elements.start], &kinds[elements.clone()], &kinds[elements.end..]].map(count);
            (before..before + own, before + own + after)
        }
    };
    let size = about.leaf.components() * about.leaf.ty.size();
    (own.start * size..own.end * size, all * size)
}

/// The block's kinds, if any of these fields is private.
pub fn kinds_for(engine: &Engine, fields: &[FieldId]) -> Result<Vec<u8>> {
    let is_needed = fields.iter().any(|&field| engine.code.config.model.field(field).owner.is_some());
    Ok(if is_needed { engine.read(FieldId::KIND)?.into_bytes() } else { Vec::new() })
}

pub fn read_own(engine: &Engine, block: &Block, fields: &[FieldId]) -> Result<Vec<Vec<u8>>> {
    let kinds = kinds_for(engine, fields)?;
    let trim = |(values, &field): (Array, _)| {
        let (mut bytes, own) =
            (values.into_bytes(), own_bytes(&engine.code.config.model, field, block, &kinds).0);
        bytes.truncate(own.end);
        bytes.drain(..own.start);
        bytes
    };
    Ok(fields::read(engine, fields)?.into_iter().zip(fields).map(trim).collect())
}

impl Block {
    /// Takes its own rows' values from the front of `values`, and puts zeros in its halos until an exchange fills them.
    pub fn take_values(&self, model: &Model, field: FieldId, kinds: &[u8], values: &mut &[u8]) -> Array {
        let (own, all) = own_bytes(model, field, self, kinds);
        let mut bytes = vec![0; all];
        bytes[own.clone()].copy_from_slice(values.split_off(..own.len()).unwrap_or_default());
        Array::from_flat_bytes(model.field(field).leaf.ty, bytes)
    }

    pub(super) fn window(&self, model: &Model, kinds: &[u8], rows: Range<usize>) -> Window {
        Window::new(kinds, model.kinds.len(), self.elements(rows))
    }
}
