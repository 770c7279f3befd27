"""Files that are odd but valid must work; broken ones must be refused with their cause."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from harness import Graph, RefusedError, assert_matches, circlet, convert, operators, run_tflite
from onnx import TensorProto, helper, numpy_helper


def parsed(nodes, opset=18, functions=""):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(f"{header} main (float[2] x) => (float[2] y) {{ {nodes} }} {functions}")


def inspected(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return json.loads(circlet("inspect", path, "--json").stdout)


def adding(tensor):
    model = parsed("y = Add(x, w)")
    model.graph.initializer.append(tensor)
    return model


def external(location, **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return adding(tensor)


@pytest.mark.parametrize(
    "dtype", ["float32", "float64", "float16", "int8", "uint16", "int32", "int64", "uint64", "bool"]
)
@pytest.mark.parametrize("count", [3, 70_000])
def test_typed_data(dtype, count):
    g = Graph()
    values = g.random([count], dtype, 0 if dtype[0] == "u" else -100, 100)
    g.initializers.append(helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(values.dtype), [count], values))
    g.check(g.Add(g.input([count]), g.Cast("w", to=TensorProto.FLOAT)))


def test_numbers_that_are_not_packed():
    model = adding(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], float_data=[1, 2]))
    one, two = np.float32(1).tobytes(), np.float32(2).tobytes()
    packed, unpacked = b"\x22\x08" + one + two, b"\x25" + one + b"\x25" + two
    assert packed in model.SerializeToString()

    class Unpacked:
        def SerializeToString(self):  # noqa: N802
            return model.SerializeToString().replace(packed, unpacked)

    assert_matches(run_tflite(convert(Unpacked()), [np.float32([10, 20])]), [np.float32([11, 22])])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializer(indices):
    g = Graph()
    model = g.model(g.Add(g.input([2, 3]), "w"))
    parts = numpy_helper.from_array(np.float32([7, 9]), "w"), numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert_matches(run_tflite(convert(model), [np.zeros([2, 3], np.float32)]), [np.float32([[0, 7, 0], [0, 0, 9]])])


def test_every_kind_of_constant():
    g = Graph()
    reals = g.Add(g.Constant(value_float=0.0), g.Constant(value_floats=[1.5, 2.5]))
    g.check(
        g.Mul(g.input([2]), reals),
        g.Add(g.Add(g.given([1, 2]), g.Constant(value_int=0)), g.Constant(value_ints=[3, 4])),
    )


def test_nodes_out_of_order_and_with_one_name(tmp_path):
    model = parsed("y = Sub(b, a) b = Abs(a) a = Neg(x)")
    model.graph.node[0].name = model.graph.node[1].name = "ノード 1"
    assert_matches(run_tflite(convert(model), [np.float32([1, -2])]), [np.float32([2, 0])])
    assert [tensor["name"] for tensor in inspected(model, tmp_path)["tensors"]] == ["x", "a", "b", "y"]


def test_a_long_chain_in_reverse_order(tmp_path):
    model, length = parsed("y = Neg(t0)"), 50_000
    model.graph.node.extend(
        helper.make_node("Neg", [f"t{i + 1}" if i < length else "x"], [f"t{i}"]) for i in range(length + 1)
    )
    assert inspected(model, tmp_path)["operators"] == {"Neg": length + 2}


def test_an_initializer_is_no_input(tmp_path):
    model = adding(numpy_helper.from_array(np.float32([1, 2]), "w"))
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [2]))
    assert [value["name"] for value in inspected(model, tmp_path)["inputs"]] == ["x"]


@pytest.mark.parametrize("location", ["data/w.bin", "data\\w.bin", "./data//w.bin"])
def test_external_data(location, tmp_path):
    assert inspected(external(location, offset=4), tmp_path)["outputs"][0]["shape"] == [2]
    command = "convert", tmp_path / "model.onnx", "-o", tmp_path / "model.tflite"
    with pytest.raises(RefusedError, match=r"data/w\.bin"):
        circlet(*command)
    (tmp_path / "data").mkdir()
    np.float32([5, 1]).tofile(tmp_path / "data/w.bin")
    with pytest.raises(RefusedError, match=r"data/w\.bin"):
        circlet(*command)
    np.float32([5, 1, 2]).tofile(tmp_path / "data/w.bin")
    circlet(*command)
    assert_matches(run_tflite(command[-1].read_bytes(), [np.float32([10, 20])]), [np.float32([11, 22])])


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_floats_keep_the_interface(dtype, tmp_path):
    g = Graph()
    y = g.Mul(g.Relu(g.input(["n", 4], dtype)), g.random([4], dtype))
    g.check(y, tolerance=1e-3)
    report = inspected(g.model(y), tmp_path)
    assert {tensor["dtype"] for tensor in report["tensors"]} == {np.dtype(dtype).name}
    assert "computed in float32" in report["problems"][0]["message"]


def test_a_cast_to_float16_rounds():
    g = Graph()
    x = np.float32([1 / 3, 2049, 1e6, -1e-9])
    model = g.model(g.Cast(g.Cast(g.given(x), to=TensorProto.FLOAT16), to=TensorProto.FLOAT))
    np.testing.assert_array_equal(run_tflite(convert(model), [x])[0], [0.333251953125, 2048, np.inf, 0])


def test_a_cast_to_bfloat16_says_that_it_does_not_round(tmp_path):
    g = Graph()
    model = g.model(g.Cast(g.Cast(g.input([2]), to=TensorProto.BFLOAT16), to=TensorProto.FLOAT))
    assert any("keeps float32's precision" in problem["message"] for problem in inspected(model, tmp_path)["problems"])


def test_all_that_cannot_be_lowered_is_listed_at_once(tmp_path):
    model = parsed("a = local.First(x) b = local.First(a) y = local.Second(b)")
    assert inspected(model, tmp_path)["outputs"][0]["shape"] == [2]
    with pytest.raises(RefusedError, match=r"(?s)local\.First.*local\.Second"):
        convert(model)


def test_types_that_circle_lacks_are_named(tmp_path):
    model = onnx.parser.parse_model("""
      <ir_version: 10, opset_import: ["": 19]>
      main (float8e5m2[2] x, seq(float[2]) list) => (float[2] y, float[2] z, seq(float[2]) more, string[1] words)
      <string[1] words = {"a"}> { y = Cast<to=1>(x) z = ConcatFromSequence<axis=0>(list) more = SequenceConstruct(y) }
    """)
    assert inspected(model, tmp_path)["outputs"][0]["shape"] == [2]
    with pytest.raises(RefusedError) as refusal:
        convert(model)
    assert all(word in str(refusal.value) for word in ("float8e5m2", "'list'", "'more'", "string"))


def test_an_unknown_operator_that_no_output_needs():
    assert operators(convert(parsed("a = local.Unknown(x) y = Neg(x)"))) == ["NEG"]


def nested(depth):
    """Protobuf's own writer stops at a lesser depth."""

    def field(number, payload):
        size, length = len(payload), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + payload

    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    return parsed("y = Neg(x)").SerializeToString() + field(7, graph)


def calling(*bodies):
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    return parsed(
        "y = local.F0(x)", functions=" ".join(f"{header} F{i} (x) => (y) {{ {body} }}" for i, body in enumerate(bodies))
    )


BROKEN = {
    "cycle through node": parsed("a = Add(x, y) y = Neg(a)"),
    "reads 'ghost', which nothing defines": parsed("y = Add(x, ghost)"),
    "nothing defines the output 'y'": parsed("a = Neg(x)"),
    "writes 'y', which the graph defines already": parsed("y = Neg(x) y = Abs(x)"),
    "opset 99": parsed("y = Neg(x)", opset=99),
    "version_converter": parsed("y = Neg(x)", opset=5),
    "tensor 'w': it has 4 bytes": adding(
        TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], raw_data=bytes(4))
    ),
    "tensor 'w': it has too few": adding(
        TensorProto(name="w", data_type=TensorProto.INT64, dims=[2**30], int64_data=[1])
    ),
    "do not match its shape": adding(TensorProto(name="w", data_type=TensorProto.INT64, dims=[1], int64_data=[1, 2])),
    "tensor 'w'": adding(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2**40, 2**40])),
    "'../w.bin', outside": external("..\\w.bin"),
    "'/w.bin', outside": external("/w.bin"),
    "'C:/w.bin', outside": external("C:\\w.bin"),
    "not a number of bytes": external("w.bin", offset=-4),
    "truncated or damaged": parsed("y = Neg(x)").SerializeToString()[:20],
    "graphs are nested more than": nested(1000),
    "function calls are nested more than": calling("y = local.F0(x)"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_files(cause, tmp_path):
    with pytest.raises(RefusedError, match=cause):
        inspected(BROKEN[cause], tmp_path)
