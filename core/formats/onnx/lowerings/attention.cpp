// Attention and RotaryEmbedding.
#include "formats/onnx/lowerings/attention.h"

#include <cmath>
#include <limits>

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

Results attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, Mask, PastKey, PastValues, Lengths };
  const bool has_heads = g.input(Query).rank() != 3;
  const auto operand = [&](size_t index, std::string_view heads) {
    return has_heads ? g.input(index) : split_heads(g.input(index), g.integer(heads));
  };
  const Value query = operand(Query, "q_num_heads");
  const Value key = after_past(g.optional_input(PastKey), operand(Key, "kv_num_heads"));
  const Value values = after_past(g.optional_input(PastValues), operand(Values, "kv_num_heads"));

  Value allowed;
  const auto allow = [&](Value more) { allowed = allowed ? logical_and(allowed, more) : more; };
  // The node can also give the scores after any of four stages: the product, the mask, the cap and the softmax.
  std::vector<Value> stages{attention_scores(g, query, key)};
  Value scores = stages[0];
  if (g.has_input(Mask)) {
    const Value mask = full_mask(g.input(Mask), key.size(2));
    if (mask.dtype() == DType::BOOL)
      allow(mask);
    else
      scores = scores + cast(mask, DType::FLOAT32);
  }
  if (g.integer("is_causal", 0) != 0) {
    allow(causal_mask(g.graph(), query.size(2), key.size(2), g.has_input(PastKey) ? g.input(PastKey).size(2) : 0));
  }
  if (g.has_input(Lengths)) allow(within_lengths(g.input(Lengths), key.size(2)));
  // Not -infinity, with which a query that may see no key would spread NaN through the later layers.
  if (allowed) scores = scores + select(allowed, scalar_like(scores, 0), std::numeric_limits<float>::lowest());
  stages.push_back(scores);
  const float cap = g.real("softcap", 0);
  stages.push_back(cap > 0 ? tanh(scores / cap) * cap : scores);
  stages.push_back(softmax(stages.back()));

  const int64_t shown = g.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages)) fail("there is no qk_matmul_output_mode ", shown);
  const Value y = weighted_values(stages.back(), values);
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
  return rotate(g, x, x.rank() == 3 ? g.integer("num_heads") : x.size(1), cos, table(2));
}

const Family kAttention{
    {"Attention", attention, "A score that is masked out is the lowest float32 instead of minus infinity."},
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

Value attention_scores(const Lowering& g, Value query, Value key) {
  const float given = g.real("scale", 0);
  const Value scale = given != 0 ? scalar_like(query, given) : rsqrt(size_like(query, query.size(-1)));
  return grouped_product(query * scale, key, /*transposed=*/true);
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
