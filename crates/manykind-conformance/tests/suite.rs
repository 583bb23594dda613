//! Every model of the repository, under rustc, the interpreter and every plan.

use std::process::ExitCode;

use libtest_mimic::Arguments;
use manykind_conformance::{Suite, with_scratch_cache};

fn main() -> anyhow::Result<ExitCode> {
    with_scratch_cache(|| {
        Ok(libtest_mimic::run(
            &Arguments::from_args(),
            Suite::of_checkout()?.trials(env!("CARGO_BIN_EXE_conformance").into()),
        )
        .exit_code())
    })
}
