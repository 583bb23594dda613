//! Diffusion by a tensor, and by region and kind.

use manykind::{Array, Device, Setup};

use crate::files::*;

fn loaded(setup: Setup, name: &str, shape: &[usize], values: &[f64]) -> Setup {
    setup.load(name, Array::new(shape, values).unwrap()).unwrap()
}

fn noise(count: usize, seed: usize) -> Vec<f64> {
    (0..count).map(|n| (((n + seed) * (n + seed)) as f64).sin()).collect()
}

/// Its covariance grows by twice the tensor in each ms, whatever the step.
#[test]
fn a_spot_spreads_by_the_whole_tensor() {
    let (fibre, spacing) = ([2.0 / 7.0, -3.0 / 7.0, 6.0 / 7.0], [1.0, 2.0, 0.5]);
    let settings = "dt=0.01 fibres=[2,-3,6] along=3 across=1 map_spacing=[0.001,0.002,0.0005]";
    let mut spot = [0.0; 125];
    spot[62] = 1.0;
    let v = field(&run(loaded(set_up(&passive(3), settings).shape(&[5; 3]), "v", &[5; 3], &spot), 1), "v");
    let place = |index: usize, axis: usize| ((index / [25, 5, 1][axis] % 5) as f64 - 2.0) * spacing[axis];
    for (a, b) in [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)] {
        let covariance = v.iter().enumerate().map(|(index, v)| v * place(index, a) * place(index, b)).sum();
        assert_close(&[covariance], &[0.02 * (2.0 * fibre[a] * fibre[b] + f64::from(a == b))]);
    }
}

#[test]
fn nothing_crosses_fibres_that_lie_on_a_diagonal() {
    let setup = set_up(&passive(2), "dt=0.1 dx=1 fibres=[1,-1] along=2 across=0").shape(&[5, 5]);
    let (mut spot, mut after) = ([0.0; 25], [0.0; 25]);
    (spot[12], after[12], after[8], after[16]) = (1.0, 0.8, 0.1, 0.1);
    assert_close(&field(&run(loaded(setup, "v", &[5, 5], &spot), 1), "v"), &after);
}

#[test]
fn fibres_along_an_axis_are_the_same_as_a_coefficient_for_each() {
    let after = |settings| {
        let map = Array::new(&[3, 4], &[0u8, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1]).unwrap();
        let setup = set_up(&passive(2), settings).map(&map).unwrap();
        field(&run(loaded(setup, "v", &[3, 4], &noise(12, 0)), 5), "v")
    };
    assert_close(&after("fibres=[0,-5] along=3 across=0.5"), &after("diffusion=[0.5,3]"));
}

#[test]
fn tangled_fibres_among_holes_keep_the_charge_and_stay_stable_at_the_longest_step() {
    let (shape, still) = ([4, 5, 6], cell("", &["V' = 0"]));
    let mut options = euler();
    options.dimensions = 3;
    let tissue = import_files(&[("a.cellml", &still), ("b.cellml", &still)], 2, &options).unwrap();
    let labels = Vec::from_iter(noise(120, 1).iter().map(|&own| u8::from(own > 0.0) + u8::from(own > 0.95)));
    let in_tissue = |values: Vec<f64>, width: usize| {
        let own = |(place, value)| if labels[place / width] == 2 { f64::NAN } else { value };
        Vec::from_iter(values.into_iter().enumerate().map(own))
    };
    let settings = "dx=1 dt=0.1111 along=1 across=0 coupling=[1,0.25] relative_capacitance=[1,0.5]";
    let setup = set_up(&tissue, settings).map(&Array::new(&shape, &labels).unwrap()).unwrap();
    let setup = loaded(setup, "fibres", &[4, 5, 6, 3], &in_tissue(noise(360, 2), 3));
    let conductivity = noise(120, 3).iter().map(|own| (own + 1.0).min(1.5)).collect();
    let setup = loaded(
        loaded(setup, "conductivity", &shape, &in_tissue(conductivity, 1)),
        "v",
        &shape,
        &noise(120, 4),
    );

    let mut simulation = run(setup, 0);
    let mut next = |steps| {
        simulation.step(steps).unwrap();
        let weighted = field(&simulation, "v")
            .into_iter()
            .zip(&labels)
            .map(|(v, &label)| (v, [1.0, 0.5, 0.0][usize::from(label)]));
        weighted.fold([0.0; 2], |[charge, energy], (v, capacitance)| {
            [charge + capacitance * v, energy + capacitance * v * v]
        })
    };
    let history = [0, 1, 1, 8, 10].map(&mut next);
    assert_close(&history.map(|own| own[0]), &[history[0][0]; 5]);
    assert!(history.is_sorted_by(|a, b| a[1] > b[1]) && history[4][1] < 0.5 * history[0][1], "{history:?}");
}

#[test]
fn a_face_conducts_as_its_two_halves_in_series() {
    let still = cell("", &["V' = 0"]);
    let tissue = import_files(&[("a.cellml", &still), ("b.cellml", &still)], 2, &euler()).unwrap();
    let settings =
        "dx=1 dt=0.01 diffusion=[1] coupling=[1,0.5] relative_capacitance=[1,0.25] conductivity=[3,2,0]";
    let setup = set_up(&tissue, settings).map(&Array::new(&[3], &[0u8, 1, 0]).unwrap()).unwrap();
    let setup = loaded(setup, "v", &[3], &[1.0, 0.0, 7.0]);
    for device in [Device::Reference, Device::Cpu] {
        assert_close(&field(&run(setup.clone().device(device), 1), "v"), &[1.0 - 0.015, 0.06, 7.0]);
    }
}

#[test]
fn settings_that_would_be_lost_or_unstable_are_refused() {
    let tissue = passive(2);
    for (settings, cause) in [
        ("along=0.2", "along and across need fibres"),
        ("fibres=[0,1] diffusion=[1,1]", "diffusion does not apply to fibres"),
        ("fibres=[[0,1],[1,0]]", "fibres needs a row for each element"),
        ("fibres=[NaN,1]", "this cell's fibre is not finite"),
        ("fibres=[0,1] across=-1", "diffusion cannot be negative"),
        ("fibres=[0,1] along=1 dt=0.02", "unless dt is at most 1.00e-2 ms"),
        ("conductivity=[1,1,20,1] dt=0.02", "unless dt is at most 5.00e-3 ms"),
        ("conductivity=[1,1,-2,1]", "conductivity must be 0 or more, not -2"),
        ("conductivity=[1,2]", "conductivity needs a value for each element"),
        ("relative_capacitance=[0]", "relative_capacitance must be above 0"),
    ] {
        let refusal = set_up(&tissue, settings).shape(&[2, 2]).start().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn uniform_tissue_is_compiled_without_the_tensor_and_gains_it_only_by_resuming() {
    let tissue = passive(2);
    let code =
        |settings| set_up(&tissue, settings).device(Device::Cpu).emit(manykind::Stage::Ir, "sm_90").unwrap();
    let reads_fibres = |code: String| code.split_once("fn step").unwrap().1.contains("table fibres");
    assert_eq!([reads_fibres(code("")), reads_fibres(code("fibres=[1,1]"))], [false, true]);

    let mut simulation = run(loaded(set_up(&tissue, "").shape(&[1, 2]), "v", &[1, 2], &[0.0, 1.0]), 0);
    simulation.set("conductivity", Array::new(&[], &[2.0]).unwrap()).unwrap();
    let refusal = simulation.step(1).unwrap_err().to_string();
    assert!(refusal.contains("would alter `compiled.is_uniform`"), "{refusal}");
    let setup = Setup::new(simulation.model()).resume(simulation.checkpoint().unwrap()).unwrap();
    assert_close(&field(&run(setup.set_text("conductivity", "2").unwrap(), 1), "v"), &[0.005, 0.995]);
}
