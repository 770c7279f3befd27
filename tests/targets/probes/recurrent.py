"""The fused recurrent layers. Their states are variable tensors."""

import numpy as np

from .catalogue import fused, probes, sigmoid, vary
from .linear import make_weights


@probes(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    vary(batch=2, time_major=[False, True]),
    vary(form="plain_states", batch=2, time_major=[False, True]),
    vary(clip=0.25),
    vary(weights="hybrid"),
    vary(form=["20_inputs", "coupled", "peephole", "projection", "plain_states"]),
)
def lstm(g, op, batch=1, time_major=False, clip=0.0, weights="", form=""):
    x, gates = g.input([3, batch, 5] if time_major else [batch, 3, 5]), range(form == "coupled", 4)
    w = {i: make_weights(g, [4, 5], "float32", weights) for i in gates}
    r = {i: make_weights(g, [4, 4], "float32", weights) for i in gates}
    b = {i: g.random([4], low=-1, high=1) for i in gates}
    p = {i: g.random([4], low=-1, high=1) for i in (0, 1, 3) if form == "peephole"}
    projection = g.random([4, 4], low=-1, high=1) if form == "projection" else None

    def gate(i, step, h, c):
        return step @ w[i].value.T + h @ r[i].value.T + b[i].value + (p[i].value * c if i in p else 0)

    h, c, ys = np.zeros((batch, 4)), np.zeros((batch, 4)), []
    for step in x.value if time_major else x.value.swapaxes(0, 1):
        forget = sigmoid(gate(1, step, h, c))
        c = forget * c + (sigmoid(gate(0, step, h, c)) if 0 in w else 1 - forget) * np.tanh(gate(2, step, h, c))
        c = np.clip(c, -clip, clip) if clip else c
        h = sigmoid(gate(3, step, h, c)) * np.tanh(c)
        h = h @ projection.value.T if projection else h
        ys.append(h)
    states = [g.given(0 * h, "float32") if form == "plain_states" else g.state(h.shape) for _ in range(2)]
    inputs = [x, *map(w.get, range(4)), *map(r.get, range(4)), *map(p.get, (0, 1, 3)), *map(b.get, range(4))]
    inputs += [projection, None, *states] + [None] * (0 if form == "20_inputs" else 4)
    return g.op(op, inputs, np.stack(ys, int(not time_major)), cellClip=clip, timeMajor=time_major, **fused("tanh"))


@probes("RNN UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(g, op):
    x = g.input([2, 5] if op == "RNN" else [2, 1, 5])
    w, r, b = g.random([4, 5], high=1), g.random([4, 4]), g.random([4])
    return g.op(op, [x, w, r, b, g.state([2, 4])], np.tanh(x.value @ w.value.T + b.value), **fused("tanh"))


@probes("SVDF")
def svdf(g, op):
    x, features, times, b = g.input([2, 5]), g.random([4, 5]), g.random([4, 3]), g.random([4])
    y = np.maximum(x.value @ features.value.T * times.value[:, -1] + b.value, 0)
    return g.op(op, [x, features, times, b, g.state([2, 12])], y, rank=1, **fused("relu"))
