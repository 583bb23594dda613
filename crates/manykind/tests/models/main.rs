//! The science models against exact and published answers, on the CPU and the GPU. `--nocapture` shows the figures.
//!
//! The models are compiled in, so the program also runs on a host with no checkout. There, `MANYKIND_DATA` names
//! the folder that holds `maps/`.

mod bioheat;
mod cavity;
mod fdtd;
mod fdtd3d;
mod labels;
mod solvers;
mod tortuosity;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use manykind::{Array, Device, Model, Setup, Simulation};

type Check = fn(Device) -> Result<()>;

/// Each check, and the map that it needs from outside the repository.
macro_rules! checks {
    ($($model:ident::$check:ident $(on $map:expr)?,)*) => {
        [$((concat!(stringify!($model), "::", stringify!($check)), $model::$check as Check, None$(.or(Some($map)))?)),*]
    };
}

fn main() -> ExitCode {
    let checks: [(_, _, Option<&str>); _] = checks![
        tortuosity::of_an_electrode_is_taufactors on tortuosity::ELECTRODE,
        tortuosity::of_channels_is_that_of_resistors,
        bioheat::a_real_head_keeps_its_energy_and_bounds on bioheat::HEAD,
        bioheat::a_layered_slab_settles_as_calculated,
        bioheat::each_axis_conducts_and_cools_by_its_own_side,
        bioheat::the_step_follows_the_spacing_and_dx_wins,
        bioheat::an_unstable_step_is_refused,
        cavity::the_centre_moves_as_published,
        cavity::a_channel_under_the_lid_shears_evenly,
        fdtd::a_dielectric_reflects_as_fresnel_says,
        fdtd::water_reflects_as_debye_says,
        fdtd::a_conductor_reflects_all_and_passes_nothing,
        fdtd::the_absorber_is_open_space,
        fdtd::light_keeps_its_speed_on_oblong_cells,
        fdtd::dx_wins_over_the_map,
        fdtd3d::a_dipole_radiates_as_hertz_says,
        fdtd3d::each_material_reflects_as_its_permittivity_says,
        solvers::the_shock_tube_ends_on_time_with_sods_states,
        solvers::conjugate_gradients_reach_the_sine_series,
        solvers::a_floor_is_lit_by_the_lamps_form_factor,
        labels::a_map_is_never_repainted,
    ];
    let has_gpu =
        Device::Cuda.probe().is_ok() || std::env::var_os("MANYKIND_REQUIRE_GPU").is_some_and(|on| on == "1");
    let mut trials = Vec::new();
    for device in [Device::Cpu, Device::Cuda] {
        for (name, check, map) in checks {
            let can_run = (device == Device::Cpu || has_gpu) && map.is_none_or(|map| path_of(map).exists());
            let run = move || check(device).map_err(|error| format!("{error:#}").into());
            trials.push(Trial::test(format!("{device}::{name}"), run).with_ignored_flag(!can_run));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn path_of(map: &str) -> PathBuf {
    let beside_the_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    std::env::var_os("MANYKIND_DATA").map_or_else(beside_the_checkout, PathBuf::from).join("maps").join(map)
}

fn real_map(name: &str) -> Result<Array> {
    let mut archive = zip::ZipArchive::new(File::open(path_of(name))?)?;
    let labels = npyz::NpyFile::new(std::io::BufReader::new(archive.by_name("labels.npy")?))?;
    ensure!(labels.order() == npyz::Order::C, "{name} is not in C order");
    let shape: Vec<usize> = labels.shape().iter().map(|&axis| axis as usize).collect();
    Ok(Array::new(&shape, &labels.into_vec::<u8>()?)?)
}

/// One plan is forced, so that the planner compiles no others.
fn set_up(source: &str, device: Device) -> Result<Setup> {
    let plan = if device == Device::Cpu { "select/columns" } else { "switch/columns" };
    Ok(Setup::new(&Model::parse("model.rs", source)?).device(device).plan(plan.parse()?).threads(1))
}

fn on_map(source: &str, device: Device, map: &Array) -> Result<Setup> {
    Ok(set_up(source, device)?.map(map)?)
}

fn values(simulation: &Simulation, field: &str) -> Result<Vec<f64>> {
    Ok(simulation.read(field)?.to_vec()?)
}

fn parameter(simulation: &Simulation, name: &str) -> Result<Vec<f64>> {
    Ok(simulation.parameter(name)?.to_vec()?)
}

/// `tolerance` is a fraction of `expected`.
fn close(what: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    let error = (found / expected - 1.0).abs();
    let report = format!("{what} is {found:.6}, {:.4}% from {expected:.6}", 100.0 * error);
    println!("{report}");
    ensure!(error <= tolerance, "{report}, but may be only {}% from it", 100.0 * tolerance);
    Ok(())
}

/// No error is NaN, or larger than `limit`.
fn small(what: &str, errors: impl IntoIterator<Item = f64>, limit: f64) -> Result<()> {
    let worst = errors.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN);
    println!("{what} is at most {worst:.2e}");
    ensure!(worst <= limit, "{what} reaches {worst:.2e}, but may be only {limit:.1e}");
    Ok(())
}
