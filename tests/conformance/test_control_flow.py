import numpy as np
import onnx.parser
import pytest
from harness import Graph, RefusedError, assert_matches, convert, run_onnx, run_tflite

graph = onnx.parser.parse_graph


def branches(yes, no, result="float y"):
    texts = {"then_branch": yes, "else_branch": no}
    made = {name: graph(f"{name} () => ({result}) {{ {text} }}") for name, text in texts.items()}
    return {name: without_shapes(body) for name, body in made.items()}


def without_shapes(body):
    for value in (*body.input, *body.output):
        if value.type.HasField("tensor_type") and value.name not in ("i", "go"):
            value.type.tensor_type.ClearField("shape")
    return body


def body(text):
    return without_shapes(graph(text))


@pytest.mark.parametrize("truth", [True, False])
def test_if_passes_in_what_each_branch_reads(truth):
    g = Graph()
    g.input(["n", 3]), g.input(["h", 3]), g.constant([1.0, 2.0, 3.0])
    choice = g.If(g.given(truth), **branches("y = Mul(input0, constant0)", "y = Concat<axis=0>(input1, input0)"))
    assert "IF" in g.check(g.Relu(choice))


@pytest.mark.parametrize("truth", [True, False])
@pytest.mark.parametrize("length", [2, 3])
def test_branches_that_compute_nothing(truth, length):
    g = Graph()
    g.input([length])
    yes = "y = Identity(input0) z = Identity(input0)"
    no = "y = Constant<value_floats=[1.0, 2.0]>() z = Identity(input0)"
    g.check(*g.If(g.given(truth), outputs=2, **branches(yes, no, "float y, float z")))


def test_a_branch_needs_a_size_whose_tensor_it_does_not_read():
    g = Graph()
    shape = g.Shape(g.input(["n", "h"]))
    inner = f"y = If(input1)<then_branch = a () => (float[?, ?] u) {{ u = ConstantOfShape({shape}) }}, "
    inner += "else_branch = b () => (float[?, ?] v) { v = Neg(input0) }>"
    g.check(g.If(g.given(True), **branches(inner, "y = Abs(input0)")))


def test_if_that_the_shapes_decide():
    g = Graph()
    is_long = g.Greater(g.Size(g.input(["h"])), 9)
    assert "IF" not in g.check(g.If(is_long, **branches("y = Neg(input0)", "y = Abs(input0)")))


def test_a_branch_that_cannot_run_stops_the_run_that_needs_it():
    g = Graph()
    g.input([2, 3]), g.constant([5])
    choice = g.If(g.given(True), **branches("y = Neg(input0)", "y = Reshape(input0, constant0)"))
    g.check(choice)
    with pytest.raises(RuntimeError, match="out of bounds"):
        run_tflite(convert(g.model(choice)), [g.random([2, 3]), np.array(False)])


def test_squeeze_of_an_open_size():
    g = Graph()
    is_one = g.Equal(g.Shape(g.input([3, "t"]), start=1), g.constant([1]))
    squeezed = g.If(is_one, **branches("y = Squeeze(input0, constant0)", "y = Identity(input0)"))
    result = g.Softmax(squeezed, axis=0)
    g.check(result, sizes=[{"t": 1}])
    with pytest.raises(RuntimeError):
        run_tflite(convert(g.model(result)), [g.random([3, 2])])


ACCUMULATE = """step (int64 i, bool go, float x) => (bool again, float next, float seen) {
  again = Identity(go)
  count = Cast<to=1>(i)
  scaled = Mul(input0, count)
  next = Add(x, scaled)
  seen = Neg(x)
}"""


@pytest.mark.parametrize(("trips", "loops"), [(3, 0), (40, 1)])
def test_counted_loop(trips, loops):
    g = Graph()
    x = g.input(["n", 3])
    assert g.check(*g.Loop(trips, None, x, body=body(ACCUMULATE), outputs=2)).count("WHILE") == loops


@pytest.mark.parametrize("trips", [1, 4])
def test_trip_count_from_an_input(trips):
    g = Graph()
    x = g.input(["n", 3])
    g.check(*g.Loop(g.given(trips), True, x, body=body(ACCUMULATE), outputs=2))


@pytest.mark.parametrize(("trips", "starts"), [(0, True), (-1, True), (5, False)])
def test_loop_that_never_runs(trips, starts):
    g = Graph()
    x = g.input([2, 3])
    g.check(g.Loop(g.given(trips), g.given(starts), x, body=body(ACCUMULATE), outputs=2)[0])


@pytest.mark.parametrize("trips", [None, 3, 2**63 - 1])
def test_loop_variable_that_grows_until_a_condition(trips):
    grow = """step (int64 i, bool go, float x) => (bool again, float next, float total) {
      next = Concat<axis=0>(x, input0)
      total = ReduceSum<keepdims=0>(next)
      again = Less(total, constant0)
    }"""
    g = Graph()
    x = g.input(["n"], low=1)
    g.constant(20.0)
    g.check(*g.Loop(trips, True, x, body=body(grow), outputs=2))


# LiteRT runs a loop whose shapes change in another way, and shares buffers between its inputs and outputs.
@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize(
    "updates",
    [
        "c = Constant<value_floats=[1.0, 2.0]>() d = Add(a, b)",
        "c = Identity(b) d = Identity(a)",
        "c = Identity(a) d = Identity(a)",
        "c = Add(a, b) d = Identity(c)",
        "c = Neg(b) d = Abs(b)",
        "c = Identity(input0) d = Identity(b)",
        "c = Concat<axis=0>(b, b) d = Neg(b)",
    ],
)
def test_loop_variables_that_are_constant_shared_or_unread(updates, grows):
    step = f"""step (int64 i, bool go, float a, float b) => (bool again, float c, float d, float seen) {{
      again = Identity(go) {updates} seen = Neg(d)
    }}"""
    g = Graph()
    x = g.input([2])
    g.check(*g.Loop(g.given(3) if grows else 21, None, g.Neg(x), g.input([2]), body=body(step), outputs=3))


@pytest.mark.parametrize("shape", [[], [2, 3]])
def test_loop_whose_condition_matters_only_at_the_start(shape):
    g = Graph()
    x = g.input(shape)
    g.check(*g.Loop(g.given(3), g.given(True), x, body=body(ACCUMULATE), outputs=2))


def test_scanned_size_that_only_the_body_knows():
    rows = """step (int64 i, bool go) => (bool again, int64 found) {
      again = Identity(go)
      places = NonZero(input0)
      found = Add(places, i)
    }"""
    g = Graph()
    g.given([0.0, 1.0, 0.0, 2.0])
    g.check(g.Loop(g.given(3), None, body=body(rows)))


def test_nested_loops_are_not_all_unrolled():
    def nest(level):
        step = f"y{level} = Add(x{level}, input0)"
        if level:
            step = f"y{level} = Loop(constant0, , x{level})<body = {nest(level - 1)}>"
        inputs = f"int64 i{level}, bool c{level}, float[2] x{level}"
        return f"step ({inputs}) => (bool c{level}, float[2] y{level}) {{ {step} }}"

    g = Graph()
    x = g.input([2])
    assert "WHILE" in g.check(g.Loop(g.constant(10), None, x, body=graph(nest(3))))


APPEND = """step (int64 i, bool go, seq(float[?]) items) => (bool again, seq(float[?]) more) {
  again = Identity(go)
  row = Gather(input0, i)
  more = SequenceInsert(items, row)
}"""


def test_loop_that_fills_a_sequence_is_unrolled():
    g = Graph()
    g.input([20, "n"])
    g.check(g.ConcatFromSequence(g.Loop(20, None, g.SequenceEmpty(), body=body(APPEND)), axis=0, new_axis=1))


@pytest.mark.parametrize("earlier", [0, 2])
def test_loop_of_open_length_that_appends_to_a_sequence(earlier):
    g = Graph()
    x = g.input(["h", "n"])
    start = g.SequenceConstruct(*(g.input(["n"]) for _ in range(earlier))) if earlier else g.SequenceEmpty()
    items = g.Loop(g.Gather(g.Shape(x), 0), None, start, body=body(APPEND))
    joined = g.ConcatFromSequence(items, axis=0), g.ConcatFromSequence(items, axis=-1, new_axis=1)
    g.check(*joined, g.SequenceAt(items, -2), g.SequenceLength(items))


def test_lists_among_other_variables():
    step = """step (int64 i, bool go, seq(float[?]) a, float sum, seq(float[?]) b)
        => (bool again, seq(float[?]) more_a, float next, seq(float[?]) more_b, float seen) {
      again = Identity(go)
      row = Gather(input0, i)
      next = Add(sum, row)
      seen = Neg(row)
      more_a = SequenceInsert(a, row)
      more_b = SequenceInsert(b, next)
    }"""
    g = Graph()
    g.input([9, 2, 3])
    variables = g.SequenceEmpty(), g.input([2, 3]), g.SequenceEmpty()
    a, total, b, seen = g.Loop(g.given(5), None, *variables, body=body(step), outputs=4)
    g.check(g.ConcatFromSequence(a, axis=1), total, g.ConcatFromSequence(b, axis=0), seen)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("n = SequenceLength(items) row = Gather(input0, n)", "carries a sequence"),
        ("n = Cast<to=1>(i) row = Range(constant0, n, constant1)", "may differ in shape"),
    ],
)
def test_other_sequences_of_unknown_length_are_refused(row, reason):
    g = Graph()
    g.input([20, 2]), g.constant(0.0), g.constant(1.0)
    step = body(APPEND.replace("row = Gather(input0, i)", row))
    result = g.ConcatFromSequence(g.Loop(g.given(3), None, g.SequenceEmpty(), body=step), axis=0)
    with pytest.raises(RefusedError, match=reason):
        convert(g.model(result))


SUM = """step (float sum, float a, float b) => (float next, float seen) {
  c = Mul(a, b)
  next = Add(sum, c)
  seen = Neg(next)
}"""


def test_scan_along_other_axes_and_backwards():
    g = Graph()
    attributes = {"scan_input_axes": [1, 0], "scan_input_directions": [0, 1], "num_scan_inputs": 2, "outputs": 2}
    attributes |= {"scan_output_axes": [-1], "scan_output_directions": [1]}
    g.check(*g.Scan(g.input(["n"]), g.input(["n", "h"]), g.input(["h", "n"]), body=body(SUM), **attributes))


def test_scan_with_a_batch():
    g = Graph(opset=8)
    inputs = g.input(["n", 3]), g.input(["n", "h", 3]), g.input(["n", "h", 3])
    g.check(*g.Scan(None, *inputs, body=body(SUM), num_scan_inputs=2, outputs=2))


def test_sequences():
    g = Graph()
    x = g.input(["n", 7])
    parts = g.SequenceErase(g.SequenceInsert(g.SplitToSequence(x, 3, axis=1), g.Neg(x), -1), 0)
    mapped = g.SequenceMap(g.Identity(parts), body=body("each (float a) => (float b) { b = Abs(a) }"))
    g.check(
        g.ConcatFromSequence(mapped, axis=1),
        g.SequenceAt(parts, -2),
        g.SequenceAt(g.SplitToSequence(x, axis=1, keepdims=0), g.given(-3)),
        g.Add(g.SequenceLength(g.SequenceConstruct(x, x)), g.given(1)),
    )


def test_optionals():
    g = Graph()
    held = g.Optional(g.input(["n"]))
    g.check(g.Where(g.OptionalHasElement(held), g.OptionalGetElement(held), 0.0))


def test_functions_with_attributes_and_omitted_inputs():
    model = onnx.parser.parse_model("""
      <ir_version: 10, opset_import: ["": 18, "local": 1]>
      main (float[2, 3] x) => (float[2, 3] y) { a = local.Outer<slope=0.5>(x) y = local.Outer(a) }
      <domain: "local", opset_import: ["": 18, "local": 1]>
      Outer <slope: float = 0.25> (x) => (y) { y = local.Inner<alpha: float = @slope>(x) }
      <domain: "local", opset_import: ["": 18]>
      Inner <alpha> (x, low) => (y) { a = LeakyRelu<alpha: float = @alpha>(x) y = Clip(a, low) }
    """)
    x = Graph().random([2, 3])
    assert_matches(run_tflite(convert(model), [x]), run_onnx(model.SerializeToString(), {"x": x}))
