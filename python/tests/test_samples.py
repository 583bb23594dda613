"""Runs every code sample in the README and the docs, as a reader would: page by page, in one folder for each.

A sample is skipped, with the reason, only by a row of `NEEDS`.
"""

import functools
import importlib.util
import os
import re
import shutil
import struct
import subprocess
import sys
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from conftest import MPI_SETTINGS, why_no_gpu

import manykind

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
DATA = Path(os.environ.get("MANYKIND_DATA", CHECKOUT / "../shared/data")).resolve()
# These are output, or a command's grammar.
NOT_CODE = {"text", "json"}
LONGEST_AXIS = 4096


def gpu():
    return why_no_gpu() and "needs a GPU"


def data():
    return not (DATA / "cellml").is_dir() and "needs other people's data, in MANYKIND_DATA"


def minutes():
    return os.environ.get("MANYKIND_SLOW_SAMPLES") != "1" and "takes minutes; MANYKIND_SLOW_SAMPLES=1 runs it"


def module(name):
    return lambda: not importlib.util.find_spec(name) and f"needs {name}"


def program(name):
    return lambda: not shutil.which(name) and f"needs {name}"


# What a sample needs, by a pattern in its text. Each check gives the reason to skip it, or else something false.
NEEDS = [
    (r"xtask test|\.ci/run", [lambda: "starts these very tests"]),
    (
        r"pip install|cargo install|check-install",
        [lambda: "installs; `cargo xtask check-install` checks that"],
    ),
    (r"(?<!beeler_reuter)\.cellml|--data data|\.py data|dogrib_fuels|colin27", [data]),
    (r'device[= ]"?cuda|cuda::|\bnvcc\b', [gpu]),
    (r"benchmarks/(dispatch|maps|one_shot|tables|totals|whole_runs)\.py", [gpu]),
    (r"^mpirun |^mpiexec |processes\.py", [program("mpiexec")]),
    (r"#SBATCH", [lambda: "is a job for a cluster"]),
    (r"\bnvcc\b|--twins", [program("nvcc")]),
    (r"headline\.py gpu", [gpu, program("nvcc"), *map(module, ["matplotlib", "torch", "jax", "drjit"])]),
    (r"headline\.py cpu", [program("cargo"), module("numba"), module("taichi")]),
    (r"^#include|^cmake ", [gpu, program("nvcc")]),
    (r"^cmake ", [program("cmake")]),
    (r"stage/", [lambda: not (CHECKOUT / "stage").is_dir() and "needs `cargo xtask stage`"]),
    (r"import torch|one_shot\.py", [module("torch")]),
    (r"import jax", [module("jax")]),
    (r"headline\.py", [module("myokit")]),
    # Builds; benchmarks; every plan on millions of elements; and thousands of steps of published cell models.
    (
        r"^cargo |stage/|benchmarks/|manykind bench models/|(?<!beeler_reuter)\.cellml[^$]*--steps \d{4}",
        [minutes],
    ),
    (r"wedge", [data, minutes]),
    (r"spiral", [minutes]),
]


def write_png(path, grey):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = struct.pack(">IIBBBBB", *grey.shape[::-1], 8, 0, 0, 0, 0)
    rows = zlib.compress(np.pad(grey.astype(np.uint8), [(0, 0), (1, 0)]).tobytes())
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def write_tiff(path, grey):
    """Its pages of 8 bits come first, and then a directory for each."""
    pages, height, width = grey.shape
    content = b"II*\0" + struct.pack("<I", 8 + grey.size) + grey.astype(np.uint8).tobytes()
    for page in range(pages):
        size = height * width
        tags = {256: width, 257: height, 258: 8, 262: 1, 273: 8 + page * size, 278: height, 279: size}
        content += struct.pack("<H", len(tags))
        content += b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        content += struct.pack("<I", len(content) + 4 if page + 1 < pages else 0)
    path.write_bytes(content)


def labels(*shape):
    return np.random.default_rng(0).random(shape) < 0.2


def saved(values):
    return lambda path: np.save(path, values)


def link(pattern, folder=DATA):
    return lambda path: path.symlink_to(next(folder.glob(pattern)))


# The reader's own files, by their name, or by page and name. Each is made when a sample first mentions it.
# Any other model that a command names is the last one that its page has shown.
INPUTS = {
    "labels.npy": saved(labels(32, 48)),
    "labels.png": lambda path: write_png(path, labels(16, 24)),
    "electrode.tif": lambda path: write_tiff(path, labels(8, 8, 8)),
    "watching.md model.rs": link("models/sheet.rs", CHECKOUT),
    "starts.npy": saved(np.arange(1001)),
    "to.npy": saved(np.arange(1000) // 2),
    "trust.npy": saved(np.full(1000, 0.5)),
    "models": link("models", CHECKOUT),
    "cellml": link("cellml"),
    "mpi.md data": lambda path: path.symlink_to(DATA),
    "performance.md data": lambda path: path.symlink_to(DATA),
    "atrium.cellml": link("cellml/*courtemanche*.cellml"),
    "node.cellml": link("cellml/*zhang_SAN*.cellml"),
    "ten_tusscher_model_2006_epi.cellml": link("cellml/*ten_tusscher*.cellml"),
    **{name: link(f"maps/{name}") for name in ["dogrib_fuels.npy", "colin27.npz", "nmc_electrode.npz"]},
    **{name: link(name, CHECKOUT) for name in ["benchmarks", "stage", "examples", "include", "tests"]},
    "docs": lambda path: shutil.copytree(CHECKOUT / "docs", path),
}


@dataclass(frozen=True)
class Sample:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(CHECKOUT)}:{self.line}"

    def why_skipped(self):
        if self.page.name == "library.md" and self.language != "sh":
            return "uses the Rust library, so it is cargo's to test"
        if self.language == "cpp" and "int main" not in self.text:
            return "is only a part of a program"
        rows = [checks for pattern, checks in NEEDS if re.search(pattern, self.text, re.MULTILINE)]
        return next(filter(None, (check() for checks in rows for check in checks)), None)


def samples_of(page):
    text = page.read_text()
    for block in re.finditer(r"^( *)```(.*)\n((?s:.*?))^\1```$", text, re.MULTILINE):
        indent, language, body = block.groups()
        if language not in NOT_CODE:
            line = text.count("\n", 0, block.start()) + 1
            yield Sample(page, line, language, re.sub(f"^{indent}", "", body, flags=re.MULTILINE))


SAMPLES = [sample for page in PAGES for sample in samples_of(page)]


@dataclass
class Reader:
    """What the samples of one page have left behind."""

    folder: Path
    tools: Path
    tried: set = field(default_factory=set)
    names: dict = field(default_factory=dict)
    model: str | None = None

    def run(self, sample):
        self.tried.add(sample)
        for name in re.findall(r"(?<![\w/.-])\w[\w.]*", sample.text) if sample.language != "rust" else []:
            make = INPUTS.get(f"{sample.page.name} {name}", INPUTS.get(name))
            if make and not (self.folder / name).exists():
                make(self.folder / name)
        getattr(self, f"run_{sample.language}")(sample)

    def run_python(self, sample):
        exec(compile("\n" * sample.line + sample.text, sample.page, "exec"), self.names)  # noqa: S102

    def run_rust(self, sample):
        self.model, model = sample.text, manykind.Model(sample.text, name=str(sample))
        shape = model.shape or [4] * int(re.search(r"(?:Place<|Site<.*)(\d)>|$", sample.text)[1] or 1)
        # The interpreter is slow. The page's commands run the model at its full size.
        shape = [min(axis, LONGEST_AXIS) for axis in shape]
        manykind.Simulation(model, shape=shape, device="reference").step(3)

    def run_cpp(self, sample):
        (self.folder / "sample.cu").write_text(sample.text)
        self.run_sh(replace(sample, text="nvcc -std=c++17 -arch=native --fmad=false sample.cu && ./a.out"))

    def run_sh(self, sample):
        for name in re.findall(r"manykind (?:run|bench|check|explain|emit) (\w+\.rs)", sample.text):
            if self.model and not (self.folder / name).exists():
                (self.folder / name).write_text(self.model)
        subprocess.run(
            ["bash", "-euo", "pipefail", "-c", sample.text],
            cwd=CHECKOUT if sample.text.startswith("cargo ") else self.folder,
            env={**os.environ, **MPI_SETTINGS, "PATH": f"{self.tools}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )


@pytest.fixture(scope="module")
def reader_of(tmp_path_factory):
    root = tmp_path_factory.mktemp("samples")
    (tools := root / "bin").mkdir()
    for name, arguments in {"manykind": "-m manykind", "python": "", "python3": ""}.items():
        (tools / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
        (tools / name).chmod(0o755)

    @functools.cache
    def reader_of(page):
        (root / page.stem).mkdir()
        return Reader(root / page.stem, tools)

    return reader_of


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_sample(sample, reader_of, monkeypatch, skip_for_gpu):
    if why := sample.why_skipped():
        (skip_for_gpu if why == gpu() else pytest.skip)(f"{sample} {why}")
    reader = reader_of(sample.page)
    monkeypatch.chdir(reader.folder)
    # If it was picked alone, it still needs those before it.
    for earlier in SAMPLES[: SAMPLES.index(sample)]:
        if earlier.page == sample.page and earlier not in reader.tried and not earlier.why_skipped():
            reader.run(earlier)
    reader.run(sample)


def test_no_fence_is_missed():
    for page in PAGES:
        fences = re.findall(r"^ *(?:```|~~~)(.*)", page.read_text(), re.MULTILINE)
        languages = [language for language in fences[::2] if language not in NOT_CODE]
        assert languages == [sample.language for sample in SAMPLES if sample.page == page], page
