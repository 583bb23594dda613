"""Derives the routines' polynomials. Needs mpmath: `python3 fit.py > coefficients.rs && cargo fmt`."""

import struct
from collections.abc import Callable

from mpmath import atanh, cos, exp, expm1, log, log1p, lu_solve, matrix, mp, mpf, pi, polyval, sin, sqrt

mp.prec = 256
GRID = 1000
Curve = Callable[[mpf], mpf]
Fit = tuple[float, float, int]


def remez(target: Curve, weight: Curve, low: mpf, high: mpf, terms: int) -> tuple[list[mpf], mpf]:
    """The coefficients, lowest first, of the P with the least `weight * |P - target|`, and that error."""
    points = [(low + high) / 2 - (high - low) / 2 * cos(pi * (i + 0.5) / GRID) for i in range(GRID)]
    samples = [(x, target(x), abs(weight(x))) for x in points]
    nodes = [GRID * (2 * i + 1) // (2 * terms + 3) for i in range(terms + 1)]
    while True:
        chosen = [samples[node] for node in nodes]
        rows = [[x**k for k in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)]
        *coefficients, level = lu_solve(matrix(rows), matrix([y for _, y, _ in chosen]))
        errors = [w * (polyval(coefficients[::-1], x) - y) for x, y, w in samples]
        worst = max(map(abs, errors))
        if worst < abs(level) * 1.001:
            return coefficients, worst
        nodes = alternating_peaks(errors, terms + 1)


def alternating_peaks(errors: list[mpf], count: int) -> list[int]:
    peaks = [0]
    for i, error in enumerate(errors):
        if (error < 0) != (errors[peaks[-1]] < 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def single(value: mpf) -> float:
    """The shortest literal that rounds to the same `f32`."""
    literals = (float(f"{float(value):.{digits}e}") for digits in range(9))
    return next(literal for literal in literals if struct.pack("f", literal) == struct.pack("f", value))


def emit(name: str, identity: str, target: Curve, weight: Curve, single_fit: Fit, double_fit: Fit) -> None:
    """Prints one constant. Each fit is `(low, high, terms)`, and a type with no terms has none."""
    print(f"\n/// `{identity}`.\n///")
    fields = []
    for ty, literal, (low, high, terms) in [("f32", single, single_fit), ("f64", float, double_fit)]:
        coefficients: list[mpf] = []
        if terms:
            coefficients, error = remez(target, weight, mpf(low), mpf(high), terms)
            print(f"/// - `{ty}`: on [{low}, {high}], within 2^{float(log(error, 2)):.1f}")
        fields.append(f"{ty}: &[{', '.join(str(literal(c)) for c in coefficients)}]")
    print(f"pub(super) const {name}: Polynomial = Polynomial {{ {', '.join(fields)} }};")


def exp_tail(r: mpf) -> mpf:
    return (expm1(r) - r) / r**2


print("//! Written by `fit.py`: minimax polynomials `P`, lowest power first. Each interval is that of `P`'s")
print("//! argument; each error is relative to the left side, before the coefficients are rounded.")
print("\nuse super::builder::Polynomial;")
emit(
    "EXP",
    "exp(r) = 1 + r + r^2 P(r)",
    exp_tail,
    lambda r: r**2 / exp(r),
    (-0.3466, 0.3466, 5),
    (-0.3466, 0.3466, 10),
)
emit(
    "EXP_M1",
    "exp(r) - 1 = r + r^2 P(r)",
    exp_tail,
    lambda r: r**2 / expm1(r),
    (-0.3466, 0.3466, 5),
    (-0.3466, 0.3466, 10),
)
emit(
    "LN_1P",
    "ln(1 + f) = f - f^2 / 2 + f^3 P(f)",
    lambda f: (log1p(f) - f + f**2 / 2) / f**3,
    lambda f: f**3 / log1p(f),
    (-0.2929, 0.4143, 8),
    (-0.2929, 0.4143, 19),
)
emit(
    "ATANH",
    "atanh(s) = s + s^3 / 3 + s^5 P(s^2)",
    lambda z: (atanh(sqrt(z)) / sqrt(z) - 1 - z / 3) / z**2,
    lambda z: z**2 * sqrt(z) / atanh(sqrt(z)),
    (0, 0.02944, 3),
    (0, 0.02944, 8),
)
# Both reach past (pi / 4)^2, as the quadrant of a large argument comes from a rounded 2 / pi.
# `f32` has its own, in trig.rs.
emit(
    "SIN",
    "sin(r) = r + r^3 P(r^2)",
    lambda z: (sin(sqrt(z)) / sqrt(z) - 1) / z,
    lambda z: z * sqrt(z) / sin(sqrt(z)),
    (0, 0, 0),
    (0, 0.617, 6),
)
emit(
    "COS",
    "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)",
    lambda z: (cos(sqrt(z)) - 1 + z / 2) / z**2,
    lambda z: z**2 / cos(sqrt(z)),
    (0, 0, 0),
    (0, 0.617, 6),
)
