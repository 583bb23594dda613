//! The check that `bench` makes of one plan against another.

use std::sync::Arc;

use manykind_ir::{Array, FieldId, Inputs, Program, Rounding};
use manykind_plan::{Config, Limits, Problem, Target};
use manykind_runtime::{Cpu, Start, State};

#[test]
fn a_digest_is_the_same_in_every_layout_and_sees_one_value_or_one_swap() {
    // The second length is that of an array which stays in memory.
    [1, 40].into_iter().for_each(check);
}

fn check(len: usize) {
    let step = "pub fn step(c: &mut C) { if let C::A(x) = c { x[0] += 1.0 } }";
    let model =
        Arc::new(manykind_front::compile(&format!("pub enum C {{ A([f32; {len}]), B }} {step}")).unwrap());
    let program = Arc::new(Program::new(&model, Rounding { own_routines: true, ..Rounding::default() }));
    let inputs = Inputs::defaults(&model, vec![4]);
    let problem = Problem {
        model,
        program,
        target: Target::Cpu,
        limits: Limits::NONE,
        is_one_shot: false,
        largest: 4,
        exchange_steps: None,
    };
    let start = Start::new(Arc::new(Cpu::open(None).unwrap()), problem, inputs, Some(&[0, 1, 0, 0])).unwrap();
    let digest = |plan: &str, values: [f32; 3]| {
        let code = start.compile(Config::new(&start.problem, plan.parse().unwrap())).unwrap();
        let mut engine = start.engine(code).unwrap();
        let values = values.map(|last| [vec![1.0; len - 1], vec![last]].concat()).concat();
        engine.write_field(FieldId::new(1), &Array::new(&[3 * len], &values).unwrap()).unwrap();
        start.digest(&mut engine).unwrap()
    };
    let expected = digest("switch/columns", [0.0, 2.0, f32::NAN]);
    for plan in ["switch/union", "kernels/pools"] {
        assert_eq!(digest(plan, [0.0, 2.0, -f32::NAN]), expected);
        assert_ne!(digest(plan, [-0.0, 2.0, f32::NAN]), expected);
        assert_ne!(digest(plan, [2.0, 0.0, f32::NAN]), expected);
    }
}
