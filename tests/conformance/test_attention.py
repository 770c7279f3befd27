import numpy as np
import pytest
from harness import Graph, RefusedError, convert, run_onnx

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


SEEN = np.tri(3, 3, -1, dtype=bool)


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("hidden", [False, -np.inf, np.finfo(np.float32).min])
def test_a_query_that_may_see_no_key_gives_zeros(hidden, is_constant):
    g = Graph(opset=23)
    mask = np.float32(np.where(SEEN, 0.5, hidden)) if hidden else SEEN
    g.check(g.Attention(*(g.input([1, 2, 3, 4]) for _ in range(3)), mask if is_constant else g.given(mask)))


@pytest.mark.parametrize("dtype", [np.float32, np.bool_])
@pytest.mark.parametrize("mode", range(4))
def test_the_softcap_comes_before_the_mask(mode, dtype):
    g = Graph(opset=24)
    inputs = *(g.input(["n", 2, 3, 4]) for _ in range(3)), g.input([2, 3, 3], dtype)
    y, _, _, shown = g.Attention(*inputs, softcap=1.5, qk_matmul_output_mode=mode, softmax_precision=1, outputs=4)
    g.nodes[-1].output[1] = g.nodes[-1].output[2] = ""
    g.check(y, shown, g.Attention(*inputs, softcap=1.5, is_causal=1))


@pytest.mark.parametrize("queries", [1, 3])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_queries_end_where_the_cache_is_filled(is_causal, queries):
    g = Graph(opset=24)
    inputs = g.input([4, 2, queries, 4]), g.input([4, 1, 6, 4]), g.input([4, 1, 6, 4])
    g.check(g.Attention(*inputs, None, None, None, g.given([6, 4, 2, 0]), is_causal=is_causal))


@pytest.mark.parametrize("cache", ["none", "past", "lengths"])
@pytest.mark.parametrize(("left", "right", "is_causal"), [(1, -1, 1), (0, 0, 0), (2, 1, 0), (-1, 1, 0), (1, 2, 1)])
def test_attention_within_a_window(left, right, is_causal, cache):
    g = Graph(opset=25)
    inputs = [g.input([2, 2, "h", 4]), g.input([2, 2, "d", 4]), g.input([2, 2, "d", 4]), None]
    if cache == "past":
        inputs += [g.input([2, 2, 3, 4]) for _ in range(2)]
    if cache == "lengths":
        inputs += [None, None, g.given([5, 3])]
    window = {"left_window_size": left, "right_window_size": right}
    g.check(*g.Attention(*inputs, is_causal=is_causal, outputs=3 if cache == "past" else 1, **window))


@pytest.mark.parametrize("domain", ["", MICROSOFT])
@pytest.mark.parametrize("shape", [["n", 2, "d", 8], ["n", "d", 16]])
@pytest.mark.parametrize(("interleaved", "features"), [(0, 8), (1, 4)])
def test_rotary_embedding(domain, shape, interleaved, features):
    g = Graph(opset=23)
    tables, positions = [g.random([20, features // 2]) for _ in range(2)], g.input(["n", "d"], np.int64, 0, 19)
    inputs = [positions, *tables] if domain else [*tables, positions]
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": features, "num_heads": 2}
    g.check(g.RotaryEmbedding(g.input(shape), *inputs, domain=domain, **attributes))


@pytest.mark.parametrize("attributes", [{"scale": 2.0}, {"rotary_embedding_dim": 4, "num_heads": 2}], ids=str)
def test_rotary_embedding_whose_meaning_is_unclear_is_refused(attributes):
    g = Graph()
    inputs = g.input([1, 3, 16]), g.given([3]), g.random([20, 4]), g.random([20, 4])
    with pytest.raises(RefusedError):
        convert(g.model(g.RotaryEmbedding(*inputs, domain=MICROSOFT, **attributes)))


def test_rotary_embedding_from_a_first_position():
    g = Graph()
    g.check(
        g.RotaryEmbedding(g.input(["n", "d", 16]), g.given([3]), g.random([20, 4]), g.random([20, 4]), domain=MICROSOFT)
    )


MASKS = [None, [[0], [1]], [4, 2], [4, 3, 1, 0], [[1, 1, 1, 0], [0, 1, 1, 1]], [np.tri(4), np.tri(4).T]]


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


@pytest.mark.parametrize("mask", MASKS)
def test_fused_causal_attention_with_a_mask(mask):
    g = Graph()
    inputs = g.input([2, 4, 6]), g.random([6, 18]), g.random([18]), mask and g.given(np.int32(mask))
    g.check(g.Attention(*inputs, num_heads=2, unidirectional=1, mask_filter_value=-5.0, scale=0.1, domain=MICROSOFT))


@pytest.mark.parametrize("past", [0, 2])
@pytest.mark.parametrize(("queries", "keys"), [(3, 5), (5, 3), (1, 4)])
def test_causal_cross_attention(queries, keys, past):
    g = Graph()
    now = g.input([2, queries, 8]), g.input([2, keys, 8]), g.input([2, keys, 8])
    cache = [g.input([2, 2, past, 4]) if past else None for _ in range(2)]
    g.check(
        *g.MultiHeadAttention(
            *now, None, None, None, *cache, num_heads=2, unidirectional=1, domain=MICROSOFT, outputs=3
        )
    )


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_cross_attention_to_keys_with_heads(unidirectional):
    g = Graph()
    inputs = g.input([2, 3, 8]), g.input([2, 2, 5, 4]), g.input([2, 2, 5, 4]), g.random([24])
    g.check(g.MultiHeadAttention(*inputs, num_heads=2, unidirectional=unidirectional, domain=MICROSOFT))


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
    g = Graph()
    tables = [g.random([12, 8], low=-1, high=1) for _ in range(2)] if attributes else []
    g.check(*group_query(g, queries, past, lengths, *tables, **attributes))


def group_query(g, queries, past, lengths, *more, **attributes):
    batch = len(lengths)
    now = [g.input([batch, queries, heads * 16]) for heads in (4, 2, 2)]
    cache = [g.input([batch, 2, past, 16]) if past else None for _ in range(2)]
    counts = g.given(np.int32(lengths) - 1), g.given(np.int32(max(lengths)))
    return g.GroupQueryAttention(
        *now, *cache, *counts, *more, num_heads=4, kv_num_heads=2, domain=MICROSOFT, outputs=3, **attributes
    )


STEPS = [(4, 0, [4, 4]), (4, 0, [4, 2]), (1, 5, [6, 3]), (3, 2, [5]), (1, 9, [4])]


@pytest.mark.parametrize(
    "attributes", [{"causal": 0}, {"smooth_softmax": 1}, {"rotary_interleaved": 1}, {"local_window_size": 1}], ids=str
)
@pytest.mark.parametrize("step", STEPS, ids=str)
def test_group_query_attention_with_other_weights(step, attributes):
    g = Graph()
    g.check(*group_query(g, *step, **attributes))


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_group_query_attention_with_a_bias_and_sinks(step):
    g = Graph()
    queries, _, lengths = step
    g.check(*group_query(g, *step, None, None, None, g.input([1, 4, queries, max(lengths)]), g.input([4]), softcap=2.0))


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_group_query_attention_at_given_positions(step):
    g = Graph()
    queries, _, lengths = step
    tables = [g.random([12, 8], low=-1, high=1) for _ in range(2)]
    g.check(*group_query(g, *step, *tables, g.input([len(lengths), queries], np.int64, 0, 7), do_rotary=1))


def test_group_query_attention_with_normalized_heads():
    def build(is_fused):
        g = Graph(opset=23)
        now, weights = [g.input([1, 3, heads * 16]) for heads in (4, 2, 2)], [g.random([16]) for _ in range(2)]
        for i, epsilon in enumerate([] if is_fused else [0.5, 0.1]):
            normalized = g.RMSNormalization(g.Reshape(now[i], [1, 3, -1, 16]), weights[i], epsilon=epsilon)
            now[i] = g.Reshape(normalized, [1, 3, -1])
        inputs = *now, None, None, np.int32([2]), np.int32(3), *([None] * 7 + weights if is_fused else [])
        epsilons = {"qk_norm_epsilon": 0.5, "k_norm_epsilon": 0.1} if is_fused else {}
        return g, g.GroupQueryAttention(*inputs, num_heads=4, kv_num_heads=2, domain=MICROSOFT, outputs=3, **epsilons)

    # ONNX Runtime has the fused form only for GPUs.
    plain, results = build(False)
    g, outputs = build(True)
    g.check(*outputs, reference=lambda _, feed: run_onnx(plain.model(*results).SerializeToString(), feed))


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


@pytest.mark.parametrize(
    ("rule", "decays", "rates"),
    [("linear", 0, 0), ("gated", 2, 0), ("gated", 8, 0), ("delta", 0, 1), ("gated_delta", 2, 2)],
)
@pytest.mark.parametrize("has_past", [False, True])
def test_linear_attention(has_past, rule, decays, rates):
    g = Graph(opset=27)
    now = [g.input(["n", "d", width], low=-0.7, high=0.7) for width in (16, 8, 6)]
    past = g.input(["n", 2, 4, 3]) if has_past else None
    decay = g.input(["n", "d", decays], high=0) if decays else None
    beta = g.input(["n", "d", rates], low=0, high=1) if rates else None
    g.check(*g.LinearAttention(*now, past, decay, beta, update_rule=rule, q_num_heads=4, kv_num_heads=2, outputs=2))


@pytest.mark.parametrize("has_past", [False, True])
def test_causal_convolution_with_a_state(has_past):
    g = Graph(opset=27)
    inputs = g.input(["n", 3, "t"]), g.random([3, 1, 4]), g.random([3]), g.input(["n", 3, 3]) if has_past else None
    outputs = g.CausalConvWithState(*inputs, activation="silu" if has_past else "none", outputs=2)
    g.check(*outputs, sizes=[{"n": 2, "t": 6}, {"n": 1, "t": 1}])
