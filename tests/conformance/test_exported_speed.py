"""What exporters write and a runtime is slow on goes, and the results stay ONNX Runtime's."""

import numpy as np
import pytest
from harness import Graph
from onnx import TensorProto, numpy_helper


def guarded_attention(g, q, k, v, mask):
    """As PyTorch exports scaled_dot_product_attention."""
    scale = np.float32(0.6)
    scores = g.MatMul(g.Mul(q, scale), g.Mul(g.Transpose(k, perm=[0, 1, 3, 2]), scale))
    weights = g.Softmax(g.Add(scores, mask))
    return g.MatMul(g.Where(g.IsNaN(weights), np.float32(0), weights), v)


def repeated(g, x):
    copies = g.Expand(g.Unsqueeze(x, [2]), [1, 1, 3, 1, 1])
    return g.Reshape(copies, [0, 6, -1, 4])


@pytest.mark.parametrize("low", [-np.inf, np.finfo(np.float32).min])
def test_grouped_attention_loses_its_copies_and_its_guard_even_where_rows_are_empty(low):
    g = Graph()
    q, k, v = g.input(["n", 6, 3, 4]), g.input(["n", 2, 5, 4]), g.input(["n", 2, 5, 4])
    keeps = g.given(np.array([[0, 0, 0, 0, 0], [0, 0, 1, 0, 0], [1, 1, 1, 1, 1]], bool))
    mask = g.Where(keeps, np.float32(0), np.float32(low))
    for _ in range(2):
        q = guarded_attention(g, q, repeated(g, k), repeated(g, v), mask)
    found = g.check(q)
    assert not {"NOT_EQUAL", "BROADCAST_TO", "TRANSPOSE"} & set(found)
    assert found.count("REDUCE_MAX") == (low == -np.inf)


def test_a_large_mask_that_hides_nothing_goes_with_the_guard():
    g = Graph()
    mask = g.Where(g.Expand(np.ones([1, 1, 200, 1], bool), [1, 1, 200, 200]), np.float32(0), np.float32(-np.inf))
    weights = g.Softmax(g.Add(g.input([1, 2, 200, 200]), mask))
    assert g.check(g.Where(g.IsNaN(weights), np.float32(0), weights)) == ["SOFTMAX"]


def test_a_position_encoding_from_a_large_mask_of_ones_is_folded():
    g = Graph()
    ones = g.ConstantOfShape([1, 1, 224, 224], value=numpy_helper.from_array(np.ones(1, np.float32)))
    places = g.CumSum(g.Resize(ones, None, None, [1, 1, 7, 7]), 2)
    assert g.check(g.Add(g.input([1, 8, 7, 7]), g.Sin(g.Div(places, g.random([8, 1, 1], low=1))))) == ["ADD"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_gelu_is_known_by_rounded_numbers_only_in_float16(dtype):
    g = Graph()
    x = g.input([4, 8], dtype)
    root, one, half = (dtype(number) for number in (np.float16(2**0.5), 1, 0.5))
    y = g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, root)), one)), half)
    assert ("GELU" in g.check(y, tolerance=2e-3)) == (dtype == np.float16)


@pytest.mark.parametrize(("offset", "is_guarded"), [(1, False), (-3, True)])
def test_positions_that_are_counted_from_a_mask_need_no_guard(offset, is_guarded):
    g = Graph()
    mask = g.Cast(g.input([2, 6], bool), to=TensorProto.INT64)
    positions = g.Add(g.Mul(g.CumSum(mask, 1), mask), offset)
    assert ("SELECT_V2" in g.check(g.Gather(g.random([9, 3]), positions))) == is_guarded
