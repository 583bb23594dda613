"""Times manykind's CPU plans beside the same model built by rustc, on as many threads. Needs cargo."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", type=int, default=11)
    parser.add_argument("--steps", type=int, default=16)
    parser.add_argument("--elements", type=int, default=1 << 22)
    parser.add_argument(
        "--runs", nargs="+", type=int, default=[1, 4096], help="mean lengths of a run of one kind"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.rs")
        model.write_text(kinds.as_model(kinds.bodies(options.kinds, options.steps)))
        for run in options.runs:
            print(f"{options.kinds} kinds, {options.steps} steps, run {run}", flush=True)
            labels = kinds.write_map(Path(scratch, "map.npy"), options.elements, options.kinds, run)
            cargo = ["cargo", "run", "--quiet", "--release", "--package=manykind-native-benchmark"]
            subprocess.run([*cargo, str(model), str(labels)], check=True, cwd=Path(__file__).parent)


if __name__ == "__main__":
    main()
