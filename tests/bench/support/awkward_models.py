"""Writes a model that is large in an awkward way, as FOLDER/NAME.onnx with any data files: `NAME FOLDER`."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# The sizes between a chain's MatMuls, each of whose weights must be transposed.
CHAINS = {
    "inline_2g": [4096] * 32,
    "one_tensor": [19001, 19751],
    "many_files": [720] * 1001,
}


def write(name: str, folder: Path) -> None:
    sizes, rng = CHAINS[name], np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(len(sizes) - 1):
        values = rng.random(sizes[i : i + 2], np.float32)
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"y{i}"]),
            helper.make_node("Tanh", [f"y{i}"], [f"x{i + 1}"]),
        ]
        if name == "inline_2g":
            weights.append(numpy_helper.from_array(values, f"w{i}"))
            continue
        values.tofile(folder / f"w{i}")
        tensor = TensorProto(name=f"w{i}", dims=values.shape, data_type=TensorProto.FLOAT, data_location="EXTERNAL")
        tensor.external_data.add(key="location", value=f"w{i}")
        weights.append(tensor)
    ends = [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, sizes[i]]) for i in (0, len(sizes) - 1)]
    model = helper.make_model(
        helper.make_graph(nodes, name, ends[:1], ends[1:], weights), opset_imports=[helper.make_opsetid("", 17)]
    )
    onnx.save(model, folder / f"{name}.onnx")


def holds_transposed_weights(name: str, result: Path) -> bool:
    """Whether LiteRT finds each weight of the chain, transposed, in a .tflite file."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    runner = Interpreter(str(result), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    layers = [op for op in runner._get_ops_details() if op["op_name"] == "FULLY_CONNECTED"]
    sizes, rng = CHAINS[name], np.random.default_rng(0)
    return len(layers) == len(sizes) - 1 and all(
        np.array_equal(runner.get_tensor(op["inputs"][1]), rng.random(sizes[i : i + 2], np.float32).T)
        for i, op in enumerate(layers)
    )


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
