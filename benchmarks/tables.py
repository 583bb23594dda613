"""Times imported cell models with their voltage tables and without, each alone and then all in one sheet."""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

import bench

ALONE = ["02", "03", "07"]
CALL = re.compile(r"tabulate\(v, VOLTAGES, VOLTAGE_SPACING\)")
# Waves from these discs cover about half of the sheet when it is timed, so that neighbours read different rows.
DISC_SPACING, DISC_RADIUS, SPREADING_STEPS = 256, 20, 3000


def seconds(options: argparse.Namespace, source: str, scratch: Path) -> float:
    model, state = scratch / "model.rs", scratch / "state.npz"
    model.write_text(source)
    run = [options.manykind, "run", model, f"--device={options.device}"]
    start = [
        f"--map={scratch}/map.npy",
        f"--load=stimulus.mask={scratch}/discs.npy",
        "--set=stimulus.strength=50",
    ]
    bench.output(*run, *start, f"--steps={options.spreading}", f"--out={state}")
    closing = bench.messages(*run, f"--resume={state}", f"--steps=+{options.steps}")
    return bench.seconds_of_run(closing) / int(options.steps)


def compare(options: argparse.Namespace, files: list[Path], labels: np.ndarray, scratch: Path) -> None:
    np.save(scratch / "map.npy", labels)
    bench.output(options.manykind, "import", *files, f"--out={scratch}/imported.rs")
    source = (scratch / "imported.rs").read_text()
    tabled, computed = (seconds(options, text, scratch) for text in (source, CALL.sub("v", source)))
    name = files[0].stem if len(files) == 1 else f"{len(files)} models"
    bench.log(options, name, {"tabled": tabled, "computed": computed})
    times = f"{tabled * 1e6:.0f} µs with tables, {computed * 1e6:.0f} without"
    print(f"{name}: {times}: {computed / tabled:.2f} times as fast", flush=True)


def main() -> None:
    parser = bench.parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--side", type=int, default=2048)
    parser.add_argument("--spreading", type=int, default=SPREADING_STEPS, help="steps before the timing")
    parser.add_argument("--steps", type=int, default=1000, help="steps that are timed")
    options = parser.parse_args()
    files, side = sorted((options.data / "cellml").glob("*.cellml")), options.side
    forest = np.load(options.data / "maps/dogrib_fuels.npy")
    y, x = np.indices((side, side))
    from_centre = np.hypot(*(own % DISC_SPACING - DISC_SPACING // 2 for own in (y, x)))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        np.save(scratch / "discs.npy", (from_centre < DISC_RADIUS).astype(np.uint8))
        for file in (file for file in files if file.name[:2] in ALONE):
            compare(options, [file], np.zeros((side, side), np.uint8), scratch)
        compare(options, files, forest[y % forest.shape[0], x % forest.shape[1]], scratch)


if __name__ == "__main__":
    main()
