"""ONNX's own operator tests, converted for each target. They join operators in ways that no probe does."""

import functools
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conversions import SUFFIXES, broken_promise, convert_for
from flat_model import Model
from onnx import numpy_helper
from runtimes import Runtime, difference

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
TYPES = {np.dtype(name) for name in ("float32", "int32", "int64", "bool", "int8", "uint8")}
TOLERANCE = 1e-3


def arrays_of(folder, side, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{side}_{i}.pb")) for i in range(count)]


def model_of(folder):
    """None unless its ends are plain tensors, and ONNX Runtime itself gives the expected outputs."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
        return None
    inputs, outputs = arrays_of(folder, "input", len(graph.input)), arrays_of(folder, "output", len(graph.output))
    if any(array.dtype not in TYPES for array in inputs + outputs):
        return None
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options())
        results = session.run(None, {value.name: x for value, x in zip(graph.input, inputs, strict=True)})
    except Exception:  # It has a class for each kind of failure.
        return None
    if difference(results, outputs, TOLERANCE):
        return None
    # Real models hold their axes, sizes and scales as constants.
    for index in reversed(range(1, len(inputs))):
        x = inputs[index]
        if x.size <= 1 or (x.ndim == 1 and x.dtype == np.int64) or graph.node[0].op_type in ("Resize", "Upsample"):
            graph.initializer.append(numpy_helper.from_array(inputs.pop(index), graph.input.pop(index).name))
    return Model(model.SerializeToString(), inputs, outputs, TOLERANCE)


def options():
    chosen = onnxruntime.SessionOptions()
    chosen.log_severity_level = 4
    chosen.intra_op_num_threads = 1
    return chosen


@functools.cache
def cases():
    # An expanded case is the body of a function, which the plain case is lowered to as well.
    folders = [folder for folder in sorted(CASES.iterdir()) if "_expanded" not in folder.name]
    return {folder.name: model for folder in folders if (model := model_of(folder))}


@pytest.mark.parametrize("target", SUFFIXES)
def test_what_converts_runs_there(target, tmp_path):
    faults, converted = [], 0
    with Runtime(target) as runtime:
        for name, model in cases().items():
            conversion = convert_for(target, model, tmp_path)
            converted += conversion.code == 0
            if conversion.code != 1 and (fault := broken_promise(runtime, model, conversion)):
                faults.append(f"{name}: {fault}")
    assert not faults, "\n".join(faults)
    assert converted > 0.85 * len(cases()) > 500
