//! Parameters of every form, and tables of numbers, arrays, structs and enums.
// conformance: labels=0..3
use manykind::prelude::*;

#[derive(Clone, Copy)]
pub struct Material {
    density: f32,
    tint: [u8; 3],
    decay: Option<f64>,
}

#[derive(Clone, Copy, Default)]
pub enum Scheme {
    #[default]
    Euler,
    Damped {
        by: f32,
    },
}

#[derive(Default)]
pub struct Limits {
    floor: f32,
    enabled: bool,
}

pub struct Params {
    dt: f32,
    scheme: Scheme,
    limits: Limits,
    weights: [f32; 3],
    window: (i8, usize),
    materials: Vec<Material>,
    curve: Vec<f32>,
    corners: Vec<[i16; 2]>,
    schemes: Vec<Scheme>,
    extra: Vec<u32>,
}

impl Default for Params {
    fn default() -> Self {
        let water = Material { density: 1.0, tint: [0, 90, 255], decay: None };
        Params {
            dt: 1.0 / 3.0,
            scheme: Scheme::Damped { by: 0.75 },
            limits: Limits { enabled: true, ..Default::default() },
            weights: [0.25, 0.5, 0.125],
            window: (-2, 3),
            materials: vec![
                water,
                Material { density: 7.8, ..water },
                Material { density: 0.3, tint: [7; 3], decay: Some(0.1) },
            ],
            curve: vec![0.5; 6],
            corners: vec![[1, -2], [300, 4]],
            schemes: vec![Scheme::default(), Scheme::Damped { by: 0.1 }],
            extra: Vec::new(),
        }
    }
}

impl Params {
    fn material(&self, number: u8) -> &Material {
        &self.materials[number as usize]
    }
}

pub enum Cell {
    Solid { material: u8, heat: f32, shade: i32 },
    Copied(Material),
}

pub fn init(at: &Place<1>, p: &Params) -> Cell {
    match at.index() % 4 {
        3 => Cell::Copied(p.materials[at.label() as usize]),
        _ => Cell::Solid {
            material: at.label() as u8,
            heat: p.curve[at.index() % p.curve.len()] - at.random(0),
            shade: 0,
        },
    }
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>, p: &Params) {
    let Cell::Solid { material, heat, shade } = cell else { return };
    let (own, i) = (p.material(*material), at.index());
    for scheme in [&p.scheme, &p.schemes[i % 2]] {
        *heat += p.dt / own.density
            * match scheme {
                Scheme::Euler => p.weights[i % p.window.1],
                Scheme::Damped { by } => -by,
            };
    }
    if let Some(decay) = own.decay {
        *heat -= decay as f32;
    }
    if p.limits.enabled && i % 3 == 0 && *heat < p.limits.floor {
        *heat = p.limits.floor;
    }
    for row in 0..p.corners.len() {
        *shade += p.corners[row][i % 2] as i32 * own.tint[i % 3] as i32 + p.window.0 as i32;
    }
    if i < p.extra.len() {
        *shade += p.extra[i] as i32;
    }
}
