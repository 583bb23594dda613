"""Times imported cell models with their voltage tables and without, each alone and then all in one sheet."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

import manykind

ALONE = ["02", "03", "07"]
CALL = "tabulate(v, VOLTAGES, VOLTAGE_SPACING)"
# Waves from these discs cover about half of the sheet when it is timed, so that neighbours read different rows.
DISC_SPACING, DISC_RADIUS, SPREADING_STEPS = 256, 20, 3000
# The planner may take the time that a long run could spare.
LONG_RUN = 10**7
REPEATS = 3


def measure(options: argparse.Namespace, source: str, labels: np.ndarray) -> tuple[float, str | None]:
    """The seconds of a step, and the plan."""
    from_centre = np.hypot(*(np.indices(labels.shape) % DISC_SPACING - DISC_SPACING // 2))
    params = {"stimulus.mask": (from_centre < DISC_RADIUS).astype(np.uint8), "stimulus.strength": 50}
    simulation = manykind.Simulation(
        manykind.Model(source), labels, params=params, device=options.device, expected_steps=LONG_RUN
    )
    simulation.step(options.spreading)
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        simulation.step(options.steps)
        times.append((time.perf_counter() - began) / options.steps)
    return statistics.median(times), simulation.plan


def compare(options: argparse.Namespace, files: list[Path], labels: np.ndarray) -> None:
    source = manykind.Model.from_cellml(files).source
    if CALL not in source:
        raise ValueError(f"the importer no longer writes `{CALL}`")
    (tabled, plan), (computed, _) = (
        measure(options, text, labels) for text in (source, source.replace(CALL, "v"))
    )
    name = files[0].stem if len(files) == 1 else f"{len(files)} models"
    times = f"{tabled * 1e6:.0f} µs with tables, under {plan}; {computed * 1e6:.0f} without"
    print(f"{name}: {times}: {computed / tabled:.2f} times as fast", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--side", type=int, default=2048)
    parser.add_argument("--spreading", type=int, default=SPREADING_STEPS, help="steps before the timing")
    parser.add_argument("--steps", type=int, default=200, help="steps in each timing")
    options = parser.parse_args()
    files, shape = sorted((options.data / "cellml").glob("*.cellml")), (options.side, options.side)
    for file in (file for file in files if file.name[:2] in ALONE):
        compare(options, [file], np.zeros(shape, np.uint8))
    forest, (y, x) = np.load(options.data / "maps/dogrib_fuels.npy"), np.indices(shape)
    compare(options, files, forest[y % forest.shape[0], x % forest.shape[1]])


if __name__ == "__main__":
    main()
