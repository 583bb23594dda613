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

const TIME: &str = "time";

pub struct Recorder {
    columns: Vec<Column>,
    every: NonZeroU64,
    /// It gives each row a last column.
    clock: Option<Clock>,
    time_column: Option<usize>,
    /// With neither, rows go to the host.
    csv: Option<Csv>,
    plot: Option<(Destination, Plot)>,
    last_step: Option<u64>,
}

impl Recorder {
    /// `None` if there is nothing to record. It writes nothing yet.
    pub fn new(options: &Options, simulation: &Simulation, outputs: &mut Outputs) -> Result<Option<Self>> {
        let (model, clock) = (simulation.model(), simulation.clock());
        let mut columns = columns(options, model, simulation.shape())?;
        if columns.is_empty() {
            return Ok(None);
        }
        let lines = columns.iter().map(|column| (column.graph.as_str(), column.heading.as_str()));
        let axis = simulation.time().map(|_| time_axis(model));
        let plot = outputs.plot.take().map(|destination| (destination, Plot::new(lines, axis)));
        let watched = columns.iter().position(|column| model.advances_time() && column.heading == TIME);
        let time_column = simulation.time().map(|_| watched.unwrap_or(columns.len()));
        if model.advances_time() && watched.is_none() {
            let [heading, graph, component] = [TIME; 3].map(str::to_owned);
            columns.push(Column { heading, graph, component, measure: Measure::Parameter });
        }
        let every = options.every.unwrap_or(NonZeroU64::MIN);
        Ok(Some(Self { columns, every, clock, time_column, csv: None, plot, last_step: None }))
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
        let headings = Vec::from_iter(headings.chain(self.clock.map(|_| TIME)));
        let (header, now) = (format!("step,{}\n", headings.join(",")), simulation.steps_done());
        match csv {
            Some(destination) if is_resumed => {
                let keep = |step, values: Vec<Option<f64>>| {
                    self.last_step = Some(step);
                    self.plot_row(step, &values);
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
        for Sample { step, mut values, .. } in samples {
            self.last_step = Some(step);
            values.extend(self.clock.map(|clock| Some(Value::F64(clock.time_at(step)))));
            self.plot_row(step, &Vec::from_iter(values.iter().map(|value| value.map(Value::to_f64))));
            write!(rows, "{step}")?;
            for value in values {
                rows.push(',');
                value.map_or(Ok(()), |value| write!(rows, "{value}"))?;
            }
            rows.push('\n');
        }
        self.write(&rows, host)
    }

    fn plot_row(&mut self, step: u64, values: &[Option<f64>]) {
        let when = self.time_column.map_or(step as f64, |column| values[column].unwrap_or(f64::NAN));
        self.plot.iter_mut().for_each(|(_, plot)| plot.add(when, values.iter().copied()));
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
