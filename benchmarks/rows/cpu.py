"""The CPU against the same model files built by rustc, and against Numba and Taichi."""

from functools import partial
from pathlib import Path

import numpy as np

import cells
import rustc
from rivals import Rival
from rows import grids, sheet
from session import MODELS, Session, Work, largest_difference

SIDE = 1024
CHECKED_STEPS = 10
# Enough that rustc's first touch of its second buffer does not count against it.
STENCIL_STEPS = 40
PEERS = ("Numba", "Taichi")
STENCILS = {"fdtd": (4096, 4096), "cavity": (2048, 2048), "bioheat": (256, 256, 256)}
ON_CPU = "--device=cpu", "--plan=kernels/pools"


def sheet_case(real: str) -> str:
    return f"cpu sheet {real}"


def voltage_of(session: Session, peer: str, real: str) -> Path:
    return session.scratch / f"voltage-{peer}-{real}.npy"


def sheet_by_rustc(session: Session, real: str, model: Path, labels: str) -> None:
    ours = sheet.voltage_after(session, CHECKED_STEPS, model, labels, *ON_CPU)
    seconds, fields = rustc.time(model, labels, CHECKED_STEPS, {"v": ours})
    session.check(sheet_case(real), "manykind", cells.difference(ours, fields["v"]), sheet.TOLERANCES[real])
    session.note(sheet_case(real), {"rustc": seconds})


def check_peers(session: Session, real: str, model: Path, labels: str) -> None:
    start = sheet.start(session, session.shrunk(SIDE))
    ours = sheet.voltage_after(session, CHECKED_STEPS, model, labels, start, *ON_CPU)
    for peer in PEERS:
        if voltage_of(session, peer, real).exists():
            difference = cells.difference(np.load(voltage_of(session, peer, real)), ours)
            session.check(sheet_case(real), peer, difference, sheet.TOLERANCES[real])


def cpu_sheet(session: Session) -> Work:
    work = Work()
    for real in cells.DTYPES:
        problem = sheet.model(session, real), sheet.label_map(session, "dogrib", session.shrunk(SIDE))
        work.rivals += [Rival(session, "cpu_peers", peer, real) for peer in PEERS]
        work.warm_up.append(partial(session.manykind, "bench", *problem, *ON_CPU))
        work.timed += [partial(job, session, real, *problem) for job in (check_peers, sheet_by_rustc)]
        work.timed.append(partial(session.time, sheet_case(real), (*problem, *ON_CPU)))
    return work


def stencil_by_rustc(session: Session, case: str, model: Path, shape: str) -> None:
    ours = session.result(model, shape, *ON_CPU, f"--steps={STENCIL_STEPS}")
    seconds, fields = rustc.time(model, shape, STENCIL_STEPS, ours)
    session.check(case, "manykind", largest_difference(ours, fields), grids.TOLERANCE)
    session.note(case, {"rustc": seconds})


def cpu_stencils(session: Session) -> Work:
    work = Work()
    for name, shape in STENCILS.items():
        case = f"cpu stencil {name}"
        problem = MODELS / f"{name}.rs", grids.shape_flag(tuple(map(session.shrunk, shape)))
        work.timed.append(partial(stencil_by_rustc, session, case, *problem))
        work.timed.append(partial(session.time, case, (*problem, *ON_CPU)))
    return work
