//! `emit --stage header`. The headers run on the CPU, against `mock/`; benchmarks/header.py runs them on a GPU.

use std::fs;
use std::process::Command;

use crate::Folder;

const MODEL: &str = include_str!("awkward.rs");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/header");

/// What the program prints of a state, from a run with these arguments.
fn printed(folder: &Folder, arguments: &str) -> String {
    folder
        .exits_with(0, &format!("run awkward.rs --device reference --math exact --out out.npz {arguments}"));
    let values = ["new", "PML.class"].into_iter().flat_map(|field| folder.result::<f32>(field).1);
    values.map(|value| format!("{} ", value.to_bits())).collect()
}

fn build_and_run(folder: &Folder, source: &str) -> String {
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-ffp-contract=off", "-I.", "-I", &format!("{HERE}/mock"), "-o", "program"]);
    assert!(compiler.arg(source).current_dir(&folder.0).status().unwrap().success());
    let output = Command::new(folder.path("program")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_samples_in_the_docs_run() {
    let (folder, page) = (Folder::new(), include_str!("../../../../docs/header.md"));
    fs::write(folder.path("sheet.rs"), include_str!("../../../../models/sheet.rs")).unwrap();
    let (header, _) = folder.exits_with(0, "emit sheet.rs --stage header --plan kernels/pools");
    fs::write(folder.path("sheet.cuh"), header).unwrap();
    let samples = Vec::from_iter(page.split("```cpp").skip(1).map(|rest| rest.split_once("```").unwrap().0));
    // The second has a kernel and a function that replays it, which go on from the first.
    let replay = "if (pace(simulation, nullptr) || simulation.read(nullptr, shared.data())) return 1;
        std::printf(\"%f %d\", shared[47].v, int(simulation.steps_done()));\n}";
    let (start, main) = samples[0].trim_end().strip_suffix('}').unwrap().split_once("int main").unwrap();
    let second = samples[1].replace("<<<", " * mock::Chevrons(").replace(">>>", ")");
    fs::write(folder.path("sample.cpp"), format!("{start}{second}int main{main}{replay}")).unwrap();
    let output = build_and_run(&folder, "sample.cpp");
    let numbers: Vec<f32> = output.split_whitespace().map(|number| number.parse().unwrap()).collect();
    // The excited corner has raised its neighbour, whose gate is still about open.
    assert!((0.1..0.2).contains(&numbers[0]) && (0.99..=1.0).contains(&numbers[1]), "{output}");
    // So has the far end of the paced row been excited.
    assert!(numbers[2] > 0.5 && numbers[3] == 110.0, "{output}");
}

#[test]
fn views_and_captured_steps_give_the_bits_of_edits_on_the_host() {
    let (folder, changing) = (Folder::new(), include_str!("viewed.rs"));
    let fixed = Vec::from_iter(changing.lines().filter(|line| !line.ends_with("// changes kind"))).join("\n");
    let mut headers = String::new();
    for (name, source, plan) in [
        ("sorted", changing, "kernels/packets"),
        ("objects", &fixed, "virtual/objects"),
        ("unions", &fixed, "spans/union"),
        ("pools", &fixed, "ranges/pools"),
    ] {
        fs::write(folder.path("viewed.rs"), source).unwrap();
        let emit = format!("emit viewed.rs --stage header --math exact --plan {plan} --namespace {name}");
        headers += &folder.exits_with(0, &emit).0;
    }
    fs::write(folder.path("headers.h"), headers).unwrap();
    let misuses = [
        "71: `a` was used, but the grid has 70 elements",
        "0: `Tree.height` was used, but the element is of another kind",
        "4: `Tree.rings` was used with an index past the end of its array",
        "0: it was given another kind, but `Setup::view_changes_kinds` is not set",
        "1: it was given a kind that the model does not have",
    ];
    let misuses = misuses.map(|what| format!("a kernel misused a view before step 1, at element {what}\n"));
    assert_eq!(build_and_run(&folder, &format!("{HERE}/viewing.cpp")), misuses.concat());
}

/// The first width lets a thread move several cells at once.
#[test]
fn passes_give_the_bits_of_the_plain_plan() {
    let folder = Folder::new();
    fs::write(folder.path("volume.rs"), include_str!("../../../../tests/conformance/volume.rs")).unwrap();
    let plans =
        [("plain", "switch/columns"), ("one", "select/columns/march1"), ("two", "select/columns/march2")];
    let headers = plans.map(|(name, plan)| {
        let emit = format!("emit volume.rs --stage header --shape 14x34x68 --plan {plan} --namespace {name}");
        folder.exits_with(0, &format!("{emit} --math exact")).0
    });
    fs::write(folder.path("headers.h"), headers.concat()).unwrap();
    let output = build_and_run(&folder, &format!("{HERE}/passes.cpp"));
    let states = Vec::from_iter(output.lines());
    assert!(states.len() == 6 && states[0] != states[3]);
    assert!(states.chunks(3).all(|plans| plans[0] == plans[1] && plans[0] == plans[2]));
}

#[test]
fn two_headers_in_one_program_give_the_bits_of_a_run() {
    let folder = Folder::new();
    fs::write(folder.path("awkward.rs"), MODEL).unwrap();
    folder.save("map.npy", &[9, 41], &Vec::from_iter((0..9 * 41u32).map(|at| at * at / 7 % 4)));
    for (name, plan) in [("pools", "kernels/pools"), ("tiles", "tiles/packets")] {
        let emit = format!("emit awkward.rs --stage header --math exact --plan {plan} --namespace {name}");
        fs::write(folder.path(&format!("{name}.cuh")), folder.exits_with(0, &emit).0).unwrap();
    }
    let output = build_and_run(&folder, &format!("{HERE}/program.cpp"));

    printed(&folder, "--map map.npy --steps 3");
    let changed = "--set rate=0.7 --set rows.0=1.5,2.5,3.5 --set rows.1=[[1,2],[3,4],[5,6]]";
    let first = printed(&folder, &format!("--resume out.npz --steps 7 {changed}"));
    let restored = "--set rate=0.3 --set rows.0=1.5,2.5 --set rows.1=[[1,2],[3,4]]";
    let second = printed(&folder, &format!("--resume out.npz --steps 9 {restored}"));
    let line = 1 + MODEL.lines().position(|line| line.contains("assert!")).unwrap();
    let fault = format!(
        "{line} awkward.rs:{line}: the model stopped at step 7, in phase `react`, at element 45 [1, 4]: \"0x1a\" is ≥ the limit??/ 0.70"
    );
    assert_eq!(output.lines().collect::<Vec<_>>(), [first, second, fault]);
}

#[test]
fn the_map_and_the_settings_become_a_headers_defaults() {
    let (header, _) =
        Folder::new().exits_with(0, "emit model.rs --stage header --map map.npy --set rate=2 --seed 5");
    for text in ["namespace model = ", "shape = {2, 3};", "float rate = 2.0f;", "seed = 5u;"] {
        assert!(header.contains(text), "{text}");
    }
}

#[test]
fn what_a_header_cannot_do_is_refused_with_the_reason() {
    let folder = Folder::new();
    for (arguments, reason) in [
        ("--stage header --namespace class", "try `class_`"),
        ("--stage header --plan tiles/pools", "pools are not in that order"),
        ("--stage header --device cpu", "does not run on the device `cpu`"),
        ("--stage header --load heat=map.npy", "`create_from`"),
        ("--stage cuda --namespace sheet", "for the stage `header`"),
    ] {
        folder.fails(&format!("emit model.rs {arguments}"), &[reason]);
    }
}

#[test]
fn a_header_derives_and_checks_parameters_as_a_run_does() {
    let folder = Folder::new();
    let derive = include_str!("../../../../tests/conformance/derive.rs");
    for (name, source) in [("derive", derive), ("bioheat", include_str!("../../../../models/bioheat.rs"))] {
        fs::write(folder.path(&format!("{name}.rs")), source).unwrap();
        let (header, _) = folder
            .exits_with(0, &format!("emit {name}.rs --stage header --math exact --plan switch/columns"));
        fs::write(folder.path(&format!("{name}.cuh")), header).unwrap();
    }
    let output = build_and_run(&folder, &format!("{HERE}/deriving.cpp"));
    let lines: Vec<&str> = output.lines().collect();

    folder.save("map.npy", &[1, 1, 3], &[0u8, 1, 3]);
    let bits = |model: &str, start: &str, change: &str, field: &str| -> String {
        let run = format!("run {model} --device reference --math exact --out out.npz");
        folder.exits_with(0, &format!("{run} {start}"));
        folder.exits_with(0, &format!("{run} --resume out.npz --steps +1 --set {change}"));
        folder.result::<f32>(field).1.iter().map(|value| format!("{} ", value.to_bits())).collect()
    };
    assert!(lines[0].ends_with("the model stopped in `derive`: dx is -1.5"), "{output}");
    assert_eq!(lines[1], bits("derive.rs", "--shape 3 --steps 2", "dx=0.7", "Sum.0"));
    assert!(lines[2].contains("at element 2 [0, 0, 2]: `dt` is too long"), "{output}");
    assert!(lines[3].contains("cannot change `air`"), "{output}");
    assert_eq!(lines[4], bits("bioheat.rs", "--map map.npy --steps 3", "dt=1.1", "temperature"));
}

#[test]
fn totals_and_control_functions_give_the_bits_of_a_run() {
    let (folder, mut headers, mut expected) = (Folder::new(), String::new(), Vec::new());
    let control = include_str!("../../../../tests/conformance/control.rs");
    let totals = include_str!("../../../../tests/conformance/totals.rs");
    let bins = include_str!("../../../../tests/conformance/bins.rs");
    for (name, source, plan, (shape, kinds, steps), arrays) in [
        ("control", control, "tiles/packets", (&[7, 43][..], 3, 53), "v:4 @param.dt:4 @param.rows.gain:4"),
        (
            "totals",
            totals,
            "kernels/pools",
            (&[301], 4, 5),
            "@param.wide:f @param.narrow:4 @total.ever:f @total.by_digit:f @total.peak:4 @total.ends.unsigned.1:8",
        ),
        ("bins", bins, "switch/columns", (&[301], 3, 6), "@total.few:f @total.mesh:f @total.past_64_bits:f"),
    ] {
        fs::write(folder.path(&format!("{name}.rs")), source).unwrap();
        headers +=
            &folder.exits_with(0, &format!("emit {name}.rs --stage header --math exact --plan {plan}")).0;
        folder.save("map.npy", shape, &Vec::from_iter((0..301u32).map(|at| at * at / 7 % kinds)));
        let run = format!(
            "run {name}.rs --device reference --math exact --allow-nan --map map.npy --steps {steps}"
        );
        folder.exits_with(0, &format!("{run} --out out.npz"));
        let bits = |array: &str| match array.split_once(':').unwrap() {
            (name, "4") => {
                Vec::from_iter(folder.result::<f32>(name).1.iter().map(|own| own.to_bits().into()))
            }
            (name, "f") => Vec::from_iter(folder.result::<f64>(name).1.iter().map(|own| own.to_bits())),
            (name, _) => folder.result::<u64>(name).1,
        };
        expected.push(arrays.split(' ').flat_map(bits).map(|bits| format!("{bits} ")).collect::<String>());
    }
    fs::write(folder.path("headers.h"), headers).unwrap();
    expected.splice(1..1, ["decide 6".to_owned(), "0 8".to_owned()]);
    assert_eq!(Vec::from_iter(build_and_run(&folder, &format!("{HERE}/controlled.cpp")).lines()), expected);
}

#[test]
fn tables_give_the_bits_of_a_run_and_follow_their_parameters() {
    let folder = Folder::new();
    let source = "use manykind::prelude::*;
        pub enum Cell { Only }
        pub struct Shared { pub y: f64 }
        pub struct Params { pub width: f64 }
        impl Default for Params { fn default() -> Self { Self { width: 2.0 } } }
        pub fn step(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>, p: &Params) {
            me.y = (tabulate(at.index() as f64 * 0.2345, 0.0..8.0, 0.01) / p.width).exp();
        }";
    fs::write(folder.path("tabulated.rs"), source).unwrap();
    fs::write(folder.path("headers.h"), folder.exits_with(0, "emit tabulated.rs --stage header").0).unwrap();
    let expected = ["2", "0.5"].map(|width| {
        let run = "run tabulated.rs --device cpu --shape 50 --steps 1 --out out.npz";
        folder.exits_with(0, &format!("{run} --set width={width}"));
        folder.result::<f64>("y").1
    });
    let printed = build_and_run(&folder, &format!("{HERE}/tabulated.cpp"));
    assert_eq!(Vec::from_iter(printed.lines().map(|own| own.parse::<f64>().unwrap())), expected.concat());
}
