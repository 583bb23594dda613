"""Models, and where they come from."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import InputError
from ._values import Array, Value, from_array, listed, to_array, whole

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Field:
    """One array of a model's state."""

    dtype: np.dtype[Any]
    axes: tuple[int, ...]
    """The lengths of the arrays on its path. They are its last axes."""
    kind: int | None
    """The number of the kind that it is private to."""
    variants: tuple[str, ...] | None
    """If it holds the variant numbers of an enum, as `kind` does, their names."""


class Model:
    """A model that has been read and checked. `Model(source)` takes its text, and `name` is for messages.

    Raises `ModelError`, with the line and a way to rewrite it, if it is not in the model language.
    """

    def __init__(self, source: str, *, name: str = "model.rs") -> None:
        self._adopt(_native.Model(name, source), name, source)

    def _adopt(self, native: _native.Model, name: str, source: str) -> None:
        self._native = native
        self._name, self._source = name, source
        self._notes: tuple[str, ...] = ()
        self._fields = {
            name: Field(
                dtype=np.dtype(dtype),
                axes=tuple(axes),
                kind=kind,
                variants=None if variants is None else tuple(variants),
            )
            for name, dtype, axes, kind, variants in self._native.fields()
        }
        self._parameter_types = {name: default.dtype for name, default in self._native.parameters()}

    @classmethod
    def load(cls, path: File) -> Self:
        """Reads a model's file, and those of its modules."""
        try:
            source = Path(path).read_text(encoding="utf-8")
        except UnicodeDecodeError as cause:
            raise InputError(f"cannot read the model {path}: {cause}") from cause
        model, name = cls.__new__(cls), os.fspath(path)
        model._adopt(_native.Model.parse_at(name, source), name, source)
        return model

    @classmethod
    def bundled(cls, name: str) -> Self:
        """One of the models that `manykind new --list` names. A CellML cell is imported with the defaults."""
        file, source = _native.Model.bundled(name)
        if not file.endswith(".cellml"):
            return cls(source, name=file)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file).write_text(source, encoding="utf-8")
            return cls.from_cellml(Path(folder, file))

    @classmethod
    def from_cellml(
        cls,
        files: File | Iterable[File],
        *,
        dims: int = 2,
        precision: str = "f64",
        method: str = "rush-larsen",
        substeps: int | Mapping[str, int] | None = None,
        voltage: str | Iterable[str] = (),
        stimulus: str | Iterable[str] = (),
        expose: str | Iterable[str] = (),
        initial: Mapping[str, float] | None = None,
        measure: str | Iterable[str] = (),
        pace: float | None = None,
        beats: int | None = None,
    ) -> Self:
        """A tissue in which label n is the n-th file. The options are those of `manykind import`."""
        counts: list[tuple[str | None, int]] = []
        if substeps is not None:
            counts += substeps.items() if isinstance(substeps, Mapping) else [(None, substeps)]
        source, notes = _native.Model.import_cellml(
            [files] if isinstance(files, str | os.PathLike) else list(files),
            {
                "dims": whole("dims", dims),
                "precision": precision,
                "method": method,
                "substeps": [(file, whole("substeps", count, least=1, bits=32)) for file, count in counts],
                "voltage": listed(voltage),
                "stimulus": listed(stimulus),
                "expose": listed(expose),
                "initial": list((initial or {}).items()),
                "measure": listed(measure),
                "pace": pace,
                "beats": None if beats is None else whole("beats", beats, least=1, bits=32),
            },
        )
        model = cls(source, name="imported.rs")
        model._notes = tuple(notes)
        return model

    @property
    def source(self) -> str:
        """Its text."""
        return self._source

    @property
    def notes(self) -> tuple[str, ...]:
        """The choices that `from_cellml` made for you, a sentence each."""
        return self._notes

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of the kinds, by their numbers."""
        return tuple(self._native.kinds())

    @property
    def fields(self) -> Mapping[str, Field]:
        """`kind`, then the shared fields, then the private ones, by name."""
        return MappingProxyType(self._fields)

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The default of each parameter, and of each column of a table, by name."""
        return MappingProxyType({name: from_array(value) for name, value in self._native.parameters()})

    @property
    def totals(self) -> Mapping[str, str]:
        """The type of each total, such as "Sum<f64>", by name."""
        return MappingProxyType(dict(self._native.totals()))

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The model's `SHAPE`."""
        shape = self._native.shape()
        return None if shape is None else tuple(shape)

    @property
    def steps(self) -> int | None:
        """The model's `STEPS`."""
        return self._native.steps()

    def __repr__(self) -> str:
        return f"<manykind.Model {self._name}: {', '.join(self.kinds)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "source": self._source,
            "name": self._name,
            "notes": self._notes,
            "files": self._native.files(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, source = state["name"], state["source"]
        self._adopt(_native.Model.from_files(state.get("files", [(name, source)])), name, source)
        self._notes = state["notes"]

    def _setting(self, name: str, value: Value) -> Array | File:
        if isinstance(value, os.PathLike):
            return value
        if value is None or isinstance(value, str):
            return str(value)
        return to_array(name, value, self._parameter_types.get(name))

    def _settings(self, values: Mapping[str, Value]) -> list[tuple[str, Array | File]]:
        return [(name, self._setting(name, value)) for name, value in values.items()]

    def _field_values(self, name: str, values: ArrayLike | File) -> Array | File:
        if isinstance(values, str | os.PathLike):
            return values
        field = self._fields.get(name)
        return to_array(name, values, field.dtype if field else None)
