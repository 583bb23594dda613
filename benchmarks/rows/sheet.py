"""The sheet of eleven cell models on the GPU, against hand-written CUDA."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cells
import sheet_cuda
from rivals import Rival
from session import Arguments, Session, Work

MATHS = ("standard", "fast")
CHECKED_STEPS = 30
# In mV. Those steps move a cell by a few mV.
TOLERANCES = {"f32": 1e-3, "f64": 1e-6}
PLAN = "--plan=kernels/pools"
IMPORTED = "sheet imported"


def case_name(map_name: str, real: str, math: str) -> str:
    return f"sheet {map_name} {real} {math}"


def baseline_math(real: str, math: str) -> str:
    return math if (real, math) in sheet_cuda.BUILDS else "standard"


def maths_beside(real: str, built: str) -> list[str]:
    """The modes of manykind that are compared with this build of the baseline."""
    return [math for math in MATHS if baseline_math(real, math) == built]


def by_hand(session: Session, map_name: str, real: str, math: str) -> Path:
    """Where the baseline leaves its voltage after the checked steps."""
    return session.scratch / f"by-hand-{map_name}-{real}-{baseline_math(real, math)}.npy"


def model(session: Session, real: str) -> Path:
    return session.file(f"sheet-{real}.rs", lambda: cells.as_model(session.cells(), real))


def imported_model(session: Session) -> Path:
    path = session.scratch / "imported.rs"
    if not path.exists():
        session.manykind("import", *session.cellml_files(), f"--out={path}")
    return path


def label_map(session: Session, name: str, side: int) -> str:
    draw = partial(cells.label_map, name, side, len(session.cells()), session.data)
    return f"--map={session.file(f'{name}-{side}.npy', draw)}"


def start(session: Session, side: int) -> str:
    return f"--load=v={session.file(f'start-{side}.npy', lambda: cells.start_voltage(side))}"


def voltage_after(session: Session, steps: int, *arguments: str | Path) -> NDArray[Any]:
    """Nothing guards the models' 0/0 points, so `cells.difference` judges how many NaNs are too many."""
    return session.result(*arguments, "--allow-nan", f"--steps={steps}", "--fields=v")["v"]


def needed_bytes(session: Session, map_name: str, real: str, side: int) -> int:
    """Each cell's states, and its voltage twice."""
    floats = np.array([len(cell.initial) + 2 for cell in session.cells()])
    labels = cells.label_map(map_name, side, len(floats), session.data)
    return int(floats[labels].sum()) * np.dtype(cells.DTYPES[real]).itemsize


class Case:
    def __init__(self, session: Session, map_name: str, real: str, math: str) -> None:
        self.session, self.map_name, self.real, self.math = session, map_name, real, math
        self.name, self.side = case_name(map_name, real, math), session.shrunk(sheet_cuda.SIDE)
        inputs = model(session, real), label_map(session, map_name, self.side), start(session, self.side)
        self.arguments: Arguments = (*inputs, f"--math={math}", f"--device={session.gpu}", PLAN)

    def run(self) -> None:
        self.voltage = voltage_after(self.session, CHECKED_STEPS, *self.arguments)

    def warm_up(self) -> None:
        self.run()
        self.session.manykind("bench", *self.arguments)

    def check(self) -> None:
        expected = np.load(by_hand(self.session, self.map_name, self.real, self.math))
        difference = cells.difference(self.voltage, expected)
        self.session.check(self.name, "manykind", difference, TOLERANCES[self.real])

    def time(self) -> None:
        self.session.time(self.name, self.arguments)
        needed = needed_bytes(self.session, self.map_name, self.real, self.side)
        self.session.note(self.name, {"needed memory": needed})


def sheet(session: Session) -> Work:
    work = Work()
    if not session.options.trial:
        work.rivals = [Rival(session, "cuda_sheet", real, math) for real, math in sheet_cuda.BUILDS]
    for real, math in product(cells.DTYPES, MATHS):
        cases = [Case(session, name, real, math) for name in cells.MAPS]
        # One after another, so that the later maps find their kernels in the cache.
        work.warm_up.append(partial(session.in_turn, [cases[0].warm_up, *(case.run for case in cases[1:])]))
        for case in cases:
            work.timed += [case.check, case.time] if work.rivals else [case.time]
    return work


def imported(session: Session) -> Work:
    labels = label_map(session, "dogrib", session.shrunk(sheet_cuda.SIDE))

    def arguments() -> Arguments:
        return imported_model(session), labels, f"--device={session.gpu}", PLAN

    return Work(
        warm_up=[lambda: session.manykind("bench", *arguments())],
        timed=[lambda: session.time(IMPORTED, arguments())],
    )
