//! Whether rustc accepts a model.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use super::Oracle;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Dead code draws no warning.
    Accepted {
        warnings: Vec<Complaint>,
    },
    Rejected {
        errors: Vec<Complaint>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    /// Like `E0308`, or the name of a lint. Syntax errors have none.
    pub code: Option<String>,
    pub line: usize,
    pub message: String,
}

/// The parts of rustc's `--error-format=json` that are needed.
#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    code: Option<Code>,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    line_start: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Span {
    /// Inside a macro, the line of the model that uses it.
    fn line(&self) -> usize {
        self.expansion.as_ref().map_or(self.line_start, |expansion| expansion.span.line())
    }
}

impl Oracle {
    /// Checks the model as it stands, with rustc's usual lints, and builds nothing.
    pub fn rustc_verdict(&self, source: &str) -> Result<Verdict> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("model.rs"), source)?;
        let mut rustc = self.rustc(folder.path(), &["manykind"]);
        rustc.args(["--crate-type=lib", "--emit=metadata", "--error-format=json", "-Adead_code", "model.rs"]);
        let output = rustc.output().context("cannot start rustc")?;
        let said = String::from_utf8_lossy(&output.stderr);

        let level = if output.status.success() { "warning" } else { "error" };
        let mut complaints = Vec::new();
        for line in said.lines() {
            let diagnostic: Diagnostic =
                serde_json::from_str(line).with_context(|| format!("rustc failed:\n{said}"))?;
            // The closing summary has no span.
            if let Some(span) = diagnostic.spans.iter().find(|span| span.is_primary)
                && diagnostic.level == level
            {
                let code = diagnostic.code.map(|code| code.code);
                complaints.push(Complaint { code, line: span.line(), message: diagnostic.message });
            }
        }
        if output.status.success() {
            return Ok(Verdict::Accepted { warnings: complaints });
        }
        ensure!(!complaints.is_empty(), "rustc failed, but not over the model:\n{said}");
        Ok(Verdict::Rejected { errors: complaints })
    }
}
