//! `--image`, `--movie` and `--plot`. A [`View`] takes snapshots of a field, and a `Figure` draws them.

mod canvas;
mod colours;
mod figure;
mod history;
mod moment;
mod movie;
mod plot;
mod range;
mod sampling;
mod view;

use anyhow::Result;

use crate::files::Destination;
use canvas::Canvas;
use figure::Figure;

pub use moment::time_axis;
pub use movie::{Movie, frame_steps};
pub use plot::Plot;
pub use range::Range;
pub use sampling::Slice;
pub use view::View;

/// A field at one step, with at most one value for each pixel.
#[derive(Debug, PartialEq)]
pub struct Snapshot {
    /// Its step or time.
    caption: String,
    /// Row by row. `None` where the element has no value.
    values: Vec<Option<f64>>,
}

/// What a set of snapshots holds, which settles their colour bar.
#[derive(Default)]
struct Survey {
    /// The least and greatest finite value.
    bounds: Option<(f64, f64)>,
    any_nan: bool,
    any_absent: bool,
    /// In characters.
    longest_caption: usize,
}

impl Survey {
    fn of(snapshot: &Snapshot) -> Self {
        let mut survey = Self::default();
        survey.include(snapshot);
        survey
    }

    fn include(&mut self, snapshot: &Snapshot) {
        self.longest_caption = self.longest_caption.max(snapshot.caption.chars().count());
        for &value in &snapshot.values {
            match value {
                None => self.any_absent = true,
                Some(value) if value.is_finite() => {
                    let (least, greatest) = self.bounds.unwrap_or((value, value));
                    self.bounds = Some((least.min(value), greatest.max(value)));
                }
                Some(value) => self.any_nan |= value.is_nan(),
            }
        }
    }
}

pub fn write_image(destination: &Destination, view: &View, snapshot: &Snapshot) -> Result<()> {
    let figure = Figure::new(view, &Survey::of(snapshot));
    write_png(destination, &figure.draw(snapshot), figure.palette())
}

fn write_png(destination: &Destination, canvas: &Canvas, palette: Vec<u8>) -> Result<()> {
    destination.write(|file| {
        let mut encoder = png::Encoder::new(file, canvas.width(), canvas.height());
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(canvas.pixels())?;
        Ok(writer.finish()?)
    })
}
