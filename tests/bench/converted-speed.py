"""Runs full-size models on ONNX Runtime, and their conversions on LiteRT, each on one thread. Arguments name models."""

import sys
import tempfile
from pathlib import Path

import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from support.measure import CIRCLET, ROOT, cost, fastest, figure, model

sys.path.append(str(ROOT / "tests/conformance"))
from full_size import SUBJECTS, TOLERANCE, Array, largest_error, shape_flags


def compare(name: str, source: Path, result: Path) -> None:
    feed = SUBJECTS[name].feed(1)
    cost(CIRCLET, "convert", source, "-o", result, *shape_flags(feed))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(source, options)
    litert = Interpreter(str(result), num_threads=1)
    litert.allocate_tensors()
    inputs = {port["index"]: feed[port["name"]] for port in litert.get_input_details()}
    outputs = [port["index"] for port in litert.get_output_details()]

    def on_litert() -> list[Array]:
        for index, value in inputs.items():
            litert.set_tensor(index, value)
        litert.invoke()
        return [litert.get_tensor(index) for index in outputs]

    theirs, ours = fastest(lambda: session.run(None, feed), on_litert)
    figure(f"{name}: error", largest_error(on_litert(), session.run(None, feed)), "", at_most=TOLERANCE)
    figure(f"{name}: ONNX Runtime", theirs, "ms")
    figure(f"{name}: LiteRT", ours, "ms")
    figure(f"{name}: LiteRT / ONNX Runtime", ours / theirs, "x", at_most=1.1)


for name in sys.argv[1:] or SUBJECTS:
    if source := model("CIRCLET_FULL_MODELS", f"{name}.onnx"):
        with tempfile.TemporaryDirectory() as folder:
            compare(name, source, Path(folder, "model.tflite"))
