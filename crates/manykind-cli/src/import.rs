//! The `import` command.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use manykind_cellml::{Kind, Method, Options, Precision};
use manykind_io::files::Destination;

use crate::say;

#[derive(Args)]
#[command(after_help = "NAME is COMPONENT.VARIABLE, a variable's name alone, or its oxford-metadata term. \
                        Write FILE:NAME to mean one file; FILE is its name, stem, kind or label.")]
pub struct Import {
    /// CellML 1.0, 1.1 or 2.0; label n is the n-th file, from 0, and the next label is empty space
    #[arg(value_name = "FILE.cellml", required = true)]
    files: Vec<PathBuf>,
    /// The model to write
    #[arg(long, value_name = "MODEL.rs")]
    out: PathBuf,
    /// 1, 2 or 3 dimensions
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=3))]
    dims: u8,
    /// f64, or f32, which is faster but can freeze slow concentrations
    #[arg(long, value_name = "TYPE", default_value = "f64")]
    precision: Precision,
    /// rush-larsen or euler
    #[arg(long, default_value = "rush-larsen")]
    method: Method,
    /// Divide dt into N steps, for one file or for all [default: as many as keep a whole beat accurate]
    #[arg(long, value_name = "[FILE:]N", value_delimiter = ',', value_parser = substeps)]
    substeps: Vec<(Option<String>, u32)>,

    /// Add apd90 or another percentage, activations (of 8 beats, or activations20), ecg (or ecg3), or a variable
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    measure: Vec<String>,
    /// Pace each cell alone at this period until it settles, and start it from there
    #[arg(long, value_name = "MS")]
    pace: Option<f64>,
    /// The most beats to pace it for [default: 1000]
    #[arg(long, value_name = "N", requires = "pace")]
    beats: Option<u32>,

    /// The membrane voltage, where no annotation gives it
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Variables")]
    voltage: Vec<String>,
    /// The stimulus current, or none, where no annotation gives it
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Variables")]
    stimulus: Vec<String>,
    /// Make a constant a parameter, for --set or, with a value for each cell, --load
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Variables")]
    expose: Vec<String>,
    /// Replace a state's initial value or a constant, in the file's units
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = initial)]
    #[arg(help_heading = "Variables")]
    initial: Vec<(String, f64)>,
}

pub fn import(arguments: Import) -> Result<()> {
    let (out, destination) = (arguments.out.display(), Destination::check(&arguments.out)?);
    ensure!(
        arguments.out.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("rs")),
        "--out writes a .rs file: name it `{}`",
        arguments.out.with_extension("rs").display()
    );
    let mut options = Options::default();
    options.dimensions = arguments.dims.into();
    options.precision = arguments.precision;
    options.method = arguments.method;
    options.substeps = arguments.substeps;
    options.voltage = arguments.voltage;
    options.stimulus = arguments.stimulus;
    options.expose = arguments.expose;
    options.initial = arguments.initial;
    (options.measure, options.pace, options.beats) = (arguments.measure, arguments.pace, arguments.beats);

    let tissue = manykind_cellml::import(&arguments.files, &options)?;
    let is_input = tissue.files.iter().any(|file| destination.is(file));
    ensure!(!is_input, "--out would overwrite `{out}`, which is one of the CellML files");
    destination.write(|file| Ok(file.write_all(tissue.source.as_bytes())?))?;

    for (label, kind) in tissue.kinds.iter().enumerate() {
        say(format_args!("label {label}: {}", summary(kind)));
    }
    say(format_args!("label {}: Empty", tissue.kinds.len()));
    if !tissue.measures.is_empty() {
        say(format_args!("measures: {}", tissue.measures.join(", ")));
    }
    tissue.notes.iter().for_each(|note| say(format_args!("note: {note}")));
    say(format_args!("wrote {out}"));
    Ok(())
}

fn summary(kind: &Kind) -> String {
    let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let mut parts = vec![counted(kind.states.len() + 1, "state")];
    parts.extend((!kind.gates.is_empty()).then(|| counted(kind.gates.len(), "gate")));
    parts.extend((!kind.implicit.is_empty()).then(|| format!("{} implicit", kind.implicit.len())));
    parts.extend((kind.substeps > 1).then(|| counted(kind.substeps as usize, "sub-step")));
    parts.extend(kind.parameters.iter().map(|name| format!("parameter {name}")));
    format!("{} ({})", kind.name, parts.join(", "))
}

fn substeps(text: &str) -> Result<(Option<String>, u32), &'static str> {
    let (file, count) =
        text.rsplit_once([':', '=']).map_or((None, text), |(file, count)| (Some(file), count));
    let count = count.trim().parse().ok().filter(|&count| count > 0);
    Ok((file.map(str::to_owned), count.ok_or("expected a count above zero, as in 4 or atrium:4")?))
}

fn initial(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.rsplit_once('=').and_then(|(name, value)| Some((name.to_owned(), value.trim().parse().ok()?)));
    parsed.ok_or("expected a name, `=` and a number")
}
