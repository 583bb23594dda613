"""Runs `manykind bench`, for the scripts beside this one."""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def messages(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr


def seconds_of_run(messages: str) -> float:
    """From the closing line of `manykind run`."""
    amount, unit = re.findall(r" in ([\d.]+)(\w+):", messages)[-1]
    return float(amount) * {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--manykind", default="manykind", help="the program to time")
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--log", type=Path, help="append every figure to this file, as a line of JSON for each case"
    )
    parser.add_argument(
        "--compile-for", metavar="ARCH", help="only fill MANYKIND_CACHE with CUBINs; needs no GPU"
    )
    return parser


@dataclass
class Result:
    device: str
    # Seconds per step, by plan.
    plans: dict[str, float]
    auto_plan: str
    auto: float
    # Of a copy of the bytes that a step must move.
    floor: float

    def verdict(self) -> str:
        best = min(self.plans, key=self.plans.__getitem__)
        fastest = self.plans[best]
        return f"best {best} {fastest * 1e3:.4f} ms; auto {self.auto_plan} takes {self.auto / fastest:.2f} times that"


def log(options: argparse.Namespace, name: str, figures: dict[str, Any]) -> None:
    if options.log:
        with options.log.open("a") as file:
            print(json.dumps({"case": name, **figures}), file=file)


def bench(options: argparse.Namespace, name: str, model: Path, *arguments: str) -> Result | None:
    """There is no result if it only compiles."""
    command = [options.manykind, "bench", model, *arguments]
    if options.compile_for:
        output(*command, f"--compile-for={options.compile_for}")
        return None
    figures = json.loads(output(*command, f"--device={options.device}", "--json"))
    log(options, name, figures)
    plans = {row["plan"]: row["median"] for row in figures["plans"]}
    auto = figures["auto"]
    return Result(figures["description"], plans, auto["plan"], auto["median"], figures["floor"])
