"""Pools, with unequal height and width, in every padding and rounding mode."""

import numpy as np
import pytest
from harness import Graph

AXES = {1: ["w"], 2: ["h", "w"], 3: ["d", "h", "w"]}
EXPLICIT = [
    {"kernel_shape": [3, 2]},
    {"kernel_shape": [2, 3], "strides": [2, 3]},
    {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
    {"kernel_shape": [3, 5], "pads": [1, 2, 1, 2]},
    {"kernel_shape": [4, 3], "strides": [3, 2], "pads": [0, 2, 3, 1]},
    {"kernel_shape": [2, 2], "strides": [3, 4], "pads": [1, 0, 1, 1]},
    {"kernel_shape": [2, 3], "strides": [2, 1], "dilations": [3, 2], "pads": [1, 0, 0, 2]},
    {"kernel_shape": [3, 2], "strides": [1, 2], "dilations": [1, 2]},
    {"kernel_shape": [3], "strides": [2], "pads": [2, 1]},
    {"kernel_shape": [2, 3, 2], "strides": [2, 1, 3], "pads": [1, 0, 1, 0, 1, 1]},
]
WINDOWS = [
    *({**window, "ceil_mode": mode} for window in EXPLICIT for mode in (0, 1)),
    *({"kernel_shape": [4, 3], "strides": [3, 2], "auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")),
]


def image(g, window, dtype=np.float32, low=-2, high=2):
    return g.input(["n", 3, *AXES[len(window["kernel_shape"])]], dtype, low, high)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_max_pool_of_negative_values(window):
    g = Graph()
    g.check(g.MaxPool(image(g, window, high=-1), **window))


@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("window", WINDOWS[1::2], ids=str)
def test_max_pool_indices(window, storage_order):
    g = Graph()
    g.check(*g.MaxPool(image(g, window), outputs=2, storage_order=storage_order, **window))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_max_pool_of_bytes(dtype):
    g = Graph()
    g.check(g.MaxPool(image(g, EXPLICIT[4], dtype, 0, 255), **EXPLICIT[4]))


@pytest.mark.parametrize("count_include_pad", [0, 1])
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_average_pool(window, count_include_pad):
    g = Graph()
    g.check(g.AveragePool(image(g, window), count_include_pad=count_include_pad, **window))


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("window", WINDOWS[8:14], ids=str)
def test_lp_pool(window, p):
    g = Graph()
    g.check(g.LpPool(image(g, window), p=p, **window))


@pytest.mark.parametrize("axes", AXES.values(), ids=str)
def test_global_pools(axes):
    g = Graph()
    x = g.input(["n", 3, *axes])
    g.check(g.GlobalAveragePool(x), g.GlobalMaxPool(x), g.GlobalLpPool(x), g.GlobalLpPool(x, p=3))


def test_zeros_before_a_max_pool_take_part():
    g = Graph()
    padded = g.Pad(g.input(["n", 2, "h", "w"], high=-1), [0, 0, 1, 1, 0, 0, 1, 1])
    g.check(g.MaxPool(padded, kernel_shape=[3, 3]), g.AveragePool(padded, kernel_shape=[3, 3]))


@pytest.mark.parametrize("kernel", [[2, 3], [3, 4]], ids=str)
def test_max_unpool(kernel):
    g = Graph()
    x = g.input(["n", 2, "h", "w"])
    window = {"kernel_shape": kernel, "strides": [2, 3]}
    g.check(g.MaxUnpool(*g.MaxPool(x, outputs=2, **window), g.Shape(x), **window))
