//! Runs by a model's own time.

use std::fs;

use crate::{Folder, assert_mentions};

/// `seen` is the time at which the last step ended.
const FIXED: &str = "use manykind::prelude::*;
pub const SHAPE: [usize; 2] = [1, 2];
pub const STEPS: u64 = 1;
pub const TIME_UNIT: f64 = 1e-3;
pub const LENGTH_UNIT: f64 = 1e-3;
pub enum Cell { One }
pub struct Shared { seen: f32 }
pub struct P { dt: f32, time_origin: f32, spacing: [f32; 2] }
impl Default for P {
    fn default() -> Self { P { dt: 0.1, time_origin: 0.0, spacing: [0.5, 0.25] } }
}
pub fn step(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &P) {
    me.seen = p.time_origin + (at.step() + 1) as f32 * p.dt;
}
";
/// Each step is twice as long as the last.
const ADAPTING: &str = "pub enum Cell { One }
pub struct Shared { seen: f64 }
#[derive(Default)]
pub struct P { dt: f64, time: f64 }
pub fn choose(p: &mut P) {
    p.dt = (2.0 * p.dt).max(0.25);
    p.time += p.dt;
}
pub fn step(_: &Cell, me: &mut Shared, p: &P) { me.seen += p.dt }
";
const RUN: &str = "run fixed.rs --device reference";

fn folder() -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("fixed.rs"), FIXED).unwrap();
    folder
}

#[test]
fn a_run_ends_at_the_first_step_that_reaches_the_time() {
    let folder = folder();
    for (flags, step, time) in [
        ("--until 0.3", 3, 0.3),
        ("--until 0.31", 4, 0.4),
        ("--until 0", 0, 0.0),
        ("--until 9 --steps 2", 2, 0.2),
        ("--until -1 --set time_origin=-2", 10, -1.0),
    ] {
        folder.exits_with(0, &format!("{RUN} {flags} --out out.npz"));
        assert_eq!((folder.result::<u64>("@step").1[0], folder.result::<f64>("@time").1[0]), (step, time));
    }
}

#[test]
fn another_dt_leaves_the_time_as_it_was_in_the_model_the_rows_and_the_series() {
    let folder = folder();
    let run = format!(
        "{RUN} --out out.npz --probe seen@0,0 --every 2 --csv t.csv --snapshot-every 2 --snapshots t.vti"
    );
    folder.exits_with(0, &format!("{run} --set dt=0.5 --until 1"));
    folder.exits_with(0, &format!("{run} --resume out.npz --set dt=0.125 --until 1.25"));
    folder.exits_with(0, &format!("{run} --resume out.npz --until 1.5 --plot t.png"));
    let text = |name| String::from_utf8_lossy(&folder.bytes(name)).into_owned();
    assert_eq!(text("t.csv"), "step,seen@0:0,time\n0,0.0,0.0\n2,1.0,1.0\n4,1.25,1.25\n6,1.5,1.5\n");
    let entries = [(0.0, 0), (1.0, 2), (1.25, 4), (1.5, 6)];
    let entries = entries
        .map(|(time, step)| format!("    <DataSet timestep=\"{time}\" file=\"t-00000000{step}.vti\"/>\n"));
    assert_mentions(&text("t.pvd"), &[&entries.concat()]);
    assert_mentions(&text("t-000000004.vti"), &["\">1.25</DataArray>", "Spacing=\"0.25 0.5 "]);
}

#[test]
fn steps_that_adapt_end_at_the_first_that_reaches_the_time() {
    let folder = Folder::new();
    fs::write(folder.path("adapting.rs"), ADAPTING).unwrap();
    let run = "run adapting.rs --device cpu --shape 1 --out out.npz --probe seen@0 --every 2 --csv t.csv";
    folder.exits_with(0, &format!("{run} --until 0.75"));
    let said = folder
        .exits_with(0, &format!("{run} --resume out.npz --until 4 --plot t.png --movie t.gif --frames 3"))
        .1;
    assert_mentions(&said, &["resuming at step 2, up to the time 4\n"]);
    assert_eq!(
        folder.bytes("t.csv"),
        b"step,seen@0,time\n0,0.0,0.0\n2,0.75,0.75\n4,3.75,3.75\n5,7.75,7.75\n"
    );
    assert_eq!(folder.result::<f64>("@time").1, [7.75]);
    // At 0.75, past half-way at 3.75, and at the end.
    assert_eq!(gif::Decoder::new(&folder.bytes("t.gif")[..]).unwrap().into_iter().count(), 3);
}

#[test]
fn a_time_that_cannot_be_reached_is_refused() {
    let folder = folder();
    folder.exits_with(0, &format!("{RUN} --until 1 --out out.npz"));
    folder.refuses(
        &format!("{RUN} --resume out.npz --until 0.5"),
        &["at the time 0.5, but it is at 1 already"],
    );
    folder.refuses(&format!("{RUN} --until -1"), &["it is at 0 already"]);
    folder.refuses(&format!("{RUN} --until nan"), &["takes a finite time"]);
    folder.refuses(&format!("{RUN} --until 1 --set dt=0"), &["never reach the time 1.0"]);
    folder.refuses(&format!("{} --until 1", crate::RUN), &["needs a model with a clock", "`time_origin`"]);
}
