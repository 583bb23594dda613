//! A GIF of a run. Its range is known only at the end, so until then the snapshots wait on the disk.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::num::NonZeroU32;

use anyhow::{Context, Result};

use super::{Figure, Snapshot, Survey, View};
use crate::files::Destination;

/// In hundredths of a second.
const FRAME_DELAY: u16 = 7;
/// The last frame stays longer, to show where the loop starts again.
const LAST_FRAME_DELAY: u16 = 100;
/// Stands for `None` on the disk. It is a NaN, but not the one that `Simulation::read` gives.
const ABSENT_BITS: u64 = u64::MAX;

/// The steps to draw: evenly spread from the first state to the last, none twice. A lone frame is the last.
pub fn frame_steps(steps: u64, frames: NonZeroU32) -> impl Iterator<Item = u64> {
    let gaps = u128::from(steps.min(u64::from(frames.get() - 1)));
    (0..=gaps)
        .map(move |frame| (frame * u128::from(steps)).checked_div(gaps).map_or(steps, |step| step as u64))
}

pub struct Movie {
    destination: Destination,
    spool: File,
    /// That of each snapshot in the spool.
    captions: Vec<String>,
    survey: Survey,
}

impl Movie {
    pub fn new(destination: Destination) -> Result<Self> {
        Ok(Self {
            spool: destination.scratch()?,
            destination,
            captions: Vec::new(),
            survey: Survey::default(),
        })
    }

    pub fn record(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.survey.include(snapshot);
        self.captions.push(snapshot.caption.clone());
        let words = snapshot.values.iter().map(|value| value.map_or(ABSENT_BITS, f64::to_bits).to_le_bytes());
        self.spool
            .write_all(words.collect::<Vec<_>>().as_flattened())
            .with_context(|| self.destination.failure())
    }

    pub fn write(self, view: &View) -> Result<()> {
        let figure = Figure::new(view, &self.survey);
        let samples = view.sampling.elements().count();
        self.destination.write(|file| {
            let [width, height] = figure.size();
            let (width, height) = (width.try_into()?, height.try_into()?);
            let mut encoder = gif::Encoder::new(file, width, height, &figure.palette())?;
            encoder.set_repeat(gif::Repeat::Infinite)?;
            (&self.spool).rewind()?;
            for (count, caption) in (1..).zip(&self.captions) {
                let canvas = figure.draw(&self.replay(caption, samples)?);
                let delay = if count == self.captions.len() { LAST_FRAME_DELAY } else { FRAME_DELAY };
                let buffer = canvas.pixels().into();
                encoder.write_frame(&gif::Frame { width, height, delay, buffer, ..Default::default() })?;
            }
            encoder.into_inner()?;
            Ok(())
        })
    }

    /// Reads the next snapshot back from the spool.
    fn replay(&self, caption: &str, samples: usize) -> io::Result<Snapshot> {
        let mut words = vec![[0; 8]; samples];
        (&self.spool).read_exact(words.as_flattened_mut())?;
        let value = |bits| (bits != ABSENT_BITS).then(|| f64::from_bits(bits));
        Ok(Snapshot {
            caption: caption.to_owned(),
            values: words.into_iter().map(u64::from_le_bytes).map(value).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::colours::{ABSENT, NAN, along_bar};
    use super::*;

    #[test]
    fn frames_span_the_run() {
        let spread = |steps, frames| Vec::from_iter(frame_steps(steps, NonZeroU32::new(frames).unwrap()));
        assert_eq!(spread(10, 4), [0, 3, 6, 10]);
        assert_eq!(spread(2, 100), [0, 1, 2]);
        assert_eq!(spread(0, 100), [0]);
        assert_eq!(spread(10, 1), [10]);
        assert_eq!(spread(u64::MAX, 3), [0, u64::MAX / 2, u64::MAX]);
    }

    #[test]
    fn all_frames_share_one_range() {
        let folder = tempfile::tempdir().unwrap();
        let destination = Destination::check(&folder.path().join("run.gif")).unwrap();
        let mut movie = Movie::new(destination).unwrap();
        for value in [Some(1.0), Some(0.0), None, Some(f64::NAN), Some(4.0)] {
            movie.record(&Snapshot { caption: String::new(), values: vec![value] }).unwrap();
        }
        movie.write(&View::of_shape(&[1, 1])).unwrap();

        let decoder = gif::Decoder::new(File::open(folder.path().join("run.gif")).unwrap()).unwrap();
        let inside = 300 * usize::from(decoder.width()) + 300;
        let colours: Vec<u8> = decoder.into_iter().map(|frame| frame.unwrap().buffer[inside]).collect();
        assert_eq!(colours, [along_bar(0.25), along_bar(0.0), ABSENT, NAN, along_bar(1.0)]);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    }
}
