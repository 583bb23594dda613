//! A fire crosses grass and forest, driven by the wind. Land changes kind as it catches and burns out.
//!
//! This is an illustration, not a calibrated model: its numbers are made up, and it predicts no real fire.
//!
//! A map's labels are 0 no data, 1 to 5 conifer, 6 aspen, 7 grass, 8 mixed wood, 9 non-fuel and 10 water.
//! Land with no data never burns.
//! Without a map, the model lays out its own landscape. Draw it with `--show kind` or `--show heat`.
// conformance: labels=0..11
use manykind::prelude::*;

pub const SHAPE: [usize; 2] = [220, 360];
pub const STEPS: u64 = 900;

pub enum Land {
    Water,
    MixedWood,
    Burning { fuel: f32, flame: f32 },
    Aspen,
    Conifer { density: f32 },
    Grass,
    Burnt,
    NoData,
    Rock,
}

pub struct Shared {
    /// What the land gives off, to set its neighbours alight.
    pub heat: f32,
}

pub struct Params {
    /// Where the wind blows to, with rows running south and columns east. A strong wind is about 1.
    pub wind_south: f32,
    pub wind_east: f32,
    /// From 0, where nothing catches, to 1.
    pub dryness: f32,
    /// Where the fire starts, as fractions of the height and the width.
    pub ignition: [f32; 2],
    /// Without a map, whether to fill the grid with a made-up landscape.
    pub fill: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self { wind_south: -0.2, wind_east: 0.7, dryness: 0.8, ignition: [0.6, 0.2], fill: true }
    }
}

/// Hills and hollows between -1 and 1. Another `scale` gives an unrelated pattern.
fn relief(at: &Place<2>, scale: f32) -> f32 {
    let [row, column] = at.pos();
    let (y, x) = (row as f32 / scale, column as f32 / scale);
    ((x + 1.3 * (0.7 * y).sin()).sin() + (y + 1.7 * (0.6 * x).cos()).cos() + (0.9 * x + 1.4 * y).sin()) / 3.0
}

/// Lakes lie lowest and rock highest. In between, trees grow where it is moist.
fn made_up_label(at: &Place<2>) -> u32 {
    let height = relief(at, 37.0) + 0.1 * relief(at, 6.0);
    let moisture = relief(at, 17.0) + 0.3 * (at.uniform::<f32>() - 0.5);
    match (height, moisture) {
        (..-0.62, _) => 10,
        (0.62.., _) => 9,
        (_, ..-0.25) => 7,
        (_, ..0.3) => 1 + (5.0 * at.uniform::<f32>()) as u32,
        (_, ..0.55) => 8,
        _ => 6,
    }
}

pub fn init(at: &Place<2>, p: &Params) -> Land {
    let label = if !at.has_map() && p.fill { made_up_label(at) } else { at.label() };
    let land = match label {
        0 => Land::NoData,
        1..=5 => Land::Conifer { density: 0.5 + 0.1 * label as f32 },
        6 => Land::Aspen,
        7 => Land::Grass,
        8 => Land::MixedWood,
        9 => Land::Rock,
        10 => Land::Water,
        _ => panic!("this model knows labels 0 to 10"),
    };
    if matches!(label, 1..=8) && is_at_ignition(at, p) {
        Land::Burning { fuel: 8.0, flame: 1.0 }
    } else {
        land
    }
}

fn is_at_ignition(at: &Place<2>, p: &Params) -> bool {
    let ([row, column], [height, width]) = (at.pos(), at.shape());
    row.abs_diff((p.ignition[0] * height as f32) as i32) <= 2
        && column.abs_diff((p.ignition[1] * width as f32) as i32) <= 2
}

/// The heat that arrives from the eight neighbours: most from upwind, and less across a corner.
fn exposure(at: &Site<Land, Shared, 2>, p: &Params) -> f32 {
    let mut total = 0.0;
    for [down, across] in [[-1, -1], [-1, 0], [-1, 1], [0, -1], [0, 1], [1, -1], [1, 0], [1, 1]] {
        let tailwind = -(down as f32 * p.wind_south + across as f32 * p.wind_east);
        let weight = (1.0 + tailwind).max(0.0) / (down * down + across * across) as f32;
        if at.inside([down, across]) {
            total += weight * at.near([down, across]).heat;
        }
    }
    total
}

pub fn burn(land: &mut Land, me: &mut Shared, at: &Site<Land, Shared, 2>, p: &Params) {
    // How readily it catches, how much there is to burn, and how much of that burns in a step.
    let (flammability, fuel, flame) = match land {
        Land::Water | Land::Rock | Land::NoData | Land::Burnt => return,
        Land::Grass => (0.3, 3.0, 0.75),
        Land::Conifer { density } => (0.07, 14.0 * *density, *density),
        Land::MixedWood => (0.05, 9.0, 0.6),
        Land::Aspen => (0.02, 6.0, 0.4),
        Land::Burning { fuel, flame } => {
            me.heat = flame.min(*fuel);
            *fuel -= me.heat;
            if me.heat == 0.0 {
                *land = Land::Burnt;
            }
            return;
        }
    };
    if at.uniform::<f32>() < flammability * p.dryness * exposure(at, p) {
        *land = Land::Burning { fuel, flame };
    }
}
