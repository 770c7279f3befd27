"""Sums over millions of floats, against NumPy in float64."""

import numpy as np
import pytest
from harness import Graph

IMAGE = [{"h": 1080, "w": 1920}]


def check(g, output, formula, sizes=IMAGE):
    def reference(_, feed):
        return [np.asarray(formula(feed["input0"].astype(np.float64)), np.float32)]

    return g.check(output, sizes=sizes, reference=reference)


def standardized(x, groups):
    members = x.reshape(groups, -1)
    return ((members - members.mean(1, keepdims=True)) / np.sqrt(members.var(1, keepdims=True) + 1e-5)).reshape(x.shape)


@pytest.mark.parametrize(
    ("op", "formula"),
    [
        ("ReduceSum", lambda x: x.sum((2, 3))),
        ("ReduceMean", lambda x: x.mean((2, 3))),
        ("ReduceL2", lambda x: np.sqrt((x * x).sum((2, 3)))),
    ],
)
def test_reductions_over_an_image(op, formula):
    g = Graph()
    check(g, g.node(op, g.input([1, 2, "h", "w"], low=2, high=3), [2, 3], keepdims=0), formula)


def test_global_average_pool():
    g = Graph()
    check(g, g.GlobalAveragePool(g.input([1, 2, "h", "w"], low=2, high=3)), lambda x: x.mean((2, 3), keepdims=True))


def test_one_long_axis():
    g = Graph()
    check(g, g.ReduceMean(g.input([1, 3000017, 2], low=2, high=3), [1]), lambda x: x.mean(1, keepdims=True))


def test_a_flattened_image():
    g = Graph()
    check(g, g.ReduceSum(g.Reshape(g.input(["h", "w"], low=2, high=3), [-1]), keepdims=0), np.sum)


def test_instance_normalization():
    g = Graph()
    y = g.InstanceNormalization(g.input([1, 2, "h", "w"], low=2, high=3), [2.0, 3.0], [1.0, 1.0])
    check(g, y, lambda x: standardized(x, 2) * np.reshape([2, 3], [2, 1, 1]) + 1)


@pytest.mark.parametrize("form", ["by group", "by channel", "PyTorch"])
def test_group_normalization(form):
    g = Graph(opset=18 if form == "by group" else 21)
    x = g.input([1, 4, "h", "w"], low=2, high=3)
    if form == "PyTorch":
        y = g.Reshape(g.InstanceNormalization(g.Reshape(x, [0, 2, -1]), [2.0, 3.0], [1.0, 1.0]), g.Shape(x))
    else:
        scale = [2.0, 3.0] if form == "by group" else [2.0, 2.0, 3.0, 3.0]
        y = g.GroupNormalization(x, scale, [1.0] * len(scale), num_groups=2)
    check(g, y, lambda x: standardized(x, 2) * np.reshape([2, 2, 3, 3], [4, 1, 1]) + 1, [{"h": 720, "w": 1280}])


def test_layer_normalization():
    g = Graph()
    y = g.LayerNormalization(g.input([1, "h", "w"], low=2, high=3), [1.0], axis=1)
    check(g, y, lambda x: standardized(x, 1))


def test_a_short_sum_stays_one_operator():
    g = Graph()
    assert g.check(g.ReduceMean(g.input([1, 2, "h", "w"]), [2, 3]), sizes=[{"h": 224, "w": 224}]) == ["MEAN"]


@pytest.mark.parametrize("least", [0.0, 9.0], ids=["some", "none"])
def test_rows_that_the_data_chooses(least):
    g = Graph()
    rows = g.Compress(g.input([7, 100], low=2, high=3), g.Greater(g.input([7]), least), axis=0)
    g.check(g.ReduceSum(rows), g.ReduceSum(g.Reshape(rows, [-1])))
