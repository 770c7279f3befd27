"""What a runtime demands of a graph as a whole, and faults that take several operators. The ids are in lower case."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat_model import Graph, Tensor, is_quantized

from . import elementwise, linear, movement, windows
from .catalogue import KINDS, probes, vary
from .linear import make_bias, make_weights

FUNCTIONS = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "DIV": np.divide, "MAXIMUM": np.maximum}
FUNCTIONS |= {"ABS": np.abs, "NEG": np.negative, "TANH": np.tanh, "SQUARED_DIFFERENCE": lambda a, b: (a - b) ** 2}


def apply(g: Graph, name: str, *operands: Tensor) -> Tensor:
    return g.op(name, operands, FUNCTIONS[name](*(x.value for x in operands)))


@probes("edge", vary(kind=[*KINDS, "float64", "uint32", "uint16"], side=["input", "output"]), plain=False)
def edge(g, _, kind, side):
    values = g.draw([2, 6], kind, low=0)
    if side == "input":
        x = g.port(values, kind)
        return g.dequantize(x) if is_quantized(kind) or kind == "float16" else g.cast(x, "float32")
    y = (g.quantize if is_quantized(kind) else g.cast)(g.given(values, "float32"), kind)
    return g.finish(y, dequantize=False)


@probes(
    "inside",
    vary(kind=["int64", "bool", "int8", "uint8", "int16"], op=["RESHAPE", "TRANSPOSE", "GATHER", "SLICE"]),
    plain=False,
)
@probes("inside", vary(kind=["int64", "int8", "uint8", "int16", "float16"], op=["ADD", "CONCATENATION"]), plain=False)
def inside(g, _, kind, op):
    """A kind that is cast at the edges."""
    x = g.cast(g.input([2, 6], "float32", low=0), kind)
    operands, y = {
        "RESHAPE": lambda: ([g.constant([6, 2])], x.value.reshape(6, 2)),
        "TRANSPOSE": lambda: ([g.constant([1, 0])], x.value.T),
        "GATHER": lambda: ([g.constant([1, 0])], x.value[::-1]),
        "SLICE": lambda: ([g.constant([0, 1]), g.constant([2, 3])], x.value[:, 1:4]),
        "ADD": lambda: ([x], x.value * 2),
        "CONCATENATION": lambda: ([x], np.tile(x.value, (2, 1))),
    }[op]()
    return g.cast(g.op(op, [x, *operands], y), "float32")


@probes("scalar", vary(form=["input", "output", "inside"]), plain=False)
def scalar(g, _, form):
    x = g.input([2, 6])
    if form == "input":
        return apply(g, "ADD", x, g.input([]))
    y = apply(g, "ABS", g.op("SUM", [x, g.constant([0, 1])], x.value.sum()))
    return y if form == "output" else apply(g, "ADD", x, y)


@probes("empty", vary(form=["input", "output", "inside"]), plain=False)
def empty(g, _, form):
    x = g.input([2, 6])
    none = (
        g.input([0, 6]) if form == "input" else g.op("SLICE", [x, g.constant([0, 0]), g.constant([0, 6])], x.value[:0])
    )
    none = apply(g, "ABS", none)
    return none if form == "output" else g.op("CONCATENATION", [x, none], x.value)


@probes("open", vary(form=["default_size", "other_size", "computed_shape"]), plain=False)
def open_batch(g, _, form):
    x = g.input([1 if form == "default_size" else 3, 6])
    tensors = [x, apply(g, "ABS", x)]
    if form == "computed_shape":
        tensors.append(g.op("RESHAPE", [tensors[1], g.op("SHAPE", [x], [3, 6], "int32", outType=2)], tensors[1].value))
    for tensor in tensors:
        tensor.table.shape, tensor.table.shapeSignature = [1, 6], [-1, 6]
    return tensors[-1]


@probes("declared", vary(form=["stale_shape", "no_shape"]), plain=False)
def declared(g, _, form):
    y = apply(g, "ABS", g.input([3, 6]))
    y.table.shape = [1, 6] if form == "stale_shape" else []
    return apply(g, "NEG", y)


@probes(
    "output",
    vary(form=["constant", "input", "twice", "of_constants", "unused_input", "dead_node", "only_input"]),
    plain=False,
)
def output(g, _, form):
    x = g.input([2, 6])
    if form == "only_input":
        return x
    y = apply(g, "ABS", x)
    others = {
        "constant": lambda: g.random([2, 6]),
        "input": lambda: x,
        "twice": lambda: y,
        "of_constants": lambda: apply(g, "ADD", g.random([2, 6]), g.random([2, 6])),
        "unused_input": lambda: g.input([2, 6]),
        "dead_node": lambda: apply(g, "NEG", x),
    }
    other = others[form]()
    return y if form in ("unused_input", "dead_node") else [y, other]


@probes("dead_node", vary(op=["NEG", "CONV_2D"]), plain=False)
def dead_quantized_node(g, _, op):
    x = g.input([1, 2, 3, 4], "qint8")
    x = apply(g, "ADD", x, g.input([1, 2, 3, 4], "qint8"))
    if op == "CONV_2D":
        w = make_weights(g, [4, 1, 1, 4], "qint8", "")
        g.op(op, [x, w, *make_bias(g, x, w, 4, "")[0]], x.value @ w.value[:, 0, 0].T, strideW=1, strideH=1)
    else:
        apply(g, op, g.dequantize(x))
    return g.reshape(x, [6, 4])


@probes("output", vary(form="read", copy=[False, True]), plain=False)
def output_that_is_read(g, _, form, copy):
    first = last = apply(g, "TANH", g.input([2, 6]))
    for name in ("ADD", "MUL", "ADD", "MUL"):
        last = apply(g, name, last, g.random([6]))
    return [g.reshape(first, [2, 6]) if copy else first, last]


@probes(
    "same_operand", vary(op=["ADD", "SUB", "MUL", "DIV", "MAXIMUM", "SQUARED_DIFFERENCE", "BATCH_MATMUL"]), plain=False
)
def same_operand(g, _, op):
    x = apply(g, "ABS", g.input([1, 4, 4]))
    return g.op(op, [x, x], x.value @ x.value) if op == "BATCH_MATMUL" else apply(g, op, x, x)


@probes(
    "constant_operand",
    vary(op=["ABS", "RESHAPE", "TRANSPOSE", "DEQUANTIZE", "DEQUANTIZE_per_channel", "DEQUANTIZE_float16"]),
    plain=False,
)
def constant_operand(g, _, op):
    """An operator that could have been folded."""
    c = g.random([4, 4])
    forms = {
        "ABS": lambda: apply(g, op, c),
        "RESHAPE": lambda: g.reshape(c, [1, 4, 4]),
        "TRANSPOSE": lambda: g.op(op, [c, g.constant([1, 0])], c.value.T),
        "DEQUANTIZE": lambda: g.dequantize(g.random([4, 4], "qint8")),
        "DEQUANTIZE_float16": lambda: g.dequantize(g.random([4, 4], "float16")),
        "DEQUANTIZE_per_channel": lambda: make_weights(g, [4, 4], "float32", "dequantized_per_channel"),
    }
    return apply(g, "ADD", forms[op](), g.input([1, 4, 4]))


@probes("variable_tensor")
def variable_tensor(g, _):
    return apply(g, "ADD", g.input([2, 6]), g.state([2, 6]))


# An operator's builder, and versions on both sides of a runtime's limit.
VERSIONS = {
    "ADD": (elementwise.binary, [0, 6, 99]),
    "SUB": (elementwise.binary, [2, 3]),
    "LOGISTIC": (elementwise.unary, [2, 3]),
    "SELECT_V2": (elementwise.select, [2]),
    "BROADCAST_TO": (movement.broadcast_to, [1, 3]),
    "STRIDED_SLICE": (movement.strided_slice, [2, 3]),
    "FULLY_CONNECTED": (linear.fully_connected, [8, 12]),
    "CONV_2D": (windows.convolution, [6, 7]),
    "TRANSPOSE_CONV": (windows.transposed_convolution, [3, 4]),
}


@probes("version", *(vary(op=op, number=numbers) for op, (_, numbers) in VERSIONS.items()), plain=False)
def version(g, _, op, number):
    y = VERSIONS[op][0](g, op)
    g.file.table.operatorCodes[0].version = number
    return y


@probes("padded", vary(op=["MAX_POOL_2D", "AVERAGE_POOL_2D", "CONV_2D"], kind=["float32", "qint8"]), plain=False)
@probes("padded", vary(op=["MAX_POOL_2D", "CONV_2D"], value=2, guard=[False, True]), plain=False)
def padded(g, _, op, kind="float32", value=0, guard=False):
    """Accelerators merge a padding into the operator that follows it."""
    x, widths, ones = g.input([1, 4, 5, 4], kind, high=0.5), [[0, 0], [1, 1], [1, 1], [0, 0]], (1, 1)
    operands = [x, g.constant(widths)] + ([g.constant(value, kind)] if value else [])
    x = g.move("PADV2" if value else "PAD", operands, np.pad(x.value, widths, constant_values=value))
    x = apply(g, "MUL", x, g.constant(1, kind)) if guard else x
    if op == "CONV_2D":
        w = make_weights(g, [4, 1, 1, 4], kind, "")
        bias, offset = make_bias(g, x, w, 4, "")
        return g.op(op, [x, w, *bias], x.value @ w.value[:, 0, 0].T + offset, **windows.geometry(False, ones))
    y = windows.POOLS[op](windows.taps(x.value, (3, 3), ones, ones, False), 0)
    return g.move(op, [x], y, filterHeight=3, filterWidth=3, **windows.geometry(False, ones))


@probes("signature")
def signature(g, _):
    a, b = g.input([2, 6]), g.input([2, 6])
    outputs = [apply(g, "SUB", a, b), apply(g, "MUL", a, b)]
    g.sign(outputs)
    return outputs


@probes("DENSIFY", vary(kind="float16"), vary(form="read_directly"))
def sparse_weights(g, op, kind="float32", form=""):
    dense = (g.draw([4, 8]) * g.draw([4, 8], "bool")).astype(kind)
    rows, columns = np.nonzero(dense)
    w, vector = g.constant(dense[rows, columns], kind), schema.SparseIndexVector.Int32Vector
    starts, columns = (schema.Int32VectorT(v.tolist()) for v in (np.searchsorted(rows, range(5)), columns))
    compressed = schema.DimensionMetadataT(schema.DimensionType.SPARSE_CSR, 0, vector, starts, vector, columns)
    w.table.shape = [4, 8]
    w.table.sparsity = schema.SparsityParametersT([0, 1], [], [schema.DimensionMetadataT(denseSize=4), compressed])
    if not form:
        w = g.op(op, [w], dense)
    x, w = g.input([2, 8]), g.dequantize(w) if kind == "float16" else w
    return g.op("FULLY_CONNECTED", [x, w, g.constant(np.zeros(4), "float32")], x.value @ dense.T)


@probes(
    "overwritten",
    vary(first=["MUL", "SOFTMAX", "RESHAPE", "MAXIMUM", "none"]),
    vary(view=["EXPAND_DIMS", "SQUEEZE", "twice", "none"]),
    vary(last=["SUB", "MUL", "DIV", "SOFTMAX", "DYNAMIC_UPDATE_SLICE", "MAXIMUM"]),
    vary(guard=["source_is_read_twice", "reader_first", "idle_reshape", "copy", "output"]),
    vary(kind="int32"),
    vary(kind="int32", guard=["reader_first", "idle_reshape"]),
)
def overwritten(g, _, first="ADD", view="RESHAPE", last="ADD", guard="", kind="float32"):
    """An operator that works in place, a view, another such operator, and then one more reader of the first."""

    def work(name, x):
        shape = x.value.shape
        steps = {
            "none": lambda: x,
            "RESHAPE": lambda: g.reshape(x, shape[::-1]),
            "twice": lambda: work("RESHAPE", work("RESHAPE", x)),
            "EXPAND_DIMS": lambda: g.op(name, [x, g.constant(0)], x.value[None]),
            "SQUEEZE": lambda: g.op(name, [x], x.value[0], squeezeDims=[0]),
            "SLICE": lambda: g.op(name, [x, g.constant([0] * 3), g.constant(shape)], x.value),
            "SOFTMAX": lambda: g.op(name, [x], np.exp(x.value) / np.exp(x.value).sum(-1, keepdims=True), beta=1.0),
            "DYNAMIC_UPDATE_SLICE": lambda: g.op(name, [x, y := g.input(shape), g.given([0] * 3)], y.value),
        }
        return steps[name]() if name in steps else apply(g, name, x, g.random([1] * len(shape), kind, low=1))

    source = apply(g, "NEG", g.input([1, 2, 6], kind))
    live = work(first, source)
    results = [apply(g, "NEG", live)] if guard == "reader_first" else []
    alias = work(view, live)
    if guard == "idle_reshape":
        work("RESHAPE", alias)
    results.append(apply(g, "NEG", work(last, work("SLICE" if guard == "copy" else "none", alias))))
    if guard != "reader_first":
        results.append(live if guard == "output" else apply(g, "NEG", live))
    return results + ([apply(g, "NEG", source)] if guard == "source_is_read_twice" else [])


@probes("extreme", vary(op=["ADD", "MAXIMUM", "SELECT_V2", "PADV2", "SOFTMAX"], value=["-inf", "-3.4e38"]), plain=False)
def extreme_constant(g, _, op, value):
    """As in attention masks, and in the padding of a maximum."""
    x, lowest = g.input([1, 2, 3, 4]), np.float32(value)
    if op == "SOFTMAX":
        y = apply(g, "ADD", x, g.constant([0, 0, lowest, 0], "float32"))
        return g.op(op, [y], np.exp(y.value) / np.exp(y.value).sum(-1, keepdims=True), beta=1.0)
    scalar = g.constant(lowest, "float32")
    if op == "SELECT_V2":
        mask = g.input(x.value.shape, "bool")
        y = g.op(op, [mask, x, scalar], np.where(mask.value, x.value, lowest), "float32")
    elif op == "PADV2":
        widths = [[0, 0], [1, 1], [1, 1], [0, 0]]
        y = g.op(op, [x, g.constant(widths), scalar], np.pad(x.value, widths, constant_values=lowest))
    else:
        y = apply(g, op, x, scalar)
    return apply(g, "TANH", y)


@probes("shared_weights", vary(op=["FULLY_CONNECTED", "CONV_2D"]), plain=False)
def shared_weights(g, _, op):
    is_conv = op == "CONV_2D"
    x, w = g.input([1, 2, 3, 4] if is_conv else [3, 4]), g.random([4, 1, 1, 4] if is_conv else [4, 4])
    bias, options = g.random([4]), {"strideW": 1, "strideH": 1} if is_conv else {}
    for _ in range(2):
        x = g.op(op, [x, w, bias], x.value @ w.value.reshape(4, 4).T + bias.value, **options)
    return apply(g, "ADD", x, bias)


@probes("scales", vary(op=["ADD", "MUL"], output=[1e-6, 100.0]), vary(op="RESHAPE", output=0.1), plain=False)
def distant_scales(g, _, op, output):
    """The scale of the output is far from those of the inputs."""
    x = g.input([2, 6], "qint8")
    other = g.constant([2, 6]) if op == "RESHAPE" else g.input([2, 6], "qint8")
    y = x.value if op == "RESHAPE" else FUNCTIONS[op](x.value, other.value)
    return g.op(op, [x, other], y, encoding=(output, 0))


@probes("normalization", vary(centered=[True, False], inner=list(range(6)), use=["output", "read"]), plain=False)
def normalization(g, _, centered, inner, use):
    """The GPU fuses the pattern, though one of its inner tensors is needed."""

    def mean(x):
        return g.op("MEAN", [x, g.constant([1])], x.value.mean(1, keepdims=True), keepDims=True)

    steps = [mean(x := g.input([3, 4]))]
    steps.append(apply(g, "SUB", x, steps[0]))
    data = steps[1] if centered else x
    steps.append(apply(g, "MUL", data, data))
    steps.append(mean(steps[-1]))
    steps.append(apply(g, "ADD", steps[-1], g.constant(1e-5, "float32")))
    steps.append(g.op("RSQRT", [steps[-1]], steps[-1].value ** -0.5))
    return [apply(g, "MUL", data, steps[-1]), steps[inner] if use == "output" else apply(g, "NEG", steps[inner])]


@probes("constant_mask", vary(form=["LOGICAL_AND", "LOGICAL_OR", "EQUAL"], shape=[(4, 6), (1, 1, 4, 6)]), plain=False)
def constant_mask(g, _, form, shape):
    mask, x = g.random(shape, "bool"), g.input([2, 1, 4, 6], "bool")
    return g.op(form, [mask, x], getattr(np, form.lower())(mask.value, x.value))


@probes("constant_condition", vary(shape=[(4, 6), (1, 1, 4, 6), (2, 3, 4, 6)]), plain=False)
def constant_condition(g, _, shape):
    mask, x = g.random(shape, "bool"), g.input([2, 3, 4, 6])
    return g.op("SELECT_V2", [mask, x, g.constant(0, "float32")], np.where(mask.value, x.value, 0), "float32")


@probes("constant_data")
def constant_data(g, _):
    x, w = g.random([3, 4]), g.input([5, 4])
    return g.op("FULLY_CONNECTED", [x, w, None], x.value @ w.value.T)


@probes("is_nan")
def is_nan(g, _):
    x = g.given([[1, np.nan, np.inf, -2]], "float32")
    return g.op("NOT_EQUAL", [x, x], np.isnan(x.value), "bool")


@probes(
    "wide_layer",
    vary(form=["FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D"], side=["inputs", "outputs"], rows=[1, 19]),
    plain=False,
)
def wide_layer(g, _, form, side, rows):
    """More channels than a texture of 8192 pixels holds."""
    inputs, outputs = (33000, 8) if side == "inputs" else (8, 33000)
    x = g.input([1, 1, rows, inputs])
    if form == "BATCH_MATMUL":
        w = g.random([inputs, outputs], low=-1, high=1)
        return g.op(form, [x, w], x.value @ w.value)
    w = g.random([outputs, 1, 1, inputs] if form == "CONV_2D" else [outputs, inputs], low=-1, high=1)
    options = {"strideH": 1, "strideW": 1} if form == "CONV_2D" else {"keepNumDims": True}
    bias = g.random([outputs])
    return g.op(form, [x, w, bias], x.value @ w.value.reshape(outputs, inputs).T + bias.value, **options)
