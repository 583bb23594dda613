//! The `manykind` command: arguments, signals and messages around `manykind` and `manykind-io`.
//!
//! It is a library only so that the Python package can hold it too. Nothing here is a stable interface.

mod arguments;
mod batches;
mod bench;
pub mod bindings;
mod describe;
mod emit;
mod ending;
mod explain;
mod import;
mod interrupt;
mod new;
mod problem;
mod run;
mod terminal;
mod watching;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::Parser;
use manykind::{Communicator, Model};

use arguments::Command;
use interrupt::Interrupted;

/// Of the processes that share a run, only the first speaks.
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// Runs a command line, which starts with the program's name, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Vec::from_iter(arguments);
    // No other command starts MPI, so a program that runs under a launcher can still call them.
    let is_run = arguments.get(1).is_some_and(|command| command == "run");
    let communicator = match if is_run { Communicator::world() } else { Ok(Communicator::default()) } {
        Ok(communicator) => communicator,
        Err(error) => return status(Err(error.into())),
    };
    IS_QUIET.store(communicator.rank() > 0, Ordering::Relaxed);
    let status = status(execute(&arguments, &communicator));
    // A launcher ends all processes once one has failed, so none may exit before the first has had its say.
    let status = if communicator.rank() == 0 { status } else { 0 };
    communicator.finish().map_or(1, |()| status)
}

fn status(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        if !IS_QUIET.load(Ordering::Relaxed) {
            usage.print().ok();
        }
        return usage.exit_code() as u8;
    }
    error.downcast_ref::<Interrupted>().map(|own| own.status()).unwrap_or_else(|| {
        say(format_args!("error: {error:#}"));
        1
    })
}

fn execute(arguments: &[OsString], communicator: &Communicator) -> Result<()> {
    let help = "their command lines\n  = help: if each is to run by itself, set MANYKIND_MPI=none";
    communicator.require_alike(help, &arguments.get(1..))?;
    match Command::try_parse_from(arguments)? {
        Command::Run(arguments) => run::run(&arguments, communicator),
        Command::New(arguments) => new::new(arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Import(arguments) => import::import(*arguments),
        Command::Check { model } => print(describe::summary(&Model::load(model)?)),
        Command::Plans { model, device } => {
            let plans = Model::load(model)?.plans(device);
            if plans.is_empty() {
                say(format_args!("note: the {device} device runs a model without a plan"));
            }
            plans.iter().try_for_each(|plan| print(format_args!("{plan}\n")))
        }
        Command::Emit(arguments) => emit::emit(&arguments),
    }
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
fn print(text: impl Display) -> Result<()> {
    print_if_read(text).map(drop)
}

/// It says whether there is still a reader.
fn print_if_read(text: impl Display) -> Result<bool> {
    let mut output = io::stdout().lock();
    match write!(output, "{text}").and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to standard output"),
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not end the run if nobody is listening.
fn say(line: impl Display) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}
