"""What a lowering does not read is refused, unless it cannot change the result."""

import numpy as np
import pytest
from harness import Graph, RefusedError, convert


def test_an_unknown_attribute():
    g = Graph()
    with pytest.raises(RefusedError, match="does not implement its attribute 'leak'"):
        convert(g.model(g.Relu(g.input([4]), leak=1)))


def test_an_unknown_attribute_of_a_fused_operator():
    g = Graph()
    y = g.FusedGemm(g.input([2, 3]), g.random([3, 4]), activation="Relu", leak=1, domain="com.microsoft")
    with pytest.raises(RefusedError, match="does not implement its attribute 'leak'"):
        convert(g.model(y))


@pytest.mark.parametrize("op", ["Relu", "Identity", "SequenceLength"])
def test_an_extra_input(op):
    g = Graph()
    x = g.input([4])
    y = g.node(op, g.SequenceConstruct(x) if op == "SequenceLength" else x, x)
    with pytest.raises(RefusedError, match="does not implement its input number 2, 'input0'"):
        convert(g.model(y))


def test_an_omitted_input_and_a_tools_note_are_no_obstacle():
    g = Graph()
    assert convert(g.model(g.node("Relu", g.input([4]), None, **{"__layer": "first"})))


def test_what_makes_no_difference_is_taken():
    g = Graph(opset=21)
    x = g.input([1, 2, 4, 4])
    unused = {"cubic_coeff_a": -0.5, "exclude_outside": 0, "extrapolation_value": 1.0}
    g.check(
        g.Resize(x, np.float32([]), [1.0, 1.0, 2.0, 2.0], keep_aspect_ratio_policy="stretch", **unused),
        g.MaxPool(x, kernel_shape=[2, 2], auto_pad="SAME_UPPER", ceil_mode=0, storage_order=0),
        g.AveragePool(x, kernel_shape=[2, 2], auto_pad="VALID", pads=[0] * 4, count_include_pad=1),
        g.Pad(x, [0, 0, 1, 1] * 2, 3.0, mode="edge"),
        g.Dropout(x, 0.5, False, seed=1),
        g.Cast(x, to=6, saturate=1),
        g.ReduceSum(x, [1], noop_with_empty_axes=0),
        g.Gemm(g.Flatten(x), g.random([32, 2]), g.random([2]), beta=0.0),
        *g.TopK(x, [2], sorted=1, outputs=2),
    )


def test_the_newest_opset():
    g = Graph(opset=27)
    g.check(g.Range(0.0, g.given(3.5), 1.0, stash_type=1))
    g.opsets[""] = 28
    with pytest.raises(RefusedError, match="the newest that Circlet knows is 27"):
        convert(g.model(g.nodes[0].output[0]))
