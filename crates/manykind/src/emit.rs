//! A model's code at each stage, as text.

use manykind_codegen::generate;
use manykind_ir::print;
use manykind_plan::{Blueprint, Census, Target};
use manykind_runtime::{Nvrtc, disassemble};

use crate::{Error, Math, Model, Plan, Stage};

/// CUDA is one file. C has one for scalar code, and one for each width of vector.
const NEXT_FILE: &str = "\n// ---- next file ----\n";

impl Model {
    /// The code of `init` and of every phase and kind. It needs no GPU; PTX needs NVRTC, and SASS `nvdisasm` too.
    ///
    /// Without `plan`, it is the one that a run would choose. `arch` is like `sm_90`.
    pub fn emit(&self, stage: Stage, plan: Option<Plan>, math: Math, arch: &str) -> Result<String, Error> {
        let target = if stage == Stage::C { Target::Cpu } else { Target::Cuda };
        let elements = self
            .shape()
            .unwrap_or_default()
            .iter()
            .fold(1, |elements: usize, &extent| elements.saturating_mul(extent));
        let blueprint = self.blueprint(plan, math, target, elements.min(1 << 32))?;
        if stage == Stage::Ir {
            return Ok(specialised_ir(&blueprint));
        }
        if !arch
            .strip_prefix("sm_")
            .is_some_and(|number| !number.is_empty() && number.chars().all(|c| c.is_ascii_alphanumeric()))
        {
            return Err(Error::Input(format!("`{arch}` is not a GPU architecture: write it as in `sm_90`")));
        }
        let jobs = blueprint.schedule(&Census::one_of_each(self.kinds().len())).concat();
        let sources = generate(&blueprint, &jobs, true).map_err(manykind_runtime::Error::from)?;
        let files: Vec<&str> = sources.units.iter().map(|unit| unit.source.as_str()).collect();
        let source = &files.join(NEXT_FILE);
        Ok(match stage {
            Stage::Ptx => Nvrtc::find()?.ptx(source, arch)?,
            Stage::Sass => disassemble(&Nvrtc::find()?.cubin(source, arch)?)?,
            _ => source.clone(),
        })
    }
}

fn specialised_ir(Blueprint { model, program, .. }: &Blueprint) -> String {
    let mut functions = vec![print(model, "init", &program.init)];
    for (phase, kinds) in model.phases.iter().zip(&program.phases) {
        let name = |kind: &String| format!("{} for {kind}", phase.name);
        functions.extend(
            model.kinds.iter().zip(kinds).map(|(kind, function)| print(model, &name(kind), function)),
        );
    }
    functions.join("\n")
}
