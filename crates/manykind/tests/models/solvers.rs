use std::f64::consts::PI;

use anyhow::{Result, ensure};
use manykind::{Array, Device, Setup};

use crate::{close, parameter, set_up, small, values};

const CFL: &str = include_str!("../../../../models/cfl.rs");
const CG: &str = include_str!("../../../../models/cg.rs");
const PATH: &str = include_str!("../../../../models/path.rs");

/// The exact solution of Sod's problem (1978) has these states on either side of the contact, and this shock.
/// A scheme of the first order smears the contact, so it is furthest off in the density.
pub fn the_shock_tube_ends_on_time_with_sods_states(device: Device) -> Result<()> {
    let mut simulation = set_up(CFL, device)?.start()?;
    simulation.step(1000)?;
    ensure!(simulation.stopped() == Some("choose_dt") && parameter(&simulation, "time")? == [0.2]);
    let state = values(&simulation, "u")?;
    for (side, cell, density) in [("left", 236, 0.42632), ("right", 312, 0.26557)] {
        let [rho, momentum, energy] = [0, 1, 2].map(|k| state[3 * cell + k]);
        close(&format!("the density {side} of the contact"), rho, density, 0.02)?;
        close("the speed there", momentum / rho, 0.92745, 0.002)?;
        close("the pressure there", 0.4 * (energy - 0.5 * momentum * momentum / rho), 0.30313, 0.002)?;
    }
    let behind = state.iter().step_by(3).filter(|&&rho| rho > (0.26557 + 0.125) / 2.0).count();
    close("the shock's place", behind as f64 / 400.0, 0.5 + 0.2 * 1.75216, 0.005)
}

/// Sines are the eigenvectors of the five-point Laplacian, so a finite series solves it exactly.
pub fn conjugate_gradients_reach_the_sine_series(device: Device) -> Result<()> {
    let mut simulation = set_up(CG, device)?.start()?;
    simulation.step(1000)?;
    ensure!(simulation.stopped() == Some("find_beta"));
    println!("it stopped after {} steps", simulation.steps_done());
    let (x, angles) =
        (values(&simulation, "x")?, Vec::from_iter((1..63).step_by(2).map(|m| f64::from(m) * PI / 63.0)));
    let exact = |row: usize, column: usize| {
        let part = |angle: f64, at: usize| 2.0 / 63.0 / (angle / 2.0).tan() * (angle * at as f64).sin();
        let term = |a: f64, b: f64| part(a, row) * part(b, column) / (4.0 - 2.0 * a.cos() - 2.0 * b.cos());
        angles.iter().flat_map(|&a| angles.iter().map(move |&b| term(a, b))).sum::<f64>()
    };
    let errors = (0..64 * 64).map(|node| (x[node] - exact(node / 64, node % 64)) / exact(32, 32));
    small("the error, over the peak,", errors, 1e-12)
}

/// A ball of radius r, at a distance d and a height h, fills the share r^2 h / d^3 of what a matte floor sees.
pub fn a_floor_is_lit_by_the_lamps_form_factor(device: Device) -> Result<()> {
    const SAMPLES: u64 = 128;
    let setup = set_up(PATH, device)?;
    let mut columns = setup.model().parameters().into_iter().filter(|own| own.table);
    let floor_and_lamp = |setup: Setup, column: manykind::Parameter| {
        let rows = column.default.to_vec::<f64>()?;
        anyhow::Ok(setup.set(&column.name, Array::new(&[2], &[rows[0], rows[4]])?)?)
    };
    let mut simulation = columns.try_fold(setup, floor_and_lamp)?.start()?;
    simulation.step(SAMPLES)?;
    let (red, mut found, mut expected) = (values(&simulation, "sum.x")?, 0.0, 0.0);
    // The floor in front of the lamp, less what the sky alone would give it.
    for (row, column) in (64..80).flat_map(|row| (96..128).map(move |column| (row, column))) {
        let [x, y] = [column as f64 + 0.5 - 64.0, 48.0 - row as f64 - 0.5].map(|own| own / 96.0 * 1.5);
        let (reach, sky) = (-0.5 / y, 0.5);
        let distance = (x * reach - 1.65).hypot(2.5 - reach).hypot(0.5);
        expected += 0.5 * (4.0 - sky) * 0.25 * 0.5 / distance.powi(3);
        found += red[128 * row + column] / SAMPLES as f64 - 0.5 * sky;
    }
    close("the lamp's light on the floor", found / 512.0, expected / 512.0, 0.02)
}
