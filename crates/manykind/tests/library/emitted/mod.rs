//! Snapshots of emitted code, without the fixed files of `include/`. After a change, `cargo insta review` shows what moved.

use std::fs;

use manykind::{Model, Setup, Stage};

const FIVE_KINDS: (&str, &str) = ("five_kinds", include_str!("five_kinds.rs"));
const SPREADING: (&str, &str) = ("spreading", include_str!("spreading.rs"));

fn emit((name, source): (&str, &str), plan: &str, stage: Stage) -> String {
    let setup = Setup::new(&Model::parse(&format!("{name}.rs"), source).unwrap()).plan(plan.parse().unwrap());
    let mut text = setup.emit(stage, "sm_90").unwrap();
    for file in
        glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/../manykind-codegen/include/**/*.*")).unwrap()
    {
        let file = file.unwrap();
        let name = file.file_name().unwrap().to_string_lossy();
        text = text.replace(&fs::read_to_string(&file).unwrap(), &format!("#include \"{name}\"\n"));
    }
    text.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

/// From the first `start` up to the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = &text[text.find(start).unwrap()..];
    &rest[..rest.find(end).unwrap()]
}

/// `init` is much the same under every plan, so only the model with fewer kinds shows it.
fn kernels(model: (&str, &str), plan: &str, stage: Stage) -> String {
    let text = emit(model, plan, stage);
    let is_shown = |kernel: &&str| model == SPREADING || !kernel.contains("mk_init_args;");
    text.split_inclusive("typedef struct {\n").filter(is_shown).collect()
}

fn check(stage: &str, (model, _): (&str, &str), plan: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(format!("{stage}_{model}_{}", plan.replace('/', "_")), text);
    });
}

#[test]
fn cuda_under_each_method_and_layout() {
    let five_kinds = [
        "switch/columns",
        "ifs/packets",
        "table/columns",
        "select/columns",
        "call/union",
        "virtual/objects",
        "kernels/pools",
        "ranges/pools",
        "tiles/packets",
        "spans/columns",
    ];
    let spreading = ["switch/union", "kernels/columns", "ranges/packets"];
    for (model, plans) in [(FIVE_KINDS, &five_kinds[..]), (SPREADING, &spreading)] {
        plans.iter().for_each(|plan| check("cuda", model, plan, &kernels(model, plan, Stage::Cuda)));
    }
}

#[test]
fn c_under_each_method_and_layout() {
    let five_kinds =
        ["switch/union", "select/columns", "call/columns", "kernels/pools", "ranges/pools", "tiles/columns"];
    for (model, plans) in [(FIVE_KINDS, &five_kinds[..]), (SPREADING, &["ranges/columns"])] {
        plans.iter().for_each(|plan| check("c", model, plan, &kernels(model, plan, Stage::C)));
    }
}

/// Its kernels are those above.
#[test]
fn a_header_has_the_types_and_launches_of_its_plan() {
    for (model, plan) in [(FIVE_KINDS, "ranges/pools"), (SPREADING, "spans/union")] {
        let text = emit(model, plan, Stage::Header);
        check("header_types", model, plan, between(&text, "namespace model {", "// What a call returns"));
        check(
            "header_launches",
            model,
            plan,
            between(&text, "using u64 = std::", "#include \"kernels.cuh\""),
        );
    }
}
