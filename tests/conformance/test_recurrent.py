import numpy as np
import pytest
from harness import Graph, run_onnx

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
HIDDEN = 5


def layer(g, op, x, *more, direction="forward", bias=True, **attributes):
    count, width = 2 if direction == "bidirectional" else 1, GATES[op] * HIDDEN
    weights = [g.random([count, width, size], low=-0.5, high=0.5) for size in (3, HIDDEN)]
    biases = g.random([count, 2 * width], low=-0.5, high=0.5) if bias else None
    outputs = 3 if op == "LSTM" else 2
    return g.node(
        op, x, *weights, biases, *more, direction=direction, hidden_size=HIDDEN, outputs=outputs, **attributes
    )


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("op", GATES)
def test_directions_with_initial_states(op, direction):
    g = Graph()
    states = [g.input([2 if direction == "bidirectional" else 1, "n", HIDDEN]) for _ in range(2 if op == "LSTM" else 1)]
    assert "WHILE" not in g.check(*layer(g, op, g.input(["d", "n", 3]), None, *states, direction=direction))


@pytest.mark.parametrize("op", GATES)
def test_a_long_sequence_is_a_loop(op):
    g = Graph()
    sizes = [{"t": 40, "n": 2}, {"t": 1, "n": 3}]
    assert g.check(*layer(g, op, g.input(["t", "n", 3]), bias=False), sizes=sizes).count("WHILE") == 1


@pytest.mark.parametrize("op", GATES)
def test_sequence_lengths(op):
    g = Graph()
    g.check(*layer(g, op, g.input(["d", 3, 3]), g.given(np.int32([5, 1, 3])), direction="bidirectional"))


@pytest.mark.parametrize("op", GATES)
def test_a_sequence_of_length_0_ends_in_zeros(op):
    g = Graph()
    states = [g.input([2, 3, HIDDEN]) for _ in range(2 if op == "LSTM" else 1)]
    g.check(*layer(g, op, g.input(["d", 3, 3]), g.given(np.int32([5, 0, 2])), *states, direction="bidirectional"))


def test_gru_that_resets_after_the_product():
    g = Graph()
    g.check(*layer(g, "GRU", g.input(["d", "n", 3]), linear_before_reset=1, clip=0.7))


@pytest.mark.parametrize("attributes", [{}, {"input_forget": 1}, {"clip": 0.4}])
def test_lstm_with_peepholes(attributes):
    g = Graph()
    g.check(*layer(g, "LSTM", g.input(["d", "n", 3]), None, None, None, g.random([1, 3 * HIDDEN]), **attributes))


def test_each_activation_takes_only_the_parameters_that_it_uses():
    g = Graph()
    names = ["HardSigmoid", "Softsign", "LeakyRelu", "Sigmoid", "ScaledTanh", "Elu"]
    attributes = {"activations": names, "activation_alpha": [0.3, 0.1, 0.8, 0.6], "activation_beta": [0.4, 1.2]}
    g.check(*layer(g, "LSTM", g.input(["d", "n", 3]), direction="bidirectional", **attributes))


def test_only_the_last_state():
    g = Graph()
    _, state = layer(g, "GRU", g.input(["d", "n", 3]))
    g.nodes[-1].output[0] = ""
    g.check(state)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_layout(op):
    def build(layout):
        g = Graph()
        x, state = (
            g.input(["n", "d", 3] if layout else ["d", "n", 3]),
            g.input(["n", 2, HIDDEN] if layout else [2, "n", HIDDEN]),
        )
        return g, layer(g, op, x, None, state, layout=layout, direction="bidirectional")

    # ONNX Runtime has only the other layout.
    def reference(_, feed):
        g, outputs = build(0)
        y, *states = run_onnx(g.model(*outputs).SerializeToString(), {k: x.swapaxes(0, 1) for k, x in feed.items()})
        return [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]

    g, outputs = build(1)
    g.check(*outputs, reference=reference)


@pytest.mark.parametrize("scales", [[2], [2, 4 * HIDDEN]])
def test_dynamically_quantized_lstm(scales):
    g = Graph()
    weights = [g.random([2, size, 4 * HIDDEN], np.int8, -63, 63) for size in (3, HIDDEN)]
    encodings = [part for _ in weights for part in (g.random(scales, low=0.004, high=0.008), np.zeros(scales, np.int8))]
    inputs = g.input(["d", 1, 3]), *weights, g.random([2, 8 * HIDDEN]), None, None, None, None, *encodings
    g.check(
        *g.DynamicQuantizeLSTM(
            *inputs, hidden_size=HIDDEN, direction="bidirectional", domain="com.microsoft", outputs=3
        )
    )
