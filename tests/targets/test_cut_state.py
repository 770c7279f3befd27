"""Cuts of TFLite files whose operators are tied by more than tensors."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from conversions import convert
from flat_model import Graph
from harness import operators


def test_a_variable_keeps_its_assignments_and_a_subgraph_goes_with_its_caller(tmp_path):
    g = Graph()
    start, branch = Graph(g), Graph(g)

    def handle(graph, name):
        resource = graph.tensor(0, "int32")
        resource.table.type = schema.TensorType.RESOURCE
        graph.node("VAR_HANDLE", [], [resource], container="", sharedName=name)
        return resource

    for name in ("total", "other"):
        start.node("ASSIGN_VARIABLE", [handle(start, name), start.constant([0, 0], "float32")], [])
    branch.close(branch.op("NEG", [branch.input([2])], [0, 0]))
    x, flag = g.input([2]), g.given([True], "bool")
    g.node("CALL_ONCE", [], [], initSubgraphIndex=start.close())
    total = g.op("ADD", [g.op("READ_VARIABLE", [handle(g, "total")], [0, 0], "float32"), x], x.value)
    g.node("ASSIGN_VARIABLE", [handle(g, "total"), total], [])
    chosen = g.op("IF", [flag, total], x.value, "float32", thenSubgraphIndex=2, elseSubgraphIndex=2)
    g.node("ASSIGN_VARIABLE", [handle(g, "other"), chosen], [])

    file = convert(g.finish(chosen), tmp_path, ".tflite", f"--new-output={total.table.name}").file
    assert "IF" not in operators(file)
    assert len(schema.ModelT.InitFromPackedBuf(file).subgraphs) == 2
    runner = Interpreter(model_content=file).get_signature_runner()
    results = [runner(**{x.table.name: x.value})[total.table.name] for _ in range(2)]
    np.testing.assert_allclose(results, [x.value, 2 * x.value])
