"""Memory for 2 GB of inline weights, one tensor of 1.5 GB and a file for each of 1,000 tensors, in every writer."""

import filecmp
import multiprocessing
import tempfile
from pathlib import Path

from support.measure import CIRCLET, NODE_CIRCLET, cost, figure


def aside(function: str, *arguments: object) -> object:
    """Calls into awkward_models. Run in another process, whose memory does not count towards the commands'."""
    from support import awkward_models

    return getattr(awkward_models, function)(*arguments)


def measure(label: str, command: list[object], source: Path, result: Path) -> None:
    seconds, megabytes = cost(*command, "convert", source, "-o", result)
    figure(f"{label}: time", seconds, "s")
    figure(f"{label}: peak RSS", megabytes, "MB", at_most=256)


if __name__ == "__main__":
    for name in ("inline_2g", "one_tensor", "many_files"):
        with tempfile.TemporaryDirectory() as temporary, multiprocessing.Pool(1) as pool:
            folder = Path(temporary)
            source, native, other = (folder / file for file in (f"{name}.onnx", "native.tflite", "other.tflite"))
            pool.apply(aside, ("write", name, folder))
            measure(f"{name}, native", [CIRCLET], source, native)
            right = pool.apply(aside, ("holds_transposed_weights", name, native))
            figure(f"{name}: the weights are NumPy's transposes", right, "", at_least=1)
            measure(f"{name}, WASM in Node", NODE_CIRCLET, source, other)
            figure(f"{name}: both builds write the same file", filecmp.cmp(native, other, False), "", at_least=1)
            other.unlink()
            measure(f"{name}, that result to Circle", [CIRCLET], native, folder / "again.circle")
            measure(f"{name}, to ONNX", [CIRCLET], source, folder / "again.onnx")
