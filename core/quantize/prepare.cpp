#include "quantize/prepare.h"

#include "ops/encoding.h"
#include "passes/match.h"
#include "passes/rewriter.h"
#include "quantize/nodes.h"

namespace circlet::quantize {
namespace {

using passes::no_match;
using passes::Rewrite;

Rewrite with_float_weights(const Node& node) {
  const LayerInputs layer = layer_inputs(node.op).value();
  const Value weights = node.input(layer.weights);
  if (!is_real(node.input(layer.data)) || is_real(weights) || !weights.constant()) return no_match;
  std::vector<Value> inputs = node.inputs();
  inputs[layer.weights] = node.graph().add_constant(dequantized(*weights.constant(), weights.type()));
  constexpr std::string_view kOption = "asymmetric_quantize_inputs";
  return remake(node, inputs,
                node.options.has(kOption) ? passes::with_option(node, {kOption, false}) : Operation(node));
}

// Integer kernels need constant weights, unless they are BATCH_MATMUL's.
Rewrite product_of_two_activations(const Node& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const bool keeps_rows = x.rank() >= 2 && x.rank() == node.output().rank() && x.size(-1) == weights.size(-1);
  if (!is_real(x) || !is_real(weights) || weights.tensor().data || !keeps_rows) return no_match;
  const Value product = batch_matmul(x, weights, /*transpose_a=*/false, /*transpose_b=*/true);
  return passes::activate(node.input(2) ? product + node.input(2) : product, node.activation());
}

Rewrite product_with_reciprocal(const Node& node) {
  const std::optional<std::vector<float>> divisors = passes::small_floats(node.input(1));
  if (!divisors || !std::ranges::all_of(*divisors, [](float x) { return std::isnormal(1 / x); })) return no_match;
  return passes::activate(node.input(0) * (1 / node.input(1)), node.activation());
}

Rewrite product_with_itself(const Node& node) {
  const Value x = node.input(0);
  return is_real(x) && (node.op == Op::SQUARE || node.input(1).scalar() == 2) && passes::same_shape(x, node.output())
             ? x * x
             : no_match;
}

Rewrite product_with_minus_1(const Node& node) { return is_real(node.input(0)) ? node.input(0) * -1 : no_match; }

// A mean has a far smaller range than its operand, and MEAN, unlike a pool, may have a scale of its own.
Rewrite mean_of_whole_image(const Node& node) {
  const Value x = node.input(0);
  const bool covers_image = x.size(1) == node.option("filter_height") && x.size(2) == node.option("filter_width");
  if (!is_real(x) || !covers_image || node.option<Padding>("padding") != Padding::VALID) return no_match;
  return passes::activate(reduce(Op::MEAN, x, {1, 2}, /*keep_dims=*/true), node.activation());
}

}  // namespace

void prepare_for_integers(Model& model) {
  using enum Op;
  for (Graph* graph : model.live_graphs()) {
    graph->erase_dead_nodes();
    passes::RuleIndex rules({
        {.name = "with_float_weights",
         .roots = {CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV, FULLY_CONNECTED, BATCH_MATMUL},
         .matcher = with_float_weights},
        {.name = "product_of_two_activations", .roots = {FULLY_CONNECTED}, .matcher = product_of_two_activations},
        {.name = "product_with_reciprocal", .roots = {DIV}, .matcher = product_with_reciprocal},
        {.name = "product_with_itself", .roots = {SQUARE, POW}, .matcher = product_with_itself},
        {.name = "product_with_minus_1", .roots = {NEG}, .matcher = product_with_minus_1},
        {.name = "mean_of_whole_image", .roots = {AVERAGE_POOL_2D}, .matcher = mean_of_whole_image},
    });
    Counts firings;
    passes::Rewriter(*graph, firings, {}).run(rules);
  }
}

void hold_weights(Model& model) {
  uint64_t budget = 1 << 30;
  for (Graph* graph : model.live_graphs()) {
    for (Tensor& tensor : graph->all_tensors()) {
      const Value x(&tensor);
      if (!is_real(x) || !x.constant() || x.uses().empty() || tensor.data->byte_size() > budget) continue;
      budget -= tensor.data->byte_size();
      tensor.data = tensor.data->load();
    }
  }
}

}  // namespace circlet::quantize
