"""What `--target` says and does on each command."""

import json
import subprocess

import numpy as np
import pytest
from conversions import broken_promise, convert_for, from_onnx
from harness import CIRCLET, Graph, circlet
from runtimes import Runtime


def saved(folder, model):
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return path


def attempt(*words):
    return subprocess.run([CIRCLET, *map(str, words)], capture_output=True, text=True, check=False)


def test_every_obstacle_is_listed_and_nothing_written(tmp_path):
    g = Graph()
    source = saved(tmp_path, g.model(g.NonZero(g.input([4])), g.ReverseSequence(g.input([4, 2]), [4, 2])))
    done = attempt("convert", source, "-o", result := tmp_path / "model.circle", "--target=onert")
    assert (done.returncode, result.exists()) == (1, False)
    assert "onert lacks WHERE" in done.stderr
    assert "onert lacks REVERSE_SEQUENCE" in done.stderr

    done = attempt("inspect", source, "--target=onert", "--json")
    obstacles = {(entry["node"], entry["reason"]) for entry in json.loads(done.stdout)["target"]["obstacles"]}
    assert done.returncode == 1
    assert any(node.startswith("NonZero") and reason == "onert lacks WHERE" for node, reason in obstacles)


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--target=tpu"], "the targets are litert, litert-gpu"), (["--target=onert"], "takes a .circle file")],
)
def test_a_wrong_target_is_a_usage_error(flags, words, tmp_path):
    g = Graph()
    done = attempt("convert", saved(tmp_path, g.model(g.Relu(g.input([2])))), "-o", tmp_path / "model.tflite", *flags)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_open_sizes_are_asked_for(tmp_path):
    g = Graph()
    source = saved(tmp_path, g.model(g.Relu(g.input(["n", 2]))))
    words = ["convert", source, "-o", tmp_path / "model.tflite", "--target", " TFLite-Micro "]
    assert "needs fixed shapes, and input 'input0'" in attempt(*words).stderr
    assert "AddRelu" in circlet(*words, "--dim=n=3").stdout


def test_a_tflite_source_keeps_its_default_batch(tmp_path):
    g = Graph()
    source = saved(tmp_path, g.model(g.Relu(g.input(["n", 2]))))
    circlet("convert", source, "-o", tflite := tmp_path / "open.tflite")
    done = circlet("convert", tflite, "-o", tmp_path / "fixed.tflite", "--target=tflite-micro", "--verify", "--json")
    report = json.loads(done.stdout)
    assert (report["inputs"][0]["shape"], report["verification"]["verdict"]) == ([1, 2], "verified")
    assert "the open batch is 1" in report["problems"][0]["message"]


@pytest.mark.parametrize(("target", "suffix"), [("onert", "circle"), ("tflite-micro", "tflite")])
def test_changed_inputs_are_noted_and_still_verify(target, suffix, tmp_path):
    g = Graph()
    source = saved(tmp_path, g.model(g.Mul(g.Gather(g.random([9, 4]), g.input([3], np.int64, 0, 9)), g.input([]))))
    result = tmp_path / f"model.{suffix}"
    report = json.loads(circlet("convert", source, "-o", result, f"--target={target}", "--verify", "--json").stdout)
    change = {"axisAdded": True} if target == "onert" else {"sourceDtype": "int64"}
    assert [change.items() <= entry.items() for entry in report["interfaceChanges"]] == [True]
    assert report["verification"]["verdict"] == "verified"
    assert "Verified" in circlet("verify", source, "--against", result, f"--target={target}").stdout
    assert "Outputs" in circlet("run", source, f"--target={target}").stdout


@pytest.mark.parametrize("threshold", [0.0, 9.0])
@pytest.mark.parametrize("layer", ["Conv", "MaxPool"])
def test_a_batch_that_the_data_may_leave_empty(layer, threshold, tmp_path):
    g = Graph()
    x, scores = g.input([6, 2, 4, 4]), g.input([6])
    chosen = g.Compress(x, g.Greater(scores, threshold), axis=0)
    y = g.Conv(chosen, g.random([3, 2, 2, 2])) if layer == "Conv" else g.MaxPool(chosen, kernel_shape=[2, 2])
    model = from_onnx(g.model(g.Neg(y)), {"input0": g.random([6, 2, 4, 4]), "input1": g.random([6])})
    with Runtime("litert") as runtime:
        assert not broken_promise(runtime, model, convert_for("litert", model, tmp_path))


def dequantized_uint8_weights(g, x):
    return g.MatMul(x, g.DequantizeLinear(g.random([6, 2000], np.uint8, 0, 255), 0.1, np.uint8(120)))


def pixel_shuffle(g, x):
    return g.DepthToSpace(g.Conv(x, g.random([8, 4, 3, 3])), blocksize=2, mode="CRD")


def repeated_key_heads(g, x):
    keys = g.Reshape(g.Expand(g.Unsqueeze(x, [2]), [1, 4, 3, 6, 6]), [1, 12, 6, 6])
    return g.MatMul(g.Concat(x, g.Neg(x), g.Abs(x), axis=1), keys)


@pytest.mark.parametrize(
    ("target", "build", "wanted", "unwanted"),
    [
        ("litert", pixel_shuffle, "DEPTH_TO_SPACE", "GATHER"),
        ("litert-gpu", pixel_shuffle, "DEPTH_TO_SPACE", "GATHER"),
        ("litert-gpu", repeated_key_heads, "BATCH_MATMUL", "BROADCAST_TO"),
        ("litert", dequantized_uint8_weights, "DEQUANTIZE", "QUANTIZE"),
        ("litert", lambda g, x: g.Gather(x, [1, 2, 3], axis=2), "SLICE", "GATHER"),
        ("litert", lambda g, x: g.Conv(x, g.random([4, 2, 3, 3]), group=2), "CONV_2D", "CONCATENATION"),
    ],
)
def test_the_fast_path_is_taken(target, build, wanted, unwanted, tmp_path):
    g = Graph()
    model = from_onnx(g.model(build(g, g.input([1, 4, 6, 6]))), {"input0": g.random([1, 4, 6, 6])})
    conversion = convert_for(target, model, tmp_path)
    operators = conversion.report["operators"]["after"]
    assert (wanted in operators, unwanted in operators, conversion.report["target"]["fallback"]) == (True, False, [])
    with Runtime(target) as runtime:
        assert not broken_promise(runtime, model, conversion)
