"""The operators that ONNX Runtime's optimizer writes. Its attention operators are in test_attention.py."""

import numpy as np
import pytest
from harness import Graph

MICROSOFT = "com.microsoft"


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", None), ("Clip", [-1.0, 2.0]), ("LeakyRelu", [0.2]), ("HardSigmoid", [0.3, 0.4])],
)
def test_fused_conv(activation, parameters):
    g = Graph()
    inputs = g.input(["n", 3, "h", "w"]), g.random([4, 3, 3, 3]), g.random([4]), g.input(["n", 4, "h", "w"])
    g.check(g.FusedConv(*inputs, pads=[1] * 4, activation=activation, activation_params=parameters, domain=MICROSOFT))


def test_fused_gemm():
    g = Graph()
    inputs = g.input(["n", 3]), g.random([4, 3]), g.random([4])
    g.check(g.FusedGemm(*inputs, transB=1, activation="LeakyRelu", activation_alpha=0.3, domain=MICROSOFT))


@pytest.mark.parametrize("flags", [["transA"], ["transB"], ["transBatchA", "transBatchB", "transB"]])
def test_fused_matmul(flags):
    g = Graph()
    g.check(
        g.FusedMatMul(g.input([3, 3, 3]), g.input([3, 3, 3]), alpha=0.5, domain=MICROSOFT, **dict.fromkeys(flags, 1))
    )


def test_gelus():
    g = Graph(opset=13)
    x, bias = g.input(["n", 3, 8]), g.random([8])
    inputs = {"Gelu": [x], "QuickGelu": [x], "BiasGelu": [x, bias], "FastGelu": [x, bias]}
    g.check(*(g.node(op, *operands, domain=MICROSOFT) for op, operands in inputs.items()))


@pytest.mark.parametrize(("op", "vectors"), [("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 2)])
def test_skip_normalizations(op, vectors):
    g = Graph()
    inputs = g.input(["n", "d", 8]), g.input(["n", "d", 8]), *(g.random([8]) for _ in range(vectors))
    y, _, _, total = g.node(op, *inputs, epsilon=1e-3, domain=MICROSOFT, outputs=4)
    g.nodes[-1].output[1] = g.nodes[-1].output[2] = ""
    g.check(y, total)


def test_simplified_layer_normalization():
    g = Graph(opset=14)
    g.check(g.SimplifiedLayerNormalization(g.input(["n", "d", 8]), g.random([8]), axis=-1, epsilon=1e-3))


def test_embed_layer_normalization():
    g = Graph()
    ids = g.input([2, 3], np.int32, 0, 9), g.input([2, 3], np.int32, 0, 1)
    tables = g.random([10, 8]), g.random([12, 8]), g.random([2, 8]), g.random([8]), g.random([8])
    g.check(
        *g.EmbedLayerNormalization(
            *ids, *tables, g.given(np.int32([[1, 1, 0], [1, 0, 0]])), domain=MICROSOFT, outputs=3
        )
    )
