//! What a model means, according to rustc. Nothing here uses manykind's own front end.

mod harness;
mod program;
mod roles;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use harness::Harness;
pub use program::{Program, Timed, Traits};
pub use verdict::{Complaint, Verdict};

const SUPPORT: [(&str, &str); 10] = [
    ("manykind.rs", "pub mod prelude;"),
    ("prelude/mod.rs", include_str!("../../../manykind/src/prelude/mod.rs")),
    ("prelude/random.rs", include_str!("../../../manykind/src/prelude/random.rs")),
    ("prelude/totals.rs", include_str!("../../../manykind/src/prelude/totals.rs")),
    ("native_driver.rs", include_str!("../../native/lib.rs")),
    ("data.rs", include_str!("../../native/data.rs")),
    ("globals.rs", include_str!("../../native/globals.rs")),
    ("jobs.rs", include_str!("../../native/jobs.rs")),
    ("request.rs", include_str!("../../native/request.rs")),
    ("table.rs", include_str!("../../native/table.rs")),
];

/// Bounds the memory of one rustc, and the cost of finding a model that does not build.
const MODELS_PER_BUILD: usize = 64;

/// Builds models with rustc, with the semantics of a release build. Threads may share one.
pub struct Oracle {
    /// Holds the prelude and the driver, built once.
    support: TempDir,
    flags: &'static [&'static str],
}

impl Oracle {
    /// An oracle that builds quickly. Its programs are not optimised.
    pub fn new() -> Result<Self> {
        Self::with_flags(&["-Copt-level=0", "-Ccodegen-units=1"])
    }

    /// An oracle whose programs are as fast as rustc can make them, for benchmarks.
    pub fn optimising() -> Result<Self> {
        Self::with_flags(&["-Copt-level=3", "-Ccodegen-units=1", "-Ctarget-cpu=native"])
    }

    fn with_flags(flags: &'static [&'static str]) -> Result<Self> {
        let oracle = Self { support: TempDir::new()?, flags };
        let folder = oracle.support.path();
        fs::create_dir(folder.join("prelude"))?;
        for (name, text) in SUPPORT {
            fs::write(folder.join(name), text)?;
        }
        for (root, crates) in [("manykind.rs", &[][..]), ("native_driver.rs", &["manykind"])] {
            succeed(oracle.rustc(folder, crates).args(["--crate-type=lib", root]))?;
        }
        Ok(oracle)
    }

    pub fn build(&self, source: &str) -> Result<Program> {
        Ok(self.link(&[&Harness::new(source)?])?.remove(0))
    }

    /// Builds many models in each call of rustc. If a call fails, it is split until the faulty model is alone.
    pub fn build_all(&self, sources: &[impl AsRef<str>]) -> Vec<Result<Program>> {
        let harnesses: Vec<_> = sources.iter().map(|source| Harness::new(source.as_ref())).collect();
        let modules: Vec<&Harness> = harnesses.iter().flatten().filter(|model| !model.needs_root).collect();
        let together: Vec<_> = modules.chunks(MODELS_PER_BUILD).flat_map(|all| self.bisect(all)).collect();
        let mut together = together.into_iter();
        let program = |harness: Result<Harness>| match harness? {
            harness if harness.needs_root => Ok(self.link(&[&harness])?.remove(0)),
            _ => together.next().unwrap_or_else(|| Err(anyhow!("the model was left out of its build"))),
        };
        harnesses.into_iter().map(program).collect()
    }

    fn bisect(&self, models: &[&Harness]) -> Vec<Result<Program>> {
        match self.link(models) {
            Ok(programs) => programs.into_iter().map(Ok).collect(),
            Err(error) if models.len() == 1 => vec![Err(error)],
            Err(_) => models.chunks(models.len().div_ceil(2)).flat_map(|half| self.bisect(half)).collect(),
        }
    }

    /// Builds one executable. A single model is the crate's root; several are a module each.
    fn link(&self, models: &[&Harness]) -> Result<Vec<Program>> {
        let folder = Arc::new(TempDir::new()?);
        let write = |path: &Path, text: String| {
            let path = folder.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text))
        };
        let root = if let [model] = models {
            write("model.rs".as_ref(), model.text.clone() + &harness::main(&[harness::ENTRY.into()]))?;
            "model.rs"
        } else {
            let (mut modules, mut entries) = (String::new(), Vec::new());
            for (number, model) in models.iter().enumerate() {
                write(&PathBuf::from(format!("m{number}/model.rs")), model.text.clone())?;
                modules += &format!("#[path = \"m{number}/model.rs\"] mod m{number};\n");
                entries.push(format!("m{number}::{}", harness::ENTRY));
            }
            write("main.rs".as_ref(), modules + &harness::main(&entries))?;
            "main.rs"
        };
        let executable = folder.path().join("native").with_extension(env::consts::EXE_EXTENSION);
        let mut rustc = self.rustc(folder.path(), &["manykind", "native_driver"]);
        // Lints reject some programs that have a meaning, such as one that always divides by zero.
        succeed(rustc.args(["--cap-lints=allow", "-Cstrip=symbols", root, "-o"]).arg(&executable))?;
        Ok((0..models.len()).map(|number| Program::new(folder.clone(), executable.clone(), number)).collect())
    }

    fn rustc(&self, folder: &Path, crates: &[&str]) -> Command {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc.current_dir(folder).args(self.flags).arg("-L").arg(self.support.path());
        rustc.args(["--edition=2024", "-Coverflow-checks=off", "-Cdebug-assertions=off"]);
        rustc.args(crates.iter().flat_map(|name| ["--extern", name]));
        rustc
    }
}

/// Runs a command, and gives its standard output.
pub(crate) fn succeed(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot start {name}"))?;
    let said =
        || String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    ensure!(output.status.success(), "{name} failed ({}):\n{}", output.status, said());
    Ok(output.stdout)
}
