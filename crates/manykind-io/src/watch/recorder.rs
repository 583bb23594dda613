//! Takes the samples of `--probe` and `--watch` to their CSV and their plot.

use std::fmt::Write;
use std::num::NonZeroU64;

use anyhow::Result;
use manykind::{Clock, Measure, Sample, Simulation, Value};

use super::columns::{Column, columns};
use super::csv::Csv;
use super::outputs::Outputs;
use super::{Host, Options};
use crate::files::Destination;
use crate::picture::{Plot, time_axis};

pub struct Recorder {
    columns: Vec<Column>,
    every: NonZeroU64,
    /// It gives each row a last column.
    clock: Option<Clock>,
    /// With neither, rows go to the host.
    csv: Option<Csv>,
    plot: Option<(Destination, Plot)>,
    last_step: Option<u64>,
}

impl Recorder {
    /// `None` if there is nothing to record. It writes nothing yet.
    pub fn new(options: &Options, simulation: &Simulation, outputs: &mut Outputs) -> Result<Option<Self>> {
        let (model, clock) = (simulation.model(), simulation.clock());
        let columns = columns(options, model, simulation.shape())?;
        let lines = columns.iter().map(|column| (column.graph.as_str(), column.heading.as_str()));
        let plot = outputs
            .plot
            .take()
            .map(|destination| (destination, Plot::new(lines, clock.map(|_| time_axis(model)))));
        let recorder = Self {
            columns,
            every: options.every.unwrap_or(NonZeroU64::MIN),
            clock,
            csv: None,
            plot,
            last_step: None,
        };
        Ok((!recorder.columns.is_empty()).then_some(recorder))
    }

    /// Opens the file, and has the simulation take samples from here on.
    pub fn start(
        &mut self,
        simulation: &mut Simulation,
        csv: Option<&Destination>,
        is_resumed: bool,
        host: &mut dyn Host,
    ) -> Result<()> {
        let headings = self.columns.iter().map(|column| column.heading.as_str());
        let headings = Vec::from_iter(headings.chain(self.clock.map(|_| "time")));
        let (header, now) = (format!("step,{}\n", headings.join(",")), simulation.steps_done());
        match csv {
            Some(destination) if is_resumed => {
                let keep = |step, values: Vec<Option<f64>>| {
                    self.last_step = Some(step);
                    let when = self.clock.and(values.last().copied().flatten()).unwrap_or(step as f64);
                    self.plot.iter_mut().for_each(|(_, plot)| plot.add(when, values.iter().copied()));
                };
                self.csv = Some(Csv::resume(destination, &header, now, host, keep)?);
            }
            Some(destination) => self.csv = Some(Csv::create(destination, &header)?),
            None => self.write(&header, host)?,
        }
        simulation.watch(&self.measures(), self.every)?;
        if now % self.every == 0 || self.last_step.is_none() {
            self.record_now(simulation, host)
        } else {
            Ok(())
        }
    }

    fn measures(&self) -> Vec<(&str, Measure)> {
        self.columns.iter().map(|column| (column.component.as_str(), column.measure)).collect()
    }

    /// Gives the state a row, unless it has one.
    pub fn record_now(&mut self, simulation: &mut Simulation, host: &mut dyn Host) -> Result<()> {
        if self.last_step == Some(simulation.steps_done()) {
            return Ok(());
        }
        let sample = simulation.measure(&self.measures())?;
        self.record(vec![sample], host)
    }

    pub fn record(&mut self, samples: Vec<Sample>, host: &mut dyn Host) -> Result<()> {
        let mut rows = String::new();
        for Sample { step, values, .. } in samples {
            self.last_step = Some(step);
            let time = self.clock.map(|clock| clock.time_at(step));
            if let Some((_, plot)) = &mut self.plot {
                plot.add(time.unwrap_or(step as f64), values.iter().map(|value| value.map(Value::to_f64)));
            }
            write!(rows, "{step}")?;
            for value in values {
                rows.push(',');
                value.map_or(Ok(()), |value| write!(rows, "{value}"))?;
            }
            time.map_or(Ok(()), |time| write!(rows, ",{time:?}"))?;
            rows.push('\n');
        }
        self.write(&rows, host)
    }

    fn write(&mut self, text: &str, host: &mut dyn Host) -> Result<()> {
        match (&mut self.csv, &self.plot) {
            (Some(csv), _) => csv.append(text),
            (None, None) => host.rows(text),
            (None, Some(_)) => Ok(()),
        }
    }

    /// Whether the rows have no file, and go to the host.
    pub fn is_printing(&self) -> bool {
        self.csv.is_none() && self.plot.is_none()
    }

    /// Puts the rows so far on the disk, as they must be before a checkpoint that follows them.
    pub fn sync(&self) -> Result<()> {
        self.csv.as_ref().map_or(Ok(()), Csv::sync)
    }

    pub fn draw(&self, host: &mut dyn Host) -> Result<()> {
        let Some((destination, plot)) = &self.plot else { return Ok(()) };
        plot.note().inspect(|note| host.note(note));
        plot.write(destination)
    }
}
