"""Reductions, Softmax and matrix products."""

import numpy as np
import pytest
from harness import Graph, RefusedError

REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"]


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduce(name, opset):
    g = Graph(opset)
    x = g.input(["n", 3, "h", 4], low=0.5, high=1.5)

    def reduced(axes, **attributes):
        if opset >= (13 if name == "Sum" else 18):
            return g.node("Reduce" + name, x, axes, **attributes)
        return g.node("Reduce" + name, x, axes=axes, **attributes)

    g.check(reduced(None), reduced([1]), reduced([-1, 0], keepdims=0), reduced([2, 3]), reduced(None, keepdims=0))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_reduce_integers(dtype):
    g = Graph()
    x = g.input(["n", 3, "h"], dtype, -9, 9)
    g.check(*(g.node("Reduce" + name, x, [1]) for name in ("Sum", "Mean", "Max", "Min", "Prod", "L1", "SumSquare")))


def test_reduce_booleans_and_nothing():
    g = Graph()
    flags, x = g.input(["h", 2], np.bool_), g.input([2, 3])
    unchanged = g.ReduceSum(x, np.zeros(0, np.int64), noop_with_empty_axes=1)
    g.check(g.ReduceMax(flags, [1]), g.ReduceMin(flags, [1]), unchanged)


@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_arg_with_ties(op, last):
    g = Graph()
    x = g.Round(g.input(["n", "h", "w"], low=-1, high=1))
    g.check(*(g.node(op, x, axis=axis, keepdims=axis % 2, select_last_index=last) for axis in (0, 1, -1)))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_cumulative_sum(dtype):
    g = Graph()
    x = g.input(["n", "h", 3], dtype)
    g.check(*(g.CumSum(x, axis, exclusive=e, reverse=r) for axis in (1, -1) for e in (0, 1) for r in (0, 1)))


@pytest.mark.parametrize("opset", [7, 11, 13])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_axis_by_opset(op, opset):
    g = Graph(opset)
    x = g.input(["n", 3, "h", 4])
    g.check(g.node(op, x), *(g.node(op, x, axis=axis) for axis in (0, 1, 2, 3)))


@pytest.mark.parametrize("constant", [None, 0, 1])
@pytest.mark.parametrize(
    "shapes",
    [
        ([3, 4], [4, 5]),
        ([4], [4]),
        ([4], [2, 4, 5]),
        ([2, 3, 4], [4]),
        ([2, 3, 4], [4, 5]),
        ([3, 4], [2, 4, 5]),
        ([2, 1, 3, 4], [3, 4, 5]),
        ([2, 1, 2, 3, 3, 4], [3, 2, 1, 4, 2]),
    ],
    ids=str,
)
def test_matmul(shapes, constant):
    g = Graph()
    g.check(g.MatMul(*(g.random(shape) if i == constant else g.input(shape) for i, shape in enumerate(shapes))))


def test_matmul_with_weights_is_fully_connected():
    g = Graph()
    assert g.check(g.MatMul(g.input(["n", "h", 4]), g.random([4, 5]))) == ["FULLY_CONNECTED"]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_matmul_of_integers_is_exact(dtype):
    g = Graph()
    g.check(g.MatMul(g.input(["n", "h", 4], dtype, -9999, 9999), g.random([4, 5], dtype, -9999, 9999)))


@pytest.mark.parametrize("addend", [None, [], [5], [1, 5], ["h", 1], ["h", 5]], ids=str)
@pytest.mark.parametrize(("transpose_a", "transpose_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_gemm(transpose_a, transpose_b, addend):
    g = Graph()
    a, shape = g.input([4, "h"] if transpose_a else ["h", 4]), [5, 4] if transpose_b else [4, 5]
    c = None if addend is None else g.input(addend) if "h" in addend else g.random(addend)
    attributes = {"transA": transpose_a, "transB": transpose_b, "alpha": 0.5, "beta": -2.0}
    g.check(g.Gemm(a, g.random(shape), c, **attributes), g.Gemm(a, g.input(shape), c, **attributes))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [["n", 2, "h", 4], ["n", 2, "w", 4]]),
        ("ij,jk,kl->li", [["h", 3], [3, 4], [4, "w"]]),
        ("cb,ac", [[3, "h"], ["w", 3]]),
        ("i,j->ij", [["h"], ["w"]]),
        ("ij,ij->", [["h", 3], ["h", 3]]),
        ("ijk,jl->i", [["n", 3, 4], [3, 2]]),
        ("iji->ji", [["h", 2, "h"]]),
        ("ii", [[4, 4]]),
        ("...ij, ...jk -> ...ik", [["n", 1, 3, 4], [1, 5, 4, 2]]),
        ("i...j,j", [[2, "h", 3, 4], [4]]),
    ],
    ids=str,
)
def test_einsum(equation, shapes):
    g = Graph()
    g.check(g.Einsum(*map(g.input, shapes), equation=equation))


@pytest.mark.parametrize("equation", ["ij,jk->ii", "ij->i", "ijk,jk", "ij,jk->z", "i.j,jk"])
def test_malformed_einsum_is_refused(equation):
    g = Graph()
    with pytest.raises(RefusedError, match="Einsum"):
        g.check(g.Einsum(g.input([2, 3]), g.input([3, 4]), equation=equation))


def test_determinant():
    g = Graph()
    g.check(g.Det(g.input(["h", 4, 4])), g.Det(g.given([[[0.0, 1.0], [2.0, 0.0]], [[0.0, 1.0], [0.0, 3.0]]])))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
def test_cumulative_product(reverse, exclusive, dtype):
    g = Graph(opset=26)
    g.check(g.CumProd(g.input(["n", 7, 2], dtype, 1, 3), -2, exclusive=exclusive, reverse=reverse))
