//! Project chores, run as `cargo xtask COMMAND`.

mod stage;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Install NVIDIA's compiler and the Python tools into .venv, and run every test
    Test {
        /// Passed to the tests, as in `cpu::` or `--nocapture`
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Check the Python with ruff and mypy
    LintPython,
    /// Put the binaries, models, benchmarks and rustc's results in stage/, for a GPU host with no Rust
    Stage {
        /// How many generated models to record
        #[arg(long, default_value_t = 200)]
        generated: u64,
    },
}

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match Task::parse() {
        Task::Test { arguments } => test(&arguments),
        Task::LintPython => {
            let tools = python_tools()?;
            run(Command::new(tools.join("ruff")).arg("check"))?;
            run(Command::new(tools.join("ruff")).args(["format", "--check"]))?;
            run(&mut Command::new(tools.join("mypy")))
        }
        Task::Stage { generated } => stage::stage(generated),
    }
}

fn test(arguments: &[OsString]) -> Result<()> {
    // With the environment's Python first on the path, manykind finds NVRTC as it does for any user of pip.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([python_tools()?].into_iter().chain(std::env::split_paths(&path)))?;
    let mut command = cargo(&["test", "--workspace", "--no-fail-fast", "--"]);
    run(command
        .args(arguments)
        .env("PATH", path)
        .env("MANYKIND_CACHE", std::path::absolute("target/kernels")?))
}

/// Brings `.venv` up to date, and returns the folder of its programs.
fn python_tools() -> Result<PathBuf> {
    let tools = std::path::absolute(".venv/bin")?;
    if !tools.join("pip").exists() {
        run(Command::new("python3").args(["-m", "venv", ".venv"]))?;
    }
    let options = ["--quiet", "--disable-pip-version-check", "--requirement=xtask/requirements.txt"];
    run(Command::new(tools.join("pip")).arg("install").args(options))?;
    Ok(tools)
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {name}"))?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}
