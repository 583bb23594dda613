//! Control functions before, between and after the phases. They change what is hoisted, tables and enums, and stop the
//! run half-way through a step whose buffers swap.
// conformance: steps=9
use manykind::prelude::*;

#[derive(Clone, Copy)]
pub enum Cell {
    Warm { fuel: f32 },
    Cold,
    Wall,
}

#[derive(Clone, Copy, Default)]
pub struct Shared {
    pub v: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Heating(f32),
    Cooling,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub gain: f32,
    pub uses: [u16; 2],
}

pub struct Params {
    pub dt: f32,
    pub width: f32,
    pub step: u32,
    pub mode: Mode,
    pub rows: Vec<Row>,
}

impl Default for Params {
    fn default() -> Self {
        let rows = vec![Row { gain: 0.5, uses: [0; 2] }; 3];
        Self { dt: 0.0, width: 3.0, step: 0, mode: Mode::Cooling, rows }
    }
}

pub fn derive(p: &mut Params) {
    p.dt = 0.3 / p.width;
}

#[derive(Default)]
pub struct Totals {
    pub cells: Sum<u32>,
    pub heat: Sum<f32>,
}

pub fn init(at: &Place<2>) -> (Cell, Shared) {
    let cell = match at.label() {
        0 => Cell::Warm { fuel: at.uniform() },
        1 => Cell::Cold,
        _ => Cell::Wall,
    };
    (cell, Shared { v: at.uniform() })
}

pub fn spread(cell: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params, t: &Totals) {
    t.cells.add(1);
    if !matches!(cell, Cell::Wall) {
        me.v += (p.dt / p.width).sqrt() * (at.near([0, 1]).v + at.near([-1, 0]).v - 2.0 * me.v) * 0.5;
    }
}

pub fn count(p: &mut Params) {
    p.step += 1;
}

pub fn decide(p: &mut Params, t: &mut Totals) -> Flow {
    let cells = t.cells.take();
    assert!(cells != 262 || p.step < 3, "{cells} cells"); //~ faults
    let row = &mut p.rows[p.step as usize % 3];
    row.gain *= 0.75;
    row.uses[cells as usize % 2] += 1;
    p.mode = if p.mode == Mode::Cooling { Mode::Heating(p.dt) } else { Mode::Cooling };
    p.dt *= 0.9;
    if p.step == 2 + cells % 9 { Flow::Stop } else { Flow::Continue }
}

pub fn burn(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params, t: &Totals) {
    if let Cell::Warm { fuel } = cell {
        *fuel -= p.dt / (p.width * p.width + p.dt);
        if *fuel < 0.1 && matches!(at.near_kind([1, 0]), Cell::Cold) {
            *cell = Cell::Cold;
        }
    }
    if let Mode::Heating(power) = p.mode {
        me.v += power * p.rows[at.index() % 3].gain * at.near([0, -1]).v;
    }
    t.heat.add(me.v);
}

pub fn adapt(p: &mut Params, t: &mut Totals) {
    p.dt /= 1.0 + t.heat.take().abs() * 1e-4;
}
