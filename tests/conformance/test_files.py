"""What other tools need of a written file: a signature, true versions, and default shapes at which it runs."""

import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness import OPERATOR_NAMES, Graph, assert_matches, circlet, convert, run_onnx, run_tflite

sys.path.append(str(Path(__file__).parents[1] / "targets"))
import flat_model  # noqa: E402


def parsed(tflite):
    return schema.ModelT.InitFromPackedBuf(tflite, 0)


def converted_again(folder, tflite, *flags):
    (folder / "source").write_bytes(tflite)
    circlet("convert", folder / "source", "-o", folder / "result.tflite", *flags)
    return (folder / "result.tflite").read_bytes()


def interpreter(tflite):
    return Interpreter(
        model_content=tflite, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )


def test_the_signature_runs_by_the_sources_names():
    g = Graph()
    x, y = g.input(["n", 3]), g.input([3])
    difference = g.Sub(y, x)
    outputs = [difference, g.Identity(difference), x, g.Abs(y)]
    model = g.model(*outputs)
    feed = {x: g.random([4, 3]), y: g.random([3])}
    results = interpreter(convert(model)).get_signature_runner("serving_default")(**feed)
    assert results.keys() == set(outputs)
    assert_matches([results[name] for name in outputs], run_onnx(model.SerializeToString(), feed))


def test_the_signature_of_a_model_without_inputs():
    g = Graph()
    y = g.Neg([1.0, 2.0])
    assert interpreter(convert(g.model(y))).get_signature_runner()()[y].tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [("x", ["x", "x_1"], ["x", "x_1"]), ("", ["input_0", "input_1"], ["output_0", "output_1"])],
)
def test_the_signature_tells_equal_names_apart(tmp_path, name, inputs, outputs):
    g = flat_model.Graph()
    a, b = g.input([3]), g.input([3])
    difference, quotient = g.op("SUB", [a, b], a.value - b.value), g.op("DIV", [a, b], a.value / b.value)
    for tensor in g.table.tensors:
        tensor.name = name
    source = g.finish(difference, quotient)
    tflite = converted_again(tmp_path, source.file)
    results = interpreter(tflite).get_signature_runner()(**dict(zip(inputs, source.inputs, strict=True)))
    assert_matches([results[key] for key in outputs], source.outputs)
    assert len({tensor.name for tensor in parsed(tflite).subgraphs[0].tensors}) == 4


def test_a_sources_signature_stays(tmp_path):
    g = flat_model.Graph()
    a, b = g.input([3]), g.input([3])
    y = g.op("SUB", [a, b], a.value - b.value)
    g.sign([y])
    g.file.table.signatureDefs[0].signatureKey = "subtract"
    source = g.finish(y)
    result = interpreter(converted_again(tmp_path, source.file))
    assert list(result.get_signature_list()) == ["subtract"]
    assert_matches([result.get_signature_runner()(in2=a.value, in1=b.value)["out1"]], source.outputs)


def test_tensor_names_differ_across_subgraphs_as_googles_quantizer_demands():
    g = Graph()
    x = g.input([3])
    branches = {
        f"{name}_branch": onnx.parser.parse_graph(f"g () => (float[3] y) {{ y = {op}({x}) }}")
        for name, op in (("then", "Neg"), ("else", "Abs"))
    }
    y = g.If(g.given(True), **branches)
    file = parsed(convert(g.model(y)))
    names = [tensor.name for graph in file.subgraphs for tensor in graph.tensors]
    assert len(file.subgraphs) == 3
    assert len(set(names)) == len(names)
    assert {x.encode(), y.encode()} <= {tensor.name for tensor in file.subgraphs[0].tensors}


def versions(tflite):
    return {OPERATOR_NAMES[code.builtinCode]: code.version for code in parsed(tflite).operatorCodes}


def runtime_version(tflite):
    file = parsed(tflite)
    (entry,) = (entry for entry in file.metadata if entry.name == b"min_runtime_version")
    return bytes(file.buffers[entry.buffer].data).rstrip(b"\0").decode()


def image(g):
    return g.input([1, 4, 6, 6])


# In both tables, the numbers are those that TensorFlow 2.22's converter writes when it exports the same graph.
MADE = [
    ("CONV_2D", 1, "1.6.0", lambda g: g.Conv(image(g), g.random([4, 4, 3, 3]))),
    ("DEPTHWISE_CONV_2D", 2, "1.12.0", lambda g: g.Conv(image(g), g.random([4, 1, 2, 2]), group=4, dilations=[2, 2])),
    ("TRANSPOSE_CONV", 3, "2.3.0", lambda g: g.ConvTranspose(image(g), g.random([4, 2, 3, 3]), g.random([2]))),
    ("RESIZE_BILINEAR", 3, "2.2.0", lambda g: g.Resize(image(g), None, [1.0, 1.0, 2.0, 2.0], mode="linear")),
    ("FULLY_CONNECTED", 5, "2.0.0", lambda g: g.MatMul(g.input([2, 3, 4]), g.random([4, 5]))),
    ("TRANSPOSE", 4, "2.3.0", lambda g: g.Transpose(g.input([2, 3, 2, 3, 2]))),
    ("TRANSPOSE", 3, "1.15.0", lambda g: g.Transpose(g.input([2, 3], bool))),
    ("ADD", 4, "2.6.0", lambda g: g.Add(g.input([3], np.int64), g.input([3], np.int64))),
    ("MUL", 5, "2.6.0", lambda g: g.Mul(g.input([3], np.int64), g.input([3], np.int64))),
    ("SUB", 3, "2.3.0", lambda g: g.Sub(g.input([2, 3, 2, 3, 2]), g.input([2, 1, 2, 1, 2]))),
    ("SUB", 1, "1.6.0", lambda g: g.Sub(g.input([2, 3, 2, 3, 2]), g.input([2, 3, 2, 3, 2]))),
    ("ABS", 5, "2.12.0", lambda g: g.Abs(g.input([3], np.int32))),
    ("CAST", 3, "2.8.0", lambda g: g.Cast(g.input([3], np.int8), to=onnx.TensorProto.FLOAT)),
    ("GELU", 1, "2.9.0", lambda g: g.Gelu(g.input([3]))),
]


@pytest.mark.parametrize(("operator", "version", "runtime", "build"), MADE)
def test_the_version_of_an_operator_that_circlet_makes(operator, version, runtime, build):
    g = Graph()
    y = build(g)
    tflite = convert(g.model(y))
    assert (versions(tflite)[operator], runtime_version(tflite)) == (version, runtime)
    g.check(y)


def unary(kind, operator, **options):
    g = flat_model.Graph()
    x = g.port(g.draw([1, 2, 2, 4], kind), kind)
    return g.finish(g.move(operator, [x], x.value, **options), dequantize=False)


def layer(kind, operator, scales=1, groups=1, **options):
    """With int8 weights, between tensors of this kind."""
    g = flat_model.Graph()
    x = g.port(g.draw([1, 1, 1, 4], kind), kind)
    shape, axis = {"CONV_2D": ([4, 1, 1, 4 // groups], 0), "DEPTHWISE_CONV_2D": ([1, 1, 1, 4], 3)}.get(
        operator, ([4, 4], 0)
    )
    steps = 0.03 + 0.001 * np.arange(scales)
    weights = g.constant(g.draw(shape), "qint8", (steps, 0), axis)
    bias = g.constant(np.ones(4), "qint32", (steps * x.encoding[0], 0)) if x.encoding else g.random([4])
    if operator != "FULLY_CONNECTED":
        options |= {"strideW": 1, "strideH": 1}
    return g.finish(
        g.op(operator, [x, weights, bias], x.value.reshape(1, -1) if len(shape) == 2 else x.value, **options),
        dequantize=False,
    )


POOL = {"strideW": 1, "strideH": 1, "filterWidth": 1, "filterHeight": 1}
STALE = [
    (3, "1.14.0", layer, "qint8", "CONV_2D", {"scales": 4}),
    (6, "2.9.0", layer, "qint8", "CONV_2D", {"scales": 4, "groups": 2}),
    (2, "1.14.0", layer, "float32", "CONV_2D", {}),
    (5, "2.4.0", layer, "float32", "CONV_2D", {"scales": 4}),
    (3, "1.14.0", layer, "qint8", "DEPTHWISE_CONV_2D", {"scales": 4, "depthMultiplier": 1}),
    (6, "2.3.0", layer, "float32", "DEPTHWISE_CONV_2D", {"scales": 4, "depthMultiplier": 1}),
    (4, "1.14.0", layer, "qint8", "FULLY_CONNECTED", {}),
    (3, "1.14.0", layer, "float32", "FULLY_CONNECTED", {}),
    (9, "2.3.0", layer, "float32", "FULLY_CONNECTED", {"asymmetricQuantizeInputs": True}),
    (12, "2.17.0", layer, "float32", "FULLY_CONNECTED", {"scales": 4}),
    (1, "1.5.0", unary, "quint8", "MAX_POOL_2D", POOL),
    (2, "1.14.0", unary, "qint8", "MAX_POOL_2D", POOL),
    (3, "2.3.0", unary, "qint16", "AVERAGE_POOL_2D", POOL),
    (2, "2.1.0", unary, "quint8", "RELU", {}),
    (3, "2.5.0", unary, "qint16", "ABS", {}),
    (2, "2.12.0", unary, "qint8", "EXP", {}),
    (4, "2.23.0", unary, "float16", "SOFTMAX", {"beta": 1}),
]


@pytest.mark.parametrize(("version", "runtime", "build", "kind", "operator", "options"), STALE)
def test_a_version_that_is_too_low_is_raised(tmp_path, version, runtime, build, kind, operator, options):
    source = build(kind, operator, **options)
    tflite = converted_again(tmp_path, source.file, "-O0")
    assert (versions(source.file), versions(tflite)) == ({operator: 1}, {operator: version})
    assert runtime_version(tflite) == runtime
    assert_matches(run_tflite(tflite, source.inputs), run_tflite(source.file, source.inputs), tolerance=0)


def test_no_version_is_above_what_litert_registers(tmp_path):
    g = flat_model.Graph()
    x = g.input([3], "float16")
    source = g.finish(g.op("BROADCAST_TO", [x, g.constant([2, 3])], np.broadcast_to(x.value, [2, 3])))
    assert_matches(run_tflite(converted_again(tmp_path, source.file, "-O0"), source.inputs), source.outputs)


def default_shapes(tflite):
    """Of the inputs. The file must run at them, and give every tensor the shape that it declares."""
    runner = interpreter(tflite)
    runner.allocate_tensors()
    for slot in runner.get_input_details():
        runner.set_tensor(slot["index"], np.ones(slot["shape"], slot["dtype"]))
    runner.invoke()
    declared = [list(tensor.shape) for tensor in parsed(tflite).subgraphs[0].tensors]
    found = {tensor["index"]: list(tensor["shape"]) for tensor in runner.get_tensor_details()}
    assert [found[index] for index in range(len(declared))] == declared
    return [list(slot["shape"]) for slot in runner.get_input_details()]


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        (["-O0"], [1, 3, 6, 8]),
        ([], [1, 3, 6, 8]),
        (["--io-layout=nhwc"], [1, 6, 8, 3]),
        (["--dim=h=10"], [1, 3, 10, 8]),
    ],
)
def test_default_sizes_from_onnx_meet_the_conditions(flags, shape):
    g = Graph()
    features = g.Conv(g.input(["n", 3, "h", "w"]), g.random([2, 3, 3, 5]))
    model = g.model(g.SpaceToDepth(features, blocksize=4))
    assert default_shapes(convert(model, *flags)) == [shape]


def test_default_sizes_cover_a_constant_index():
    g = Graph()
    model = g.model(g.Gather(g.input(["n", "h", 2]), [0, 4], axis=1))
    assert default_shapes(convert(model)) == [[1, 5, 2]]


@pytest.mark.parametrize(
    ("stored", "flags", "shape"),
    [
        ([2, 8, 9, 3], ["-O0"], [2, 8, 9, 3]),
        ([2, 8, 9, 3], [], [2, 8, 9, 3]),
        ([2, 8, 9, 3], ["--io-layout=nhwc"], [2, 9, 3, 8]),
        ([2, 8, 9, 3], ["--dynamic_batch_to_single_batch"], [1, 8, 9, 3]),
        ([2, 1, 9, 3], [], [2, 3, 9, 3]),
    ],
)
def test_a_sources_default_sizes_stay_where_they_work(tmp_path, stored, flags, shape):
    g = flat_model.Graph()
    x = g.input(stored)
    operands = [x, g.random([2, 3, 3, 3]), g.random([2])]
    y = g.op("CONV_2D", operands, np.zeros([1, 1, 1, 2]), padding=schema.Padding.VALID, strideW=1, strideH=1)
    x.table.shapeSignature, y.table.shapeSignature = [-1, -1, -1, 3], [-1, -1, -1, 2]
    assert default_shapes(converted_again(tmp_path, g.finish(y).file, *flags)) == [shape]
