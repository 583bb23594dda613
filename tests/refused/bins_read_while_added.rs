use manykind::prelude::*;

pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Params {
    pub dt: f64,
}

pub struct Totals {
    mesh: Bins<1>,
}

impl Default for Totals {
    fn default() -> Self {
        Self { mesh: Bins::new([4], 0.5) }
    }
}

pub fn step(_: &Cell, t: &Totals) { t.mesh.add([0], t.mesh.get([1])) } //~ outside the model language
