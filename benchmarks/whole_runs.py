"""Times whole runs by the clock on the wall, under `auto` and under the plan with the fastest step.

A case is MODEL.rs, with its own shape and steps, or MODEL.rs:SHAPE:STEPS. A first run starts with an empty cache.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import bench


def time_runs(options: argparse.Namespace, *arguments: str) -> tuple[str, float, float]:
    """The plan, the seconds of a first run, and the least seconds of later ones."""
    command, times = [options.manykind, "run", *arguments, f"--device={options.device}"], []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(1 + options.repeats):
            start, environment = time.perf_counter(), os.environ | {"MANYKIND_CACHE": cache}
            told = subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stderr
            times.append(time.perf_counter() - start)
    return re.findall(r"with plan (\S+)", told)[-1], times[0], min(times[1:])


def main() -> None:
    parser = bench.parser(__doc__)
    parser.add_argument("cases", nargs="+", metavar="CASE")
    parser.add_argument("--repeats", type=int, default=3, help="how many later runs")
    options = parser.parse_args()
    for case in options.cases:
        model, *sizes = case.split(":")
        flags = [f"--{name}={size}" for name, size in zip(["shape", "steps"], sizes, strict=False)]
        if not (result := bench.bench(options, case, Path(model), *flags[:1], "--expected-steps=1")):
            continue
        fastest = min(result.plans, key=result.plans.__getitem__)
        plan, first, later = time_runs(options, model, *flags)
        _, best_first, best_later = time_runs(options, model, *flags, f"--plan={fastest}")
        print(
            f"{case}: auto {plan} {first:.2f} s, then {later:.2f} s; {fastest} {best_first:.2f} s, then {best_later:.2f} s;"
            f" {first / best_first:.2f} and {later / best_later:.2f} times",
            flush=True,
        )


if __name__ == "__main__":
    main()
