"""Holds emitted headers to `manykind run`: the bits and speed of examples/cuda, and the bits and faults of other models.

Each of those also holds views and captured steps to `read` and `create_from`.
`build` needs nvcc and no GPU. `run` needs the GPU. With --mock, both use a C++ compiler and the CPU, and nothing is timed.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import output, seconds_of_run

ROOT = Path(__file__).parent.parent
SHEET = ROOT / "models/sheet.rs"
MOCK = ROOT / "crates/manykind-cli/tests/header/mock"
EXAMPLE_PLANS = {"pools": "kernels/pools", "tiles": "tiles/packets"}
SLOWEST_RATIO = 1.05
# Tables, hoisted work, changing kinds, second buffers, several phases, faults, and every method.
CASES = [
    "models/tissue.rs:kernels/pools,tiles/packets,table/union",
    "models/wildfire.rs:kernels/packets,spans/columns,virtual/objects",
    "models/fdtd.rs:ranges/pools,call/packets,select/columns/march4",
    "models/bioheat.rs:select/columns/march2",
    "tests/conformance/mixed_methods.rs:switch+kernels+switch/pools",
    "tests/conformance/derive.rs:switch/columns",
    "tests/conformance/long_arrays.rs:tiles/packets",
    "tests/conformance/tables.rs:select/columns",
    "tests/conformance/tabulate.rs:kernels/pools",
    "tests/conformance/second_buffers.rs:ifs/union,kernels/pools,spans/packets",
    "tests/conformance/control.rs:tiles/packets,virtual/objects",
    "tests/conformance/bins.rs:kernels/pools",
    "models/cg.rs:switch/columns",
    "tests/conformance/fault_late.rs:switch/packets",
]
SHAPES = {1: (9001,), 2: (67, 131), 3: (13, 19, 37)}
MOCK_SHAPES = {1: (601,), 2: (19, 31), 3: (5, 9, 13)}


@dataclass
class Model:
    path: Path
    plans: list[str]
    options: argparse.Namespace

    def file(self, ending: str) -> Path:
        return Path(self.options.folder, f"{self.path.stem}{ending}")

    def case(self, plan: str) -> str:
        return re.sub(r"\W", "_", f"{self.path.stem}_{plan}")

    def setting(self, pattern: str) -> tuple[int, ...] | None:
        """From the comment that the conformance suite reads."""
        found = re.search(f"// conformance:.*{pattern}", self.path.read_text())
        return tuple(map(int, found.groups())) if found else None

    def steps(self) -> int:
        return (self.setting(r"steps=(\d+)") or (11 if self.options.mock else 151,))[0]

    def flags(self) -> list[str]:
        return [f"--map={self.file('.npy')}", "--seed=7", f"--math={self.options.math}"]

    def write_map(self) -> None:
        axes = re.search(r"dimensions +(\d)", output(self.options.manykind, "check", self.path))
        shape = (MOCK_SHAPES if self.options.mock else SHAPES)[int(axes[1]) if axes else 1]
        low, high = self.setting(r"labels=(\d+)\.\.(\d+)") or (0, 1)
        labels = np.random.default_rng(1).integers(low, high, size=shape, dtype=np.uint32)
        np.save(self.file(".npy"), labels)
        labels.tofile(self.file(".labels"))

    def expected(self) -> tuple[bytes, int]:
        """What header.cu should write, and the width of its rows."""
        run = run_model(
            self.options, self.path, *self.flags(), f"--steps={self.steps()}", out=self.file(".npz")
        )
        if run.returncode:
            fault = re.search(r"error: (the model stopped .*)\n +--> .*:(\d+):\d+", run.stderr)
            return (f"{self.path.name}:{fault[2]}: {fault[1]}" if fault else run.stderr).encode(), 1 << 16
        saved = np.load(self.file(".npz"))
        kinds, names = saved["kind"].ravel(), list(saved["@kinds"])
        fields = {name: saved[name] for name in saved.files if not name.startswith("@")}
        rows, ends = np.zeros((kinds.size, 1 << 15), np.uint8), np.zeros(len(names), int)
        for name, values in fields.items():
            owner = name.split(".")[0]
            if values.dtype.kind == "f":
                values = np.where(np.isnan(values), -1, values.view(f"i{values.itemsize}"))
            for kind in [names.index(owner)] if owner in names else range(len(names)):
                if (members := kinds == kind).any():
                    own = values if owner in names else values.reshape(kinds.size, -1)[members]
                    own = np.ascontiguousarray(own).reshape(members.sum(), -1).view(np.uint8)
                    rows[members, ends[kind] : ends[kind] + own.shape[1]] = own
                    ends[kind] += own.shape[1]
        return rows[:, : ends.max()].tobytes(), int(ends.max())


def run_model(
    options: argparse.Namespace, model: Path, *flags: str, out: Path
) -> subprocess.CompletedProcess[str]:
    device = "cpu" if options.mock else "cuda"
    command = [options.manykind, "run", model, f"--device={device}", f"--out={out}", "--allow-nan", *flags]
    return subprocess.run(command, check=False, stderr=subprocess.PIPE, text=True)


def compiler(options: argparse.Namespace, *arguments: str | Path) -> None:
    mock = ["c++", "-xc++", f"-I{MOCK}", "-ffp-contract=off", "-fno-strict-aliasing"]
    nvcc = ["nvcc", f"-arch={options.arch}", "--fmad=false", "--Werror=all-warnings"]
    output(*(mock if options.mock else nvcc), "-std=c++17", f"-I{options.folder}", *arguments)


def emit(options: argparse.Namespace, model: Path, name: str, plan: str, *flags: str) -> str:
    text = output(
        options.manykind, "emit", model, "--stage=header", f"--plan={plan}", f"--namespace={name}", *flags
    )
    Path(options.folder, f"{name}.cuh").write_text(text)
    return text


def build_case(model: Model, plan: str) -> None:
    options, name = model.options, model.case(plan)
    unique = re.findall(
        r"namespace (manykind_\w+) \{", emit(options, model.path, name, plan, *model.flags())
    )[0]
    flags = [f'-DHEADER="{name}.cuh"', f"-DUNIQUE={unique}", f"-DCASE={name}"]
    flags += ["--jump-table-density=0"] if plan.startswith("table/") and not options.mock else []
    compiler(options, *flags, "-c", Path(__file__).with_suffix(".cu"), "-o", options.folder / f"{name}.o")


def build_example(options: argparse.Namespace) -> None:
    for name, plan in EXAMPLE_PLANS.items():
        emit(options, SHEET, name, plan, f"--shape={options.side}x{options.side}", f"--math={options.math}")
    compiler(options, ROOT / "examples/cuda/main.cu", "-o", options.folder / "example")


def build(options: argparse.Namespace, models: list[Model], pool: ThreadPoolExecutor) -> bool:
    options.folder.mkdir(parents=True, exist_ok=True)
    example = pool.submit(build_example, options)
    list(pool.map(Model.write_map, models))
    jobs = {
        model.case(plan): pool.submit(build_case, model, plan) for model in models for plan in model.plans
    }
    # All cases make one program, so CUDA starts once, and their headers must live together.
    built = [name for name, job in jobs.items() if report(f"{name} builds", not job.exception(), quiet=True)]
    declared = "".join(
        f"void {name}(const char *, unsigned long long, unsigned long long, const char *);\n"
        for name in built
    )
    calls = "".join(
        f'if (!strcmp(*at, "{name}")) {name}(at[1], atoll(at[2]), atoll(at[3]), at[4]);\n' for name in built
    )
    main = options.folder / "cases.cpp"
    main.write_text(
        f"#include <stdlib.h>\n#include <string.h>\n{declared}"
        f"int main(int, char **at) {{\nfor (at++; *at; at += 5) {{\n{calls}}}\n}}\n"
    )
    linker = ["c++"] if options.mock else ["nvcc", f"-arch={options.arch}"]
    output(*linker, main, *(options.folder / f"{name}.o" for name in built), "-o", options.folder / "cases")
    return report(
        f"the example and {len(jobs)} cases build", not example.exception() and len(built) == len(jobs)
    )


def report(what: str, holds: bool, quiet: bool = False) -> bool:
    if not (holds and quiet):
        print(f"{'ok  ' if holds else 'FAIL'} {what}", flush=True)
    return holds


def check_example(options: argparse.Namespace) -> bool:
    at = np.arange(options.side**2, dtype=np.uint32)
    labels, result = options.folder / "example.npy", options.folder / "example.npz"
    np.save(labels, ((at * at * np.uint32(2654435761) >> 16) % 11).astype(np.uint8).reshape(options.side, -1))
    printed = output(options.folder / "example", str(options.side), str(options.steps))
    verdicts = []
    for name, plan in EXAMPLE_PLANS.items():
        flags = [
            f"--map={labels}",
            f"--steps={options.steps}",
            "--set=diffusion=0.8",
            f"--math={options.math}",
        ]
        flags += ["--fields=v,Muscle.gate"] + ([] if options.mock else [f"--plan={plan}"])
        run = run_model(options, SHEET, *flags, out=result)
        saved, words = np.load(result), np.zeros(at.size, np.uint64)
        words[saved["kind"].ravel() == 1] = saved["Muscle.gate"].view(np.uint32)
        words |= saved["v"].ravel().view(np.uint32).astype(np.uint64) << np.uint64(32)
        seconds, checksum = re.findall(rf"{name}: (\S+) seconds, checksum (\w+)", printed)[0]
        is_same = int(checksum, 16) == int(((2 * at.astype(np.uint64) + 1) * words).sum())
        verdicts.append(report(f"example, {plan}: the same bits", is_same))
        if not options.mock:
            own = seconds_of_run(run.stderr)
            ratio, each = float(seconds) / own, 1e6 / options.steps
            times = f"{float(seconds) * each:.2f} us a step, and `run` {own * each:.2f}: {ratio:.3f} times"
            verdicts.append(report(f"example, {plan}: {times}", ratio <= SLOWEST_RATIO))
    return all(verdicts)


def check_cases(options: argparse.Namespace, models: list[Model], pool: ThreadPoolExecutor) -> bool:
    cases = [
        (model, plan, expected, options.folder / f"{model.case(plan)}.rows")
        for model, expected in zip(models, pool.map(Model.expected, models), strict=True)
        for plan in model.plans
    ]
    arguments: list[str | Path] = []
    for model, plan, (_, width), rows in cases:
        rows.write_text("the case did not run")
        arguments += [model.case(plan), model.file(".labels"), str(model.steps()), str(width), rows]
    sanitizer = ["compute-sanitizer", "--error-exitcode=1"] if options.sanitize else []
    ended = subprocess.run([*sanitizer, options.folder / "cases", *arguments], check=False)
    verdicts = [report(" under ".join(["the cases end well", *sanitizer[:1]]), ended.returncode == 0)]
    for model, plan, (expected, _), rows in cases:
        found, what = rows.read_bytes(), "fault" if b"the model stopped" in expected else "bits"
        detail = "" if found == expected else f"\n  found {found[:150]!r}\n  for   {expected[:150]!r}"
        verdicts.append(report(f"{model.path.name}, {plan}: the same {what}{detail}", found == expected))
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "run"])
    parser.add_argument("cases", nargs="*", default=CASES, metavar="MODEL.rs:PLAN,PLAN")
    parser.add_argument("--manykind", default="manykind")
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "target/header", help="where `build` leaves its programs"
    )
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--math", default="standard")
    parser.add_argument("--side", type=int, default=2048, help="of the example's sheet")
    parser.add_argument("--steps", type=int, default=10000, help="of the example")
    parser.add_argument("--mock", action="store_true")
    parser.add_argument("--sanitize", action="store_true", help="run the cases under compute-sanitizer")
    options = parser.parse_intermixed_args()
    if options.mock:
        options.math, options.side, options.steps = "exact", 40, 9
    models = [
        Model(ROOT / path, plans.split(","), options)
        for path, plans in (case.split(":") for case in options.cases)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if options.action == "build":
            sys.exit(not build(options, models, pool))
        sys.exit(not all([check_example(options), check_cases(options, models, pool)]))


if __name__ == "__main__":
    main()
