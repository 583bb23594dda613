//! The conformance suite as one executable: for long runs, and for a GPU host that has no Rust.

use std::{ffi::OsString, ops::Range, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use libtest_mimic::Arguments;
use manykind::{Communicator, Device};
use manykind_conformance::{Suite, with_scratch_cache};

/// Holds manykind to what rustc makes of a model.
#[derive(Parser)]
#[command(name = "conformance")]
enum Command {
    /// Write the models and rustc's outcomes into DIR
    Record {
        dir: PathBuf,
        /// The generated models to add, as in 0..200
        #[arg(long, value_parser = seeds)]
        seeds: Range<u64>,
    },
    /// Check against what was recorded in DIR; this needs no Rust
    #[command(long_flag = "from")]
    From {
        dir: PathBuf,
        #[command(flatten)]
        harness: Harness,
    },
    /// Under `mpiexec`: check that its processes together give what was recorded in DIR, or what one of them gives
    Shared {
        dir: PathBuf,
        /// Only the models whose file names hold this
        #[arg(default_value = "")]
        filter: String,
        #[arg(long, default_value = "cpu")]
        device: Device,
    },
    /// Check that generated models give rustc's outcomes under every plan
    Generated {
        /// One seed, or a range such as 0..2000
        #[arg(long, value_parser = seeds)]
        seeds: Range<u64>,
        #[arg(long, default_value = "reference")]
        device: Device,
        /// Report failures without making their models small
        #[arg(long)]
        no_shrink: bool,
        #[command(flatten)]
        harness: Harness,
    },
    /// Check that manykind and rustc accept the same mutants of good models
    Mutants {
        /// One seed, or a range such as 0..5000
        #[arg(long, value_parser = seeds)]
        seeds: Range<u64>,
        #[command(flatten)]
        harness: Harness,
    },
}

#[derive(Args)]
struct Harness {
    /// As for `cargo test`: a filter, `--test-threads`, `--quiet` and so on
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

fn main() -> Result<ExitCode> {
    let command = Command::parse();
    with_scratch_cache(|| {
        let (trials, harness) = match command {
            Command::Record { dir, seeds } => {
                return Suite::of_checkout()?.record(&dir, seeds).map(|()| ExitCode::SUCCESS);
            }
            Command::From { dir, harness } => {
                (Suite::of_recording(&dir)?.trials(std::env::current_exe()?), harness)
            }
            Command::Shared { dir, filter, device } => {
                return shared(&Suite::of_recording(&dir)?, device, &filter);
            }
            Command::Generated { seeds, device, no_shrink, harness } => {
                device.probe()?;
                (Suite::of_checkout()?.generated_trials(seeds, device, !no_shrink), harness)
            }
            Command::Mutants { seeds, harness } => (Suite::of_checkout()?.mutant_trials(seeds), harness),
        };
        let arguments = Arguments::from_iter(["conformance".into()].into_iter().chain(harness.args));
        Ok(libtest_mimic::run(&arguments, trials).exit_code())
    })
}

fn shared(suite: &Suite, device: Device, filter: &str) -> Result<ExitCode> {
    let (communicator, mut passed, mut failed) = (Communicator::world()?, 0, 0);
    let (is_first, size) = (communicator.rank() == 0, communicator.size());
    suite.check_shared(&communicator, device, filter, |name, outcome| match outcome {
        Err(error) if is_first => {
            failed += 1;
            println!("{name} FAILED: {error:#}");
        }
        _ => passed += 1,
    })?;
    if is_first {
        println!("{passed} passed on {size} processes, and {failed} failed");
    }
    communicator.finish()?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let seeds = match text.split_once("..") {
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse()?..text.parse::<u64>()?.checked_add(1).context("the seed is too large")?,
    };
    ensure!(!seeds.is_empty(), "the range holds no seed");
    Ok(seeds)
}
