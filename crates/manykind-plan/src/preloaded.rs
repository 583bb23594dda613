//! The packets that a kernel loads before it branches on the kind, and stores after the arms. A warp of several kinds
//! then makes one coalesced access for each packet, and not one in each arm.

use std::collections::{BTreeMap, BTreeSet};

use manykind_ir::Slot;

use crate::{Branching, Config, Domain, Grouping, Job, Layout, Packet, Target, Tuning, Work};

/// More would crowd out the registers that the arms need.
pub(crate) const MAX_PRELOADED_BYTES: usize = 128;
/// The shared memory in which a tile's packets wait, on a card that has room for it.
const MAX_STAGED_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preloaded {
    pub packet: Packet,
    /// Otherwise it is only loaded, and an arm that writes it does so itself.
    pub is_stored: bool,
}

/// The region of unions or objects, if each warp moves its part through shared memory. Else each field of a
/// warp's elements would be stored on its own, to all of the lines that they share.
pub fn staged_region(config: &Config, job: &Job) -> Option<usize> {
    let (Work::Phase(phase), Target::Cuda, Domain::Grid) = (job.work, config.target, job.domain) else {
        return None;
    };
    let region = config.storage.regions.len() - 1;
    let written = |&kind: &usize| {
        config.traffic(phase, kind).writes.iter().filter(|packet| packet.region == region).count()
    };
    let is_staged = matches!(config.plan.layout, Layout::Union | Layout::Objects)
        && config.plan.method_of(job.work).grouping != Grouping::Tile
        && config.storage.regions[region].bytes <= MAX_PRELOADED_BYTES
        && job.kinds.iter().map(written).any(|packets| packets > 1);
    is_staged.then_some(region)
}

/// The bytes of shared memory that each element of a tile can have, beside the `Tile` of tiles.cuh.
fn room_in_tile(config: &Config, job: &Job) -> usize {
    let (size, kinds) = (Tuning::of(config, job).elements_per_block(), config.model.kinds.len());
    let (order, warp_kinds, bounds) = (2 * (size + 32 * kinds), size / 32 + kinds, 4 * 3 * (kinds + 1));
    let tile = ((order + warp_kinds).next_multiple_of(4) + bounds).next_multiple_of(16);
    MAX_STAGED_BYTES.min(config.limits.shared_bytes.saturating_sub(tile)) / size
}

pub fn preloaded(config: &Config, job: &Job) -> Vec<Preloaded> {
    let (Work::Phase(phase), Target::Cuda) = (job.work, config.target) else { return Vec::new() };
    // Under `select` every arm runs anyway, and a staged element is moved whole. Elsewhere, a packet that few
    // kinds use would be moved for nothing.
    let fewest = if config.plan.method_of(job.work).branching == Branching::Masked
        || staged_region(config, job).is_some()
    {
        1
    } else {
        job.kinds.len().div_ceil(2)
    };
    let mut room = match config.plan.method_of(job.work).grouping {
        Grouping::Tile => MAX_PRELOADED_BYTES.min(room_in_tile(config, job)),
        _ if matches!(job.domain, Domain::Grid | Domain::Segments) => MAX_PRELOADED_BYTES,
        _ => return Vec::new(),
    };
    let mut users: BTreeMap<Packet, (usize, usize)> = BTreeMap::new();
    for traffic in job.kinds.iter().map(|&kind| config.traffic(phase, kind)) {
        traffic.reads.union(&traffic.writes).for_each(|&packet| users.entry(packet).or_default().0 += 1);
        traffic.writes.iter().for_each(|&packet| users.entry(packet).or_default().1 += 1);
    }
    // In a union, the same bytes can be part of another packet, which an arm would load or store on its own.
    let kinds = 0..config.model.kinds.len();
    let slots = kinds.flat_map(|kind| config.model.slots_of(kind).map(move |slot| (kind, slot)));
    let all: BTreeSet<Packet> = slots.map(|(kind, slot)| config.storage.address(kind, slot).packet).collect();
    let tag = config.storage.address(0, Slot::KIND).packet;
    let mut preloaded = Vec::new();
    for (packet, (users, writers)) in users {
        let is_alone = || all.iter().all(|&other| other == packet || !other.overlaps(packet));
        if users >= fewest && packet != tag && packet.size <= room && is_alone() {
            room -= packet.size;
            preloaded.push(Preloaded { packet, is_stored: writers >= fewest });
        }
    }
    preloaded
}
