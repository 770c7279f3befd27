"""With no target named, Circlet makes nothing that a runtime gets silently wrong, and says where it will not run."""

import numpy as np
import pytest
from conversions import SUFFIXES, convert, from_onnx
from flat_model import Model
from harness import Graph, circlet
from onnx import TensorProto
from probes import PROBES
from runtimes import Runtime


def per_channel_weights(g, x):
    weights = g.DequantizeLinear(g.random([6, 900], np.int8, -99, 99), g.random([900], low=1), g.random([900], np.int8))
    return [g.MatMul(x, weights)]


def symmetric_weights(g, x):
    weights = g.DequantizeLinear(g.random([6, 900], np.int8, -99, 99), g.random([900], low=1))
    return [g.Relu(g.Add(g.MatMul(x, weights), g.random([900])))]


def overwritten(g, x):
    """A RESHAPE between two operators that work in place, while the first one's result is still needed."""
    live = g.Add(g.Neg(x), 1.5)
    later = g.Mul(g.Reshape(live, [6, 24]), 2.0)
    return [g.Sub(live, g.Reshape(g.Sign(later), [2, 3, 4, 6]))]


def indices(g, x):
    places = g.Cast(g.Mul(x, 0.3), to=TensorProto.INT64)
    return [g.Where(g.Gather(g.Less(g.Reshape(x, [-1]), 0.0), places), x, 2.0)]


FORMS = {
    "product": lambda g, x: [g.Add(g.MatMul(x, g.random([6, 5])), g.random([3, 1, 1]))],
    "mean": lambda g, x: [g.ReduceMean(x, [2, 3], keepdims=0)],
    "unequal_parts": lambda g, x: g.Split(x, [1, 2, 3], axis=3, outputs=3),
    "slice_of_rank_5": lambda g, x: [g.Slice(g.Reshape(x, [2, 3, 4, 2, 3]), [1], [2], [1])],
    "per_channel_weights": per_channel_weights,
    "symmetric_weights": symmetric_weights,
    "output_that_is_read": lambda g, x: [first := g.Tanh(x), g.Exp(g.Sin(g.Neg(first)))],
    "output_twice": lambda g, x: [first := g.Tanh(x), g.Identity(first)],
    "groups": lambda g, x: [g.Conv(g.Transpose(x, perm=[0, 3, 1, 2]), g.random([6, 3, 1, 1]), group=2)],
    "padded_pool": lambda g, x: [g.MaxPool(g.Sub(x, 9.0), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)],
    "constant_rows": lambda g, x: [g.Add(g.Reshape(x, [24, 6]), g.random([24, 1]))],
    "overwritten": overwritten,
    "indices": indices,
}


def model_of(form):
    g = Graph()
    x = g.input([2, 3, 4, 6])
    return from_onnx(g.model(*FORMS[form](g, x)), {"input0": g.random([2, 3, 4, 6])})


@pytest.fixture(scope="module", params=[*SUFFIXES, "litert-builtin"])
def runtime(request):
    with Runtime(request.param) as started:
        yield started


@pytest.mark.parametrize("form", FORMS)
def test_a_result_runs_unless_the_report_says_otherwise(runtime, form, tmp_path):
    model = model_of(form)
    conversion = convert(model, tmp_path, SUFFIXES.get(runtime.name, ".tflite"))
    will_not_run = runtime.name in [hint["target"] for hint in conversion.report["unsupportedBy"]]
    outcome = runtime.judge(model, conversion.file)
    assert outcome.verdict in (["refused"] if will_not_run else ["runs", "fallback"]), outcome.detail
    assert not conversion.report["problems"]


@pytest.mark.parametrize("form", FORMS)
def test_a_second_pass_keeps_the_guards(runtime, form, tmp_path):
    model, suffix = model_of(form), SUFFIXES.get(runtime.name, ".tflite")
    once = Model(convert(model, tmp_path, suffix).file, model.inputs, model.outputs, model.tolerance)
    assert runtime.judge(model, convert(once, tmp_path, suffix, "-O1").file).verdict != "wrong"


@pytest.mark.parametrize("probe", ["WHILE/swaps_copies", "overwritten/guard=copy", "overwritten/guard=idle_reshape"])
def test_optimizing_does_not_bring_a_hazard_about(probe, tmp_path):
    model = PROBES[probe]()
    with Runtime("litert-builtin") as litert:
        assert litert.judge(model, convert(model, tmp_path, ".tflite").file).verdict == "runs"


def test_a_faulty_form_of_the_source_stays_with_a_warning(tmp_path):
    report = convert(PROBES["SPLIT_V"](), tmp_path, ".circle", "-O0").report
    assert "SPLIT_V" in report["operators"]["after"]
    assert "onert miscomputes SPLIT_V" in report["problems"][0]["message"]


def test_the_command_ends_with_the_option_that_would_help(tmp_path):
    (source := tmp_path / "model.tflite").write_bytes(PROBES["HARD_SWISH"]().file)
    done = circlet("convert", source, "-o", tmp_path / "model.circle")
    assert done.stdout.splitlines()[-1] == "onert lacks HARD_SWISH; use --target onert"
