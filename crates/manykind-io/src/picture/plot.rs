//! `--plot`: graphs against the step or the time, one above another, each with its legend on the right.

use anyhow::Result;

use super::canvas::{Canvas, TEXT_HEIGHT, text_width};
use super::colours::{INK, PAPER, RULE, Scale};
use super::figure::{LABEL_INDENT, LEGEND_ROW, MARGIN, SWATCH, shortened};
use super::history::History;
use super::{Range, write_png};
use crate::files::Destination;

const WIDTH: u32 = 720;
const SHORTEST_GRAPH: u32 = 190;
/// Between a graph's frame and its extremes, so that a flat line does not hide in the frame.
const PADDING: u32 = 8;
const TICK: u32 = 5;
const MAX_GRAPHS: usize = 24;
const MAX_LEGEND_ROWS: usize = 24;

struct Graph {
    title: String,
    /// Each line's number in the history, and its name.
    lines: Vec<(usize, String)>,
}

pub struct Plot {
    graphs: Vec<Graph>,
    history: History,
    /// The title of the axis across, if that is not the step.
    time_axis: Option<String>,
}

/// Where a graph is on the canvas, and what its axes span.
struct Frame {
    corner: [u32; 2],
    height: u32,
    across: Range,
    values: Range,
}

impl Frame {
    fn x(&self, when: f64) -> u32 {
        self.corner[0] + (self.across.fraction(when) * f64::from(WIDTH - 2)).round() as u32
    }

    fn y(&self, value: f64) -> u32 {
        let room = f64::from(self.height - 2 * PADDING);
        self.corner[1] + PADDING + ((1.0 - self.values.fraction(value)) * room).round() as u32
    }
}

impl Plot {
    /// Takes the title of its graph and the name of each line.
    pub fn new<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>, time_axis: Option<String>) -> Self {
        let mut graphs: Vec<Graph> = Vec::new();
        for (number, (title, name)) in lines.enumerate() {
            let line = (number, shortened(name));
            match graphs.iter_mut().find(|graph| graph.title == title) {
                Some(graph) => graph.lines.push(line),
                None => graphs.push(Graph { title: title.to_owned(), lines: vec![line] }),
            }
        }
        Self { graphs, history: History::default(), time_axis }
    }

    /// A line has a gap where its value is missing or not finite.
    pub fn add(&mut self, when: f64, values: impl Iterator<Item = Option<f64>>) {
        self.history.add(when, values);
    }

    pub fn note(&self) -> Option<String> {
        let count = self.graphs.len();
        (count > MAX_GRAPHS).then(|| format!("the plot shows the first {MAX_GRAPHS} of {count} graphs"))
    }

    pub fn write(&self, destination: &Destination) -> Result<()> {
        write_png(destination, &self.draw(), Scale::Categorical.palette(false))
    }

    fn draw(&self) -> Canvas {
        let (graphs, stretches) =
            (&self.graphs[..self.graphs.len().min(MAX_GRAPHS)], &self.history.stretches);
        let times = stretches.iter().flat_map(|stretch| stretch.ends).filter(|when| when.is_finite());
        let ends = times.clone().reduce(f64::min).zip(times.reduce(f64::max));
        let across =
            Range::covering(ends.map(|(first, last)| (first, if last > first { last } else { first + 1.0 })));
        let mut ticks = across.ticks();
        if self.time_axis.is_none() {
            ticks.retain(|tick| tick.0.fract() == 0.0);
            ticks.iter_mut().for_each(|(step, label)| *label = step.to_string());
        }
        let ranges: Vec<Range> = graphs
            .iter()
            .map(|graph| Range::covering(self.history.bounds(graph.lines.iter().map(|line| line.0))))
            .collect();
        let labels = ranges.iter().flat_map(|range| range.ticks()).map(|(_, label)| text_width(&label));
        let left = MARGIN + labels.fold(0, u32::max) + 2 * TICK;

        let (mut frames, mut bottom, mut right) = (Vec::new(), 0, 0);
        for (graph, values) in graphs.iter().zip(ranges) {
            let legend = graph.legend();
            let (top, height) =
                (bottom + MARGIN + TEXT_HEIGHT + TICK, SHORTEST_GRAPH.max(legend.len() as u32 * LEGEND_ROW));
            frames.push(Frame { corner: [left, top], height, across, values });
            bottom = top + height + 2 * TICK + TEXT_HEIGHT;
            right = legend
                .iter()
                .map(|name| left + WIDTH + MARGIN + LABEL_INDENT + text_width(name))
                .fold(right, u32::max);
        }
        let mut canvas = Canvas::new([right + MARGIN, bottom + TICK + TEXT_HEIGHT + MARGIN]);
        let title = self.time_axis.as_deref().unwrap_or("step");
        canvas.text([left + (WIDTH - text_width(title)) / 2, bottom + TICK], title);
        for (graph, frame) in graphs.iter().zip(&frames) {
            draw_axes(&mut canvas, frame, &ticks);
            graph.draw_labels(&mut canvas, frame);
            // The first lines go on top.
            for (place, (line, _)) in graph.lines.iter().enumerate().rev() {
                self.draw_line(&mut canvas, frame, *line, colour(place));
            }
        }
        canvas
    }

    fn draw_line(&self, canvas: &mut Canvas, frame: &Frame, line: usize, colour: u8) {
        let mut previous = None;
        for stretch in &self.history.stretches {
            let (x, from) = (frame.x(stretch.ends[0].midpoint(stretch.ends[1])), previous.take());
            let Some(span) = stretch.spans[line] else { continue };
            let [first, last, least, greatest] =
                [span.first, span.last, span.least, span.greatest].map(|value| [x, frame.y(value)]);
            canvas.line(from.unwrap_or(first), first, colour);
            canvas.line(least, greatest, colour);
            previous = Some(last);
        }
    }
}

impl Graph {
    fn legend(&self) -> Vec<String> {
        let more =
            self.lines.len().checked_sub(MAX_LEGEND_ROWS + 1).map(|more| format!("and {} more", more + 1));
        self.lines.iter().take(MAX_LEGEND_ROWS).map(|line| line.1.clone()).chain(more).collect()
    }

    fn draw_labels(&self, canvas: &mut Canvas, &Frame { corner: [left, top], .. }: &Frame) {
        canvas.text([left, top - TICK - TEXT_HEIGHT], &shortened(&self.title));
        for (place, name) in self.legend().iter().enumerate() {
            let [x, y] = [left + WIDTH + MARGIN, top + place as u32 * LEGEND_ROW];
            canvas.fill([x, y], [SWATCH; 2], if place < MAX_LEGEND_ROWS { colour(place) } else { PAPER });
            canvas.text([x + LABEL_INDENT, y], name);
        }
    }
}

fn colour(place: usize) -> u8 {
    Scale::Categorical.colour(Some(place as f64))
}

fn draw_axes(canvas: &mut Canvas, frame: &Frame, ticks_across: &[(f64, String)]) {
    let Frame { corner: [left, top], height, .. } = *frame;
    canvas.fill_framed(frame.corner, [WIDTH, height], PAPER);
    for (value, label) in frame.values.ticks() {
        let y = frame.y(value);
        canvas.fill([left, y], [WIDTH, 1], RULE);
        canvas.fill([left - TICK, y], [TICK, 1], INK);
        canvas.text([left - 2 * TICK - text_width(&label), y - TEXT_HEIGHT / 2], &label);
    }
    for (when, label) in ticks_across {
        let x = frame.x(*when);
        canvas.fill([x, top + height], [1, TICK], INK);
        canvas.text([x.saturating_sub(text_width(label) / 2), top + height + 2 * TICK], label);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_rises_to_the_right_and_has_a_gap_where_it_has_no_value() {
        let mut plot = Plot::new([("v", "v@0")].into_iter(), None);
        for (step, value) in (0..).zip([Some(0.0), Some(1.0), None, Some(3.0), Some(4.0)]) {
            plot.add(f64::from(step), [value].into_iter());
        }
        let canvas = plot.draw();
        let height_at = |x: u32| {
            (0..canvas.height()).find(|y| canvas.pixels()[(y * canvas.width() + x) as usize] == colour(0))
        };
        let [early, middle, late] = [100, 400, 700].map(height_at);
        assert!(middle.is_none() && late.unwrap() + 100 < early.unwrap(), "{early:?} {middle:?} {late:?}");
    }
}
