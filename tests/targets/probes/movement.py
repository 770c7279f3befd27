"""Operators that move elements as their shapes and small operands say."""

import numpy as np

from .catalogue import ACTIVATIONS, KINDS, NUMBERS, QUANTIZED, fused, more, probes, shape_of, vary

EVERY_KIND = vary(kind=KINDS)
RANKS = vary(rank=[1, 2, 3, 5, 6, 7])
OPERANDS = vary(computed=True) + vary(index="int64")


@probes("RESHAPE", EVERY_KIND, RANKS, vary(computed=True), vary(form=["minus_one", "option_only", "no_option"]))
@more("RESHAPE", vary(form=["other_batch", "to_scalar"]))
def reshape(g, op, kind="float32", rank=4, computed=False, form=""):
    target = () if form == "to_scalar" else shape_of(rank)
    x = g.input([1, np.prod(target, dtype=int)] if form in ("other_batch", "to_scalar") else target[::-1], kind)
    written = [-1, *target[1:]] if form == "minus_one" else list(target)
    operands = [] if form == "option_only" else [g.operand(written, computed=computed)]
    return g.move(op, [x, *operands], x.value.reshape(target), newShape=None if form == "no_option" else written)


@probes("SQUEEZE", vary(kind=[*NUMBERS, "bool"]), vary(rank=[2, 5, 6]), vary(axes=[(), (-3,)]))
def squeeze(g, op, kind="float32", rank=4, axes=(1,)):
    x = g.input(np.insert(shape_of(rank - 1), 1, 1), kind)
    return g.move(op, [x], x.value.squeeze(1), squeezeDims=list(axes))


@probes("EXPAND_DIMS", vary(kind=[*NUMBERS, "bool"]), vary(rank=[4, 5, 6]), vary(axis=[0, -1]), OPERANDS)
def expand_dims(g, op, kind="float32", rank=3, axis=1, computed=False, index="int32"):
    x = g.input(shape_of(rank), kind)
    return g.move(op, [x, g.operand([axis], index, computed)], np.expand_dims(x.value, axis))


@probes("TRANSPOSE", EVERY_KIND, RANKS, vary(computed=True), vary(kind=QUANTIZED[:2], rank=[2, 3, 5]))
@more("TRANSPOSE", vary(order=[(0, 3, 1, 2), (0, 2, 1, 3), (0, 1, 2, 3), (0, -1, 1, 2), (0, 2, 1), (0, 1, 3, 2, 4)]))
def transpose(g, op, kind="float32", rank=4, order=(), computed=False):
    order = order or tuple(range(rank))[::-1]
    x = g.input(shape_of(len(order)), kind)
    return g.move(op, [x, g.operand(order, computed=computed)], x.value.transpose(order))


@probes(
    "CONCATENATION", EVERY_KIND, RANKS, vary(axis=[0, 1, 2]), vary(count=[1, 5, 6, 10, 11]), vary(activation="relu")
)
@more("CONCATENATION", vary(kind=QUANTIZED, form="other_scales"), vary(form=["constant", "empty", "twice"]))
@more("CONCATENATION", vary(rank=[2, 3, 5], axis=[0, 1]))
def concatenation(g, op, kind="float32", rank=4, axis=-1, count=2, activation="none", form=""):
    parts = [g.input(shape_of(rank), kind) for _ in range(1 if form else count)]
    if form == "other_scales":
        parts.append(g.input(shape_of(rank), kind, -1, 1))
    elif form:
        parts.append(parts[0] if form == "twice" else g.random([2, 3, 2, 0 if form == "empty" else 3]))
    y = ACTIVATIONS[activation](np.concatenate([x.value for x in parts], axis))
    return g.move(op, parts, y, axis=axis, **fused(activation))


@probes("PACK", EVERY_KIND, vary(rank=[0, 1, 2, 4, 5, 6]), vary(axis=[0, 3, -1]), vary(count=1), vary(constant=True))
def pack(g, op, kind="float32", rank=3, axis=None, count=2, constant=False):
    axis = min(rank, 1) if axis is None else axis
    parts = [(g.random if constant and i else g.input)(shape_of(rank), kind) for i in range(count)]
    return g.move(op, parts, np.stack([x.value for x in parts], axis), valuesCount=count, axis=axis)


@probes("UNPACK", EVERY_KIND, RANKS, vary(axis=[1, 3, -1]))
def unpack(g, op, kind="float32", rank=4, axis=0):
    x = g.input(shape_of(rank), kind)
    parts = [g.tensor(part, kind, x.encoding) for part in np.moveaxis(x.value, axis, 0)]
    g.node(op, [x], parts, num=len(parts), axis=axis)
    return parts


@more("SPLIT", vary(sizes=[(6,), (2, 2, 2), (1,) * 6]), vary(axis=0, sizes=(1, 1)), vary(sizes=[(2,) * 4, (2,) * 5]))
@more("SPLIT_V", vary(sizes=[(1, 2, 3), (2, -1), (2, 0, 4)]), vary(axis=1, sizes=(1, 2)))
@probes("SPLIT SPLIT_V", EVERY_KIND, RANKS, vary(computed=True), vary(axis=3))
def split(g, op, kind="float32", rank=4, axis=-1, sizes=(3, 3), computed=False):
    x = g.input((*shape_of(rank)[:-1], max(6, sum(sizes))), kind)
    parts = [g.tensor(part, kind, x.encoding) for part in np.split(x.value, np.cumsum(sizes[:-1], dtype=int), axis)]
    if op == "SPLIT":
        inputs = [g.operand([axis] if computed else axis, computed=computed), x]
    else:
        inputs = [x, g.operand(sizes, computed=computed), g.constant(axis)]
    g.node(op, inputs, parts, numSplits=len(parts))
    return parts


@more("SLICE", vary(kind="int32", rank=1))
@probes("SLICE", EVERY_KIND, RANKS, OPERANDS, vary(form=["minus_one", "computed_begin"]))
def slice_(g, op, kind="float32", rank=4, computed=False, index="int32", form=""):
    x = g.input(shape_of(rank), kind)
    y = x.value[(slice(1, None),) * rank]
    begin = g.operand([1] * rank, index, computed or form == "computed_begin")
    return g.move(op, [x, begin, g.operand([-1] * rank if form == "minus_one" else y.shape, index, computed)], y)


SLICES = {
    "masks": np.s_[:, 1:, :1, :],
    "steps": np.s_[0:2, 0:3:2, 0:2, 1:6:3],
    "negative": np.s_[0:2, -2:3, 0:-1, -4:-1],
    "beyond": np.s_[0:9, 1:9, 0:9, 2:99],
    "backwards": np.s_[0:2, 2:0:-1, 0:2, 5:0:-2],
    "reversed": np.s_[:, :, :, ::-1],
    "shrink_first": np.s_[1, 0:3, 0:2, 0:6],
    "shrink_inner": np.s_[0:2, 1, 0:2, 0:6],
    "shrink_last": np.s_[0:2, 0:3, 0:2, -1],
    "shrink_all": np.s_[1, 1, 1, 1],
    "ellipsis": np.s_[..., 1:3],
    "new_axis": np.s_[0:2, None, 1:3, 0:2],
    "fewer_axes": np.s_[0:2, 1:3],
    "empty": np.s_[0:2, 1:1, 0:2, 0:6],
}


@probes("STRIDED_SLICE", EVERY_KIND, RANKS, vary(computed=True), vary(form=list(SLICES)), vary(offset=True))
@more("STRIDED_SLICE", vary(rank=[2, 3, 5], step=2))
def strided_slice(g, op, kind="float32", rank=4, form="", computed=False, offset=False, step=1):
    x = g.input(shape_of(3 if form == "new_axis" else rank), kind)
    items = SLICES.get(form, tuple(slice(1, size, step) for size in x.value.shape))
    ranges = [slice(i, i + 1) if isinstance(i, int) else i if isinstance(i, slice) else slice(0, 0) for i in items]
    columns = np.transpose([(r.start or 0, (r.stop or 0) - offset, r.step or 1) for r in ranges])
    masks = {
        "beginMask": [r.start is None for r in ranges],
        "endMask": [r.stop is None for r in ranges],
        "ellipsisMask": [item is ... for item in items],
        "newAxisMask": [item is None for item in items],
        "shrinkAxisMask": [isinstance(item, int) for item in items],
    }
    options = {name: sum(bit << i for i, bit in enumerate(bits)) for name, bits in masks.items()}
    operands = [g.operand(column, computed=computed) for column in columns]
    return g.move(op, [x, *operands], x.value[items], offset=offset, **options)


@more("MIRROR_PAD", vary(mode="symmetric"))
@more("PADV2", vary(form=["computed_value", "vector_value"]))
@probes("PAD PADV2 MIRROR_PAD", EVERY_KIND, RANKS, OPERANDS, vary(axes=[(0,), (1, 2)]), vary(rank=3, batch=1))
def pad(g, op, kind="float32", rank=4, axes=(-1,), computed=False, index="int32", mode="reflect", form="", batch=0):
    x = g.input((batch, *shape_of(rank)[1:]) if batch else shape_of(rank), kind)
    widths = np.zeros((rank, 2), int)
    widths[list(axes)] = (1, 2) if axes == (-1,) else (1, 1)
    inputs = [x, g.operand(widths, index, computed)]
    if op == "MIRROR_PAD":
        return g.move(op, inputs, np.pad(x.value, widths, mode), mode=int(mode == "symmetric"))
    if op == "PADV2":
        inputs.append((g.given if form == "computed_value" else g.constant)([2] if form else 2, kind, x.encoding))
    return g.move(op, inputs, np.pad(x.value, widths, constant_values=inputs[2].value if op == "PADV2" else 0))


@probes("TILE", EVERY_KIND, RANKS, OPERANDS, vary(form="last_only"))
def tile(g, op, kind="float32", rank=4, computed=False, index="int32", form=""):
    x, counts = g.input(shape_of(rank), kind), [1, 1, 1, 3] if form else [2, 1, 3, 2, 1, 1, 2][:rank]
    return g.move(op, [x, g.operand(counts, index, computed)], np.tile(x.value, counts))


@probes("BROADCAST_TO", EVERY_KIND, vary(rank=[2, 3, 5, 6, 7]), OPERANDS, vary(source=[(6,), (1,), (1, 3, 2, 1)]))
def broadcast_to(g, op, kind="float32", rank=4, computed=False, index="int32", source=()):
    shape = shape_of(rank)
    x = g.input(source or (shape[0], 1, *shape[2:]), kind)
    return g.move(op, [x, g.operand(shape, index, computed)], np.broadcast_to(x.value, shape))


@probes("REVERSE_V2", EVERY_KIND, RANKS, vary(axes=[(1,), (3,), (-1,), (1, 2), (0, 2)]), vary(computed=True))
def reverse(g, op, kind="float32", rank=4, axes=(0,), computed=False):
    x = g.input(shape_of(rank), kind)
    return g.move(op, [x, g.operand(axes, computed=computed)], np.flip(x.value, axes))


@probes("REVERSE_SEQUENCE")
def reverse_sequence(g, op):
    x = g.input([2, 3, 4])
    return g.move(op, [x, g.given([2, 3])], [x.value[0, [1, 0, 2]], x.value[1, ::-1]], seqDim=1, batchDim=0)


@probes("DEPTH_TO_SPACE SPACE_TO_DEPTH", vary(kind=NUMBERS), vary(batch=2), vary(block=3))
def depth_and_space(g, op, kind="float32", batch=1, block=2):
    deep, wide = (batch, 2, 3, block * block * 3), (batch, 2 * block, 3 * block, 3)
    if op == "DEPTH_TO_SPACE":
        x = g.input(deep, kind)
        y = x.value.reshape(batch, 2, 3, block, block, 3).swapaxes(2, 3).reshape(wide)
    else:
        x = g.input(wide, kind)
        y = x.value.reshape(batch, 2, block, 3, block, 3).swapaxes(2, 3).reshape(deep)
    return g.move(op, [x], y, blockSize=block)


@probes("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", vary(kind=NUMBERS), vary(rank=3), vary(batch=2), vary(computed=True))
def batch_and_space(g, op, kind="float32", rank=4, batch=1, computed=False):
    blocks, edges = [2, 2][: rank - 2], [[1, 1], [0, 2]][: rank - 2]
    narrow, wide = (4 * batch, 3, 2, 3), (batch, 4, 2, 3)
    if rank == 3:
        narrow, wide = (2 * batch, 3, 3), (batch, 4, 3)
    places = np.pad(np.arange(1, np.prod(wide) + 1).reshape(wide), [[0, 0], *edges, [0, 0]])
    places = places.reshape(batch, 3, 2, -1, blocks[-1] if rank == 4 else 1, 3).transpose(2, 4, 0, 1, 3, 5)
    if op == "SPACE_TO_BATCH_ND":
        x = g.input(wide, kind)
        y = np.append(0, x.value)[places].reshape(narrow)
    else:
        x = g.input(narrow, kind)
        y = x.value.ravel()[np.argsort(places, None)[-np.prod(wide) :]].reshape(wide)
    return g.move(op, [x, g.operand(blocks, computed=computed), g.operand(edges, computed=computed)], y)


@probes("SHAPE", vary(kind=["int64", "bool", "qint8"]), vary(index="int64"), vary(rank=6))
@probes("RANK")
def shape(g, op, kind="float32", rank=4, index="int32"):
    x = g.input(shape_of(rank), kind)
    if op == "RANK":
        return g.op(op, [x], rank, index)
    return g.op(op, [x], x.value.shape, index, outType=2 if index == "int32" else 4)


@probes("BROADCAST_ARGS")
def broadcast_args(g, op):
    return g.op(op, [g.given([2, 1]), g.given([3])], [2, 3])


@probes("FILL", vary(kind=[*NUMBERS[:3], "bool"]), OPERANDS, vary(rank=6), vary(form="vector_value"))
def fill(g, op, kind="float32", rank=4, computed=False, index="int32", form=""):
    sizes = g.operand(shape_of(rank), index, computed)
    value = g.given([3], kind) if form else g.reshape(g.given([3], kind), ())
    return g.op(op, [sizes, value], np.full(sizes.value, value.value), kind, value.encoding)


@probes("RANGE", vary(kind=["float32", "int64"]), vary(step=-2))
def range_(g, op, kind="int32", step=2):
    limit = g.reshape(g.given([4 * step], kind), ())
    return g.op(op, [g.constant(1, kind), limit, g.constant(step, kind)], np.arange(1, 4 * step, step))
