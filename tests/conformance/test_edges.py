"""Names, types, mean and deviation at a model's edges, with ONNX Runtime and LiteRT running the results."""

import json

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import Graph, RefusedError, assert_matches, circlet, operators, run_onnx, run_tflite
from onnx import helper
from test_cutting import branch, edited, in_own_folder, names, refusal, run_edited  # noqa: F401

MEAN, DEVIATION = np.float32([124, 116, 104]), np.float32([58, 57, 59])
CAMERA = ["--io-layout=nhwc", "--input-type=uint8", "--input-mean=124,116,104", "--input-std=58,57,59"]


def camera_model(dtype=np.float32, **window):
    g = Graph(opset=17)
    y = g.Conv(g.input([1, 3, 12, 12], dtype), g.random([8, 3, 3, 3], dtype), g.random([8], dtype), **window)
    return g, g.model(g.Flatten(g.Relu(y)))


def normalized(picture):
    return ((picture - MEAN) / DEVIATION).transpose(0, 3, 1, 2)


@pytest.mark.parametrize(
    ("window", "before_the_layer"),
    [
        ({}, ["CAST"]),
        ({"pads": [1] * 4}, ["CAST", "SUB"]),
        ({"pads": [1] * 4, "strides": [2, 2]}, ["CAST", "SUB", "PAD"]),
    ],
)
def test_camera_bytes_give_what_the_normalized_picture_does_borders_included(window, before_the_layer):
    g, model = camera_model(**window)
    picture = g.random([1, 12, 12, 3], np.uint8, 0, 255)
    want = run_onnx(model.SerializeToString(), {"input0": normalized(picture)})
    for to in ("onnx", "tflite"):
        assert_matches(list(run_edited(model, {"input0": picture}, *CAMERA, to=to).values()), want)
    found = operators(edited(model, *CAMERA, "--verify", to="tflite")[1])
    assert found[: found.index("CONV_2D")] == before_the_layer


def test_verify_takes_the_picture_in_either_form_and_notices_another_mean():
    g, model = camera_model(pads=[1] * 4)
    picture = g.random([1, 12, 12, 3], np.uint8, 0, 255)
    edited(model, *CAMERA, to="tflite")
    np.save("y.npy", run_onnx(model.SerializeToString(), {"input0": normalized(picture)})[0])
    for x in (picture, normalized(picture)):
        np.save("x.npy", x)
        circlet("verify", "source.onnx", *CAMERA, "--against=result.tflite", "--input=x.npy", "--expect=y.npy")
    with pytest.raises(RefusedError, match="differ"):
        circlet("verify", "source.onnx", *CAMERA[:2], "--input-mean=120", CAMERA[3], "--against=result.tflite")


def test_a_quantized_model_takes_the_bytes_as_they_are_whatever_range_the_samples_had():
    g, model = camera_model(pads=[1] * 4)
    samples = g.random([12, 12, 12, 3], np.uint8, 40, 200)
    np.save("samples.npy", samples)
    report, file = edited(model, *CAMERA, "--quantize=int8", "--calibration=samples.npy", "--verify", to="tflite")
    assert Interpreter(model_content=file).get_input_details()[0]["quantization"] == (1, 0)
    assert report["verification"]["verdict"] == "verified"
    assert operators(file).count("DEQUANTIZE") == 1
    want = run_onnx(model.SerializeToString(), {"input0": normalized(samples[:1])})
    assert_matches(run_tflite(file, [samples[:1]]), want, 0.03)


def test_a_float16_model_takes_and_gives_float32_without_a_cast():
    g, model = camera_model(np.float16)
    x = g.random([1, 3, 12, 12], np.float16)
    want = [y.astype(np.float32) for y in run_onnx(model.SerializeToString(), {"input0": x})]
    words = ["--input-type=float32", "--output-type=float32"]
    for to in ("onnx", "tflite"):
        assert_matches(list(run_edited(model, {"input0": x.astype(np.float32)}, *words, to=to).values()), want, 2e-3)
    assert "CAST" not in operators(edited(model, *words, "--verify", to="tflite")[1])


def test_int32_is_for_the_integers_and_uint8_for_the_picture():
    g = Graph(opset=17)
    ids, picture, gain = g.input([1, 4], np.int64, 0, 9), g.input([1, 1, 4, 5], low=0, high=255), g.input([1])
    scores = g.Add(g.Gather(g.random([10, 5]), ids), g.Mul(picture, gain))
    model = g.model(scores, g.ArgMax(scores, axis=-1))
    feed = g.feed({})
    feed[picture] = feed[picture].round()
    want = run_onnx(model.SerializeToString(), feed)
    narrow = {**feed, ids: feed[ids].astype(np.int32)}
    words = ["--input-type=int32", "--output-type=int32"]
    for to in ("onnx", "tflite"):
        assert_matches(list(run_edited(model, narrow, *words, to=to).values()), [want[0], want[1].astype(np.int32)])
    assert "CAST" not in operators(edited(model, *words, "--verify", to="tflite")[1])
    report, _ = edited(model, "--input-type=uint8", "--verify", to="tflite")
    assert [port["dtype"] for port in report["inputs"]] == ["int64", "uint8", "float32"]
    assert "as they are" in report["problems"][0]["message"]


def test_a_cast_does_not_pass_for_quantizing():
    _, model = camera_model()
    assert "not quantized" in refusal(model, "--input-type=int8")
    assert "not quantized" in refusal(model, "--output-type=uint8")
    assert "fractions" in refusal(model, "--output-type=int32")
    assert "does not have 2 channels" in refusal(model, "--input-mean=1,2")


@pytest.mark.parametrize("to", ["onnx", "tflite"])
def test_the_integers_of_a_qdq_model_are_exposed(to):
    g = Graph(opset=17)

    def rounded(x, scale, zero):
        return g.DequantizeLinear(g.QuantizeLinear(x, scale, np.uint8(zero)), scale, np.uint8(zero))

    model = g.model(rounded(g.Sigmoid(rounded(g.input([2, 8]), 0.05, 100)), 1 / 256, 0))
    stored = g.random([2, 8], np.uint8, 0, 255)
    (want,) = run_onnx(model.SerializeToString(), {"input0": (stored - np.float32(100)) * np.float32(0.05)})
    (got,) = run_edited(model, {"input0": stored}, "--input-type=uint8", "--output-type=uint8", to=to).values()
    assert_matches([got], [(want * 256).round().astype(np.uint8)], 1)


def test_renaming_and_reordering_reach_branches_and_signatures():
    g = Graph(opset=17)
    a, b = g.input([2]), g.input([2])
    inner = g.Sub(a, b)
    yes, no = (
        branch(helper.make_node("Neg", [a], ["yes"]), "yes"),
        branch(helper.make_node("Abs", [inner], ["no"]), "no"),
    )
    chosen = g.If(g.Greater(g.ReduceSum(inner, keepdims=0), 0.0), then_branch=yes, else_branch=no)
    model = g.model(chosen, g.Relu(inner))
    # The inputs swap names, one output takes an inner tensor's, and the other one that a branch uses.
    words = [f"--rename={a}={b}", f"--rename={b}={a}", f"--rename={chosen}={inner}", "--rename=Relu4_0=yes"]
    words += [f"--new-input={b}", f"--new-input={a}", "--new-output=Relu4_0", f"--new-output={chosen}"]
    for sign in (1, -1):
        x, y = np.float32([3, 1]) * sign, np.float32([1, 2]) * sign
        first, second = run_onnx(model.SerializeToString(), {a: x, b: y})
        for to in ("onnx", "tflite"):
            results = run_edited(model, {b: x, a: y}, *words, "--verify", to=to)
            assert list(results) == ["yes", inner]
            assert_matches(list(results.values()), [second, first])

    edited(model, to="tflite")
    circlet("convert", "result.tflite", "-o", "again.tflite", *words, "--verify")
    by_key = Interpreter("again.tflite").get_signature_runner()(**{b: x, a: y})
    assert_matches([by_key["yes"], by_key[inner]], [second, first])


def test_names_with_commas_equals_signs_and_spaces():
    g = Graph(opset=17)
    model = g.model(g.Relu(g.Add(g.input([1, 3, 2, 2]), g.input([]))))
    graph = model.graph
    graph.input[0].name, graph.input[1].name = graph.node[0].input[:] = ["a=b, c", "k = 1"]
    graph.node[0].output[0] = graph.node[1].input[0] = "sum, x=2"
    words = [
        "--freeze",
        "k = 1=2",
        "--input-std",
        "a=b, c=1,2,4",
        "--rename",
        "a=b, c=d=e, f",
        "--new-output",
        "sum, x=2",
    ]
    x = g.random([1, 3, 2, 2])
    for to in ("onnx", "tflite"):
        assert_matches(
            [run_edited(model, {"d=e, f": x}, *words, to=to)["sum, x=2"]], [x / np.float32([[[1]], [[2]], [[4]]]) + 2]
        )
    assert names(edited(model, "--change_outputs", "sum, x=2,Relu1_0", to="tflite")[0]["outputs"]) == [
        "sum, x=2",
        "Relu1_0",
    ]
    assert "did you mean 'a=b, c'" in refusal(model, "--rename", "a=b,c=x")
    assert "would both be called" in refusal(model, "--rename", "Relu1_0=k = 1")


def test_inspect_and_run_show_the_edits():
    g, model = camera_model()
    onnx.save(model, "source.onnx")
    words = ["source.onnx", "--new-output=Conv0_0", "--rename=input0=picture", "--input-type=uint8", "--input-std=255"]
    report = json.loads(circlet("inspect", *words, "--json").stdout)
    assert report["inputs"] == [{"name": "picture", "dtype": "uint8", "shape": [1, 3, 12, 12]}]
    assert report["operators"] == {"Conv": 1}
    picture = g.random([1, 3, 12, 12], np.uint8, 0, 255)
    np.save("x.npy", picture)
    want = run_onnx(g.model("Conv0_0").SerializeToString(), {"input0": picture / np.float32(255)})
    for name in ("picture", "input0"):
        circlet("run", *words, f"--input={name}=x.npy", "--output-dir=out")
        assert_matches([np.load("out/Conv0_0.npy")], want)
