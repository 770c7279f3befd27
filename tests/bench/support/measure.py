"""Timing whole commands, for the benchmarks that are written in Python."""

import atexit
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[3]
CIRCLET = os.environ.get("CIRCLET", str(ROOT / "build/native/circlet"))
NODE_CIRCLET = ["node", ROOT / "wasm/bin/circlet.js"]
UNET_DIMS = ["--dim=batch=1", "--dim=sequence=77"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*words: object, cwd: Path | None = None) -> Cost:
    """Wall time and peak RSS. The latter includes this process's own, so a script that reports it must stay small."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=cwd)
    errors = process.stderr.read() if process.stderr else b""
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(f"{words[0]} failed: {errors.decode()[-500:]}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def fastest(*runs: Callable[[], object], seconds: float = 3) -> list[float]:
    """In milliseconds. They take turns, a few runs at a time, so that each finds its weights in the cache."""
    best = [float("inf")] * len(runs)
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for index, run in enumerate(runs):
            for _ in range(3):
                start = time.perf_counter()
                run()
                best[index] = min(best[index], (time.perf_counter() - start) * 1000)
    return best


def figure(name: str, value: float, unit: str, at_most: float | None = None, at_least: float | None = None) -> None:
    """Prints a figure, and makes the script fail if it misses its target."""
    target = f"at most {at_most}" if at_most else f"at least {at_least}" if at_least else ""
    missed = not (at_least or 0) <= value <= (at_most or float("inf"))
    if missed:
        atexit.register(os._exit, 1)
    print(f"{name:64} {value:9.3g} {unit:3} {target}{': MISSED' if missed else ''}", flush=True)


def model(variable: str, path: str) -> Path | None:
    """The model at `path` within the folder that an environment variable names."""
    found = Path(os.environ.get(variable, ""), path)
    if variable in os.environ and found.exists():
        return found
    print(f"Not measured: set {variable} to a folder that holds {path}.", file=sys.stderr)
    return None
