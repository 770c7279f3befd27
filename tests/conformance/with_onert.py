"""Converts ONNX models to Circle, and holds the results of Samsung's runtime against ONNX Runtime's.

    python tests/conformance/with_onert.py MODEL.onnx... [--size 8] [--tolerance 1e-4]

Not part of `npm test`; samsung_requirements.txt lists what it needs. Exits 1 if a model runs and is wrong.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from harness import Array, Graph, RefusedError, assert_matches, circlet, run_onnx

RUNNER = """
import sys, numpy as np, onert
model, inputs, outputs = sys.argv[1:]
np.savez(outputs, *onert.infer.session(model).infer(list(np.load(inputs).values())))
"""


class OnertError(Exception):
    """onert cannot load or run the file. The argument is what it said."""


def run_onert(model: Path, inputs: Sequence[Array]) -> list[Array]:
    """In a process of its own, since onert aborts on some files."""
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
        np.savez(given, *inputs)
        done = subprocess.run(
            [sys.executable, "-c", RUNNER, model, given, results],
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        if done.returncode:
            lines = done.stderr.splitlines() or [f"exit code {done.returncode}"]
            raise OnertError(lines[-1] if lines[0].startswith("Traceback") else lines[0])
        return list(np.load(results).values())


def verdict_on_onert(model: Path, inputs: Sequence[Array], want: Sequence[Array], tolerance: float) -> tuple[str, str]:
    try:
        assert_matches(run_onert(model, inputs), want, tolerance)
    except OnertError as error:
        return "not run", str(error)
    except AssertionError as error:
        return "wrong", " ".join(str(error).split())
    return "matches", ""


def compare(source: Path, feed: Mapping[str, Array], tolerance: float) -> tuple[str, str]:
    shapes = [f"--input-shape={name}={','.join(map(str, x.shape))}" for name, x in feed.items() if x.ndim]
    with tempfile.TemporaryDirectory() as folder:
        try:
            circlet("convert", source, "-o", result := Path(folder, "model.circle"), *shapes)
        except RefusedError as error:
            return "refused", " ".join(str(error).split())
        return verdict_on_onert(result, list(feed.values()), run_onnx(source, feed), tolerance)


def random_feed(source: Path, open_size: int) -> dict[str, Array]:
    graph = onnx.load(source, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    feed, numbers = {}, Graph()
    for value in (value for value in graph.input if value.name not in weights):
        tensor = value.type.tensor_type
        shape = [size.dim_value if size.dim_value > 0 else open_size for size in tensor.shape.dim]
        feed[value.name] = numbers.random(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), 0, 1)
    return feed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=8, help="for every open size")
    parser.add_argument("--tolerance", type=float, default=1e-4, help="as a share of the largest output")
    arguments = parser.parse_args()
    verdicts = []
    for source in arguments.models:
        verdict, detail = compare(source, random_feed(source, arguments.size), arguments.tolerance)
        print(f"{verdict:8} {source.name} {detail[:200]}", flush=True)
        verdicts.append(verdict)
    return int("wrong" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
