"""The custom operators of TFLite and MediaPipe.

LiteRT's own kernels give the expected values where it has them. MediaPipe's are computed here, element by element.
"""

import itertools
import struct

import numpy as np
from flat_model import Array, Graph, Model, Tensor
from harness import run_tflite

from .catalogue import probes, vary

SAME, VALID = 1, 2


def as_litert_computes(g: Graph, name: str, inputs: list[Tensor], count: int, **options: object) -> Model:
    def built(shapes: list[tuple[int, ...]]) -> Model:
        for result, shape in zip(results, shapes, strict=True):
            result.table.shape = list(shape)
        return g.finish(*results)

    results = [g.tensor(0, "float32") for _ in range(count)]
    g.node(name, inputs, results, **options)
    expected = run_tflite(built([(1,)] * count).file, g.feed)
    model = built([y.shape for y in expected])
    model.outputs = expected
    return model


@probes(
    "CUSTOM:TFLite_Detection_PostProcess",
    vary(kind="quint8"),
    vary(labels=[2]),
    vary(regular=True, per_class=[100, 2]),
    vary(regular=True, threshold=0.97),
    vary(background=False),
)
def detection(
    g: Graph,
    op: str,
    kind: str = "float32",
    labels: int = 1,
    regular: bool = False,
    per_class: int = 100,
    threshold: float = 0.1,
    background: bool = True,
) -> Model:
    """LiteRT leaves the places that no box takes unwritten, except in the regular variant."""
    codes, scores = g.input([1, 40, 4], kind, -2, 2), g.input([1, 40, 3 + background], kind, 0, 1)
    anchors = g.random([40, 4], kind, 0.2, 0.7)
    model = as_litert_computes(
        g,
        op,
        [codes, scores, anchors],
        4,
        max_detections=5,
        max_classes_per_detection=labels,
        detections_per_class=per_class,
        use_regular_nms=regular,
        nms_score_threshold=threshold,
        nms_iou_threshold=0.3,
        num_classes=3,
        y_scale=10.0,
        x_scale=8.0,
        h_scale=5.0,
        w_scale=4.0,
    )
    model.tolerance = 1e-4
    return model


@probes("CUSTOM:AudioSpectrogram", vary(squared=True), vary(window=[32]))
def spectrogram(g: Graph, op: str, squared: bool = False, window: int = 30) -> Model:
    return as_litert_computes(g, op, [g.input([100, 2])], 1, window_size=window, stride=16, magnitude_squared=squared)


@probes("CUSTOM:Mfcc", vary(lowest=[300.75]))
def mfcc(g: Graph, op: str, lowest: float = 20) -> Model:
    limits = {"lower_frequency_limit": lowest, "upper_frequency_limit": 4000.0}
    inputs = [g.input([2, 3, 129], low=0, high=5), g.constant([16000])]
    return as_litert_computes(g, op, inputs, 1, filterbank_channel_count=20, dct_coefficient_count=13, **limits)


@probes("CUSTOM:Convolution2DTransposeBias", vary(taps=[3, 4]), vary(padding=VALID, taps=3), vary(size=5, taps=[2, 4]))
def transposed_convolution(g: Graph, op: str, padding: int = SAME, taps: int = 2, size: int = 4) -> Tensor:
    x, weights, bias = g.input([1, size, 6, 2]), g.random([3, taps, taps, 2]), g.random([3])
    whole = np.zeros([1, 2 * size - 2 + taps, 10 + taps, 3]) + bias.value
    for row, column in itertools.product(range(size), range(6)):
        patch = np.einsum("c,ohwc->hwo", x.value[0, row, column], weights.value)
        whole[0, 2 * row : 2 * row + taps, 2 * column : 2 * column + taps] += patch
    for axis, length in ((1, size), (2, 6)):
        border = max(0, taps - (length - 1) % 2 - 1) if padding == SAME else 0
        whole = np.take(whole, np.arange(whole.shape[axis] - border) + border // 2, axis)
    return g.op(op, [x, weights, bias], whole, struct=struct.pack("3i", padding, 2, 2))


def pool_options(padding: int, window: tuple[int, int], strides: tuple[int, int]) -> bytes:
    return struct.pack("10i", padding, *strides[::-1], *window[::-1], *[0] * 5)


def pooled_with_places(
    g: Graph, x: Tensor, padding: int, window: tuple[int, int], strides: tuple[int, int]
) -> list[Tensor]:
    padded = x.value
    for axis, taps, stride in zip((1, 2), window, strides, strict=True):
        length = x.value.shape[axis]
        border = max(0, (-(-length // stride) - 1) * stride + taps - length) if padding == SAME else 0
        widths = [(border // 2, border - border // 2) if i == axis else (0, 0) for i in range(4)]
        padded = np.pad(padded, widths, constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, (1, 2))[:, :: strides[0], :: strides[1]]
    windows = windows.reshape(*windows.shape[:4], -1)
    results = [g.tensor(windows.max(-1), "float32"), g.tensor(windows.argmax(-1) + 0.1, "float32")]
    g.node("CUSTOM:MaxPoolingWithArgmax2D", [x], results, struct=pool_options(padding, window, strides))
    return results


@probes("CUSTOM:MaxPoolingWithArgmax2D", vary(window=[(3, 2)], padding=[SAME, VALID]))
def pool(g: Graph, _: str, padding: int = SAME, window: tuple[int, int] = (2, 2)) -> list[Tensor]:
    return pooled_with_places(g, g.input([1, 7, 6, 2]), padding, window, (2, 2))


@probes("CUSTOM:MaxUnpooling2D", vary(window=[(3, 2)]))
def unpool(g: Graph, op: str, window: tuple[int, int] = (2, 2)) -> Tensor:
    x = g.input([1, 6, 4, 2])
    maxima, places = pooled_with_places(g, x, SAME, window, window)
    spread = maxima.value.repeat(window[0], 1).repeat(window[1], 2)
    return g.op(op, [maxima, places], np.where(x.value == spread, spread, 0), struct=pool_options(SAME, window, window))


@probes("CUSTOM:FusedBatchNormV3")
def batch_statistics(g: Graph, op: str) -> list[Tensor]:
    x, (scale, offset, mean, variance) = g.input([1, 3, 4, 2]), (g.random([2], low=1) for _ in range(4))
    own_mean, own_variance = x.value.mean((0, 1, 2)), x.value.var((0, 1, 2))
    y = (x.value - own_mean) / np.sqrt(own_variance + 1e-3) * scale.value + offset.value
    values = [y, mean.value * 0.999 + own_mean / 1000, variance.value * 0.999 + own_variance * 12 / 11 / 1000]
    results = [g.tensor(value, "float32") for value in [*values, own_mean, own_variance, [0]]]
    g.node(op, [x, scale, offset, mean, variance], results, is_training=True)
    return results[:3]


def sampled(image: Array, x: float, y: float) -> Array:
    rows, columns = np.indices(image.shape[:2])
    weights = np.maximum(0, 1 - abs(rows - y)) * np.maximum(0, 1 - abs(columns - x))
    return np.asarray(np.einsum("hw,hwc->c", weights, image))


@probes("CUSTOM:Resampler")
def resampler(g: Graph, op: str) -> Tensor:
    image, warp = g.input([2, 4, 5, 3]), g.input([2, 4, 5, 2], low=-2, high=6)
    values = [sampled(image.value[at[0]], *warp.value[at]) for at in np.ndindex(2, 4, 5)]
    return g.op(op, [image, warp], np.reshape(values, image.value.shape))


@probes("CUSTOM:TransformTensorBilinear")
def crop(g: Graph, op: str) -> Tensor:
    image = g.input([1, 6, 7, 2])
    transform = g.given([[[0.9, -0.4, 0, 1.3], [0.4, 0.9, 0, -0.7], [0, 0, 1, 0], [0, 0, 0, 1]]], "float32")
    values = []
    for row, column in np.ndindex(4, 5):
        x, y = transform.value[0, :2] @ [column + 0.5, row + 0.5, 0, 1] - 0.5
        values.append(sampled(image.value[0], x, y) * (0 <= x <= 6 and 0 <= y <= 5))
    return g.op(op, [image, transform], np.reshape(values, [1, 4, 5, 2]), version=2, output_height=4, output_width=5)


@probes("CUSTOM:TransformLandmarks", vary(width=2))
def moved_landmarks(g: Graph, op: str, width: int = 3) -> Tensor:
    points, transform = g.input([1, 5, width]), g.input([1, 4, 4])
    moved = points.value.copy()
    moved[..., :2] = points.value[..., :2] @ transform.value[0, :2, :2].T + transform.value[0, :2, 3]
    return g.op(op, [points, transform], moved, version=2)


@probes("CUSTOM:Landmarks2TransformMatrix")
def crop_transform(g: Graph, op: str) -> Tensor:
    points, subset = g.input([1, 8, 3], low=0, high=50), [0, 2, 3, 5, 7]
    flat = points.value[0, :, :2]
    angle = 0.3 - np.arctan2(*(flat[4] - flat[1])[::-1])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turned = flat[subset] @ turn.T
    linear = turn.T * np.ptp(turned, axis=0) * [1.5 / 16, 1.2 / 12]
    matrix = np.eye(4)
    matrix[:2, :2], matrix[:2, 3] = linear, turn.T @ (turned.min(0) + turned.max(0)) / 2 - linear @ [8, 6]
    options = {"left_rotation_idx": 1, "right_rotation_idx": 4, "target_rotation_radians": 0.3, "subset_idxs": subset}
    return g.op(
        op, [points], matrix[None], version=2, output_width=16, output_height=12, scale_x=1.5, scale_y=1.2, **options
    )
