"""Times manykind's plans beside their hand-written twins in dispatch.cu, on one GPU in one run. Needs nvcc."""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kinds

ELEMENTS = 1 << 25
TWINS = {"kernels/pools": "pools", "switch/columns": "switch"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(folder: Path, case: str) -> Path:
    count, steps = map(int, case.split(","))
    equations = kinds.bodies(count, steps)
    folder = folder / f"{count}-{steps}"
    folder.mkdir()
    (folder / "model.rs").write_text(kinds.as_model(equations))
    (folder / "kinds.h").write_text(kinds.as_cuda(equations))
    source = Path(__file__).with_name("dispatch.cu")
    output(
        "nvcc", "-O2", "-w", "-std=c++17", "-arch=native", f"-I{folder}", source, "-o", folder / "dispatch"
    )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", metavar="KINDS,STEPS")
    parser.add_argument("--runs", nargs="+", type=int, default=[1], help="mean lengths of a run of one kind")
    parser.add_argument("--manykind", default="manykind", help="the program to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folders = pool.map(lambda case: build(Path(scratch), case), options.cases)
        for case, folder in zip(options.cases, list(folders), strict=True):
            for run in options.runs:
                labels = kinds.write_map(folder / "map.npy", ELEMENTS, int(case.split(",")[0]), run)
                by_hand = dict(line.split() for line in output(folder / "dispatch", labels).splitlines())
                command = ["bench", str(folder / "model.rs"), f"--map={labels}", "--device=cuda", "--json"]
                bench = json.loads(output(options.manykind, *command))
                print(f"kinds,steps {case}, run {run}, on {bench['description']}; ms per pass")
                for row in bench["plans"]:
                    twin = float(by_hand[TWINS[row["plan"]]])
                    ours = row["median"]
                    print(
                        f"  {row['plan']:<18} {ours * 1e3:8.3f}  by hand {twin * 1e3:8.3f}  {ours / twin:5.2f}"
                    )


if __name__ == "__main__":
    main()
