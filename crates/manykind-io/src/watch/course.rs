//! The steps of a run, and all that is due between them.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::Result;
use manykind::{Model, Simulation};

use super::Options;
use super::checkpoints::Checkpoints;
use super::outputs::{Files, Outputs};
use super::recorder::Recorder;
use super::steady::Steady;
use super::until::Deadline;
use crate::files::{Destination, Format};
use crate::picture::{Movie, View, frame_steps, write_image};
use crate::saved;

const FRAMES: NonZeroU32 = NonZeroU32::new(100).unwrap();

/// What a run needs from the program that drives it.
pub trait Host {
    fn note(&mut self, line: &str);

    /// Takes the records that have no file.
    fn rows(&mut self, text: &str) -> Result<()>;

    /// Runs at least one step, and none past the step `limit`.
    fn advance(&mut self, simulation: &mut Simulation, limit: u64) -> Result<(), manykind::Error>;

    /// The number of a signal that has asked this process to stop.
    fn signal(&mut self) -> Option<i32> {
        None
    }

    /// This process, or another that shares the run, has had this signal.
    fn hear(&mut self, _signal: i32) {}

    /// Whether nobody reads its rows any more.
    fn is_unread(&self) -> bool {
        false
    }
}

/// What can be checked before a simulation has been started.
pub struct Prepared<'a> {
    options: &'a Options,
    outputs: Outputs,
    steady: Option<Steady>,
    checkpoints: Checkpoints,
}

pub struct Course<'a> {
    options: &'a Options,
    pub simulation: &'a mut Simulation,
    /// The first step, and the latest step at which the run ends.
    pub first: u64,
    pub goal: u64,
    outputs: Outputs,
    recorder: Option<Recorder>,
    steady: Option<Steady>,
    checkpoints: Checkpoints,
    view: View,
    movie: Option<Movie>,
}

pub enum Ending {
    Finished,
    Interrupted,
    /// It only prints rows, and nobody reads them any more.
    Unread,
}

impl<'a> Prepared<'a> {
    /// `inputs` are the files that no output may replace.
    pub fn new(model: &Model, options: &'a Options, mut inputs: Files) -> Result<Self> {
        let mut outputs = Outputs::check(options, &mut inputs)?;
        Format::Npz.fields(model, options.fields.as_deref())?;
        let steady = Steady::new(options, model)?;
        let checkpoints = Checkpoints::new(model, options, outputs.checkpoint.take(), inputs.resumed())?;
        Ok(Self { options, outputs, steady, checkpoints })
    }

    /// Refuses what it can before it writes anything, and then records the first state.
    pub fn start(self, simulation: &'a mut Simulation, goal: u64, host: &mut dyn Host) -> Result<Course<'a>> {
        let Self { options, mut outputs, steady, checkpoints } = self;
        for path in options.out.iter().chain(&options.snapshots) {
            saved::check(path, simulation, options.fields.as_deref())?;
        }
        if checkpoints.are_asked_for() {
            saved::check(Path::new(".npz"), simulation, None)?;
        }
        let (first, model) = (simulation.steps_done(), simulation.model());
        let view = View::choose(model, simulation.shape(), options)?;
        let mut recorder = Recorder::new(options, simulation, &mut outputs)?;
        if let Some(recorder) = &mut recorder {
            recorder.start(simulation, outputs.csv.as_ref(), options.append, host)?;
        }
        outputs.snapshots.iter_mut().for_each(|series| series.resume(first));
        let movie = outputs.movie.take().map(Movie::new).transpose()?;
        Ok(Course { options, simulation, first, goal, outputs, recorder, steady, checkpoints, view, movie })
    }
}

impl Course<'_> {
    /// Whether it has rows for the host.
    pub fn is_printing(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::is_printing)
    }

    fn has_files(&self) -> bool {
        let Options { out, image, movie, snapshots, .. } = self.options;
        [out, image, movie, snapshots].iter().any(|file| file.is_some()) || self.checkpoints.are_asked_for()
    }

    pub fn run(&mut self, host: &mut dyn Host) -> Result<Ending> {
        let (first, count) = (self.first, self.options.frames.unwrap_or(FRAMES));
        let mut deadline = Deadline::new(self.simulation, self.options.until, count);
        let frames =
            (self.movie.is_some() && deadline.is_none()).then(|| frame_steps(self.goal - first, count));
        let mut frames = frames.into_iter().flatten().map(|step| first + step).peekable();
        loop {
            let signal = self.simulation.any_signal(host.signal())?.inspect(|&signal| host.hear(signal));
            let (now, is_interrupted) = (self.simulation.steps_done(), signal.is_some());
            let is_due = |every: NonZeroU64| now % every == 0;
            let is_steady = self.steady.as_mut().map_or(Ok(false), |own| own.look(self.simulation))?;
            let is_late = deadline.as_ref().is_some_and(|own| own.has_come(self.simulation));
            let is_last = is_steady || is_late || now == self.goal || self.simulation.stopped().is_some();
            let is_checkpoint = now > self.first && self.checkpoints.every.is_some_and(is_due);
            let is_snapshot = self.outputs.snapshots.as_ref().is_some_and(|own| is_due(own.every));
            // A state that has blown up must not replace a checkpoint.
            if is_last || is_checkpoint || is_snapshot || is_interrupted {
                self.simulation.check_blow_up()?;
            }

            let is_frame = frames.next_if_eq(&now).is_some()
                || deadline.as_mut().is_some_and(|own| own.takes_frame(self.simulation));
            if is_last {
                self.record_last(host)?;
            } else {
                self.record(is_snapshot, is_frame)?;
            }
            if is_checkpoint || is_last && self.checkpoints.are_asked_for() {
                // The state matters more than the rows before it, so a failure of theirs waits.
                let synced = self.recorder.as_ref().map_or(Ok(()), Recorder::sync);
                self.checkpoints.save(self.simulation, host).and(synced)?;
            }
            if is_last || is_interrupted {
                return Ok(if is_last { Ending::Finished } else { Ending::Interrupted });
            }
            if self.recorder.take_if(|recorder| recorder.is_printing() && host.is_unread()).is_some() {
                if !self.has_files() {
                    return Ok(Ending::Unread);
                }
                host.note("nobody reads the rows any more; the run goes on for its files");
                self.simulation.watch(&[], NonZeroU64::MAX)?;
            }

            let stop = self.next_stop(now).min(frames.peek().copied().unwrap_or(u64::MAX));
            let stepped = host.advance(self.simulation, if deadline.is_some() { now + 1 } else { stop });
            // The samples before a fault are the ones that explain it.
            let recorded =
                self.recorder.as_mut().map_or(Ok(()), |own| own.record(self.simulation.take_samples(), host));
            stepped?;
            recorded?;
        }
    }

    /// The last state gets a row, a snapshot and a frame, whether or not they are due.
    fn record_last(&mut self, host: &mut dyn Host) -> Result<()> {
        self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.record_now(self.simulation, host))?;
        self.record(true, true)
    }

    fn record(&mut self, is_snapshot: bool, is_frame: bool) -> Result<()> {
        if let Some(series) = self.outputs.snapshots.as_mut().filter(|_| is_snapshot) {
            series.save(self.simulation, self.options.fields.as_deref())?;
        }
        match self.movie.as_mut().filter(|_| is_frame) {
            Some(movie) => movie.record(&self.view.capture(self.simulation)?),
            None => Ok(()),
        }
    }

    fn next_stop(&self, now: u64) -> u64 {
        let intervals = [self.outputs.snapshots.as_ref().map(|series| series.every), self.checkpoints.every];
        let next = |every: NonZeroU64| (now - now % every).saturating_add(every.get());
        let look = self.steady.as_ref().map(|steady| steady.next_look(now));
        intervals.into_iter().flatten().map(next).chain(look).fold(self.goal, u64::min)
    }
}

/// What it writes once its steps are over.
impl Course<'_> {
    /// One output that fails does not keep the others from being written. The state's comes first, and goes to
    /// `elsewhere` if that is given.
    pub fn write_all(&mut self, elsewhere: Option<&Destination>, host: &mut dyn Host) -> [Result<()>; 4] {
        let (state, image) = (elsewhere.or(self.outputs.state.as_ref()), self.outputs.image.as_ref());
        // The numbers go first: they are worth the most if the disk fills up.
        [
            state.map_or(Ok(()), |own| saved::write(own, self.simulation, self.options.fields.as_deref())),
            self.draw_plot(host),
            image
                .map_or(Ok(()), |image| write_image(image, &self.view, &self.view.capture(self.simulation)?)),
            self.movie.take().map_or(Ok(()), |movie| movie.write(&self.view)),
        ]
    }

    pub fn write_blown_up(&mut self, host: &mut dyn Host) -> Result<()> {
        // The state that it was resumed from is the last good one.
        let beside = self.outputs.state.as_ref().filter(|state| self.checkpoints.was_resumed_from(state));
        let beside = beside
            .map(|state| Destination::check(&state.given().with_extension("blown-up.npz")))
            .transpose()?;
        beside.iter().for_each(|own| host.note(&format!("the results go to `{}`", own.given().display())));
        let last = self.record_last(host);
        self.write_all(beside.as_ref(), host).into_iter().chain([last]).collect()
    }

    pub fn draw_plot(&self, host: &mut dyn Host) -> Result<()> {
        self.recorder.as_ref().map_or(Ok(()), |recorder| recorder.draw(host))
    }

    /// Whether a run could be resumed from its results.
    pub fn saves_whole_state(&self) -> bool {
        let model = self.simulation.model();
        let fields = Format::Npz.fields(model, self.options.fields.as_deref());
        self.options.out.as_ref().is_some_and(|path| Format::of_output(path) == Format::Npz)
            && fields.is_ok_and(|fields| fields.len() == model.fields().len())
    }

    /// Saves a checkpoint wherever it can, and gives its name.
    pub fn rescue(&mut self, host: &mut dyn Host) -> Result<PathBuf> {
        // The state matters more than the rows before it.
        self.recorder.as_ref().and_then(|recorder| recorder.sync().ok());
        self.checkpoints.save_anywhere(self.simulation, host)
    }

    /// Says why the run ended, if the model or `until_steady` had a say. With that, reaching the last step is an error.
    pub fn verdict(&self) -> Result<Option<String>> {
        if let Some(control) = self.simulation.stopped() {
            return Ok(Some(format!(
                "`{control}` ended the run after {} steps",
                self.simulation.steps_done()
            )));
        }
        self.steady.as_ref().map(|steady| steady.verdict(self.simulation.steps_done())).transpose()
    }

    /// For a simulation that is to be used again.
    pub fn stop_recording(self) -> Result<()> {
        self.recorder.map_or(Ok(()), |_| Ok(self.simulation.watch(&[], NonZeroU64::MAX)?))
    }
}
