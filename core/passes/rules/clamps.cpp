// RELU in all its kinds, and MINIMUM and MAXIMUM with a number, clamp to an interval. Two in a row clamp to what the
// intervals share.
#include <algorithm>

#include "passes/algebra.h"

namespace circlet::passes {
namespace {

// If the intervals are disjoint the result is empty, and so no activation's.
Range common(Range a, Range b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

bool is_min_or_max(const Node& node) { return node.op == Op::MINIMUM || node.op == Op::MAXIMUM; }

// ONE has one flag for a pair of MINIMUM and MAXIMUM, and another for a pair `with_relu`.
Matcher merge_clamps(bool with_relu) {
  return [with_relu](const Node& node) -> Rewrite {
    const auto outer = is_float32(node.output()) ? clamp_of(&node) : std::nullopt;
    const Node* before = outer ? maker(outer->x) : nullptr;
    const auto inner = clamp_of(before);
    if (!inner) return no_match;
    const bool has_relu = !is_min_or_max(node) || !is_min_or_max(*before);
    if (has_relu != with_relu) return no_match;
    const auto activation = activation_for(common(inner->range, outer->range));
    return activation ? activate(inner->x, *activation) : Value();
  };
}

// max(x, 0) -> relu(x), and min(x, 6) -> relu6(x) for an x that is never negative
Rewrite clamp_to_relu(const Node& node) {
  auto clamp = clamp_of(&node);
  if (!clamp) return no_match;
  if (is_never_negative(clamp->x)) clamp->range.low = std::max(clamp->range.low, 0.0);
  const auto activation = activation_for(clamp->range);
  return activation ? activate(clamp->x, *activation) : Value();
}

Rewrite fuse_activation(const Node& node) {
  const Value x = node.input(0);
  const Node* producer = x.has_one_use() ? maker(x) : nullptr;
  // A quantized RELU also rescales, and so rounds once more than the fused form.
  if (!producer || !applies_activation(producer->op) || !same_encoding(x.type(), node.output().type())) return no_match;
  const auto fused = range_of(producer->activation());
  const auto activation = fused ? activation_for(common(*fused, clamp_of(&node).value().range)) : std::nullopt;
  if (!activation || !(is_float32(x) || x.type().is_quantized())) return no_match;
  return remake(*producer, producer->inputs(), with_activation(*producer, *activation));
}

}  // namespace

Rules clamp_rules() {
  return {
      {.name = "transform_min_max_to_relu6",
       .description = "A MINIMUM and a MAXIMUM become RELU6 or RELU_N1_TO_1",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MINIMUM, Op::MAXIMUM},
       .matcher = merge_clamps(/*with_relu=*/false),
       .overlaps = {"transform_max_to_relu"}},
      {.name = "transform_min_relu_to_relu6",
       .description = "A RELU and a clamp next to it become one",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MINIMUM, Op::RELU, Op::RELU6},
       .matcher = merge_clamps(/*with_relu=*/true),
       .overlaps = {"transform_max_to_relu"}},
      {.name = "transform_max_to_relu",
       .description = "`max(x, 0)` becomes RELU",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::MINIMUM, Op::MAXIMUM},
       .matcher = clamp_to_relu},
      {.name = "fuse_activation_function",
       .description = "A RELU, RELU6 or RELU_N1_TO_1 becomes the fused activation of the operator before it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::RELU, Op::RELU6, Op::RELU_N1_TO_1},
       .matcher = fuse_activation},
  };
}

}  // namespace circlet::passes
