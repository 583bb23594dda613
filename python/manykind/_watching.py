"""The options of `Simulation.run`, and its records."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from ._model import File
from ._values import Array, listed, whole

_COUNTS = ("frames", "every", "steady_every", "snapshot_every", "checkpoint_every")


class WatchOptions(TypedDict, total=False):
    until: float | None
    out: File | None
    fields: str | Iterable[str] | None
    image: File | None
    movie: File | None
    show: str | None
    range: Sequence[float] | None
    slice: Sequence[int] | None
    frames: int | None
    probe: str | Iterable[str] | None
    watch: str | Iterable[str] | None
    every: int | None
    csv: File | None
    plot: File | None
    until_steady: Mapping[str, float] | None
    steady_every: int | None
    snapshot_every: int | None
    snapshots: File | None
    checkpoint_every: int | None
    checkpoint: File | None
    append: bool


def to_native(options: Mapping[str, Any]) -> dict[str, Any]:
    known = WatchOptions.__optional_keys__
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"there is no option `{unknown[0]}` here; there are {', '.join(sorted(known))}")
    given = {name: value for name, value in options.items() if value is not None}
    native: dict[str, Any] = dict.fromkeys(known) | given
    native |= {name: whole(name, given[name], least=1, bits=32) for name in _COUNTS if name in given}
    native |= {name: listed(given.get(name, [])) for name in ("probe", "watch")}
    for name, mark in (("range", ":"), ("slice", "=")):
        native[name] = mark.join(map(str, given[name])) if name in given else None
    return native | {
        "fields": listed(given["fields"]) if "fields" in given else None,
        "until_steady": [f"{name}={change}" for name, change in given.get("until_steady", {}).items()],
        "append": bool(given.get("append")),
    }


def to_columns(rows: str) -> dict[str, Array]:
    """A value that does not exist, as that of another kind's field, is NaN."""

    def column(cells: Sequence[str]) -> Array:
        if all(cell.removeprefix("-").isdigit() for cell in cells):
            return np.array([int(cell) for cell in cells])
        return np.array(
            [{"": "nan", "false": "0", "true": "1"}.get(cell, cell) for cell in cells], dtype=float
        )

    return {cells[0]: column(cells[1:]) for cells in zip(*csv.reader(rows.splitlines()), strict=True)}
