// Operators that only change a shape: they all become RESHAPE, which then merges with its neighbours or cancels.
#include <algorithm>

#include "ops/ops.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

Rewrite to_reshape(const Node& node) {
  return is_reshaping(&node) ? plain_reshape(node.input(0), node.output().shape()) : Value();
}

Rewrite pack_to_reshape(const Node& node) {
  if (node.inputs().size() != 1 || !same_encoding(node.input(0).type(), node.output().type())) return no_match;
  return plain_reshape(node.input(0), node.output().shape());
}

// reshape(reshape(x)) -> reshape(x)
Rewrite merge_reshapes(const Node& outer) {
  const Node* inner = maker(outer.input(0));
  const bool reshapes = inner && (inner->op == Op::RESHAPE || is_reshaping(inner));
  if (!reshapes || inner->input(0).type().is_per_axis() ||
      !same_encoding(inner->input(0).type(), outer.output().type()))
    return no_match;
  const Value x = inner->input(0);
  if (is_reshaping(&outer)) {
    if (const Value plain = plain_reshape(x, outer.output().shape())) return plain;
  }
  return outer.op == Op::RESHAPE && outer.input(1) ? remake(outer, {x, outer.input(1)}) : no_match;
}

Rewrite remove_reshape(const Node& node) {
  return is_reshaping(&node) && same_shape(node.input(0), node.output()) ? node.input(0) : Value();
}

bool is_single_number(Value value) { return value.constant() != nullptr && value.constant()->count() == 1; }

// The constant with a rank that does not raise that of `data`.
Value fitted_to(Value constant, Value data) {
  if (constant.rank() <= data.rank()) return constant;
  const Constant& elements = *constant.constant();
  const Dims dims = elements.count() == 1 ? Dims{} : Dims{elements.count()};
  return data.graph().add_constant(elements.reshaped(dims), constant.type().quantization);
}

// `value` computed in the shape of `like`, if elementwise operators make it from tensors that were reshaped from that.
Value before_reshaping(Value value, Value like, int depth) {
  constexpr int kDeepest = 6;
  const Node* node = maker(value);
  if (is_reshaping(node)) return depth > 0 && same_shape(node->input(0), like) ? node->input(0) : Value();
  if (!node || !is_elementwise(node->op) || !value.has_one_use() || depth == kDeepest || value.type().is_per_axis())
    return {};
  std::vector<Value> inputs;
  for (const Value input : node->inputs()) {
    if (!is_single_number(input) && !same_shape(input, value)) return {};
    inputs.push_back(is_single_number(input) ? fitted_to(input, like) : before_reshaping(input, like, depth + 1));
    if (!inputs.back()) return {};
  }
  const Value result = remake(*node, inputs)[0];
  return same_shape(result, like) ? result : Value();
}

// reshape(f(reshape(x))) -> f(x), where the second reshape undoes the first
Rewrite remove_enclosing_reshapes(const Node& node) {
  return is_reshaping(&node) && node.output().rank() <= 4 ? before_reshaping(node.input(0), node.output(), /*depth=*/0)
                                                          : Value();
}

// f(reshape(x), constants) -> reshape(f(x, constants)), which brings f next to the node that may absorb it
Rewrite forward_reshape(const Node& node) {
  if (!is_elementwise(node.op) || node.output().type().is_per_axis()) return no_match;
  const auto data = std::ranges::find_if(node.inputs(), [](Value input) { return !input.constant(); });
  const Node* reshaping = data != node.inputs().end() && data->has_one_use() ? maker(*data) : nullptr;
  if (!is_reshaping(reshaping) || (reshaping->op == Op::RESHAPE && !reshaping->input(1)) ||
      !same_shape(*data, node.output()))
    return no_match;
  const Value x = reshaping->input(0);
  if (x.rank() > 4 || x.type().is_per_axis() || (node.op == Op::PRELU && data != node.inputs().begin()))
    return no_match;
  // A constant must broadcast alike before the reshape: it is one number, or runs along a last axis that stays.
  const auto follows = [&](Value input) {
    return input == *data || is_single_number(input) ||
           (along_axis(input, *data, -1) && x.rank() > 0 && x.size(-1) == data->size(-1));
  };
  if (!std::ranges::all_of(node.inputs(), follows)) return no_match;
  std::vector<Value> inputs = node.inputs();
  for (Value& input : inputs) input = input == *data ? x : fitted_to(input, x);
  std::vector<Value> operands = reshaping->inputs();
  operands[0] = remake(node, inputs)[0];
  return make(*reshaping, operands);
}

// The same for a mean over an axis that the reshape leaves alone, as it does all those before.
Rewrite forward_reshape_past_mean(const Node& node) {
  const Node* reshaping = only_made_by(node.input(0), Op::RESHAPE);
  if (!is_reshaping(reshaping) || !node.option<bool>("keep_dims")) return no_match;
  const Value x = reshaping->input(0);
  const auto axes = axes_of(node.input(1), node.input(0).rank());
  if (!axes || axes->size() != 1 || x.rank() != node.input(0).rank()) return no_match;
  if (!std::equal(x.shape().begin(), x.shape().begin() + axes->front() + 1, node.input(0).shape().begin()))
    return no_match;
  return plain_reshape(remake(node, {x, node.input(1)})[0], node.output().shape());
}

}  // namespace

Rules reshape_rules() {
  return {
      {.name = "remove_unnecessary_reshape",
       .description = "Removes a RESHAPE to the same shape, and a pair that cancels around elementwise operators",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::RESHAPE},
       .matcher = remove_reshape,
       .overlaps = {"remove_redundant_reshape", "forward_reshape_to_unaryop"}},
      {.name = "remove_unnecessary_reshape",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::RESHAPE},
       .matcher = remove_enclosing_reshapes},
      {.name = "remove_redundant_reshape",
       .description = "Makes two reshapes in a row one",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::RESHAPE, Op::SQUEEZE, Op::EXPAND_DIMS},
       .matcher = merge_reshapes,
       .overlaps = {"remove_unnecessary_reshape"}},
      {.name = "substitute_expand_dims_to_reshape",
       .description = "EXPAND_DIMS becomes RESHAPE",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::EXPAND_DIMS},
       .matcher = to_reshape,
       .overlaps = {"remove_redundant_reshape"}},
      {.name = "substitute_squeeze_to_reshape",
       .description = "SQUEEZE becomes RESHAPE",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SQUEEZE},
       .matcher = to_reshape,
       .overlaps = {"remove_redundant_reshape"}},
      {.name = "substitute_pack_to_reshape",
       .description = "A PACK of one tensor becomes RESHAPE",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::PACK},
       .matcher = pack_to_reshape},
      {.name = "forward_reshape_to_unaryop",
       .description = "Moves a RESHAPE past an elementwise operator or a MEAN",
       .level = 1,
       .stage = Stage::Fuse,
       .matcher = forward_reshape},
      {.name = "forward_reshape_to_unaryop",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MEAN},
       .matcher = forward_reshape_past_mean},
  };
}

}  // namespace circlet::passes
