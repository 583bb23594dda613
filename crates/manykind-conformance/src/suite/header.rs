//! What a model's comments tell the suite.
//!
//! A line such as `// conformance: labels=0..4 steps=9 tolerance=1e-5` changes the defaults, and a trailing
//! `//~ faults` marks each line where a scenario is meant to fault. `type Int = i32; //~ also i8 i64` runs the
//! model again with each of those types.

use std::{collections::BTreeSet, ops::Range};

use anyhow::{Context, Result, bail};

#[derive(Debug, PartialEq)]
pub struct Header {
    /// By default, one label for each kind.
    pub labels: Option<Range<u32>>,
    pub steps: u64,
    pub tolerance: f64,
    pub faulting_lines: BTreeSet<usize>,
}

impl Header {
    pub fn parse(source: &str) -> Result<Self> {
        let faulting_lines =
            marks(source).filter(|&(_, words)| words == "faults").map(|(line, _)| line).collect();
        let mut header = Self { labels: None, steps: 5, tolerance: 1e-4, faulting_lines };
        let settings = source.lines().filter_map(|line| line.strip_prefix("// conformance:"));
        for setting in settings.flat_map(str::split_whitespace) {
            header.set(setting).with_context(|| format!("cannot read the setting `{setting}`"))?;
        }
        Ok(header)
    }

    fn set(&mut self, setting: &str) -> Result<()> {
        match setting.split_once('=') {
            Some(("labels", range)) => {
                let (start, end) = range.split_once("..").context("labels are a range, like 0..4")?;
                self.labels = Some(start.parse()?..end.parse()?);
            }
            Some(("steps", steps)) => self.steps = steps.parse()?,
            Some(("tolerance", tolerance)) => self.tolerance = tolerance.parse()?,
            _ => bail!("the settings are labels=, steps= and tolerance="),
        }
        Ok(())
    }
}

/// Each other type of a marked alias, and the source with that type put in.
pub fn retyped(source: &str) -> Vec<(&str, String)> {
    let marked =
        source.lines().find_map(|line| Some((line, line.split_once('=')?.0, line.split_once("//~ also")?.1)));
    let Some((line, alias, types)) = marked else { return Vec::new() };
    types.split_whitespace().map(|ty| (ty, source.replacen(line, &format!("{alias}= {ty};"), 1))).collect()
}

/// The words after each `//~`, with their line.
pub fn marks(source: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once("//~")?.1.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_and_marks_are_read() {
        let header = Header::parse("// conformance: labels=2..4 steps=9\nlet a = 1 / b; //~ faults").unwrap();
        assert_eq!(
            header,
            Header { labels: Some(2..4), steps: 9, tolerance: 1e-4, faulting_lines: [2].into() }
        );
        assert!(Header::parse("// conformance: step=9").is_err());
    }

    #[test]
    fn an_alias_takes_each_other_type() {
        assert_eq!(
            retyped("type T = i32; //~ also i8 u64\nconst A: i32 = 1;"),
            [
                ("i8", "type T = i8;\nconst A: i32 = 1;".into()),
                ("u64", "type T = u64;\nconst A: i32 = 1;".into())
            ]
        );
    }
}
