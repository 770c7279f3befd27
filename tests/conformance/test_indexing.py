"""Gathering, scattering and selecting, with negative and repeated indices."""

import numpy as np
import pytest
from harness import Graph, run_reference

REDUCTIONS = ["none", "add", "mul", "max", "min"]


def indices(g, shape, bound, dtype=np.int64):
    return g.input(shape, dtype, -bound, bound - 1)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(axis):
    g = Graph()
    x = g.input([5, "h", "w"])
    choices = [-1, 2, [[0, -2], [-5, 4]], indices(g, ["n", 3], 5), indices(g, [], 5, np.int32)]
    g.check(*(g.Gather(x, choice, axis=axis) for choice in choices))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather_elements(axis):
    g = Graph()
    g.check(g.GatherElements(g.input([5, "h", "w"]), indices(g, [4, "d", 3], 5), axis=axis))


@pytest.mark.parametrize(
    ("shape", "batch_dims"), [([4, 1], 0), (["h", 2, 3], 0), ([2], 0), (["d", 3, 2], 1), (["d", 5, 1], 2)]
)
def test_gather_nd(shape, batch_dims):
    g = Graph()
    g.check(g.GatherND(g.input(["d", 5, "w", 2]), indices(g, shape, 5), batch_dims=batch_dims))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("axis", [0, -1])
def test_scatter_elements(axis, reduction):
    g = Graph()
    x, updates = g.input(["h", "w"]), g.input(["d", 8])
    g.check(g.ScatterElements(x, indices(g, ["d", 8], 3), updates, axis=axis, reduction=reduction))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("depth", [1, 2])
def test_scatter_nd(depth, reduction):
    g = Graph()
    x, updates = g.input([4, 3, "w"]), g.input(["h", 2, *[3, "w"][depth - 1 :]])
    g.check(g.ScatterND(x, indices(g, ["h", 2, depth], 3), updates, reduction=reduction))


@pytest.mark.parametrize("dtype", [np.bool_, np.int64])
def test_scatter_at_constant_indices(dtype):
    g = Graph()
    g.check(g.ScatterND(g.input([4, "h"], dtype), [[2], [-4]], g.input([2, "h"], dtype)))


@pytest.mark.parametrize(("mode", "starts"), [("linear", [0, 4]), ("circular", [6, 13])])
def test_tensor_scatter(mode, starts):
    g = Graph(24)
    cache, update = g.input([2, 3, "h", 4]), g.input([2, 3, 3, 4])
    g.check(g.TensorScatter(cache, update, g.given(starts), mode=mode), reference=run_reference)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot(axis):
    g = Graph()
    g.check(g.OneHot(indices(g, ["n", "h"], 7), 5, g.given([-1.0, 3.0]), axis=axis))


@pytest.mark.parametrize("threshold", [0.0, 9.0], ids=["some", "none"])
def test_sizes_that_depend_on_data(threshold):
    g = Graph()
    x = g.input(["h", "w"])
    found = g.NonZero(g.Greater(x, threshold))
    values = g.GatherND(x, g.Transpose(found))
    rows = g.Compress(x, g.Greater(g.input([6]), threshold), axis=0)
    cleared = g.ScatterND(x, g.Transpose(found), g.Expand(0.0, g.Shape(values)))
    g.check(found, g.Reshape(values, [1, -1]), rows, g.Size(rows), cleared)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("axis", [0, -1])
def test_top_k(axis, largest, dtype):
    g = Graph()
    x = g.input(["h", "w"], dtype)
    g.check(*(y for k in ([3], g.given([2])) for y in g.TopK(x, k, axis=axis, largest=largest, outputs=2)))


@pytest.mark.parametrize("sort", [0, 1])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_unique(axis, sort):
    g = Graph()
    g.check(*g.Unique(g.Round(g.input(["h", 2], low=-1, high=1)), axis=axis, sorted=sort, outputs=4))


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reverse_sequence(batch_axis):
    g = Graph()
    lengths = g.input([["h", "w"][batch_axis]], np.int64, 1, 7)
    g.check(g.ReverseSequence(g.input(["h", "w", 2]), lengths, batch_axis=batch_axis, time_axis=1 - batch_axis))


def test_col2im():
    g = Graph()
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    g.check(g.Col2Im(g.input(["n", 12, 15]), [6, 5], [3, 2], **window))


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("limits", [(3, 0.2, 0.5), (2**63 - 1, 0.0), (5, 0.5, 2.0), (4,)], ids=str)
@pytest.mark.parametrize(("batch", "classes"), [(2, 3), (1, 80), ("n", "d")])
def test_non_max_suppression(batch, classes, limits, centered):
    g = Graph()
    boxes, scores = g.input([batch, "h", 4], low=0.2, high=1), g.Round(g.input([batch, classes, "h"], low=0, high=2))
    g.check(g.NonMaxSuppression(boxes, scores, *([limit] for limit in limits), center_point_box=centered))


@pytest.mark.parametrize("threshold", [0.0, 9.0], ids=["some", "none"])
def test_suppression_of_boxes_chosen_by_data(threshold):
    g = Graph()
    scores = g.input([1, 1, "h"])
    is_kept = g.Greater(g.Reshape(scores, [-1]), threshold)
    boxes = g.Compress(g.input([1, "h", 4]), is_kept, axis=1)
    g.check(g.NonMaxSuppression(boxes, g.Compress(scores, is_kept, axis=2), g.given([3]), g.given([0.3])))


def test_an_overlap_at_the_threshold_is_kept():
    g = Graph()
    boxes = g.given([[[0.0, 0.0, 2.0, 2.0], [0.0, 0.0, 2.0, 1.0]]])
    g.check(g.NonMaxSuppression(boxes, g.given([[[0.9, 0.8]]]), [2], [0.5]))


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("most", [3, 50])
@pytest.mark.parametrize("overlap", [0.0, 0.3, 1.0])
def test_a_box_that_overlaps_nothing_is_chosen_once(overlap, most, centered):
    g = Graph()
    # With so few coordinates, many boxes have no area, many are flipped, and some are the same.
    boxes, scores = g.Round(g.input(["n", "k", 4], low=-1, high=2)), g.input(["n", 2, "k"])
    limits = [overlap], g.given([overlap])
    outputs = (g.NonMaxSuppression(boxes, scores, [most], limit, [-1.0], center_point_box=centered) for limit in limits)
    g.check(*outputs, sizes=[{"n": 2, "k": 30}, {"n": 1, "k": 9}])


def test_without_a_threshold_any_score_counts():
    g = Graph()
    boxes = g.given([[[0.0, 0.0, 1.0, 1.0], [2.0, 2.0, 3.0, 3.0]]])
    g.check(g.NonMaxSuppression(boxes, g.given([[[-np.inf, 0.8]]]), [2], [0.5]))
