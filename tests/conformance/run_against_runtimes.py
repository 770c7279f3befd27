"""Holds `circlet run` against ONNX Runtime and LiteRT, on a folder of reference material.

The folder has real models in models/, ONE's test models in recipes/, and tools/oracle.py, which drives the two
runtimes. It is not part of the project, so `npm test` does not run this.
"""

import argparse
import fnmatch
import importlib
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Case = tuple[str, Callable[[], float], float]
TOLERANCE = 1e-4


class Judge:
    def __init__(self, folder: Path, command: list[str], flags: list[str]) -> None:
        sys.path.insert(0, str(folder / "tools"))
        self.oracle: Any = importlib.import_module("oracle")
        self.folder, self.command, self.flags = folder, command, flags

    def circlet(self, *words: object) -> Any:
        done = subprocess.run([*self.command, *map(str, words), "--json"], capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(" ".join(done.stderr.split()) or f"exit code {done.returncode}")
        return json.loads(done.stdout)

    def run(self, model: Path, inputs: list[Array]) -> list[Array]:
        names = [spec["name"] for spec in self.circlet("inspect", model)["inputs"]]
        with tempfile.TemporaryDirectory() as scratch:
            words = []
            for index, (name, array) in enumerate(zip(names, inputs, strict=True)):
                np.save(path := Path(scratch, f"{index}.npy"), array)
                words.append(f"--input={name}={path}")
            report = self.circlet("run", model, *words, *self.flags, "--output-dir", Path(scratch, "out"))
            return [np.load(output["file"]) for output in report["outputs"]]

    def model_error(self, path: Path, entry: dict[str, Any], shapes: dict[str, list[int]]) -> float:
        feed = self.oracle.random_feed(entry, shapes)
        inputs = list(feed.values())
        if path.suffix == ".onnx":
            want = self.oracle.run_onnx(path, feed)
        else:
            want = self.oracle.run_tflite(path.read_bytes(), inputs)
        return float(self.oracle.error(self.run(path, inputs), want))

    def recipe_error(self, path: Path) -> float:
        """Quantized inputs take their whole range, and quantized outputs may be one step off."""
        data = self.oracle.retag_as_tflite(path.read_bytes())
        runner = self.oracle.litert.Interpreter(model_content=data)
        inputs = self.oracle.random_tflite_inputs(data)
        rng = np.random.default_rng(0)
        for index, detail in enumerate(runner.get_input_details()):
            if detail["quantization"][0] and inputs[index].dtype.kind in "iu" and inputs[index].itemsize <= 2:
                limits = np.iinfo(inputs[index].dtype)
                inputs[index] = rng.integers(limits.min, limits.max, detail["shape"], detail["dtype"], endpoint=True)
        want = self.oracle.run_tflite(data, inputs)
        got = self.run(path, inputs)
        for index, detail in enumerate(runner.get_output_details()):
            a, b = got[index], want[index]
            if detail["quantization"][0] and b.dtype.kind in "iu" and (a.shape, a.dtype) == (b.shape, b.dtype):
                got[index] = np.where(np.abs(a.astype(np.int64) - b) <= 1, b, a)
        return float(self.oracle.error(got, want))

    def models(self) -> Iterator[Case]:
        for entry in json.loads((self.folder / "models/models.json").read_text()):
            path = self.folder / "models" / entry["file"]
            if path.suffix == ".circle":
                continue
            tolerance = entry.get("tolerance", TOLERANCE)
            shapes = {spec["name"]: spec["shape"] for spec in entry["inputs"]}
            yield path.name, partial(self.model_error, path, entry, shapes), tolerance
            if "alt_shapes" in entry:
                yield f"{path.name} resized", partial(self.model_error, path, entry, entry["alt_shapes"]), tolerance

    def recipes(self) -> Iterator[Case]:
        for row in self.oracle.read_tsv(self.folder / "recipes/o1.tsv"):
            if row["compare_values"] == "yes":
                path = self.folder / "recipes" / f"{row['name']}.circle"
                yield row["name"], partial(self.recipe_error, path), TOLERANCE


def passes(case: Case) -> bool:
    name, measure, tolerance = case
    try:
        error = measure()
    except (ValueError, RuntimeError) as problem:
        print(f"failed  {name}: {str(problem)[:300]}", flush=True)
        return False
    print(f"{'passed' if error <= tolerance else 'wrong':8}{name}: error {error:.1e}", flush=True)
    return error <= tolerance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", help="the circlet command under test")
    parser.add_argument("only", nargs="*", default=["*"], help="case names or glob patterns")
    parser.add_argument("--flags", default="", help="for `circlet run`, as in --flags=-O2")
    arguments = parser.parse_args()
    judge = Judge(arguments.folder.resolve(), shlex.split(arguments.command), shlex.split(arguments.flags))
    verdicts: list[bool] = []
    for kind, cases in (("models", judge.models()), ("recipes", judge.recipes())):
        found = [passes(case) for case in cases if any(fnmatch.fnmatch(case[0], only) for only in arguments.only)]
        print(f"{kind}: {sum(found)} of {len(found)} passed")
        verdicts += found
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
