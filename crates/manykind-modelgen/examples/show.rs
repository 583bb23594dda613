//! Prints the case for a seed: `cargo run -p manykind-modelgen --example show -- 7`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(seed) = std::env::args().nth(1).and_then(|argument| argument.parse().ok()) else {
        eprintln!("usage: show SEED, where SEED is a whole number below 2^64");
        return ExitCode::from(2);
    };
    let case = manykind_modelgen::generate(seed);
    println!("// seed {seed}, shape {:?}, {} steps", case.shape, case.steps);
    print!("{}", case.source);
    ExitCode::SUCCESS
}
