// Ranks above what a kernel takes: merge the axes that it treats alike, or do the work in several steps.
#include <algorithm>

#include "ops/ops.h"
#include "targets/rewrites.h"

namespace circlet::targets {
namespace {

constexpr int64_t kAnyRank = INT64_MAX;

int64_t highest_rank(Op op, const Target& target) {
  if (op == Op::SLICE || op == Op::STRIDED_SLICE) return target.highest_slice_rank;
  switch (op) {
    using enum Op;
    case FLOOR_DIV:
    case FLOOR_MOD:
    case POW:
    case PRELU:
    case SQUARED_DIFFERENCE:
    case LOGICAL_AND:
    case LOGICAL_OR:
    case EQUAL:
    case NOT_EQUAL:
    case LESS:
    case LESS_EQUAL:
    case GREATER:
    case GREATER_EQUAL:
      return 4;
    case DIV:
    case MAXIMUM:
    case MINIMUM:
    case SELECT_V2:
    case PAD:
    case PADV2:
    case BATCH_MATMUL:
      return 5;
    case ADD:
    case SUB:
    case MUL:
    case TRANSPOSE:
      return 6;
    case BROADCAST_TO:
    case REVERSE_V2:
    case SQUEEZE:
      return 8;
    default:
      return kAnyRank;
  }
}

// Runs of axes that become one.
using Groups = std::vector<Dims>;

Shape merged(const Shape& shape, const Groups& groups) {
  Shape sizes;
  for (const Dims& group : groups) sizes.push_back(product(permuted(shape, group)));
  return sizes;
}

// A size that depends on data is measured on the node's own inputs, since its first tensor may be gone by now.
void measure_sizes_on_inputs(const Node& node) {
  Graph& graph = node.graph();
  for (const Value x : node.inputs()) {
    for (int64_t axis = 0; x && x.has_rank() && axis < x.rank(); ++axis) {
      if (follows_from_inputs(graph, {x.size(axis)})) continue;
      graph.size_sources.insert_or_assign(x.size(axis), TensorAxis{x, axis});
      graph.computed_sizes.erase(x.size(axis));
    }
  }
}

// Neighbouring axes merge if each operand has both in full, or repeats along both.
Value broadcasting_in_fewer_axes(const Node& node, int64_t limit) {
  Shape shape = node.output().shape();
  std::vector<Value> inputs;
  for (const Value x : node.inputs()) inputs.push_back(with_rank(x, std::ssize(shape)));
  const auto are_alike = [&](int64_t a, int64_t b) {
    return std::ranges::all_of(inputs, [&](Value x) {
      return (x.size(a) == shape[a] && x.size(b) == shape[b]) || (x.size(a) == 1 && x.size(b) == 1);
    });
  };
  const auto grouped = [&] {
    Groups groups;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 1) continue;
      if (groups.empty() || !are_alike(groups.back().back(), axis)) groups.emplace_back();
      groups.back().push_back(axis);
    }
    return groups;
  };
  for (size_t i = 0; i < inputs.size() && std::ssize(grouped()) > limit; ++i) {
    if (!is_known(shape)) unsupported("it broadcasts along too many axes whose sizes depend on data");
    inputs[i] = broadcast_to(inputs[i], shape);
  }
  const Groups groups = grouped();
  for (Value& x : inputs) x = reshape(x, merged(x.shape(), groups));
  const Value result = remake(node, inputs).at(0);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    if (groups[i].size() == 1) shape[groups[i][0]] = result.size(i);
  }
  return reshape(result, shape);
}

// Axes that stay neighbours merge. If too many remain, each is moved by itself, which takes at most four.
Value transposed_in_fewer_axes(Value x, const Permutation& permutation, int64_t limit) {
  Groups arriving;
  for (const int64_t axis : permutation) {
    if (x.size(axis) == 1) continue;
    const auto skips_only_ones = [&](int64_t last) {
      return last < axis && product(sizes_between(x.shape(), last + 1, axis)) == 1;
    };
    if (arriving.empty() || !skips_only_ones(arriving.back().back())) arriving.emplace_back();
    arriving.back().push_back(axis);
  }
  Groups order = arriving;
  std::ranges::sort(order);
  Value y = reshape(x, merged(x.shape(), order));
  Permutation few;
  for (size_t i = 0; i < arriving.size(); ++i) {
    const auto from = std::ranges::find(order, arriving[i]);
    few.push_back(from - order.begin());
    if (std::ssize(order) <= limit) continue;
    y = move_axis(y, few.back(), static_cast<int64_t>(i));
    std::rotate(order.begin() + static_cast<ptrdiff_t>(i), from, from + 1);
  }
  return reshape(std::ssize(order) <= limit ? transpose(y, few) : y, permuted(x.shape(), permutation));
}

// The node's work along one axis, on `x` as [before, that axis, after].
Value on_middle_axis(const Node& node, Value x, int64_t axis) {
  Graph& graph = node.graph();
  const auto entries = [&](size_t input, int64_t others) {
    return sizes_value(graph, {others, as_sizes(node.input(input)).at(axis), others});
  };
  if (node.op == Op::SLICE) return make(Op::SLICE, {x, entries(1, 0), entries(2, -1)});
  if (node.op == Op::STRIDED_SLICE) {
    const auto mask = [&](std::string_view name) { return 0b101 | ((node.option(name) >> axis & 1) << 1); };
    return make({Op::STRIDED_SLICE, {{"begin_mask", mask("begin_mask")}, {"end_mask", mask("end_mask")}}},
                {x, entries(1, 0), entries(2, 0), entries(3, 1)});
  }
  const Shape amounts = as_sizes(node.input(1), kNotNegative);
  return pad(x, {0, amounts.at(2 * axis), 0}, {0, amounts.at(2 * axis + 1), 0}, node.input(2));
}

Value one_axis_at_a_time(const Node& node) {
  Value x = node.input(0);
  Shape shape = x.shape();
  const Shape& wanted = node.output().shape();
  const Shape steps = node.op == Op::STRIDED_SLICE ? as_sizes(node.input(3)) : Shape(shape.size(), 1);
  if (wanted.size() != shape.size() || steps.size() != shape.size())
    unsupported("it slices and reshapes a tensor of rank ", shape.size());
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (wanted[axis] == shape[axis] && steps[axis] == 1) continue;
    const Shape view = merged(shape, {axis_range(0, axis), {axis}, axis_range(axis + 1, std::ssize(shape))});
    x = on_middle_axis(node, reshape(x, view), axis);
    shape[axis] = wanted[axis].is_known() ? wanted[axis] : x.size(1);
    known_to_be(x, {view[0], shape[axis], view[2]});
  }
  return reshape(x, shape);
}

Value product_in_one_batch_axis(const Node& node) {
  const Shape& shape = node.output().shape();
  const Shape batches = sizes_between(shape, 0, std::ssize(shape) - 2);
  std::vector<Value> inputs;
  for (const Value x : node.inputs()) {
    const Shape matrix{x.size(-2), x.size(-1)};
    const bool is_shared = product(x.shape()) == product(matrix);
    inputs.push_back(reshape(is_shared ? x : broadcast_to(x, joined(batches, matrix)),
                             joined({is_shared ? 1 : product(batches)}, matrix)));
  }
  return reshape(remake(node, inputs).at(0), shape);
}

}  // namespace

std::vector<Value> in_supported_rank(const Node& node, const Target& target) {
  const int64_t limit = highest_rank(node.op, target);
  const auto exceeds = [&](Value x) { return x && x.has_rank() && x.rank() > limit; };
  if (!exceeds(node.output()) && std::ranges::none_of(node.inputs(), exceeds)) return {};
  const auto has_whole_shape = [&](Value x) { return x.type().shape == node.output().type().shape; };
  if (is_elementwise(node.op) && std::ranges::all_of(node.inputs(), has_whole_shape)) return {};
  measure_sizes_on_inputs(node);
  if (is_elementwise(node.op)) return {broadcasting_in_fewer_axes(node, limit)};
  switch (node.op) {
    case Op::TRANSPOSE:
      return {transposed_in_fewer_axes(node.input(0), to_dims(as_sizes(node.input(1))), limit)};
    case Op::SLICE:
    case Op::STRIDED_SLICE:
    case Op::PAD:
    case Op::PADV2:
      return {one_axis_at_a_time(node)};
    case Op::BATCH_MATMUL:
      return {product_in_one_batch_axis(node)};
    case Op::SQUEEZE:
      return {reshape(node.input(0), node.output().shape())};
    default:
      unsupported("runtimes take ", node.name(), " only up to rank ", limit);
  }
}

}  // namespace circlet::targets
