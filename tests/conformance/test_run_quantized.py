"""Single quantized and hybrid operators with seeded scales, run by Circlet and by LiteRT's own kernels."""

import json

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import circlet, run_tflite

SEEDS = range(3)
IMAGE = (2, 7, 6, 16)


class Layer:
    """Tensor 0 is the input, and the last one the output."""

    def __init__(self, seed, dtype, shape=IMAGE):
        self.rng, self.dtype = np.random.default_rng(seed), np.dtype(dtype)
        self.tensors, self.buffers = [], [schema.BufferT()]
        self.x = self.values(shape, dtype)
        self.scale = self.rng.uniform(0.02, 0.05)
        self.tensor(self.x, [self.scale], self.zero_point(), constant=False)

    def zero_point(self):
        return (
            {"int8": 0, "uint8": 128}[self.dtype.name] + self.rng.integers(-30, 30) if self.dtype.itemsize == 1 else 0
        )

    def values(self, shape, dtype):
        if np.dtype(dtype).kind == "f":
            return self.rng.uniform(-1, 2, shape).astype(dtype)
        return self.rng.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype)

    def tensor(self, value, scales=(), zero_point=0, axis=0, constant=True):
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.tensors)}", list(value.shape)
        tensor.type = getattr(schema.TensorType, value.dtype.name.upper())
        if len(scales) and value.dtype.kind != "f":
            tensor.quantization = quantization = schema.QuantizationParametersT()
            quantization.scale, quantization.zeroPoint = list(scales), [int(zero_point)] * len(scales)
            quantization.quantizedDimension = axis
        if constant:
            tensor.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT())
            self.buffers[-1].data = np.frombuffer(value.tobytes(), np.uint8)
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def weights_and_bias(self, shape, axis, per_channel):
        unsigned = self.dtype == np.uint8
        scales = self.rng.uniform(0.001, 0.002, shape[axis] if per_channel and not unsigned else 1).astype(np.float32)
        weights = self.tensor(self.values(shape, np.uint8 if unsigned else np.int8), scales, 120 * unsigned, axis)
        bias_type = {"float32": np.float32, "int16": np.int64}.get(self.dtype.name, np.int32)
        bias = self.rng.integers(-99, 99, shape[axis]).astype(bias_type)
        return weights, self.tensor(bias, scales * np.float32(self.scale))

    def file(self, name, inputs, table, options, scale, zero_point):
        output = self.tensor(np.zeros(1, self.dtype), [scale], zero_point, constant=False)
        self.tensors[output].shape = []
        code, operator, graph, model = schema.OperatorCodeT(), schema.OperatorT(), schema.SubGraphT(), schema.ModelT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        operator.inputs, operator.outputs = list(inputs), [output]
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, table + "T")()
            vars(operator.builtinOptions).update(options)
        graph.tensors, graph.operators, graph.inputs, graph.outputs = self.tensors, [operator], [0], [output]
        model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], self.buffers
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def check(self, folder, name, inputs, table=None, *, steps=0, scale=None, zero_point=None, **options):
        """`steps` is how far a quantized result may be off."""
        zero_point = self.zero_point() if zero_point is None else zero_point
        data = self.file(name, inputs, table, options, scale or self.rng.uniform(0.03, 0.06), zero_point)
        (model := folder / "layer.tflite").write_bytes(data)
        np.save(folder / "x.npy", self.x)
        report = circlet("run", model, "--input", folder / "x.npy", "--output-dir", folder, "--json").stdout
        got, (want,) = np.load(json.loads(report)["outputs"][0]["file"]), run_tflite(data, [self.x])
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert len(np.unique(want)) > 10
        slack = 1e-5 * np.abs(want).max() if self.dtype.kind == "f" else steps
        assert np.abs(got.astype(np.float64) - want).max() <= slack


@pytest.fixture(params=[(seed, dtype) for dtype in ("int8", "uint8", "int16", "float32") for seed in SEEDS], ids=str)
def any_layer(request):
    return Layer(*request.param)


@pytest.fixture(params=[(seed, dtype) for dtype in ("int8", "uint8") for seed in SEEDS], ids=str)
def layer(request):
    return Layer(*request.param)


def slack_for(layer):
    """Sums of 16-bit values outgrow a float's 24 bits."""
    return int(layer.dtype == np.int16)


@pytest.mark.parametrize("per_channel", [False, True])
def test_convolution(any_layer, per_channel, tmp_path):
    inputs = [0, *any_layer.weights_and_bias((8, 3, 3, 16), 0, per_channel)]
    any_layer.check(tmp_path, "CONV_2D", inputs, "Conv2DOptions", steps=slack_for(any_layer), strideW=1, strideH=2)


def test_depthwise_convolution(any_layer, tmp_path):
    inputs = [0, *any_layer.weights_and_bias((1, 3, 3, 16), 3, per_channel=True)]
    options = {"strideW": 1, "strideH": 1, "depthMultiplier": 1, "steps": slack_for(any_layer)}
    any_layer.check(tmp_path, "DEPTHWISE_CONV_2D", inputs, "DepthwiseConv2DOptions", **options)


def test_transposed_convolution(layer, tmp_path):
    weights, bias = layer.weights_and_bias((8, 3, 3, 16), 0, per_channel=True)
    inputs = [layer.tensor(np.int32([2, 14, 12, 8])), weights, 0, bias]
    layer.check(tmp_path, "TRANSPOSE_CONV", inputs, "TransposeConvOptions", strideW=2, strideH=2)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_fully_connected(any_layer, asymmetric, tmp_path):
    inputs = [0, *any_layer.weights_and_bias((24, 32), 0, per_channel=False)]
    options = {"asymmetricQuantizeInputs": asymmetric, "steps": slack_for(any_layer)}
    any_layer.check(tmp_path, "FULLY_CONNECTED", inputs, "FullyConnectedOptions", **options)


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL"])
def test_arithmetic(layer, name, tmp_path):
    other = layer.tensor(layer.values(IMAGE, layer.dtype), [0.0173], layer.zero_point())
    layer.check(tmp_path, name, [0, other], name.title() + "Options")


def test_mean(layer, tmp_path):
    layer.check(tmp_path, "MEAN", [0, layer.tensor(np.int32([1]))], "ReducerOptions")


@pytest.mark.parametrize("name", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_pooling(layer, name, tmp_path):
    same = {"scale": layer.scale, "zero_point": layer.tensors[0].quantization.zeroPoint[0]}
    layer.check(tmp_path, name, [0], "Pool2DOptions", strideW=2, strideH=1, filterWidth=3, filterHeight=2, **same)


def test_requantizing(layer, tmp_path):
    layer.check(tmp_path, "QUANTIZE", [0])


@pytest.mark.parametrize(("name", "table"), [("SOFTMAX", "SoftmaxOptions"), ("LOGISTIC", None)])
def test_probabilities(layer, name, table, tmp_path):
    layer.check(tmp_path, name, [0], table, steps=1, scale=1 / 256, zero_point=np.iinfo(layer.dtype).min, beta=1.0)
