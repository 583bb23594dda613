//! What `tabulate` promises: its error, its range, and that it follows parameters.

use manykind::{Array, Device, Math, Model, Setup, Stage};

const SOURCE: &str = "use manykind::prelude::*;
    pub enum Cell { Only { smooth: REAL, jump: REAL, guarded: REAL } }
    pub struct Shared { pub x: REAL }
    pub struct Params { pub width: REAL }
    impl Default for Params { fn default() -> Self { Self { width: 2.0 } } }
    pub fn step(Cell::Only { smooth, jump, guarded }: &mut Cell, me: &mut Shared, p: &Params) {
        let x = tabulate(me.x, -8.0..8.0, 0.01);
        *smooth = 1.0 / (1.0 + (x / p.width).exp());
        *jump = if x < 1.234 { x.exp() } else { -x.exp() };
        if me.x > 0.0 { *guarded = (x + 1.0).ln() + 1.0 }
    }";

fn model(real: &str) -> Model {
    Model::parse("table.rs", &SOURCE.replace("REAL", real)).unwrap()
}

/// Each field after a step, and again after the width has changed.
fn results(setup: Setup, xs: &[f64]) -> Vec<Vec<f64>> {
    let setup = setup.shape(&[xs.len()]).allow_nan(&["Only.smooth", "Only.jump", "Only.guarded"]).unwrap();
    let mut simulation = setup.load("x", Array::new(&[xs.len()], xs).unwrap()).unwrap().start().unwrap();
    let mut found = Vec::new();
    for width in [2.0, 0.5] {
        simulation.set("width", Array::new(&[], &[width]).unwrap()).unwrap();
        simulation.step(1).unwrap();
        let fields = simulation.read_all(&["Only.smooth", "Only.jump", "Only.guarded"]).unwrap();
        found.extend(fields.iter().map(|own| own.to_vec::<f64>().unwrap()));
    }
    found
}

#[test]
fn tables_are_close_within_their_range_and_are_not_used_beyond_it_or_at_a_jump() {
    let outright = [-8.001, 8.0, 30.0, -1e30, 1.2339, 1.2341, f64::INFINITY, f64::NAN];
    let xs = Vec::from_iter(outright.into_iter().chain((0..2000).map(|n| -7.99 + 0.00799 * f64::from(n))));
    for real in ["f32", "f64"] {
        let on_cpu = |math| results(Setup::new(&model(real)).device(Device::Cpu).math(math), &xs);
        for (tabled, exact) in on_cpu(Math::Standard).iter().zip(on_cpu(Math::Exact)) {
            let bits =
                |values: &[f64]| Vec::from_iter(values[..outright.len()].iter().map(|own| own.to_bits()));
            assert_eq!(bits(tabled), bits(&exact));
            let errors =
                tabled.iter().zip(&exact).skip(outright.len()).map(|(own, known)| (own / known - 1.0).abs());
            let worst = errors.fold(0.0, f64::max);
            // The error of a chord is an eighth of the curvature, times the square of its length.
            assert!((1e-7..6e-5).contains(&worst), "{real}: {worst}");
        }
    }
}

#[test]
fn every_plan_reads_the_same_bits() {
    let (model, xs) = (model("f64"), Vec::from_iter((0..300).map(|n| -9.0 + 0.0617 * f64::from(n))));
    let under = |plan: &str| results(Setup::new(&model).device(Device::Cpu).plan(plan.parse().unwrap()), &xs);
    assert_eq!(under("switch/union"), under("kernels/pools"));
    assert!(model.plans(Device::Cpu).iter().all(|plan| plan.steps_per_pass() == 1));
}

#[test]
fn no_exp_or_division_is_left_in_the_step() {
    let ir = |math| model("f64").emit(Stage::Ir, None, math, "sm_90").unwrap();
    let (tabled, exact) = (ir(Math::Standard), ir(Math::Exact));
    assert_eq!(tabled.matches("= interpolate").count(), 3, "{tabled}");
    assert!(["= div", "exp", "= ln"].iter().all(|op| !tabled.contains(op)), "{tabled}");
    assert!(exact.contains("= div") && !exact.contains("interpolate"));
}

#[test]
fn a_range_that_is_not_constant_or_has_too_many_rows_is_refused() {
    for (call, cause) in [
        ("-8.0..p.width, 0.01", "must be constants"),
        ("-8.0..8.0, 1e-6", "would have 16000000"),
        ("8.0..-8.0, 0.01", "would have -1600"),
        ("8.0..-8.0, -0.01", "a spacing above 0"),
    ] {
        let source = SOURCE.replace("REAL", "f64").replace("-8.0..8.0, 0.01", call);
        let error = Model::parse("table.rs", &source).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("table.rs:7"), "{error}");
    }
}

#[test]
fn a_one_shot_call_reads_the_bits_of_a_run() {
    let (setup, mut xs) = (Setup::new(&model("f64")).device(Device::Cpu), [-9.0, 0.123, 1.2341, 7.77]);
    let (expected, mut call) = (results(setup.clone(), &xs), setup.one_shot().unwrap());
    for (width, expected) in [2.0, 0.5].into_iter().zip(expected.chunks(3)) {
        call.set("width", Array::new(&[], &[width]).unwrap()).unwrap();
        let (mut kinds, [mut smooth, mut jump, mut guarded]) = ([0; 4], [[0.0f64; 4]; 3]);
        let fields = call.call(&mut kinds).field("x", &mut xs).field("Only.smooth", &mut smooth);
        fields.field("Only.jump", &mut jump).field("Only.guarded", &mut guarded).run().unwrap();
        assert_eq!(expected, [smooth, jump, guarded]);
    }
}
