#include "passes/layout/permute.h"

#include <algorithm>

#include "passes/layout/reshape_order.h"
#include "passes/rewriter.h"
#include "support/limits.h"

namespace circlet::passes {
namespace {

// It broadcasts alike in every order, so it needs no TRANSPOSE.
bool is_all_ones(const Shape& shape) { return std::ranges::count(shape, Size(1)) == std::ssize(shape); }

bool drops_one_axis(const Node& node) {
  const Value x = node.input(0);
  return axis_effect(node.op) == AxisEffect::AxisDropped && x.has_rank() && node.output().rank() < x.rank();
}

// The axes that the node removes from data of this rank. Absent if they are not known.
std::optional<Dims> dropped_axes(const Node& node, int64_t rank) {
  if (node.output().rank() == rank) return Dims{};
  if (drops_one_axis(node)) return Dims{normalized_axis(node.option("axis"), rank)};
  return axis_effect(node.op) == AxisEffect::Reduced ? axes_of(node.input(1), rank) : std::nullopt;
}

// The order of the axes that remain, renumbered. `dropped` is sorted.
Permutation without_axes(Permutation order, const Dims& dropped) {
  std::erase_if(order, [&](int64_t axis) { return std::ranges::contains(dropped, axis); });
  for (int64_t& axis : order) axis -= std::ranges::lower_bound(dropped, axis) - dropped.begin();
  return order;
}

bool can_transpose(Value x, int64_t rank) {
  if (!x || !x.has_rank() || x.rank() > rank || x.tensor().sparsity) return false;
  if (x.constant()) return byte_width(x.dtype()) > 0;
  return is_plain(x.dtype()) && !x.type().is_per_axis();
}

// Whether the input can be adapted to data of this rank in another order.
bool can_adapt(Value input, AxisRole role, int64_t rank) {
  switch (role) {
    case AxisRole::Data:
      return can_transpose(input, rank);
    case AxisRole::PerAxis:
      return input && input.has_rank() && input.rank() > 0 && input.size(0) == rank;
    case AxisRole::Axes:
      return input.constant() != nullptr && input.integers().has_value();
    case AxisRole::Other:
      return true;
  }
}

Value transposed_data(Value x, const Permutation& order) {
  const int64_t added = std::ssize(order) - x.rank();
  if (const Constant* data = x.constant()) {
    Dims dims = data->dims();
    dims.insert(dims.begin(), added, 1);
    std::shared_ptr<const Quantization> quantization = x.type().quantization;
    if (x.type().is_per_axis()) {
      Quantization moved = *quantization;
      moved.axis = static_cast<int32_t>(inverse(order).at(normalized_axis(moved.axis, x.rank()) + added));
      quantization = std::make_shared<Quantization>(std::move(moved));
    }
    return x.graph().add_constant(data->reshaped(dims).transposed(order), quantization);
  }
  // Two transposes in a row are made one at once.
  const Node* earlier = maker(x);
  if (const auto first = added == 0 ? permutation_of(earlier) : std::nullopt) {
    return transpose(earlier->input(0), compose(*first, order));
  }
  return transpose(with_rank(x, std::ssize(order)), order);
}

// For AxisRole::PerAxis.
Value permuted_entries(Value x, const Permutation& order) {
  const auto entries = x.integers();
  if (!entries) return gather(x, integers(x.graph(), order), 0);
  const int64_t width = std::ssize(*entries) / std::ssize(order);
  Dims result;
  for (const int64_t axis : order) {
    result.insert(result.end(), entries->begin() + axis * width, entries->begin() + (axis + 1) * width);
  }
  return integers(x.graph(), result, to_dims(x.shape()), x.dtype());
}

// For AxisRole::Axes.
Value renumbered_axes(Value x, const Permutation& order) {
  Dims axes = x.integers().value();
  for (int64_t& axis : axes) axis = inverse(order)[normalized_axis(axis, std::ssize(order))];
  std::ranges::sort(axes);
  return integers(x.graph(), axes, to_dims(x.shape()), x.dtype());
}

Operation permuted_options(Operation operation, const Permutation& order) {
  if (!operation.options.table()) return operation;
  for (const OptionField& field : operation.options.table()->fields) {
    if (field.name == "axis") {
      const int64_t axis = normalized_axis(operation.options.get("axis"), std::ssize(order));
      operation.options.set({"axis", inverse(order)[axis]});
    } else if (field.name.ends_with("_mask")) {
      const int64_t old_mask = operation.options.get(field.name);
      int64_t mask = 0;
      for (size_t axis = 0; axis < order.size(); ++axis) {
        const int64_t bit = (old_mask >> order[axis]) & 1;
        mask |= bit << axis;
      }
      operation.options.set({field.name, mask});
    }
  }
  return operation;
}

std::optional<Permutation> result_order_for(const Node& node, const Permutation& input_order) {
  if (axis_effect(node.op) != AxisEffect::Reshaped) {
    const std::optional<Dims> dropped = dropped_axes(node, std::ssize(input_order));
    return dropped ? std::optional(without_axes(input_order, *dropped)) : std::nullopt;
  }
  if (!is_reshaping(&node) || node.input(0).type().is_per_axis()) return std::nullopt;
  const auto order = through_reshape(node.input(0).shape(), node.output().shape(), input_order);
  return order && can_reshape_to(node.graph(), permuted(node.output().shape(), *order)) ? order : std::nullopt;
}

std::optional<Permutation> input_order_for(const Node& node, Permutation order) {
  if (is_reshaping(&node)) return through_reshape(node.output().shape(), node.input(0).shape(), order);
  if (!drops_one_axis(node)) return order;
  // The dropped axis stays where it is.
  const int64_t dropped = normalized_axis(node.option("axis"), std::ssize(order) + 1);
  for (int64_t& axis : order) {
    if (axis >= dropped) ++axis;
  }
  order.insert(order.begin() + dropped, dropped);
  return order;
}

}  // namespace

std::optional<LayoutChange> change_for_inputs(const Node& node, const Permutation& input_order) {
  const int64_t rank = std::ssize(input_order);
  const std::vector<AxisRole> roles = axis_roles(node);
  if (rank == 0 || roles.empty() || !is_pure(node)) return std::nullopt;
  if (axis_effect(node.op) == AxisEffect::LastAxis && input_order.back() != rank - 1) return std::nullopt;
  const auto can_be_transposed = [](Value result) { return can_transpose(result, limits::kRank); };
  if (!std::ranges::all_of(node.outputs(), can_be_transposed)) return std::nullopt;

  std::vector<uint32_t> transposed_inputs;
  int64_t data_rank = 0;
  for (uint32_t i = 0; i < roles.size(); ++i) {
    const Value input = node.input(i);
    if (!can_adapt(input, roles[i], rank)) return std::nullopt;
    if (roles[i] != AxisRole::Data) continue;
    data_rank = std::max(data_rank, input.rank());
    if (!is_all_ones(input.shape())) transposed_inputs.push_back(i);
  }
  const auto result_order = data_rank == rank ? result_order_for(node, input_order) : std::nullopt;
  if (!result_order) return std::nullopt;
  return LayoutChange{input_order, *result_order, std::move(transposed_inputs)};
}

std::optional<LayoutChange> change_for_results(const Node& node, const Permutation& result_order) {
  const auto input_order = input_order_for(node, result_order);
  std::optional<LayoutChange> change = input_order ? change_for_inputs(node, *input_order) : std::nullopt;
  if (!change || change->result_order.size() != result_order.size()) return std::nullopt;
  // The order that was found differs from the wanted one at most in where a reshape puts its axes of size 1.
  change->result_order = result_order;
  return change;
}

std::vector<Value> in_changed_layout(const Node& node, const LayoutChange& change) {
  const std::vector<AxisRole> roles = axis_roles(node);
  std::vector<Value> inputs = node.inputs();
  for (const uint32_t i : change.transposed_inputs) inputs[i] = transposed_data(inputs[i], change.input_order);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (roles[i] == AxisRole::PerAxis) inputs[i] = permuted_entries(inputs[i], change.input_order);
    if (roles[i] == AxisRole::Axes) inputs[i] = renumbered_axes(inputs[i], change.input_order);
  }
  const auto changed_shape = [&](size_t i) { return permuted(node.output(i).shape(), change.result_order); };
  std::vector<Value> results = is_reshaping(&node) ? std::vector{reshape(inputs[0], changed_shape(0))}
                                                   : remake(node, inputs, permuted_options(node, change.input_order));
  for (size_t i = 0; i < results.size(); ++i) {
    // Inference has given each unknown size a new identity.
    known_to_be(results[i], changed_shape(i));
    results[i] = transpose(results[i], inverse(change.result_order));
  }
  return results;
}

bool has_rank_within(const Node& node, int64_t highest) {
  const auto is_within = [&](Value x) { return !x || !x.has_rank() || x.rank() <= highest; };
  return std::ranges::all_of(node.inputs(), is_within) && std::ranges::all_of(node.outputs(), is_within);
}

}  // namespace circlet::passes
