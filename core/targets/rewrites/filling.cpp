// Operators that repeat, pad, choose or place elements.
#include <algorithm>

#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

Rewrite broadcast_as_tile(const Node& node) {
  const Shape& shape = node.output().shape();
  const Value x = with_rank(node.input(node.op == FILL ? 1 : 0), std::ssize(shape));
  Shape copies;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    require(x.size(axis) == shape[axis] || x.size(axis) == 1);
    copies.push_back(x.size(axis) == shape[axis] ? 1 : shape[axis]);
  }
  require(follows_from_inputs(node.graph(), copies));
  return x.shape() == shape ? x : known_to_be(make(TILE, {x, sizes_value(node.graph(), copies)}), shape);
}

// `copy` repeats a view along its middle axis, which has size 1.
Value tiled(const Node& node, Value (*copy)(Value view, int64_t count)) {
  Value x = node.input(0);
  const Dims copies = known_integers(node.input(1));
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (copies.at(axis) == 1) continue;
    Shape shape = x.shape();
    shape[axis] = shape[axis] * copies[axis];
    x = reshape(copy(around(x, axis, axis), copies[axis]), shape);
  }
  return x;
}

Value copied_by_tile(Value view, int64_t count) { return make(TILE, {view, integers(view.graph(), {1, 1, count, 1})}); }

// Each step joins up to four copies.
Value copied_by_concatenation(Value view, int64_t count) {
  constexpr int64_t kCopies = 4;
  require(count > 0);
  if (count <= kCopies) return concat(std::vector(count, view), kMiddle);
  std::vector parts(kCopies, copied_by_concatenation(view, count / kCopies));
  if (count % kCopies > 0) parts.push_back(copied_by_concatenation(view, count % kCopies));
  return concat(parts, kMiddle);
}

Rewrite tile_axis_by_axis(const Node& node) { return node.output().rank() > 4 ? tiled(node, copied_by_tile) : Value(); }

Rewrite tile_as_concatenation(const Node& node) { return tiled(node, copied_by_concatenation); }

// The stored form of 0.
Value zero_like(Value x) {
  require(!x.type().is_per_axis());
  const int64_t zero = x.type().is_quantized() ? x.type().quantization->zero_points.at(0) : 0;
  return x.graph().add_constant(Array::of<int64_t>({zero}, {}).cast(x.dtype()), x.type().quantization);
}

Value block_of(Value value, const Shape& shape) {
  require(value.constant() != nullptr);
  return value.graph().add_constant(value.constant()->reshaped({}).broadcast(to_dims(shape)),
                                    value.type().quantization);
}

Rewrite stored_zeros(const Node& node) { return block_of(zero_like(node.output()), node.output().shape()); }

Rewrite padding_as_concatenation(const Node& node) {
  Value x = node.input(0);
  const Value value = node.input(2) ? node.input(2) : zero_like(x);
  const Dims amounts = known_integers(node.input(1));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto block = [&](int64_t size) {
      Shape shape = x.shape();
      shape[axis] = size;
      return value.constant() ? block_of(value, shape) : broadcast_to(reshape(value, {}), shape);
    };
    std::vector<Value> parts{x};
    if (amounts.at(2 * axis) > 0) parts.insert(parts.begin(), block(amounts[2 * axis]));
    if (amounts.at(2 * axis + 1) > 0) parts.push_back(block(amounts[2 * axis + 1]));
    x = concat(parts, axis);
  }
  return x;
}

Rewrite select_with_broadcasting(const Node& node) {
  const Value condition = node.input(0);
  const int64_t rank = node.output().rank();
  return make_like(node, SELECT_V2,
                   {condition.rank() == 1 ? along(condition, 0, rank) : condition, node.input(1), node.input(2)});
}

Value selected_by_arithmetic(const Node& node) {
  require(is_known(node.output().shape()));
  const Value taken = cast(node.input(0), node.output().dtype());
  const Value kept = node.input(2) * (1 - taken);
  return kept + node.input(1) * taken;
}

Value selected_by_logic(const Node& node) {
  const Value kept = logical_and(logical_not(node.input(0)), node.input(2));
  return make(LOGICAL_OR, {kept, logical_and(node.input(0), node.input(1))});
}

Rewrite one_hot_by_comparing(const Node& node) {
  const int64_t rank = node.output().rank();
  const int64_t axis = normalized_axis(node.option("axis"), rank);
  const Value classes = along(iota(node.graph(), node.output().size(axis).value(), node.input(0).dtype()), axis, rank);
  return select(equal(unsqueeze(node.input(0), {axis}), classes), reshape(node.input(2), {}),
                reshape(node.input(3), {}));
}

// Each row of the result is one of the updates, or a row of zeros after them.
Value placed_by_gather(Value updates, const Dims& rows, int64_t count) {
  Dims sources(count, std::ssize(rows));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] < 0 || rows[i] >= count || sources[rows[i]] != std::ssize(rows)) return {};
    sources[rows[i]] = i;
  }
  return gather(concat({updates, block_of(zero_like(updates), {1, updates.size(1)})}, 0),
                integers(updates.graph(), sources), 0);
}

// Otherwise every update is held against every row, in a tensor of at most `most_elements`.
template <int64_t most_elements>
Rewrite scatter_by_comparing(const Node& node) {
  const Shape shape = to_shape(fixed_dims(node.output()));
  const int64_t count = product(sizes_between(shape, 0, node.input(0).size(-1).value())).value();
  require(count > 0 && count <= most_elements && !node.output().type().is_quantized());
  const Value rows = row_numbers(node.input(0), shape);
  const Size inner = floor_div(product(shape), count);
  const Value updates = reshape(node.input(1), {rows.size(0), inner});
  if (const Value placed = rows.constant() ? placed_by_gather(updates, known_integers(rows), count) : Value())
    return reshape(placed, shape);
  require(always_at_least(most_elements, rows.size(0) * product(shape)) && updates.dtype() != DType::BOOL);
  const Value hits =
      equal(reshape(rows, {1, rows.size(0), 1, 1}), reshape(evaluated(iota(node.graph(), count)), {1, 1, count, 1}));
  return reshape(reduce(SUM, select(hits, reshape(updates, {1, rows.size(0), 1, inner}), 0), {1}, true), shape);
}

}  // namespace

TargetRewrites filling_rewrites() {
  return {
      {.name = "broadcast_as_tile",
       .description = "BROADCAST_TO and FILL become TILE",
       .roots = {BROADCAST_TO, FILL},
       .build = broadcast_as_tile},
      {.name = "tile_by_axes",
       .description = "TILE works on one axis at a time, or becomes CONCATENATION",
       .roots = {TILE},
       .build = tile_axis_by_axis},
      {.name = "tile_by_axes", .roots = {TILE}, .build = tile_as_concatenation},
      {.name = "stored_zeros",
       .description = "ZEROS_LIKE becomes a constant",
       .roots = {ZEROS_LIKE},
       .build = stored_zeros},
      {.name = "padding_as_concatenation",
       .description = "PAD and PADV2 become CONCATENATION",
       .roots = {PAD, PADV2},
       .build = padding_as_concatenation},
      {.name = "other_select",
       .description = "SELECT becomes SELECT_V2, and that becomes arithmetic on integers and logic on booleans",
       .roots = {SELECT},
       .build = select_with_broadcasting},
      {.name = "other_select", .roots = {SELECT_V2}, .build = on<kIndices, selected_by_arithmetic>},
      {.name = "other_select", .roots = {SELECT_V2}, .build = on<kBool, selected_by_logic>},
      {.name = "by_comparing",
       .description = "ONE_HOT and SCATTER_ND compare each index with each place",
       .roots = {ONE_HOT},
       .build = one_hot_by_comparing},
      {.name = "by_comparing", .roots = {SCATTER_ND}, .build = scatter_by_comparing<1 << 20>},
      {.name = "by_comparing",
       .roots = {SCATTER_ND},
       .build = scatter_by_comparing<1 << 26>,
       .occasion = Occasion::IfNeeded},
  };
}

}  // namespace circlet::targets
