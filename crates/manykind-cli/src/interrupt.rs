//! Signals that would end a run ask it to save itself and stop. A second Ctrl-C does not wait for that.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

/// A signal this soon after the first is the same one: `timeout` sends it to the process and then to its group.
const ECHO: Duration = Duration::from_millis(20);

/// The error for a run that a signal has ended.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{}", match self.0 { SIGINT => "interrupted", SIGHUP => "hung up", _ => "terminated" })]
pub struct Interrupted(pub i32);

impl Interrupted {
    /// What a shell reports for a program that the signal has killed.
    pub fn status(self) -> u8 {
        128 + self.0 as u8
    }
}

pub struct Listener(Arc<OnceLock<Interrupted>>);

impl Listener {
    pub fn start() -> Result<Self> {
        let (heard, failure) = (Arc::new(OnceLock::new()), "cannot listen for Ctrl-C");
        // Batch schedulers send the last three as warnings. An ignored signal, such as SIGHUP under `nohup`, stays ignored.
        let others = [SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU].into_iter().filter(|&signal| !is_ignored(signal));
        let all = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(others);
        let (mut signals, listener) = (Signals::new(all).context(failure)?, Self(heard.clone()));
        let listen = move || {
            let mut first = None;
            // With SIGXFSZ caught, a file that grows past its limit gives a write error, and does not kill the process.
            for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
                heard.get_or_init(|| Interrupted(signal));
                if first.get_or_insert_with(Instant::now).elapsed() > ECHO && signal == SIGINT {
                    signal_hook::low_level::exit(Interrupted(signal).status().into());
                }
            }
        };
        std::thread::Builder::new().spawn(listen).context(failure)?;
        Ok(listener)
    }

    /// As if this process had had the signal.
    pub fn hear(&self, signal: i32) {
        self.0.get_or_init(|| Interrupted(signal));
    }

    pub fn heard(&self) -> Option<Interrupted> {
        self.0.get().copied()
    }
}

fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
