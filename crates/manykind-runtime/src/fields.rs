//! Moves one field between a layout on the device and an array in grid order on the host.

use std::collections::BTreeMap;

use manykind_ir::{Array, FieldId};
use manykind_plan::{Address, Blueprint, Census};

use crate::Result;
use crate::resources::Resources;

pub struct Fields<'a> {
    pub blueprint: &'a Blueprint,
    pub census: &'a Census,
}

/// A copy of the part of one region that holds a field.
struct Window {
    start: usize,
    bytes: Vec<u8>,
}

impl Fields<'_> {
    pub fn read(&self, resources: &Resources, field: FieldId) -> Result<Array> {
        let ty = self.blueprint.model.field(field).leaf.ty;
        let (mut windows, mut bytes) = (self.download(resources, field)?, Vec::new());
        self.visit(resources, field, &mut windows, |stored| bytes.extend_from_slice(stored))?;
        Ok(Array::from_flat_bytes(ty, bytes))
    }

    pub fn write(&self, resources: &mut Resources, field: FieldId, values: &Array) -> Result<()> {
        let mut windows = self.download(resources, field)?;
        let mut values = values.bytes().chunks_exact(values.scalar().size());
        self.visit(resources, field, &mut windows, |stored| {
            values.next().into_iter().for_each(|value| stored.copy_from_slice(value))
        })?;
        // Both buffers are filled, since an element that never writes a slot relies on their agreeing.
        for (region, window) in windows {
            resources.regions[region]
                .iter_mut()
                .try_for_each(|buffer| buffer.write(window.start, &window.bytes))?;
        }
        Ok(())
    }

    /// For each kind, where the components of `field` are. A kind without it has none.
    fn addresses(&self, field: FieldId) -> Vec<Vec<Address>> {
        let (model, storage) = (&self.blueprint.model, &self.blueprint.storage);
        let of_kind = |kind| {
            model
                .slots(field)
                .filter(|_| model.field(field).belongs_to(kind))
                .map(|slot| storage.address(kind, slot))
                .collect()
        };
        (0..model.kinds.len()).map(of_kind).collect()
    }

    fn download(&self, resources: &Resources, field: FieldId) -> Result<BTreeMap<usize, Window>> {
        let size = self.blueprint.model.field(field).leaf.ty.size();
        let mut ranges: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for address in self.addresses(field).concat() {
            let region = &self.blueprint.storage.regions[address.packet.region];
            let count = region.elements(self.census);
            if let Some(last) = count.checked_sub(1) {
                let range = ranges.entry(address.packet.region).or_insert((usize::MAX, 0));
                *range = (
                    range.0.min(region.locate(address, count, 0)),
                    range.1.max(region.locate(address, count, last) + size),
                );
            }
        }
        let fetch = |(region, (start, end)): (usize, (usize, usize))| {
            let mut bytes = vec![0; end - start];
            resources.regions[region][0].read(start, &mut bytes).map(|()| (region, Window { start, bytes }))
        };
        ranges.into_iter().map(fetch).collect()
    }

    /// Calls `each` on the stored bytes of every value of `field`, in the order of the host's array.
    fn visit(
        &self,
        resources: &Resources,
        field: FieldId,
        windows: &mut BTreeMap<usize, Window>,
        mut each: impl FnMut(&mut [u8]),
    ) -> Result<()> {
        let (addresses, regions) = (self.addresses(field), &self.blueprint.storage.regions);
        let (elements, size) = (self.census.elements(), self.blueprint.model.field(field).leaf.ty.size());
        let is_same_for_all =
            addresses.iter().flatten().all(|address| regions[address.packet.region].pool.is_none())
                && addresses.iter().all(|of_kind| *of_kind == addresses[0]);
        let map = if is_same_for_all { None } else { Some(self.read(resources, FieldId::KIND)?) };
        let mut ranks = vec![0; addresses.len()];
        for element in 0..elements {
            let kind = map.as_ref().map_or(0, |map| usize::from(map.bytes()[element]));
            for &address in &addresses[kind] {
                let region = &regions[address.packet.region];
                let (count, position) = if region.pool.is_some() {
                    (self.census.counts[kind], ranks[kind])
                } else {
                    (elements, element)
                };
                if let Some(window) = windows.get_mut(&address.packet.region) {
                    each(&mut window.bytes[region.locate(address, count, position) - window.start..][..size]);
                }
            }
            ranks[kind] += 1;
        }
        Ok(())
    }
}
