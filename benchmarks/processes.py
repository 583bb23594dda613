"""Times MPI processes of one thread against as many threads, and gives their balance and their memory."""

import argparse
import re
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

import bench

ROOT = Path(__file__).parent.parent
# It runs a command, and then says how much memory that took.
MEASURE = """import os, resource, subprocess, sys
status = subprocess.run(sys.argv[1:], close_fds=False).returncode
os.write(2, f"peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}\\n".encode())
sys.exit(status)"""
# Of the eleven cell models: O'Hara's has 41 states, and Noble's 4.
COSTLY, CHEAP = 7, 0
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


def compare(options: argparse.Namespace, name: str, *arguments: str | Path) -> None:
    run = [sys.executable, "-c", MEASURE, options.manykind, "run", *arguments, f"--device={options.device}"]
    launcher = [*shlex.split(options.launcher), "-n", str(options.processes)]
    commands = [[*run, f"--threads={options.processes}"], [*launcher, *run, "--threads=1"]]
    # The first turn compiles and chooses.
    turns = [[bench.messages(*command) for command in commands] for _ in range(1 + options.repeats)][1:]
    alone, shared = (statistics.median(map(bench.seconds_of_run, own)) for own in zip(*turns, strict=True))
    whole, part = (max(map(int, re.findall(r"peak (\d+)", said))) / 1000 for said in turns[-1])
    spreads = []
    for _, said in turns:
        least, first, most, second = re.findall(r"computed for ([\d.]+)(\w+) to ([\d.]+)(\w+)", said)[0]
        spreads.append(float(most) * UNITS[second] / (float(least) * UNITS[first]))
    spread = statistics.median(spreads)
    bench.log(
        options, name, {"threads": alone, "processes": shared, "spread": spread, "megabytes": [whole, part]}
    )
    print(
        f"{name}: {alone:.2f} s on threads, and {shared:.2f} s on processes: {alone / shared:.0%} of their speed; "
        f"the slowest computed {spread:.2f} times as long as the fastest; {part:.0f} MB against {whole:.0f} MB\n"
        f"  {re.findall(r'[0-9]+ processes have.*', turns[-1][1])[0]}",
        flush=True,
    )


def main() -> None:
    parser = bench.parser(__doc__)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--launcher", default="mpiexec")
    parser.add_argument(
        "--data", type=Path, help="the folder that docs/data.md describes, for the cell models"
    )
    parser.add_argument(
        "--side", type=int, default=8192, help="of the stencils' grid; the cells' has a quarter"
    )
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    steps, side = f"--steps={options.steps}", options.side
    for name in ["fdtd.rs", "sheet.rs"]:
        compare(options, name, ROOT / "models" / name, f"--shape={side}x{side}", steps)
    if not options.data:
        return
    forest, (y, x) = np.load(options.data / "maps/dogrib_fuels.npy"), np.indices((side // 4, side // 4))
    maps = {
        "the Dogrib map": forest[y % forest.shape[0], x % forest.shape[1]],
        "costly cells in one half": np.where(y < side // 8, COSTLY, CHEAP).astype(np.uint8),
    }
    with tempfile.TemporaryDirectory() as folder:
        model, labels = Path(folder, "cells.rs"), Path(folder, "map.npy")
        bench.output(
            options.manykind, "import", *sorted(options.data.glob("cellml/*.cellml")), f"--out={model}"
        )
        for name, values in maps.items():
            np.save(labels, values)
            compare(options, f"eleven cell models, {name}", model, f"--map={labels}", steps)


if __name__ == "__main__":
    main()
