"""Builds small TFLite and Circle files directly, together with the values that they must compute.

    g = Graph()
    x, y = g.input([2, 3]), g.random([3])
    model = g.finish(g.op("ADD", [x, y], x.value + y.value))

Every tensor carries its value as real numbers, so NumPy supplies both the shapes and the expected results. A *kind* is
the name of a NumPy type, or qint8, quint8, qint16 or qint32 for a quantized one. Options have the schema's names.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Shape = Sequence[int]
Encoding = tuple[Any, Any]  # Scales and zero points.

# Relative to the largest expected value. A model has the tolerance of its coarsest kind.
TOLERANCES = {"float16": 1e-2, "qint16": 1e-2, "qint8": 3e-2, "quint8": 3e-2}
FLOAT_TOLERANCE = 2e-4
# Circle's own operators: the operator's code, and that of its options.
CIRCLE_ONLY = {"INSTANCE_NORM": (-2, 254), "RMS_NORM": (-6, 250), "ROPE": (-7, 249)}
LOWEST_VERSIONS = {"BROADCAST_TO": 2}
OPTIONS = {name.upper().removesuffix("OPTIONS"): name for name in vars(schema.BuiltinOptions) if "Options" in name}
SHARED_OPTIONS = {
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "POOL2D"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "REDUCE_ALL"], "REDUCER"),
    "CONV_3D_TRANSPOSE": "CONV3D",
    "L2_NORMALIZATION": "L2NORM",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SEQUENCERNN",
}


def is_quantized(kind: str) -> bool:
    return kind.startswith("q")


def storage(kind: str) -> np.dtype[Any]:
    return np.dtype(kind.removeprefix("q"))


def encoding_of(kind: str, low: float, high: float) -> Encoding:
    """One that covers the range and 0. Sixteen bits are symmetric."""
    low, high, limits = min(low, 0), max(high, 1e-3), np.iinfo(storage(kind))
    if limits.bits > 8:
        return max(-low, high) / limits.max, 0
    scale = (high - low) / 255
    return scale, limits.min + round(-low / scale)


def as_circle(file: bytes) -> bytes:
    """The formats differ only in their identifier, for the operators that they share."""
    return file[:4] + b"CIR0" + file[8:]


@dataclass
class Tensor:
    index: int
    kind: str
    value: Array
    stored: Array
    encoding: Encoding | None
    table: Any  # The schema's TensorT, for a probe to change.


@dataclass
class Model:
    file: bytes
    inputs: list[Array]
    outputs: list[Array]
    tolerance: float

    @property
    def suffix(self) -> str:
        return {b"CIR0": ".circle", b"TFL3": ".tflite"}.get(self.file[4:8], ".onnx")


@dataclass
class CircleOptions:
    """Each of those that the probes need is a table with an epsilon in front, or with defaults only."""

    epsilon: float = 0

    def Pack(self, builder: Any) -> Any:
        builder.StartObject(1)
        builder.PrependFloat32Slot(0, self.epsilon, 0)
        return builder.EndObject()


@dataclass
class File:
    """What the subgraphs of a model share."""

    table: Any = field(
        default_factory=lambda: schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
    )
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    tolerance: float = FLOAT_TOLERANCE
    identifier: bytes = b"TFL3"


class Graph:
    def __init__(self, parent: "Graph | None" = None) -> None:
        """With a parent, a further subgraph of its model."""
        self.file: File = parent.file if parent else File()
        self.index = len(self.file.table.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=f"graph{self.index}")
        self.file.table.subgraphs.append(self.table)
        self.feed: list[Array] = []

    def draw(self, shape: Shape, kind: str = "float32", low: float = -3, high: float = 4) -> Array:
        """Seeded values."""
        values = np.asarray(self.file.rng.uniform(max(low, 0) if kind[0] == "u" else low, high, shape))
        if kind == "bool":
            return np.asarray(values > (low + high) / 2)
        return values if is_quantized(kind) else values.astype(kind)

    def tensor(self, value: ArrayLike, kind: str, encoding: Encoding | None = None, axis: int = 0) -> Tensor:
        """Nothing makes it yet. Several scales lie along `axis`."""
        real, index = np.asarray(value), len(self.table.tensors)
        code = getattr(schema.TensorType, storage(kind).name.upper())
        table = schema.TensorT(shape=list(real.shape), type=code, name=f"t{self.index}_{index}", hasRank=True)
        if is_quantized(kind):
            encoding = encoding or encoding_of(kind, real.min(), real.max())
            scales, zeros = np.broadcast_arrays(np.float32(np.ravel(encoding[0])), encoding[1])
            table.quantization = schema.QuantizationParametersT(
                scale=scales.tolist(), zeroPoint=zeros.tolist(), quantizedDimension=axis
            )
            along = [-1 if i == axis else 1 for i in range(real.ndim)]
            scales, zeros, limits = scales.reshape(along), zeros.reshape(along), np.iinfo(storage(kind))
            stored = np.asarray(np.clip(np.round(real / scales) + zeros, limits.min, limits.max), storage(kind))
            real = np.asarray((stored.astype(np.float64) - zeros) * scales)
        else:
            stored = real = real.astype(kind)
        self.file.tolerance = max(self.file.tolerance, TOLERANCES.get(kind, 0))
        self.table.tensors.append(table)
        return Tensor(index, kind, real, stored, encoding, table)

    def constant(
        self, value: ArrayLike, kind: str = "int32", encoding: Encoding | None = None, axis: int = 0
    ) -> Tensor:
        tensor = self.tensor(value, kind, encoding, axis)
        tensor.table.buffer = len(self.file.table.buffers)
        self.file.table.buffers.append(schema.BufferT(data=np.frombuffer(tensor.stored.tobytes(), np.uint8)))
        return tensor

    def nibbles(self, levels: Array, scales: Array, in_blocks: bool = True) -> Tensor:
        """A 4-bit constant. `scales` is a matrix, with a row for each index along the first axis."""
        weights = self.constant(levels, "qint8", (np.ones(len(levels)), 0))
        low, high = (weights.stored.ravel() & 15).astype(np.uint8).reshape(-1, 2).T
        self.file.table.buffers[weights.table.buffer].data = low | high << 4
        weights.table.type = schema.TensorType.INT4
        scales = scales.astype(np.float16)
        weights.value = (levels.reshape(*scales.shape, -1) * scales[..., None].astype(float)).reshape(levels.shape)
        weights.table.quantization.scale = scales.ravel().tolist()
        if in_blocks:
            blocks = schema.BlockwiseQuantizationT(
                self.constant(scales, "float16").index, -1, levels.size // scales.size
            )
            kind = schema.QuantizationDetails.BlockwiseQuantization
            weights.table.quantization = schema.QuantizationParametersT(detailsType=kind, details=blocks)
        return weights

    def port(self, value: ArrayLike, kind: str = "int32", encoding: Encoding | None = None) -> Tensor:
        """An input of exactly this kind, which is fed `value`."""
        tensor = self.tensor(value, kind, encoding)
        self.table.inputs.append(tensor.index)
        self.feed.append(tensor.stored)
        return tensor

    def given(self, value: ArrayLike, kind: str = "int32", encoding: Encoding | None = None) -> Tensor:
        """Like `port`, but quint8 and qint16 enter as floats. onert cannot be fed those, nor quantize to int8."""
        if kind in ("quint8", "qint16"):
            return self.quantize(self.port(value, "float32"), kind, encoding)
        return self.port(value, kind, encoding)

    def operand(self, value: ArrayLike, kind: str = "int32", computed: bool = False) -> Tensor:
        return self.given(value, kind) if computed else self.constant(value, kind)

    def input(self, shape: Shape, kind: str = "float32", low: float = -3, high: float = 4) -> Tensor:
        encoding = encoding_of(kind, low, high) if is_quantized(kind) else None
        return self.given(self.draw(shape, kind, low, high), kind, encoding)

    def random(self, shape: Shape, kind: str = "float32", low: float = -3, high: float = 4) -> Tensor:
        """A constant."""
        encoding = encoding_of(kind, low, high) if is_quantized(kind) else None
        return self.constant(self.draw(shape, kind, low, high), kind, encoding)

    def state(self, shape: Shape, kind: str = "float32", encoding: Encoding | None = None) -> Tensor:
        """A variable tensor, which starts at zero."""
        tensor = self.tensor(np.zeros(shape), kind, encoding)
        tensor.table.isVariable = True
        return tensor

    def node(self, name: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], **options: Any) -> Any:
        """Returns the schema's OperatorT. `version` counts as an option.

        Those of CUSTOM:Name become a FlexBuffer, unless `struct` gives their bytes.
        """
        version = options.pop("version", LOWEST_VERSIONS.get(name, 1))
        custom_code = name.partition("CUSTOM:")[2] or None
        operator = schema.OperatorT(inputs=[x.index if x else -1 for x in inputs], outputs=[y.index for y in outputs])
        if name in CIRCLE_ONLY:
            code, operator.builtinOptionsType = CIRCLE_ONLY[name]
            operator.builtinOptions, self.file.identifier = CircleOptions(**options), b"CIR0"
        elif custom_code:
            code = schema.BuiltinOperator.CUSTOM
            operator.customOptions = list(options.get("struct") or flexbuffers.Dumps(options))
        else:
            code = getattr(schema.BuiltinOperator, name)
            if table := OPTIONS.get(SHARED_OPTIONS.get(name, name.replace("_", ""))):
                operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
                operator.builtinOptions = getattr(schema, f"{table}T")(**options)
        codes = self.file.table.operatorCodes
        known = [(entry.builtinCode, entry.customCode, entry.version) for entry in codes]
        if (code, custom_code, version) not in known:
            known.append((code, custom_code, version))
            codes.append(schema.OperatorCodeT(min(code, 127), custom_code, version, code))
        operator.opcodeIndex = known.index((code, custom_code, version))
        self.table.operators.append(operator)
        return operator

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        value: ArrayLike,
        kind: str = "",
        encoding: Encoding | None = None,
        **options: Any,
    ) -> Tensor:
        """One result, by default of the first input's kind, and quantized to fit `value`."""
        result = self.tensor(value, kind or next(x.kind for x in inputs if x), encoding)
        self.node(name, inputs, [result], **options)
        return result

    def move(self, name: str, inputs: Sequence[Tensor], value: ArrayLike, **options: Any) -> Tensor:
        """One result, quantized as the first input is."""
        return self.op(name, inputs, value, encoding=inputs[0].encoding, **options)

    def cast(self, x: Tensor, kind: str) -> Tensor:
        types = {"inDataType": x.table.type, "outDataType": getattr(schema.TensorType, kind.upper())}
        return self.op("CAST", [x], x.value, kind, **types)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        return self.move("RESHAPE", [x, self.constant(shape)], x.value.reshape(shape), newShape=list(shape))

    def quantize(self, x: Tensor, kind: str, encoding: Encoding | None = None) -> Tensor:
        return self.op("QUANTIZE", [x], x.value, kind, encoding)

    def dequantize(self, x: Tensor) -> Tensor:
        return self.op("DEQUANTIZE", [x], x.value, "float32")

    def close(self, *outputs: Tensor) -> int:
        """Ends a subgraph, and returns its index."""
        self.table.outputs = [y.index for y in outputs]
        return self.index

    def sign(self, outputs: Sequence[Tensor]) -> None:
        """Adds a SignatureDef whose names sort against the graph's order."""

        def names(prefix: str, indices: Sequence[int]) -> list[Any]:
            return [schema.TensorMapT(f"{prefix}{len(indices) - i}", index) for i, index in enumerate(indices)]

        ins, outs = names("in", self.table.inputs), names("out", [y.index for y in outputs])
        self.file.table.signatureDefs = [schema.SignatureDefT(ins, outs, "serving_default")]

    def finish(self, *outputs: Tensor, dequantize: bool = True) -> Model:
        results = [self.dequantize(y) if dequantize and is_quantized(y.kind) else y for y in outputs]
        self.close(*results)
        builder = flatbuffers.Builder()
        for buffer in self.file.table.buffers:
            buffer.Pack = aligned_packer(buffer.data)
        builder.Finish(self.file.table.Pack(builder), self.file.identifier)
        return Model(bytes(builder.Output()), self.feed, [y.stored for y in results], self.file.tolerance)


def aligned_packer(data: Array | None) -> Any:
    """The generated code ignores that the schema aligns a buffer's data to 16 bytes."""

    def pack(builder: Any) -> Any:
        if data is not None:
            builder.Prep(16, data.size)
            vector = builder.CreateNumpyVector(data)
        schema.BufferStart(builder)
        if data is not None:
            schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)

    return pack
