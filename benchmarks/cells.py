"""The sheet of published cell models: forward Euler and five-point diffusion, and nothing else."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DT = 0.001
DTYPES = {"f32": np.float32, "f64": np.float64}
MAPS = ("dogrib", "random", "regions")
REGIONS = 16


@dataclass
class Cell:
    # Each state's name and its rate's. The voltage comes first.
    variables: list[tuple[str, str]]
    # Of the states after the voltage.
    initial: list[float]
    # A millisecond, in the model's unit of time.
    per_ms: float
    # By language: names and their expressions, in an order that solves them.
    equations: dict[str, list[tuple[str, str]]]

    def statements(self, language: str, declare: str, state: str) -> list[str]:
        """Reads `v`, `dt` and the states, and moves the states on. The last item is the new voltage."""
        (voltage, slope), *states = self.variables
        definitions = [(voltage, "v")]
        definitions += [(name, state.format(i)) for i, (name, _) in enumerate(states)]
        definitions += [("per_ms", repr(self.per_ms)), ("h", "dt * per_ms"), *self.equations[language]]
        lines = [declare.format(name, value) for name, value in definitions]
        lines += [f"{state.format(i)} = {name} + h * {rate};" for i, (name, rate) in enumerate(states)]
        return [*lines, f"v + h * {slope}"]


def save(path: Path, cells: list[Cell]) -> None:
    path.write_text(json.dumps([asdict(cell) for cell in cells]))


def load(path: Path) -> list[Cell]:
    return [Cell(**fields) for fields in json.loads(path.read_text())]


def as_model(cells: list[Cell], real: str) -> str:
    numbers = range(len(cells))
    methods = {"exp": "exp", "log": "ln", "sqrt": "sqrt", "floor": "floor", "fabs": "abs"}
    text = [
        "#![allow(non_snake_case, unused)]",
        "use manykind::prelude::*;",
        f"type R = {real};",
        *(f"fn {name}(x: R) -> R {{ x.{method}() }}" for name, method in methods.items()),
        "fn powi(x: R, n: i32) -> R { x.powi(n) }",
        "fn powf(x: R, y: R) -> R { x.powf(y) }",
        "#[derive(Clone, Copy)]",
        "pub enum Cell { " + ", ".join(f"K{k}([R; {len(cells[k].initial)}])" for k in numbers) + " }",
        "#[derive(Clone, Copy)]",
        "pub struct Shared { pub v: R }",
        "pub struct Params { pub dt: R }",
        f"impl Default for Params {{ fn default() -> Self {{ Self {{ dt: {DT} }} }} }}",
        "pub fn init(at: &Place<2>) -> (Cell, Shared) {",
        "let cell = match at.label() {",
        *(f"{k} => Cell::K{k}({cells[k].initial})," for k in numbers),
        '_ => panic!("no kind has this label"),',
        "};",
        "(cell, Shared { v: at.random(0) as R * 100.0 - 80.0 })",
        "}",
        "pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {",
        "let v = me.v;",
        "let sum = at.near([0, -1]).v + at.near([0, 1]).v + at.near([-1, 0]).v + at.near([1, 0]).v;",
        "let coupling = sum - 4.0 * v;",
        "let next = match cell {",
        *(f"Cell::K{k}(s) => kind{k}(v, s, p.dt)," for k in numbers),
        "};",
        "me.v = next + p.dt * coupling;",
        "}",
    ]
    for k, cell in enumerate(cells):
        text.append(f"fn kind{k}(v: R, s: &mut [R; {len(cell.initial)}], dt: R) -> R {{")
        text += [*cell.statements("rust", "let {}: R = {};", "s[{}]"), "}"]
    return "\n".join(text) + "\n"


def label_map(name: str, side: int, kinds: int, data: Path) -> NDArray[np.uint8]:
    rng = np.random.default_rng(1)
    # Both are always drawn, so that neither depends on which is asked for.
    scattered, regions = rng.integers(0, kinds, (side, side)), rng.integers(0, kinds, (REGIONS, REGIONS))
    if name == "dogrib":
        labels = np.pad(np.load(data / "maps/dogrib_fuels.npy"), [(0, side)] * 2, mode="wrap")[:side, :side]
    else:
        region = np.arange(side) * REGIONS // side
        labels = scattered if name == "random" else regions[np.ix_(region, region)]
    return np.ascontiguousarray(labels, dtype=np.uint8)


def start_voltage(side: int) -> NDArray[np.float32]:
    """Every phase of a beat, so that branches within a model diverge too."""
    return np.random.default_rng(2).uniform(-80, 20, (side, side)).astype(np.float32)


def difference(got: NDArray[np.floating], expected: NDArray[np.floating]) -> float:
    """In mV, what 99.9% of the cells differ by at most.

    In `f32`, a few land on a model's 0/0 point, and their NaN spreads. Up to 1% of the cells may be left out so.
    """
    finite = np.isfinite(got) & np.isfinite(expected)
    apart = np.abs(got[finite] - expected[finite])
    return float(np.quantile(apart, 0.999)) if apart.size >= 0.99 * got.size else float("inf")
