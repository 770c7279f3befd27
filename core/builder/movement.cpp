#include "builder/movement.h"

#include <algorithm>

#include "builder/sizes.h"

namespace circlet {
namespace {

// The target to store for `shape`. One open size is left for the runtime to solve, unless another could be 0.
Shape stored_target(const Shape& shape) {
  const auto hardest = std::ranges::max_element(
      shape, {}, [](const Size& size) { return std::pair(!size.is_known(), size.complexity()); });
  Shape target = shape;
  if (hardest == shape.end() || hardest->is_constant()) return target;
  target[hardest - shape.begin()] = -1;
  const auto never_empty = [](const Size& size) { return size.is_known() && size != 0; };
  return std::ranges::all_of(target, never_empty) ? target : shape;
}

bool all_zero(const Shape& sizes) {
  return std::ranges::all_of(sizes, [](const Size& size) { return size == 0; });
}

}  // namespace

Value identity_copy(Value x, Value zero) {
  Graph& graph = x.graph();
  Value shape =
      x.type().is_fixed() ? integers(graph, to_dims(x.shape())) : make({Op::SHAPE, {{"out_type", DType::INT32}}}, {x});
  if (zero) shape = make(Op::ADD, {shape, zero});
  return add_uninferred(graph, Op::RESHAPE, {x, shape}, {x.type()})[0];
}

Value reshape(Value x, const Shape& shape) {
  if (x.type().shape == shape) return x;
  if (x.has_rank())
    x.graph().conditions.equal(product(x.shape()), product(shape), "the element counts before and after");
  const Shape target = stored_target(shape);
  const Dims option = is_fixed(target) ? to_dims(target) : Dims();
  return known_to_be(make({Op::RESHAPE, {{"new_shape", option}}}, {x, sizes_value(x.graph(), target)}), shape);
}

bool can_reshape_to(const Graph& graph, const Shape& shape) { return follows_from_inputs(graph, stored_target(shape)); }

Value unsqueeze(Value x, const Dims& axes) {
  const int64_t rank = x.rank() + std::ssize(axes);
  std::set<int64_t> added;
  for (const int64_t axis : axes) {
    if (!added.insert(normalized_axis(axis, rank)).second) fail("the axes ", axes, " name one twice");
  }
  Shape shape = x.shape();
  for (const int64_t axis : added) shape.insert(shape.begin() + axis, 1);
  if (is_fixed(stored_target(shape))) return reshape(x, shape);
  for (const int64_t axis : added)
    x = make(Op::EXPAND_DIMS, {x, scalar(x.graph(), static_cast<double>(axis), DType::INT32)});
  return x;
}

Value squeeze(Value x, const Dims& axes) {
  std::set<int64_t> dropped;
  for (const int64_t axis : axes) dropped.insert(normalized_axis(axis, x.rank()));
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (dropped.contains(axis))
      x.graph().conditions.equal(x.size(axis), 1, Subject::axis(axis));
    else
      shape.push_back(x.size(axis));
  }
  if (dropped.empty() || is_fixed(stored_target(shape))) return reshape(x, shape);
  return make({Op::SQUEEZE, {{"squeeze_dims", Dims(dropped.begin(), dropped.end())}}}, {x});
}

Value with_rank(Value x, int64_t rank) {
  return rank <= x.rank() ? x : unsqueeze(x, identity_permutation(rank - x.rank()));
}

Value transpose(Value x, const Permutation& permutation) {
  if (!is_permutation(permutation) || (x.has_rank() && x.rank() != std::ssize(permutation))) {
    fail(permutation, " is not an order of the axes of ", x.type());
  }
  if (is_identity(permutation)) return x;
  Value& order = x.graph().permutations[permutation];
  if (!order) order = integers(x.graph(), permutation);
  return make(Op::TRANSPOSE, {x, order});
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Permutation permutation = identity_permutation(x.rank());
  from = normalized_axis(from, x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + normalized_axis(to, x.rank()), from);
  return transpose(x, permutation);
}

Value concat(const std::vector<Value>& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  if (parts.empty()) fail("there is nothing to concatenate");
  return make({Op::CONCATENATION, {{"axis", parts[0].has_rank() ? normalized_axis(axis, parts[0].rank()) : axis}}},
              parts);
}

Value stack(const std::vector<Value>& parts, int64_t axis) {
  if (parts.size() == 1) return unsqueeze(parts[0], {axis});
  if (parts.empty()) fail("there is nothing to stack");
  return make({Op::PACK, {{"values_count", parts.size()}, {"axis", normalized_axis(axis, parts[0].rank() + 1)}}},
              parts);
}

std::vector<Value> split(Value x, int64_t axis, int64_t count) {
  if (count == 1) return {x};
  const Value along = integers(x.graph(), {normalized_axis(axis, x.rank())}, Dims{});
  return make_all({Op::SPLIT, {{"num_splits", count}}}, {along, x});
}

std::vector<Value> split_sizes(Value x, int64_t axis, const Shape& sizes) {
  axis = normalized_axis(axis, x.rank());
  Size total = 0;
  for (const Size& size : sizes) total = total + size;
  x.graph().conditions.equal(x.size(axis), total, "the axis and the sum of its parts");
  if (std::ranges::count(sizes, sizes.at(0)) == std::ssize(sizes)) return split(x, axis, std::ssize(sizes));
  const Value lengths = sizes_value(x.graph(), sizes);
  return make_all({Op::SPLIT_V, {{"num_splits", sizes.size()}}}, {x, lengths, integers(x.graph(), {axis}, Dims{})});
}

Value slice(Value x, const Shape& begin, const Shape& sizes) {
  if (all_zero(begin) && sizes == x.shape()) return x;
  Shape stored = sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!sizes.at(axis).is_constant() && begin.at(axis) + sizes[axis] == x.size(axis)) stored[axis] = -1;
  }
  const Value first = sizes_value(x.graph(), begin);
  return known_to_be(make(Op::SLICE, {x, first, sizes_value(x.graph(), stored)}), sizes);
}

Value slice_axis(Value x, int64_t axis, const Size& begin, const Size& size) {
  axis = normalized_axis(axis, x.rank());
  Shape begins(x.rank());
  Shape sizes = x.shape();
  begins[axis] = begin;
  sizes[axis] = size;
  return slice(x, begins, sizes);
}

Value gather(Value x, Value indices, int64_t axis) {
  return make({Op::GATHER, {{"axis", x.has_rank() ? normalized_axis(axis, x.rank()) : axis}}}, {x, indices});
}

Value pad(Value x, const Shape& before, const Shape& after, Value fill) {
  if (all_zero(before) && all_zero(after)) return x;
  Shape pairs;
  for (int64_t axis = 0; axis < x.rank(); ++axis) pairs.insert(pairs.end(), {before.at(axis), after.at(axis)});
  const Value paddings = sizes_value(x.graph(), pairs, {x.rank(), 2});
  return !fill || fill.scalar() == 0 ? make(Op::PAD, {x, paddings}) : make(Op::PADV2, {x, paddings, fill});
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.type().shape == shape) return x;
  return known_to_be(make(Op::BROADCAST_TO, {x, sizes_value(x.graph(), shape)}), shape);
}

}  // namespace circlet
