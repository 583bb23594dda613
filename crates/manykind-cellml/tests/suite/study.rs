//! Protocols, cells that differ, pacing and measures.

use manykind::{Array, Device, Setup};
use manykind_cellml::{Options, Tissue};

use crate::files::*;

fn measuring(text: &str, measures: &str) -> Tissue {
    let mut options = euler();
    options.measure = names(measures);
    import_one(text, &options).unwrap()
}

#[test]
fn stimuli_add_up_and_each_has_its_own_cells_times_and_count() {
    let settings = "dt=0.1 diffusion=[0] stimulus.strength=1 stimulus.to=[2] stimulus.duration=0.2 stimulus.period=1 \
                    stimulus.count=2 stimulus2.strength=10 stimulus2.mask=[0,255,0,1] stimulus2.start=3 \
                    stimulus4.strength=-100 stimulus4.from=[2] stimulus4.start=4.9";
    let mut simulation = run(set_up(&passive(1), settings).shape(&[4]), 30);
    assert_close(&field(&simulation, "v"), &[-79.6, -79.6, -80.0, -80.0]);
    simulation.step(20).unwrap();
    assert_close(&field(&simulation, "v"), &[-79.6, -59.6, -90.0, -70.0]);
}

#[test]
fn a_mask_or_a_count_that_cannot_work_is_refused() {
    let (tissue, map) = (passive(1), Array::new(&[3], &[0u8, 1, 0]).unwrap());
    for (setting, cause) in [
        ("mask=[0,1,0]", "stimulus 3 touches no cell: its mask is 0 wherever there is one"),
        ("mask=[1,1]", "the mask of stimulus 3 needs a value for each element"),
        ("count=2", "stimulus 3 has a count, but no period"),
    ] {
        let setup = set_up(&tissue, &format!("stimulus3.strength=1 stimulus3.{setting}"));
        let refusal = setup.map(&map).unwrap().start().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn an_exposed_constant_has_one_value_or_one_for_each_cell() {
    let mut options = euler();
    (options.dimensions, options.expose) = (2, names("g"));
    let tissue =
        import_one(&cell("g=2 twice x=g", &["V' = twice", "twice = (times 2 g)", "x' = 0"]), &options)
            .unwrap();
    let with = |shape: &[usize], values: &[f64]| {
        let setup = set_up(&tissue, "dt=1 diffusion=[0,0]").shape(&[2, 2]);
        setup.load("g", Array::new(shape, values).unwrap()).unwrap()
    };
    let each = run(with(&[2, 2], &[1.0, 2.0, 3.0, 4.0]), 1);
    assert_eq!(
        [field(&each, "v"), field(&each, "A.0.x")],
        [[-78.0, -76.0, -74.0, -72.0], [1.0, 2.0, 3.0, 4.0]]
    );
    assert_eq!(field(&run(with(&[], &[5.0]), 1), "v"), [-70.0; 4]);
    let refusal = with(&[3], &[0.0; 3]).start().unwrap_err().to_string();
    assert!(refusal.contains("g needs a value for each element, or one for all"), "{refusal}");
}

#[test]
fn a_variable_is_measured_from_the_start_in_each_kind_that_has_it() {
    let leaky = cell("i spare x=3", &["V' = i", "i = (divide V -2)", "spare = (times x i)", "x' = 1"]);
    let mut options = euler();
    options.measure = names("cell.i spare x");
    let tissue =
        import_files(&[("a.cellml", &leaky), ("b.cellml", &cell("", &["V' = 0"]))], 2, &options).unwrap();
    assert_eq!(tissue.measures, ["i", "spare", "x"]);
    let setup = set_up(&tissue, "dt=1 diffusion=[0]").map(&Array::new(&[2], &[0u8, 1]).unwrap()).unwrap();
    let after = |steps| ["i", "spare", "x"].map(|name| field(&run(setup.clone(), steps), name));
    assert_eq!(after(0), [[40.0, 0.0], [120.0, 0.0], [3.0, 0.0]]);
    assert_eq!(after(2), [[20.0, 0.0], [80.0, 0.0], [4.0, 0.0]]);
}

/// Every 20 ms it rises from -80 to 20 mV in 1 ms, dips to -10, returns to 10 by 3 ms, and falls to -80 by 12 ms.
fn notched() -> String {
    let slopes = "[piece 100 (lt s 1)] [piece -30 (lt s 2)] [piece 20 (lt s 3)] [piece -10 (lt s 12)]";
    cell("s", &["s = (rem (plus t 0.01) 20)", &format!("V' = [piecewise {slopes} [otherwise 0]]")])
}

#[test]
fn each_beat_has_its_activation_and_its_durations_and_a_notch_is_no_beat() {
    let tissue = measuring(&notched(), "apd90 APD50 activations2");
    assert_eq!(tissue.measures, ["apd50", "apd90", "activations", "beat"]);
    let mut simulation = run_cell(&tissue, "dt=0.25", 36);
    let mut after = |steps| {
        simulation.step(steps).unwrap();
        ["apd50", "apd90", "activations", "beat.count", "beat.start"]
            .map(|name| field(&simulation, name))
            .concat()
    };
    assert_close(&after(0), &[7.0 - 0.8, -1.0, 0.8, -1.0, 1.0, 0.8]);
    assert_close(&after(180), &[7.0 - 0.8, 11.0 - 0.8, 0.8, 20.8, 3.0, 40.8]);
}

#[test]
fn a_stimulus_that_fails_to_fire_leaves_the_duration_as_it_was() {
    let settings = "dt=0.25 stimulus.strength=20 stimulus.start=13 stimulus2.strength=-20 stimulus2.start=15";
    assert_close(&field(&run_cell(&measuring(&notched(), "apd90"), settings, 76), "apd90"), &[10.2]);
}

/// Of two cells 2 mm apart, the first is 8 mV higher, and so gives the second a current.
#[test]
fn the_ecg_adds_up_each_cell_s_current_over_its_distance() {
    let tissue = measuring(&cell("", &["V' = 0"]), "ecg2");
    for settings in ["", "relative_capacitance=[0.5]"] {
        let settings = format!("dx=2 diffusion=[1] electrodes=[[6,0,0],[0,0,1.5]] {settings}");
        let setup = set_up(&tissue, &settings).map(&Array::new(&[3], &[0u8, 0, 1]).unwrap()).unwrap();
        let setup = setup.load("v", Array::new(&[3], &[8.0, 0.0, 0.0]).unwrap()).unwrap();
        let ecg = run(setup, 1).parameter("ecg").unwrap().to_vec::<f64>().unwrap();
        assert_close(
            &ecg,
            &[1.0 / 4.0 - 1.0 / 6.0, 1.0 / 2.5 - 1.0 / 1.5].map(|own| own / std::f64::consts::PI),
        );
    }
}

#[test]
fn a_stimulus_comes_at_its_time_after_resuming_with_another_dt() {
    let mut first = run_cell(&passive(1), "dt=0.5 stimulus.strength=100 stimulus.start=3", 4);
    let resumed = Setup::new(first.model()).resume(first.checkpoint().unwrap()).unwrap();
    let second = run(resumed.device(Device::Reference).set_text("dt", "0.125").unwrap(), 16);
    first.step(4).unwrap();
    for simulation in [first, second] {
        assert_eq!(simulation.time(), Some(4.0));
        assert_close(
            &[field(&simulation, "activation_time"), field(&simulation, "v")].concat(),
            &[3.8, 20.0],
        );
    }
}

#[test]
fn nothing_is_stored_that_is_not_asked_for() {
    let fields = set_up(&passive(1), "").model().fields();
    assert_eq!(Vec::from_iter(fields.iter().map(|field| &*field.name)), ["kind", "v", "activation_time"]);
}

/// `x` decays by a tenth in each ms, and gains 1 in each ms of a pulse that first comes at 7 ms.
fn accumulating() -> String {
    let pulse = "I = [piecewise [piece 1 (leq 7 (rem t 9) 8)] [otherwise 0]]";
    cell("I#membrane_stimulus_current x=0", &["V' = 0", pulse, "x' = (minus I (divide x 10))"])
}

fn pacing(period: f64, beats: Option<u32>) -> Options {
    let mut options = euler();
    (options.pace, options.beats) = (Some(period), beats);
    options
}

#[test]
fn pacing_repeats_the_file_s_pulse_until_the_cell_settles() {
    let one_beat = 10.0 * (1.0 - (-0.1f64).exp()) * (-1.9f64).exp();
    for (beats, limit, note) in [
        (None, one_beat / (1.0 - (-2f64).exp()), "A: it settled in beat 7"),
        (Some(1), one_beat, "A: it has not settled by beat 1"),
    ] {
        let tissue = import_one(&accumulating(), &pacing(20.0, beats)).unwrap();
        let x = field(&run_cell(&tissue, "", 0), "A.0.x")[0];
        assert!((x / limit - 1.0).abs() < 2e-4, "{x} is not {limit}");
        assert!(tissue.notes[0].starts_with(note), "{:?}", tissue.notes);
    }
}

#[test]
fn a_cell_without_a_stimulus_comes_to_rest() {
    let tissue = import_one(&cell("", &["V' = (minus -60 V)"]), &pacing(20.0, None)).unwrap();
    assert_close(&field(&run_cell(&tissue, "", 0), "v"), &[-60.0]);
    assert_eq!(
        tissue.notes,
        ["A: it has no stimulus of its own, and was left alone: it settled in period 3"]
    );
}

#[test]
fn a_measure_or_a_pace_that_means_nothing_is_refused() {
    let measure = |text| {
        let mut options = euler();
        options.measure = names(text);
        options
    };
    let mut unpaced = euler();
    unpaced.beats = Some(3);
    for (options, cause) in [
        (measure("apd"), "`apd` must end in a percentage: a whole number from 1 to 99"),
        (measure("apd100"), "`apd100` must end in a percentage"),
        (measure("activations0"), "must end in a count of beats"),
        (measure("i_Kr"), "--measure: this model has no variable `i_Kr`; did you mean `IKr`?"),
        (measure("unset"), "is used, but has no equation or initial value"),
        (pacing(1.0, None), "--pace: expected a period from 10 to 100000 ms, not 1"),
        (pacing(f64::NAN, None), "not NaN"),
        (unpaced, "--beats needs --pace"),
    ] {
        let refusal = import_one(&cell("IKr=1 unset", &["V' = IKr"]), &options).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
