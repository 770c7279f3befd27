// Valid nodes that onert 0.1.0 gets wrong or refuses, in forms that it gets right.
#include <algorithm>

#include "targets/rewrites.h"

namespace circlet::targets {
namespace {

std::vector<Value> remade_with(const Node& node, const Option& option) {
  Operation operation = node;
  operation.options.set(option);
  return remake(node, node.inputs(), operation);
}

// It ignores keep_num_dims, and goes on with a matrix, which may well broadcast to a wrong result.
Value flat_product(const Node& node) {
  return reshape(remade_with(node, {"keep_num_dims", false})[0], node.output().shape());
}

// A RESHAPE after that may as well read the matrix.
Value reshaped_matrix(const Node& node) {
  const Node* inner = node.input(0).producer_if(Op::RESHAPE);
  if (!inner || !inner->input(0).producer_if(Op::FULLY_CONNECTED) ||
      inner->origin.main != inner->input(0).producer()->origin.main)
    return {};
  return remake(node, {inner->input(0), node.input(1)})[0];
}

// When axes of a rank 4 tensor are dropped, it insists that the batch and the channels of NHWC remain.
bool drops_other_axes(const Node& node) {
  if (node.option<bool>("keep_dims") || node.input(0).rank() != 4 || node.output().rank() < 2) return false;
  const Shape& x = node.input(0).shape();
  return node.output().size(0) != x[0] || node.output().size(-1) != x[3];
}

// Its SPLIT_V gives wrong values.
std::vector<Value> as_slices(const Node& node) {
  const int64_t axis = as_size(node.input(2)).value();
  std::vector<Value> parts;
  Size begin = 0;
  for (const Value part : node.outputs()) {
    parts.push_back(slice_axis(node.input(0), axis, begin, part.size(axis)));
    begin = begin + part.size(axis);
  }
  return parts;
}

// Its DEQUANTIZE uses the first scale for every channel.
Value scaled_afterwards(Value weights) {
  Graph& graph = weights.graph();
  const Quantization& channels = *weights.type().quantization;
  const auto per_channel = [&](const Array& values) {
    return along(graph.add_constant(values.cast(DType::FLOAT32)), channels.axis, weights.rank());
  };
  Value levels = make(Op::DEQUANTIZE, {graph.add_constant(*weights.constant(), quantization_of({1}, {0}))});
  if (std::ranges::any_of(channels.zero_points, std::identity()))
    levels = levels - per_channel(Array::of(channels.zero_points));
  return levels * per_channel(Array::of(channels.scales));
}

// Its SELECT_V2 takes only floats. Every Gather whose indices may be negative has one of integers.
Value selected_by_arithmetic(const Node& node) {
  const Value taken = cast(node.input(0), node.output().dtype());
  const Value kept = node.input(2) * (1 - taken);
  return kept + node.input(1) * taken;
}

}  // namespace

std::vector<Value> in_form_for_onert(const Node& node) {
  const Value x = node.input(0);
  const Value y = node.output();
  if (!x || !x.has_rank() || !y.has_rank()) return {};
  if (node.op == Op::DEQUANTIZE && x.constant() && x.type().is_per_axis()) return {scaled_afterwards(x)};
  if (const Value direct = node.op == Op::RESHAPE ? reshaped_matrix(node) : Value()) return {direct};
  const bool is_index = y.dtype() == DType::INT32 || y.dtype() == DType::INT64;
  if (node.op == Op::SELECT_V2 && is_index && is_known(y.shape())) return {selected_by_arithmetic(node)};
  if (node.op == Op::GATHER && x.dtype() == DType::BOOL) {
    return {cast(make(node, {cast(x, DType::INT32), node.input(1)}), DType::BOOL)};
  }
  const auto is_computable = [&](Value part) { return follows_from_inputs(node.graph(), part.shape()); };
  if (node.op == Op::SPLIT_V && std::ranges::all_of(node.outputs(), is_computable)) return as_slices(node);
  if (node.op == Op::FULLY_CONNECTED && y.rank() != 2 && can_reshape_to(node.graph(), y.shape()))
    return {flat_product(node)};
  if (node.options.has("keep_dims") && drops_other_axes(node) && can_reshape_to(node.graph(), y.shape())) {
    return {reshape(remade_with(node, {"keep_dims", true})[0], y.shape())};
  }
  return {};
}

// It reuses the memory of an output once the last node has read it.
void copy_outputs_that_are_read(Graph& graph) {
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const auto [name, value] = graph.outputs()[i];
    // The writer would make a second output of the same value by reading the first.
    if (!value.producer() || (value.uses().empty() && value.tensor().output_uses == 1)) continue;
    graph.build_at(value.producer()->origin, UINT32_MAX);
    graph.set_output(i, {name, identity_copy(value)});
  }
}

}  // namespace circlet::targets
