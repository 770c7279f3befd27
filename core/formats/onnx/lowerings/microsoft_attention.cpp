// The com.microsoft operators that ONNX Runtime's transformer optimizer writes.
#include "builder/indices.h"
#include "formats/onnx/lowerings/attention.h"
#include "formats/onnx/lowerings/linear.h"
#include "formats/onnx/lowerings/normalization.h"
#include "formats/onnx/lowerings/quantization.h"

namespace circlet::onnx {
namespace {

// Which keys count. `mask` gives each member of the batch its length, or its end and its start, or has a 0 or a 1 for
// each key, or for each query and key.
Value unpadded(Value mask, const Size& batch, const Size& keys) {
  if (mask.rank() == 2 || mask.rank() == 3) return greater(unsqueeze(mask, mask.rank() == 2 ? Dims{1, 2} : Dims{1}), 0);
  if (mask.rank() != 1) unsupported("a mask of rank ", mask.rank(), " is not supported");
  if (mask.size(0) == 2 * batch) {
    const std::vector<Value> limits = split(mask, 0, 2);
    const Value before_end = within_lengths(limits[0], keys);
    return logical_and(before_end, logical_not(within_lengths(limits[1], keys)));
  }
  mask.graph().conditions.equal(mask.size(0), batch, "the batch and the mask");
  return within_lengths(mask, keys);
}

// The first `past` of the keys come before the first query.
Value attend(const Lowering& g, Value query, Value key, Value values, const Size& past, Value mask, Value bias) {
  if (g.integer("do_rotary", 0) != 0) unsupported("do_rotary is not supported");
  if (g.integer("past_present_share_buffer", 0) != 0) unsupported("a shared past and present buffer is not supported");
  g.ignore({"rotary_embedding_dim"});  // For do_rotary.
  const float penalty = g.real("mask_filter_value", -10000);
  Value scores = with_bias(attention_scores(g, query, key), bias);
  // One entry for all keys would shift their scores alike.
  if (mask && (mask.rank() != 2 || mask.size(1) != 1)) {
    const Value zero = scalar_like(scores, 0);
    scores = scores + select(unpadded(mask, query.size(0), key.size(2)), zero, penalty);
  }
  if (g.integer("unidirectional", 0) != 0) {
    const Size& queries = query.size(2);
    Value seen = causal_mask(g.graph(), queries, key.size(2), past);
    // ONNX Runtime hides nothing from the last query, which shows where there are more new keys than queries.
    if (past + queries != key.size(2))
      seen = binary(Op::LOGICAL_OR, seen,
                    equal(along(iota(g.graph(), queries), 0, 2), size_value(g.graph(), queries - 1)));
    scores = select(seen, scores, kHidden);
  }
  return merge_heads(weighted_values(softmax(scores), values));
}

// `projected` holds the queries, keys and values side by side, and `past` the keys and values one after the other.
Results self_attention(const Lowering& g, Value projected, Value mask, Value past, Value bias) {
  const Dims widths = g.integers("qkv_hidden_sizes");
  if (!widths.empty() && widths.size() != 3) fail("qkv_hidden_sizes must have three entries");
  std::vector<Value> parts = widths.empty() ? split(projected, -1, 3) : split_sizes(projected, -1, to_shape(widths));
  for (Value& part : parts) part = split_heads(part, g.integer("num_heads"));
  for (size_t i = 1; past && i < parts.size(); ++i) {
    parts[i] = after_past(squeeze(slice_axis(past, 0, static_cast<int64_t>(i) - 1, 1), {0}), parts[i]);
  }
  const Value y = attend(g, parts[0], parts[1], parts[2], past ? past.size(3) : 0, mask, bias);
  return {y, g.wants_output(1) ? stack({parts[1], parts[2]}, 0) : Value()};
}

Results packed_attention(Lowering& g) {
  enum : uint8_t { Input, Weights, Bias, Mask, Past, ScoreBias };
  const Value projected = with_bias(matmul(g.input(Input), g.input(Weights)), g.optional_input(Bias));
  return self_attention(g, projected, g.optional_input(Mask), g.optional_input(Past), g.optional_input(ScoreBias));
}

Results quantized_attention(Lowering& g) {
  enum : uint8_t { Input, Weights, Bias, InputScale, WeightScale, Mask, InputZero, WeightZero, Past };
  const Value sums =
      integer_product(g, g.input(Input), g.optional_input(InputZero), g.input(Weights), g.optional_input(WeightZero));
  const Value projected = sums * (g.input(InputScale) * g.input(WeightScale)) + g.input(Bias);
  return self_attention(g, projected, g.optional_input(Mask), g.optional_input(Past), /*bias=*/{});
}

Results multi_head_attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, Bias, Mask, ScoreBias, PastKey, PastValues, PastLength };
  if (!g.has_input(Key) || !g.has_input(Values)) unsupported("packed queries, keys and values are not supported");
  if (g.has_input(PastLength)) unsupported("a shared past and present buffer is not supported");
  // ONNX Runtime then leaves the past out, which its specification does not say.
  if (g.has_input(PastKey) && !g.wants_output(1)) unsupported("a past without a present is not supported");
  const auto operand = [&](size_t index) {
    Value x = g.input(index);
    if (x.rank() == 4) return x;
    const Size offset = g.input(Query).size(2) * static_cast<int64_t>(index);
    if (g.has_input(Bias)) x = x + slice_axis(g.input(Bias), 0, offset, x.size(2));
    return split_heads(x, g.integer("num_heads"));
  };
  const Value query = operand(Query);
  const Value key = after_past(g.optional_input(PastKey), operand(Key));
  const Value values = after_past(g.optional_input(PastValues), operand(Values));
  const Size past = g.has_input(PastKey) ? g.input(PastKey).size(2) : 0;
  return {attend(g, query, key, values, past, g.optional_input(Mask), g.optional_input(ScoreBias)), key, values};
}

// A cache of `length` places in which each member of the batch has `filled` entries of `past`, then `x`, then zeros.
Value appended_to_cache(Value past, Value x, Value filled, const Size& length) {
  Graph& graph = x.graph();
  const Value places = unsqueeze(iota(graph, length), {1});
  // A product with a one-hot matrix moves each entry of `x` to its place.
  const Value placed = batch_matmul(cast(equal(places, filled + iota(graph, x.size(2))), DType::FLOAT32), x);
  if (!past) return placed;
  if (past.rank() != 4) fail("its cache has rank ", past.rank(), ", and not 4");
  return select(less(places, filled), pad(past, Shape(4), {0, 0, length - past.size(2), 0}), placed);
}

// A softmax in which each head's entry in `sinks` competes as one more key, whose weight is then dropped.
Value softmax_with_sinks(Value scores, Value sinks) {
  const Value column = broadcast_to(along(sinks, 1, 4), {scores.size(0), scores.size(1), scores.size(2), 1});
  return slice_axis(softmax(concat({scores, column}, 3)), 3, 0, scores.size(3));
}

// In a first prompt, whose queries are all the keys there are, only the very first position is read.
Value given_positions(Value given, const Size& queries, const Size& total) {
  Graph& graph = given.graph();
  const Value positions = cast(given, DType::INT32);
  const Value counted = slice(positions, {0, 0}, {1, 1}) + iota(graph, queries);
  return select(equal(size_value(graph, queries), size_value(graph, total)), counted, positions);
}

void refuse_other_caches(const Lowering& g) {
  if (g.integer("sliding_window_cache", 0) != 0) unsupported("a cache of one window is not supported");
  if (g.text("k_quant_type", "NONE") != "NONE" || g.text("v_quant_type", "NONE") != "NONE")
    unsupported("a quantized cache is not supported");
  g.ignore({"kv_cache_bit_width"});  // For a quantized cache.
}

Results group_query_attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, PastKey, PastValues, LastKeys, Total, Cos, Sin, Positions, ScoreBias, Sinks };
  enum : uint8_t { QueryNorm = 14, KeyNorm };
  refuse_other_caches(g);
  Graph& graph = g.graph();
  const Size heads = g.integer("num_heads");
  const Size key_heads = g.integer("kv_num_heads");
  std::vector<Value> now =
      g.has_input(Key)
          ? std::vector{split_heads(g.input(Query), heads), split_heads(g.input(Key), key_heads),
                        split_heads(g.input(Values), key_heads)}
          : split_sizes(split_heads(g.input(Query), heads + 2 * key_heads), 1, {heads, key_heads, key_heads});
  if (never_equal(now[Query].size(2), now[Key].size(2))) unsupported("it must have as many new keys as queries");
  const Size queries = g.conditions().equal(now[Query].size(2), now[Key].size(2), "the queries and the new keys");
  const Size total = as_size(g.input(Total), kNotNegative);
  const Size length = g.has_input(PastKey) ? max(total, g.input(PastKey).size(2)) : total;
  // A first prompt may be padded, and then has fewer keys than queries.
  const Value last_keys = flatten(g.input(LastKeys));
  const Value filled = along(maximum(last_keys - size_value(graph, queries - 1), 0), 0, 4);
  const Value positions = reshape(filled, {filled.size(0), 1}) + iota(graph, queries);

  const auto normalized = [&](Value x, Value weight, std::string_view own_epsilon) {
    const float epsilon = g.real(own_epsilon, g.real("qk_norm_epsilon", 1e-6F));
    return weight ? divide_by_rms(x, {-1}, epsilon).result * weight : x;
  };
  now[Query] = normalized(now[Query], g.optional_input(QueryNorm), "q_norm_epsilon");
  now[Key] = normalized(now[Key], g.optional_input(KeyNorm), "k_norm_epsilon");
  if (g.integer("do_rotary", 0) != 0) {
    const Value rows = g.has_input(Positions) ? given_positions(g.input(Positions), queries, total) : positions;
    const std::vector<Value> tables{gather(g.input(Cos), rows, 0), gather(g.input(Sin), rows, 0)};
    for (const size_t i : {Query, Key})
      now[i] = rotate(g, now[i], now[i].size(1), tables[0], tables[1], "rotary_interleaved");
  } else {
    // These only say how to rotate.
    g.ignore({"rotary_interleaved"});
    for (const size_t i : {Cos, Sin, Positions}) g.ignore_input(i);
  }
  const Value key = appended_to_cache(g.optional_input(PastKey), now[Key], filled, length);
  const Value values = appended_to_cache(g.optional_input(PastValues), now[Values], filled, length);

  Value scores = soft_capped(g, attention_scores(g, now[Query], key));
  if (g.has_input(ScoreBias)) {
    // The cache may have more places than there are keys.
    const Value bias = g.input(ScoreBias);
    scores = scores + pad(bias, Shape(4), {0, 0, 0, length - bias.size(3)});
  }
  const Value age = unsqueeze(positions, {1, 3}) - iota(graph, length);
  const bool is_causal = g.integer("causal", 1) != 0;
  Value seen = within_lengths(last_keys + 1, length);
  if (is_causal) seen = logical_and(seen, greater_equal(age, 0));
  const int64_t window = g.integer("local_window_size", -1);
  if (window >= 0) {
    if (!is_causal) fail("a local window needs `causal`");
    seen = logical_and(seen, less(age, std::min<int64_t>(window, INT32_MAX)));
  }
  scores = select(seen, scores, kHidden);

  const bool is_smooth = g.integer("smooth_softmax", 0) == 1;
  const Value sinks = g.has_input(Sinks) ? g.input(Sinks) : is_smooth ? circlet::filled(graph, {1}, 0) : Value();
  Value weights = sinks ? softmax_with_sinks(scores, sinks) : softmax(scores);
  // The window of a query that is padding may lie beyond the keys.
  if (window >= 0) weights = zero_if_blind(weights, seen);
  g.ignore({"qk_output"});  // For the fourth output, which is refused.
  return {merge_heads(weighted_values(weights, values)), key, values};
}

Results rotary_by_position(Lowering& g) {
  if (g.integer("is_packed_batching", 0) != 0) unsupported("packed batches are not supported");
  if (g.real("scale", 1) != 1) unsupported("a scale is not supported");
  const Value x = g.input(0);
  Value positions = cast(g.input(1), DType::INT32);
  // A single position is that of the first token.
  if (positions.rank() < 2) positions = unsqueeze(iota(g.graph(), x.size(-2)) + reshape(positions, {}), {0});
  const Value cos = gather(g.input(2), positions, 0);
  if (const int64_t features = g.integer("rotary_embedding_dim", 0); features > 0 && 2 * cos.size(-1) != features)
    unsupported("its tables must have one column for each pair of the ", features, " features that rotate");
  const int64_t heads = g.integer("num_heads", 0);
  return rotate(g, x, heads > 0 ? heads : floor_div(x.size(-1), 2 * cos.size(-1)), cos,
                gather(g.input(3), positions, 0));
}

constexpr std::string_view kAttentionLimits = "No do_rotary, 4-D mask or shared past and present buffer.";

const Family kTransformers{
    {"com.microsoft.Attention", packed_attention, kAttentionLimits},
    {"com.microsoft.GroupQueryAttention", group_query_attention,
     "No quantized or windowed cache, query_seqlens or output of the scores."},
    {"com.microsoft.MultiHeadAttention", multi_head_attention,
     "No packed inputs, shared past and present buffer, or output of the scores."},
    {"com.microsoft.QAttention", quantized_attention, kAttentionLimits},
    {"com.microsoft.RotaryEmbedding", rotary_by_position, "No packed batches or scale."},
};

}  // namespace
}  // namespace circlet::onnx
