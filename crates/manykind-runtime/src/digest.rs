//! One number for a whole state, the same in every layout, so that plans can be compared without a copy of each.

use manykind_ir::{Scalar, Slot};
use manykind_plan::{Address, Blueprint, Census};
use rayon::prelude::*;

use crate::Result;
use crate::resources::Resources;

const CHUNK: usize = 1 << 16;

/// A bijection that spreads every bit, so a change to any one value changes the digest.
fn mix(word: u64) -> u64 {
    let word = word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    word ^ word >> 29
}

pub fn digest(blueprint: &Blueprint, census: &Census, resources: &Resources) -> Result<u64> {
    let (model, storage) = (&blueprint.model, &blueprint.storage);
    let mut regions = Vec::new();
    for (region, buffers) in storage.regions.iter().zip(&resources.regions) {
        let mut bytes = vec![0; region.size(region.elements(census))];
        buffers[0].read(0, &mut bytes)?;
        regions.push(bytes);
    }
    let elements = census.elements();
    let read = |ty: Scalar, address: Address, element: usize, rank: usize| {
        let region = &storage.regions[address.packet.region];
        let (count, position) = region.pool.map_or((elements, element), |kind| (census.counts[kind], rank));
        ty.canonical(ty.read(&regions[address.packet.region][region.locate(address, count, position)..]))
    };
    let kind_address = storage.address(0, Slot::KIND);
    let map: Vec<u8> = (0..elements)
        .into_par_iter()
        .map(|element| read(Scalar::U8, kind_address, element, 0) as u8)
        .collect();
    let slots: Vec<Vec<_>> = (0..model.kinds.len())
        .map(|kind| {
            model.slots_of(kind).map(|slot| (model.slot_type(slot), storage.address(kind, slot))).collect()
        })
        .collect();

    let of_chunk = |(chunk, (kinds, mut ranks)): (usize, (&[u8], Vec<usize>))| {
        let mut sum = 0u64;
        for (element, kind) in (chunk * CHUNK..).zip(kinds.iter().map(|&kind| usize::from(kind))) {
            let values = slots[kind].iter().map(|&(ty, address)| read(ty, address, element, ranks[kind]));
            sum = sum.wrapping_add(values.fold(mix(!element as u64), |hash, bits| mix(hash ^ bits)));
            ranks[kind] += 1;
        }
        sum
    };
    let ranks = Census::before_each_chunk(&map, slots.len(), CHUNK);
    Ok(map.par_chunks(CHUNK).zip(ranks).enumerate().map(of_chunk).reduce(|| 0, u64::wrapping_add))
}
