//! Moves fields between a layout on the device and arrays in grid order on the host.
//!
//! Fields share their bytes in most layouts, so they move together, one chunk of the grid at a time.

use std::ops::Range;

use manykind_ir::{Array, FieldId, Scalar};
use manykind_plan::{Buffer, KindStats};
use rayon::prelude::*;

use crate::view::StridedView;
use crate::{Engine, Result, require_host_memory};

/// The elements of a chunk: few enough for the host's cache, and enough to be worth a copy from a GPU.
const CHUNK: usize = 1 << 15;
/// Windows start at multiples of this, so that each value is as aligned in the buffer as it is in its region.
const ALIGNMENT: usize = 8;

/// For each field, its components for each element that has it, in grid order.
pub fn read(engine: &Engine, fields: &[FieldId]) -> Result<Vec<Array>> {
    let mut transfer = Transfer::new(engine, fields)?;
    require_host_memory(transfer.fields.iter().map(|field| transfer.bytes_of(field)).sum())?;
    let mut arrays: Vec<Vec<u8>> =
        transfer.fields.iter().map(|field| vec![0; transfer.bytes_of(field)]).collect();
    let mut buffer = Vec::new();
    while let Some(chunk) = transfer.advance(engine, &mut buffer)? {
        let fields = transfer.fields.par_iter().zip(&mut arrays);
        fields.for_each(|(field, array)| chunk.copy::<true>(field, array, &buffer));
    }
    let filled = transfer.fields.par_iter().zip(arrays);
    Ok(filled.map(|(field, bytes)| Array::from_flat_bytes(field.ty, bytes)).collect())
}

/// The reverse of [`read`], for any fields but the kind.
pub fn write(engine: &mut Engine, values: &[(FieldId, &Array)]) -> Result<()> {
    let mut transfer = Transfer::new(engine, &values.iter().map(|value| value.0).collect::<Vec<_>>())?;
    let mut buffer = Vec::new();
    while let Some(chunk) = transfer.advance(engine, &mut buffer)? {
        for (field, (_, array)) in transfer.fields.iter().zip(values) {
            chunk.copy::<false>(field, &mut buffer, array.bytes());
        }
        // An element that never writes a slot relies on both buffers' having it.
        for Window { region, range, at } in &chunk.windows {
            for own in [*region].into_iter().chain(region.second()) {
                engine.resources.write(own, range.start, &buffer[*at..][..range.len()])?;
            }
        }
    }
    Ok(())
}

struct Field {
    ty: Scalar,
    owner: Option<usize>,
    components: usize,
    /// Each with its component.
    views: Vec<(usize, StridedView)>,
}

/// A read or a write of some fields, as it goes through the grid.
struct Transfer {
    fields: Vec<Field>,
    /// Each element's kind, or nothing if no field depends on it.
    map: Vec<u8>,
    counts: Vec<usize>,
    remaining: Range<usize>,
    /// For each kind, its elements before `remaining`.
    ranks: Vec<usize>,
}

impl Transfer {
    fn new(engine: &Engine, fields: &[FieldId]) -> Result<Self> {
        let (config, stats) = (&engine.code().config, engine.stats());
        let (model, kinds) = (&config.model, config.model.kinds.len());
        let describe = |&id: &FieldId| {
            let (about, mut views) = (model.field(id), Vec::new());
            for (component, slot) in model.slots(id).enumerate() {
                let own = StridedView::all_of(config, stats, slot);
                views.extend(own.into_iter().map(|view| (component, view)));
            }
            Field { ty: about.leaf.ty, owner: about.owner, components: about.leaf.components(), views }
        };
        let fields: Vec<Field> = fields.iter().map(describe).collect();
        let is_by_kind = fields.iter().flat_map(|field| &field.views).any(|own| own.1.kind().is_some());
        let map = if is_by_kind { engine.read(FieldId::KIND)?.into_bytes() } else { Vec::new() };
        Ok(Self {
            counts: KindStats::of(&map, kinds).counts,
            remaining: 0..if fields.is_empty() { 0 } else { stats.elements() },
            ranks: vec![0; kinds],
            fields,
            map,
        })
    }

    fn bytes_of(&self, field: &Field) -> usize {
        field.ty.size() * field.components * field.owner.map_or(self.remaining.end, |kind| self.counts[kind])
    }

    /// Fetches what the fields have in the next chunk.
    fn advance(&mut self, engine: &Engine, buffer: &mut Vec<u8>) -> Result<Option<Chunk>> {
        let elements = self.remaining.start..self.remaining.end.min(self.remaining.start + CHUNK);
        if elements.is_empty() {
            return Ok(None);
        }
        let mut members = vec![Vec::new(); self.ranks.len()];
        for (element, &kind) in elements.clone().zip(self.map.get(elements.clone()).unwrap_or_default()) {
            members[usize::from(kind)].push(element);
        }
        let ranks = self.ranks.clone();
        self.remaining.start = elements.end;
        self.ranks.iter_mut().zip(&members).for_each(|(rank, members)| *rank += members.len());

        let mut chunk = Chunk { elements: elements.collect(), members, ranks, windows: Vec::new() };
        let views = self.fields.iter().flat_map(|field| &field.views);
        let mut wanted: Vec<_> =
            views.filter_map(|(_, view)| Some((view.buffer, chunk.bytes_of(view)?))).collect();
        wanted.sort_by_key(|(region, range)| (*region, range.start));
        for (region, range) in wanted {
            match chunk.windows.last_mut() {
                Some(last) if last.region == region && range.start <= last.range.end => {
                    last.range.end = last.range.end.max(range.end);
                }
                _ => chunk.windows.push(Window { region, range, at: 0 }),
            }
        }
        let mut end = 0;
        for Window { region, range, at } in &mut chunk.windows {
            (*at, end) = (end, end + range.len().next_multiple_of(ALIGNMENT));
            buffer.resize(buffer.len().max(end), 0);
            engine.resources.buffers[region].read(range.start, &mut buffer[*at..][..range.len()])?;
        }
        Ok(Some(chunk))
    }
}

/// A part of a region, and where its copy is in the host's buffer.
struct Window {
    region: Buffer,
    range: Range<usize>,
    at: usize,
}

struct Chunk {
    elements: Vec<usize>,
    /// For each kind, its elements here, and how many come before.
    members: Vec<Vec<usize>>,
    ranks: Vec<usize>,
    /// In order, and apart.
    windows: Vec<Window>,
}

impl Chunk {
    /// The part of its region that holds the view's values here, if it has any.
    fn bytes_of(&self, view: &StridedView) -> Option<Range<usize>> {
        let (first, last) = match (view.pool, view.only) {
            (Some(kind), _) => {
                (self.ranks[kind], self.ranks[kind] + self.members[kind].len().checked_sub(1)?)
            }
            (_, Some(kind)) => (*self.members[kind].first()?, *self.members[kind].last()?),
            _ => (*self.elements.first()?, *self.elements.last()?),
        };
        Some(view.locate(first) / ALIGNMENT * ALIGNMENT..view.locate(last) + view.ty.size())
    }

    fn window_of(&self, view: &StridedView) -> Option<&Window> {
        let place = (view.buffer, self.bytes_of(view)?.start);
        self.windows[..self.windows.partition_point(|window| (window.region, window.range.start) <= place)]
            .last()
    }

    /// Between the buffer and the field's array, one way or the other.
    fn copy<const TO_ARRAY: bool>(&self, field: &Field, to: &mut [u8], from: &[u8]) {
        match field.ty.size() {
            1 => self.copy_values::<TO_ARRAY, 1>(field, to, from),
            2 => self.copy_values::<TO_ARRAY, 2>(field, to, from),
            4 => self.copy_values::<TO_ARRAY, 4>(field, to, from),
            _ => self.copy_values::<TO_ARRAY, 8>(field, to, from),
        }
    }

    fn copy_values<const TO_ARRAY: bool, const SIZE: usize>(
        &self,
        field: &Field,
        to: &mut [u8],
        from: &[u8],
    ) {
        let (to, from) = (to.as_chunks_mut::<SIZE>().0, from.as_chunks::<SIZE>().0);
        let (components, is_packed) = (field.components, field.owner.is_some());
        for &(component, view) in &field.views {
            let Some(window) = self.window_of(&view) else { continue };
            let (at, start) = (window.at, window.range.start);
            let (first_rank, members) = match view.kind() {
                Some(kind) => (self.ranks[kind], &self.members[kind][..]),
                None => (self.elements[0], &self.elements[..]),
            };
            for (rank, &element) in (first_rank..).zip(members) {
                let stored =
                    (at + view.locate(if view.pool.is_some() { rank } else { element }) - start) / SIZE;
                let given = if is_packed { rank } else { element } * components + component;
                if TO_ARRAY { to[given] = from[stored] } else { to[stored] = from[given] }
            }
        }
    }
}
