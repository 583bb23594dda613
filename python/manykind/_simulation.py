"""A running model."""

from collections.abc import Iterable
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from ._model import File, Model
from ._setup import Labels, SimulationOptions, set_up
from ._values import Array, Value, from_array, listed, whole
from ._watching import WatchOptions, to_columns, to_native

_OPTIONS = SimulationOptions.__optional_keys__


class Simulation:
    """A model's state, which stays on the device. Making one chooses a plan, compiles it, and runs `init`.

    `labels` gives the grid its shape and each element its label. It is an array of whole numbers, or the name of
    a file that `--map` reads. The options mean what the flags of `manykind run` do:

    shape: the grid, if there are no labels. Without either, it is the model's `SHAPE`.
    legend: the label or kind of each of the map's codes, as a dict, or as text or a file for `--labels`.
    spacing: between neighbours, in metres: one length, or one for each axis. It replaces a file's geometry.
    params: values by name, as for `set`. They apply before `init`.
    fields: arrays or files by name, as for `write`. They apply after it.
    seed: of the model's random numbers.
    device: "auto", "cuda", "cpu" or "reference".
    plan: "auto", or a name such as "kernels/pools".
    math: "exact", "standard" or "fast".
    threads: on the CPU.
    expected_steps: the planner may spend a tenth of their time on trials. Without it, the model's `STEPS`.
    allow_nan: the fields, parameters and totals that may gain NaNs and infinities, or True for all.
    check_every: the steps between checks that no other has.
    comm: an mpi4py communicator, whose processes then share the run. All must make the same calls.
    """

    _notes: tuple[str, ...] = ()

    def __init__(self, model: Model, labels: Labels = None, **options: Unpack[SimulationOptions]) -> None:
        self._native, self._model = set_up(model, labels, None, options, _OPTIONS).start(), model

    @classmethod
    def resume(cls, model: Model, path: File, **options: Unpack[SimulationOptions]) -> Self:
        """Goes on from a file of `save` or of the command. The options override what it holds."""
        resumed = cls.__new__(cls)
        resumed._native, resumed._model = set_up(model, None, path, options, _OPTIONS).start(), model
        return resumed

    def step(self, steps: int = 1) -> None:
        """Runs this many more steps. After Ctrl-C the state is that of `steps_done` whole steps, and can go on.

        It returns early once the model has `stopped`. Raises `Fault` if the model panics, as does every later use of
        the state. Raises `BlewUp` if a field gains NaNs or infinities; after very short calls, that may be left to a
        later `step`, `read` or `save`.
        """
        self._native.step(whole("steps", steps))

    def run(self, steps: int | None = None, **options: Unpack[WatchOptions]) -> dict[str, Array]:
        """As `step`, with the results, pictures, records, snapshots and checkpoints of `manykind run`.

        The options are its flags: `range` and `slice` are pairs, and `until_steady` is a dict of tolerances. With
        `append`, the CSV keeps its earlier rows. Without `csv` or `plot`, the records are returned, by column.
        `until` is a time on the model's clock, and may take the place of `steps`.
        """
        if steps is None:
            if options.get("until") is None:
                raise TypeError("`run` needs `steps` or `until`")
            steps = 2**64 - 1
        rows, notes = self._native.run(whole("steps", steps), to_native(options))
        self._notes += tuple(notes)
        return to_columns(rows)

    def read(self, name: str) -> Array:
        """A copy of a field. A private one has a row for each element of its kind, in the grid's order."""
        return self._native.read(name)

    def write(self, name: str, values: ArrayLike | File) -> None:
        """Replaces a field, from an array or a file. It takes the shape that `read` gives, or the grid's."""
        self._native.write(name, self._model._field_values(name, values))

    def parameter(self, name: str) -> Any:  # noqa: ANN401
        """A copy of a parameter, or of a column of a table: a NumPy scalar or array."""
        return from_array(self._native.parameter(name))

    def total(self, name: str) -> Any:  # noqa: ANN401
        """What a total holds now: a NumPy scalar or array. An empty `Max` is the least value of its type."""
        return from_array(self._native.total(name))

    def set(self, name: str, value: Value) -> None:
        """Changes a parameter without recompiling. Text means what it does after `--set`, as in "Some(0.5)".

        One that would be lost is refused at once. Others can be made in any order: the next `step` or `save`
        refuses them all if they fail an assertion of `derive` or `init`, or leave a parameter stale. Either way,
        the run can go on as it was.
        """
        self._native.set(self._model._settings({name: value}))

    def save(self, path: File, *, fields: str | Iterable[str] | None = None) -> None:
        """Writes an .npz, .vti, .nii, .nii.gz or .tif, as `--out` and `--fields` do. It appears whole or not at all.

        As with `run`, a file that this simulation has read is refused. Only a whole state may replace the resumed one.
        """
        self._native.save(path, None if fields is None else listed(fields))

    @property
    def model(self) -> Model:
        return self._model

    @property
    def steps_done(self) -> int:
        """Those of a resumed run included."""
        return self._native.steps_done()

    @property
    def time(self) -> float | None:
        """On the model's clock, if it has one."""
        return self._native.time()

    @property
    def stopped(self) -> str | None:
        """The control function that has returned `Flow::Stop`. Steps then do nothing until a `set` or a `write`."""
        return self._native.stopped()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape())

    @property
    def device(self) -> str:
        return self._native.device()

    @property
    def plan(self) -> str | None:
        """None on the device "reference"."""
        return self._native.plan()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command would print as notes, such as why a faster device was passed over."""
        return (*self._native.notes(), *self._notes)

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"<manykind.Simulation of {shape} elements at step {self.steps_done}, on {self.device}>"
