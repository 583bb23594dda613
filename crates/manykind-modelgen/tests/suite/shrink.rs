use manykind_modelgen::{Case, generate, shrink};

use crate::rustc;

fn first_case_with(construct: &str) -> Case {
    (0..).map(generate).find(|case| case.source.contains(construct) && case.labels.len() > 30).unwrap()
}

#[test]
fn only_what_fails_is_left() {
    let case = first_case_with(".saturating_add(");
    let small = shrink(&case, |case| case.source.contains(".saturating_add("));
    assert!(small.source.contains(".saturating_add("));
    assert!(small.source.len() * 8 < case.source.len(), "{}", small.source);
    assert_eq!((small.steps, small.labels.len(), small.shape.len()), (1, 1, case.shape.len()));
}

#[test]
fn a_model_shrinks_through_models_that_rustc_accepts() {
    let source = "pub enum Cell { Idle, Busy { count: u32, spare: f32 } }
fn twice(x: u32) -> u32 { x * 2 }
pub fn step(cell: &mut Cell) {
    if let Cell::Busy { count, spare } = cell {
        *spare += 1.0;
        let next = twice(*count) + 7;
        *count = (next ^ 5).swap_bytes();
    }
}
";
    let case = Case { source: source.to_owned(), shape: vec![1], labels: vec![1], steps: 1, seed: 0 };
    let small = shrink(&case, |case| {
        case.source.contains("swap_bytes") && rustc::errors(&[&case.source])[0].is_empty()
    });
    for gone in ["twice", "spare", "Idle", "^"] {
        assert!(!small.source.contains(gone), "{}", small.source);
    }
}

#[test]
fn cropping_keeps_each_label_in_its_place() {
    let case =
        Case { source: String::new(), shape: vec![4, 5], labels: (0..20).collect(), steps: 4, seed: 0 };
    let small = shrink(&case, |case| case.labels.contains(&7) && case.steps >= 2);
    assert_eq!((small.shape, small.labels, small.steps), (vec![2, 3], vec![0, 1, 2, 5, 6, 7], 2));
}

#[test]
fn a_loop_keeps_what_ends_it() {
    let source = "fn f(mut n: u8) -> u8 { let mut sum = 0; while n != 0 { n -= 1; sum += 2; } sum }";
    let case = Case { source: source.to_owned(), shape: vec![1], labels: vec![0], steps: 1, seed: 0 };
    let small = shrink(&case, |case| case.source.contains("while"));
    assert!(
        small.source.contains("while n != 0 { n -= 1;") && !small.source.contains("+= 2"),
        "{}",
        small.source
    );
}

#[test]
fn trials_are_bounded_and_a_stubborn_case_comes_back_whole() {
    let case = first_case_with("fn phase2");
    let mut trials = 0;
    let same = shrink(&case, |_| {
        trials += 1;
        false
    });
    assert_eq!(same, case);
    assert!((1..=400).contains(&trials), "{trials}");
}
