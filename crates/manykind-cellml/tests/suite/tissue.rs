//! Diffusion, the box stimulus and activation times.

use manykind::Array;
use manykind_cellml::Precision;

use crate::files::*;

#[test]
fn each_axis_has_its_coefficient() {
    let mut voltages = [0.0; 27];
    voltages[13] = 1.0;
    let setup = set_up(&passive(3), "dt=0.01 dx=0.5 diffusion=[1,2,3]").shape(&[3, 3, 3]);
    let v = field(&run(setup.load("v", Array::new(&[3, 3, 3], &voltages).unwrap()).unwrap(), 1), "v");
    assert_close(
        &[v[4], v[10], v[12], v[13], v[14], v[16], v[22]],
        &[0.04, 0.08, 0.12, 0.52, 0.12, 0.08, 0.04],
    );
}

#[test]
fn each_axis_has_the_map_s_spacing_unless_dx_is_set() {
    let mut voltages = [0.0; 9];
    voltages[4] = 1.0;
    let after = |dx| {
        let settings = format!("dt=0.01 diffusion=[1,2] map_spacing=[0.0005,0.002] {dx}");
        let setup = set_up(&passive(2), &settings).shape(&[3, 3]);
        let v = field(&run(setup.load("v", Array::new(&[3, 3], &voltages).unwrap()).unwrap(), 1), "v");
        [v[1], v[3], v[4]]
    };
    assert_close(&after(""), &[0.04, 0.005, 0.91]);
    assert_close(&after("dx=1"), &[0.01, 0.02, 0.94]);
}

#[test]
fn dt_shortens_as_diffusion_needs_unless_it_is_set() {
    let start = |settings: &str| set_up(&passive(2), settings).shape(&[2, 2]).start();
    let dt_and_dx = |settings: &str| {
        let simulation = start(settings).unwrap();
        ["dt", "dx"].map(|name| simulation.parameter(name).unwrap().to_vec::<f64>().unwrap()[0])
    };
    assert_eq!(dt_and_dx(""), [0.001, 0.2]);
    assert_eq!(dt_and_dx("dx=0.021"), [0.001, 0.021]);
    let fine = "map_spacing=[1e-5,3e-5]";
    assert_close(&dt_and_dx(fine), &[0.001 / 3.0, 0.0]);
    let refusal = start(&format!("{fine} dt=0.001")).err().unwrap().to_string();
    assert!(refusal.contains("diffusion is unstable unless dt is at most 4.50e-4 ms"), "{refusal}");
}

#[test]
fn the_label_of_empty_space_is_public() {
    assert!(passive(1).source.contains("\npub const BACKGROUND: u32 = 1;\n"));
}

#[test]
fn nothing_flows_through_an_edge_or_into_empty_space() {
    let setup = set_up(&passive(1), "dt=0.1").map(&Array::new(&[5], &[0u8, 0, 1, 0, 0]).unwrap()).unwrap();
    let setup = setup.load("v", Array::new(&[5], &[-80.0, -60.0, 0.0, 10.0, 20.0]).unwrap()).unwrap();
    assert_close(&field(&run(setup, 100), "v"), &[-70.0, -70.0, 0.0, 15.0, 15.0]);
}

#[test]
fn the_box_is_stimulated_in_pulses_and_its_crossing_is_timed() {
    let settings = "dt=0.1 diffusion=[0,0] stimulus.from=[1,0] stimulus.to=[2,2] stimulus.start=0.3 \
                    stimulus.duration=0.2 stimulus.period=1 threshold=-55";
    let after = |strength| run(set_up(&passive(2), &format!("{settings} {strength}")).shape(&[2, 3]), 30);
    assert_eq!(field(&after(""), "v"), [-80.0; 6]);
    let simulation = after("stimulus.strength=100");
    assert_close(&field(&simulation, "v"), &[-80.0, -80.0, -80.0, -20.0, -20.0, -80.0]);
    assert_close(&field(&simulation, "activation_time"), &[-1.0, -1.0, -1.0, 1.35, 1.35, -1.0]);
}

#[test]
fn a_file_s_own_pulse_lasts_a_whole_number_of_steps_even_in_f32() {
    let pulse = "I = [piecewise [piece 10 (leq 100 (rem t 150) 100.3)] [otherwise 0]]";
    let mut options = euler();
    options.precision = Precision::F32;
    let tissue = import_one(&cell("I#membrane_stimulus_current", &["V' = I", pulse]), &options).unwrap();
    assert_eq!(field(&run_cell(&tissue, "dt=0.1 own_stimulus=true", 3000), "v"), [-74.0]);
}

#[test]
fn a_label_past_the_last_and_an_unstable_step_stop_the_run() {
    let refusal = |settings, labels: [u8; 2]| {
        let setup = set_up(&passive(1), settings).map(&Array::new(&[2], &labels).unwrap()).unwrap();
        setup.start().err().unwrap().to_string()
    };
    assert!(
        refusal("", [0, 2]).contains("the map has the label 2, but the last label is 1, for empty space")
    );
    assert!(refusal("dt=0.3", [0, 0]).contains("diffusion is unstable unless dt is at most 2.00e-1 ms"));
}

#[test]
fn a_stimulus_that_touches_no_cell_is_refused() {
    let start = |settings: &str| {
        let map = Array::new(&[2, 3], &[1u8, 1, 0, 1, 1, 1]).unwrap();
        set_up(&passive(2), settings).map(&map).unwrap().start().map(drop).map_err(|error| error.to_string())
    };
    let refusal = |settings| start(&format!("stimulus.strength=50 {settings}")).unwrap_err();
    assert!(refusal("stimulus.from=[0,3]").contains("from 3 up to 10 on axis 1, where the grid has 3"));
    assert!(refusal("stimulus.to=[0,3]").contains("from 0 up to 0 on axis 0"));
    assert!(refusal("stimulus.to=[2,2]").contains("its box lies in empty space"));
    assert!(refusal("stimulus.from=[1,0]").contains("its box lies in empty space"));
    assert!(refusal("stimulus.duration=0").contains("stimulus 1 is on, but its duration is not above 0"));
    assert_eq!([start("stimulus.from=[0,3]"), start("stimulus.strength=50")], [Ok(()), Ok(())]);
}
