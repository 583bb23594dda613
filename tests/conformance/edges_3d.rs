//! Each axis with its own edge rule, read through a helper that takes the `Site`.
use manykind::prelude::*;

pub const EDGES: [Edge; 3] = [Edge::Wrap, Edge::Clamp, Edge::Wrap];

#[derive(Clone, Copy)]
pub enum Voxel {
    Pore,
    Grain { contacts: u32 },
}

pub struct Shared {
    value: i64,
}

fn along(at: &Site<Voxel, Shared, 3>, axis: usize, distance: i32) -> (&Shared, &Voxel, bool) {
    let mut offset = [0; 3];
    offset[axis] = distance;
    (at.near(offset), at.near_kind(offset), at.inside(offset))
}

pub fn init(at: &Place<3>) -> (Voxel, Shared) {
    let [z, y, x] = at.pos();
    (
        if at.label() == 0 { Voxel::Pore } else { Voxel::Grain { contacts: 0 } },
        Shared { value: (z * 10_000 + y * 100 + x) as i64 },
    )
}

pub fn step(voxel: &mut Voxel, me: &mut Shared, at: &Site<Voxel, Shared, 3>) {
    for axis in 0..3 {
        for distance in [-1, 1, at.step() as i32 * 9 - 20] {
            match (&mut *voxel, along(at, axis, distance)) {
                (Voxel::Pore, (other, Voxel::Pore, _)) => me.value = me.value * 5 - other.value,
                (Voxel::Grain { contacts }, (_, Voxel::Grain { .. }, true)) => *contacts += 1 << (8 * axis),
                _ => me.value += at.near([1, -1, 1]).value % 7,
            }
        }
    }
}
