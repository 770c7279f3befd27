"""Operators that take or find positions."""

import numpy as np

from .catalogue import INDICES, KINDS, NUMBERS, QUANTIZED, more, probes, shape_of, vary


@probes(
    "GATHER",
    vary(kind=KINDS),
    vary(rank=[1, 2, 3, 5, 6]),
    vary(index=["int64", "int16"]),
    vary(axis=[0, 1, 2, -1], constant=[False, True]),
    vary(indices=[(), (1,), (1, 4), (2, 3)], rank=[2, 3], constant=[False, True]),
    vary(form="table", kind=["float32", "qint8", "int32"], indices=[(3,), (1, 4)]),
    vary(index="int64", constant=True),
)
def gather(g, op, kind="float32", rank=4, axis=0, index="int32", indices=(3,), constant=False, form=""):
    x = g.random([7, 6], kind) if form == "table" else g.input(shape_of(rank), kind)
    at = (g.random if constant else g.input)(indices, index, 0, x.value.shape[axis])
    return g.move(op, [x, at], np.take(x.value, at.value, axis), axis=axis)


@more("GATHER", vary(form="batch_dims"))
def gather_in_batches(g, op, form):
    x, at = g.input([2, 5, 3]), g.input([2, 4], "int32", 0, 5)
    return g.move(op, [x, at], [x.value[i, at.value[i]] for i in range(2)], axis=1, batchDims=1)


@probes(
    "GATHER_ND", vary(kind=KINDS), vary(rank=[2, 5, 6]), vary(index="int64"), vary(depth=[1, 4]), vary(constant=True)
)
def gather_nd(g, op, kind="float32", rank=4, index="int32", depth=2, constant=False):
    x, at = g.input(shape_of(rank), kind), (g.random if constant else g.input)([3, depth], index, 0, 2)
    return g.move(op, [x, at], x.value[tuple(at.value.T)])


@probes("EMBEDDING_LOOKUP", vary(kind="qint8"), vary(form=["hybrid", "hybrid_per_row"]))
def embedding_lookup(g, op, kind="float32", form=""):
    scales = np.linspace(0.04, 0.1, 7) if form == "hybrid_per_row" else 0.04
    table = g.constant(g.draw([7, 8]), "qint8", (scales, 0)) if form else g.random([7, 8], kind)
    at = g.given([5, 0, 2])
    return g.op(op, [at, table], table.value[at.value], kind, None if form else table.encoding)


@probes("SCATTER_ND", vary(kind=[*NUMBERS[:3], "bool"]), vary(rank=[1, 6]), vary(index="int64"), vary(computed=True))
def scatter_nd(g, op, kind="float32", rank=3, index="int32", computed=False):
    y = np.zeros((5, *shape_of(rank - 1)))
    at, updates = g.given([[3], [1]], index), g.input([2, *y.shape[1:]], kind)
    y[[3, 1]] = updates.value
    return g.op(op, [at, updates, g.operand(y.shape, index, computed)], y, kind, updates.encoding)


@probes("DYNAMIC_UPDATE_SLICE", vary(kind=[*NUMBERS[:3], "bool"]), vary(index="int64"), vary(rank=[2, 5]))
def dynamic_update_slice(g, op, kind="float32", rank=4, index="int32"):
    x, update = g.input(shape_of(rank), kind), g.input([*shape_of(rank)[:-1], 2], kind)
    y = x.value.copy()
    y[..., 3:5] = update.value
    return g.move(op, [x, update, g.given([0] * (rank - 1) + [3], index)], y)


@probes("ONE_HOT", vary(kind=[*INDICES, "bool"]), vary(index="int64"), vary(axis=0), vary(rank=[1, 3]), vary(off=2))
def one_hot(g, op, kind="float32", rank=2, index="int32", axis=-1, off=0):
    at = g.input(shape_of(rank), index, 0, 5)
    y = np.moveaxis(np.where(at.value[..., None] == np.arange(5), 1, off), -1, axis)
    return g.op(op, [at, g.constant(5), g.constant(1, kind), g.constant(off, kind)], y, kind, axis=axis)


@probes("SPARSE_TO_DENSE")
def sparse_to_dense(g, op):
    inputs = [g.given([1, 3]), g.constant([4]), g.given([5, 6], "float32"), g.constant(0, "float32")]
    return g.op(op, inputs, [0, 5, 0, 6], "float32")


@probes("SEGMENT_SUM UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD")
def segments(g, op):
    x, reduce = g.input([4, 3]), getattr(np, op.split("_")[-1].lower())
    inputs = [x, g.given([0, 0, 1, 1])] + ([] if op == "SEGMENT_SUM" else [g.constant(2)])
    return g.op(op, inputs, reduce(x.value.reshape(2, 2, 3), 1))


@probes("MATRIX_DIAG MATRIX_SET_DIAG")
def diagonal(g, op):
    x = g.input([3])
    return g.op(op, [x] if op == "MATRIX_DIAG" else [g.given(np.eye(3), "float32"), x], np.diag(x.value))


@probes(
    "ARG_MAX ARG_MIN",
    vary(kind=[*NUMBERS, "bool"]),
    vary(rank=[1, 2, 3, 5, 6]),
    vary(axis=[0, 1, 3]),
    vary(to="int64"),
    vary(index="int64"),
    vary(computed=True),
    vary(form=["ties", "vector_axis"]),
    vary(negative=True, size=[3, 6, 8]),
)
def arg_extreme(g, op, kind="float32", rank=4, axis=-1, to="int32", index="int32", computed=False, form="", **row):
    shape = (*shape_of(rank)[:-1], row.get("size", 6))
    values = g.draw(shape, "int32" if form or kind in QUANTIZED else kind, high=-1 if row.get("negative") else 4)
    x = g.given(values, kind)
    along = g.operand([axis] if computed or form == "vector_axis" else axis, index, computed)
    y = (np.argmax if op == "ARG_MAX" else np.argmin)(x.value, axis)
    return g.op(op, [x, along], y, to, outputType=2 if to == "int32" else 4)


@probes("TOPK_V2", vary(kind=NUMBERS), vary(rank=[1, 3, 4, 5]), vary(computed=True), vary(form="ties"), vary(size=6))
def top_k(g, op, kind="float32", rank=2, computed=False, form="", size=8):
    shape = (*shape_of(rank)[:-1], size)
    x = g.given(g.draw(shape, "int32", 0, 3), kind) if form else g.input(shape, kind)
    at = np.argsort(-x.value, kind="stable")[..., :3]
    results = [g.tensor(np.take_along_axis(x.value, at, -1), kind, x.encoding), g.tensor(at, "int32")]
    g.node(op, [x, g.operand([3] if computed else 3, computed=computed)], results)
    return results


@probes("WHERE", vary(kind=["float32", "int32"]))
def where(g, op, kind="bool"):
    x = g.input([3, 4], kind)
    y = g.op(op, [x], np.argwhere(x.value), "int64")
    y.table.shape, y.table.shapeSignature = [1, 2], [-1, 2]
    return y


@probes("UNIQUE")
def unique(g, op):
    results = [g.tensor([4, 2], "int32"), g.tensor([0, 1, 0], "int32")]
    g.node(op, [g.given([4, 2, 4])], results, idxOutType=2)
    return results


@probes("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def suppression(g, op):
    boxes, scores = [[0, 0, 1, 1], [0, 0, 1, 0.9], [2, 2, 3, 3]], [0.8, 0.9, 0.5]
    inputs = [g.given(boxes, "float32"), g.given(scores, "float32"), g.constant(2)]
    inputs += [g.constant(threshold, "float32") for threshold in (0.5, 0.1)]
    results = [g.tensor([1, 2], "int32"), g.tensor(2, "int32")]
    if op.endswith("5"):
        inputs.append(g.constant(0, "float32"))
        results.insert(1, g.tensor([0.9, 0.5], "float32"))
    g.node(op, inputs, results)
    return results
