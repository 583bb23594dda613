//! The layout of a picture: a title and the step or time above, the field on the left, and its key on the right.

use super::canvas::{Canvas, TEXT_HEIGHT, text_width};
use super::colours::{ABSENT, INK, NAN, PAPER, Scale, along_bar};
use super::{Range, Snapshot, Survey, View};

pub const MARGIN: u32 = 14;
/// Where the field and its key start.
const TOP: u32 = 2 * MARGIN + TEXT_HEIGHT;
/// The width of the colour bar, and the side of a legend's square.
pub const SWATCH: u32 = 14;
/// From the left of a swatch to its label.
pub const LABEL_INDENT: u32 = SWATCH + 9;
const SHORTEST_BAR: u32 = 160;
pub const LEGEND_ROW: u32 = 21;
const LEGEND_ROWS: usize = 32;
/// A longer title or name is cut, in characters.
const LONGEST_TEXT: usize = 100;

/// Draws snapshots, all on one scale.
pub struct Figure<'a> {
    view: &'a View,
    scale: Scale,
    /// Everything but the field and the caption.
    background: Canvas,
}

impl<'a> Figure<'a> {
    pub fn new(view: &'a View, survey: &Survey) -> Self {
        let scale = match view.categories {
            Some(_) => Scale::Categorical,
            None => Scale::Continuous(view.range.unwrap_or_else(|| Range::covering(survey.bounds))),
        };
        let plot = [view.sampling.across.pixels, view.sampling.down.pixels];
        let key = Key::new(view, survey, scale);
        let title = shortened(&view.title);

        let key_left = MARGIN + plot[0] + MARGIN;
        let heading =
            MARGIN + text_width(&title) + 2 * MARGIN + text_width(&" ".repeat(survey.longest_caption));
        let [key_width, key_height] = key.size();
        let size = [heading.max(key_left + key_width) + MARGIN, TOP + plot[1].max(key_height) + MARGIN];

        let mut background = Canvas::new(size);
        background.text([MARGIN, MARGIN], &title);
        background.fill_framed([MARGIN, TOP], plot, PAPER);
        key.draw(&mut background, key_left);
        Self { view, scale, background }
    }

    pub fn size(&self) -> [u32; 2] {
        [self.background.width(), self.background.height()]
    }

    pub fn palette(&self) -> Vec<u8> {
        self.scale.palette(self.view.sampling.is_line)
    }

    pub fn draw(&self, snapshot: &Snapshot) -> Canvas {
        let mut canvas = self.background.clone();
        canvas.text([canvas.width() - MARGIN - text_width(&snapshot.caption), MARGIN], &snapshot.caption);

        let sampling = &self.view.sampling;
        for (row, values) in (0..).zip(snapshot.values.chunks(sampling.across.samples() as usize)) {
            let (top, height) = sampling.down.span(row);
            for (column, &value) in (0..).zip(values) {
                let (left, width) = sampling.across.span(column);
                let gap = self.headroom(value);
                canvas.fill(
                    [MARGIN + left, TOP + top + gap],
                    [width, height - gap],
                    self.scale.colour(value),
                );
            }
        }
        canvas
    }

    /// A 1D field is a graph: each column rises to its value's place on the colour bar.
    fn headroom(&self, value: Option<f64>) -> u32 {
        match (self.scale, value) {
            (Scale::Continuous(range), Some(value)) if self.view.sampling.is_line && !value.is_nan() => {
                depth(range, value, self.view.sampling.down.pixels)
            }
            _ => 0,
        }
    }
}

/// What the colours mean: a bar for amounts, and below it a legend for all else.
struct Key {
    bar: Option<Bar>,
    legend: Vec<(u8, String)>,
}

impl Key {
    fn new(view: &View, survey: &Survey, scale: Scale) -> Self {
        let bar = match scale {
            Scale::Continuous(range) => {
                Some(Bar { range, height: view.sampling.down.pixels.max(SHORTEST_BAR) })
            }
            Scale::Categorical => None,
        };
        let names = view.categories.iter().flatten().enumerate();
        let mut legend: Vec<_> =
            names.map(|(number, name)| (scale.colour(Some(number as f64)), shortened(name))).collect();
        legend.extend(survey.any_nan.then(|| (NAN, "NaN".to_owned())));
        legend.extend(survey.any_absent.then(|| (ABSENT, view.absent().to_owned())));
        Self { bar, legend }
    }

    fn size(&self) -> [u32; 2] {
        let [bar_width, bar_height] = self.bar.as_ref().map_or([0, 0], Bar::size);
        let columns = self.legend.len().div_ceil(LEGEND_ROWS) as u32;
        let width = bar_width.max((columns * self.column_width()).saturating_sub(MARGIN));
        match self.legend.len().min(LEGEND_ROWS) as u32 {
            0 => [width, bar_height],
            rows => [width, self.legend_offset() + (rows - 1) * LEGEND_ROW + TEXT_HEIGHT],
        }
    }

    fn legend_offset(&self) -> u32 {
        self.bar.as_ref().map_or(0, |bar| bar.height + MARGIN)
    }

    fn column_width(&self) -> u32 {
        LABEL_INDENT + self.legend.iter().map(|(_, name)| text_width(name)).fold(0, u32::max) + MARGIN
    }

    fn draw(&self, canvas: &mut Canvas, left: u32) {
        if let Some(bar) = &self.bar {
            bar.draw(canvas, left);
        }
        for (column, entries) in (0..).zip(self.legend.chunks(LEGEND_ROWS)) {
            let left = left + column * self.column_width();
            for (row, (colour, name)) in (0..).zip(entries) {
                let top = TOP + self.legend_offset() + row * LEGEND_ROW;
                canvas.fill_framed([left, top], [SWATCH, SWATCH], *colour);
                canvas.text([left + LABEL_INDENT, top], name);
            }
        }
    }
}

struct Bar {
    range: Range,
    height: u32,
}

impl Bar {
    fn size(&self) -> [u32; 2] {
        let widest = self.range.ticks().iter().map(|(_, label)| text_width(label)).fold(0, u32::max);
        [LABEL_INDENT + widest, self.height]
    }

    fn draw(&self, canvas: &mut Canvas, left: u32) {
        canvas.fill_framed([left, TOP], [SWATCH, self.height], PAPER);
        for row in 0..self.height {
            let fraction = 1.0 - f64::from(row) / f64::from(self.height - 1);
            canvas.fill([left, TOP + row], [SWATCH, 1], along_bar(fraction));
        }
        for (value, label) in self.range.ticks() {
            let level = TOP + depth(self.range, value, self.height);
            canvas.fill([left + SWATCH, level], [5, 1], INK);
            canvas.text([left + LABEL_INDENT, level - TEXT_HEIGHT / 2], &label);
        }
    }
}

/// How many pixels below the top of a colour bar a value lies.
fn depth(range: Range, value: f64, height: u32) -> u32 {
    ((1.0 - range.fraction(value)) * f64::from(height - 1)).round() as u32
}

pub fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(view: &View, values: &[Option<f64>]) -> Canvas {
        let snapshot = Snapshot { caption: "step 3".to_owned(), values: values.to_vec() };
        Figure::new(view, &Survey::of(&snapshot)).draw(&snapshot)
    }

    /// The colour at a position within the field's frame.
    fn colour_at(canvas: &Canvas, [x, y]: [u32; 2]) -> u8 {
        canvas.pixels()[((TOP + y) * canvas.width() + MARGIN + x) as usize]
    }

    #[test]
    fn the_first_axis_runs_down_and_the_last_across() {
        let canvas = draw(&View::of_shape(&[2, 2]), &[Some(-3.0), Some(5.0), Some(f64::NAN), None]);
        let corners = [[0, 0], [719, 0], [0, 719], [719, 719]].map(|corner| colour_at(&canvas, corner));
        assert_eq!(corners, [along_bar(0.0), along_bar(1.0), NAN, ABSENT]);
    }

    #[test]
    fn a_given_range_overrides_the_data() {
        let mut view = View::of_shape(&[1, 2]);
        view.range = Some("0:4".parse().unwrap());
        assert_eq!(colour_at(&draw(&view, &[Some(1.0), Some(2.0)]), [0, 0]), along_bar(0.25));
    }

    #[test]
    fn a_line_is_drawn_as_a_graph() {
        let canvas = draw(&View::of_shape(&[3]), &[Some(0.0), Some(1.0), Some(4.0)]);
        let height = |x| (0..240).filter(|&y| colour_at(&canvas, [x, y]) != PAPER).count();
        assert_eq!([0, 300, 700].map(height), [1, 61, 240]);
    }

    #[test]
    fn every_colour_of_a_graph_stands_out_from_the_paper() {
        let (view, snapshot) =
            (View::of_shape(&[1]), Snapshot { caption: String::new(), values: vec![Some(1.0)] });
        let palette = Figure::new(&view, &Survey::of(&snapshot)).palette();
        for colour in palette.chunks(3).skip(along_bar(0.0).into()) {
            let luma: f64 =
                colour.iter().zip([0.3, 0.59, 0.11]).map(|(&part, weight)| f64::from(part) * weight).sum();
            assert!(luma < 160.0, "{colour:?}");
        }
    }

    #[test]
    fn the_legend_has_room_for_every_variant() {
        let mut view = View::of_shape(&[1, 1]);
        view.categories = Some((0..200).map(|number| format!("Kind{number}")).collect());
        let canvas = draw(&view, &[Some(0.0)]);
        for number in 1..200 {
            let colour = Scale::Categorical.colour(Some(f64::from(number)));
            assert_eq!(
                canvas.pixels().iter().filter(|&&pixel| pixel == colour).count() as u32,
                SWATCH * SWATCH
            );
        }
    }
}
