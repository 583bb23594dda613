//! Files as people save them, names that Rust would trip on, and rustc's view of the result.

use std::fs;
use std::path::Path;
use std::process::Command;

use manykind_cellml::{Method, Precision};

use crate::files::*;
use crate::mathematics::every_case;

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = cell("k=2", &["V' = k"]);
    let declared = r#"<?xml version="1.0"?><!DOCTYPE model SYSTEM "missing.dtd" [<!ENTITY two "2">]>"#;
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("{declared}{}", clean.replace("\"2\"", "\" &two; \"")),
        clean.replace("<units ", "<x:units xmlns:x=\"urn:other\">µ</x:units><!-- é --><units "),
        clean.replace("<ci> k </ci>", "<ci><![CDATA[k]]></ci>"),
    ];
    for variant in variants {
        assert_eq!(
            import_one(&variant, &euler()).unwrap().source,
            import_one(&clean, &euler()).unwrap().source
        );
    }
}

fn awkward() -> String {
    let names = "fn self Self None dt dt_ms element exprel State Real 2x a-b a_b µ λ _ term dV_dt";
    let constants: String = names.split(' ').map(|name| format!("{name}=1 ")).collect();
    let sum = format!("V' = (plus {names} loop other)");
    model(&[
        &component(
            "cell",
            &format!("t:ms V:mV=0#membrane_voltage loop=1 other {constants}"),
            &[&sum, "loop' = fn"],
        ),
        &component("*/ x&#10;fn injected() {}", "t:ms loop=1 fn:ODD=5", &["loop' = fn"]),
        &connection("cell", "*/ x&#10;fn injected() {}", "t other/loop"),
    ])
    .replace("ODD", "u&#10;nit&#x202e;")
    .replace("name=\"test\"", "name=\"`&#13;&#10;pub fn injected() {} $DT\"")
}

#[test]
fn names_stay_names_and_text_stays_text() {
    let tissue = import_one(&awkward(), &euler()).unwrap();
    assert!(
        tissue.source.lines().all(|line| !line.contains("injected()")
            || line.trim().starts_with("//")
            || line.contains(", // "))
    );
    assert!(!tissue.source.contains(['\r', '\u{202e}']));
    assert_close(&field(&run_cell(&tissue, "dt=1", 2), "v"), &[20.0 + 26.0]);
}

#[test]
fn rustc_accepts_the_model_without_a_warning() {
    let stimulated = cell(
        "I#membrane_stimulus_current phase far=1e100 dt=2 unused=3 m=0 h=1 a",
        &[
            "V' = (plus I (exp dt) (times m h))",
            "phase = (divide (minus t 1) far)",
            "I = [piecewise [piece (exp dt) (lt (floor phase) phase 1)] [otherwise 0]]",
            "a = (divide V (minus (exp V) 1))",
            "m' = (minus a m)",
            "h' = (divide (minus 1 h) a)",
        ],
    );
    let (constant, varying, awkward, bare) =
        (every_case(true), every_case(false), awkward(), cell("", &["V' = 0"]));
    let files = [
        ("01 mod.cellml", &*constant),
        ("empty.cellml", &varying),
        ("self.xml", &awkward),
        ("Empty.cellml", &stimulated),
        ("心\n.cellml", &bare),
        ("f32", &bare),
        ("maths", &bare),
    ];
    let folder = tempfile::tempdir().unwrap();
    let prelude = Path::new(env!("CARGO_MANIFEST_DIR")).join("../manykind/src/prelude");
    std::os::unix::fs::symlink(prelude, folder.path().join("prelude")).unwrap();
    for (precision, method) in [(Precision::F32, Method::RushLarsen), (Precision::F64, Method::Euler)] {
        let mut options = euler();
        (options.precision, options.method, options.expose) = (precision, method, names("dt unused"));
        options.measure =
            names(if method == Method::Euler { "" } else { "apd90 activations ecg2 dt I self" });
        let tissue = import_files(&files, files.len(), &options).unwrap();
        let kinds: Vec<_> = tissue.kinds.iter().map(|kind| &kind.name).collect();
        assert_eq!(kinds, ["Mod", "Empty2", "Self2", "Empty3", "Model", "F32", "Maths"]);
        run_cell(&tissue, "", 1);

        let root = tissue.source + "extern crate self as manykind;\npub mod prelude;\n";
        fs::write(folder.path().join("tissue.rs"), root).unwrap();
        let output = Command::new("rustc")
            .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--deny=warnings", "tissue.rs"])
            .current_dir(folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn unused_variables_are_dropped_and_repeated_work_is_done_once() {
    let equations = ["V' = (divide (exp V) (plus 1 (exp V) (power V 3)))", "spare = (ln missing)"];
    let source = import_one(&cell("spare missing", &equations), &euler()).unwrap().source;
    assert!(!source.contains("spare"));
    assert!(source.contains("let dV_dt = exponential / (1.0 + exponential + V.powi(3));"), "{source}");
}
