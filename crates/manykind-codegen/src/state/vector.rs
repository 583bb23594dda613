//! The slots of a vector of elements. Each is a packet of its own.

use std::collections::BTreeMap;

use manykind_ir::{Scalar, Slot, Stmt, Value};
use manykind_plan::{Grouping, Packet};

use crate::by_lane::ByLane;
use crate::expression::Calls;
use crate::kernel::Kernel;
use crate::state;

/// Past this many values, a processor no longer reaches the next vector's loads while it works on this one.
const SEEN_AHEAD: usize = 128;
/// The bytes of each element that one `vfetch_ahead` covers.
const FETCHED: usize = 16;

/// The statements that bring a later vector's part of the pool into the cache, if a long arm reads most of it.
/// The cache tracks only a few misses at once, so they are spread among the values of the arm's longest stretch.
pub fn fetches_ahead(
    kernel: &Kernel,
    kind: usize,
    reads: impl Iterator<Item = Slot>,
    body: &[Stmt],
) -> BTreeMap<Value, Vec<String>> {
    let mut fetches = BTreeMap::<_, Vec<_>>::new();
    if !kernel.calls().is_vector() {
        return fetches;
    }
    let stretch = longest_stretch(body);
    if stretch.len() <= SEEN_AHEAD {
        return fetches;
    }
    let storage = &kernel.config.storage;
    let packets = reads.map(|slot| storage.address(kind, slot).packet);
    let pooled: Vec<Packet> = packets.filter(|&packet| is_pooled(kernel, packet)).collect();
    let bytes = pooled.first().map_or(0, |packet| storage.regions[packet.region].bytes);
    if 2 * pooled.iter().map(|packet| packet.size).sum::<usize>() < bytes {
        return fetches;
    }
    for from in (0..bytes).step_by(FETCHED) {
        let before = stretch[stretch.len() * from / bytes];
        fetches.entry(before).or_default().push(format!("vfetch_ahead(own, position, {bytes}, {from});"));
    }
    fetches
}

/// The values that `body` itself defines, or those of a loop or block in it that has more.
fn longest_stretch(body: &[Stmt]) -> Vec<Value> {
    let own = body.iter().filter_map(|stmt| if let Stmt::Let(value) = stmt { Some(*value) } else { None });
    let inner = body.iter().filter_map(|stmt| match stmt {
        Stmt::Loop { body, .. } | Stmt::Block { body, .. } => Some(longest_stretch(body)),
        _ => None,
    });
    inner.chain([own.collect()]).max_by_key(Vec::len).unwrap_or_default()
}

/// Item `index` of `array`, with an index for each lane.
pub fn gather(kernel: &mut Kernel, ty: Scalar, array: &str, index: &str) -> String {
    kernel.needs.by_lane.insert(ByLane::Gather);
    Calls::VECTOR.of_bits(ty, &format!("vgather{}_{}({array}, {index})", ty.size(), kernel.config.index))
}

fn is_pooled(kernel: &Kernel, packet: Packet) -> bool {
    kernel.config.storage.regions[packet.region].pool.is_some()
}

/// Whether the lanes' items lie side by side, from that of `position`.
fn is_adjacent(kernel: &Kernel, packet: Packet) -> bool {
    let is_column = kernel.config.storage.regions[packet.region].group.is_none();
    is_pooled(kernel, packet) || is_column && kernel.method().grouping == Grouping::None
}

/// The array that holds a packet, and each lane's index in it.
fn gathered(kernel: &mut Kernel, packet: Packet, is_written: bool) -> (String, String) {
    kernel.uses_element = true;
    let ((start, stride), index) = (state::column_of(kernel, packet, is_written), kernel.config.index);
    let scale = Calls::VECTOR.number(index, (stride / packet.size) as i128);
    (
        start,
        if stride == packet.size {
            "element".to_owned()
        } else {
            Calls::VECTOR.call("mul", index, &["element", &scale])
        },
    )
}

pub(super) fn load(kernel: &mut Kernel, kind: usize, slot: Slot, name: &str) {
    let (model, packet) = (&kernel.config.model, kernel.config.storage.address(kind, slot).packet);
    let ty = model.slot_type(slot);
    let value = if is_adjacent(kernel, packet) {
        Calls::VECTOR.of_bits(
            ty,
            &format!("vread{}({})", ty.size(), state::packet_address(kernel, packet, "position", false)),
        )
    } else {
        let (array, index) = gathered(kernel, packet, false);
        gather(kernel, ty, &array, &index)
    };
    kernel.out.line(format!(
        "const {} {name} = {value};  // {}",
        Calls::VECTOR.type_name(ty),
        model.slot_name(slot)
    ));
}

pub(super) fn store(kernel: &mut Kernel, kind: usize, slot: Slot, value: &str, when: &str) {
    let (model, packet) = (&kernel.config.model, kernel.config.storage.address(kind, slot).packet);
    let (size, bits) = (packet.size, Calls::VECTOR.to_bits(model.slot_type(slot), value));
    let store = if is_pooled(kernel, packet) {
        // A lane that is off is padding or has faulted, and either way its slot is never looked at.
        format!("vwrite{size}({}, {bits})", state::packet_address(kernel, packet, "position", true))
    } else if is_adjacent(kernel, packet) {
        format!("vupdate{size}({}, {bits}, {when})", state::packet_address(kernel, packet, "position", true))
    } else {
        kernel.needs.by_lane.insert(ByLane::Scatter);
        let (array, index) = gathered(kernel, packet, true);
        format!("vscatter{size}_{}({array}, {index}, {bits}, {when})", kernel.config.index)
    };
    kernel.out.line(format!("{store};  // {}", model.slot_name(slot)));
}
