//! Published cell models against published answers.
//!
//! The files are other people's. They are read from `MANYKIND_DATA`, or from `../shared/data` beside the
//! repository; without them, and for `cuda` without a GPU, a test is reported as ignored. So is a slow one, which
//! `--ignored` runs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use manykind::{Array, Device, Math, Model, Scalar, Setup, Simulation};
use manykind_cellml::{Method, Options, Precision, import};

type Test = fn(&Path, Device) -> Result<()>;

/// The slab's spacing in mm, its step in ms, and the time in ms that BeatBox gives for its far corner.
const COARSE: [f64; 3] = [0.2, 0.01, 57.15];
const FINE: [f64; 3] = [0.1, 0.005, 45.68];

const FIBROBLAST: u8 = 9;

/// The first APD90 of each of the eighteen cells, in ms, from Myokit 1.41's solution by CVODES at every 0.01 ms. The
/// fibroblast has none.
const APD90: [f64; 18] = [
    287.49, 288.11, 299.52, 306.89, 342.20, 297.38, 228.43, 303.84, 139.73, -1.0, 279.97, 24.74, 272.22,
    325.15, 119.34, 268.08, 33.33, 295.72,
];

fn main() -> ExitCode {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let data = env::var_os("MANYKIND_DATA").map_or_else(beside, PathBuf::from);
    let gpu_required = env::var_os("MANYKIND_REQUIRE_GPU").is_some_and(|value| value == "1");
    let try_gpu = gpu_required || Device::Cuda.probe().is_ok();
    // The CPU runs smaller versions of the cases that would take it minutes.
    let on_cpu: [(&str, Test); 5] = [
        ("every_cell_is_right_at_the_defaults", at_the_defaults),
        ("eleven_cells_follow_their_traces", eleven_cells),
        ("a_wave_crosses_the_map_thinned", |data, device| crossing(data, device, 7)),
        ("niederer_slab_at_0.2_mm_in_f32", |data, device| slab(data, device, COARSE, Precision::F32)),
        ("slow_slanted_fibres_at_0.05_mm", |data, device| slanted_fibres(data, device, [0.05, 0.005])),
    ];
    let on_gpu: [(&str, Test); 7] = [
        ("every_cell_is_right_at_the_defaults", at_the_defaults),
        ("eleven_cells_follow_their_traces", eleven_cells),
        ("a_wave_crosses_the_map", |data, device| crossing(data, device, 1)),
        ("niederer_slab_at_0.2_mm", |data, device| slab(data, device, COARSE, Precision::F64)),
        ("niederer_slab_at_0.1_mm", |data, device| slab(data, device, FINE, Precision::F64)),
        ("slanted_fibres_at_0.05_mm", |data, device| slanted_fibres(data, device, [0.05, 0.005])),
        ("slanted_fibres_at_0.025_mm", |data, device| slanted_fibres(data, device, [0.025, 0.00125])),
    ];
    let (on_cpu, on_gpu) = (on_cpu.map(|test| (test, Device::Cpu)), on_gpu.map(|test| (test, Device::Cuda)));
    let trials = on_cpu.into_iter().chain(on_gpu).map(|((name, test), device)| {
        let (data, can_run) =
            (data.clone(), data.join("cellml").is_dir() && (device == Device::Cpu || try_gpu));
        let run = move || test(&data, device).map_err(|error| format!("{error:#}").into());
        Trial::test(format!("{device}::{name}"), run).with_ignored_flag(!can_run || name.starts_with("slow"))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn eleven(data: &Path) -> Result<Vec<PathBuf>> {
    models(&data.join("cellml"), 11)
}

fn models(folder: &Path, count: usize) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cellml"));
    files.sort();
    ensure!(files.len() == count, "expected {count} CellML files, not {}", files.len());
    Ok(files)
}

/// The published voltage at each ms.
fn trace(file: &Path) -> Result<Vec<f64>> {
    let text = fs::read_to_string(file.with_extension("csv"))?;
    let voltage = |(time, row): (usize, &str)| {
        Ok(row.strip_prefix(&format!("{time},")).context("the rows are not 1 ms apart")?.parse()?)
    };
    text.lines().skip(1).enumerate().map(voltage).collect()
}

/// One plan is forced, so that no time goes on compiling others.
fn set_up(files: &[PathBuf], options: &Options, device: Device, settings: &[(&str, &str)]) -> Result<Setup> {
    set_up_again(&Model::parse("tissue.rs", &import(files, options)?.source)?, device, settings)
}

fn set_up_again(model: &Model, device: Device, settings: &[(&str, &str)]) -> Result<Setup> {
    let setup = Setup::new(model).device(device).plan("kernels/pools".parse()?);
    Ok(settings.iter().try_fold(setup, |setup, (name, value)| setup.set_text(name, value))?)
}

fn field(simulation: &Simulation, name: &str) -> Result<Vec<f64>> {
    Ok(simulation.read(name)?.convert(Scalar::F64)?.to_vec()?)
}

fn eleven_cells(data: &Path, device: Device) -> Result<()> {
    let (files, mut options) = (eleven(data)?, Options::default());
    (options.dimensions, options.method) = (1, Method::Euler);
    options.substeps = vec![(None, 1)];
    let settings = [("dt", "0.001"), ("diffusion", "[0]"), ("own_stimulus", "true")];
    let labels = Array::new(&[11], &Vec::from_iter(0..11u8))?;
    let mut simulation = set_up(&files, &options, device, &settings)?.threads(1).map(&labels)?.start()?;
    let mut voltages = vec![field(&simulation, "v")?];
    for _ in 0..600 {
        simulation.step(1000)?;
        voltages.push(field(&simulation, "v")?);
    }
    let mut failed = Vec::new();
    for (label, file) in files.iter().enumerate() {
        let errors =
            Vec::from_iter(trace(file)?.iter().zip(&voltages).map(|(known, own)| (own[label] - known).abs()));
        let worst = errors.iter().copied().fold(0.0, f64::max);
        println!("{device}: {worst:.3} mV at worst in {}", file.file_stem().unwrap_or_default().display());
        failed.extend((errors.len() < 600 || !errors.iter().all(|&error| error < 0.5)).then_some(label));
    }
    ensure!(failed.is_empty(), "the labels {failed:?} stray by over 0.5 mV");
    Ok(())
}

/// Each cell alone against its trace, and then in a stimulated strand, which fails if it does not stay finite.
fn at_the_defaults(data: &Path, device: Device) -> Result<()> {
    let mut options = Options::default();
    (options.dimensions, options.measure) = (1, vec!["apd90".to_owned()]);
    for (file, known_apd) in [eleven(data)?, models(&data.join("stiff"), 7)?].concat().into_iter().zip(APD90)
    {
        let (tissue, trace) = (import(std::slice::from_ref(&file), &options)?, trace(&file)?);
        let (model, kind) = (Model::parse("tissue.rs", &tissue.source)?, &tissue.kinds[0]);
        let start = |length, settings: &[(&str, &str)]| {
            anyhow::Ok(set_up_again(&model, device, settings)?.shape(&[length]).start()?)
        };
        let (mut cell, mut squares) = (start(1, &[("own_stimulus", "true")])?, 0.0);
        for known in &trace {
            squares += (field(&cell, "v")?[0] - known).powi(2);
            cell.step(100)?;
        }
        let (error, implicit) = ((squares / trace.len() as f64).sqrt(), kind.implicit.len());
        println!(
            "{device}: {error:.3} mV in {}, with {implicit} implicit and {} sub-steps",
            kind.name, kind.substeps
        );
        ensure!(error < 1.5, "{} strays by {error} mV", kind.name);
        let first_beat = |math| {
            let setup = set_up_again(&model, device, &[("own_stimulus", "true")])?;
            let mut cell = setup.shape(&[1]).math(math).start()?;
            while field(&cell, "apd90")?[0] < 0.0 && cell.steps_done() < 60_000 {
                cell.step(1000)?;
            }
            anyhow::Ok(field(&cell, "apd90")?[0])
        };
        // `exact` has no tables.
        let [apd, computed] = [first_beat(Math::Standard)?, first_beat(Math::Exact)?];
        println!(
            "{device}: APD90 differs by {:.2} ms, and {:.4} of that is the tables'",
            apd - known_apd,
            apd - computed
        );
        ensure!(
            (apd - known_apd).abs() < 1.0 && (apd - computed).abs() < 0.01,
            "{} has the wrong APD90",
            kind.name
        );
        for (dt, steps) in [("0.01", 40_000), ("0.02", 20_000)] {
            let mut strand = start(32, &[("dt", dt), ("stimulus.strength", "50")])?;
            strand.step(steps)?;
            ensure!(field(&strand, "v")?.iter().all(|v| v.abs() < 150.0), "{} runs away at {dt}", kind.name);
            ensure!(field(&strand, "activation_time")?[0] > 0.0, "{} does not fire at {dt}", kind.name);
        }
    }
    Ok(())
}

/// Takes every `stride`-th row and column of the map, stimulates its left edge, and follows the wave.
fn crossing(data: &Path, device: Device, stride: usize) -> Result<()> {
    let map = npyz::NpyFile::new(fs::File::open(data.join("maps/dogrib_fuels.npy"))?)?;
    let full_width = map.shape()[1] as usize;
    let full: Vec<u8> = map.into_vec()?;
    let labels: Vec<u8> =
        full.chunks(full_width).step_by(stride).flat_map(|row| row.iter().step_by(stride)).copied().collect();
    let width = full_width.div_ceil(stride);
    let height = labels.len() / width;
    ensure!((0..11).all(|label| labels.contains(&label)), "a kind is missing from the map");

    let edge = format!("[{height}, 10]");
    let settings = [("stimulus.strength", "50"), ("stimulus.to", &edge)];
    let setup = set_up(&eleven(data)?, &Options::default(), device, &settings)?;
    let mut simulation = setup.map(&Array::new(&[height, width], &labels)?)?.start()?;
    // At 0.2 mm and 0.01 ms, this lets the wave be as slow as 0.33 mm/ms.
    simulation.step(60 * width as u64)?;

    ensure!(field(&simulation, "v")?.iter().all(|v| v.abs() < 120.0), "a voltage has run away");
    let times = field(&simulation, "activation_time")?;
    let excitable = || times.iter().zip(&labels).filter(|&(_, &label)| label != FIBROBLAST);
    let reached = excitable().filter(|&(&time, _)| time >= 0.0).count() as f64 / excitable().count() as f64;
    // Pacemakers would also fire unaided, but not column after column.
    let arrivals: Vec<f64> = (1..=8)
        .map(|eighth| {
            let column = times.iter().skip(eighth * width / 8 - 1).step_by(width);
            column.copied().filter(|&time| time >= 0.0).fold(f64::INFINITY, f64::min)
        })
        .collect();
    println!("{device}: {height} x {width}: {:.1}% fired; each eighth at {arrivals:.1?} ms", 100.0 * reached);
    ensure!(arrivals.is_sorted_by(|a, b| a < b) && arrivals[7].is_finite(), "the wave did not cross");
    ensure!(reached > 0.95, "too few cells fired");
    Ok(())
}

/// Starts a wave from a spot, and times it between two points along the fibres, and between two across them.
fn slanted_fibres(data: &Path, device: Device, [dx, dt]: [f64; 2]) -> Result<()> {
    const SPOT: [f64; 2] = [2.0, 3.0];
    let file = data.join("cellml/02_ten_tusscher_model_2006_epi.cellml");
    let model = Model::parse("tissue.rs", &import(&[file], &Options::default())?.source)?;
    let [height, width] = [6.0, 10.0].map(|mm: f64| (mm / dx).round() as usize);
    let speeds = |degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let is_in_spot = |index: usize| {
            let [y, x] = [(index / width) as f64 * dx - SPOT[0], (index % width) as f64 * dx - SPOT[1]];
            ((y * sin + x * cos) / 1.5).hypot((y * cos - x * sin) / 0.55) <= 1.0
        };
        let mask = Array::new(&[height, width], &Vec::from_iter((0..height * width).map(is_in_spot)))?;
        let settings = [
            ("dx", &*dx.to_string()),
            ("dt", &dt.to_string()),
            ("fibres", &format!("[{sin}, {cos}]")),
            ("along", "0.0953"),
            ("across", "0.012576"),
            ("stimulus.strength", "80"),
        ];
        let setup = set_up_again(&model, device, &settings)?.shape(&[height, width]);
        let mut simulation = setup.load("stimulus.mask", mask)?.start()?;
        simulation.step((18.0 / dt) as u64)?;
        let times = field(&simulation, "activation_time")?;
        let time_at = |direction: [f64; 2], mm: f64| {
            let [y, x] = [0, 1].map(|axis| (SPOT[axis] + mm * direction[axis]) / dx);
            let between = |a: f64, b: f64, place: f64| a + place.fract() * (b - a);
            let rows = [0, 1].map(|row| &times[(y as usize + row) * width + x as usize..]);
            between(between(rows[0][0], rows[0][1], x), between(rows[1][0], rows[1][1], x), y)
        };
        let speed = |direction, from, to| (to - from) / (time_at(direction, to) - time_at(direction, from));
        anyhow::Ok([speed([sin, cos], 3.0, 5.5), speed([cos, -sin], 1.2, 2.5)])
    };
    let (aligned, slanted) = (speeds(0.0)?, speeds(30.0)?);
    println!("{device}: at {dx} mm, along and across: {aligned:.4?} mm/ms aligned, {slanted:.4?} at 30°");
    let agrees = |way: usize| aligned[way] > 0.0 && (slanted[way] / aligned[way] - 1.0).abs() < 0.05;
    ensure!(agrees(0) && agrees(1), "the speeds differ by over 5%");
    Ok(())
}

/// The benchmark of Niederer and others (2011).
fn slab(data: &Path, device: Device, [dx, dt, published]: [f64; 3], precision: Precision) -> Result<()> {
    let mut options = Options::default();
    (options.dimensions, options.precision) = (3, precision);
    // The file's own initial state is the benchmark's.
    let files = [data.join("cellml/02_ten_tusscher_model_2006_epi.cellml")];
    let shape = [3.0, 7.0, 20.0].map(|mm: f64| (mm / dx).round() as usize + 1);
    let corner = format!("{:?}", [(1.5 / dx + 1e-9) as usize; 3]);
    let settings = [
        ("dx", &*dx.to_string()),
        ("dt", &dt.to_string()),
        ("diffusion", "[0.012576, 0.012576, 0.09530]"),
        ("stimulus.strength", "35.714"),
        ("stimulus.duration", "2"),
        ("stimulus.to", &corner),
    ];
    let mut simulation = set_up(&files, &options, device, &settings)?.shape(&shape).start()?;
    simulation.step((1.03 * published / dt) as u64)?;
    let far = field(&simulation, "activation_time")?[shape.iter().product::<usize>() - 1];
    println!("{device}: at {dx} mm, the far corner fires at {far:.2} ms; BeatBox has {published}");
    ensure!((far / published - 1.0).abs() <= 0.03, "{far} ms is not within 3% of {published}");
    Ok(())
}
