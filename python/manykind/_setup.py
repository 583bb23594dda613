"""The options that simulations, one-shot calls and reports share."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from . import _native
from ._errors import InputError
from ._model import File, Model
from ._values import Value, listed, to_array, whole

# An array, or a file of any format that `--map` reads.
Labels: TypeAlias = ArrayLike | File | None


class CallOptions(TypedDict, total=False):
    params: Mapping[str, Value] | None
    seed: int | None
    device: str
    plan: str
    math: str | None
    threads: int | None
    expected_steps: int | None


class RunOptions(CallOptions, total=False):
    shape: int | Iterable[int] | None
    legend: Mapping[Any, int | str] | File | None
    spacing: float | Iterable[float] | None
    fields: Mapping[str, ArrayLike | File] | None
    allow_nan: bool | str | Iterable[str] | None
    check_every: int | None


class Communicator(Protocol):
    """An intracommunicator of mpi4py, such as `MPI.COMM_WORLD`."""

    def Get_size(self) -> int: ...
    def Is_intra(self) -> bool: ...
    def py2f(self) -> int: ...


class SimulationOptions(RunOptions, total=False):
    comm: Communicator | None


def _handle(comm: Communicator | None) -> int | None:
    if comm is not None and not (hasattr(comm, "Is_intra") and comm and comm.Is_intra()):
        raise TypeError("`comm` takes an intracommunicator of mpi4py, such as MPI.COMM_WORLD")
    return None if comm is None or comm.Get_size() == 1 else comm.py2f()


def _rules(legend: Mapping[Any, int | str] | File) -> str:
    """As after `--labels`."""
    if not isinstance(legend, Mapping):
        return os.fspath(legend)

    def rules(codes: object, label: int | str) -> list[str]:
        if isinstance(codes, range):
            each = [f"{codes.start}..{codes.stop}"] if codes.step == 1 else list(map(str, codes))
        else:
            each = [str(int(codes) if isinstance(codes, bool) else codes)]
        if any("," in text for text in [*each, str(label)]):
            raise InputError(
                f"`legend` cannot have the entry {codes!r}: {label!r}; write a colour as '#rrggbb'"
            )
        return [f"{text}={label}" for text in each]

    return ",".join(rule for entry in legend.items() for rule in rules(*entry)) or "="


def set_up(
    model: Model,
    labels: Labels,
    resume: File | None,
    options: Mapping[str, Any],
    known: Iterable[str] = RunOptions.__optional_keys__,
) -> _native.Setup:
    if not isinstance(model, Model):
        raise TypeError(f"expected a manykind.Model, as from Model.load, but got a {type(model).__name__}")
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"there is no option `{unknown[0]}` here; there are {', '.join(sorted(known))}")

    def number(name: str, given: int | None) -> int | None:
        return None if given is None else whole(name, given)

    def choice(given: str | None) -> str | None:
        return None if given == "auto" else given

    shape = options.get("shape")
    if shape is not None:
        shape = [whole("shape", axis) for axis in (shape if isinstance(shape, Iterable) else [shape])]
    is_file = isinstance(labels, str | os.PathLike)
    params, fields = options.get("params") or {}, options.get("fields") or {}
    allow_nan, check_every = options.get("allow_nan"), options.get("check_every")
    legend, spacing = options.get("legend"), options.get("spacing")
    if legend is not None and labels is None:
        raise InputError("`legend` needs a map")
    return _native.Setup(
        model._native,
        {
            "comm": _handle(options.get("comm")),
            "resume": resume,
            "map_file": labels if is_file else None,
            "labels": None if labels is None or is_file else to_array("labels", labels),
            "legend": None if legend is None else _rules(legend),
            "spacing": None
            if spacing is None
            else list(spacing if isinstance(spacing, Iterable) else [spacing]),
            "shape": shape,
            "params": model._settings(params),
            "allow_nan": [] if allow_nan is True else listed(allow_nan or []) or None,
            "check_every": None if check_every is None else whole("check_every", check_every, least=1),
            "fields": [(name, model._field_values(name, values)) for name, values in fields.items()],
            "seed": number("seed", options.get("seed")),
            "device": choice(options.get("device")),
            "plan": choice(options.get("plan")),
            "math": options.get("math"),
            "threads": number("threads", options.get("threads")),
            "expected_steps": number("expected_steps", options.get("expected_steps")),
        },
    )
