"""`circlet inspect`, and ONNX written back with its shapes."""

import json

import numpy as np
import onnx
import pytest
from harness import Graph, RefusedError, assert_matches, circlet, convert, run_onnx, run_tflite


def save(model, folder, **options):
    onnx.save(model, path := folder / "model.onnx", **options)
    return path


def inspect(path, *flags):
    return json.loads(circlet("inspect", path, "--json", *flags).stdout)


def unet():
    g = Graph()
    x = g.input(["batch", 2, "height", "width"])
    down = g.Conv(x, g.random([2, 2, 3, 3]), strides=[2, 2], pads=[1, 1, 1, 1])
    bottom = g.Conv(down, g.random([2, 2, 3, 3]), strides=[2, 2], pads=[1, 1, 1, 1])
    up = g.Concat(g.Resize(bottom, None, [1.0, 1.0, 2.0, 2.0]), down, axis=1)
    return g.model(g.Concat(g.Resize(up, None, [1.0, 1.0, 2.0, 2.0]), x, axis=1))


def classifier():
    g = Graph()
    features = g.Conv(g.input([1, 2, 4, 4]), g.random([30, 2, 3, 3]))
    return g.model(g.Softmax(g.Reshape(features, [1, -1, 2]), axis=2))


def test_conditions_are_simplified(tmp_path):
    report = inspect(save(unet(), tmp_path))
    assert [(c["holds"], c["node"]) for c in report["conditions"]] == [
        ("height % 4 == 0", "Concat3_0"),
        ("width % 4 == 0", "Concat3_0"),
    ]
    assert report["outputs"][0]["shape"] == ["batch", 6, "height", "width"]
    assert {t["name"]: t["shape"] for t in report["tensors"]}["Conv0_0"][2] == "(height + 1) // 2"


@pytest.mark.parametrize("patches", [2, 3, 14])
@pytest.mark.parametrize("patch", [1, 2, 3, 4, 16])
def test_conditions_of_a_patch_embedding(tmp_path, patch, patches):
    g = Graph()
    embedded = g.Conv(g.input([1, 1, "w"]), g.random([2, 1, patch]), strides=[patch])
    conditions = inspect(save(g.model(g.Add(embedded, g.random([2, patches]))), tmp_path))["conditions"]
    for w in range(1, 300):
        # A single patch broadcasts against the positions.
        assert all(eval(c["holds"], {"w": w}) for c in conditions) == (w // patch in (1, patches)), conditions


def test_each_bad_size_is_traced_and_mended(tmp_path):
    with pytest.raises(RefusedError) as refusal:
        inspect(save(unet(), tmp_path), "--input-shape", "[1, 2, 18, 23]")
    first, second = str(refusal.value).splitlines()
    assert "Concat 'Concat3_0': axis 2: 10 and 9" in first
    assert "height = 18 (axis 2 of input 'input0'). Try height = 16 or 20" in first
    assert "Try width = 20 or 24" in second


def test_independent_problems_are_all_reported_and_their_consequences_are_not(tmp_path):
    g = Graph()
    x = g.input([2, 3])
    model = g.model(g.Relu(g.Add(x, g.random([4]))), g.MatMul(x, g.random([5, 2])))
    with pytest.raises(RefusedError) as refusal:
        inspect(save(model, tmp_path))
    assert [line.split()[1] for line in str(refusal.value).splitlines()] == ["Add", "MatMul"]


def test_open_sizes_become_identifiers_and_keep_both_spellings(tmp_path):
    g = Graph()
    path = save(g.model(g.Abs(g.input(["p2o.DynamicDimension.0", "None", "None", "lambda"]))), tmp_path)
    assert inspect(path)["inputs"][0]["shape"] == ["p2o_DynamicDimension_0", "input0_dim1", "input0_dim2", "lambda_"]
    for name in ("p2o.DynamicDimension.0", "p2o_DynamicDimension_0"):
        assert inspect(path, "--dim", f"{name}=5")["outputs"][0]["shape"][0] == 5


def test_parameters_and_multiply_adds_are_counted(tmp_path):
    report = inspect(save(classifier(), tmp_path))
    assert (report["parameters"], report["multiplyAdds"]) == (30 * 18, 30 * 18 * 4)


def at_batch_8(model):
    x = np.random.default_rng(1).random([8, 2, 4, 4], np.float32)
    singles = [run_onnx(model.SerializeToString(), {"input0": sample[None]})[0] for sample in x]
    return x, [np.concatenate(singles)]


def test_a_fixed_model_is_resized_to_a_larger_batch():
    x, want = at_batch_8(classifier())
    assert_matches(run_tflite(convert(classifier(), "--input-shape=8x2x4x4"), [x]), want)


@pytest.mark.parametrize("external", [False, True])
def test_onnx_is_written_with_its_shapes(tmp_path, external):
    x, want = at_batch_8(classifier())
    source = save(classifier(), tmp_path, save_as_external_data=external, all_tensors_to_one_file=False)
    (tmp_path / "elsewhere").mkdir()
    circlet("convert", source, "-o", result := tmp_path / "elsewhere/fixed.onnx", "--input-shape=8,2,4,4")
    assert result.with_name("fixed.onnx.data").exists() == external
    onnx.checker.check_model(result, full_check=True)
    graph = onnx.load(result).graph
    shapes = [[d.dim_value for d in v.type.tensor_type.shape.dim] for v in (*graph.input, *graph.value_info)]
    assert shapes == [[8, 2, 4, 4], [8, 30, 2, 2], [8, 60, 2]]
    assert_matches(run_onnx(result, {"input0": x}), want)


def test_a_resized_loop_body_keeps_its_ranks_but_not_its_sizes(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        main (float[1, 2] x) => (float[1, 2] y) <int64 count = {3}, bool go = {1}> {
          y = Loop(count, go, x) <body = step (int64 i, bool c, float[1, 2] v) => (bool d, float[1, 2] w) {
            d = Identity(c)
            w = Add(v, v)
          }>
        }""")
    circlet("convert", save(model, tmp_path), "-o", result := tmp_path / "fixed.onnx", "--input-shape=5,2")
    assert_matches(run_onnx(result, {"x": np.ones([5, 2], np.float32)}), [np.full([5, 2], 8, np.float32)])
