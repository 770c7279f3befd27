"""Convolutions. Height and width differ in every size, stride, dilation and padding, so that no swap goes unseen."""

import pytest
from harness import Graph, RefusedError, run_reference

AXES = {1: ["w"], 2: ["h", "w"], 3: ["d", "h", "w"]}
WINDOWS = [
    ([3, 2], {}),
    ([1, 1], {}),
    ([3, 5], {"pads": [1, 2, 1, 2]}),
    ([3, 3], {"pads": [1, 1, 1, 1], "strides": [2, 2]}),
    ([3, 3], {"pads": [0, 0, 1, 1], "strides": [2, 2]}),
    ([2, 3], {"pads": [0, 2, 3, 1], "strides": [1, 3]}),
    ([2, 3], {"pads": [1, 0, 0, 2], "strides": [2, 1], "dilations": [3, 2]}),
    ([3, 2], {"auto_pad": "VALID", "strides": [3, 2]}),
    ([4, 3], {"auto_pad": "SAME_UPPER", "strides": [3, 2]}),
    ([4, 3], {"auto_pad": "SAME_LOWER", "strides": [3, 2]}),
    ([2, 4], {"auto_pad": "SAME_LOWER"}),
    ([3], {"pads": [2, 1], "strides": [2]}),
    ([3], {"pads": [2, 2], "dilations": [2]}),
    ([2, 3, 2], {"pads": [1, 0, 2, 0, 1, 1], "strides": [2, 1, 3]}),
    ([2, 1, 3], {"dilations": [2, 1, 2]}),
]
# Input channels, output channels, groups.
CHANNELS = [(3, 4, 1), (4, 6, 2), (3, 3, 3), (3, 6, 3)]


@pytest.mark.parametrize(("inputs", "outputs", "groups"), CHANNELS)
@pytest.mark.parametrize(("kernel", "attributes"), WINDOWS, ids=str)
def test_conv(kernel, attributes, inputs, outputs, groups):
    g = Graph()
    x = g.input(["n", inputs, *AXES[len(kernel)]])
    bias = g.random([outputs]) if groups != 2 else None
    g.check(g.Conv(x, g.random([outputs, inputs // groups, *kernel]), bias, group=groups, **attributes))


TRANSPOSED_WINDOWS = [
    *WINDOWS,
    ([4, 3], {"pads": [1, 1, 1, 1], "strides": [2, 2], "output_padding": [0, 1]}),
    ([2, 3], {"strides": [3, 2], "output_padding": [2, 1]}),
    ([1, 2], {"strides": [2, 3], "pads": [2, 0, 1, 3]}),
    ([2, 2], {"strides": [2, 3], "dilations": [2, 1], "output_padding": [1, 2]}),
]


@pytest.mark.parametrize(("inputs", "outputs", "groups"), CHANNELS)
@pytest.mark.parametrize(("kernel", "attributes"), TRANSPOSED_WINDOWS, ids=str)
def test_conv_transpose(kernel, attributes, inputs, outputs, groups):
    g = Graph()
    x = g.input(["n", inputs, *AXES[len(kernel)]])
    bias = g.random([outputs]) if groups != 2 else None
    g.check(g.ConvTranspose(x, g.random([inputs, outputs // groups, *kernel]), bias, group=groups, **attributes))


@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("shape", [[9, 14], [8, 11], [6, 13], [10, 16]], ids=str)
def test_conv_transpose_with_output_shape(shape, auto_pad):
    g = Graph()
    attributes = {"strides": [2, 3], "output_shape": shape, "auto_pad": auto_pad}
    g.check(g.ConvTranspose(g.input(["n", 2, 4, 5]), g.random([2, 3, 3, 2]), g.random([3]), **attributes))


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_filter_from_an_input(op):
    g = Graph()
    g.check(g.node(op, g.input(["n", 4, "h", "w"]), g.input([4, 2, 3, 2]), g.input([4]), group=2, strides=[2, 1]))


@pytest.mark.parametrize(("groups", "fields"), [(1, 1), (1, 2), (2, 1)])
def test_deformable_conv(groups, fields):
    g = Graph()
    offsets, mask = g.input(["n", 12 * fields, 3, 4]), g.input(["n", 6 * fields, 3, 4])
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 1, 1, 1], "group": groups, "offset_group": fields}
    y = g.DeformConv(g.input(["n", 4, 5, 6]), g.random([2, 4 // groups, 2, 3]), offsets, g.random([2]), mask, **window)
    g.check(y, reference=run_reference)


def test_padding_that_is_same_needs_no_pad():
    g = Graph()
    assert "PAD" not in g.check(g.Conv(g.input([1, 2, "h", "w"]), g.random([2, 2, 3, 5]), pads=[1, 2, 1, 2]))


@pytest.mark.parametrize(
    ("filter_shape", "attributes", "complaint"),
    [
        ([4, 2, 3, 3], {}, "channels"),
        ([4, 3, 9, 3], {}, "window"),
        ([4, 3, 3, 3], {"strides": [0, 1]}, "strides"),
        ([4, 3, 3, 3], {"pads": [1, 1]}, "pads"),
        ([4, 3, 3, 3], {"group": 0}, "groups"),
        ([4, 3, 3], {}, "rank"),
    ],
)
def test_invalid_conv_is_refused(filter_shape, attributes, complaint):
    g = Graph()
    with pytest.raises(RefusedError, match=complaint):
        g.check(g.Conv(g.input([1, 3, 8, 8]), g.random(filter_shape), **attributes))
