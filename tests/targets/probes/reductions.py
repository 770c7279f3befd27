"""Operators that combine the elements along an axis."""

import numpy as np

from .catalogue import INDICES, NUMBERS, QUANTIZED, more, probes, shape_of, vary

REDUCTIONS = {
    "MEAN": np.mean,
    "SUM": np.sum,
    "REDUCE_MAX": np.max,
    "REDUCE_MIN": np.min,
    "REDUCE_PROD": np.prod,
    "REDUCE_ANY": np.any,
    "REDUCE_ALL": np.all,
}
SOFTMAX_ENCODINGS = {"qint8": (1 / 256, -128), "quint8": (1 / 256, 0), "qint16": (2**-15, 0)}


@more(
    "MEAN SUM REDUCE_MAX",
    vary(axes=[(0,), (1,), (2,), (1, 2), (1, 3), (2, 3), (0, 1, 2, 3)], keep=[True, False]),
    vary(rank=[1, 2, 3, 5], keep=False),
    vary(rank=3, axes=(1,), keep=[True, False]),
    vary(kind=QUANTIZED[:2], axes=(1, 2), keep=[True, False]),
    vary(axes=[(), (1, 1), (2, 1), (-3, -2)]),
    vary(form="scalar_axis"),
    vary(computed=True),
    vary(index="int64"),
)
@more("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD", vary(kind=NUMBERS))
@more("REDUCE_MAX", vary(kind=["int8", "uint8"]), vary(form="negative"))
@probes(" ".join(REDUCTIONS), vary(rank=[2, 3, 5, 6, 7]), vary(keep=False))
def reduce(g, op, kind="float32", rank=4, axes=(-1,), keep=True, computed=False, index="int32", form=""):
    kind = "bool" if op in ("REDUCE_ANY", "REDUCE_ALL") else kind
    x = g.input(shape_of(rank), kind, -3, -1 if form == "negative" else 4)
    y = REDUCTIONS[op](x.value, tuple(set(axes)), keepdims=keep)
    along = g.operand(axes[0] if form == "scalar_axis" else axes, index, computed)
    return g.op(op, [x, along], y, encoding=x.encoding if op in ("REDUCE_MAX", "REDUCE_MIN") else None, keepDims=keep)


@probes("CUMSUM", vary(kind=[*INDICES, "qint8"]), vary(rank=[2, 3, 5, 6]), vary(axis=[0, 3, -1]), vary(computed=True))
@more("CUMSUM", vary(exclusive=True), vary(reverse=True), vary(rank=[1, 2, 3], axis=0))
def cumsum(g, op, kind="float32", rank=4, axis=1, computed=False, exclusive=False, reverse=False):
    x = g.input(shape_of(rank), kind)
    y = np.flip(np.cumsum(np.flip(x.value, axis), axis), axis) if reverse else np.cumsum(x.value, axis)
    along = g.operand([axis] if computed else axis, computed=computed)
    return g.op(op, [x, along], y - x.value * exclusive, exclusive=exclusive, reverse=reverse)


@more("SOFTMAX", vary(beta=0.5), vary(kind="float16"), vary(kind=QUANTIZED[:2], rank=[2, 3]))
@probes("SOFTMAX LOG_SOFTMAX", vary(kind=QUANTIZED), vary(rank=[1, 2, 3, 5, 6, 7]), vary(high=200))
def softmax(g, op, kind="float32", rank=4, beta=1.0, high=4):
    x = g.input(shape_of(rank), kind, high=high)
    shifted = beta * (x.value - x.value.max(-1, keepdims=True))
    y = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    if op == "SOFTMAX":
        return g.op(op, [x], np.exp(y), encoding=SOFTMAX_ENCODINGS.get(kind), beta=beta)
    return g.op(op, [x], y, encoding={"qint8": (1 / 16, 127), "quint8": (1 / 16, 255)}.get(kind))


@probes("L2_NORMALIZATION", vary(kind=QUANTIZED[:2]), vary(rank=[1, 2, 3, 5]), vary(form="zeros"))
def l2_normalization(g, op, kind="float32", rank=4, form=""):
    x = g.given(np.zeros([2, 6]), kind) if form else g.input(shape_of(rank), kind)
    y = x.value / np.maximum(np.linalg.norm(x.value, axis=-1, keepdims=True), 1e-6)
    return g.op(op, [x], y, encoding=(1 / 128, 128 * (kind == "quint8")))


@probes("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(g, op):
    x, band = g.input(shape_of(4)), np.abs(np.subtract.outer(range(6), range(6))) <= 1
    return g.op(op, [x], x.value * (2 + 0.1 * x.value**2 @ band) ** -0.75, radius=1, bias=2.0, alpha=0.1, beta=0.75)


@probes("INSTANCE_NORM")
def instance_norm(g, op):
    x, gamma, beta, axes = g.input(shape_of(4)), g.random([6]), g.random([6]), (1, 2)
    y = (x.value - x.value.mean(axes, keepdims=True)) / np.sqrt(x.value.var(axes, keepdims=True) + 1e-3)
    return g.op(op, [x, gamma, beta], y * gamma.value + beta.value, epsilon=1e-3)


@probes("RMS_NORM", vary(rank=[2, 3, 5]), vary(scales=1))
def rms_norm(g, op, rank=4, scales=6):
    x, gamma = g.input(shape_of(rank)), g.random([scales])
    return g.op(
        op, [x, gamma], x.value * gamma.value / np.sqrt(np.mean(x.value**2, -1, keepdims=True) + 0.1), epsilon=0.1
    )


@probes("ROPE", vary(shape=[(1, 2, 1, 8), (1, 1, 3, 8), (1, 2, 3, 8), (2, 1, 1, 8), (1, 3, 8)]))
@more("ROPE", vary(shape=(1, 2, 3, 8), form="whole_tables"))
def rope(g, op, shape=(1, 1, 1, 8), form=""):
    x = g.input(shape)
    sin, cos = (g.input(shape if form else (1,) * (len(shape) - 2) + shape[-2:]) for _ in range(2))
    turned = np.concatenate([-x.value[..., 4:], x.value[..., :4]], -1)
    return g.op(op, [x, sin, cos], x.value * cos.value + turned * sin.value)
