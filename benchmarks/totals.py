"""Times what a `Max` and a `Sum` add to light stencils, and an iteration of cg.rs against its bytes and against CuPy."""

import argparse
import importlib.util
import tempfile
import time
from pathlib import Path

import bench

ROOT = Path(__file__).parent.parent
PLAIN_PLANS = ["switch/columns", "select/columns"]
ONE_PASS = "select/columns/march1"
HEAT = """use manykind::prelude::*;
type R = REAL;
pub enum Solid { Copper, Steel }
pub struct Shared { pub v: R }
pub fn init(at: &Place<2>) -> (Solid, Shared) {
    let [y, x] = [0, 1].map(|axis| at.pos()[axis] as R / at.shape()[axis] as R - 0.5);
    (if (x * 40.0).sin() < y { Solid::Copper } else { Solid::Steel }, Shared { v: START })
}
pub fn conduct(solid: &Solid, me: &mut Shared, at: &Site<Solid, Shared, 2>) {
    let around = at.near([-1, 0]).v + at.near([1, 0]).v + at.near([0, -1]).v + at.near([0, 1]).v;
    me.v += (around - 4.0 * me.v) * match solid { Solid::Copper => 0.2, Solid::Steel => 0.03 };
}
"""
YEE_START = """
type R = f32;
pub fn init(at: &Place<2>) -> (Medium, Fields) {
    let medium = match at.index() / 1000 % 9 { 0 => Medium::Glass, 1 => Medium::Lossy, _ => Medium::Vacuum };
    (medium, Fields { e: at.normal(), h_down: 0.0, h_right: 0.0 })
}
"""
TAKING = """
#[derive(Default)]
pub struct Totals { pub peak: Max<R>, pub energy: Sum<R> }
#[derive(Default)]
pub struct Seen { pub peak: R, pub energy: R }
pub fn look(seen: &mut Seen, t: &mut Totals) {
    (seen.peak, seen.energy) = (t.peak.take().unwrap_or(0.0), t.energy.take());
}
"""


def stencils() -> dict[str, tuple[str, str]]:
    """Each model, whose last item is a phase, and the field that it is to measure."""
    # A pulse's tails span every exponent, which is the worst case for an exact sum.
    starts = {"noise": "at.uniform()", "a pulse": "(-2000.0 * (x * x + y * y)).exp()"}
    cases = {
        f"heat, {real}, {name}": (HEAT.replace("REAL", real).replace("START", start), "v")
        for real in ["f32", "f64"]
        for name, start in starts.items()
    }
    yee = (ROOT / "benchmarks/yee.rs").read_text().replace("pub fn faraday", f"{YEE_START}pub fn faraday")
    return {**cases, "yee.rs": (yee, "e")}


def with_totals(source: str, field: str) -> str:
    head, _, body = source.rpartition("2>) {")
    adding = f"t.peak.add(me.{field}.abs()); t.energy.add(me.{field} * me.{field});"
    return f"{head}2>, t: &Totals) {{{body.rstrip().removesuffix('}')}{adding} }}{TAKING}"


def time_stencils(options: argparse.Namespace, scratch: Path) -> None:
    flags = [
        f"--shape={options.side}x{options.side}",
        *(f"--plan={plan}" for plan in [*PLAIN_PLANS, ONE_PASS]),
    ]
    for name, (source, field) in stencils().items():
        times = []
        for label, text in [(name, source), (f"{name}, with totals", with_totals(source, field))]:
            (scratch / "model.rs").write_text(text)
            if result := bench.bench(options, label, scratch / "model.rs", *flags):
                times.append([result.plans[ONE_PASS], min(result.plans[plan] for plan in PLAIN_PLANS)])
        for way, plain, adding in (
            zip(["one pass", "a launch for each phase"], *times, strict=True) if times else []
        ):
            both = f"{plain * 1e6:.0f} µs, and {adding * 1e6:.0f} µs with totals"
            print(f"{name}, {way}: {both}: {adding / plain - 1:+.1%}", flush=True)


def cupy_iteration(side: int, iterations: int = 200) -> float:
    """The seconds of one. Its scalars stay on the device too, and it never looks whether to stop."""
    import cupy as cp

    x, r, ap = (cp.zeros((side, side)) for _ in range(3))
    r[1:-1, 1:-1] = 1
    p, rr = r.copy(), cp.vdot(r, r)
    laplacian = cp.ElementwiseKernel("T me, T a, T b, T c, T d", "T sum", "sum = 4 * me - a - b - c - d")
    add_scaled = cp.ElementwiseKernel("T a, T scale, T b", "T sum", "sum = a + scale * b")
    for iteration in range(-10, iterations):
        if iteration == 0:
            cp.cuda.Device().synchronize()
            start = time.perf_counter()
        laplacian(p[1:-1, 1:-1], p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:], ap[1:-1, 1:-1])
        alpha = rr / cp.vdot(p, ap)
        add_scaled(x, alpha, p, x)
        add_scaled(r, -alpha, ap, r)
        earlier, rr = rr, cp.vdot(r, r)
        add_scaled(r, rr / earlier, p, p)
    cp.cuda.Device().synchronize()
    return (time.perf_counter() - start) / iterations


def time_solver(options: argparse.Namespace) -> None:
    side = options.side // 2
    flags = [f"--shape={side}x{side}", *(f"--plan={plan}" for plan in PLAIN_PLANS)]
    if result := bench.bench(options, "cg.rs", ROOT / "models/cg.rs", *flags):
        print(
            f"cg.rs on {result.device}: {result.verdict()}, {result.auto / result.floor:.2f} times its bytes"
        )
        if options.device == "cuda" and importlib.util.find_spec("cupy"):
            seconds = cupy_iteration(side)
            print(f"  CuPy takes {seconds * 1e6:.0f} µs, {seconds / result.auto:.2f} times as long")


def main() -> None:
    parser = bench.parser(__doc__)
    parser.add_argument("--side", type=int, default=8192, help="of the stencils' grid; the solver's has half")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        time_stencils(options, Path(scratch))
    time_solver(options)


if __name__ == "__main__":
    main()
