// Attention and RotaryEmbedding.
#include "formats/onnx/lowerings/attention.h"

#include <cmath>

#include "builder/indices.h"

namespace circlet::onnx {
namespace {

// A product for grouped-query attention, in which each head of `shared` serves several neighbouring heads of `x`.
// Those are stacked into one taller matrix, which saves repeating `shared`.
Value grouped_product(Value x, Value shared, bool transposed) {
  if (x.rank() != 4 || shared.rank() != 4) fail("its operands with heads are ", x.type(), " and ", shared.type());
  if (x.size(1) == shared.size(1)) return batch_matmul(x, shared, /*transpose_a=*/false, transposed);
  x.graph().conditions.at_least(shared.size(1), 1, "the key heads");
  x.graph().conditions.equal(floor_mod(x.size(1), shared.size(1)), 0, "the query heads that no key head serves");
  const Value runs =
      reshape(x, {x.size(0), shared.size(1), floor_div(x.size(1), shared.size(1)) * x.size(2), x.size(3)});
  const Value y = batch_matmul(runs, shared, /*transpose_a=*/false, transposed);
  return reshape(y, {x.size(0), x.size(1), x.size(2), y.size(3)});
}

// A mask may stop short of the last keys, which it then excludes.
Value full_mask(Value mask, const Size& keys) {
  if (mask.size(-1) == keys) return mask;
  mask.graph().conditions.at_least(keys, mask.size(-1), "the keys and the mask's entries for them");
  Shape after(mask.rank());
  after.back() = keys - mask.size(-1);
  if (mask.dtype() != DType::BOOL) return pad(mask, Shape(mask.rank()), after, lowest_like(mask));
  return cast(pad(cast(mask, DType::INT32), Shape(mask.rank()), after), DType::BOOL);
}

// Either may be empty, for "everywhere".
Value both(Value a, Value b) { return a && b ? logical_and(a, b) : a ? a : b; }

// Absent if the window is unbounded on that side.
std::optional<int64_t> window_size(const Lowering& g, std::string_view attribute) {
  const int64_t size = g.integer(attribute, -1);
  if (size < -1) fail("`", attribute, "` must be at least -1, not ", size);
  return size == -1 || size >= INT32_MAX ? std::nullopt : std::optional(size);
}

// Which keys each query may see, by their places alone. Empty if it may see all. The queries are the last of the keys
// that count: they follow the past, or they end at `lengths`.
Value visible_keys(const Lowering& g, const Size& queries, const Size& keys, const Size& past, Value lengths) {
  Graph& graph = g.graph();
  const Value first =
      lengths ? along(cast(lengths, DType::INT32), 0, 4) - size_value(graph, queries) : size_value(graph, past);
  const Value age = first + unsqueeze(iota(graph, queries), {1}) - iota(graph, keys);
  Value visible = lengths ? within_lengths(lengths, keys) : Value();
  if (g.integer("is_causal", 0) != 0) visible = both(visible, greater_equal(age, 0));
  if (const auto left = window_size(g, "left_window_size")) visible = both(visible, less_equal(age, *left));
  if (const auto right = window_size(g, "right_window_size")) visible = both(visible, greater_equal(age, -*right));
  return visible;
}

Results attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, Mask, PastKey, PastValues, Lengths };
  g.ignore({"softmax_precision"});  // Every float is computed in float32.
  if (g.has_input(PastKey) != g.has_input(PastValues)) fail("it needs both past keys and past values, or neither");
  if (g.has_input(PastKey) && g.has_input(Lengths)) fail("it cannot have both a past and nonpad_kv_seqlen");
  const bool has_heads = g.input(Query).rank() != 3;
  if (has_heads) g.ignore({"q_num_heads", "kv_num_heads"});  // The shapes tell them.
  const auto operand = [&](size_t index, std::string_view heads) {
    return has_heads ? g.input(index) : split_heads(g.input(index), g.integer(heads));
  };
  const Value query = operand(Query, "q_num_heads");
  const Value key = after_past(g.optional_input(PastKey), operand(Key, "kv_num_heads"));
  const Value values = after_past(g.optional_input(PastValues), operand(Values, "kv_num_heads"));
  const Value scores = attention_scores(g, query, key);
  const Value capped = soft_capped(g, scores);

  const Size past = g.has_input(PastKey) ? g.input(PastKey).size(2) : 0;
  Value visible = visible_keys(g, query.size(2), key.size(2), past, g.optional_input(Lengths));
  Value bias = scalar_like(scores, 0);
  if (g.has_input(Mask)) {
    const Value mask = full_mask(g.input(Mask), key.size(2));
    if (mask.dtype() != DType::BOOL) bias = cast(mask, DType::FLOAT32);
    visible = both(visible, mask.dtype() == DType::BOOL ? mask : greater(bias, kHidden));
  }
  Value weights = softmax(visible ? capped + select(visible, bias, kHidden) : capped);
  // A causal mask alone leaves each query at least the first key.
  if (g.has_input(Mask) || g.has_input(Lengths) || window_size(g, "left_window_size"))
    weights = zero_if_blind(weights, visible);

  // The node can also give the scores after any of four stages: the product, the cap, the mask and the softmax.
  const Value masked = visible ? select(visible, capped + bias, minimum(bias, kHidden)) : capped;
  const std::vector<Value> stages{scores, capped, masked, weights};
  const int64_t shown = g.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages)) fail("there is no qk_matmul_output_mode ", shown);
  const Value y = weighted_values(weights, values);
  return {has_heads ? y : merge_heads(y), key, values, stages[shown]};
}

Results rotary_embedding(Lowering& g) {
  const Value x = g.input(0);
  const int64_t features = g.integer("rotary_embedding_dim", 0);
  const auto table = [&](size_t index) {
    const Value rows = g.has_input(3) ? gather(g.input(index), g.input(3), 0) : g.input(index);
    return features > 0 ? slice_axis(rows, -1, 0, features / 2) : rows;
  };
  const Value cos = table(1);
  if (x.rank() == 4) g.ignore({"num_heads"});  // The shape tells it.
  return rotate(g, x, x.rank() == 3 ? g.integer("num_heads") : x.size(1), cos, table(2));
}

const Family kAttention{
    {"Attention", attention,
     "As in ONNX Runtime, the lowest float32 stands for minus infinity in a mask and in the scores."},
    {"RotaryEmbedding", rotary_embedding},
};

Value with_head_axis(Value x, const Size& heads) {
  if (x.rank() != 3) fail("it needs [batch, sequence, features], not ", x.type());
  x.graph().conditions.at_least(heads, 1, "the heads");
  return reshape(x, {x.size(0), x.size(1), heads, floor_div(x.size(2), heads)});
}

}  // namespace

Value split_heads(Value x, const Size& heads) { return transpose(with_head_axis(x, heads), {0, 2, 1, 3}); }

Value merge_heads(Value x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Value scaled_queries(const Lowering& g, Value query) {
  const float given = g.real("scale", 0);
  const Value scale = given != 0 ? scalar_like(query, given) : rsqrt(size_like(query, query.size(-1)));
  return query * scale;
}

Value attention_scores(const Lowering& g, Value query, Value key) {
  return grouped_product(scaled_queries(g, query), key, /*transposed=*/true);
}

Value soft_capped(const Lowering& g, Value scores) {
  const float cap = g.real("softcap", 0);
  return cap > 0 ? tanh(scores / cap) * cap : scores;
}

Value zero_if_blind(Value weights, Value visible) {
  return weights * reduce(Op::REDUCE_MAX, cast(visible, DType::FLOAT32), {-1}, /*keep_dims=*/true);
}

Value weighted_values(Value weights, Value values) { return grouped_product(weights, values, /*transposed=*/false); }

Value causal_mask(Graph& graph, const Size& queries, const Size& keys, const Size& offset) {
  const Value last = unsqueeze(iota(graph, queries) + size_value(graph, offset), {1});
  return less_equal(iota(graph, keys), last);
}

Value within_lengths(Value lengths, const Size& keys) {
  const Value ends = along(cast(lengths, DType::INT32), 0, 4);
  return less(iota(lengths.graph(), keys), ends);
}

Value rotate(const Lowering& g, Value x, const Size& heads, Value cos, Value sin, std::string_view attribute) {
  if (cos.rank() != 3 || sin.rank() != 3)
    fail("its tables give ", cos.type(), " and ", sin.type(), " for the positions");
  const Value whole = x.rank() == 4 ? x : with_head_axis(x, heads);
  const Dims head_axis{x.rank() == 4 ? 1 : 2};
  const Size pairs = cos.size(2);
  const Size rest = whole.size(3) - 2 * pairs;
  g.conditions().at_least(rest, 0, "the features of a head less those that rotate");
  const Value turning = slice_axis(whole, 3, 0, 2 * pairs);
  cos = unsqueeze(cos, head_axis);
  sin = unsqueeze(sin, head_axis);

  const bool interleaved = g.integer(attribute, 0) != 0;
  const std::vector<Value> halves =
      interleaved ? std::vector{take_every(turning, 3, 0, pairs, 2), take_every(turning, 3, 1, pairs, 2)}
                  : split(turning, 3, 2);
  const std::vector<Value> cosines{halves[0] * cos, halves[1] * cos};
  const std::vector<Value> turned{cosines[0] - halves[1] * sin, cosines[1] + halves[0] * sin};
  Value y = interleaved ? reshape(stack(turned, 4), turning.shape()) : concat(turned, 3);
  if (rest != 0) y = concat({y, slice_axis(whole, 3, 2 * pairs, rest)}, 3);
  return reshape(y, x.shape());
}

}  // namespace circlet::onnx
