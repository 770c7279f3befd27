"""Converts chains of 15,000 and 150,000 ONNX nodes, natively and in WASM. Ten times the nodes should cost ten times."""

import multiprocessing
import subprocess
import tempfile
from pathlib import Path

from support.measure import CIRCLET, NODE_CIRCLET, ROOT, cost, figure

FIRST_RELEASE = "4972f3f"


def write_chain(path: Path, length: int) -> None:
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    nodes, weights = [], []
    steps = [("Conv", [4, 4, 1, 1]), ("Mul", [4, 1, 1]), ("Add", [4, 1, 1]), ("Relu", None), ("Tanh", None)]
    rng = np.random.default_rng(0)
    for i in range(length):
        op, shape = steps[i % len(steps)]
        nodes.append(helper.make_node(op, [f"t{i}", f"w{i}"] if shape else [f"t{i}"], [f"t{i + 1}"]))
        if shape:
            weights.append(numpy_helper.from_array(rng.random(shape, np.float32), f"w{i}"))
    first, last = (helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, ["n", 4, "h", "w"]) for i in (0, length))
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        chains = [(Path(folder, f"{length}.onnx"), length) for length in (15_000, 150_000)]
        # In another process, whose memory does not count towards the commands'.
        with multiprocessing.Pool(1) as pool:
            pool.starmap(write_chain, chains)
        for name, command in (("native", [CIRCLET]), ("WASM", NODE_CIRCLET)):
            short, long = (cost(*command, "convert", path, "-o", Path(folder, "out.circle")) for path, _ in chains)
            figure(f"150,000 nodes, {name}: time", long.seconds, "s")
            figure(f"150,000 nodes, {name}: peak RSS", long.megabytes, "MB")
            figure(f"150,000 / 15,000 nodes, {name}: time", long.seconds / short.seconds, "x", at_most=15)
            figure(f"150,000 / 15,000 nodes, {name}: peak RSS", long.megabytes / short.megabytes, "x", at_most=15)
        first = subprocess.check_output(["node", ROOT / "tests/bench/support/released.mjs", FIRST_RELEASE], text=True)
        words = ["convert", chains[1][0], "-o", Path(folder, "out.circle")]
        rounds = [(cost(first.strip(), *words), cost(CIRCLET, *words)) for _ in range(3)]
        then, now = map(min, zip(*rounds, strict=True))
        figure(f"150,000 nodes, {FIRST_RELEASE}: time", then.seconds, "s")
        figure(f"150,000 nodes, {FIRST_RELEASE} / now: time", then.seconds / now.seconds, "x", at_least=4)
        figure(f"150,000 nodes, {FIRST_RELEASE} / now: peak RSS", then.megabytes / now.megabytes, "x", at_least=2)
