//! Layouts, schedules and the cost model, with no device.

mod halos;

use std::sync::Arc;

use manykind_ir::{Program, Rounding};
use manykind_plan::{
    Config, Dispatch, Hardware, KindStats, Layout, Limits, Plan, Problem, Schedule, Target, estimate, rank,
    shortlist,
};

const ELEMENTS: usize = 1 << 22;

fn problem(source: &str, target: Target) -> Problem {
    let model = Arc::new(manykind_front::compile(source).unwrap());
    let program = Arc::new(Program::new(&model, Rounding { fuse: true, ..Rounding::default() }));
    Problem {
        model,
        program,
        target,
        limits: Limits::NONE,
        is_one_shot: false,
        largest: ELEMENTS,
        exchange_steps: None,
    }
}

/// Eleven kinds, each with `steps` divisions.
fn eleven(steps: usize, target: Target) -> Problem {
    let variants: String = (0..11).map(|kind| format!("K{kind}([f32; 4]), ")).collect();
    let arm = |kind| {
        format!(
            "C::K{kind}(v) => {{ {} }}",
            format!("*v = [v[1], v[2], v[3], {kind}.5 / v[0]];").repeat(steps)
        )
    };
    let arms: String = (0..11).map(arm).collect();
    problem(&format!("pub enum C {{ {variants} }} pub fn step(c: &mut C) {{ match c {{ {arms} }} }}"), target)
}

#[test]
fn no_two_slots_of_any_two_elements_share_a_byte_and_every_packet_is_aligned() {
    let source = "use manykind::prelude::*;
        pub enum C { A, B(u8, f64, [f32; 5], bool), C { a: u16, b: [i64; 3], c: u32 }, D(f32), E }
        pub struct S { pub seen: [u16; 3], pub own: f64, pub small: i8, pub three: [f32; 3] }
        pub fn step(c: &mut C, s: &mut S, at: &Site<C, S, 1>) {
            s.seen = at.near([1]).seen;
            if let C::B(_, x, y, _) = c { y[1] += *x as f32 + s.three[2]; }
        }";
    let map: Vec<u8> = (0..77).map(|element| element * 3 % 7 % 5).collect();
    let stats = KindStats::of(&map, 5);
    for (target, is_one_shot) in
        [(Target::Cuda, false), (Target::Cuda, true), (Target::Cpu, false), (Target::Cpu, true)]
    {
        let problem = Problem { is_one_shot, ..problem(source, target) };
        for plan in problem.legal_plans() {
            let (storage, mut ranks) = (Config::new(&problem, plan).storage, [0; 5]);
            let mut taken: Vec<_> =
                storage.regions.iter().map(|region| vec![false; stats.evaluate(&region.size())]).collect();
            for (element, kind) in map.iter().map(|&kind| usize::from(kind)).enumerate() {
                for slot in problem.model.slots_of(kind) {
                    let address = storage.address(kind, slot);
                    let region = &storage.regions[address.packet.region];
                    let start = region.locate(
                        address,
                        stats.evaluate(&region.elements()),
                        region.pool.map_or(element, |_| ranks[kind]),
                    );
                    assert_eq!((start - address.within) % address.packet.size, 0, "{plan}");
                    for byte in
                        &mut taken[address.packet.region][start..][..problem.model.slot_type(slot).size()]
                    {
                        assert!(!std::mem::replace(byte, true), "{plan}");
                    }
                }
                ranks[kind] += 1;
            }
        }
    }
}

#[test]
fn kinds_that_a_fixed_map_lacks_get_no_code() {
    let problem = eleven(1, Target::Cuda);
    for plan in problem.legal_plans() {
        let jobs =
            Schedule::new(&Config::new(&problem, plan), &KindStats::of(&[2, 7, 7], 11)).step.remove(0).jobs;
        assert_eq!(jobs.into_iter().flat_map(|job| job.kinds).collect::<Vec<_>>(), [2, 7], "{plan}");
    }
}

#[test]
fn the_cost_model_sees_divergence() {
    let runs =
        KindStats::of(&(0..ELEMENTS).map(|element| (element / 8192 % 11) as u8).collect::<Vec<_>>(), 11);
    let mixed = KindStats::scattered(vec![ELEMENTS / 11; 11]);
    for target in [Target::Cuda, Target::Cpu] {
        let (problem, hardware) = (eleven(32, target), Hardware::typical(target));
        let in_grid_order = Plan::new(
            if target == Target::Cpu { Dispatch::Select } else { Dispatch::Switch },
            Layout::Columns,
        );
        let loss = |stats| {
            estimate(&Config::new(&problem, in_grid_order), stats, hardware)
                / rank(&problem, stats, hardware)[0].1
        };
        assert!(loss(&mixed) > 4.0 && loss(&runs) < 2.0, "{} and {}", loss(&mixed), loss(&runs));
        assert_eq!(rank(&problem, &mixed, hardware)[0].0.plan.layout, Layout::Pools);
    }
}

fn best_plan(problem: &Problem) -> String {
    let kinds = problem.model.kinds.len();
    let stats = KindStats::scattered(vec![ELEMENTS / kinds; kinds]);
    rank(problem, &stats, Hardware::typical(Target::Cuda))[0].0.plan.to_string()
}

#[test]
fn kinds_of_very_different_sizes_do_not_share_one_kernels_registers() {
    let sized = |sizes: [usize; 3]| {
        let arm = |kind| format!("C::K{kind}(v) => for x in v {{ *x = (*x / {kind}.7).exp(); }},");
        let variants = [0, 1, 2].map(|kind| format!("K{kind}([f64; {}]),", sizes[kind])).concat();
        let arms = [0, 1, 2].map(arm).concat();
        let source = format!("pub enum C {{ {variants} }} pub fn step(c: &mut C) {{ match c {{ {arms} }} }}");
        best_plan(&problem(&source, Target::Cuda))
    };
    assert_eq!([sized([20, 20, 20]), sized([6, 14, 40])], ["ranges/pools", "kernels/pools"]);
}

#[test]
fn a_union_is_not_chosen_for_fields_that_are_only_written() {
    let source = "use manykind::prelude::*;
        pub enum C { Only }
        pub struct S { pub f: [f32; 4], pub u: f32, pub v: f32 }
        pub fn step(_: &C, s: &mut S, at: &Site<C, S, 1>) { s.f = at.near([1]).f; (s.u, s.v) = (s.f[0], s.f[1]); }";
    let (problem, stats) = (problem(source, Target::Cuda), KindStats::scattered(vec![ELEMENTS]));
    let seconds = |plan: &str| {
        estimate(&Config::new(&problem, plan.parse().unwrap()), &stats, Hardware::typical(Target::Cuda))
    };
    assert!(seconds("switch/columns") < seconds("switch/union"));
}

#[test]
fn a_union_is_not_chosen_for_one_kind_that_is_too_wide_to_stage() {
    for width in [19, 31] {
        let source = format!(
            "pub enum C {{ Only([f64; {width}]) }}
            pub struct S {{ pub v: f64 }}
            pub fn step(c: &mut C, s: &mut S) {{ let C::Only(v) = c; for x in v {{ *x = (*x / s.v).exp(); }} }}"
        );
        let (problem, stats) = (problem(&source, Target::Cuda), KindStats::scattered(vec![ELEMENTS]));
        let seconds = |plan: &str| {
            estimate(&Config::new(&problem, plan.parse().unwrap()), &stats, Hardware::typical(Target::Cuda))
        };
        assert!(seconds("switch/union") > 1.5 * seconds("switch/packets"), "{width}");
    }
}

#[test]
fn a_cpu_times_select_on_a_patchy_stencil_although_the_cost_model_doubts_it() {
    let problem = problem(include_str!("../../../models/tissue.rs"), Target::Cpu);
    let map: Vec<u8> = (0..1 << 20).map(|element| (element / 5 % 11) as u8).collect();
    let candidates = shortlist(rank(&problem, &KindStats::of(&map, 11), Hardware::cpu(2, 8)));
    assert!(candidates.iter().any(|(config, _)| config.plan.dispatch == Dispatch::Select));
}

#[test]
fn each_method_is_in_its_own_row_of_the_table() {
    assert!(Plan::all().all(|plan| plan.method().dispatch == plan.dispatch));
}

#[test]
fn an_indirect_method_is_timed_only_if_it_is_predicted_to_beat_a_direct_branch() {
    let (problem, stats) = (eleven(1, Target::Cuda), KindStats::only(3, 11, ELEMENTS));
    let mut ranked = rank(&problem, &stats, Hardware::typical(Target::Cuda));
    let is_indirect = |(config, _): &(Config, f64)| config.method().is_indirect();
    assert!(!shortlist(ranked.clone()).iter().any(is_indirect));
    ranked.retain(|candidate| is_indirect(candidate) || candidate.0.plan.dispatch == Dispatch::Tiles);
    assert!(shortlist(ranked).iter().any(is_indirect));
}
