"""What the rows of the headline benchmark share: the options, the log, and ways to run manykind."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import cells
from nvcc import Nvcc

if TYPE_CHECKING:
    from rivals import Rival

MODELS = Path(__file__).parent.parent / "models"
# No one command may hold up the other rows for longer.
PATIENCE_SECONDS = 300
# A trial's grids are this many times smaller along each axis.
TRIAL_SCALE = 16
# What `manykind run` says before its first step, and after its last.
DEVICE, STEPPING = r"^device: \w+ \((.*)\)", r"^ran .* in ([\d.]+\w+):"

Arguments = tuple[str | Path, ...]


@dataclass
class Work:
    """A row's jobs. Rivals compile and `warm_up` runs side by side; then `timed` runs, one job at a time."""

    rivals: list["Rival"] = field(default_factory=list)
    warm_up: list[Callable[[], object]] = field(default_factory=list)
    timed: list[Callable[[], object]] = field(default_factory=list)


class Session:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.data: Path = options.data
        self.nvcc = Nvcc(options.prepared, options.arch)
        self.cache = Path(os.environ.get("MANYKIND_CACHE", scratch / "cache"))
        self.gpu = "cpu" if options.trial else "cuda"
        self.run_id, self.began = uuid.uuid4().hex[:8], time.time()
        self.failures = 0

    def say(self, text: str) -> None:
        print(f"{time.time() - self.began:5.0f} s  {text}", file=sys.stderr, flush=True)

    def log(self, case: str, **record: Any) -> None:  # noqa: ANN401
        with self.options.log.open("a") as file:
            file.write(json.dumps({"run": self.run_id, "case": case, **record}) + "\n")

    def note(self, case: str, figures: dict[str, Any]) -> None:
        self.log(case, figures=figures)
        shown = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        self.say(f"{case}: {', '.join(shown)}")

    def check(self, case: str, who: str, difference: float, tolerance: float) -> None:
        self.log(case, checks={who: {"difference": difference, "tolerance": tolerance}})
        if not difference <= tolerance:
            self.say(f"{case}: the result of {who} is WRONG, by {difference:.3g}")

    def attempt(self, job: Callable[[], object]) -> None:
        """A job that fails loses only its own figures."""
        try:
            job()
        except Exception:  # noqa: BLE001
            self.failures += 1
            self.say(f"FAILED\n{traceback.format_exc(limit=-3)}")

    def in_turn(self, jobs: list[Callable[[], object]]) -> None:
        for job in jobs:
            self.attempt(job)

    def shrunk(self, length: int) -> int:
        return length // TRIAL_SCALE if self.options.trial else length

    def cells(self) -> list[cells.Cell]:
        exported = self.options.prepared / "cells.json"
        if not exported.exists():
            # Only a host that has nothing prepared needs Myokit.
            from export import export

            cells.save(exported, [export(file) for file in self.cellml_files()])
        return cells.load(exported)

    def cellml_files(self) -> list[Path]:
        files = sorted(self.data.glob("cellml/*.cellml"))
        if not files:
            raise FileNotFoundError(f"there are no .cellml files in {self.data / 'cellml'}")
        return files

    def file(self, name: str, contents: Callable[[], str | NDArray[Any]]) -> Path:
        """Writes a model or an array into the scratch folder, unless another row has."""
        path = self.scratch / name
        if not path.exists():
            made = contents()
            if isinstance(made, str):
                path.write_text(made)
            else:
                np.save(path, made)
        return path

    def manykind(self, *arguments: str | Path) -> str:
        command = [self.options.manykind, *arguments]
        environment = os.environ | {"MANYKIND_CACHE": str(self.cache)}
        done = subprocess.run(
            command, check=False, capture_output=True, text=True, env=environment, timeout=PATIENCE_SECONDS
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return done.stdout

    @contextmanager
    def watch(self, *arguments: str | Path, cache: Path | None = None) -> Iterator[Callable[[str], str]]:
        """Starts `manykind run`, and gives a function that waits for a message and returns its first group."""
        command = [self.options.manykind, "run", *arguments]
        environment = os.environ | {"MANYKIND_CACHE": str(cache or self.cache)}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:

            def wait_for(pattern: str) -> str:
                said = ""
                for line in process.stderr or []:
                    if found := re.search(pattern, line):
                        return found[1]
                    said += line
                raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{said}")

            deadline = threading.Timer(PATIENCE_SECONDS, process.kill)
            deadline.start()
            try:
                yield wait_for
            finally:
                process.communicate()
                deadline.cancel()

    def forget_choices(self) -> None:
        """Moves to a scratch cache with the compiled code alone."""
        fresh = Path(tempfile.mkdtemp(dir=self.scratch))
        for entry in self.cache.glob("*"):
            if entry.is_file() and entry.read_bytes().startswith(b"\x7fELF"):
                shutil.copy(entry, fresh)
        self.cache = fresh

    def result(self, *arguments: str | Path) -> dict[str, NDArray[Any]]:
        """The fields that `manykind run` leaves."""
        out = self.scratch / f"{uuid.uuid4().hex}.npz"
        self.manykind("run", *arguments, f"--out={out}")
        with np.load(out) as saved:
            fields = {name: saved[name] for name in saved.files if not name.startswith("@")}
        out.unlink()
        return fields

    def time(self, case: str, arguments: Arguments, name: str = "manykind") -> None:
        """Logs the figures of `auto`.

        `arguments` force one plan beside it, whose results a row checks: `bench` holds the two to the same bits.
        """
        figures = json.loads(self.manykind("bench", *arguments, "--json"))
        self.log(case, bench=figures)
        auto = figures["auto"]
        own = {name: auto["median"], f"{name} plan": auto["plan"], f"{name} memory": auto["memory"]}
        self.note(case, {**own, f"{name} floor": figures["floor"], "device": figures["description"]})


def largest_difference(got: dict[str, NDArray[Any]], expected: dict[str, NDArray[Any]]) -> float:
    """Over all fields, each as a share of its largest value."""
    pairs = ((got[name].astype(float), values.astype(float)) for name, values in expected.items())
    shares = [np.abs(a - b).max() / (np.abs(b).max() or 1) for a, b in pairs if b.size]
    return float(np.max(shares))
