"""--new-input, --new-output and --freeze, with ONNX Runtime and LiteRT running the results."""

import json
import random
import shlex

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import Graph, RefusedError, assert_matches, circlet, convert, operators, run_onnx, run_tflite
from onnx import TensorProto, helper, numpy_helper


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edited(source, *words, to="onnx"):
    """The report and the file. An ONNX result has passed the checker."""
    if not isinstance(source, str):
        onnx.save(source, "source.onnx")
        source = "source.onnx"
    report = json.loads(circlet("convert", source, "-o", f"result.{to}", "--json", *words).stdout)
    if to == "onnx":
        onnx.checker.check_model("result.onnx", full_check=True)
        return report, onnx.load("result.onnx").SerializeToString()
    with open(f"result.{to}", "rb") as file:
        return report, file.read()


def names(ports):
    return [port["name"] for port in ports]


def run_edited(source, feed, *words, to):
    report, file = edited(source, *words, to=to)
    given = {name: feed[name] for name in names(report["inputs"])}
    results = run_onnx(file, given) if to == "onnx" else run_tflite(file, list(given.values()))
    return dict(zip(names(report["outputs"]), results, strict=True))


def refusal(source, *words, to="tflite"):
    with pytest.raises(RefusedError) as caught:
        edited(source, *words, to=to)
    return str(caught.value)


def branch(node, result):
    return helper.make_graph([node], result, [], [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)])


def random_graph(chance):
    """Every float tensor is [n, 4, h, w], apart from the halves of a Split, so any two can be joined."""
    g = Graph(opset=17)
    pool = [g.input(["n", 4, "h", "w"]), g.input(["n", 4, "h", "w"])]

    def either(a, b):
        yes, no = f"yes{len(g.nodes)}", f"no{len(g.nodes)}"
        return g.If(
            g.Greater(g.ReduceMean(a, keepdims=0), 0.0),
            then_branch=branch(helper.make_node("Neg", [a], [yes]), yes),
            else_branch=branch(helper.make_node("Abs", [b], [no]), no),
        )

    def swapped_halves(a, _):
        left, right = g.Split(a, axis=1, outputs=2)
        return g.Concat(g.Tanh(right), left, axis=1)

    steps = [
        g.Add,
        g.Max,
        lambda a, b: g.Mul(g.Sigmoid(a), b),
        lambda a, _: g.Conv(a, g.random([4, 4, 3, 3], low=-0.3, high=0.3), g.random([4]), pads=[1] * 4),
        lambda a, _: g.Relu(g.Sub(a, g.random([4, 1, 1]))),
        lambda a, b: g.Reshape(g.Softmax(g.Flatten(a)), g.Shape(b)),
        swapped_halves,
        either,
    ]
    for _ in range(chance.randint(3, 9)):
        pool.append(chance.choice(steps)(pool[-1], chance.choice(pool)))
    return g, list(dict.fromkeys([pool[-1], chance.choice(pool[2:])]))


def reads(node):
    inner = [name for attribute in node.attribute for step in attribute.g.node for name in step.input]
    return [*node.input, *inner]


@pytest.mark.parametrize("seed", range(40))
def test_the_two_halves_of_a_random_cut_make_the_whole(seed):
    chance = random.Random(seed)
    g, outputs = random_graph(chance)
    model, sizes = g.model(*outputs), {"n": 2, "h": 5, "w": 3}
    feed = g.feed(sizes)
    place = chance.randrange(1, len(g.nodes))
    before = {*feed, *(name for node in g.nodes[:place] for name in node.output)}
    after = [*(name for node in g.nodes[place:] for name in reads(node)), *outputs]
    seam = [name for name in dict.fromkeys(after) if name in before]
    chance.shuffle(seam)
    shapes = [f"--dim={name}={size}" for name, size in sizes.items()] if seed % 2 else []

    def in_turn(source, to):
        halfway = run_edited(source, feed, *(f"--new-output={name}" for name in seam), to=to)
        assert list(halfway) == seam
        return list(
            run_edited(source, halfway, *shapes_for(source), *(f"--new-input={n}" for n in seam), to=to).values()
        )

    def shapes_for(source):
        return shapes if source is model else []

    want = run_onnx(model.SerializeToString(), feed)
    for to in ("onnx", "tflite"):
        assert_matches(in_turn(model, to), want, 1e-4)

    # The same on a TFLite source, at the tensors that its operators pass from one half to the other.
    edited(model, "-O0", *(f"--dim={name}={size}" for name, size in sizes.items()), to="tflite")
    with open("result.tflite", "rb") as file, open("whole.tflite", "wb") as copy:
        copy.write(file.read())
    runner = Interpreter("whole.tflite")
    name_of = {tensor["index"]: tensor["name"] for tensor in runner.get_tensor_details()}
    steps = runner._get_ops_details()
    place = chance.randrange(1, len(steps))
    before = {*feed, *(name_of[index] for step in steps[:place] for index in step["outputs"])}
    after = [*(name_of.get(index) for step in steps[place:] for index in step["inputs"]), *outputs]
    seam = [name for name in dict.fromkeys(after) if name in before]
    assert_matches(in_turn("whole.tflite", "tflite"), want, 1e-4)


def custom_model(where):
    """Three convolutions, and an operator that nothing knows, at the head or the tail."""
    g = Graph(opset=17)
    x = g.input([1, 2, 4, 4])
    y = g.Decode(x, domain="vendor") if where == "head" else x
    for _ in range(3):
        y = g.Conv(y, g.random([2, 2, 1, 1]))
    if where == "tail":
        y = g.Decode(y, g.input([1]), domain="vendor")
    for node in g.nodes:
        node.input[:], node.output[:] = (
            [name.replace("_", " it's=,") for name in side] for side in (node.input, node.output)
        )
    return g.model(y.replace("_", " it's=,"))


@pytest.mark.parametrize("where", ["head", "tail"])
def test_a_refusal_offers_a_cut_that_a_shell_can_take(where):
    words = shlex.split(refusal(custom_model(where)).partition("cut the model: ")[2])
    name = "Decode0 it's=,0" if where == "head" else "Conv2 it's=,0"
    assert words == ["--new-input" if where == "head" else "--new-output", name]
    report, file = edited(
        custom_model(where), *words, f"--input-shape={name if where == 'head' else ''}=1,2,4,4", to="tflite"
    )
    assert operators(file).count("CONV_2D") == 3
    assert len(report["inputs"]) == 1
    if where == "head":
        assert "taken to be float32" in report["problems"][0]["message"]


def test_the_conditions_and_inputs_of_the_removed_part_go_with_it():
    g = Graph(opset=17)
    x, other, _spare = g.input(["n", 6]), g.input(["n", 3]), g.input([1])
    kept = g.Relu(x)
    model = g.model(g.Add(g.Split(kept, axis=0, outputs=2)[0], g.ReduceSum(other)))
    assert edited(model, to="tflite")[0]["conditions"]
    report, _ = edited(model, f"--new-output={kept}", "--dim=n=3", to="tflite")
    assert (names(report["inputs"]), report["conditions"]) == (["input0", "input2"], [])
    # ONE's flag keeps the inputs.
    report, _ = edited(model, f"--change_outputs={kept}, input1", to="tflite")
    assert (names(report["inputs"]), names(report["outputs"])) == (["input0", "input1", "input2"], [kept, "input1"])


def test_messages_name_what_is_wrong():
    g = Graph(opset=17)
    skip = g.Relu(g.input([2]))
    inner = g.Tanh(skip)
    model = g.model(g.Add(inner, skip))
    model.graph.node[1].name = "squash"
    assert "did you mean 'Tanh1_0'" in refusal(model, "--new-output=tanh1")
    assert "Tanh 'squash' is a node, and a cut takes a tensor: it gives 'Tanh1_0'" in refusal(
        model, "--new-output=squash"
    )
    gap = refusal(model, f"--new-input={inner}")
    assert "'Relu0_0', which Add 'Add2_0' reads" in gap
    assert "'input0'" in gap
    assert "the input is 'input0'" in refusal(model, "--freeze=input=1")


def test_the_users_shapes_carry_over_to_a_new_input():
    g = Graph(opset=17)
    x = g.input([1, 2, "h", 8])
    pooled = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    model = g.model(g.Reshape(g.Relu(pooled), [1, 2, -1]))

    def shapes(*words):
        report = edited(model, f"--new-input={pooled}", *words)[0]
        return report["inputs"][0]["shape"], report["outputs"][0]["shape"]

    assert shapes()[0] == [1, 2, "MaxPool0_0_dim2", 4]
    assert shapes("--dim=h=6") == shapes("--dim=MaxPool0_0_dim2=3") == ([1, 2, 3, 4], [1, 2, 12])
    assert shapes("--input-shape=input0=3,2,4,8") == shapes("--input-shape=3,2,2,4") == ([3, 2, 2, 4], [3, 2, 8])
    assert "no dimension called 'w'" in refusal(model, f"--new-input={pooled}", "--dim=w=2")


def test_sizes_from_before_the_cut_become_constants_once_they_are_fixed():
    g = Graph(opset=17)
    x = g.input(["n", 6])
    flat = g.Reshape(x, [-1])
    model = g.model(g.Reshape(g.Exp(flat), g.Shape(x)))
    assert "without a source" in refusal(model, f"--new-input={flat}")
    values = g.random([12])
    for to in ("onnx", "tflite"):
        results = run_edited(model, {flat: values}, f"--new-input={flat}", "--dim=n=2", to=to)
        assert_matches(list(results.values()), [np.exp(values).reshape(2, 6)])


def test_a_cut_needs_and_copies_only_the_weights_that_it_keeps(tmp_path):
    g = Graph(opset=17)
    x = g.input([1, 64])
    first = g.MatMul(x, g.random([64, 64]))
    second = g.MatMul(first, g.random([64, 32]))
    model = g.model(g.MatMul(second, g.random([32, 512])))
    feed = {first: g.random([1, 64])}
    want = feed[first] @ numpy_helper.to_array(g.initializers[1])
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights")
    with open("weights", "r+b") as weights:
        weights.truncate(4 * (64 * 64 + 64 * 32))
    assert "'weights' has" in refusal("split.onnx")
    for to in ("onnx", "tflite"):
        results = run_edited("split.onnx", feed, f"--new-input={first}", f"--new-output={second}", to=to)
        assert_matches([results[second]], [want])
    assert (tmp_path / "result.onnx.data").stat().st_size == 4 * 64 * 32


def switch_model():
    g = Graph(opset=17)
    x, rate = g.input(["n", 3]), g.given(16000)
    scaled = branch(helper.make_node("Mul", [x, g.constant(g.random([3]))], ["scaled"]), "scaled")
    shifted = branch(helper.make_node("Add", [x, g.constant(g.random([3]))], ["shifted"]), "shifted")
    return g, g.model(g.If(g.Equal(rate, 16000), then_branch=scaled, else_branch=shifted))


@pytest.mark.parametrize("rate", [16000, 8000])
def test_freezing_folds_a_branch(rate):
    g, model = switch_model()
    feed = {"input0": g.random([2, 3]), "input1": np.array(rate)}
    want = run_onnx(model.SerializeToString(), feed)
    for to in ("tflite", "onnx"):
        assert_matches(list(run_edited(model, feed, f"--freeze=input1={rate}", to=to).values()), want)
    result = onnx.load("result.onnx").graph
    assert [node.op_type for node in result.node] == ["Mul" if rate == 16000 else "Add", "Identity"]
    assert len(result.initializer) == 1
    assert operators(convert(model, f"--freeze=input1={rate}")) == ["MUL" if rate == 16000 else "ADD"]


@pytest.mark.parametrize(
    ("shape", "dtype", "text", "value"),
    [
        ([2, 2], np.float32, "-.5", np.full((2, 2), -0.5)),
        ([2, 2], np.float32, "[[1, 2], [3, -inf]]", [[1, 2], [3, -np.inf]]),
        ([2, 2], np.float16, "1 2\u00a03，4", [[1, 2], [3, 4]]),
        ([1, "n"], np.int64, "(9007199254740993, 2,)", [[9007199254740993, 2]]),
        (["n"], np.int32, "[7.0]", [7]),
        ([1], np.bool_, "True", [True]),
        (["n", "h"], np.float32, "value.npy", np.arange(6.0).reshape(2, 3)),
    ],
)
def test_a_frozen_value_as_people_give_it(shape, dtype, text, value):
    g = Graph(opset=17)
    model = g.model(g.Identity(g.input(shape, dtype)))
    np.save("value.npy", value)
    for to in ("onnx", "tflite"):
        (result,) = run_edited(model, {}, f"--freeze=input0={text}", to=to).values()
        assert_matches([result], [np.array(value, dtype)], 0)


def test_a_frozen_array_fixes_the_sizes_that_it_shares():
    g = Graph(opset=17)
    model = g.model(g.Add(g.input(["n", 2]), g.input(["n", 2])))
    assert edited(model, "--freeze=input1=1,2,3,4,5,6")[0]["inputs"][0]["shape"] == [3, 2]
    assert edited(model, "--freeze=input1=0", "--dim=n=4")[0]["inputs"][0]["shape"] == [4, 2]
    assert "give its sizes" in refusal(model, "--freeze=input1=0")
    assert "its value has [3]" in refusal(model, "--freeze=input1=1,2,3")
    assert "cannot be 0.5" in refusal(switch_model()[1], "--freeze=input1=0.5")


def test_verification_feeds_a_new_input_what_the_source_computes():
    g = Graph(opset=17)
    x = g.input([3, 5])
    variance = g.Exp(x)
    model = g.model(g.Log(variance))
    onnx.save(model, "source.onnx")
    feed = g.feed({})
    np.savez("x.npz", **feed)
    np.savez("y.npz", renamed=feed[x])
    words = ["verify", "source.onnx", f"--new-input={variance}", "--rename=Log1_0=renamed", "--json"]
    assert "as the source computes it" in json.loads(circlet(*words).stdout)["adapted"][0]
    assert json.loads(circlet(*words, "--input=x.npz", "--expect=y.npz").stdout)["verdict"] == "verified"
    np.savez("y.npz", renamed=feed[x] + 1)
    with pytest.raises(RefusedError, match="differ"):
        circlet(*words, "--input=x.npz", "--expect=y.npz")
