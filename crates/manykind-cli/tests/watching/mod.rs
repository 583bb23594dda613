//! Records, snapshots, checkpoints and the ways in which a run ends.

mod clock;
mod resuming;
mod totals;

use std::fs;

use crate::{Folder, RUN, RUN_NESTED, assert_mentions};

const EMBERS: &str = "run embers.rs --device reference";

impl Folder {
    fn with_embers() -> Self {
        let folder = Self::new();
        fs::write(folder.path("embers.rs"), include_str!("embers.rs")).unwrap();
        folder
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.bytes(name)).into_owned()
    }
}

#[test]
fn rows_come_at_the_start_at_each_interval_and_at_the_end() {
    let flags = "--probe heat,Counter@0,1 --probe Counter.count,kind@1:0 --watch kind,heat --every 2";
    let (rows, _) = Folder::new().exits_with(0, &format!("{RUN} --steps 5 {flags}"));
    let expected = [
        "step,heat@0:1,Counter.count@0:1,Counter.count@1:0,kind@1:0,count(Idle),count(Counter),sum(heat),min(heat),max(heat)",
        "0,0.0,1,,0,3,3,0.0,0.0,0.0",
        "2,1.0,3,,0,3,3,3.0,0.0,1.0",
        "4,2.0,5,,0,3,3,6.0,0.0,2.0",
        "5,2.5,6,,0,3,3,7.5,0.0,2.5",
    ];
    assert_eq!(Vec::from_iter(rows.lines()), expected);
}

#[test]
fn a_path_gives_every_component_under_it() {
    let (rows, _) =
        Folder::new().exits_with(0, &format!("{RUN_NESTED} --probe e@0 --probe e.x@0 --watch e.y[1]"));
    assert!(rows.starts_with("step,e.x@0,e.y[0]@0,e.y[1]@0,sum(e.y[1]),min(e.y[1]),max(e.y[1])\n"), "{rows}");
}

#[test]
fn a_fault_keeps_the_rows_and_the_plot() {
    let folder = Folder::new();
    let (_, stderr) = folder
        .exits_with(1, &format!("{RUN} --steps 100 --watch Counter --csv a.csv --plot a.png --out out.npz"));
    assert_mentions(&stderr, &["at step 45", "counted too far"]);
    assert!(folder.text("a.csv").ends_with("\n45,143,46,50\n"));
    assert!(folder.bytes("a.png").starts_with(b"\x89PNG") && !folder.path("out.npz").exists());
}

#[test]
fn what_cannot_be_watched_is_refused_before_any_file_changes() {
    let folder = Folder::new();
    fs::write(folder.path("a.csv"), "earlier rows").unwrap();
    fs::copy(folder.path("model.rs"), folder.path("a-000000002.npz")).unwrap();
    for (flags, cause) in [
        ("--probe heatt@0,0", "did you mean `heat`"),
        ("--probe heat@2,0", "from 0,0 to 1,2"),
        ("--probe heat@4", "no element [4]"),
        ("--watch heat[0]", "no value `heat[0]`"),
        ("--until-steady count=0", "did you mean `Counter.count`"),
        ("--check-finite cold", "no field is named `cold`"),
        ("--plot a.csv", "the file of --csv"),
        ("--checkpoint a.vti", "name it `a.npz`"),
        ("--snapshots nowhere/a.vti --snapshot-every 1", "no folder"),
        ("--snapshots a.npz --snapshot-every 1 --out a-000000002.npz", "the file of --out"),
    ] {
        folder.refuses(&format!("{RUN} --steps 1 --watch kind --csv a.csv {flags}"), &[cause]);
    }
    for flags in [
        "--csv a.csv",
        "--probe heat",
        "--watch heat --every 0",
        "--until-steady heat=-1",
        "--snapshot-every 5",
    ] {
        folder.exits_with(2, &format!("{RUN} --steps 1 {flags}"));
    }
}

#[test]
fn a_run_says_whether_it_became_steady_or_met_its_limit() {
    let folder = Folder::new();
    let source = "pub enum C { A } pub struct S { x: f64, n: u8 } pub fn halve(_: &C, s: &mut S) { s.x = 0.5 * s.x + 0.5; s.n += 1; }";
    fs::write(folder.path("model.rs"), source).unwrap();
    let run = |status, flags| {
        folder
            .exits_with(status, &format!("run model.rs --shape 3 --device reference --out out.npz {flags}"))
            .1
    };
    // Over steps 10 to 15, x moves by 2^-10 - 2^-15.
    let stderr = run(0, "--steps 99 --until-steady x=1e-3 --steady-every 5 --movie a.gif");
    assert_mentions(
        &stderr,
        &["\nsteady at step 15: `x` changed by up to 9.460e-4 over steps 10 to 15", "ran 15 steps"],
    );
    assert_eq!(folder.result::<u64>("@step").1, [15]);
    let stderr = run(1, "--steps 99 --until-steady x=1e-3 --until-steady n=4 --steady-every 5");
    assert_mentions(&stderr, &["not steady at step 99", "`n` changed by up to 5.000e0"]);
    assert_mentions(&run(1, "--steps 99 --until-steady x=1"), &["no whole interval of 100 steps"]);
}

#[test]
fn the_first_value_that_is_not_finite_is_named() {
    let folder = Folder::with_embers();
    let run = format!("{EMBERS} --shape 2x3 --steps 9 --set winds=[1,1,inf] --check-finite");
    folder.fails(&run, &["`Fire.flames[1]` became inf at step 2, at element 1 [0, 1], of kind `Fire`"]);
    folder.exits_with(0, &format!("{run} heat"));
    folder.save("heat.npy", &[2, 3], &[0.0, 0.0, 0.0, f32::NAN, 0.0, f32::NAN]);
    folder.refuses(
        &format!("{run} --load heat=heat.npy"),
        &["`heat` is already NaN before step 0, at element 3 [1, 0]"],
    );
}

#[test]
fn a_vti_has_x_on_the_last_axis_and_private_fields_over_the_grid() {
    let folder = Folder::new();
    folder.exits_with(0, &format!("{RUN} --steps 3 --out a&b.vti --snapshot-every 2 --fields Counter"));
    let (text, bytes) = (folder.text("a&b.vti"), folder.bytes("a&b.vti"));
    assert_mentions(
        &text,
        &[r#"WholeExtent="0 3 0 2 0 0""#, r#"type="UInt32" Name="Counter.count""#, r#"offset="14""#],
    );
    let counts = [0u32, 4, 5, 0, 0, 8].map(u32::to_le_bytes).concat();
    let data = [b"_", &6u64.to_le_bytes()[..], &crate::LABELS, &24u64.to_le_bytes(), &counts, b"\n"].concat();
    assert!(bytes.windows(data.len()).any(|window| window == data) && !text.contains("heat"));
    assert!(folder.bytes("a&b-000000003.vti") == bytes);
    let entries = [0, 2, 3].map(|step| format!(r#"timestep="{step}" file="a&amp;b-00000000{step}.vti""#));
    assert_mentions(&folder.text("a&b.pvd"), &entries.each_ref().map(String::as_str));
}
