//! Builds and runs `headers.c` with each compiler and for each instruction set. What is missing here is skipped.

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use manykind_codegen::Dialect;

struct Toolchain {
    name: &'static str,
    /// The compiler, and its options.
    build: &'static [&'static str],
    emulator: Option<&'static str>,
    runs_here: bool,
}

fn toolchains() -> Vec<Toolchain> {
    let native = |name, build, runs_here| Toolchain { name, build, emulator: None, runs_here };
    let emulated = |name, build| Toolchain { name, build, emulator: Some("qemu-aarch64"), runs_here: true };
    #[cfg(target_arch = "x86_64")]
    let (x86, avx2, avx512) = (true, is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512vl"));
    #[cfg(not(target_arch = "x86_64"))]
    let (x86, avx2, avx512) = (false, false, false);
    vec![
        native("gcc::sse2", &["gcc", "-march=x86-64"], x86),
        native("gcc::avx2", &["gcc", "-march=haswell"], avx2),
        native("gcc::avx512", &["gcc", "-march=skylake-avx512"], avx512),
        native("clang::avx2", &["clang", "-march=haswell"], avx2),
        native("clang::avx512", &["clang", "-march=skylake-avx512"], avx512),
        emulated("gcc::neon", &["aarch64-linux-gnu-gcc", "-static"]),
        emulated("clang::neon", &["clang", "--target=aarch64-linux-gnu", "-static"]),
    ]
}

fn succeed(command: &mut Command) -> Result<(), Failed> {
    let output = command.output()?;
    let said = [output.stdout, output.stderr].concat();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into()) }
}

fn check(toolchain: &Toolchain, registers: usize) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("test.c"), folder.path().join("test"));
    std::fs::write(&source, Dialect::Vector(registers).preamble() + include_str!("headers.c"))?;
    let mut build = Command::new(toolchain.build[0]);
    build.args(&toolchain.build[1..]).args(manykind_codegen::C_OPTIONS);
    succeed(build.arg(&source).arg("-o").arg(&program).arg("-lm"))?;
    match toolchain.emulator {
        Some(emulator) => succeed(Command::new(emulator).arg(&program)),
        None => succeed(&mut Command::new(&program)),
    }
}

fn main() -> ExitCode {
    let exists = |program: &str| succeed(Command::new(program).arg("--version")).is_ok();
    // The two widths take turns, as each build takes seconds.
    let trial = |(toolchain, registers): (Toolchain, usize)| {
        let linker = toolchain.emulator.map(|_| "aarch64-linux-gnu-gcc");
        let tools = [Some(toolchain.build[0]), toolchain.emulator, linker];
        let can_run = toolchain.runs_here && tools.into_iter().flatten().all(exists);
        Trial::test(toolchain.name, move || check(&toolchain, registers)).with_ignored_flag(!can_run)
    };
    let trials = toolchains().into_iter().zip([1, 2].into_iter().cycle()).map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
