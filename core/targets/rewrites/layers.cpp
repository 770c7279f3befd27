// Biases, and the forms of a matrix product.
#include <algorithm>

#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

Rewrite with_zero_bias(const Node& node) {
  return bias_of(node) ? no_match : with_input(node, layer_inputs(node.op).value().bias, zero_bias(node));
}

Value with_bias_added(const Node& node) {
  if (!bias_of(node) || is_stored(bias_of(node))) return {};
  std::vector<Value> inputs = node.inputs();
  inputs[layer_inputs(node.op).value().bias] = node.op == FULLY_CONNECTED ? Value() : zero_bias(node);
  const Value products = make_like(node, with_activation(node, Activation::NONE), inputs);
  return make(with_activation(ADD, node.activation()), {products, bias_of(node)});
}

// `flattens` says whether the input is made a matrix too, or only the result.
template <bool flattens>
Rewrite as_matrix_product(const Node& node) {
  Value x = node.input(0);
  const Value y = node.output();
  const Size& width = node.input(1).size(-1);
  const Shape matrix{product(sizes_between(y.shape(), 0, y.rank() - 1)), width};
  if (flattens ? x.shape() == matrix : y.rank() == 2) return no_match;
  require(can_reshape_to(node.graph(), y.shape()));
  if (flattens) x = reshape(x, matrix);
  return reshape(make_like(node, with_option(node, {"keep_num_dims", false}), {x, node.input(1), node.input(2)}),
                 y.shape());
}

Value by_batch_matmul(const Node& node) {
  if (is_stored(node.input(1)) || kFlattens.holds(node)) return {};
  const Value products = reshape(batch_matmul(node.input(0), node.input(1), false, true), node.output().shape());
  return passes::activate(bias_of(node) ? products + bias_of(node) : products, node.activation());
}

// The first channel and the count of each part.
std::vector<std::pair<int64_t, int64_t>> narrow_parts(const Size& channels) {
  std::vector<std::pair<int64_t, int64_t>> parts;
  for (int64_t first = 0; first < channels.value(); first += kWidestLayer)
    parts.emplace_back(first, std::min(kWidestLayer, channels.value() - first));
  return parts;
}

Rewrite by_parts_of_the_outputs(const Node& node) {
  const auto parts = narrow_parts(node.output().size(-1));
  if (parts.size() < 2 || (node.op == CONV_2D && kGrouped.holds(node))) return no_match;
  std::vector<Value> results;
  for (const auto& [first, count] : parts) {
    const auto part = [&](Value whole) { return whole ? slice_axis(evaluated(whole), 0, first, count) : whole; };
    results.push_back(make_like(node, node, {node.input(0), part(node.input(1)), part(node.input(2))}));
  }
  return concat(results, -1);
}

Value by_parts_of_the_inputs(const Node& node) {
  const auto parts = narrow_parts(node.input(0).size(-1));
  if (parts.size() < 2 || node.input(0).size(-1) != node.input(1).size(-1)) return {};
  Value sum;
  for (const auto& [first, count] : parts) {
    const auto part = [&](Value whole) { return slice_axis(evaluated(whole), -1, first, count); };
    const Value term = make_like(node, with_activation(node, Activation::NONE),
                                 {part(node.input(0)), part(node.input(1)), sum ? zero_bias(node) : bias_of(node)});
    sum = sum ? sum + term : term;
  }
  return passes::activate(sum, node.activation());
}

Value by_fully_connected(const Node& node) {
  const Value matrix = evaluated(node.input(1));
  if (!matrix.constant() || matrix.rank() != 2 || node.option<bool>("adjoint_lhs")) return {};
  return fully_connected(node.input(0), node.option<bool>("adjoint_rhs") ? matrix : transpose(matrix, {1, 0}));
}

Rewrite transposed_beforehand(const Node& node) {
  if (!node.option<bool>("adjoint_lhs") && !node.option<bool>("adjoint_rhs")) return no_match;
  const auto operand = [&](size_t index, std::string_view adjoint) {
    const Value x = node.input(index);
    return node.option<bool>(adjoint) ? evaluated(move_axis(x, -1, -2)) : x;
  };
  return make_like(node, with_option(with_option(node, {"adjoint_lhs", false}), {"adjoint_rhs", false}),
                   {operand(0, "adjoint_lhs"), operand(1, "adjoint_rhs")});
}

// A B is the transpose of B' A'.
Rewrite with_constant_on_the_right(const Node& node) {
  if (!is_stored(node.input(0))) return no_match;
  const Operation swapped(BATCH_MATMUL, {{"adjoint_lhs", !node.option<bool>("adjoint_rhs")},
                                         {"adjoint_rhs", !node.option<bool>("adjoint_lhs")}});
  return move_axis(make_like(node, swapped, {node.input(1), node.input(0)}), -1, -2);
}

// Where the right operand is shared along the last batch axes, as key heads are, those join the rows of the left one.
// What is left of the batches is broadcast in full, and becomes one axis.
Rewrite with_one_batch_axis(const Node& node) {
  const Shape& shape = node.output().shape();
  const int64_t rank = std::ssize(shape);
  const Value left = with_rank(node.input(0), rank);
  const Value right = with_rank(node.input(1), rank);
  int64_t batch_axes = rank - 2;
  while (batch_axes > 0 && right.size(batch_axes - 1) == 1 && !node.option<bool>("adjoint_lhs")) --batch_axes;
  const Shape batches = sizes_between(shape, 0, batch_axes);
  const auto stacked = [&](Value x) {
    const Shape matrix{product(sizes_between(x.shape(), batch_axes, rank - 1)), x.size(-1)};
    if (x.constant() && x == right && product(x.shape()) == product(matrix)) return reshape(x, matrix);
    const Value whole = broadcast_to(x, joined(batches, sizes_between(x.shape(), batch_axes, rank)));
    return evaluated(reshape(whole, joined({1, product(batches)}, matrix)));
  };
  return reshape(remake(node, {stacked(left), stacked(right)}).at(0), shape);
}

Value product_by_sums(const Node& node) {
  const auto oriented = [](Value x, bool swaps) { return swaps ? move_axis(x, -1, -2) : x; };
  const Value left = oriented(node.input(0), node.option<bool>("adjoint_lhs"));
  const Value right = oriented(node.input(1), !node.option<bool>("adjoint_rhs"));
  return reduce(SUM, unsqueeze(left, {-2}) * unsqueeze(right, {-3}), {-1}, false);
}

}  // namespace

TargetRewrites layer_rewrites() {
  return {
      {.name = "zero_bias",
       .description = "Gives a layer without a bias one of zeros",
       .roots = {FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D},
       .build = with_zero_bias},
      {.name = "separate_bias",
       .description = "A computed bias is added after the layer",
       .roots = {FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV},
       .build = on<kFloat, with_bias_added>},
      {.name = "as_matrix_product",
       .description = "FULLY_CONNECTED works on a matrix, between reshapes",
       .roots = {FULLY_CONNECTED},
       .build = as_matrix_product<false>},
      {.name = "as_matrix_product", .roots = {FULLY_CONNECTED}, .build = as_matrix_product<true>},
      {.name = "as_batch_matmul",
       .description = "FULLY_CONNECTED with computed weights becomes BATCH_MATMUL",
       .roots = {FULLY_CONNECTED},
       .build = on<kFloat, by_batch_matmul>},
      {.name = "constant_on_the_right",
       .description = "Transposes a BATCH_MATMUL whose left operand is constant",
       .roots = {BATCH_MATMUL},
       .build = with_constant_on_the_right},
      {.name = "narrow_layers",
       .description = "A layer with more than 32,768 channels becomes several",
       .roots = {FULLY_CONNECTED, CONV_2D},
       .build = by_parts_of_the_outputs},
      {.name = "narrow_layers", .roots = {FULLY_CONNECTED, CONV_2D}, .build = on<kFloat, by_parts_of_the_inputs>},
      {.name = "as_fully_connected",
       .description = "BATCH_MATMUL with a constant matrix becomes FULLY_CONNECTED",
       .roots = {BATCH_MATMUL},
       .build = on<kFloat, by_fully_connected>},
      {.name = "transpose_beforehand",
       .description = "The adjoints of BATCH_MATMUL become TRANSPOSE",
       .roots = {BATCH_MATMUL},
       .build = transposed_beforehand},
      {.name = "one_batch_axis",
       .description = "Gives BATCH_MATMUL one batch axis, without copying repeated key heads",
       .roots = {BATCH_MATMUL},
       .build = with_one_batch_axis},
      {.name = "product_by_sums",
       .description = "A BATCH_MATMUL of integers becomes MUL and SUM",
       .roots = {BATCH_MATMUL},
       .build = on<kIndices, product_by_sums>},
  };
}

}  // namespace circlet::targets
