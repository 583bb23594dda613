//! The slots of a vector of elements. Each is a column of its own.

use manykind_ir::{Scalar, Slot};
use manykind_plan::{Domain, Packet};

use crate::by_lane::ByLane;
use crate::expression::Calls;
use crate::kernel::Kernel;

impl Kernel<'_> {
    /// Item `index` of `array`, with an index for each lane.
    pub fn gather(&mut self, ty: Scalar, array: &str, index: &str) -> String {
        self.by_lane.insert(ByLane::Gather);
        Calls::VECTOR.of_bits(ty, &format!("vgather{}_{}({array}, {index})", ty.size(), self.blueprint.index))
    }

    fn is_pooled(&self, packet: Packet) -> bool {
        self.blueprint.storage.regions[packet.region].pool.is_some()
    }

    /// Whether the lanes' items lie side by side, from that of `position`.
    fn is_adjacent(&self, packet: Packet) -> bool {
        self.is_pooled(packet) || self.job.domain == Domain::Grid
    }

    pub(super) fn load_vector(&mut self, kind: usize, slot: Slot, name: &str) {
        let (model, packet) = (&self.blueprint.model, self.blueprint.storage.address(kind, slot).packet);
        let ty = model.slot_type(slot);
        let value = if self.is_adjacent(packet) {
            Calls::VECTOR
                .of_bits(ty, &format!("vread{}({})", ty.size(), self.address_at(packet, "position", false)))
        } else {
            self.uses_element = true;
            let column = self.column(packet, false);
            self.gather(ty, &column, "element")
        };
        self.out.line(format!(
            "const {} {name} = {value};  // {}",
            Calls::VECTOR.type_name(ty),
            model.slot_name(slot)
        ));
    }

    pub(super) fn store_vector(&mut self, kind: usize, slot: Slot, value: &str, when: &str) {
        let (model, packet) = (&self.blueprint.model, self.blueprint.storage.address(kind, slot).packet);
        let (size, bits) = (packet.size, Calls::VECTOR.to_bits(model.slot_type(slot), value));
        let store = if self.is_pooled(packet) {
            // A lane that is off is padding or has faulted, and either way its slot is never looked at.
            format!("vwrite{size}({}, {bits})", self.address_at(packet, "position", true))
        } else if self.is_adjacent(packet) {
            format!("vupdate{size}({}, {bits}, {when})", self.address_at(packet, "position", true))
        } else {
            self.uses_element = true;
            self.by_lane.insert(ByLane::Scatter);
            let column = self.column(packet, true);
            format!("vscatter{size}_{}({column}, element, {bits}, {when})", self.blueprint.index)
        };
        self.out.line(format!("{store};  // {}", model.slot_name(slot)));
    }
}
