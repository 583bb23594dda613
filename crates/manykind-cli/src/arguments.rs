//! The grammar of the command line. The doc comments here are the text of `--help`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize, ParseIntError};
use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgGroup, ArgMatches, Args, FromArgMatches, Parser};
use manykind::{Device, Math, Plan};
use manykind_io::{Range, Slice};

use crate::watching::Watching;

/// Write an enum and a match; get the GPU code an expert would have tuned by hand.
#[derive(Parser)]
#[command(name = "manykind", version)]
pub enum Command {
    /// Write one of the bundled models, to run or to start your own from
    New(crate::new::New),
    /// Run a model, and save or draw the result
    Run(Box<Run>),
    /// Check every legal plan against the others, and time it on this data
    Bench(Box<Bench>),
    /// Say what the compiler made of your CUDA C++, or why a model's step takes the time that it does; and what would be faster
    Explain(Box<crate::explain::Explain>),
    /// Write a model of tissue from CellML cell models
    Import(Box<crate::import::Import>),
    /// Check a model, and print its kinds, phases, fields and parameters
    Check {
        /// The model: a file of Rust
        #[arg(value_name = "MODEL.rs")]
        model: PathBuf,
    },
    /// Print the plans that are legal for a model, one a line
    Plans {
        /// The model: a file of Rust
        #[arg(value_name = "MODEL.rs")]
        model: PathBuf,
        /// cuda, cpu or reference; it need not be present
        #[arg(long)]
        device: Device,
    },
    /// Print the code that a model compiles to, or a CUDA C++ header that runs it
    Emit(Box<crate::emit::Emit>),
}

/// The model, its data, and where it runs.
#[derive(Args)]
pub struct Problem {
    /// The model: a file of Rust
    #[arg(value_name = "MODEL.rs")]
    pub model: PathBuf,
    /// A label for each element: a .npy, .npz, .png, .tif, .nii, .nii.gz, .csv, .asc or other file; FILE:PART picks a part
    #[arg(long, value_name = "FILE", conflicts_with = "shape")]
    pub map: Option<PathBuf>,
    /// The label of each of the map's codes, as in -1=0,11=Water,41..=43=2,#ff0000=3,rest=0; or a file of these
    #[arg(long, value_name = "RULES|FILE", allow_hyphen_values = true, requires = "map")]
    pub labels: Option<String>,
    /// The grid, such as 512x512, with label 0 everywhere [default: the model's SHAPE]
    #[arg(long)]
    pub shape: Option<Shape>,
    /// The seed of `random` [default: 0, or that of the resumed run]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub settings: Assignments,

    /// auto, cuda, cpu or reference; auto takes the first of these that works
    #[arg(long, default_value = "auto", help_heading = "How to run")]
    pub device: OrAuto<Device>,
    /// How many CPU threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "How to run")]
    pub threads: Option<NonZeroUsize>,
    /// exact, standard or fast [default: standard, or that of the resumed run]
    #[arg(long, value_name = "MODE", help_heading = "How to run")]
    pub math: Option<Math>,
}

#[derive(Args)]
struct AssigningFlags {
    /// Set a parameter, as in dt=0.01 or 'weights=[1, 2, 3]'; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = named::<String>)]
    set: Vec<(String, String)>,
    /// Fill a field, parameter or table from a file; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = named::<PathBuf>)]
    load: Vec<(String, PathBuf)>,
}

pub enum Assigned {
    Text(String),
    File(PathBuf),
}

/// Each `--set` and `--load`, in the order of the command line.
pub struct Assignments(pub Vec<(String, Assigned)>);

impl Assignments {
    pub fn loads(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.0
            .iter()
            .filter_map(|(name, own)| if let Assigned::File(path) = own { Some((name, path)) } else { None })
    }
}

impl FromArgMatches for Assignments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let AssigningFlags { set, load } = AssigningFlags::from_arg_matches(matches)?;
        let places = |flag| matches.indices_of(flag).into_iter().flatten();
        let texts = places("set").zip(set.into_iter().map(|(name, text)| (name, Assigned::Text(text))));
        let files = places("load").zip(load.into_iter().map(|(name, path)| (name, Assigned::File(path))));
        Ok(Self(BTreeMap::from_iter(texts.chain(files)).into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Assignments {
    fn augment_args(command: clap::Command) -> clap::Command {
        AssigningFlags::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        AssigningFlags::augment_args_for_update(command)
    }
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub problem: Problem,
    /// How many steps each plan runs before it is checked and timed
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub steps: u64,
    /// Time only these plans [default: every legal plan]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "How to run")]
    pub plan: Vec<Plan>,
    /// The length of the run that `auto` chooses for [default: a long run]
    #[arg(long, value_name = "N", help_heading = "How to run")]
    pub expected_steps: Option<u64>,
    /// Print JSON, with times in seconds and memory in bytes
    #[arg(long)]
    pub json: bool,
    /// Time nothing; compile the plans for a GPU such as sm_90 into the cache, which needs no GPU
    #[arg(long, value_name = "ARCH", conflicts_with = "json")]
    pub compile_for: Option<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("picture").args(["image", "movie"]).multiple(true)))]
#[command(group(ArgGroup::new("state").args(["out", "snapshots"]).multiple(true)))]
pub struct Run {
    #[command(flatten)]
    pub problem: Problem,
    /// How many steps to run, those of a resumed run included; +N runs N more [default: the model's STEPS]
    #[arg(long, value_name = "N")]
    pub steps: Option<Steps>,
    /// Run up to this time on the model's clock, or for --steps if those end sooner
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub until: Option<f64>,
    /// Go on from a checkpoint, a snapshot or an --out file of the same model
    #[arg(long, value_name = "FILE.npz")]
    pub resume: Option<PathBuf>,
    /// auto, or DISPATCH/LAYOUT as `manykind plans` prints it
    #[arg(long, default_value = "auto", help_heading = "How to run")]
    pub plan: OrAuto<Plan>,

    /// Save the last state, as .npz for NumPy, .vti for ParaView, .nii or .nii.gz, or a GeoTIFF .tif
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    pub out: Option<PathBuf>,
    /// Save only these fields; an .npz or .vti also gets kind
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "state", help_heading = "Results")]
    pub fields: Option<Vec<String>>,

    /// Draw the last state
    #[arg(long, value_name = "FILE.png", help_heading = "Pictures")]
    pub image: Option<PathBuf>,
    /// Draw the whole run
    #[arg(long, value_name = "FILE.gif", help_heading = "Pictures")]
    pub movie: Option<PathBuf>,
    /// The field to draw; 'f[2]' picks a component [default: the first shared field, else kind]
    #[arg(long, value_name = "FIELD", requires = "picture", help_heading = "Pictures")]
    pub show: Option<String>,
    /// The values at the ends of the colour bar [default: from the data]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true, requires = "picture")]
    #[arg(help_heading = "Pictures")]
    pub range: Option<Range>,
    /// The plane of a 3D grid to draw [default: the middle of axis 0]
    #[arg(long, value_name = "AXIS=INDEX", requires = "picture", help_heading = "Pictures")]
    pub slice: Option<Slice>,
    /// How many frames the movie has
    #[arg(long, value_name = "N", default_value = "100", requires = "movie", help_heading = "Pictures")]
    pub frames: NonZeroU32,

    #[command(flatten)]
    pub watching: Watching,
}

impl Run {
    pub fn options(&self) -> manykind_io::Options {
        let (mut options, watching) = (manykind_io::Options::default(), &self.watching);
        (options.until, options.out, options.fields) = (self.until, self.out.clone(), self.fields.clone());
        (options.image, options.movie, options.show) =
            (self.image.clone(), self.movie.clone(), self.show.clone());
        (options.range, options.slice, options.frames) = (self.range, self.slice, Some(self.frames));
        (options.probe, options.watch) = (watching.probe.clone(), watching.watch.clone());
        (options.every, options.append) = (Some(watching.every), self.resume.is_some());
        (options.csv, options.plot) = (watching.csv.clone(), watching.plot.clone());
        (options.until_steady, options.steady_every) =
            (watching.until_steady.clone(), Some(watching.steady_every));
        (options.snapshots, options.snapshot_every) = (watching.snapshots.clone(), watching.snapshot_every);
        (options.checkpoint, options.checkpoint_every) =
            (watching.checkpoint.clone(), watching.checkpoint_every);
        options
    }
}

#[derive(Clone, Copy)]
pub enum Steps {
    UpTo(u64),
    More(u64),
}

impl FromStr for Steps {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(if text.starts_with('+') { Self::More } else { Self::UpTo })
    }
}

/// A choice that the word `auto` leaves to the library.
#[derive(Clone, Copy)]
pub struct OrAuto<T>(pub Option<T>);

impl<T: FromStr> FromStr for OrAuto<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (text != "auto").then(|| text.parse()).transpose().map(Self)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub Vec<usize>);

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('x').map(|axis| axis.parse().map(NonZeroUsize::get)).collect::<Result<Vec<_>, _>>() {
            Ok(axes) if axes.len() <= 3 => Ok(Self(axes)),
            _ => Err("expected one to three sizes above zero, as in 512x512"),
        }
    }
}

fn named<T: for<'a> From<&'a str>>(text: &str) -> Result<(String, T), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.to_owned(), value.into())),
        _ => Err("expected a name, `=` and a value"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_has_one_to_three_positive_axes() {
        assert_eq!("7".parse(), Ok(Shape(vec![7])));
        assert_eq!("2x3x4".parse(), Ok(Shape(vec![2, 3, 4])));
        for bad in ["", "0x4", "4x", "-1", "1x2x3x4", "4,4"] {
            assert!(bad.parse::<Shape>().is_err(), "{bad}");
        }
    }

    #[test]
    fn only_the_first_equals_sign_splits() {
        assert_eq!(named::<String>("a=b=c"), Ok(("a".into(), "b=c".into())));
        for bad in ["a", "a=", "=1"] {
            assert!(named::<String>(bad).is_err(), "{bad}");
        }
    }
}
