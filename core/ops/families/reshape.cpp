// Operators that give the same elements, in the same order, another shape.
#include "ops/reshape.h"

#include "ops/entry.h"

namespace circlet {

Shape with_copied_sizes(const Shape& input, Shape target) {
  for (int64_t axis = std::ssize(target) - 1; axis >= 0; --axis) {
    if (target[axis] != 0) continue;
    if (axis >= std::ssize(input))
      fail("the 0 in its target ", target, " copies axis ", axis, ", which the input ", input, " lacks");
    target[axis] = input[axis];
  }
  return target;
}

Shape with_open_size_solved(Shape target) {
  const auto is_open = [](const Size& size) { return !size.is_constant() || size == -1; };
  if (std::ranges::count_if(target, is_open) == 1) *std::ranges::find_if(target, is_open) = -1;
  return target;
}

Shape resolve_reshape(const Shape& input, Shape target, Conditions& conditions) {
  const Shape given = target;
  std::optional<size_t> solved;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    Size& size = target[axis];
    if (size == -1 && !solved) {
      solved = axis;
      size = 1;
    } else if (size.is_constant() && size.value() < 0) {
      fail("the target ", given, " is not a shape");
    }
  }
  const Size total = product(input);
  const Size rest = product(target);
  if (solved) {
    if (rest == 0) fail("the -1 in the target ", given, " could be any size, since another is 0");
    target[*solved] = floor_div(total, rest);
  }
  if (solved && total.is_constant() && rest.is_constant() && floor_mod(total, rest) != 0) {
    fail("the ", total, " elements of ", input, " do not fit the target ", given);
  }
  conditions.equal(total, product(target), "the element counts before and after");
  return target;
}

namespace ops {
namespace {

// The quantized axis survives if as many elements precede it, and it keeps its length.
void set_reshaped(ShapeCall& op, const Shape& shape) {
  op.set_shape(shape);
  const std::optional<int64_t> channels = op.channel_axis();
  if (!channels || !op.declared.empty()) return;
  const auto old_axis = static_cast<size_t>(normalized_axis(*channels, op.input().rank()));
  const Size before = product(std::span(op.shape()).first(old_axis));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == op.shape()[old_axis] && product(std::span(shape).first(axis)) == before) {
      op.move_channels(static_cast<int64_t>(axis));
      return;
    }
  }
  unsupported("it would mix up the channels of a tensor that has a scale for each");
}

Shape reshape_target(const ShapeCall& op) {
  if (op.has(1)) return op.values(1);
  const Dims option = op.option<Dims>("new_shape");
  if (option == Dims{0} && op.input().has_rank() && product(op.shape()) == 1) return {};  // How old files say "scalar".
  if (!option.empty() || op.declared.empty()) return to_shape(option);
  if (!op.declared[0].shape) throw UnknownRank();
  Shape target = *op.declared[0].shape;
  for (Size& size : target) {
    if (!size.is_constant()) size = Size::unknown(Interval{});
  }
  return target;
}

void reshape_shape(ShapeCall& op) {
  Shape target = reshape_target(op);
  // An element that only a run can tell may turn out to be -1. If it is the only one, it is solved for either way.
  const auto may_be_minus_one = [](const Size& size) {
    return size == -1 || (!size.is_known() && bounds(size).low < 0);
  };
  const bool solvable =
      op.input().has_rank() && (std::ranges::count_if(target, may_be_minus_one) < 2 || is_fixed(target));
  const bool has_zero = std::ranges::contains(target, Size(0));  // Beside a 0, the element count tells nothing.
  bool solved = solvable;
  for (Size& size : target) {
    if (!may_be_minus_one(size)) {
      size = op.as_size(size, "a size of the target");
    } else if (solvable && (size == -1 || !has_zero)) {
      size = -1;
    } else {
      size = Size::unknown();
      solved = false;
    }
  }
  if (!solved && op.input().has_rank())
    op.conditions.equal(product(op.shape()), product(target), "the element counts before and after");
  set_reshaped(op, solved ? resolve_reshape(op.shape(), target, op.conditions) : target);
}

// Without a list, every axis of size 1 goes. A size that may or may not be 1 leaves the rank open, unless a declared
// rank settles it: the file then holds only for such sizes.
std::vector<bool> axes_of_size_one(ShapeCall& op) {
  const Shape& input = op.shape();
  const auto may_be_one = [](const Size& size) { return !never_equal(size, 1); };
  const int64_t surely = std::ranges::count(input, Size(1));
  const int64_t at_most = std::ranges::count_if(input, may_be_one);
  const bool is_declared = !op.declared.empty() && op.declared[0].shape && is_known(input);
  const int64_t count = is_declared ? std::ssize(input) - std::ssize(*op.declared[0].shape) : -1;
  if (surely != at_most && count != surely && count != at_most) throw UnknownRank();
  std::vector<bool> dropped;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    dropped.push_back(input[axis] == 1 || (count == at_most && may_be_one(input[axis])));
    if (!dropped.back() && may_be_one(input[axis])) op.conditions.at_least(input[axis], 2, "an axis that it keeps");
  }
  return dropped;
}

void squeeze_shape(ShapeCall& op) {
  const Shape& input = op.shape();
  const Dims axes = op.option<Dims>("squeeze_dims");
  std::vector<bool> dropped = axes.empty() ? axes_of_size_one(op) : std::vector<bool>(input.size());
  for (const int64_t axis : axes) dropped[normalized_axis(axis, std::ssize(input))] = true;
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (dropped[axis])
      op.conditions.equal(input[axis], 1, Subject::axis(axis));
    else
      shape.push_back(input[axis]);
  }
  set_reshaped(op, shape);
}

void expand_dims_shape(ShapeCall& op) {
  Shape shape = op.shape();
  op.set_shape(unknown_shape(std::ssize(shape) + 1));
  // A scalar has only one place for an axis, whichever is named.
  const int64_t axis = shape.empty() ? 0 : normalized_axis(op.integer(1), std::ssize(shape) + 1);
  shape.insert(shape.begin() + axis, 1);
  set_reshaped(op, shape);
}

Constants reshaped(const KernelCall& op) { return op.constant().reshaped(op.result_dims()); }

const LayoutTraits kReshapes{.roles = {Data, Other}, .effect = AxisEffect::Reshaped};

Prepared prepare_reshape(const KernelCall& op) {
  return [dims = op.result_dims()](std::span<Array> operands) { return std::exchange(operands[0], {}).reshaped(dims); };
}

const Family kReshapeFamily{
    {.op = Op::RESHAPE,
     .shape = reshape_shape,
     .evaluator = with_prepare(views(reshaped), prepare_reshape),
     .layout = kReshapes,
     .quantization = {.kernel = Selects, .folds_per_axis = true}},
    {.op = Op::SQUEEZE,
     .shape = squeeze_shape,
     .evaluator = with_prepare(views(reshaped), prepare_reshape),
     .layout = kReshapes,
     .quantization = {.kernel = Selects}},
    {.op = Op::EXPAND_DIMS,
     .shape = expand_dims_shape,
     .evaluator = with_prepare(views(reshaped), prepare_reshape),
     .layout = kReshapes,
     .quantization = {.kernel = Selects}},
    // A sparse operand is expanded before any kernel sees it.
    {.op = Op::DENSIFY, .shape = same_as_input, .evaluator = with_prepare(views(reshaped), prepare_reshape)},
};

}  // namespace
}  // namespace ops
}  // namespace circlet
