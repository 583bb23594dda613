//! The reverse check: a model that rustc rejects must not run, and one that it accepts is refused only by rule.

use std::{sync::mpsc, thread, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use manykind::{Error, Model, ModelError};

use crate::{Complaint, Oracle, Verdict};

const PATIENCE: Duration = Duration::from_secs(120);

/// Errors about loans and lifetimes, which only a borrow checker finds. The front end has none.
const BORROW_ERRORS: [&str; 13] = [
    "E0499", "E0502", "E0503", "E0505", "E0506", "E0510", "E0515", "E0521", "E0597", "E0621", "E0712",
    "E0713", "E0716",
];

/// Words of the refusals that the model language adds to Rust's.
const OWN_RULES: [&str; 2] = ["outside the model language", "1 to 256 variants"];

pub fn check(oracle: &Oracle, source: &str) -> Result<()> {
    match (oracle.rustc_verdict(source)?, refusal(source)?) {
        (Verdict::Rejected { errors }, None) => match errors.iter().find(|error| must_be_refused(error)) {
            Some(Complaint { code, line, message }) => bail!(
                "manykind accepts what rustc rejects on line {line} ({}): {message}\n{}",
                code.as_deref().unwrap_or("no code"),
                source.lines().nth(line - 1).unwrap_or_default()
            ),
            None => Ok(()),
        },
        (Verdict::Accepted { .. }, Some(refusal)) => {
            // Valid Rust whose roles do not fit together is no model, and the oracle cannot build it either.
            let is_by_rule = OWN_RULES.iter().any(|words| refusal.message.contains(words));
            ensure!(
                is_by_rule || oracle.build(source).is_err(),
                "manykind refuses what rustc accepts: {}",
                Error::Model(refusal)
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

fn must_be_refused(error: &Complaint) -> bool {
    match error.code.as_deref() {
        // Any other code names a lint, and the program still has a meaning.
        Some(code) => code.starts_with("E0") && !BORROW_ERRORS.contains(&code),
        None => error.message != "lifetime may not live long enough",
    }
}

/// `None` if manykind accepts the model. A panic, a hang or an internal error is a failure.
fn refusal(source: &str) -> Result<Option<Box<ModelError>>> {
    let ((sender, receiver), source) = (mpsc::channel(), source.to_owned());
    thread::spawn(move || sender.send(Model::parse("mutant.rs", &source).err()));
    match receiver.recv_timeout(PATIENCE).context("manykind panicked or hangs")? {
        None => Ok(None),
        Some(Error::Model(refusal)) if !refusal.message.contains("internal error") => Ok(Some(refusal)),
        Some(error) => bail!("manykind broke down: {error}"),
    }
}
