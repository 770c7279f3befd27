#include "passes/match.h"

#include <algorithm>
#include <cmath>

#include "passes/rewriter.h"

namespace circlet::passes {
namespace {

constexpr uint64_t kSmallBytes = 256 << 10;

}  // namespace

const Node* maker(Value value) {
  return value && value.producer() && is_pure(*value.producer()) ? value.producer() : nullptr;
}

const Node* made_by(Value value, Op op) {
  const Node* node = value.producer_if(op);
  return node && node->activation() == Activation::NONE && is_pure(*node) ? node : nullptr;
}

const Node* only_made_by(Value value, Op op) { return value && value.has_one_use() ? made_by(value, op) : nullptr; }

const Node* only_reader(Value value) { return value.has_one_use() ? value.uses()[0].node : nullptr; }

Value looking_through(Value value, Op op) {
  const Node* node = made_by(value, op);
  return node ? node->input(0) : value;
}

bool is_custom(const Node* node, std::string_view code) {
  return node && node->op == Op::CUSTOM && node->custom_code == code && is_pure(*node);
}

const Constant* float_constant(Value value) { return is_float32(value) ? value.constant() : nullptr; }

std::optional<std::vector<float>> small_floats(Value value) {
  const Constant* data = float_constant(value);
  if (!data || !data->is_available() || std::max(data->byte_size(), data->read_cost() / 8) > kSmallBytes) {
    return std::nullopt;
  }
  return data->to_vector<float>();
}

std::optional<double> float_scalar(Value value) { return is_float32(value) ? value.scalar() : std::nullopt; }

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-5 * std::abs(b); }

std::optional<Constant> along_axis(Value value, Value data, int64_t axis) {
  const Constant* constant = float_constant(value);
  if (!constant || !data.has_rank() || value.rank() > data.rank() || data.rank() == 0) return std::nullopt;
  const int64_t own_axis = normalized_axis(axis, data.rank()) - (data.rank() - value.rank());
  const int64_t count = constant->count();
  if (count != 1 && (own_axis < 0 || value.size(own_axis) != count || data.size(axis) != count)) return std::nullopt;
  return constant->reshaped({count});
}

bool can_replace(Value constant) {
  constexpr uint64_t kFreeBytes = 16 << 10;
  return constant.constant() && (constant.has_one_use() || constant.constant()->byte_size() <= kFreeBytes);
}

bool is_reshaping(const Node* node) {
  if (!node || axis_effect(node->op) != AxisEffect::Reshaped) return false;
  const Value target = node->input(1);
  return is_pure(*node) && node->input(0).has_rank() && node->output().has_rank() &&
         (!target || target.constant() || target.elements()) &&
         same_encoding(node->input(0).type(), node->output().type());
}

std::optional<Permutation> permutation_of(const Node* node) {
  if (!node || node->op != Op::TRANSPOSE || !is_pure(*node) || !node->input(0).has_rank()) return std::nullopt;
  // A TRANSPOSE copies bytes, so with other parameters on its result it also rescales.
  if (!same_encoding(node->input(0).type(), node->output().type())) return std::nullopt;
  std::optional<Permutation> order = node->input(1).integers();
  if (!order || std::ssize(*order) != node->input(0).rank()) return std::nullopt;
  for (int64_t& axis : *order) axis += axis < 0 ? std::ssize(*order) : 0;
  return is_permutation(*order) ? order : std::nullopt;
}

Value before_swap(Value value) {
  const bool is_reshaped = is_reshaping(maker(value));
  const Node* node = maker(is_reshaped ? maker(value)->input(0) : value);
  auto order = permutation_of(node);
  if (!order || order->size() < 2) return {};
  std::swap(order->back(), (*order)[order->size() - 2]);
  if (!is_identity(*order)) return {};
  const Value swapped = node->input(0);
  if (!is_reshaped) return swapped;
  const Value x = is_reshaping(maker(swapped)) ? maker(swapped)->input(0) : Value();
  if (!x || x.rank() < 2) return {};
  Shape shape = x.shape();
  std::swap(shape.back(), shape[shape.size() - 2]);
  return shape == value.shape() && x.size(-1) == swapped.size(-1) && x.size(-2) == swapped.size(-2) ? x : Value();
}

bool moves_data(const Shape& shape, const Permutation& permutation) {
  Permutation order = permutation;
  std::erase_if(order, [&](int64_t axis) { return shape.at(axis) == 1; });
  return !std::ranges::is_sorted(order);
}

std::optional<Dims> axes_of(Value axes, int64_t rank) {
  const std::optional<Dims> given = axes.integers();
  if (!given) return std::nullopt;
  std::set<int64_t> sorted;
  for (const int64_t axis : *given) sorted.insert(normalized_axis(axis, rank));
  return Dims(sorted.begin(), sorted.end());
}

std::optional<Dims> slice_begin(const Node* node) {
  if (!node || (node->op != Op::SLICE && node->op != Op::STRIDED_SLICE)) return std::nullopt;
  const Value x = node->input(0);
  std::optional<Dims> begin = node->input(1).integers();
  if (!begin || !x.has_rank() || std::ssize(*begin) != x.rank() || !node->input(2).elements()) return std::nullopt;
  if (node->op == Op::SLICE) return begin;
  const bool changes_axes =
      (node->option("ellipsis_mask") | node->option("new_axis_mask") | node->option("shrink_axis_mask")) != 0;
  if (changes_axes || node->input(3).integers() != Dims(x.rank(), 1)) return std::nullopt;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t& first = (*begin)[axis];
    if ((node->option("begin_mask") >> axis & 1) != 0) first = 0;
    if (first < 0 && !x.size(axis).is_constant()) return std::nullopt;
    if (first < 0) first = std::max<int64_t>(0, first + x.size(axis).value());
  }
  return begin;
}

Value plain_reshape(Value x, const Shape& shape) {
  if (x.type().shape == shape) return x;
  const auto open = std::ranges::count_if(shape, [](const Size& size) { return !size.is_constant(); });
  // ONE reads a 0 in the target as "keep the input's size".
  return open > 1 || std::ranges::contains(shape, Size(0)) || x.type().is_per_axis() ? Value() : reshape(x, shape);
}

Operation with_option(Operation operation, const Option& option) {
  operation.options.set(option);
  return operation;
}

Operation with_activation(Operation operation, Activation activation) {
  if (activation == Activation::NONE && !operation.options.has("fused_activation_function")) return operation;
  return with_option(std::move(operation), {"fused_activation_function", activation});
}

Value folded(Value value) {
  if (!value.constant()) unsupported("the constant cannot be folded");
  return value;
}

Value activate(Value x, Activation activation) {
  // A node that nothing reads yet is the rule's own, and may still be changed.
  Node* const fresh = x.is_read() ? nullptr : x.producer();
  if (fresh && applies_activation(fresh->op) && fresh->activation() == Activation::NONE) {
    fresh->options.set({"fused_activation_function", activation});
    return x;
  }
  switch (activation) {
    case Activation::NONE:
      return x;
    case Activation::RELU:
      return relu(x);
    case Activation::RELU6:
      return make(Op::RELU6, {x});
    case Activation::RELU_N1_TO_1:
      return make(Op::RELU_N1_TO_1, {x});
    default:
      // Kernels differ on what a fused TANH or SIGN_BIT means, and most ignore it.
      unsupported("the fused activation has no operator of its own");
  }
}

}  // namespace circlet::passes
