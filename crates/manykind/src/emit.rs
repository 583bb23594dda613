//! A model's code at each stage, as text.

use std::path::Path;
use std::sync::Arc;

use manykind_codegen::{HeaderRequest, generate, header, header_namespace};
use manykind_front::Location;
use manykind_ir::print;
use manykind_plan::{Config, Hardware, KindStats, Limits, Problem, Schedule, Target, arch_number, rank};
use manykind_runtime::{Cpu, Nvrtc, disassemble};

use crate::parameters::Setting;
use crate::{Device, Error, Math, Model, Plan, Setup, Stage};

const TYPICAL_ELEMENTS: usize = 1 << 24;
/// CUDA is one file. C has one for scalar code, and one for each width of vector.
const NEXT_FILE: &str = "\n// ---- next file ----\n";

/// A GPU that need not be present.
pub(crate) struct Card {
    pub name: &'static str,
    pub hardware: Hardware,
    pub limits: Limits,
}

pub(crate) fn card(arch: &str) -> Result<Card, Error> {
    let ((name, hardware), number) = Hardware::of_arch(arch)
        .zip(arch_number(arch))
        .ok_or_else(|| Error::Input(format!("`{arch}` is not a GPU architecture: write it as in `sm_90`")))?;
    Ok(Card { name, hardware, limits: Limits::of_card(number) })
}

impl Model {
    /// [`Setup::emit`] without a map.
    pub fn emit(&self, stage: Stage, plan: Option<Plan>, math: Math, arch: &str) -> Result<String, Error> {
        plan.into_iter().fold(Setup::new(self).math(math), Setup::plan).emit(stage, arch)
    }
}

impl Setup {
    /// The code of `init` and of every phase and kind. It needs no GPU; PTX needs NVRTC, and SASS `nvdisasm` too.
    /// `arch` is like `sm_90`.
    ///
    /// Unless a plan is forced, it is the cost model's pick for the map or the shape or, without either, for kinds
    /// mixed at random. If a device is named, plans are timed and tuned on it, as for a long run.
    pub fn emit(mut self, stage: Stage, arch: &str) -> Result<String, Error> {
        if stage == Stage::Header {
            let stem = Path::new(self.model.name()).file_stem().unwrap_or_default();
            let namespace = header_namespace(&stem.to_string_lossy());
            return self.header(&namespace);
        }
        let is_c = stage == Stage::C || stage == Stage::Ir && self.device == Some(Device::Cpu);
        let Card { hardware, limits, .. } = card(arch)?;
        let nvrtc = matches!(stage, Stage::Ptx | Stage::Sass).then(|| Nvrtc::for_arch(arch)).transpose()?;
        self.settle_to_emit(if is_c { Target::Cpu } else { Target::Cuda })?;
        self.fill_in();
        let (config, stats) = if is_c {
            self.config_to_emit(Target::Cpu, Hardware::typical(Target::Cpu), Limits::NONE)?
        } else {
            let limits = nvrtc.as_ref().map_or(limits, |nvrtc| nvrtc.narrow(limits));
            self.config_to_emit(Target::Cuda, hardware, limits)?
        };
        if stage == Stage::Ir {
            return Ok(specialised_ir(&config));
        }
        let jobs = Schedule::new(&config, &stats).jobs();
        let sources = generate(&config, &jobs, true).map_err(manykind_runtime::Error::from)?;
        let files: Vec<&str> = sources.units.iter().map(|unit| unit.source.as_str()).collect();
        Ok(match nvrtc {
            Some(nvrtc) if stage == Stage::Ptx => nvrtc.ptx(&sources.units[0], arch)?,
            Some(nvrtc) => disassemble(&nvrtc.cubin(&sources.units[0], arch)?)?,
            None => files.join(NEXT_FILE),
        })
    }

    /// One CUDA C++ header that runs the model on any map, in the namespace `manykind::NAMESPACE`. Its plan is chosen
    /// as for [`Setup::emit`], which names it after the model's file.
    ///
    /// The shape, the seed and the parameters become its defaults. The map and the fields are not in it.
    pub fn header(mut self, namespace: &str) -> Result<String, Error> {
        let nearest = header_namespace(namespace);
        if nearest != namespace {
            return Err(Error::Input(format!("`{namespace}` cannot name a C++ namespace: try `{nearest}`")));
        }
        let any_card = Limits { shared_bytes: Limits::LEAST_SHARED_BYTES, ..Limits::NONE };
        self.settle_to_emit(Target::Cuda)?;
        let (mut config, stats) =
            self.config_to_emit(Target::Cuda, Hardware::typical(Target::Cuda), any_card)?;
        // Its kernels are built by the user's nvcc, and always take their arguments by value.
        config.problem.limits.parameter_bytes = usize::MAX;
        let file = Path::new(self.model.name()).file_name().unwrap_or_default().to_string_lossy();
        let folder = Path::new(self.model.name()).parent().unwrap_or(Path::new(""));
        let locate = |offset| {
            let Location { file, line, .. } = self.model.locate(offset);
            (
                Path::new(file).strip_prefix(folder).map_or(file.into(), Path::to_string_lossy).into_owned(),
                line,
            )
        };
        let (reads, settings) = (self.model.reads(), || Setting::all(self.model.ir()));
        let request = HeaderRequest {
            config: &config,
            stats: &stats,
            inputs: &self.changes.before_derive(&self.inputs),
            derived: &self.inputs,
            is_only_for_init: settings()
                .map(|setting| {
                    reads.is_only_for_init(setting) && !setting.may_be_read_by_derive(self.model.ir())
                })
                .collect(),
            is_checked: settings().map(|setting| reads.by_checks.contains(&setting)).collect(),
            namespace,
            math: &self.math.to_string(),
            file: &file,
            locate: &locate,
        };
        Ok(header(&request).map_err(manykind_runtime::Error::from)?)
    }

    fn random_mix(&self) -> KindStats {
        let kinds = self.model.kinds().len();
        KindStats::scattered(vec![TYPICAL_ELEMENTS / kinds; kinds])
    }

    fn has_data(&self) -> bool {
        self.has_state() || self.shape.is_some()
    }

    /// Settles the parameters, and the shape if there is one.
    fn settle_to_emit(&mut self, target: Target) -> Result<(), Error> {
        if let Some(device) = self.device.filter(|device| device.target() != Some(target)) {
            return Err(Error::Input(format!("this code does not run on the device `{device}`")));
        }
        if self.has_data() || self.device.is_some() || self.model.shape().is_some() {
            self.check()?;
        }
        self.apply_changes()
    }

    /// A device that plans are timed on has its own `hardware` and `limits`.
    fn config_to_emit(
        &self,
        target: Target,
        hardware: Hardware,
        limits: Limits,
    ) -> Result<(Config, KindStats), Error> {
        let problem = Problem { limits, ..self.problem(target) };
        let forced = self
            .plan
            .map(|Plan(plan)| problem.check(plan).map(|()| Config::new(&problem, plan)))
            .transpose()?;
        if let Some(opened) = self
            .device
            .filter(|_| forced.is_none())
            .map(|_| self.open_device(&mut Vec::new()))
            .transpose()?
            .and_then(|open| open.1)
        {
            let mut planner = self.clone().expected_steps(u64::MAX).planner(&opened);
            let engine = planner.start(&self.survey(opened)?).map_err(self.describer())?;
            return Ok((engine.code().config.clone(), engine.stats().clone().with_every_kind()));
        }
        // Of a forced plan, only a pass depends on the map: it leaves rare kinds to a kernel of their own.
        let needs_map = self.has_data() && forced.as_ref().is_none_or(|config| config.plan.march.is_some());
        let stats =
            if needs_map { self.survey(Arc::new(Cpu::open(None)?))?.stats } else { self.random_mix() };
        Ok((
            forced.unwrap_or_else(|| rank(&problem, &stats, hardware).swap_remove(0).0),
            stats.with_every_kind(),
        ))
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
    functions.extend(
        model.controls.iter().zip(&program.controls).map(|(own, code)| print(model, &own.name, code)),
    );
    functions.join("\n")
}
