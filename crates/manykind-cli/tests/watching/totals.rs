//! Totals, changing parameters and `Flow::Stop`, from the command.

use std::fs;

use crate::Folder;

const COUNTER: &str = "use manykind::prelude::*;
pub const SHAPE: [usize; 1] = [50];
pub enum Cell { Only }
pub struct Params { pub limit: u32, pub seen: u32, pub rate: f64, pub gain: f64 }
impl Default for Params { fn default() -> Self { Self { limit: 200, seen: 0, rate: 0.0, gain: 1.0 } } }
#[derive(Default)]
pub struct Totals { pub seen: Sum<u32>, pub flux: [Sum<f64>; 2], pub most: Max<f32> }
pub fn derive(p: &mut Params) { p.rate = 2.0 * p.gain; }
pub fn count(_: &Cell, p: &Params, t: &Totals) { t.seen.add(1); t.flux[1].add(p.rate); }
pub fn decide(p: &mut Params, t: &mut Totals) -> Flow {
    (p.seen, p.rate) = (p.seen + t.seen.take(), p.rate / p.gain / 2.0 * p.gain);
    assert!(p.seen < 1000, \"saw {}\", p.seen);
    if p.seen >= p.limit { Flow::Stop } else { Flow::Continue }
}";

fn counter() -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("counter.rs"), COUNTER).unwrap();
    folder
}

#[test]
fn a_stop_is_a_success_with_a_last_row_and_results() {
    let folder = counter();
    for device in ["cpu", "reference"] {
        let run = format!(
            "run counter.rs --device {device} --steps 100 --every 3 --watch seen,flux,most --out out.npz"
        );
        let (rows, said) = folder.exits_with(0, &run);
        let header = "step,seen,total(seen),flux[0],flux[1],most";
        assert_eq!(rows, format!("{header}\n0,0,0,0.0,0.0,\n3,150,0,0.0,175.0,\n4,200,0,0.0,187.5,\n"));
        assert!(said.contains("`decide` ended the run after 4 steps\nran 4 steps"), "{said}");
        assert_eq!(folder.result::<f64>("@total.flux").1, [0.0, 187.5]);
        assert_eq!(folder.result::<f32>("@total.most").1, [f32::NEG_INFINITY]);
    }
}

#[test]
fn a_stopped_run_goes_on_only_once_something_is_changed() {
    let folder = counter();
    let resumed = |changes: &str| {
        folder.exits_with(0, "run counter.rs --steps 100 --out stopped.npz");
        folder.exits_with(
            0,
            &format!("run counter.rs --steps 100 --resume stopped.npz --out out.npz {changes}"),
        );
        (folder.result::<u64>("@step").1[0], folder.result::<f64>("@param.rate").1[0])
    };
    assert_eq!(resumed(""), (4, 0.125));
    assert_eq!(resumed("--set limit=200"), (4, 0.125));
    // `derive` runs again, but gives `rate` the same first value as before.
    assert_eq!(resumed("--set limit=300"), (6, 0.03125));
    assert_eq!(resumed("--set gain=4"), (5, 4.0));
    assert_eq!(resumed("--set seen=0"), (8, 0.0078125));
}

#[test]
fn faults_and_nan_in_a_control_function_fail_the_run() {
    let folder = counter();
    folder.fails(
        "run counter.rs --steps 100 --set limit=5000",
        &["at step 19, in the control function `decide`: saw 1000"],
    );
    folder.fails("run counter.rs --steps 100 --set gain=0", &["the parameter `rate` holds NaN"]);
    folder.fails("run counter.rs --steps 100 --set gain=0 --allow-nan rate", &["the total `flux` holds NaN"]);
    folder.exits_with(0, "run counter.rs --steps 100 --set gain=0 --allow-nan");
}

#[test]
fn runs_with_totals_resume_to_the_same_bits() {
    let folder = Folder::new();
    for (source, more, half, whole) in [
        (include_str!("../../../../models/cfl.rs"), "", 77, 200),
        (include_str!("../../../../models/cg.rs"), "", 33, 200),
        (include_str!("../../../../models/path.rs"), "--shape 12x16", 1, 3),
        (include_str!("../../../../tests/conformance/totals.rs"), "--allow-nan --map map.npy", 2, 5),
    ] {
        fs::write(folder.path("own.rs"), source).unwrap();
        folder.save("map.npy", &[99], &Vec::from_iter((0..99u32).map(|at| at % 4)));
        let run =
            |arguments: String| folder.exits_with(0, &format!("run own.rs --math exact {more} {arguments}"));
        run(format!("--device reference --steps {half} --out half.npz"));
        run(format!("--device reference --steps {whole} --out whole.npz"));
        run(format!("--device cpu --steps {whole} --resume half.npz --out resumed.npz"));
        assert!(fs::read(folder.path("whole.npz")).unwrap() == fs::read(folder.path("resumed.npz")).unwrap());
    }
}
