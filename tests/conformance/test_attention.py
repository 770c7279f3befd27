import numpy as np
import pytest
from harness import Graph

MICROSOFT = "com.microsoft"


@pytest.mark.parametrize("attributes", [{}, {"is_causal": 1}, {"scale": 0.3, "softcap": 2.0}])
def test_attention_with_shared_key_heads(attributes):
    g = Graph(opset=23)
    g.check(g.Attention(g.input(["n", 6, "d", 4]), g.input(["n", 2, "h", 4]), g.input(["n", 2, "h", 3]), **attributes))


@pytest.mark.parametrize("dtype", [np.float32, np.bool_])
def test_attention_with_a_mask_and_a_past(dtype):
    g = Graph(opset=23)
    query, key, values = (g.input(["n", 3, 8]) for _ in range(3))
    mask = g.given(np.tri(3, 7, 2).astype(dtype))
    past = [g.input(["n", 2, 4, 4]) for _ in range(2)]
    g.check(*g.Attention(query, key, values, mask, *past, q_num_heads=2, kv_num_heads=2, is_causal=1, outputs=3))


def test_a_query_that_may_see_no_key_gives_no_nan():
    g = Graph(opset=23)
    g.check(g.Attention(*(g.input([1, 2, 3, 4]) for _ in range(3)), g.given(np.tri(3, 3, -1, dtype=bool))))


@pytest.mark.parametrize("domain", ["", MICROSOFT])
@pytest.mark.parametrize("shape", [["n", 2, "d", 8], ["n", "d", 16]])
@pytest.mark.parametrize(("interleaved", "features"), [(0, 8), (1, 4)])
def test_rotary_embedding(domain, shape, interleaved, features):
    g = Graph(opset=23)
    tables, positions = [g.random([20, features // 2]) for _ in range(2)], g.input(["n", "d"], np.int64, 0, 19)
    inputs = [positions, *tables] if domain else [*tables, positions]
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": features, "num_heads": 2}
    g.check(g.RotaryEmbedding(g.input(shape), *inputs, domain=domain, **attributes))


def test_rotary_embedding_from_a_first_position():
    g = Graph()
    g.check(
        g.RotaryEmbedding(g.input(["n", "d", 16]), g.given([3]), g.random([20, 4]), g.random([20, 4]), domain=MICROSOFT)
    )


MASKS = [None, [4, 2], [4, 3, 1, 0], [[1, 1, 1, 0], [0, 1, 1, 1]], [np.tri(4), np.tri(4).T]]


@pytest.mark.parametrize("mask", MASKS)
def test_fused_self_attention(mask):
    g = Graph()
    mask = mask and g.given(np.int32(mask))
    inputs = g.input([2, 4, 6]), g.random([6, 20]), g.random([20]), mask, None, g.input([1, 2, 4, 4])
    g.check(g.Attention(*inputs, num_heads=2, qkv_hidden_sizes=[8, 8, 4], domain=MICROSOFT))


def test_fused_causal_attention_with_a_past():
    g = Graph()
    inputs = g.input(["n", "d", 6]), g.random([6, 18]), g.random([18]), None, g.input([2, "n", 2, "h", 3])
    g.check(*g.Attention(*inputs, num_heads=2, unidirectional=1, domain=MICROSOFT, outputs=2))


def test_multi_head_attention():
    g = Graph()
    inputs = g.input([2, "d", 8]), g.input([2, 3, 8]), g.input([2, 3, 6]), g.random([22])
    g.check(g.MultiHeadAttention(*inputs, g.given(np.int32([[1, 1, 0], [1, 1, 1]])), num_heads=2, domain=MICROSOFT))


def test_multi_head_attention_with_a_past():
    g = Graph()
    now, past = [g.input(["n", "d", 8]) for _ in range(3)], [g.input(["n", 2, "h", 4]) for _ in range(2)]
    g.check(
        *g.MultiHeadAttention(*now, None, None, None, *past, num_heads=2, unidirectional=1, domain=MICROSOFT, outputs=3)
    )


@pytest.mark.parametrize(
    "attributes",
    [{}, {"do_rotary": 1, "softcap": 2.0}, {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 3}],
)
@pytest.mark.parametrize(("queries", "past", "lengths"), [(4, 0, [4, 4]), (1, 5, [6, 3]), (3, 2, [5]), (1, 9, [4])])
def test_group_query_attention(attributes, queries, past, lengths):
    g, batch = Graph(), len(lengths)
    now = [g.input([batch, queries, heads * 16]) for heads in (4, 2, 2)]
    cache = [g.input([batch, 2, past, 16]) if past else None for _ in range(2)]
    counts = g.given(np.int32(lengths) - 1), g.given(np.int32(max(lengths)))
    tables = [g.random([12, 8], low=-1, high=1) for _ in range(2)] if attributes else []
    g.check(
        *g.GroupQueryAttention(
            *now, *cache, *counts, *tables, num_heads=4, kv_num_heads=2, domain=MICROSOFT, outputs=3, **attributes
        )
    )


def test_packed_group_query_attention_with_open_sizes():
    g = Graph()
    packed, cache = g.input([1, "d", 64]), [g.input([1, 2, "h", 8]) for _ in range(2)]
    total = g.Cast(g.Add(g.Shape(packed, start=1, end=2), g.Shape(cache[0], start=2, end=3)), to=6)
    counts = g.Sub(total, np.int32(1)), g.Squeeze(total)
    g.check(
        *g.GroupQueryAttention(
            packed, None, None, *cache, *counts, num_heads=4, kv_num_heads=2, domain=MICROSOFT, outputs=3
        )
    )


def test_masked_scores_that_are_an_output_stay_infinite():
    g = Graph()
    scores = g.input(["n", 3, 3])
    causal = g.Add(g.input([3, 3]), np.triu(np.full([3, 3], -np.inf, np.float32), 1))
    g.check(g.Add(scores, causal), g.Add(g.Where(g.input([3], np.bool_), 0.0, -np.inf), scores))
