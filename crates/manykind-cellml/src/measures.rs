//! What `--measure` asks for.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::limits;

/// The beats whose activations are kept, unless a number is given.
const ACTIVATIONS: usize = 8;

#[derive(Default)]
pub struct Measures<'a> {
    /// The percentage of each action potential duration.
    pub durations: BTreeSet<usize>,
    /// How many beats have their activations kept.
    pub activations: usize,
    pub electrodes: usize,
    /// Each is a `[FILE:]NAME`.
    pub variables: Vec<&'a str>,
}

impl<'a> Measures<'a> {
    pub fn parse(texts: &'a [String]) -> Result<Self> {
        let mut measures = Self::default();
        for text in texts.iter().map(|text| text.trim()) {
            let word = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let number = |default: Option<usize>, most: usize, what: &str| {
                let given = Some(&text[word.len()..]).filter(|digits| !digits.is_empty());
                let number = given.map_or(default, |digits| digits.parse().ok());
                number.filter(|number| (1..=most).contains(number)).ok_or_else(|| {
                    Error::new(format!(
                        "--measure: `{text}` must end in {what}: a whole number from 1 to {most}"
                    ))
                })
            };
            match word.to_lowercase().as_str() {
                "apd" => _ = measures.durations.insert(number(None, 99, "a percentage")?),
                "activations" => {
                    measures.activations =
                        number(Some(ACTIVATIONS), limits::ACTIVATIONS, "a count of beats")?;
                }
                "ecg" => measures.electrodes = number(Some(1), limits::ELECTRODES, "a count of electrodes")?,
                _ => measures.variables.push(text),
            }
        }
        Ok(measures)
    }
}
