// The com.microsoft operators that ONNX Runtime's transformer optimizer writes.
#include <limits>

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

Value attend(const Lowering& g, Value query, Value key, Value values, Value mask, Value bias) {
  if (g.integer("do_rotary", 0) != 0) unsupported("do_rotary is not supported");
  if (g.integer("past_present_share_buffer", 0) != 0) unsupported("a shared past and present buffer is not supported");
  Value scores = with_bias(attention_scores(g, query, key), bias);
  if (mask) {
    const Value zero = scalar_like(scores, 0);
    scores = scores + select(unpadded(mask, query.size(0), key.size(2)), zero, g.real("mask_filter_value", -10000));
  }
  if (g.integer("unidirectional", 0) != 0) {
    const Value seen = causal_mask(g.graph(), query.size(2), key.size(2), key.size(2) - query.size(2));
    scores = select(seen, scores, std::numeric_limits<float>::lowest());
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
  const Value y = attend(g, parts[0], parts[1], parts[2], mask, bias);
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
  return {attend(g, query, key, values, g.optional_input(Mask), g.optional_input(ScoreBias)), key, values};
}

// A cache of `length` places in which each member of the batch has `filled` entries of `past`, then `x`, then zeros.
Value appended_to_cache(Value past, Value x, Value filled, const Size& length) {
  Graph& graph = x.graph();
  const Value places = unsqueeze(iota(graph, length), {1});
  // A product with a one-hot matrix moves each entry of `x` to its place.
  const Value placed = batch_matmul(cast(equal(places, filled + iota(graph, x.size(2))), DType::FLOAT32), x);
  if (!past) return placed;
  return select(less(places, filled), pad(past, Shape(4), {0, 0, length - past.size(2), 0}), placed);
}

Results group_query_attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, PastKey, PastValues, LastKeys, Total, Cos, Sin, Positions, ScoreBias, Sinks };
  if (g.has_input(Sinks) || g.integer("smooth_softmax", 0) > 0) unsupported("attention sinks are not supported");
  const Size heads = g.integer("num_heads");
  const Size key_heads = g.integer("kv_num_heads");
  std::vector<Value> now =
      g.has_input(Key)
          ? std::vector{split_heads(g.input(Query), heads), split_heads(g.input(Key), key_heads),
                        split_heads(g.input(Values), key_heads)}
          : split_sizes(split_heads(g.input(Query), heads + 2 * key_heads), 1, {heads, key_heads, key_heads});
  const Size queries = now[Query].size(2);
  const Size total = as_size(g.input(Total), kNotNegative);
  const Size length = g.has_input(PastKey) ? max(total, g.input(PastKey).size(2)) : total;
  // A first prompt may be padded, and then has fewer keys than queries.
  const Value filled = along(maximum(g.input(LastKeys) - size_value(g.graph(), queries - 1), 0), 0, 4);
  const Value positions = reshape(filled, {filled.size(0), 1}) + iota(g.graph(), queries);
  if (g.integer("do_rotary", 0) != 0) {
    const Value rows = g.has_input(Positions) ? g.input(Positions) : positions;
    const std::vector<Value> tables{gather(g.input(Cos), rows, 0), gather(g.input(Sin), rows, 0)};
    for (const size_t i : {Query, Key})
      now[i] = rotate(g, now[i], now[i].size(1), tables[0], tables[1], "rotary_interleaved");
  }
  const Value key = appended_to_cache(g.optional_input(PastKey), now[Key], filled, length);
  const Value values = appended_to_cache(g.optional_input(PastValues), now[Values], filled, length);

  Value scores = attention_scores(g, now[Query], key);
  if (const float cap = g.real("softcap", 0); cap > 0) scores = tanh(scores / cap) * cap;
  const Value age = unsqueeze(positions, {1, 3}) - iota(g.graph(), length);
  Value seen = greater_equal(age, 0);
  if (const int64_t window = g.integer("local_window_size", -1); window >= 0)
    seen = logical_and(seen, less(age, window));
  scores = select(seen, with_bias(scores, g.optional_input(ScoreBias)), std::numeric_limits<float>::lowest());
  return {merge_heads(weighted_values(softmax(scores), values)), key, values};
}

Results rotary_by_position(Lowering& g) {
  if (g.integer("is_packed_batching", 0) != 0) unsupported("packed batches are not supported");
  const Value x = g.input(0);
  Value positions = cast(g.input(1), DType::INT32);
  // A single position is that of the first token.
  if (positions.rank() < 2) positions = unsqueeze(iota(g.graph(), x.size(-2)) + reshape(positions, {}), {0});
  const Value cos = gather(g.input(2), positions, 0);
  const int64_t heads = g.integer("num_heads", 0);
  return rotate(g, x, heads > 0 ? heads : floor_div(x.size(-1), 2 * cos.size(-1)), cos,
                gather(g.input(3), positions, 0));
}

constexpr std::string_view kAttentionLimits = "No do_rotary, 4-D mask or shared past and present buffer.";

const Family kTransformers{
    {"com.microsoft.Attention", packed_attention, kAttentionLimits},
    {"com.microsoft.GroupQueryAttention", group_query_attention, "No attention sinks."},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, "No packed inputs or shared past and present buffer."},
    {"com.microsoft.QAttention", quantized_attention, kAttentionLimits},
    {"com.microsoft.RotaryEmbedding", rotary_by_position, "No packed batches."},
};

}  // namespace
}  // namespace circlet::onnx
