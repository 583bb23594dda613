//! What a slab needs of its neighbours. Results would be right with more, so only these tests see a halo that is too deep.

use manykind_ir::Footprint;
use manykind_plan::{Problem, Target};

/// The rows above and below, the fields that are exchanged, and those that the first phase gathers.
fn needs(phases: &[&str], steps: u64) -> (usize, usize, String, String) {
    let head = "use manykind::prelude::*; pub enum Cell { Only(f32) } pub struct S { a: f32, b: f32 }
        #[derive(Default)] pub struct P { radius: i32 } const WAYS: [[i32; 2]; 3] = [[-2, 1], [0, 0], [1, -1]];";
    let phase = |(number, body)| {
        format!(
            "pub fn phase{number}(Cell::Only(own): &mut Cell, me: &mut S, at: &Site<Cell, S, 2>, p: &P) {{ {body} }}"
        )
    };
    let source = head.to_owned() + &String::from_iter(phases.iter().enumerate().map(phase));
    let Problem { model, program, .. } = super::problem(&source, Target::Cpu);
    let footprint = Footprint::new(&model, &program, 1000);
    let halo = footprint.halo(&model, &program, steps);
    let [exchanged, gathered] = [halo.fields, footprint.gathered(&program, 0)].map(|fields| {
        Vec::from_iter(fields.into_iter().map(|own| model.field(own).leaf.name.as_str())).join(" ")
    });
    (halo.depth.up, halo.depth.down, exchanged, gathered)
}

#[test]
fn a_halo_is_as_deep_as_the_offsets_along_the_first_axis_can_reach() {
    for (body, up, down) in [
        ("me.a = at.near([1, p.radius]).a", 0, 1),
        ("me.a = at.near([if me.b > 0.0 { -3 } else { 2 }, 0]).a", 3, 2),
        ("me.a = at.near(WAYS[me.b as usize]).a", 2, 1),
        ("me.a = at.near([(me.b as i32).clamp(-4, 5), 0]).a", 4, 5),
        ("for y in -40..=30 { for x in -40..40 { me.a += at.near([y, x]).a.sin() } }", 40, 30),
        ("me.a = at.near([0, 1]).a + f32::from(at.inside([-6, 0]))", 6, 0),
    ] {
        assert_eq!(needs(&[body], 1), (up, down, "a".into(), "".into()), "{body}");
    }
}

#[test]
fn only_the_fields_that_a_halo_uses_are_exchanged() {
    let [diffuse, react] = ["me.a += at.near([-1, 0]).a + at.near([1, 0]).a", "*own += me.a; me.a *= *own"];
    assert_eq!(needs(&[diffuse, react], 1), (1, 1, "a".into(), "".into()));
    assert_eq!(needs(&[react, diffuse], 1), (1, 1, "a Only.0".into(), "".into()));
    assert_eq!(
        needs(&["me.a += at.near([1, 0]).b", "me.b += at.near([-1, 0]).a"], 8),
        (8, 8, "a b".into(), "".into())
    );
}

#[test]
fn a_field_that_may_be_read_anywhere_is_gathered() {
    for body in [
        "me.a = at.element(7).b",
        "me.a = at.near([p.radius, 0]).b",
        "for y in 0..p.radius { me.a += at.near([y, 0]).b }",
    ] {
        assert_eq!(needs(&[body], 1), (0, 0, "".into(), "b".into()), "{body}");
    }
}
