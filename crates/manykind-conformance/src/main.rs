//! The conformance suite as one executable, for a GPU host that has no Rust.

use std::{env, path::Path, process::ExitCode};

use libtest_mimic::Arguments;
use manykind_conformance::Suite;

const USAGE: &str = "\
usage: conformance record DIR             write the models and rustc's outcomes into DIR
       conformance --from DIR [ARGS]...   check against them; ARGS are those of `cargo test`";

fn main() -> anyhow::Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().collect();
    match arguments.as_slice() {
        [_, command, folder] if command == "record" => {
            Suite::of_checkout()?.record(Path::new(folder))?;
            Ok(ExitCode::SUCCESS)
        }
        [program, option, folder, rest @ ..] if option == "--from" => {
            let arguments = Arguments::from_iter([program].into_iter().chain(rest));
            Ok(libtest_mimic::run(&arguments, Suite::of_recording(Path::new(folder))?.trials()).exit_code())
        }
        _ => {
            eprintln!("{USAGE}");
            Ok(ExitCode::from(2))
        }
    }
}
