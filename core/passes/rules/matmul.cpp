// FULLY_CONNECTED and BATCH_MATMUL.
#include <algorithm>

#include "passes/match.h"

namespace circlet::passes {
namespace {

bool has_plain_weights(const Node& layer) {
  return layer.option<WeightsFormat>("weights_format") == WeightsFormat::DEFAULT;
}

// Weights that are only unpacked or rearranged at run time.
bool comes_from_constant(Value weights) {
  for (int step = 0; step < 4; ++step) {
    const Node* node = maker(weights);
    if (!node ||
        (node->op != Op::DEQUANTIZE && node->op != Op::DENSIFY && node->op != Op::TRANSPOSE && node->op != Op::RESHAPE))
      break;
    weights = node->input(0);
  }
  return weights.tensor().data.has_value();
}

// A computed bias would need an ADD of its own, so such a layer is left as one operator.
Rewrite fully_connected_to_matmul(const Node& node) {
  Value x = node.input(0);
  const Value weights = node.input(1);
  const Value bias = node.input(2);
  if (comes_from_constant(weights) || !is_float32(x) || !is_float32(weights) || !has_plain_weights(node) ||
      (bias && !bias.constant()))
    return no_match;
  if (!node.option<bool>("keep_num_dims")) x = plain_reshape(x, {node.output().size(0), weights.size(1)});
  if (!x || x.rank() < 2 || x.rank() > 4) return no_match;
  const Value left = before_swap(x);
  const Value right = before_swap(weights);
  // The weights are [outputs, inputs], so they need the flag unless they were transposed to that.
  const Value product = batch_matmul(left ? left : x, right ? right : weights,
                                     /*transpose_a=*/static_cast<bool>(left), /*transpose_b=*/!right);
  const auto shifts = small_floats(bias);
  if (!bias || (shifts && std::ranges::count(*shifts, 0.0F) == std::ssize(*shifts)))
    return activate(product, node.activation());
  const Value row = node.graph().add_constant(bias.constant()->reshaped({bias.constant()->count()}));
  return make(with_activation(Op::ADD, node.activation()), {product, row});
}

// matmul(a, transpose(b)) -> matmul(a, b) with the adjoint flag.
Rewrite absorb_transpose(const Node& node) {
  const Value right = is_float32(node.input(1)) ? before_swap(node.input(1)) : Value();
  if (!right) return no_match;
  return remake(node, {node.input(0), right}, with_option(node, {"adjoint_rhs", !node.option<bool>("adjoint_rhs")}));
}

// FC(x, v, a) + FC(x, w, b) -> FC(x, v + w, a + b)
Rewrite merge_parallel_layers(const Node& node) {
  const Node* a = only_made_by(node.input(0), Op::FULLY_CONNECTED);
  const Node* b = only_made_by(node.input(1), Op::FULLY_CONNECTED);
  if (!a || !b || a->input(0) != b->input(0) || a->options != b->options || !has_plain_weights(*a)) return no_match;
  std::vector<Value> inputs{a->input(0)};
  for (const size_t i : {1, 2}) {
    const Value left = a->input(i);
    const Value right = b->input(i);
    if ((left && !float_constant(left)) || (right && !float_constant(right))) return no_match;
    if (left && right && (!same_shape(left, right) || !(can_replace(left) || can_replace(right)))) return no_match;
    if (left && right)
      inputs.push_back(folded(left + right));
    else
      inputs.push_back(left ? left : right);
  }
  return make(with_activation(*a, node.activation()), inputs);
}

// The shape stays [rows, columns], while the bytes become [rows / 16, columns, 16].
Rewrite shuffle_weights(const Node& node) {
  constexpr int64_t kBlock = 16;
  const Constant* weights = float_constant(node.input(1));
  if (!weights || !has_plain_weights(node) || weights->dims().size() != 2 || weights->dims()[0] % kBlock != 0)
    return no_match;
  const Dims& dims = weights->dims();
  const Constant shuffled = weights->reshaped({dims[0] / kBlock, kBlock, dims[1]}).transposed({0, 2, 1}).reshaped(dims);
  return remake(node, {node.input(0), node.graph().add_constant(shuffled), node.input(2)},
                with_option(node, {"weights_format", WeightsFormat::SHUFFLED16x1FLOAT32}));
}

}  // namespace

Rules matmul_rules() {
  return {
      {.name = "replace_non_const_fc_with_batch_matmul",
       .description = "A FULLY_CONNECTED with computed weights becomes BATCH_MATMUL",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = fully_connected_to_matmul},
      {.name = "fuse_transpose_with_batch_matmul",
       .description = "A BATCH_MATMUL absorbs a TRANSPOSE of its right operand",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::BATCH_MATMUL},
       .matcher = absorb_transpose},
      {.name = "fuse_horizontal_fc_layers",
       .description = "The sum of two FULLY_CONNECTED layers on one input becomes one layer",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD},
       .matcher = merge_parallel_layers},
      {.name = "shuffle_weight_to_16x1float32",
       .description = "Stores FULLY_CONNECTED weights in blocks of 16 rows, which only onert reads",
       .stage = Stage::Lower,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = shuffle_weights},
  };
}

}  // namespace circlet::passes
