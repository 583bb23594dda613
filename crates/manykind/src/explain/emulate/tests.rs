//! An emulated warp takes the right branches if it stores the right values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use manykind_plan::Target;
use manykind_runtime::{Cpu, Nvrtc};

use super::*;
use crate::explain::machine::Compiler;
use crate::{Array, Model, Setup};

const ELEMENTS: usize = 210;
/// The two devices have their own `exp` and the like.
const TOLERANCE: f64 = 1e-4;

/// Checks the last store to each place against the state that the CPU has after the phase.
struct Checker<'a> {
    emulator: Emulator<'a>,
    model: &'a manykind_ir::Model,
    after: &'a State,
}

impl Checker<'_> {
    /// Gives whether the element has a slot there.
    fn check(&self, address: u64, bytes: &[u8]) -> std::result::Result<bool, String> {
        let Some((Argument::Region { number: region, .. }, offset)) = self.emulator.split(address) else {
            panic!("{address:x}")
        };
        let (column, element) = self.emulator.item(region, offset).unwrap();
        let Some(slot) = column.slots[usize::from(self.after.map()[element])] else { return Ok(false) };
        let ty = self.model.slot_type(slot);
        let (got, wanted) = (ty.canonical(ty.read(bytes)), self.after.get(slot, element));
        let is_close =
            || (ty.float(got) - ty.float(wanted)).abs() <= TOLERANCE * (1.0 + ty.float(wanted).abs());
        let name = &self.model.field(slot.field).leaf.name;
        let problem = || format!("{name} of {element} is {}, not {}", ty.show(got), ty.show(wanted));
        (got == wanted || ty.is_float() && is_close()).then_some(true).ok_or_else(problem)
    }
}

/// Gives the number of stores that were checked.
fn check(path: &Path, arch: &str) -> std::result::Result<usize, Box<dyn std::error::Error>> {
    let model = Model::load(path)?;
    let shape = [&[ELEMENTS][..], &[6, 35], &[2, 3, 35]][model.dimensions().unwrap_or(1) - 1];
    let labels: Vec<u32> =
        (0..ELEMENTS).map(|element| (element * element / 3 % model.kinds().len().min(11)) as u32).collect();
    let mut setup = Setup::new(&model).map(&Array::new(shape, &labels)?)?;
    setup.check()?;
    let start = setup.survey(Arc::new(Cpu::open(Some(1))?))?;
    let mut engine = start.engine(start.compile(Config::new(&start.problem, Plan::PLAIN))?)?;
    let (mut states, mut inputs) = (Vec::new(), Vec::new());
    engine.step(0, 2)?;
    engine.step_by_phase(2, |engine, _| {
        inputs.push(manykind_runtime::State::inputs(engine).clone());
        State::read(engine).map(|state| states.push(state))
    })?;
    states.push(State::read(&engine)?);

    let compiler = Compiler { nvrtc: Nvrtc::for_arch(arch)?, arch: arch.to_owned() };
    let kernels = compiler.compile(plain_switch(&setup.problem(Target::Cuda), &start.stats), &start.stats)?;
    assert_eq!(kernels.why_not_sass(), None);
    let mut stores = 0;
    for launch in &kernels.launches {
        let Task::Phase(phase) = launch.job.work else { continue };
        let checker = Checker {
            emulator: Emulator::new(&kernels, launch, &states[phase], (&inputs[phase], 2))?,
            model: model.ir(),
            after: &states[phase + 1],
        };
        for elements in (0..ELEMENTS).collect::<Vec<_>>().chunks(manykind_sass::WARP) {
            let memory = Overlay::new(&checker.emulator);
            checker.emulator.run_in(&memory, elements)?;
            for (&address, bytes) in memory.stored().iter() {
                stores += usize::from(checker.check(address, bytes)?);
            }
        }
    }
    Ok(stores)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn emulated_warps_store_what_the_cpu_does() {
    for name in [
        "control_flow",
        "casts",
        "tables",
        "edges_3d",
        "second_buffers",
        "bounded_functions",
        "families",
        "tabulate",
        "long_arrays",
        "long_arrays_moving",
    ] {
        let stores = check(&root().join(format!("tests/conformance/{name}.rs")), "sm_90");
        assert!(stores.as_ref().is_ok_and(|&stores| stores > 0), "{name}: {stores:?}");
    }
}

#[test]
#[ignore = "takes minutes"]
fn emulated_warps_do_so_for_every_model_and_architecture() {
    let paths = ["tests/conformance", "models"].map(|folder| std::fs::read_dir(root().join(folder)).unwrap());
    let paths = paths.into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|own| own == "rs")) {
        for arch in ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"] {
            // Some models stop, on purpose or at a label that they do not know.
            let problem = check(&path, arch).err().map(|cause| cause.to_string());
            assert!(
                problem.as_ref().is_none_or(|text| text.contains("the model stopped")),
                "{path:?}, {arch}: {problem:?}"
            );
        }
    }
}
