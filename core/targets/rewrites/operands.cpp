// The same operator, with its operands or options in a plainer form.
#include <algorithm>
#include <limits>

#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

Value activated(Value x, Activation activation) {
  switch (activation) {
    case Activation::RELU:
      return make(RELU, {x}, x.type());
    case Activation::RELU6:
      return make(RELU6, {x}, x.type());
    case Activation::RELU_N1_TO_1:
      return make(RELU_N1_TO_1, {x}, x.type());
    case Activation::TANH:
      require(is_float32(x));
      return tanh(x);
    default:
      return {};
  }
}

Rewrite separate_activation(const Node& node) {
  if (node.activation() == Activation::NONE || kVariable.holds(node) || node.op == UNIDIRECTIONAL_SEQUENCE_LSTM)
    return no_match;
  return activated(make_like(node, with_activation(node, Activation::NONE), node.inputs()), node.activation());
}

bool names_axes(const Node& node, size_t input) {
  return input == 1 &&
         (node.op == TRANSPOSE || node.op == CUMSUM || node.op == REVERSE_V2 || node.options.has("keep_dims"));
}

// Constant, if they are known, int32, and with axes counted from the start.
Rewrite with_plain_indices(const Node& node) {
  if (!node.subgraphs.empty() || node.op == RANGE) return no_match;
  std::vector<Value> inputs = node.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& x = inputs[i];
    if (!x || is_data_input(node.op, i) || (kind_of(x.type()) & (kIndices | kInt16)) == 0 || x.type().is_quantized())
      continue;
    std::optional<Dims> numbers = x.integers();
    for (size_t k = 0; numbers && names_axes(node, i) && k < numbers->size(); ++k)
      (*numbers)[k] = normalized_axis((*numbers)[k], node.input(0).rank());
    if (numbers && (numbers != x.integers() || !x.constant())) x = integers(node.graph(), *numbers, fixed_dims(x));
    x = evaluated(cast(x, DType::INT32));
  }
  Operation operation = node;
  if (node.op == GATHER) operation.options.set({"axis", normalized_axis(node.option("axis"), node.input(0).rank())});
  return inputs == node.inputs() && operation == node ? no_match : remake(node, inputs, operation);
}

Value times_one(Value x) {
  require((kind_of(x.type()) & (kFloat | kInt32)) != 0);
  return x * 1;
}

// A GPU takes NaN to be neither equal nor unequal to anything.
Value nan_test_by_equality(const Node& node) {
  return kSameOperands.holds(node) ? logical_not(equal(node.input(0), node.input(1))) : Value();
}

Rewrite with_distinct_operands(const Node& node) {
  return node.inputs().size() == 2 && node.input(0) == node.input(1) ? with_input(node, 1, times_one(node.input(1)))
                                                                     : no_match;
}

// So that a runtime does not merge the two.
Rewrite apart_from_padding(const Node& node) {
  const auto is_padded = [](Value x) {
    return x.producer_if(PAD) || x.producer_if(PADV2) || x.producer_if(CONCATENATION);
  };
  std::vector<Value> inputs = node.inputs();
  for (Value& x : inputs) x = x && is_padded(x) ? times_one(x) : x;
  return inputs == node.inputs() ? no_match : remake(node, inputs);
}

Rewrite with_finite_padding(const Node& node) {
  const auto is_max_pool = [](const Use& use) { return use.node->op == MAX_POOL_2D; };
  const Value y = node.output();
  if (node.input(2).scalar() != -std::numeric_limits<double>::infinity() || y.is_output() ||
      !std::ranges::all_of(y.uses(), is_max_pool))
    return no_match;
  return with_input(node, 2, scalar_like(y, std::numeric_limits<float>::lowest()));
}

// An elementwise node on operands that `change` has changed.
Rewrite on_changed_operands(const Node& node, const std::function<Value(Value)>& change) {
  if (!is_elementwise(node.op) || node.inputs().size() < 2) return no_match;
  std::vector<Value> inputs = node.inputs();
  for (Value& x : inputs) x = change(x);
  return inputs == node.inputs() ? Value() : reshape(remake(node, inputs).at(0), node.output().shape());
}

Rewrite with_equal_ranks(const Node& node) {
  return on_changed_operands(node, [&](Value x) { return with_rank(x, node.output().rank()); });
}

Rewrite with_four_axes(const Node& node) {
  return on_changed_operands(node, [&](Value x) { return x.rank() == 0 && x.constant() ? x : with_rank(x, 4); });
}

Rewrite with_whole_operands(const Node& node) {
  return on_changed_operands(node, [&](Value x) { return broadcast_to(x, node.output().shape()); });
}

Rewrite with_whole_operands_at_rank_4(const Node& node) {
  return kind_of(node) == kFloat && node.output().rank() == 4 ? with_whole_operands(node) : no_match;
}

Rewrite with_operands_swapped(const Node& node) { return remake(node, {node.input(1), node.input(0)}); }

Rewrite with_all_lstm_inputs(const Node& node) {
  constexpr size_t kInputs = 24;
  return node.inputs().size() < kInputs ? with_input(node, kInputs - 1, {}) : no_match;
}

}  // namespace

TargetRewrites operand_rewrites() {
  return {
      {.name = "separate_activation",
       .description = "A fused activation becomes an operator of its own",
       .build = separate_activation},
      {.name = "plain_indices",
       .description = "Indices, sizes and axes become int32, constant if they are known, and counted from the start",
       .build = with_plain_indices},
      {.name = "negated_equality",
       .description = "A test for NaN becomes EQUAL and LOGICAL_NOT",
       .roots = {NOT_EQUAL},
       .build = on<kFloat, nan_test_by_equality>},
      {.name = "distinct_operands",
       .description = "Multiplies one of two identical operands by 1",
       .build = with_distinct_operands},
      {.name = "apart_from_padding",
       .description = "Puts a multiplication by 1 between padding and the operator that reads it",
       .roots = {AVERAGE_POOL_2D, MAX_POOL_2D, CONV_2D, DEPTHWISE_CONV_2D, ADD},
       .build = apart_from_padding},
      {.name = "finite_padding",
       .description = "Pads for a MAX_POOL_2D with the lowest finite number",
       .roots = {PADV2},
       .build = with_finite_padding},
      {.name = "swap_operands",
       .description = "Swaps the operands of a logical operator",
       .roots = {LOGICAL_AND, LOGICAL_OR},
       .build = with_operands_swapped},
      {.name = "equal_ranks",
       .description = "Gives an elementwise operator's operands the same rank, or rank 4",
       .build = with_equal_ranks},
      {.name = "equal_ranks", .build = with_four_axes},
      {.name = "whole_operands",
       .description = "Broadcasts an elementwise operator's operands beforehand",
       .roots = {SELECT_V2, ATAN2, LOGICAL_AND, LOGICAL_OR},
       .build = with_whole_operands},
      {.name = "whole_operands", .build = with_whole_operands_at_rank_4, .occasion = Occasion::IfNeeded},
      {.name = "all_lstm_inputs",
       .description = "Lists all 24 inputs of an LSTM",
       .roots = {UNIDIRECTIONAL_SEQUENCE_LSTM},
       .build = with_all_lstm_inputs},
  };
}

}  // namespace circlet::targets
