//! The `explain` command.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};
use manykind::explain::cuda::CudaFile;
use manykind::{Device, Model, Plan};

use crate::arguments::{OrAuto, Problem};
use crate::print;
use crate::problem::{inputs, resume, set_up};

const FILE_HELP: &str =
    "CUDA C++; its PTX, CUBIN, object, library or executable; or a model, which is a file of Rust";
const FOR_CUDA: &str = "For CUDA C++";
const DEFAULT_STEPS: u64 = 3;

#[derive(Args)]
#[command(mut_arg("model", |file| file.index(1).value_name("FILE").help(FILE_HELP)))]
pub struct Explain {
    #[command(flatten)]
    problem: Problem,
    /// How many steps to run before the state is looked at [default: 3]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Start from a checkpoint, a snapshot or an --out file of the same model
    #[arg(long, value_name = "FILE.npz")]
    resume: Option<PathBuf>,
    /// The plan to explain: auto, or DISPATCH/LAYOUT as `manykind plans` prints it
    #[arg(long, default_value = "auto", help_heading = "How to run")]
    plan: OrAuto<Plan>,
    /// The GPU, such as sm_90, which need not be present. A model is then not timed, but predicted
    #[arg(long, help_heading = "How to run")]
    arch: Option<String>,
    /// A folder of headers; may be repeated
    #[arg(short = 'I', value_name = "FOLDER", help_heading = FOR_CUDA)]
    include: Vec<PathBuf>,
    /// Define a macro; may be repeated
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = FOR_CUDA)]
    define: Vec<String>,
    /// Only the kernels of this name, or else whose name holds it; may be repeated
    #[arg(long, value_name = "NAME", help_heading = FOR_CUDA)]
    kernel: Vec<String>,
    /// Other flags for the compiler, such as --use_fast_math
    #[arg(index = 2, last = true, value_name = "FLAG", help_heading = FOR_CUDA)]
    flags: Vec<String>,
    /// Print JSON, with times in seconds and shares from 0 to 1
    #[arg(long, help_heading = "Results")]
    json: bool,
    /// Also write the report as one page
    #[arg(long, value_name = "FILE.html", help_heading = "Results")]
    html: Option<PathBuf>,
}

/// A report as text, as JSON and as a page.
type Forms = (String, String, String);

pub fn explain(arguments: &Explain) -> Result<()> {
    let (problem, saved) = (&arguments.problem, arguments.resume.as_deref());
    let claim = |path| inputs(problem, saved).claim("--html", path, &["html", "htm"], false);
    let page = arguments.html.as_deref().map(claim).transpose()?;
    let (text, json, html) =
        if CudaFile::recognises(&problem.model) { cuda(arguments)? } else { model(arguments)? };
    let printed = print(if arguments.json { json + "\n" } else { text });
    printed.and(page.map_or(Ok(()), |page| page.write(|file| Ok(file.write_all(html.as_bytes())?))))
}

fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn model(arguments: &Explain) -> Result<Forms> {
    let problem = &arguments.problem;
    let is_given = [
        ("-I", !arguments.include.is_empty()),
        ("-D", !arguments.define.is_empty()),
        ("--kernel", !arguments.kernel.is_empty()),
        ("what follows --", !arguments.flags.is_empty()),
    ];
    if let Some((flag, _)) = is_given.iter().find(|flag| flag.1) {
        bail!("{flag} is for CUDA C++, and {} is taken for a model", problem.model.display());
    }
    let model = Model::load(&problem.model)?;
    let mut setup = match &arguments.resume {
        Some(path) => resume(problem, &model, path, &manykind::Communicator::default())?.0,
        None => set_up(problem, &model)?,
    };
    if let Some(plan) = arguments.plan.0 {
        setup = setup.plan(plan);
    }
    let _spinner = spinner("compiling and sampling");
    let explanation = setup.explain(arguments.steps.unwrap_or(DEFAULT_STEPS), arguments.arch.as_deref())?;
    let html = arguments.html.as_ref().map(|_| explanation.to_html()).unwrap_or_default();
    Ok((explanation.to_string(), explanation.to_json(), html))
}

fn cuda(arguments: &Explain) -> Result<Forms> {
    let problem = &arguments.problem;
    let is_given = [
        ("--map", problem.map.is_some()),
        ("--shape", problem.shape.is_some()),
        ("--seed", problem.seed.is_some()),
        ("--set or --load", !problem.settings.0.is_empty()),
        ("--device", problem.device.0.is_some_and(|device| device != Device::Cuda)),
        ("--threads", problem.threads.is_some()),
        ("--math", problem.math.is_some()),
        ("--steps", arguments.steps.is_some()),
        ("--resume", arguments.resume.is_some()),
        ("--plan", arguments.plan.0.is_some()),
    ];
    if let Some((flag, _)) = is_given.iter().find(|flag| flag.1) {
        bail!("{flag} is for a model; {} is CUDA, which is read and not run", problem.model.display());
    }
    let file = arguments.arch.iter().fold(CudaFile::new(&problem.model), CudaFile::arch);
    let file = arguments.include.iter().fold(file, CudaFile::include);
    let file = arguments.define.iter().fold(file, CudaFile::define);
    let file = arguments.flags.iter().fold(file, CudaFile::flag);
    let _spinner = spinner("compiling and reading");
    let report = arguments.kernel.iter().fold(file, CudaFile::kernel).explain()?;
    Ok((report.to_string(), report.to_json(), report.to_html()))
}
