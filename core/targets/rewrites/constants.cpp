// Nodes whose results are known beforehand.
#include <algorithm>

#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

// Some runtimes' DEQUANTIZE uses the first scale for every channel. This form keeps the weights in 8 bits.
Rewrite scaled_afterwards(const Node& node) {
  const Value weights = node.input(0);
  if (!weights.constant() || !weights.type().is_per_axis()) return no_match;
  Graph& graph = node.graph();
  const Quantization& channels = *weights.type().quantization;
  const auto per_channel = [&](const Array& values) {
    return along(graph.add_constant(values.cast(DType::FLOAT32)), channels.axis, weights.rank());
  };
  Value levels = make(DEQUANTIZE, {graph.add_constant(*weights.constant(), quantization_of({1}, {0}))});
  if (std::ranges::any_of(channels.zero_points, std::identity()))
    levels = levels - per_channel(Array::of(channels.zero_points));
  return levels * per_channel(Array::of(channels.scales));
}

Rewrite from_signed_weights(const Node& node) {
  const Value weights = node.input(0);
  return weights.constant() && kind_of(node) == kQUint8 && !node.output().is_output()
             ? with_input(node, 0, in_other_sign(weights))
             : no_match;
}

Value as_constant(Value y) {
  if (!y.type().is_fixed()) return {};
  Graph& graph = y.graph();
  if (is_empty(y)) return graph.add_constant(Array(y.dtype(), fixed_dims(y)), y.type().quantization);
  if (const std::optional<Dims> numbers = y.integers(); numbers && !is_float(y.dtype()))
    return graph.add_constant(Array::of(*numbers, fixed_dims(y)).cast(y.dtype()));
  const Value constant = evaluated(y);
  return constant == y ? Value() : constant;
}

Rewrite computed_beforehand(const Node& node) {
  if (!node.subgraphs.empty() || node.has_effects()) return no_match;
  std::vector<Value> results;
  for (const Value y : node.outputs()) {
    results.push_back(as_constant(y));
    if (!results.back()) return no_match;
  }
  return results;
}

// Such as weights that a RESHAPE or a DEQUANTIZE gives, or sparse ones.
Rewrite with_stored_operands(const Node& node) {
  std::vector<Value> inputs = node.inputs();
  for (Value& x : inputs) x = x ? evaluated(x.tensor().sparsity ? add_node(node.graph(), DENSIFY, {x}).at(0) : x) : x;
  return inputs == node.inputs() ? no_match : remake(node, inputs);
}

}  // namespace

TargetRewrites constant_rewrites() {
  return {
      {.name = "scale_after_dequantize",
       .description = "Weights with a scale for each channel are dequantized with one scale, and then multiplied",
       .roots = {DEQUANTIZE},
       .build = scaled_afterwards,
       .occasion = Occasion::ForDefaultTarget},
      {.name = "signed_weights",
       .description = "uint8 weights that are dequantized become int8",
       .roots = {DEQUANTIZE},
       .build = from_signed_weights},
      {.name = "precompute",
       .description = "Stores what follows from constants, whatever its size",
       .build = computed_beforehand},
      {.name = "precompute_operands",
       .description = "Stores a layer's weights if they follow from constants",
       .roots = {FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV, PRELU},
       .build = with_stored_operands,
       .occasion = Occasion::ForNamedTarget},
  };
}

}  // namespace circlet::targets
