//! Times a model's CPU plans beside the same model built by rustc with `target-cpu=native`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use manykind::{Array, Device, Model, Setup};
use manykind_conformance::{Oracle, Scenario, compare, simulate};

const STEPS: u64 = 3;
const SAMPLES: usize = 5;
/// The two differ in fusing, and in the last bits of `exp` and the like.
const TOLERANCE: f64 = 1e-4;

#[derive(Parser)]
struct Arguments {
    model: PathBuf,
    /// A `.npy` file of `uint8` labels, in C order
    map: PathBuf,
    /// For both [default: one for each core]
    #[arg(long)]
    threads: Option<usize>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let threads =
        arguments.threads.map_or_else(|| std::thread::available_parallelism().map(usize::from), Ok)?;
    let map = npyz::NpyFile::new(fs::File::open(&arguments.map)?)?;
    let shape: Vec<usize> = map.shape().iter().map(|&axis| axis as usize).collect();
    let labels: Vec<u32> = map.into_vec::<u8>()?.into_iter().map(u32::from).collect();
    let map = Array::new(&shape, &labels)?;
    let scenario = Scenario { shape, labels: Some(labels), seed: 0, steps: STEPS };

    let model = Model::load(&arguments.model)?;
    let setup = Setup::new(&model).device(Device::Cpu).threads(threads);
    let native = Oracle::optimising()?.build(&fs::read_to_string(&arguments.model)?)?;
    let ours = simulate(&model, setup.clone(), &scenario)?;
    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        let timed = native.time(&scenario, threads)?;
        compare(&timed.outcome, &ours, Some(TOLERANCE)).context("manykind differs from rustc")?;
        samples.push(timed.seconds_per_step.context("the model faults")?);
    }
    samples.sort_by(f64::total_cmp);
    let rustc = samples[SAMPLES / 2];

    let bench = setup.map(&map)?.bench(&[], STEPS, drop)?;
    println!("  {:<18} {:8.2} ms on {}", "rustc", rustc * 1e3, bench.device_description);
    for timing in &bench.timings {
        println!(
            "  {:<18} {:8.2} ms {:6.2} times as fast",
            timing.plan,
            timing.median * 1e3,
            rustc / timing.median
        );
    }
    Ok(())
}
