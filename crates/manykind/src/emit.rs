//! A model's code at each stage, as text.

use manykind_codegen::generate;
use manykind_ir::print;
use manykind_plan::{Blueprint, Census, Hardware, Problem, Target, rank};
use manykind_runtime::{Nvrtc, disassemble};

use crate::{Error, Math, Model, Plan, Stage};

const TYPICAL_ELEMENTS: usize = 1 << 24;
/// CUDA is one file. C has one for scalar code, and one for each width of vector.
const NEXT_FILE: &str = "\n// ---- next file ----\n";

impl Model {
    /// The code of `init` and of every phase and kind. It needs no GPU; PTX needs NVRTC, and SASS `nvdisasm` too.
    ///
    /// Without `plan`, it is the cost model's pick for kinds mixed at random. `arch` is like `sm_90`.
    pub fn emit(&self, stage: Stage, plan: Option<Plan>, math: Math, arch: &str) -> Result<String, Error> {
        let target = if stage == Stage::C { Target::Cpu } else { Target::Cuda };
        let elements = self
            .shape()
            .unwrap_or_default()
            .iter()
            .fold(1, |elements: usize, &extent| elements.saturating_mul(extent));
        let (problem, kinds) = (self.problem(math, target, elements.min(1 << 32)), self.kinds().len());
        let census = Census::scattered(vec![TYPICAL_ELEMENTS / kinds; kinds]);
        let blueprint = match plan {
            Some(Plan(plan)) => problem.check(plan).map(|()| Blueprint::new(&problem, plan))?,
            None => rank(&problem, &census, Hardware::typical(target)).swap_remove(0).0,
        };
        if stage == Stage::Ir {
            return Ok(specialised_ir(&blueprint));
        }
        if !arch
            .strip_prefix("sm_")
            .is_some_and(|number| !number.is_empty() && number.chars().all(|c| c.is_ascii_alphanumeric()))
        {
            return Err(Error::Input(format!("`{arch}` is not a GPU architecture: write it as in `sm_90`")));
        }
        let jobs = blueprint.schedule(&census).jobs();
        let sources = generate(&blueprint, &jobs, true).map_err(manykind_runtime::Error::from)?;
        let files: Vec<&str> = sources.units.iter().map(|unit| unit.source.as_str()).collect();
        Ok(match stage {
            Stage::Ptx => Nvrtc::find()?.ptx(&sources.units[0], arch)?,
            Stage::Sass => disassemble(&Nvrtc::find()?.cubin(&sources.units[0], arch)?)?,
            _ => files.join(NEXT_FILE),
        })
    }
}

fn specialised_ir(Problem { model, program, .. }: &Problem) -> String {
    let mut functions = vec![print(model, "init", &program.init)];
    for (phase, kinds) in model.phases.iter().zip(&program.phases) {
        let name = |kind: &String| format!("{} for {kind}", phase.name);
        functions.extend(
            model.kinds.iter().zip(kinds).map(|(kind, function)| print(model, &name(kind), function)),
        );
    }
    functions.join("\n")
}
