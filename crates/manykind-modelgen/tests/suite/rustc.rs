//! Asks rustc about many models in one call.

use std::fs;
use std::path::Path;
use std::process::Command;

/// For each source, the errors that rustc finds in it.
///
/// An early error, as in a name, can keep rustc from looking for later ones anywhere in the batch.
pub fn errors(sources: &[&str]) -> Vec<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let prelude = Path::new(env!("CARGO_MANIFEST_DIR")).join("../manykind/src/prelude");
    std::os::unix::fs::symlink(prelude, folder.path().join("prelude")).unwrap();
    let mut root = "#![allow(warnings, arithmetic_overflow, unconditional_panic)]
        extern crate self as manykind;
        pub mod prelude;"
        .to_owned();
    for (n, source) in sources.iter().enumerate() {
        fs::write(folder.path().join(format!("model{n}.rs")), source).unwrap();
        root += &format!("pub mod model{n};");
    }
    fs::write(folder.path().join("lib.rs"), root).unwrap();

    let output = Command::new("rustc")
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short", "lib.rs"])
        .current_dir(folder.path())
        .output()
        .unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    let errors_of =
        |n| report.lines().filter(move |line| line.starts_with(&format!("model{n}.rs:"))).map(str::to_owned);
    let errors: Vec<Vec<_>> = (0..sources.len()).map(|n| errors_of(n).collect()).collect();
    assert_eq!(output.status.success(), errors.iter().all(Vec::is_empty), "{report}");
    errors
}
