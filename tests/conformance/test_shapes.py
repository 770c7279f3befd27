"""Operators that move elements, with arguments that are constant, follow from shapes, or come from data."""

import itertools

import numpy as np
import pytest
from harness import Graph, RefusedError
from onnx import numpy_helper

LARGEST = 2**63 - 1
TYPES = [np.float32, np.bool_, np.int8, np.uint8, np.int32, np.int64]
from_data = pytest.mark.parametrize("from_data", [False, True], ids=["constant", "from data"])


def argument(g, values, from_data):
    return g.given(values) if from_data else values


@from_data
@pytest.mark.parametrize("target", [[0, 2, -1], [0, 0, -1], [-1, 2, 0], [-1], [0, -1, 1, 2]], ids=str)
def test_reshape_copies_zeros(target, from_data):
    g = Graph()
    x = g.input(["n", 6, "h"])
    g.check(g.Reshape(g.Relu(g.Reshape(x, argument(g, target, from_data))), g.Shape(x)))


def test_reshape_with_allowzero():
    g = Graph()
    g.check(g.Reshape(g.input([0, 3, 4]), [3, 4, 0], allowzero=1))


@from_data
@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slice_clamps_its_bounds(step, from_data):
    g = Graph()
    x = g.input(["n", "h", 2])
    bounds = [0, 2, 9, -1, -8, -100, LARGEST, -LARGEST - 1]
    values = {bound: argument(g, [bound], from_data) for bound in bounds}
    # ONNX Runtime departs from the specification on a backward slice to LARGEST. Circlet follows it for a constant.
    ends = [end for end in bounds if not (from_data and step < 0 and end == LARGEST)]
    g.check(*(g.Slice(x, values[start], values[end], [-2], [step]) for start, end in itertools.product(bounds, ends)))


def test_slice_by_attributes_and_by_sizes():
    g = Graph(9)
    g.check(g.Slice(g.input(["n", "h", "w"]), starts=[1, -4], ends=[LARGEST, -1], axes=[2, 1]))
    g = Graph()
    x = g.input(["h", "w"])
    half = g.Div(g.Shape(x), 2)
    g.check(
        g.Slice(x, half, g.Shape(x)),
        g.Slice(x, g.Neg(half), [LARGEST, -1]),
        g.Slice(g.random([8, 11]), [0, 0], g.Shape(x)),
    )


@from_data
@pytest.mark.parametrize("pads", [[0, 1, 2, 0, 3, 0], [1, -1, 2, 0, 2, -3], [0, 0, 0, 0, 0, 0]], ids=str)
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pad(mode, pads, from_data):
    g = Graph()
    g.check(g.Pad(g.input([2, "h", "w"]), argument(g, pads, from_data), 1.5, mode=mode))


def test_pad_by_attributes_axes_and_wrapping():
    g = Graph(7)
    g.check(g.Pad(g.input(["h", "w"]), pads=[1, 0, 2, 3], value=4.0))
    g = Graph()
    x = g.input(["n", "h", "w"])
    g.check(g.Pad(x, [1, 2, 3, 0], None, [-1, 1]), g.Pad(x, [0, 2, 1, 0, 1, 3], mode="wrap"))


@from_data
def test_center_crop_pad(from_data):
    g = Graph()
    g.check(g.CenterCropPad(g.input(["h", "w", 3]), argument(g, [10, 6], from_data), axes=[0, -2]))


@from_data
def test_split(from_data):
    g = Graph()
    x = g.input([6, "h"])
    parts = g.Split(x, argument(g, [1, 0, 5], from_data), outputs=3)
    g.check(*parts, *g.Split(x, axis=1, num_outputs=3, outputs=3), *g.Split(x, num_outputs=2, outputs=2))


def test_old_forms_of_split_squeeze_and_unsqueeze():
    g = Graph(11)
    x = g.input(["n", 1, 6])
    parts = [*g.Split(x, axis=-1, split=[2, 4], outputs=2), *g.Split(x, axis=2, outputs=3)]
    g.check(*parts, g.Squeeze(x, axes=[-2]), g.Unsqueeze(x, axes=[4, 0]), g.Squeeze(g.input([1, 3, 1])))


@from_data
def test_expand_tile_and_fill(from_data):
    g = Graph()
    x = g.input(["n", 1, "h"])
    seven = numpy_helper.from_array(np.array([7]))
    target = argument(g, [2, 1, 3, 1], from_data)
    g.check(g.Expand(x, target), g.Tile(x, argument(g, [2, 3, 1], from_data)), g.ConstantOfShape(target, value=seven))


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_moves(dtype):
    g = Graph()
    x = g.input(["n", 4, "h"], dtype, 0, 100)
    g.check(
        g.Transpose(x),
        g.Concat(x, x, axis=-1),
        g.Slice(x, [-1], [0], [2], [-2]),
        g.Pad(x, [0, 1, 0, 0, 0, 2]),
        g.Tile(x, [1, 2, 1]),
        g.Expand(x, [2, 1, 1, 1]),
        g.Gather(x, [3, 0], axis=1),
        g.Flatten(x, axis=-1),
        *g.Split(x, axis=1, num_outputs=2, outputs=2),
        *g.Split(x, [1, 3], axis=1, outputs=2),
    )


def test_high_ranks():
    g = Graph()
    x = g.input([2, "n", 3, 2, "d", 2, 3, 2])
    g.check(
        g.Transpose(x),
        g.Transpose(x, perm=[0, 1, 5, 6, 2, 3, 4, 7]),
        g.Slice(x, [1, 1], [3, -1], [2, 4]),
        g.Slice(x, [-1, 0], [-9, 9], [4, 6], [-2, 2]),
        g.Pad(x, [1, 0, 2, 1], 3.0, [1, 6]),
    )


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_depth_and_space(mode):
    g = Graph()
    spread = g.DepthToSpace(g.input(["n", 18, "h", "w"]), blocksize=3, mode=mode)
    g.check(spread, g.SpaceToDepth(spread, blocksize=3))


@from_data
@pytest.mark.parametrize(
    "bounds", [(0, 5, 1), (7, -2, -3), (5, 2, 1), (2**40, 2**40 + 3, 2), (0.5, 2.1, 0.25)], ids=str
)
def test_range(bounds, from_data):
    g = Graph()
    g.check(g.Add(g.Range(*(argument(g, bound, from_data) for bound in bounds)), g.given(bounds[2])))


def test_arithmetic_on_shapes():
    g = Graph()
    x = g.input(["n", "h", "w"])
    height, width = (g.Gather(g.Shape(x), axis) for axis in (1, -1))
    grid = g.Add(g.Unsqueeze(g.Range(0, height, 1), [1]), g.Range(width, 0, -2))
    g.check(grid, g.Size(x), g.Shape(x, start=-2), g.Div(g.Sub(height, width), 2), g.EyeLike(grid, k=-1))


@from_data
@pytest.mark.parametrize("upper", [0, 1])
def test_trilu(upper, from_data):
    g = Graph()
    x = g.input(["n", "h", "w"])
    g.check(g.Trilu(x, upper=upper), *(g.Trilu(x, argument(g, k, from_data), upper=upper) for k in (2, -1, 2**40)))


@pytest.mark.parametrize(
    ("op", "arguments", "attributes", "complaint"),
    [
        ("Reshape", [[5, -1]], {}, "do not fit"),
        ("Transpose", [], {"perm": [0, 0]}, "order of the axes"),
        ("Slice", [[0], [1], [0], [0]], {}, "step"),
        ("Slice", [[0, 0], [1, 1], [0, -2]], {}, "twice"),
        ("Pad", [[1, 1]], {}, "pads"),
        ("Tile", [[2]], {}, "repeats"),
        ("Expand", [[3, 3]], {}, "must be equal"),
        ("Squeeze", [[0]], {}, "must be equal"),
    ],
)
def test_invalid_arguments_are_refused(op, arguments, attributes, complaint):
    g = Graph()
    with pytest.raises(RefusedError, match=complaint):
        g.check(g.node(op, g.input([2, 3]), *arguments, **attributes))


@pytest.mark.parametrize("target", [[4, 0, -1], [-1, 2], [1, 2, 3, 4]])
def test_reshape_to_a_target_of_open_length(target):
    g = Graph()
    padded = g.given([*target, 9, 9])
    g.check(g.Reshape(g.input([2, 3, 4]), g.Compress(padded, g.Less(padded, 9))))
