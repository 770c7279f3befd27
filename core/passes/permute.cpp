#include "passes/permute.h"

#include <algorithm>

#include "builder/sizes.h"
#include "ops/ops.h"
#include "passes/rewriter.h"

namespace circlet::passes {
namespace {

// LiteRT broadcasts and slices up to this rank.
constexpr int64_t kHighestRank = 5;

bool is_all_ones(const Shape& shape) { return std::ranges::count(shape, Size(1)) == std::ssize(shape); }

// Runs of axes on either side of a reshape that hold the same elements. Axes of size 1 belong to none.
struct Group {
  Dims from, to;
};

std::optional<std::vector<Group>> groups_of(const Shape& from, const Shape& to) {
  std::vector<Group> groups;
  Size left = 1;
  Size right = 1;
  for (size_t i = 0, j = 0;;) {
    while (i < from.size() && from[i] == 1) ++i;
    while (j < to.size() && to[j] == 1) ++j;
    if (i == from.size() && j == to.size()) break;
    if (left == right) {
      groups.emplace_back();
      left = right = 1;
    }
    const bool left_is_short = exact_div(right, left).has_value();
    if (left_is_short ? i == from.size() : j == to.size()) return std::nullopt;
    const Size& size = left_is_short ? from[i] : to[j];
    if (size == 0) return std::nullopt;
    Size& total = left_is_short ? left : right;
    total = total * size;
    (left_is_short ? groups.back().from : groups.back().to).push_back(static_cast<int64_t>(left_is_short ? i++ : j++));
  }
  return left == right ? std::optional(groups) : std::nullopt;
}

// These work along the last axis and treat all others alike.
bool needs_only_last_axis(const Node& node) {
  return node.op == Op::SOFTMAX || node.op == Op::LOG_SOFTMAX || node.op == Op::L2_NORMALIZATION ||
         node.op == Op::RMS_NORM;
}

// UNPACK, or a GATHER of one index.
bool drops_its_axis(const Node& node) {
  if (node.op != Op::GATHER) return node.op == Op::UNPACK;
  return node.input(1).has_rank() && node.input(1).rank() == 0 && node.option("batch_dims") == 0;
}

std::vector<AxisRole> roles_of(const Node& node, const Permutation& in) {
  if (!needs_only_last_axis(node) && !is_reshaping(&node) && !drops_its_axis(node)) return axis_roles(node);
  if (needs_only_last_axis(node) && in.back() != std::ssize(in) - 1) return {};
  std::vector<AxisRole> roles(node.inputs().size(), AxisRole::Other);
  roles.at(0) = AxisRole::Data;
  return roles;
}

// The axes that the node removes from its data.
std::optional<Dims> dropped_axes(const Node& node, const std::vector<AxisRole>& roles, int64_t rank) {
  if (node.output().rank() == rank) return Dims{};
  if (drops_its_axis(node)) return Dims{normalized_axis(node.option("axis"), rank)};
  const bool reduces = node.options.has("keep_dims") || node.op == Op::ARG_MAX || node.op == Op::ARG_MIN;
  if (reduces && roles.at(1) == AxisRole::Axes) return axes_of(node.input(1), rank);
  return std::nullopt;
}

// The order for the data that gives this order for the results.
std::optional<Permutation> order_before(const Node& node, Permutation order) {
  if (is_reshaping(&node)) return through_reshape(node.output().shape(), node.input(0).shape(), order);
  if (!drops_its_axis(node)) return order;
  const int64_t dropped = normalized_axis(node.option("axis"), std::ssize(order) + 1);
  for (int64_t& axis : order) axis += axis >= dropped ? 1 : 0;
  order.insert(order.begin() + dropped, dropped);
  return order;
}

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

bool can_follow(Value input, AxisRole role, int64_t rank) {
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
  const Node* earlier = maker(x);
  if (const auto first = added == 0 ? permutation_of(earlier) : std::nullopt) {
    return transpose(earlier->input(0), compose(*first, order));
  }
  return transpose(with_rank(x, std::ssize(order)), order);
}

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

Value renamed_axes(Value x, const Permutation& order) {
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
      int64_t mask = 0;
      for (size_t axis = 0; axis < order.size(); ++axis)
        mask |= (operation.options.get(field.name) >> order[axis] & 1) << axis;
      operation.options.set({field.name, mask});
    }
  }
  return operation;
}

}  // namespace

bool is_reshaping(const Node* node) {
  if (!node || (node->op != Op::RESHAPE && node->op != Op::SQUEEZE && node->op != Op::EXPAND_DIMS)) return false;
  const Value target = node->input(1);
  return is_pure(*node) && node->input(0).has_rank() && node->output().has_rank() &&
         (!target || target.constant() || target.elements()) &&
         same_encoding(node->input(0).type(), node->output().type());
}

std::optional<Permutation> through_reshape(const Shape& from, const Shape& to, const Permutation& in) {
  const auto groups = groups_of(from, to);
  if (!groups) return std::nullopt;
  Permutation order = in;
  std::erase_if(order, [&](int64_t axis) { return from[axis] == 1; });
  Permutation out;
  for (auto next = order.begin(); next != order.end();) {
    const auto group = std::ranges::find(*groups, *next, [](const Group& each) { return each.from.at(0); });
    if (group == groups->end() || order.end() - next < std::ssize(group->from) ||
        !std::equal(group->from.begin(), group->from.end(), next)) {
      return std::nullopt;
    }
    next += std::ssize(group->from);
    out.insert(out.end(), group->to.begin(), group->to.end());
  }
  // An axis of size 1 may go anywhere. A batch stays first, and any other goes before the axis that followed it.
  for (int64_t axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 1) out.insert(axis == 0 ? out.begin() : std::ranges::find(out, axis + 1), axis);
  }
  return out;
}

std::optional<Passage> passage_from_inputs(const Node& node, const Permutation& in) {
  const int64_t rank = std::ssize(in);
  if (rank == 0 || rank > kHighestRank || node.op == Op::TRANSPOSE || !is_pure(node)) return std::nullopt;
  const auto is_movable = [](Value result) { return can_transpose(result, kHighestRank); };
  if (!std::ranges::all_of(node.outputs(), is_movable)) return std::nullopt;
  const std::vector<AxisRole> roles = roles_of(node, in);
  if (roles.empty() || roles.size() != node.inputs().size()) return std::nullopt;

  Passage passage{in, {}, {}};
  int64_t data_rank = 0;
  for (uint32_t i = 0; i < roles.size(); ++i) {
    const Value input = node.input(i);
    if (!can_follow(input, roles[i], rank)) return std::nullopt;
    if (roles[i] != AxisRole::Data) continue;
    data_rank = std::max(data_rank, input.rank());
    if (!is_all_ones(input.shape())) passage.data.push_back(i);
  }
  if (data_rank != rank) return std::nullopt;

  if (is_reshaping(&node)) {
    const auto out = through_reshape(node.input(0).shape(), node.output().shape(), in);
    if (!out || node.input(0).type().is_per_axis() ||
        !can_reshape_to(node.graph(), permuted(node.output().shape(), *out)))
      return std::nullopt;
    passage.out = *out;
    return passage;
  }
  const auto dropped = dropped_axes(node, roles, rank);
  if (!dropped) return std::nullopt;
  passage.out = without_axes(in, *dropped);
  return passage;
}

std::optional<Passage> passage_from_results(const Node& node, const Permutation& out) {
  const auto in = order_before(node, out);
  std::optional<Passage> passage = in ? passage_from_inputs(node, *in) : std::nullopt;
  if (!passage || passage->out.size() != out.size()) return std::nullopt;
  // The two differ at most in where a reshape puts its axes of size 1.
  passage->out = out;
  return passage;
}

std::vector<Value> permuted_results(const Node& node, const Passage& passage) {
  const std::vector<AxisRole> roles = roles_of(node, passage.in);
  std::vector<Value> inputs = node.inputs();
  for (const uint32_t i : passage.data) inputs[i] = transposed_data(inputs[i], passage.in);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (roles[i] == AxisRole::PerAxis) inputs[i] = permuted_entries(inputs[i], passage.in);
    if (roles[i] == AxisRole::Axes) inputs[i] = renamed_axes(inputs[i], passage.in);
  }
  std::vector<Value> results;
  if (is_reshaping(&node)) {
    results = {reshape(inputs[0], permuted(node.output().shape(), passage.out))};
  } else {
    results = remake(node, inputs, permuted_options(node, passage.in));
    // Inference would give each unknown size a new identity.
    for (size_t i = 0; i < results.size(); ++i)
      results[i].tensor().type.shape = permuted(node.output(i).shape(), passage.out);
  }
  for (Value& result : results) result = transpose(result, inverse(passage.out));
  return results;
}

}  // namespace circlet::passes
