"""Models, simulations and their files, held to the command's."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import manykind
from manykind import Fault, InputError, Model, ModelError, Simulation

SOURCE = """use manykind::prelude::*;
pub enum Cell { Idle, Counter { count: u32, last: [f64; 2] } }
pub struct Shared { pub heat: f32 }
#[derive(Default)]
pub struct Params { pub rate: f32, pub rain: Option<f32>, pub drift: (f32, u8), pub table: Vec<u16> }
pub fn tick(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {
    me.heat += p.rate + p.rain.unwrap_or(0.0);
    if let Cell::Counter { count, last } = cell {
        assert!(*count < 50, "counted to {count}");
        *count += 1;
        *last = [last[1], at.random(0) as f64];
    }
}
"""
MODEL = Model(SOURCE, name="ticks.rs")
LABELS = np.array([[0, 1, 1], [0, 0, 1]])


def start(labels=LABELS, **options):
    return Simulation(MODEL, labels, **{"device": "reference", **options})


def test_a_model_describes_itself_and_survives_pickling():
    model = pickle.loads(pickle.dumps(MODEL))
    assert (model.source, model.kinds, model.shape, model.steps) == (SOURCE, ("Idle", "Counter"), None, None)
    assert list(model.fields) == ["kind", "heat", "Counter.count", "Counter.last"]
    assert model.fields["Counter.last"] == manykind.Field(dtype=np.float64, axes=(2,), kind=1, variants=None)
    assert model.fields["kind"].variants == model.kinds
    assert (type(model.parameters["rate"]), model.parameters["table"].shape) == (np.float32, (0,))


def test_a_model_error_is_the_commands_diagnostic(command):
    Path("bad.rs").write_text(SOURCE.replace("*count += 1;", "*count += 1.0;"))
    with pytest.raises(ModelError) as caught:
        Model.load(Path("bad.rs"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.line == 10 and "--> bad.rs:10:" in str(error) and "^^^" in str(error)
    assert command("check", "bad.rs", status=1).stderr == f"error: {error}\n"
    with pytest.raises(FileNotFoundError):
        Model.load("missing.rs")


def test_a_model_keeps_the_files_of_its_modules():
    Path("two.rs").write_text(SOURCE.replace("*count += 1;", "*count += rules::gain(*count);") + "mod rules;")
    Path("rules.rs").write_text("pub fn gain(count: u32) -> u32 {\n assert!(count < 3); 1.5 }")
    with pytest.raises(ModelError) as refused:
        Model.load("two.rs")
    assert (refused.value.file, refused.value.line) == ("rules.rs", 2)

    Path("rules.rs").write_text(Path("rules.rs").read_text().replace("1.5", "1"))
    pickled = pickle.dumps(Model.load("two.rs"))
    Path("rules.rs").unlink()
    with pytest.raises(Fault, match="count < 3") as stopped:
        Simulation(pickle.loads(pickled), LABELS, device="reference").step(9)
    assert (stopped.value.file, stopped.value.line) == ("rules.rs", 2)


def test_a_tissue_keeps_its_time_when_dt_changes(checkout):
    leak = checkout / "crates/manykind-cli/tests/leak.cellml"
    model = Model.from_cellml(
        leak, voltage="V", method="euler", substeps=1, expose="g", measure="activations"
    )
    params = {"g": 0, "dt": 0.05, "stimulus2": "{strength: 100, start: 1}", "fibres": np.ones((1, 2, 2))}
    simulation = Simulation(model, shape=(1, 2), params=params | {"threshold": 0}, device="reference")
    simulation.write("v", [[-50, -50]])
    assert simulation.run(until=0.5, probe="v@0,0", every=5)["time"].tolist() == [0, 0.25, 0.5]
    simulation.set("dt", 0.02)
    simulation.run(until=2)
    assert (simulation.time, simulation.steps_done) == (2, 85)
    assert simulation.read("activations")[0, 0, :2] == pytest.approx([1.5, -1])
    with pytest.raises(TypeError, match="needs `steps` or `until`"):
        simulation.run()


def test_cellml_gives_the_commands_model(command, checkout):
    shutil.copy(checkout / "crates/manykind-cli/tests/leak.cellml", ".")
    flags = (
        "--dims 3 --precision f32 --method euler --voltage V --expose g --initial V=-0.07 --substeps leak:3"
    )
    command("import", "leak.cellml", "--out", "tissue.rs", *flags.split())
    options = {"voltage": "V", "expose": ["g"], "initial": {"V": -0.07}, "substeps": {"leak": 3}}
    model = Model.from_cellml("leak.cellml", dims=3, precision="f32", method="euler", **options)
    assert model.source == Path("tissue.rs").read_text()
    with pytest.raises(InputError, match="missing.cellml"):
        Model.from_cellml(["leak.cellml", Path("missing.cellml")], voltage="V")


def test_new_writes_each_bundled_model_but_never_over_a_file(command, checkout):
    names = [line.split()[0] for line in command("new", "--list").stdout.splitlines()]
    assert names == sorted(path.stem for path in checkout.glob("models/*.*"))
    command("new")
    assert Path("sheet.rs").read_text() == Model.bundled("sheet").source
    assert Model.load("sheet.rs").kinds == ("Scar", "Muscle", "Fibroblast")
    assert "`sheet.rs` exists" in command("new", "fdtd", "--out", "sheet.rs", status=1).stderr
    assert Path("sheet.rs").read_text() == Model.bundled("sheet").source
    assert "the names are beeler_reuter, bioheat, cavity" in command("new", "heat", status=1).stderr
    command("new", "--wrong", status=2)
    assert "manykind import beeler_reuter.cellml" in command("new", "beeler_reuter").stderr
    assert Model.from_cellml("beeler_reuter.cellml").source == Model.bundled("beeler_reuter").source


@pytest.mark.parametrize("device", ["reference", "cpu", "cuda"])
def test_fields_and_parameters_are_read_and_written_by_name(device, need_gpu):
    if device == "cuda":
        need_gpu()
    simulation = start(device=device, params={"rate": 0.5}, fields={"Counter.count": [10, 20, 30]})
    simulation.step(3)
    assert (simulation.steps_done, simulation.shape, simulation.device) == (3, (2, 3), device)
    assert (simulation.plan is None) == (device == "reference")
    np.testing.assert_array_equal(simulation.read("kind"), LABELS.astype(np.uint8), strict=True)
    np.testing.assert_array_equal(simulation.read("Counter.count"), np.uint32([13, 23, 33]), strict=True)
    assert simulation.read("Counter.last").shape == (3, 2)

    heat = simulation.read("heat")
    heat[0] = 100
    simulation.write("heat", heat)
    simulation.write("Counter.count", np.arange(6).reshape(2, 3))
    simulation.set("rate", 2)
    simulation.step()
    assert simulation.read("heat").tolist() == [[102] * 3, [3.5] * 3]
    assert simulation.read("Counter.count").tolist() == [2, 3, 6]
    assert simulation.parameter("rate") == 2


def test_a_name_or_text_means_what_it_does_after_set():
    simulation = start(params={"rain.Some.0": 0.25, "drift": "(1.5, 7)", "table": range(3)})
    names = ["rain", "rain.Some.0", "drift.0", "drift.1"]
    assert [simulation.parameter(name) for name in names] == [1, 0.25, 1.5, 7]
    assert simulation.parameter("table").tolist() == [0, 1, 2]
    simulation.set("rain", None)
    for name, wrong in [("rain.Some.0", [1, 2]), ("rain", "Some(wet)")]:
        with pytest.raises(InputError, match="rain.Some.0"):
            simulation.set(name, wrong)
    assert simulation.parameter("rain") == 0


def test_arrays_are_converted_without_loss():
    simulation, whole = start(np.asfortranarray(LABELS.astype(">f8"))), np.arange(12).reshape(2, 6)
    np.testing.assert_array_equal(simulation.read("kind"), LABELS)
    for values in [whole[:, ::-2], (whole[:, :3] / 4).astype(np.float16), [[np.nan, np.inf, 0.5]] * 2]:
        simulation.write("heat", values)
        np.testing.assert_array_equal(simulation.read("heat"), values)
    simulation.set("rate", 0.1)
    assert simulation.parameter("rate") == np.float32(0.1)


@pytest.mark.parametrize(
    "name, values, message",
    [
        (
            "heat",
            np.full((2, 3), 0.1),
            "`heat` has the dtype float32, which cannot hold these values of float64",
        ),
        ("heat", np.full((2, 3), 2**24 + 1), "cannot hold these values of int64"),
        ("heat", np.zeros((2, 3), complex), "`heat` takes .* but was given the dtype complex128"),
        ("heat", np.ma.masked_equal(LABELS, 1), "cannot use `heat`: it has masked values"),
        ("heat", np.zeros((3, 2)), r"`heat` takes the shape \[2, 3\], but was given \[3, 2\]"),
        ("Counter.count", [1, -1, 1], r"`Counter.count`: the value -1 at \[1\] does not fit `u32`"),
        ("Counter.count", [1, 2, 0.5], "the value 0.5"),
        ("count", [1, 2, 3], "did you mean `Counter.count`"),
        ("kind", LABELS, "kinds come from the map"),
    ],
)
def test_what_would_be_lost_is_refused_by_name(name, values, message):
    with pytest.raises(InputError, match=message):
        start().write(name, values)
    with pytest.raises(InputError, match=message):
        start(fields={name: values})


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"labels": LABELS - 1}, InputError, r"`labels`.*the value -1 at \[0, 0\]"),
        ({"labels": LABELS[0]}, InputError, "has 1 dimensions, but the model has 2"),
        ({"labels": LABELS + 1}, Fault, "in `init`, at element 1"),
        ({"labels": "missing.png"}, FileNotFoundError, "missing.png"),
        ({"labels": None}, InputError, "the grid has no shape"),
        ({"seed": -1}, InputError, "`seed` takes a whole number"),
        ({"device": "gpu"}, InputError, "no device is named `gpu`"),
        ({"device": "cpu", "plan": "virtual/objects"}, InputError, "no vtables"),
        ({"params": {"rat": 1}}, InputError, "did you mean `rate`"),
        ({"parameters": {}}, TypeError, "there is no option `parameters`"),
    ],
)
def test_a_wrong_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        start(**options)


def test_a_fault_has_its_place_and_ends_the_run():
    simulation = start(fields={"Counter.count": [0, 45, 45]})
    with pytest.raises(Fault, match="counted to 50") as caught:
        simulation.step(100)
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.line, fault.step, fault.phase, fault.element) == (9, 5, "tick", 2)
    assert "--> ticks.rs:9:" in str(fault) and simulation.steps_done == 5
    with pytest.raises(Fault):
        simulation.save("lost.npz")
    assert not list(Path().iterdir())


def test_files_are_the_commands_to_the_byte(command):
    Path("ticks.rs").write_text(SOURCE)
    np.save("labels.npy", LABELS)
    run = [
        "run",
        "ticks.rs",
        "--device",
        "reference",
        "--map",
        "labels.npy",
        "--seed",
        "7",
        "--set",
        "rate=0.1",
    ]
    command(*run, "--steps", "9", "--out", "theirs.npz", "--fields", "Counter", "--checkpoint", "whole.npz")

    simulation = start("labels.npy", seed=7, params={"rate": 0.1})
    simulation.step(4)
    simulation.save("half.npz")
    resumed = Simulation.resume(MODEL, Path("half.npz"), device="reference")
    resumed.step(5)
    resumed.save("ours.npz", fields="Counter")
    assert Path("ours.npz").read_bytes() == Path("theirs.npz").read_bytes()
    Simulation.resume(MODEL, "whole.npz", device="reference").save("again.npz")
    assert Path("again.npz").read_bytes() == Path("whole.npz").read_bytes()

    with pytest.raises(InputError, match="saved by a different model"):
        Simulation.resume(Model.bundled("sheet"), "half.npz")
    with pytest.raises(InputError, match="name it `ticks.npz`"):
        resumed.save("ticks.txt")
    with pytest.raises(FileNotFoundError, match="no folder"):
        resumed.save("missing/ours.npz")


def test_a_file_of_format_1_opens_whole(checkout):
    folder = checkout / "crates/manykind-cli/tests/watching"
    simulation = Simulation.resume(
        Model.load(folder / "embers.rs"), folder / "format-1.npz", device="reference"
    )
    saved = np.load(folder / "format-1.npz")
    assert simulation.steps_done == saved["@step"] > 0
    for name in simulation.model.fields:
        np.testing.assert_array_equal(simulation.read(name), saved[name], strict=True)
    np.testing.assert_array_equal(simulation.parameter("winds"), saved["@param.winds"], strict=True)
