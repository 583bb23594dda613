//! A forest fire: kinds change by their neighbours' kinds, into ones that the map never had.
// conformance: labels=0..3 steps=9
use manykind::prelude::*;

pub const EDGES: [Edge; 2] = [Edge::Clamp, Edge::Wrap];

pub enum Land {
    Rock,
    Tree { height: f32, rings: u16 },
    Fire { fuel: f64 },
    Ash(u8, [i16; 2]),
}

pub struct Shared {
    smoke: f32,
}

pub fn spread(land: &mut Land, me: &mut Shared, at: &Site<Land, Shared, 2>) {
    let mut fires = 0;
    for offset in [[-1, 0], [1, 0], [0, -1], [0, 1]] {
        if let Land::Fire { .. } = at.near_kind(offset) {
            fires += 1;
        }
    }
    match land {
        Land::Tree { height, rings } if at.random(0) < 0.3 * fires as f32 => {
            *land = Land::Fire { fuel: *height as f64 + *rings as f64 }
        }
        Land::Tree { height, rings } => (*height, *rings) = (*height + at.random(1), *rings + 1),
        Land::Fire { fuel } if *fuel < 1.0 => *land = Land::Ash(2, [fires, -1]),
        Land::Fire { fuel } => *fuel *= 0.4,
        Land::Rock | Land::Ash(..) => {}
    }
    // The new kind is seen at once by oneself, and only later by others.
    if let Land::Fire { fuel } = land
        && !matches!(at.near_kind([0, 0]), Land::Fire { .. })
    {
        *fuel += 0.5;
        me.smoke += 1.0;
    }
}

pub fn regrow(land: &mut Land, me: &mut Shared) {
    match land {
        Land::Ash(0, [fires, _]) => *land = Land::Tree { height: me.smoke, rings: *fires as u16 },
        Land::Ash(wait, _) => *wait -= 1,
        _ => me.smoke *= 0.5,
    }
}
