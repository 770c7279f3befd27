"""Random operators cannot match a reference number by number, so their distributions are checked."""

import numpy as np
import pytest
from harness import Graph, convert, run_tflite


def test_distributions():
    g = Graph()
    x = g.input(["h", 100])
    normal = [g.RandomNormalLike(x, mean=3.0, scale=2.0, seed=seed) for seed in (1.0, 2.0)]
    model = g.model(*normal, g.RandomUniform(shape=[200, 50], low=-1.0, high=5.0, seed=3.0), g.Bernoulli(x, seed=4.0))
    first, second, uniform, coins = run_tflite(convert(model), [np.full([100, 100], 0.25, np.float32)])
    assert (first.shape, uniform.shape, set(coins.flat)) == ((100, 100), (200, 50), {0, 1})
    assert [first.mean(), first.std(), (first - second).std()] == pytest.approx([3, 2, 8**0.5], abs=0.1)
    assert [uniform.min(), uniform.max(), coins.mean()] == pytest.approx([-1, 5, 0.25], abs=0.02)
