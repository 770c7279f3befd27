"""Branches, loops and resource variables."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat_model import Graph

from .catalogue import probes, vary


@probes("IF", vary(taken=False), vary(kind=["int32", "int64", "qint8"]))
@probes(
    "IF", vary(form=["passes_through", "constant", "no_operands", "scalar_condition", "unused_operand"]), plain=False
)
def branch(g, op, kind="float32", taken=True, form=""):
    condition = g.given([taken], "bool")
    condition = g.reshape(condition, ()) if form == "scalar_condition" else condition
    operands = [g.input([2, 3], kind) for _ in range({"no_operands": 0, "unused_operand": 2}.get(form, 1))]
    results, arms = [], [Graph(g), Graph(g)]
    for arm, name, function in zip(arms, ("ADD", "MUL"), (np.add, np.multiply), strict=True):
        ports = [arm.port(x.value, kind, x.encoding) for x in operands]
        y = arm.random([2, 3]) if form in ("constant", "no_operands") else ports[0]
        if form not in ("constant", "passes_through"):
            y = arm.op(name, [y, y], function(y.value, y.value), encoding=(0.1, 0))
        arm.close(y)
        results.append(y)
    y = results[not taken]
    return g.op(op, [condition, *operands], y.value, kind, y.encoding, thenSubgraphIndex=1, elseSubgraphIndex=2)


@probes(
    "WHILE",
    vary(trips=[0, 1]),
    vary(counter="int64"),
    vary(scalar=True),
    vary(form=["swaps", "swaps_copies", "passes_through", "twice", "constant", "grows", "slices", "result_is_read"]),
)
def loop(g, op, trips=3, counter="int32", scalar=False, form=""):
    """The variables are a counter, a and b."""
    start = [g.constant(0 if scalar else [0], counter), g.input([3, 2]), g.input([3, 2])]

    def step(body, values):
        i, a, b = (body.port(value, x.kind) for value, x in zip(values, start, strict=True))

        def add(x, y):
            return body.op("ADD", [x, y], x.value + y.value)

        def grown():
            y = body.op("CONCATENATION", [a, b], np.concatenate([a.value, b.value]))
            a.table.shapeSignature = y.table.shapeSignature = [-1, 2]
            return y

        def row():
            return body.op("GATHER", [b, i], b.value[i.value])

        forms = {
            "": lambda: [add(a, b), add(b, b)],
            "swaps": lambda: [b, a],
            "swaps_copies": lambda: [body.reshape(b, [3, 2]), body.reshape(a, [3, 2])],
            "passes_through": lambda: [add(a, b), b],
            "twice": lambda: [add(a, b)] * 2,
            "constant": lambda: [add(a, b), body.constant(np.ones([3, 2]), "float32")],
            "grows": lambda: [grown(), add(b, b)],
            "slices": lambda: [add(a, row()), add(b, b)],
            "result_is_read": lambda: [y := add(a, b), add(add(y, b), add(b, b))],
        }
        return [add(i, body.constant(1, counter)), *forms[form]()]

    values = [x.value for x in start]
    condition, body = Graph(g), Graph(g)
    i, a, _ = (condition.port(x.value, x.kind) for x in start)
    condition.close(condition.op("LESS", [i, condition.constant(trips, counter)], i.value < trips, "bool"))
    body.close(*step(body, values))
    for _ in range(trips):
        values = [y.value for y in step(Graph(), values)]
    results = [g.tensor(value, x.kind) for value, x in zip(values, start, strict=True)]
    if form == "grows":
        results[1].table.shape, results[1].table.shapeSignature, a.table.shapeSignature = [3, 2], [-1, 2], [-1, 2]
    g.node(op, start, results, condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    return results[1:]


@probes("VAR_HANDLE")
def resource_variable(g, op):
    """With CALL_ONCE, ASSIGN_VARIABLE and READ_VARIABLE."""

    def handle(graph):
        y = graph.op(op, [], 0, "int32", container="", sharedName="state")
        y.table.type = schema.TensorType.RESOURCE
        return y

    setup = Graph(g)
    first = setup.random([2, 3])
    setup.node("ASSIGN_VARIABLE", [handle(setup), first], [])
    g.node("CALL_ONCE", [], [], initSubgraphIndex=setup.close())
    x, state = g.input([2, 3]), g.op("READ_VARIABLE", [handle(g)], first.value, "float32")
    return g.op("ADD", [x, state], x.value + state.value)
