//! Keeps the kernels that tests compile out of the user's cache.

use std::{
    env,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use tempfile::TempDir;

const VARIABLE: &str = "MANYKIND_CACHE";

/// Runs `main` if a cache has been named. Otherwise it starts this program again with a temporary one, as
/// a process cannot safely change its own environment.
pub fn with_scratch_cache(main: impl FnOnce() -> Result<ExitCode>) -> Result<ExitCode> {
    if env::var_os(VARIABLE).is_some() {
        return main();
    }
    let cache = TempDir::new()?;
    let status = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(VARIABLE, cache.path())
        .status()?;
    let code = status.code().with_context(|| {
        format!("the trials ended with {status}; with `--test-threads 1`, the last name shown is the culprit")
    })?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}
