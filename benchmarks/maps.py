"""Times every plan, and the planner, on real label maps, and on a map where one costly kind is rare.

Each map is flattened for synthetic kinds. One of two dimensions is also tiled for tissue.rs and wildfire.rs.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import bench
import kinds
from session import MODELS

STEPS = 16


def read(path: Path) -> NDArray[np.uint8]:
    loaded = np.load(path)
    return np.asarray(loaded[loaded.files[0]] if path.suffix == ".npz" else loaded, dtype=np.uint8)


def cases(maps: list[Path], side: int) -> Iterator[tuple[str, str, NDArray[np.uint8]]]:
    for path in maps:
        labels = read(path)
        yield path.stem, kinds.as_model(kinds.bodies(int(labels.max()) + 1, STEPS)), labels.ravel()
        if labels.ndim == 2:
            tiled = np.pad(labels, [(0, side)] * 2, mode="wrap")[:side, :side]
            for model in ["tissue.rs", "wildfire.rs"]:
                yield f"{path.stem} at {side} x {side}, {model}", (MODELS / model).read_text(), tiled
    rare = np.random.default_rng(3).choice(4, size=side * side, p=[0.6, 0.3, 0.095, 0.005]).astype(np.uint8)
    yield (
        "one costly kind in 200 elements",
        kinds.as_model(kinds.bodies(3, 2) + kinds.bodies(1, 200, seed=2)),
        rare,
    )


def main() -> None:
    parser = bench.parser(__doc__)
    parser.add_argument("maps", nargs="*", type=Path, metavar="MAP", help="a .npy or .npz of labels")
    parser.add_argument("--side", type=int, default=2048)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model, path = Path(scratch, "model.rs"), Path(scratch, "map.npy")
        for name, source, labels in cases(options.maps, options.side):
            model.write_text(source)
            np.save(path, labels)
            if result := bench.bench(options, name, model, f"--map={path}"):
                print(f"{name} on {result.device}: {result.verdict()}", flush=True)


if __name__ == "__main__":
    main()
