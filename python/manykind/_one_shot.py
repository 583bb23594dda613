"""One step on the caller's own arrays."""

from collections.abc import Mapping
from typing import Any, Unpack

from ._model import Model
from ._setup import CallOptions, set_up
from ._values import Value, from_array


class OneShot:
    """Runs every phase of a model once on your arrays, for kinds that are supplied afresh each time.

    It keeps compiled code and the planner's choice from one call to the next, and does not use `init`. The options
    are `params`, `seed`, `device`, `plan`, `math`, `threads` and `expected_steps`, as for a `Simulation`, except that
    the device "auto" is the one that each call's arrays are on.
    """

    def __init__(self, model: Model, **options: Unpack[CallOptions]) -> None:
        self._native = set_up(model, None, None, options, CallOptions.__optional_keys__).one_shot()
        self._model = model

    def __call__(self, kinds: object, fields: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Runs one step, waits for it, and returns the arrays that the model writes, by name.

        The arrays are NumPy's, PyTorch's, CuPy's or JAX's, contiguous, and of the model's exact dtypes. `kinds`
        holds variant numbers as uint8, and has the grid's shape. Each field that the model uses has that shape
        too, and then its own axes, even if it is private.

        A mutable array is changed in place, and returned itself. An immutable one is left as it is, and the
        result is a new array. CUDA arrays are used where they are, after the work that is queued for them.
        """
        return self._native.call(kinds, dict(fields or {}))

    def set(self, name: str, value: Value) -> None:
        """Changes a parameter for the calls to come, as `Simulation.set` does."""
        self._native.set(self._model._settings({name: value}))

    def parameter(self, name: str) -> Any:  # noqa: ANN401
        """As `Simulation.parameter`. What control functions do lasts from call to call."""
        return from_array(self._native.parameter(name))

    def total(self, name: str) -> Any:  # noqa: ANN401
        """As `Simulation.total`. Totals last from call to call too."""
        return from_array(self._native.total(name))

    @property
    def stopped(self) -> str | None:
        """The control function that ended the last call early. The next call runs as any other."""
        return self._native.stopped()

    @property
    def plan(self) -> str | None:
        """The plan of the last call."""
        return self._native.plan()
