"""The command and the package under `mpiexec`, against one process."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import MPI_SETTINGS

MODELS = Path(__file__).parents[2] / "models"
COMMAND = [sys.executable, "-m", "manykind"]
EMBERS = """use manykind::prelude::*;
pub const EDGES: [Edge; 2] = [Edge::Wrap, Edge::Clamp];
pub enum Cell { Wood { damp: f32 }, Fire { age: u8, flames: [f64; 2] }, Ash }
pub struct Shared { pub heat: f32 }
pub struct Params { pub spread: f32, pub most: f32 }
impl Default for Params { fn default() -> Self { Self { spread: 0.12, most: 1e30 } } }
#[derive(Default)]
pub struct Totals { pub burnt: Sum<f64> }
pub fn init(at: &Place<2>, p: &Params) -> Cell {
    assert!(at.label() < 9, "no such label");
    assert!(p.spread * (at.label() as f32) < 50.0, "spreads too fast");
    if at.label() == 7 { Cell::Fire { age: 0, flames: [1.0; 2] } } else { Cell::Wood { damp: at.uniform() } }
}
pub fn conduct(_: &Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {
    me.heat = 0.25 * me.heat + p.spread * (at.near([0, -1]).heat + at.near([-1, 0]).heat + at.near([2, 1]).heat);
    assert!(!(me.heat > p.most && me.heat.is_finite()), "too hot: {}", me.heat);
}
pub fn burn(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, t: &Totals) {
    match cell {
        Cell::Wood { damp } if at.uniform::<f32>() * *damp < me.heat => *cell = Cell::Fire { age: 0, flames: [1.0; 2] },
        Cell::Fire { age: 6, .. } => *cell = Cell::Ash,
        Cell::Fire { age, flames } => {
            *age += 1;
            flames[1] = flames[1] * 0.1 + at.pos()[0] as f64;
            me.heat += 1.0;
            t.burnt.add(flames[1]);
        }
        _ => {}
    }
}
"""
RUN = "run embers.rs --device cpu --plan switch/columns"
SHAPE = (70, 9)


class Folder:
    def __init__(self, path, launcher):
        self.path, self.launcher = path, launcher
        self.environment = {**os.environ, **MPI_SETTINGS}
        (path / "embers.rs").write_text(EMBERS)
        self.labels = np.random.default_rng(1).choice([0, 1, 7], SHAPE, p=[0.5, 0.48, 0.02])
        np.save(path / "map.npy", self.labels)

    def start(self, processes, words, program=COMMAND):
        launcher = [self.launcher, "-n", str(processes)] if processes > 1 else []
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*launcher, *program, *words.split()], cwd=self.path, env=self.environment, **pipes
        )

    def run(self, processes, words, fails=False, program=COMMAND):
        process = self.start(processes, words, program)
        printed, said = process.communicate(timeout=300)
        assert (process.returncode != 0) == fails, said
        return printed, said

    def error(self, processes, words):
        """Without what the launcher adds."""
        said = self.run(processes, words, fails=True)[1]
        assert said.count("error: ") == 1, said
        return said[said.index("error: ") :].split("\n-----")[0].strip()

    def bytes(self, name):
        return (self.path / name).read_bytes()


@pytest.fixture
def folder(tmp_path):
    """`MANYKIND_MPIEXEC` names another launcher."""
    launcher = shutil.which(os.environ.get("MANYKIND_MPIEXEC", "mpiexec"))
    return Folder(tmp_path, launcher) if launcher else pytest.skip("needs `mpiexec`")


def test_every_file_is_that_of_one_process_and_one_process_speaks(folder):
    np.savez_compressed(folder.path / "damp.npz", damp=np.linspace(0.5, 1, 630).reshape(SHAPE))
    # Its tails are too small for `f32`, and they are all that some processes see.
    np.save(folder.path / "heat.npy", np.exp(-0.1 * np.arange(70.0) ** 2)[:, None] * np.ones(SHAPE))
    flags = (
        f"{RUN} --map map.npy --labels 0=0,1=1,7=7 --steps 30 --load heat=heat.npy --load Wood.damp=damp.npz "
        "--probe heat@0,0 --probe Fire.age@35,4 --watch heat,kind,burnt --out X.npz --image X.png "
        "--snapshots X.vti --snapshot-every 15 --movie X.gif --frames 3 --show heat"
    )
    alone, shared = (folder.run(count, flags.replace("X", name)) for count, name in [(1, "a"), (3, "b")])
    assert shared[0] == alone[0] and len(alone[0].splitlines()) == 32
    for ending in [".npz", ".png", ".gif", "-000000015.vti"]:
        assert folder.bytes(f"b{ending}") == folder.bytes(f"a{ending}"), ending
    assert re.findall(r"^(device|ran)", shared[1], re.MULTILINE) == ["device", "ran"]
    assert "on 3 processes" in shared[1].splitlines()[-1]


def test_a_run_resumes_on_any_number_of_processes(folder):
    folder.run(1, f"{RUN} --map map.npy --steps 10 --out a.npz")
    folder.run(1, f"{RUN} --resume a.npz --set spread=0.2 --steps 30 --out a.npz")
    folder.run(2, f"{RUN} --map map.npy --steps 10 --out b.npz")
    folder.run(3, f"{RUN} --resume b.npz --map map.npy --set spread=0.2 --steps 30 --out b.npz")
    assert folder.bytes("b.npz") == folder.bytes("a.npz")
    assert "spreads too fast" in folder.error(2, f"{RUN} --resume b.npz --set spread=8 --steps 31")

    saved = bytearray(folder.bytes("b.npz"))
    saved[saved.index(np.load(folder.path / "b.npz")["heat"][-1].tobytes())] ^= 1
    (folder.path / "b.npz").write_bytes(saved)
    assert "`heat` is damaged" in folder.error(2, f"{RUN} --resume b.npz --steps 31")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--map map.npy --set most=1.4", "too hot"),
        ("--map map.npy --set spread=7 --set most=inf", "blew up"),
        ("--map map.npy --set spread=7 --set most=inf --check-finite", "became inf"),
        ("--map bad.npy", "no such label"),
        ("--map map.npy --until-steady heat=0 --steady-every 2 --set spread=0.25", "steady"),
        ("--map map.npy --out missing/out.npz", "no folder"),
    ],
)
def test_the_error_is_that_of_one_process(folder, flags, words):
    folder.labels[[50, 69], 3] = 12
    np.save(folder.path / "bad.npy", folder.labels)
    alone, shared = (folder.error(count, f"{RUN} --steps 60 {flags}") for count in [1, 3])
    assert words in alone and shared.startswith(alone)


def test_a_steady_state_and_a_solver_end_at_the_same_step(folder):
    for name, flags in [
        ("embers.rs", "--map map.npy --until-steady heat=1e-6"),
        (MODELS / "cg.rs", "--shape 21x16"),
    ]:
        for count in [1, 2]:
            folder.run(count, f"run {name} --device cpu --steps 5000 {flags} --out {count}.npz")
        assert (
            folder.bytes("2.npz") == folder.bytes("1.npz") and np.load(folder.path / "1.npz")["@step"] < 5000
        )


def test_slabs_follow_the_cost_of_their_kinds(folder):
    (folder.path / "uneven.rs").write_text(
        """pub enum Cell { Costly(f64), Cheap(f32) }
        pub fn step(cell: &mut Cell) {
            match cell {
                Cell::Costly(x) => for _ in 0..20 { *x = (1.0 - *x).exp().sin() },
                Cell::Cheap(x) => *x += 1.0,
            }
        }"""
    )
    np.save(folder.path / "halves.npy", np.repeat([0, 1], 50_000).reshape(100, -1))
    said = folder.run(2, "run uneven.rs --device cpu --map halves.npy --steps 1")[1]
    assert re.search(r"slabs of 2[5-9] to 7[1-5] rows", said), said


FAR = """use manykind::prelude::*;
pub enum Cell { Even, Odd }
pub struct Shared { pub far: u8 }
pub struct Params { pub stride: usize, pub checked: usize }
impl Default for Params { fn default() -> Self { Self { stride: 0, checked: 0 } } }
pub fn init(at: &Place<2>, p: &Params) -> (Cell, Shared) {
    assert!(at.label_at(p.checked) != 7, "a seven");
    let far = at.label_at(at.index() * p.stride % (at.shape()[0] * at.shape()[1]) as usize) as u8;
    (if far % 2 == 0 { Cell::Even } else { Cell::Odd }, Shared { far })
}
pub fn step(_: &Cell, me: &mut Shared, p: &Params) { me.far += p.checked as u8; }
"""


def test_init_reads_the_labels_of_other_processes(folder):
    (folder.path / "far.rs").write_text(FAR)
    run, flat = "run far.rs --device cpu --plan switch/columns", folder.labels.ravel()
    checked, seven = np.flatnonzero(flat != 7)[-1], np.flatnonzero(flat == 7)[-1]
    folder.run(3, f"{run} --map map.npy --set stride=101 --set checked={checked} --steps 0 --out a.npz")
    assert (
        np.load(folder.path / "a.npz")["far"].ravel() == flat[np.arange(flat.size) * 101 % flat.size]
    ).all()
    folder.run(2, f"{run} --resume a.npz --set checked={np.flatnonzero(flat != 7)[300]} --steps 1")
    assert "a seven" in folder.error(2, f"{run} --resume a.npz --set checked={seven} --steps 1")


def test_a_process_holds_only_the_part_of_the_map_that_it_reads(folder):
    np.save(folder.path / "large.npy", np.zeros((4096, 2048), np.uint8))
    measured = """import os, resource, manykind.__main__ as command
status = command.main()
os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
raise SystemExit(status)"""

    def peak(source):
        (folder.path / "far.rs").write_text(source)
        run = "run far.rs --device cpu --plan switch/columns --map large.npy --steps 0"
        return 1024 * max(map(int, folder.run(4, run, program=[sys.executable, "-c", measured])[0].split()))

    # A label takes 4 bytes, so this is half of the map.
    assert peak(FAR) - peak(re.sub(r"label_at\(.*?\)(?= as u8| !=)", "label()", FAR)) < 2 * 4096 * 2048


def test_a_launcher_without_a_usable_mpi_is_refused(folder):
    words = f"{RUN} --map map.npy --steps 1 --out out.npz"
    folder.environment["MANYKIND_MPI"] = "/no/libmpi.so"
    assert "2 processes, but they have no usable MPI" in folder.run(2, words, fails=True)[1]
    assert not (folder.path / "out.npz").exists()
    folder.environment["MANYKIND_MPI"] = "none"
    assert folder.run(2, words)[1].count("ran 1 step") == 2


def processes_in(folder):
    def is_ours(entry):
        try:
            words = (entry / "cmdline").read_text().split("\0")
            return (entry / "cwd").resolve() == folder.path.resolve() and words[:3] == COMMAND
        except OSError:
            return False

    return sorted(int(entry.name) for entry in Path("/proc").glob("[0-9]*") if is_ours(entry))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_one_process_ends_all_and_leaves_a_whole_checkpoint(folder, sent):
    flags = "--map map.npy --steps 999999999 --checkpoint saved.npz --checkpoint-every 50"
    launcher = folder.start(3, f"{RUN} {flags}")
    while not (folder.path / "saved.npz").exists():
        assert launcher.poll() is None, launcher.communicate()
        time.sleep(0.02)
    os.kill(processes_in(folder)[-1], sent)
    said = launcher.communicate(timeout=60)[1]
    assert launcher.returncode != 0 and ("saved; to go on" in said) == (sent == signal.SIGTERM), said
    deadline = time.monotonic() + 10
    while processes_in(folder):
        assert time.monotonic() < deadline
    step = np.load(folder.path / "saved.npz")["@step"]
    folder.run(1, f"{RUN} --map map.npy --steps {step} --out alone.npz")
    assert folder.bytes("saved.npz") == folder.bytes("alone.npz")


def test_a_failed_write_ends_all(folder):
    flags = "--map map.npy --steps 999999999 --snapshots shots/a.npz --snapshot-every 50"
    (folder.path / "shots").mkdir()
    launcher = folder.start(2, f"{RUN} {flags}")
    while not any((folder.path / "shots").glob("a-*")):
        assert launcher.poll() is None, launcher.communicate()
    (folder.path / "shots").rename(folder.path / "moved")
    said = launcher.communicate(timeout=60)[1]
    assert launcher.returncode != 0 and "cannot write" in said and "saved; to go on" in said, said
    assert not processes_in(folder)


SCRIPT = """
import numpy as np, pytest, manykind
from mpi4py import MPI

model, labels = manykind.Model.load("embers.rs"), np.load("map.npy")
# The first two processes share a run, and the third has one to itself.
comm = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank // 2)
options = dict(device="cpu", plan="switch/columns")
pair = [manykind.Simulation(model, labels, comm=own, **options) for own in (comm, None)]
for own in pair:
    own.step(5)
    own.set("spread", 0.2)
    own.write("Wood.damp", own.read("Wood.damp") / 2)
    own.write("heat", np.arange(630, dtype="f").reshape(70, 9) / 900)
records = [own.run(9, probe="heat@40,2", watch="burnt") for own in pair]
np.testing.assert_equal(*records)
for name in ["kind", "heat", "Fire.flames"]:
    np.testing.assert_array_equal(*(own.read(name) for own in pair), strict=True)
assert pair[0].total("burnt") == pair[1].total("burnt") > 0
if comm.size > 1:
    assert "2 processes" in " ".join(pair[0].notes)
    pair[0].save("saved.npz")
    assert manykind.Simulation.resume(model, "saved.npz", comm=comm, **options).steps_done == 14
    with pytest.raises(manykind.InputError, match="differ in the call"):
        pair[0].step(1 + comm.rank)
    with pytest.raises(manykind.InputError, match="differ in their maps"):
        manykind.Simulation(model, labels * comm.rank, comm=comm)
    with pytest.raises((OSError, manykind.InputError), match="missing.npy"):
        manykind.Simulation(model, ["map.npy", "missing.npy"][comm.rank], comm=comm)
pair[0].set("most", 0.5)
with pytest.raises(manykind.Fault, match="too hot"):
    pair[0].step(9)
print("checked", flush=True)
"""


def test_python_takes_a_communicator(folder):
    (folder.path / "script.py").write_text(SCRIPT)
    printed = folder.run(3, "script.py", program=[sys.executable, "-m", "mpi4py"])[0]
    assert printed.count("checked") == 3
