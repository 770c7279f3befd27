"""A Circle file avoids the forms that onert gets wrong (with_onert.py runs it there), and computes the same."""

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ModelT, TensorType
from harness import OPERATOR_NAMES, Graph, assert_matches, circlet, run_onnx, run_tflite
from onnx import TensorProto


@pytest.fixture
def converted(tmp_path):
    def convert(g, shape, *outputs):
        model, x = g.model(*outputs).SerializeToString(), g.random(shape)
        source, circle, tflite = (tmp_path / f"model.{kind}" for kind in ("onnx", "circle", "tflite"))
        source.write_bytes(model)
        circlet("convert", source, "-o", circle)
        circlet("convert", circle, "-o", tflite, "-O0")
        assert_matches(run_tflite(tflite.read_bytes(), [x]), run_onnx(model, {"input0": x}))
        result = ModelT.InitFromPackedBuf(tflite.read_bytes(), 0)
        graph = result.subgraphs[0]
        return graph, {OPERATOR_NAMES[result.operatorCodes[op.opcodeIndex].builtinCode]: op for op in graph.operators}

    return convert


@pytest.mark.parametrize("batch", [2, "n"])
def test_products_give_matrices(converted, batch):
    g = Graph()
    _, nodes = converted(g, [2, 3, 4], g.MatMul(g.input([batch, 3, 4]), g.random([4, 5])))
    assert not nodes["FULLY_CONNECTED"].builtinOptions.keepNumDims


def test_a_mean_that_drops_the_last_axes_keeps_them_first(converted):
    g = Graph()
    _, nodes = converted(g, [2, 3, 4, 5], g.ReduceMean(g.input([2, 3, 4, 5]), [2, 3], keepdims=0))
    assert nodes["MEAN"].builtinOptions.keepDims


def test_unequal_parts_are_slices(converted):
    g = Graph()
    _, nodes = converted(g, [2, 7], *g.Split(g.input(["n", 7]), [1, 2, 4], axis=1, outputs=3))
    assert "SPLIT_V" not in nodes


def test_slices_have_at_most_four_axes(converted):
    g = Graph()
    graph, nodes = converted(g, [2] * 5, g.Slice(g.input([2] * 5), [1], [2], [1]))
    assert len(graph.tensors[nodes["SLICE"].inputs[0]].shape) <= 4


def test_weights_are_dequantized_with_one_scale(converted):
    g = Graph()
    weights = g.DequantizeLinear(g.random([128, 90], np.int8, -99, 99), g.random([90], low=1), g.random([90], np.int8))
    graph, nodes = converted(g, [2, 128], g.MatMul(g.input([2, 128]), weights))
    assert len(graph.tensors[nodes["DEQUANTIZE"].inputs[0]].quantization.scale) == 1


@pytest.mark.parametrize("op", ["Neg", "Identity"])
def test_no_node_reads_an_output(converted, op):
    g = Graph()
    first = g.Tanh(g.input([3]))
    graph, _ = converted(g, [3], first, g.node(op, first))
    assert not set(graph.outputs) & {index for op in graph.operators for index in op.inputs}


def test_integers_are_selected_by_arithmetic_and_booleans_gathered_as_integers(converted):
    g = Graph()
    x = g.input([6])
    places = g.Cast(x, to=TensorProto.INT64)
    graph, nodes = converted(g, [6], g.Where(g.Gather(g.Less(x, 0.0), places), places, -(2**63)))
    assert "SELECT_V2" not in nodes
    assert graph.tensors[nodes["GATHER"].inputs[0]].type == TensorType.INT32
