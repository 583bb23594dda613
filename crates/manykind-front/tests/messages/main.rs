//! What a user reads: the help under a refusal, and the text of a fault.

mod files;
mod indices;
mod limits;

use manykind_front::{Diagnostic, compile};
use manykind_ir::Frame;

const TYPES: &str = "use manykind::prelude::*;
pub enum Cell { A, B }
pub struct Shared { v: f32 }
";

fn model(items: &str, body: &str) -> String {
    format!(
        "{TYPES}{items}\npub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 1>) {{ {body} }}"
    )
}

/// `default` runs while the model is read, so its faults come back as refusals.
fn running(items: &str, body: &str) -> String {
    format!(
        "{TYPES}{items}\npub struct Params;\npub fn step(_: &Cell, _: &Params) {{}}
        impl Default for Params {{ fn default() -> Self {{ {body}; Self }} }}"
    )
}

#[track_caller]
fn refusal(source: &str) -> Diagnostic {
    *compile(source).err().unwrap_or_else(|| panic!("accepted:\n{source}"))
}

#[track_caller]
fn fault(body: &str) -> String {
    refusal(&running("", body)).message.replace("evaluation of a constant failed: ", "")
}

#[test]
fn habits_from_elsewhere_get_the_rewrite() {
    let display = "impl std::fmt::Display for Shared {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, \"\") } }";
    for (items, body, words) in [
        ("", "me.v = [me.v].sum();", "call `.iter()` first"),
        ("", "[me.v].iter().max();", "total_cmp"),
        ("", "for x in (0.0..1.0).step_by(2) {}", "count with integers"),
        ("", "let a: [u8; 2] = (0..2).collect();", "from_fn"),
        ("", "let mut a = [0; 4]; a[..2] = a[2..];", "copy_from_slice"),
        ("fn f<T>(x: T) -> T { -x }", "", "add the bound `T: Neg`"),
        ("fn f(_: &dyn Fn()) {}", "", "`impl Trait`"),
        (display, "", "remove it"),
        ("", "cell = Cell::A;", "`*cell = ..`"),
        ("", "me.v = me.v ^ 2;", "powi"),
        ("", "me.v = me.v ** 2.0;", "powi"),
        ("", "me.v = me.v.pow(2);", "powi"),
        ("", "me.v = pow(me.v, 2.0);", "powi"),
        ("", "me.v = me.v * *2.0;", "remove the `*`"),
        ("use rand::Rng;", "", "at.uniform"),
        ("", "me.v = rand::random();", "at.uniform"),
        ("", "me.v = random();", "at.uniform"),
        ("", "me.v = PI;", "std::f32::consts::PI"),
        ("", "me.v = exp(me.v);", "x.exp("),
        ("", "let n = at.label();", "only `init`"),
        ("fn f(at: &Place<1>) { at.step(); }", "", "only a phase"),
        ("pub const EDGES: [Edge; 1] = [Edge::Periodic];", "", "Edge::Wrap"),
        ("", "me.v = me.v.sqtr();", "did you mean `sqrt`"),
        ("", "let speed = 1.0; me.v = sped;", "did you mean `speed`"),
    ] {
        let help = refusal(&model(items, body)).help;
        assert!(help.contains(words), "{items}{body}: {help}");
    }
}

#[test]
fn one_run_reports_each_independent_error_and_none_that_follows() {
    let items = "use rand::Rng; fn a() -> f32 { 1 } fn b(_: Oops) {} macro_rules! m { () => {} }";
    let body = "let x = nothing; me.v = x.abs() + x; me.w = 1.0; b(3); m!(); me.v.sqtr();";
    let source = model(items, body);
    let first = refusal(&source);
    let places = [&first]
        .into_iter()
        .chain(&first.others)
        .map(|cause| source[cause.span.clone()].split(' ').next().unwrap());
    assert_eq!(Vec::from_iter(places), ["rand", "1", "Oops", "macro_rules", "nothing", "w", "sqtr"]);
    assert_eq!(refusal(&model("", &"oops;".repeat(200))).others.len(), 49);
}

#[test]
fn distant_names_are_not_suggested() {
    for (items, body) in [("", "me.v.last();"), ("impl Drop for Shared {}", ""), ("fn f(_: oops) {}", "")] {
        let help = refusal(&model(items, body)).help;
        assert!(!help.contains("did you mean"), "{items}{body}: {help}");
    }
}

#[test]
fn private_items_that_are_used_or_meant_to_be_unused_pass() {
    let items = "const EDGES: [Edge; 1] = [Edge::Wrap];
        fn init(_: &Place<1>) -> Cell { Cell::A }
        #[allow(dead_code)] fn unused(_: &mut Cell, at: &Place<1>) { init(at); }
        fn _unused_too(_: &mut Cell) {}
        pub(crate) fn called(_: &mut Cell) {}";
    let phases = compile(&model(items, "called(cell); assert!(EDGES[0] == Edge::Wrap);")).unwrap().phases;
    assert_eq!(phases.len(), 1);
}

#[test]
fn a_shebang_is_skipped_and_moves_no_span() {
    let source = format!("#!/usr/bin/env é\n//! Docs.\n{}", model("", "oops;"));
    assert_eq!(&source[refusal(&source).span], "oops");
    assert!(compile(&format!("#![allow(unused)] {}", model("", ""))).is_ok());
}

/// Gives the same arguments to a model's `panic!` and to this program's `format!`.
macro_rules! assert_formats_as_std {
    ($($arguments:tt)*) => {
        assert_eq!(fault(stringify!(panic!($($arguments)*))), format!($($arguments)*))
    };
}

#[test]
fn numbers_are_written_as_std_writes_them() {
    assert_formats_as_std!("{:.2e} {:e} {:E} {:.1e}", 1.2345e-7f32, 0.1f32, 1500.0f64, 1260u32);
    assert_formats_as_std!("{:x} {:#X} {:#o} {:b}", -2i16, 255u8, 8u64, 5i8);
    assert_formats_as_std!("{:x?} {:?} {} {:.1}", 26u32, 1e20f32, 2.0f64, 7u8);
    assert_formats_as_std!("{:#?} {:.2?} {}", -3i32, 0.5f32, true);
}

#[test]
fn compared_assertions_show_both_sides_once() {
    assert_eq!(
        fault("let mut n = 1; assert_eq!({ n += 1; n }, 3)"),
        "assertion failed: { n += 1; n } == 3 (left: 2, right: 3)"
    );
    assert_eq!(
        fault("let x = &0.5f32; assert_ne!(x, &0.5, \"turn {}\", 7)"),
        "assertion failed: x != &0.5: turn 7 (left: 0.5, right: 0.5)"
    );
    assert_eq!(fault("assert_eq!([1], [2])"), "assertion failed: [1] == [2]");
}

#[test]
fn short_loops_use_up_the_budget_of_a_long_one() {
    let nest = "for _ in 0..100 { for _ in 0..100 { s += 1; } }";
    let endless = format!("let mut s = 0u64; while s != 1 {{ {nest} assert!(s < 1 << 25); }}");
    let model = compile(&model("", &endless)).unwrap();
    let (site, shown) = Frame::new(&model.phases[0].function, &[]).run(&|_, _| 0).unwrap_err();
    assert_eq!(model.faults[site.index()].describe(&shown), "a loop ran for more than 16777216 turns");
}

#[test]
fn only_the_turns_that_are_made_count() {
    let body =
        "let mut n = 0; while n < 1000 { n += 1; for i in 0..60000 { if i > 2 { break; } } } panic!(\"{n}\")";
    assert_eq!(fault(body), "1000");
}
