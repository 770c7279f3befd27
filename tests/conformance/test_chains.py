"""Seeded chains of operators, which put each lowering next to the others and through the optimizer.

Every step maps [n, 4, height, width] to the same form. Set CHAINS to try more seeds.
"""

import os
import random

import pytest
from harness import Graph

CHANNELS = 4
SIZES = [{"n": 2, "h": 9, "w": 12}, {"n": 1, "h": 14, "w": 11}]


def pair(r, low, high):
    return [r.randint(low, high), r.randint(low, high)]


def padded_window(r):
    """Padded enough to fit an input of one pixel."""
    kernel = pair(r, 1, 4)
    before = [r.randint(0, size - 1) for size in kernel]
    after = [r.randint(size - 1 - pad, size - 1) for size, pad in zip(kernel, before, strict=True)]
    return {"kernel_shape": kernel, "strides": pair(r, 1, 2), "pads": before + after}


def conv(g, r, x):
    window, groups = padded_window(r), r.choice([1, 2, CHANNELS])
    weights = g.random([CHANNELS, CHANNELS // groups, *window["kernel_shape"]], low=-0.5, high=0.5)
    return g.Conv(x, weights, r.choice([None, g.random([CHANNELS])]), group=groups, **window)


def conv_transpose(g, r, x):
    kernel, groups = pair(r, 1, 4), r.choice([1, 2, CHANNELS])
    pads = [r.randint(0, (size - 1) // 2) for size in kernel * 2]
    weights = g.random([CHANNELS, CHANNELS // groups, *kernel], low=-0.5, high=0.5)
    return g.ConvTranspose(x, weights, g.random([CHANNELS]), group=groups, strides=pair(r, 1, 2), pads=pads)


def pool(g, r, x):
    return g.node(r.choice(["MaxPool", "AveragePool"]), x, ceil_mode=r.randint(0, 1), **padded_window(r))


def resize(g, r, x):
    scales = [1.0, 1.0, r.choice([1.0, 1.5, 2.0]), r.choice([1.0, 2.0])]
    coordinates = r.choice(["half_pixel", "asymmetric", "align_corners"])
    return g.Resize(x, None, scales, mode=r.choice(["nearest", "linear"]), coordinate_transformation_mode=coordinates)


def pad(g, r, x):
    pads = [0, 0, *pair(r, 0, 2), 0, 0, *pair(r, 0, 2)]
    return g.Pad(x, pads, r.choice([0.0, 0.0, 1.0]), mode=r.choice(["constant", "constant", "edge"]))


def activation(g, r, x):
    if r.random() < 0.3:
        return g.Clip(x, *r.choice([(0.0, 6.0), (-1.0, 1.0), (-0.5, None), (0.0, 1.0)]))
    return g.node(r.choice(["Relu", "Tanh", "Sigmoid", "HardSwish", "HardSigmoid", "LeakyRelu", "Neg", "Abs"]), x)


def with_constant(g, r, x):
    constant = g.random(r.choice([[], [1], [CHANNELS, 1, 1], [1, CHANNELS, 1, 1]]), low=0.5) * r.choice([1, -1])
    op = r.choice(["Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu"])
    return g.node(op, *((x, constant) if op in ("Div", "PRelu") or r.random() < 0.5 else (constant, x)))


def batch_norm(g, _, x):
    return g.BatchNormalization(x, *(g.random([CHANNELS]) for _ in range(3)), g.random([CHANNELS], low=0.5))


def with_reduction(g, r, x):
    reduced = g.node(r.choice(["ReduceMean", "ReduceMax"]), x, r.sample(range(4), r.randint(1, 3)))
    return g.node(r.choice(["Add", "Mul"]), x, reduced)


def along_axis(g, r, x):
    axis = r.randint(-4, 3)
    return r.choice([g.Softmax(x, axis=axis), g.CumSum(x, axis), g.Slice(x, [-1], [-(2**62)], [axis], [-1])])


def skip_connection(g, r, x):
    return g.Add(x, activation(g, r, with_constant(g, r, x)))


def rearrange(g, r, x):
    axis = r.choice([2, 3])
    halves = g.Split(x, axis=1, num_outputs=2, outputs=2)
    groups = g.Transpose(g.Reshape(x, g.Concat([0, 2, 2], g.Shape(x, start=2), axis=0)), perm=[0, 2, 1, 3, 4])
    return r.choice(
        [
            g.Transpose(x, perm=[0, 1, 3, 2]),
            g.Concat(g.Relu(halves[1]), halves[0], axis=1),
            g.Concat(x, g.Tanh(x), axis=axis),
            g.Reshape(groups, g.Shape(x)),
            g.Gather(x, [3, -2, 0, 0], axis=1),
            g.Slice(x, [0], [2**62], [axis], [2]),
            g.DepthToSpace(g.Tile(x, [1, 4, 1, 1]), blocksize=2, mode=r.choice(["DCR", "CRD"])),
        ]
    )


def per_pixel_dense(g, r, x):
    tokens = g.Transpose(g.Reshape(x, [0, 0, -1]), perm=[0, 2, 1])
    mixed = g.Add(g.MatMul(tokens, g.random([CHANNELS, CHANNELS], low=-1, high=1)), g.random([CHANNELS]))
    return g.Reshape(g.Transpose(activation(g, r, mixed), perm=[0, 2, 1]), g.Shape(x))


STEPS = [conv, conv, conv_transpose, pool, resize, pad, activation, activation, with_constant, with_constant]
STEPS += [batch_norm, with_reduction, along_axis, skip_connection, rearrange, rearrange, per_pixel_dense]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHAINS", "100"))))
def test_chain(seed):
    g, r = Graph(), random.Random(seed)
    values = [g.input(["n", CHANNELS, "h", "w"])]
    for step in r.choices(STEPS, k=7):
        values.append(step(g, r, values[-1]))
    g.check(values[-1], *r.sample(values[1:-1], r.randint(0, 1)), sizes=SIZES, tolerance=1e-4)
