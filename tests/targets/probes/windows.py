"""Convolutions, pools and resizing."""

import numpy as np
from flat_model import Array, Shape

from .catalogue import ACTIVATIONS, FUSED, QUANTIZED, fused, more, probes, vary
from .linear import WEIGHTS, make_bias, make_weights

GEOMETRY = vary(batch=2) + vary(stride=[(2, 2), (1, 3)], same=[True, False])
POOLS = {
    "AVERAGE_POOL_2D": np.nanmean,
    "MAX_POOL_2D": np.nanmax,
    "L2_POOL_2D": lambda x, axis: np.sqrt(np.nanmean(x**2, axis)),
}


def taps(x: Array, window: Shape, stride: Shape, dilation: Shape, same: bool, fill: float = 0) -> Array:
    """What each place of the window sees: [place, batch, spatial axes of the result..., channels]."""
    spans = (np.array(window) - 1) * dilation + 1
    sizes = np.array(x.shape[1:-1])
    extra = np.maximum((sizes - 1) // stride * stride + spans - sizes, 0) * same
    padded = np.pad(x, [(0, 0), *zip(extra // 2, extra - extra // 2, strict=True), (0, 0)], constant_values=fill)
    ends = sizes + extra - spans + 1
    starts = np.array(list(np.ndindex(*window))) * dilation
    return np.stack([padded[(slice(None), *map(slice, start, start + ends, stride))] for start in starts])


def geometry(same: bool, stride: Shape, dilation: Shape = ()) -> dict[str, int]:
    options = {f"stride{axis}": n for axis, n in zip("WHD", stride[::-1], strict=False)}
    options |= {f"dilation{axis}Factor": n for axis, n in zip("WHD", dilation[::-1], strict=False)}
    return options | {"padding": int(not same)}


@more("CONV_2D", vary(groups=[2, 4, 8]), vary(groups=2, kind=QUANTIZED[:2]), vary(groups=2, weights="hybrid"))
@more("CONV_2D", vary(kind=QUANTIZED[:2], window=(1, 1), stride=[(1, 1), (2, 2)]))
@more("CONV_2D", vary(weights="hybrid_per_channel", window=(1, 1), stride=(2, 2)))
@more("CONV_2D", vary(groups=2, outputs=6), vary(weights="computed", bias="none"))
@more(
    "DEPTHWISE_CONV_2D",
    vary(outputs=16, kind=["float32", *QUANTIZED[:2]]),
    vary(outputs=16, weights="hybrid_per_channel"),
)
@more("DEPTHWISE_CONV_2D", vary(channels=1, kind=["float32", "qint8"]), vary(outputs=16, dilation=(2, 2)))
@probes(
    "CONV_2D DEPTHWISE_CONV_2D",
    WEIGHTS,
    GEOMETRY,
    vary(window=[(1, 1), (2, 4)], stride=[(1, 1), (2, 2)]),
    vary(dilation=[(2, 2), (1, 3)], same=[True, False]),
    vary(dilation=(2, 2), stride=(2, 2)),
    vary(kind=QUANTIZED[:2], dilation=(2, 2)),
    vary(kind=QUANTIZED[:2], stride=(1, 3)),
    vary(weights=["hybrid", "hybrid_per_channel"], batch=2),
    vary(weights=["hybrid", "hybrid_per_channel"], window=(1, 1)),
    vary(weights="hybrid_per_channel", dilation=(2, 2)),
)
def convolution(
    g, op, kind="float32", weights="", bias="", activation="none", batch=1, channels=8, outputs=8, groups=1, **form
):
    window, stride, dilation = form.get("window", (3, 3)), form.get("stride", (1, 1)), form.get("dilation", (1, 1))
    x, options = g.input([batch, 7, 8, channels], kind), geometry(form.get("same", True), stride, dilation)
    seen = taps(x.value, window, stride, dilation, form.get("same", True))
    if op == "CONV_2D":
        w = make_weights(g, [outputs, *window, channels // groups], kind, weights)
        filters = w.value.reshape(groups, outputs // groups, len(seen), -1)
        y = np.einsum("tnhwgc,gotc->nhwgo", seen.reshape(*seen.shape[:-1], groups, -1), filters)
    else:
        w, options["depthMultiplier"] = make_weights(g, [1, *window, outputs], kind, weights, 3), outputs // channels
        y = np.einsum("tnhwc,tcm->nhwcm", seen, w.value.reshape(len(seen), channels, -1))
    operands, offset = make_bias(g, x, w, outputs, bias)
    y = ACTIVATIONS[activation](y.reshape(*y.shape[:3], -1) + offset)
    return g.op(op, [x, w, *operands], y, **options, **fused(activation))


@probes("CONV_3D")
def convolution_3d(g, op):
    x, w, ones = g.input([1, 3, 4, 5, 2]), g.random([2, 2, 2, 2, 3]), (1, 1, 1)
    y = np.einsum("t...c,tco->...o", taps(x.value, (2, 2, 2), ones, ones, False), w.value.reshape(8, 2, 3))
    return g.op(op, [x, w], y, **geometry(False, ones, ones))


@probes("CONV_3D_TRANSPOSE")
def transposed_convolution_3d(g, op):
    x, w, ones = g.input([1, 3, 4, 5, 2]), g.random([1, 1, 1, 3, 2]), (1, 1, 1)
    y = x.value @ w.value[0, 0, 0].T
    return g.op(op, [g.constant(y.shape), w, x], y, "float32", **geometry(False, ones, ones))


@probes("TRANSPOSE_CONV", WEIGHTS, GEOMETRY, vary(window=[(1, 1), (2, 2), (3, 3), (5, 5)]), vary(computed=True))
@more("TRANSPOSE_CONV", vary(stride=(1, 1)), vary(extra=1, same=False), vary(window=(3, 3), extra=-1))
@more("TRANSPOSE_CONV", vary(window=(3, 3), same=False), vary(window=(3, 3), stride=(3, 3)))
def transposed_convolution(
    g, op, kind="float32", weights="", bias="", activation="none", batch=1, window=(4, 4), stride=(2, 2), **form
):
    """`extra` gives one of the other sizes from which a convolution would lead to the input's."""
    x, w = g.input([batch, 3, 4, 4], kind), make_weights(g, [5, *window, 4], kind, weights)
    same, reach = form.get("same", True), np.multiply((2, 3), stride) + window
    sizes = (np.multiply((3, 4), stride) if same else reach) + form.get("extra", 0)
    whole = np.zeros((batch, 20, 20, 5))
    for i, j in np.ndindex(*window):
        whole[:, i :: stride[0], j :: stride[1]][:, :3, :4] += x.value @ w.value[:, i, j].T
    top, left = np.maximum(reach - sizes, 0) // 2
    operands, offset = make_bias(g, x, w, 5, bias)
    y = ACTIVATIONS[activation](whole[:, top : top + sizes[0], left : left + sizes[1]] + offset)
    shape = g.operand(y.shape, computed=form.get("computed", False))
    return g.op(op, [shape, w, x, *operands], y, kind, **geometry(same, stride), **fused(activation))


@probes("L2_POOL_2D")
@probes(
    "AVERAGE_POOL_2D MAX_POOL_2D",
    vary(kind=[*QUANTIZED, "float16"]),
    GEOMETRY,
    vary(activation=FUSED),
    vary(window=(1, 1), stride=[(1, 1), (2, 2)]),
    vary(window=(2, 2), stride=(3, 3)),
    vary(window=[(2, 4), (7, 8)], same=False),
    vary(window=(9, 9)),
    vary(kind="qint8", rescale=True),
)
def pool(g, op, kind="float32", batch=1, window=(3, 3), stride=(1, 1), same=True, activation="none", rescale=False):
    x = g.input([batch, 7, 8, 3], kind, -8, 8)
    y = ACTIVATIONS[activation](POOLS[op](taps(x.value, window, stride, (1, 1), same, np.nan), 0))
    options = {"filterHeight": window[0], "filterWidth": window[1], **geometry(same, stride), **fused(activation)}
    return g.op(op, [x], y, encoding=None if rescale else x.encoding, **options)


def resampling(old: int, new: int, mode: str, nearest: bool) -> Array:
    """The matrix that resizes one axis."""
    scale = (old - 1) / (new - 1) if mode == "align_corners" and new > 1 else old / new
    at = (np.arange(new) + 0.5 * (mode == "half_pixel")) * scale
    if nearest:
        at = np.floor(at + 0.5 * (mode == "align_corners"))
    elif mode == "half_pixel":
        at -= 0.5
    return np.maximum(1 - np.abs(np.clip(at, 0, old - 1)[:, None] - np.arange(old)), 0)


@probes(
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
    vary(kind=[*QUANTIZED, "int32"]),
    vary(mode=["asymmetric", "align_corners", "half_pixel"], size=[(8, 10), (7, 13), (3, 2), (1, 1)]),
    vary(kind=QUANTIZED[:2], mode="half_pixel"),
    vary(batch=2),
    vary(computed=True),
)
def resize(g, op, kind="float32", mode="asymmetric", size=(8, 10), batch=1, computed=False):
    x = g.input([batch, 4, 5, 3], kind)
    rows, columns = (resampling(old, new, mode, "NEAREST" in op) for old, new in zip((4, 5), size, strict=True))
    y = np.einsum("ih,jw,nhwc->nijc", rows, columns, x.value)
    options = {"alignCorners": mode == "align_corners", "halfPixelCenters": mode == "half_pixel"}
    return g.move(op, [x, g.operand(size, computed=computed)], y, **options)
