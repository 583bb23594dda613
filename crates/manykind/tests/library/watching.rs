//! What reductions and checkpoints do whatever the layout. The conformance suite takes them through each of those.

use std::num::NonZeroU64;

use manykind::{Device, Error, Measure, Model, Setup, Simulation, Value};
use manykind_codegen::{Sources, add_reductions};
use manykind_plan::Target;
use manykind_runtime::Nvrtc;

const SOURCE: &str = "
use manykind::prelude::{Place, Site};
pub const STEPS: u64 = 10;
pub enum Cell { Idle, Counter { count: u32 } }
pub struct Shared { pub heat: f32 }
pub struct Params { pub rate: f32 }
impl Default for Params { fn default() -> Self { Self { rate: 0.5 } } }
mod physics { pub const LOSS: f32 = 0.25; pub fn cooled(heat: f32) -> f32 { heat - LOSS } }
pub fn init(at: &Place<1>) -> Cell { if at.index() == 0 { Cell::Idle } else { Cell::Counter { count: 0 } } }
pub fn tick(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>, p: &Params) {
    match cell { Cell::Counter { count } => *count += 1, _ => me.heat += p.rate }
    assert!(at.step() < 100_000);
}
pub fn cool(_: &Cell, me: &mut Shared) { me.heat = physics::cooled(me.heat); }
";

fn setup(source: &str) -> Setup {
    Setup::new(&Model::parse("test.rs", source).unwrap()).shape(&[3]).device(Device::Reference)
}

fn start(device: Device) -> Simulation {
    setup(SOURCE).device(device).threads(1).start().unwrap()
}

#[test]
fn nvrtc_compiles_the_reductions() {
    let mut sources = Sources { units: Vec::new(), entries: Vec::new(), by_lane: Default::default() };
    add_reductions(&mut sources, Target::Cuda);
    let ptx = Nvrtc::for_arch("sm_90").unwrap().ptx(&sources.units[0], "sm_90").unwrap();
    assert_eq!(
        sources.entries.iter().filter(|entry| ptx.contains(&format!(".entry {}(", entry.name))).count(),
        sources.entries.len()
    );
}

#[test]
fn samples_outlast_the_log_the_planners_trials_and_a_fault() {
    // A kind that can change has the planner look at the run, and try other methods.
    let source = SOURCE.replace("assert!", "if me.heat > 1e9 { *cell = Cell::Idle; } assert!");
    let mut simulation = setup(&source).device(Device::Cpu).threads(1).start().unwrap();
    let measures = [
        ("Counter.count", Measure::At(2)),
        ("Counter.count", Measure::Sum),
        ("Counter.count", Measure::At(0)),
    ];
    simulation.watch(&measures, NonZeroU64::new(7).unwrap()).unwrap();
    assert!(matches!(simulation.step(u64::MAX), Err(Error::Fault(_))));
    let samples = simulation.take_samples();
    assert!(samples.iter().map(|sample| sample.step).eq((7..=100_000).step_by(7)));
    for sample in samples {
        let count = |times| Some(Value::Integer(i128::from(times * sample.step)));
        assert_eq!(sample.values, [count(1), count(2), None]);
    }
}

#[test]
fn a_model_with_nothing_to_do_is_still_sampled() {
    let mut simulation =
        setup("pub enum C { A, B(f32) } pub fn idle(_: &C) {}").device(Device::Cpu).start().unwrap();
    let measures = [("kind", Measure::Count(0)), ("B.0", Measure::Sum), ("B.0", Measure::Max)];
    simulation.watch(&measures, NonZeroU64::new(100).unwrap()).unwrap();
    simulation.step(250).unwrap();
    let rows: Vec<_> =
        simulation.take_samples().into_iter().map(|sample| (sample.step, sample.values)).collect();
    assert_eq!(
        rows,
        [100, 200].map(|step| (step, vec![Some(Value::Integer(3)), Some(Value::F64(0.0)), None]))
    );
}

#[test]
fn what_cannot_be_measured_is_refused() {
    for (name, measure, cause) in [
        ("heatt", Measure::Sum, "did you mean `heat`"),
        ("heat[0]", Measure::Sum, "write `heat`"),
        ("heat", Measure::At(3), "do not include number 3"),
        ("heat", Measure::Count(0), "not an enum"),
        ("kind", Measure::Count(2), "do not include number 2"),
    ] {
        let message = start(Device::Reference).measure(&[(name, measure)]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// Why a run of `SOURCE` does not resume under the source with these replacements.
fn refusal(edits: &[(&str, &str)]) -> Option<String> {
    let source = edits.iter().fold(SOURCE.to_owned(), |source, (old, new)| {
        assert!(source.contains(old), "{old}");
        source.replace(old, new)
    });
    setup(&source).resume(start(Device::Reference).checkpoint().unwrap()).err().map(|error| error.to_string())
}

#[test]
fn comments_and_formatting_make_no_other_model() {
    let edits = [
        ("pub fn tick", "/// Counts.\n#[allow(unused)]\npub fn /* a phase */ tick"),
        ("Idle, Counter { count: u32 } }", "Idle, // rests\n/** Counts. */ Counter { count: u32, }, }"),
        ("=> *count += 1,", "=> { *count += 1 }"),
        ("=> me.heat += p.rate }", "=> { me.heat += p.rate; }, }"),
        ("{Place, Site}", "{Site, Place}"),
        ("\nuse manykind", "\u{feff}//! A test.\nuse manykind"),
        ("u64 = 10", "u64 = 20"),
        ("\n", "\r\n\t"),
    ];
    assert_eq!(refusal(&edits), None);
}

#[test]
fn another_model_is_refused_by_its_difference() {
    for (old, new, cause) in [
        ("count: u32 } }", "count: u32 }, Spent }", "kind `Spent` is new"),
        (
            "Idle, Counter { count: u32 }",
            "Counter { count: u32 }, Idle",
            "kind `Idle` was number 0, and is now number 1",
        ),
        ("count: u32", "count: u64", "field `Counter.count` was u32, and is now u64"),
        ("rate", "pace", "parameter `rate` is gone\n  parameter `pace` is new"),
        ("+= 1", "+= 2", "\n  the equations of phase `tick` have changed\n"),
        (
            "0.25",
            "0.5",
            "`const LOSS` in `mod physics` has changed, and with it the equations of phase `cool`\n",
        ),
        ("rate: 0.5", "rate: 1.5", "`fn default` in `impl Default for Params` has changed\n"),
        ("fn cool(", "fn chill(", "the order of phases was `tick`, `cool`, and is now `tick`, `chill`"),
        ("100_000", "STEPS", "`const STEPS` is new"),
    ] {
        let message = refusal(&[(old, new)]).unwrap();
        assert!(message.contains(cause), "{message}");
    }
}
