import numpy as np
import pytest
from harness import Graph

SHAPES = [["n", 6, "w"], ["n", 6, "h", "w"], ["n", 6, "d", "h", "w"]]


@pytest.mark.parametrize("shape", [["n", 6], *SHAPES])
def test_batch_normalization(shape):
    g = Graph()
    scale, bias, mean = (g.random([6]) for _ in range(3))
    g.check(g.BatchNormalization(g.input(shape), scale, bias, mean, g.random([6], low=0.1), epsilon=0.01))


def test_batch_normalization_in_training_mode():
    g = Graph()
    parameters = [g.input([6], low=0.1) for _ in range(4)]
    g.check(*g.BatchNormalization(g.input(["n", 6, "w"]), *parameters, training_mode=1, momentum=0.7, outputs=3))


def test_batch_normalization_with_parameters_for_each_place():
    g = Graph(opset=7)
    parameters = [g.random([6, 4], low=0.1) for _ in range(4)]
    g.check(g.BatchNormalization(g.input(["n", 6, 4]), *parameters, spatial=0))


@pytest.mark.parametrize("shape", SHAPES)
def test_instance_and_group_normalization(shape):
    g = Graph(opset=21)
    x = g.input(shape)
    g.check(
        g.InstanceNormalization(x, g.random([6]), g.random([6]), epsilon=0.1),
        g.GroupNormalization(x, g.random([6]), g.random([6]), num_groups=3),
    )


@pytest.mark.parametrize("axis", [1, -1])
def test_layer_and_rms_normalization(axis):
    g = Graph(opset=23)
    x = g.input(["n", 3, 8])
    shape = [3, 8][axis - 1 if axis > 0 else axis :]
    g.check(
        *g.LayerNormalization(x, g.random(shape), g.random(shape), axis=axis, outputs=3),
        g.RMSNormalization(x, g.random(shape), axis=axis, epsilon=0.5),
    )


def test_other_normalizations():
    g = Graph()
    x = g.input(["n", 6, "h", "w"])
    g.check(
        g.LRN(x, size=3, alpha=0.5, beta=0.6, bias=1.5),
        g.MeanVarianceNormalization(x),
        g.LpNormalization(x, axis=1, p=1),
        g.LpNormalization(g.given([[0.0, 0.0], [3.0, 4.0]])),
    )


def test_lrn_with_an_even_window_reaches_further_up():
    def reference(_, feed):
        x = feed["input0"]
        sums = np.stack([np.square(x[:, max(c - 1, 0) : c + 3]).sum(1) for c in range(6)], 1)
        return [x / (1 + 0.5 / 4 * sums) ** 0.75]

    g = Graph()
    g.check(g.LRN(g.input(["n", 6, "w"]), size=4, alpha=0.5), reference=reference)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses(reduction):
    g = Graph()
    scores, labels = g.input(["n", 5, "w"]), g.input(["n", "w"], np.int64, 0, 4)
    g.check(
        g.NegativeLogLikelihoodLoss(scores, labels, reduction=reduction),
        *g.SoftmaxCrossEntropyLoss(
            scores, labels, g.random([5], low=1), reduction=reduction, ignore_index=2, outputs=2
        ),
    )
