//! The command's side of a run: its messages, its standard output, its progress bar and its signals.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use manykind::{Error, Simulation};
use manykind_io::watch::Host;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::batches::Batches;
use crate::interrupt::Listener;
use crate::{print_if_read, say};

pub struct Terminal {
    pub listener: Listener,
    pub bar: ProgressBar,
    batches: Batches,
    /// The time spent on steps alone.
    pub stepping: Duration,
    has_lost_reader: bool,
}

impl Terminal {
    pub fn new() -> Result<Self> {
        let (batches, stepping, has_lost_reader) = Default::default();
        Ok(Self {
            listener: Listener::start()?,
            bar: ProgressBar::hidden(),
            batches,
            stepping,
            has_lost_reader,
        })
    }

    /// The bar shows only if standard error is a terminal, or if a launcher passes it on to one.
    pub fn show_progress(&mut self, first: u64, goal: Option<u64>, is_launched: bool) {
        let template =
            goal.map_or("step {human_pos}", |_| "{wide_bar} step {human_pos} of {human_len}, {eta} left");
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bar = goal
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(style)
            .with_position(first)
            .with_finish(ProgressFinish::AndClear);
        if is_launched && launcher_has_terminal() == Some(true) {
            self.bar.set_draw_target(ProgressDrawTarget::term_like_with_hz(
                Box::new(Term::buffered_stderr()),
                10,
            ));
        }
        self.bar.reset_eta();
    }
}

/// `None` unless `mpiexec` is among this process's ancestors.
fn launcher_has_terminal() -> Option<bool> {
    let mut process = std::os::unix::process::parent_id().to_string();
    loop {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let entry = |name| status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
        if ["mpiexec", "mpirun", "orterun", "prterun"]
            .iter()
            .any(|own| entry("Name:").is_some_and(|name| name.starts_with(own)))
        {
            return Some(fs::read_link(format!("/proc/{process}/fd/2")).ok()?.starts_with("/dev/pts"));
        }
        process = entry("PPid:")?.to_owned();
    }
}

impl Host for Terminal {
    fn note(&mut self, line: &str) {
        say(format_args!("note: {line}"));
    }

    fn rows(&mut self, text: &str) -> Result<()> {
        print_if_read(text).map(|is_read| self.has_lost_reader |= !is_read)
    }

    fn advance(&mut self, simulation: &mut Simulation, limit: u64) -> Result<(), Error> {
        let start = Instant::now();
        let outcome = self.batches.advance(simulation, limit - simulation.steps_done());
        self.stepping += start.elapsed();
        self.bar.set_position(simulation.steps_done());
        outcome.map(drop)
    }

    fn signal(&mut self) -> Option<i32> {
        self.listener.heard().map(|heard| heard.0)
    }

    fn hear(&mut self, signal: i32) {
        self.listener.hear(signal);
    }

    /// Rows may be hours apart, so this does not wait for a write to fail.
    fn is_unread(&self) -> bool {
        let output = std::io::stdout();
        let mut asked = [PollFd::new(&output, PollFlags::empty())];
        self.has_lost_reader
            || poll(&mut asked, Some(&Timespec::default())).is_ok() && asked[0].revents() == PollFlags::ERR
    }
}
