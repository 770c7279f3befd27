// What a rewrite leaves at its edges often cancels against what its neighbour's leaves.
#include <algorithm>

#include "targets/bounds.h"
#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;
using passes::same_shape;

// Whether it only turns int8 into uint8, or back.
bool only_shifts(const Node* node) {
  if (!node || (kind_of(*node) & kQuantized8) == 0 || (kind_of(node->output().type()) & kQuantized8) == 0) return false;
  const auto centered = [](const Type& type) {
    return std::pair(type.quantization->scales,
                     type.quantization->zero_points.at(0) - (type.dtype == DType::UINT8 ? 128 : 0));
  };
  return centered(node->input(0).type()) == centered(node->output().type());
}

Rewrite past_a_shift(const Node& node) {
  const Node* shift = node.input(0).producer_if(QUANTIZE);
  if (!only_shifts(shift)) return no_match;
  if (same_encoding(shift->input(0).type(), node.output().type())) return shift->input(0);
  return node.op == DEQUANTIZE ? with_input(node, 0, shift->input(0)) : no_match;
}

// A QUANTIZE back to the encoding that a DEQUANTIZE has just left.
Rewrite past_dequantize(const Node& node) {
  const Node* inner = node.input(0).producer_if(DEQUANTIZE);
  return inner && same_encoding(inner->input(0).type(), node.output().type()) ? inner->input(0) : Value();
}

Rewrite past_an_exact_cast(const Node& node) {
  const Node* inner = node.input(0).producer_if(CAST);
  if (!inner || !is_whole_within(inner->input(0), exact_range(inner->output().dtype()))) return no_match;
  // An integer wraps around into a narrower type, but a float does not.
  const DType dtype = node.output().dtype();
  if (is_float(inner->input(0).dtype()) && is_integer(dtype) && !is_whole_within(inner->input(0), exact_range(dtype)))
    return no_match;
  return cast(inner->input(0), dtype);
}

// layer(x, weights * scales) + bias -> layer(x, weights) * scales + bias, so that the weights are stored ones again.
Rewrite scales_after_layer(const Node& node) {
  const LayerInputs places = layer_inputs(node.op).value();
  const Node* product = passes::made_by(node.input(places.weights), MUL);
  if (!product || !product->input(0).producer_if(DEQUANTIZE) || !is_stored(product->input(0))) return no_match;
  const std::optional<Constant> scales = passes::along_axis(product->input(1), product->input(0), places.output_axis);
  if (!scales) return no_match;
  std::vector<Value> inputs = node.inputs();
  inputs[places.weights] = product->input(0);
  if (bias_of(node)) inputs[places.bias] = zero_bias(node);
  const Value scaled =
      make_like(node, with_activation(node, Activation::NONE), inputs) * node.graph().add_constant(*scales);
  return passes::activate(bias_of(node) ? scaled + bias_of(node) : scaled, node.activation());
}

// A convolution reorders its channels for nothing, if nothing else reads them. `reorder` works on the first axis.
Value with_reordered_filters(Value x, const std::function<Value(Value)>& reorder) {
  const Node* convolution = passes::maker(x);
  if (!convolution || convolution->op != CONV_2D || !x.has_one_use() || kind_of(*convolution) != kFloat) return {};
  if (kGrouped.holds(*convolution) || !convolution->input(1).constant() || !bias_of(*convolution)) return {};
  return remake(*convolution, {convolution->input(0), evaluated(reorder(convolution->input(1))),
                               evaluated(reorder(bias_of(*convolution)))})
      .at(0);
}

Rewrite gather_into_filters(const Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const bool reorders_channels =
      same_shape(x, node.output()) && x.rank() == 4 && normalized_axis(node.option("axis"), 4) == 3;
  if (!reorders_channels || !indices.constant()) return no_match;
  return with_reordered_filters(x, [&](Value filters) { return gather(filters, indices, 0); });
}

// `x` with its channels, taken as [rows, columns], transposed.
Value with_channels_transposed(Value x, int64_t rows, int64_t columns) {
  const auto transposed = [&](Value y, int64_t axis) {
    const Value view = around(y, axis);
    return reshape(transpose(reshape(view, {view.size(1), rows, columns, view.size(3)}), {0, 2, 1, 3}), y.shape());
  };
  const Value direct = with_reordered_filters(x, [&](Value filters) { return transposed(filters, 0); });
  return direct ? direct : transposed(x, 3);
}

// [N, H, W, C, b, b] or [N, H, W, b, b, C] to [N, H, b, W, b, C]. With a batch of 1, the first axis may be missing.
Rewrite pixel_shuffle(const Node& node) {
  std::optional<Permutation> order = passes::permutation_of(&node);
  if (!order || order->size() < 5 || order->size() > 6 || !is_float32(node.input(0)) ||
      !node.input(0).type().is_fixed())
    return no_match;
  const Dims dims = to_dims(joined(Shape(6 - order->size(), 1), node.input(0).shape()));
  if (order->size() == 5) {
    for (int64_t& axis : *order) ++axis;
    order->insert(order->begin(), 0);
  }
  const bool has_channels_first = order == Permutation{0, 1, 4, 2, 5, 3};
  const int64_t block = dims[4];
  if ((!has_channels_first && order != Permutation{0, 1, 3, 2, 4, 5}) || dims[has_channels_first ? 5 : 3] != block ||
      block < 2)
    return no_match;
  const Shape image{dims[0], dims[1], dims[2], dims[3] * dims[4] * dims[5]};
  const Node* reshaping = passes::only_made_by(node.input(0), RESHAPE);
  Value x = reshape(reshaping ? reshaping->input(0) : node.input(0), image);
  if (has_channels_first && dims[3] > 1) x = with_channels_transposed(x, dims[3], block * block);
  return reshape(make({DEPTH_TO_SPACE, {{"block_size", block}}}, {x}), node.output().shape());
}

}  // namespace

passes::Rules clean_up_rules(size_t first_new) {
  const passes::Rules reshapes = passes::reshape_rules();
  passes::Rules rules{
      {.name = "remove_unnecessary_reshape",
       .roots = {RESHAPE},
       .matcher = matcher_of(reshapes, "remove_unnecessary_reshape")},
      {.name = "remove_redundant_reshape",
       .roots = {RESHAPE, SQUEEZE, EXPAND_DIMS},
       .matcher = matcher_of(reshapes, "remove_redundant_reshape")},
      {.name = "past_a_shift", .roots = {QUANTIZE, DEQUANTIZE}, .matcher = past_a_shift},
      {.name = "past_dequantize", .roots = {QUANTIZE}, .matcher = past_dequantize},
      {.name = "past_an_exact_cast", .roots = {CAST}, .matcher = past_an_exact_cast},
      {.name = "scales_after_layer",
       .roots = {FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV},
       .matcher = scales_after_layer},
      {.name = "gather_into_filters", .roots = {GATHER}, .matcher = gather_into_filters},
      {.name = "pixel_shuffle", .roots = {TRANSPOSE}, .matcher = pixel_shuffle},
  };
  const auto is_new = [first_new](const Node* node) { return node && node->id() >= first_new; };
  for (passes::Rule& rule : rules) {
    rule.matcher = [is_new, matcher = rule.matcher](const Node& node) {
      const bool reads_new = std::ranges::any_of(node.inputs(), [&](Value x) { return x && is_new(x.producer()); });
      return is_new(&node) || reads_new ? matcher(node) : no_match;
    };
  }
  return rules;
}

}  // namespace circlet::targets
