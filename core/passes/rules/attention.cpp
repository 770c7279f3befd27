// What exporters put around softmax(q . k + mask) . v, and a runtime is faster without.
#include <algorithm>
#include <cmath>

#include "passes/constant_chains.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

struct Scaling {
  Value x;
  double factor = 1;
};

// With an empty `x` unless `value` is x times a number, for the caller alone.
Scaling scaling_of(Value value) {
  const Node* product = only_made_by(value, Op::MUL);
  for (size_t side = 0; product && side < 2; ++side) {
    const std::optional<double> factor = float_scalar(product->input(1 - side));
    if (factor && same_shape(product->input(side), value)) return {product->input(side), *factor};
  }
  return {};
}

// (q * a) . (k * b) -> (q * ab) . k, since with a cache there are many more keys than queries
Rewrite scale_only_the_queries(const Node& node) {
  const Scaling queries = scaling_of(node.input(0));
  const Scaling keys = scaling_of(node.input(1));
  const auto factor = static_cast<float>(queries.factor * keys.factor);
  if (!queries.x || !keys.x || !std::isnormal(factor)) return no_match;
  return remake(node, {queries.x * factor, keys.x});
}

// The `x`, of [batch, heads, 1, rows, columns], if `value` has each of its heads several times in a row.
Value repeated_heads(Value value) {
  const Node* merge = maker(value);
  if (!is_reshaping(merge) || value.rank() != 4) return {};
  const Node* repeat = made_by(merge->input(0), Op::BROADCAST_TO);
  if (!repeat) repeat = made_by(merge->input(0), Op::TILE);
  if (!repeat || repeat->output().rank() != 5) return {};
  const Shape& all = repeat->output().shape();
  const bool fits = repeat->input(0).shape() == Shape{all[0], all[1], 1, all[3], all[4]} &&
                    value.shape() == Shape{all[0], all[1] * all[2], all[3], all[4]};
  return fits && all[1].is_constant() && all[2].is_constant() ? repeat->input(0) : Value();
}

// Grouped-query attention copies its keys and values for each head of a group. The group's rows can be one matrix
// instead.
Rewrite group_the_queries(const Node& node) {
  const Value left = node.input(0);
  const Value unswapped = before_swap(node.input(1));
  const Value right = repeated_heads(unswapped ? unswapped : node.input(1));
  if (!right || !is_float32(left) || !is_float32(right) || node.option<bool>("adjoint_lhs")) return no_match;
  if (left.rank() != 4 || left.size(1) != node.input(1).size(1) || right.size(1) == 0) return no_match;
  const Size group = left.size(1).value() / right.size(1).value();
  const Shape grouped{left.size(0), right.size(1), group * left.size(2), left.size(3)};
  const Shape heads{right.size(0), right.size(1), right.size(3), right.size(4)};
  const auto is_at_hand = [&](const Shape& shape) { return can_reshape_to(node.graph(), shape); };
  if (!is_at_hand(grouped) || !is_at_hand(heads) || !is_at_hand(node.output().shape())) return no_match;
  const bool transposes = node.option<bool>("adjoint_rhs") != static_cast<bool>(unswapped);
  return reshape(batch_matmul(reshape(left, grouped), reshape(right, heads), false, transposes), node.output().shape());
}

// Nothing has masked it yet.
bool is_plain_product(Value scores) {
  constexpr int kFurthest = 4;
  for (int step = 0; step < kFurthest && maker(scores); ++step) {
    const Node& node = *maker(scores);
    if (node.op == Op::BATCH_MATMUL) return true;
    const bool scales = (node.op == Op::MUL || node.op == Op::DIV) && float_scalar(node.input(1));
    if (!scales && !is_reshaping(&node)) return false;
    scores = node.input(0);
  }
  return false;
}

// It only picks among finite numbers.
bool is_finite_mask(Value mask, int depth = 0) {
  constexpr int kFurthest = 6;
  if (const auto numbers = small_floats(mask))
    return std::ranges::all_of(*numbers, [](float x) { return std::isfinite(x); });
  const Node* node = depth < kFurthest ? maker(mask) : nullptr;
  if (!node) return false;
  if (node->op == Op::SELECT_V2)
    return is_finite_mask(node->input(1), depth + 1) && is_finite_mask(node->input(2), depth + 1);
  return (is_reshaping(node) || node->op == Op::BROADCAST_TO) && is_finite_mask(node->input(0), depth + 1);
}

bool leaves_a_place_in_each_row(const Array& mask) {
  const auto length = static_cast<ptrdiff_t>(mask.rank() == 0 ? 1 : mask.dims().back());
  for (const float* row = mask.data<float>(); row < mask.data<float>() + mask.count(); row += length) {
    if (std::none_of(row, row + length, [](float x) { return std::isfinite(x); })) return false;
  }
  return true;
}

// The rows that the mask empties are found from the mask itself, which all heads and all layers share.
Value zero_for_empty_rows(const Node& softmax, Value scores, Value mask) {
  const Value is_open = cast(greater(mask, -INFINITY), DType::FLOAT32);
  const Value has_place = reduce(Op::REDUCE_MAX, is_open, {-1}, /*keep_dims=*/true);
  return remake(softmax, {scores + select(greater(has_place, 0), mask, 0)})[0] * has_place;
}

// PyTorch writes select(isnan(s), 0, s) after s = softmax(scores + mask), for a row whose mask is -infinity throughout.
// No delegate takes it. The scores themselves are taken to be finite.
Rewrite remove_nan_guard(const Node& node) {
  const Value weights = node.input(2);
  const Node* test = made_by(node.input(0), Op::NOT_EQUAL);
  const Node* softmax = made_by(weights, Op::SOFTMAX);
  if (!test || !softmax || test->inputs() != std::vector{weights, weights}) return no_match;
  if (float_scalar(node.input(1)) != 0 || !same_shape(weights, node.output())) return no_match;
  if (is_plain_product(softmax->input(0))) return weights;
  const Node* sum = made_by(softmax->input(0), Op::ADD);
  if (!sum) return no_match;
  return either_order(*sum, [&](Value scores, Value mask) -> Rewrite {
    if (!same_shape(scores, weights) || (scores.producer() && !is_plain_product(scores))) return no_match;
    const std::optional<Array> numbers = evaluated(mask);
    if (numbers && std::all_of(numbers->data<float>(), numbers->data<float>() + numbers->count(), std::logical_not()))
      return remake(*softmax, {scores});
    if (numbers ? leaves_a_place_in_each_row(*numbers) : is_finite_mask(mask)) return weights;
    // An input may be a mask too.
    const bool pays = scores.producer() && mask.rank() > 0 && !same_shape(mask, weights) && weights.uses().size() == 3;
    return pays ? zero_for_empty_rows(*softmax, scores, mask) : Value();
  });
}

}  // namespace

Rules attention_rules() {
  return {
      {.name = "fuse_attention_scales",
       .description = "Scales on both operands of a BATCH_MATMUL become one, on the left",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::BATCH_MATMUL},
       .matcher = scale_only_the_queries},
      {.name = "remove_repeated_heads",
       .description = "Grouped-query attention reads its keys and values without copying them for each head",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::BATCH_MATMUL},
       .matcher = group_the_queries},
      {.name = "remove_nan_guard",
       .description = "Removes the test for NaN after attention's SOFTMAX, or makes it once, on the mask",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::SELECT_V2},
       .matcher = remove_nan_guard},
  };
}

}  // namespace circlet::passes
