#include "builder/indices.h"

#include <algorithm>
#include <cmath>

#include "ir/model.h"
#include "ops/index_range.h"
#include "support/limits.h"

namespace circlet {
namespace {

bool is_computable(const Graph& graph, const Size& size) {
  const auto is_at_hand = [&](const Size& part) {
    return graph.size_sources.contains(part) || graph.computed_sizes.contains(part);
  };
  return size.is_known() || is_at_hand(size) || std::ranges::all_of(leaves(size), is_at_hand);
}

Value extreme_like(Value x, bool highest) {
  const Array extreme = visit_dtype(x.dtype(), [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return Array::of<T>({highest ? Limits::infinity() : -Limits::infinity()}, {});
    return Array::of<T>({highest ? Limits::max() : Limits::lowest()}, {});
  });
  return x.graph().add_constant(extreme, x.type().quantization);
}

// Whether the operators that made the indices rule out negative ones. A sum that overflows is no valid index anyway.
bool counts_from_start(Value indices, int& nodes_left) {
  const DType dtype = indices.dtype();
  if (dtype == DType::BOOL || dtype == DType::UINT8) return true;
  if (const auto fixed = indices.integers()) return std::ranges::all_of(*fixed, [](int64_t i) { return i >= 0; });
  const Shape* elements = indices.elements();
  if (elements && std::ranges::all_of(*elements, [](const Size& index) { return always_at_least(index, 0); }))
    return true;
  const Node* node = indices.producer();
  if (!node || (dtype != DType::INT32 && dtype != DType::INT64) || --nodes_left < 0) return false;
  const auto holds_for = [&](Value x) { return counts_from_start(x, nodes_left); };
  switch (node->op) {
    using enum Op;
    case ARG_MAX:
    case ARG_MIN:
    case WHERE:
    case ABS:
      return true;
    case TOPK_V2:
      return indices == node->output(1);
    case RANGE:
      return node->input(2).scalar() > 0 && holds_for(node->input(0));
    case FLOOR_MOD:
      return holds_for(node->input(1));
    case MAXIMUM:
      return holds_for(node->input(1)) || holds_for(node->input(0));
    case SELECT_V2:
      return holds_for(node->input(1)) && holds_for(node->input(2));
    case ADD:
    case MUL:
    case DIV:
    case FLOOR_DIV:
    case MINIMUM:
    case CONCATENATION:
    case PACK:
      return std::ranges::all_of(node->inputs(), holds_for);
    case CAST:
    case RESHAPE:
    case SQUEEZE:
    case EXPAND_DIMS:
    case GATHER:
    case TRANSPOSE:
    case SLICE:
    case STRIDED_SLICE:
    case TILE:
    case BROADCAST_TO:
    case SUM:
    case CUMSUM:
    case REDUCE_MAX:
    case REDUCE_MIN:
      return holds_for(node->input(0));
    default:
      return false;
  }
}

bool counts_from_start(Value indices) {
  int nodes_left = 64;
  return counts_from_start(indices, nodes_left);
}

Size only(const Shape& sizes, Value x) {
  if (sizes.size() != 1) fail("one number is expected, not a tensor of shape ", x.shape());
  return sizes[0];
}

}  // namespace

Shape as_bounds(Value x, Interval range) {
  const Size count = product(x.shape());
  if (!count.is_constant() || count.value() > limits::kTrackedElements) {
    if (const auto fixed = x.integers()) return to_shape(*fixed);
    unsupported("it needs a list of sizes whose length is fixed, and this one's is ", count);
  }
  if (count == 0) return {};
  Graph& graph = x.graph();
  const Shape* elements = x.elements();
  if (!elements && is_float(x.dtype()) && x.constant()) return as_bounds(cast(x, DType::INT64), range);
  Shape sizes = elements ? *elements : Shape(count.value());
  Value narrowed;
  for (int64_t i = 0; i < count.value(); ++i) {
    Size& size = sizes[i];
    if (elements && size.is_constant()) size = std::clamp<int64_t>(size.value(), -INT32_MAX, INT32_MAX);
    if (elements && is_computable(graph, size)) continue;
    if (!narrowed)
      narrowed = cast(flatten(x.dtype() == DType::INT64 ? clip(x, -INT32_MAX, INT32_MAX) : x), DType::INT32);
    size = Size::unknown(range);
    const Value element = slice_axis(narrowed, 0, i, 1);
    element.tensor().elements = Shape{size};
    graph.computed_sizes[size] = element;
  }
  return sizes;
}

Shape as_sizes(Value x, Interval range) {
  const Value whole = is_float(x.dtype()) && x.constant() ? cast(x, DType::INT64) : x;
  for (const Size& size : whole.elements() ? *whole.elements() : Shape()) {
    if (size.is_constant() && (size.value() > limits::kDimension || size.value() < -limits::kDimension))
      fail("it is given the size ", size, "; the limit is ", limits::kDimension);
  }
  return as_bounds(whole, range);
}

Size as_size(Value x, Interval range) { return only(as_sizes(x, range), x); }

Size as_bound(Value x) { return only(as_bounds(x), x); }

Value lowest_like(Value x) { return extreme_like(x, false); }

Value highest_like(Value x) { return extreme_like(x, true); }

Value fill(const Shape& shape, Value value) {
  if (shape.empty()) return value;
  return known_to_be(make(Op::FILL, {sizes_value(value.graph(), shape), value}), shape);
}

void check_unrolling(int64_t count, std::string_view things) {
  if (count > limits::kUnrolledSteps)
    unsupported("it needs operators for each of ", count, " ", things, "; the limit is ", limits::kUnrolledSteps);
}

void allow_unrolling(Graph& graph, int64_t count, std::string_view things, int64_t weight) {
  check_unrolling(count, things);
  int64_t& steps = graph.model().unrolled_steps;
  if (steps + count * weight > limits::kUnrolledStepsInAll) {
    unsupported("it needs operators for each of ", count, " ", things, ", and the limit for the whole model, ",
                limits::kUnrolledStepsInAll, ", is used up");
  }
  steps += count * weight;
}

Value iota(Graph& graph, const Size& count, DType dtype) {
  constexpr int64_t kLongestStored = 1 << 14;
  if (count.is_constant() && count.value() <= kLongestStored)
    return integers(graph, axis_range(0, count.value()), dtype);
  const Value range =
      make(Op::RANGE, {scalar(graph, 0, DType::INT32), size_value(graph, count), scalar(graph, 1, DType::INT32)});
  return cast(known_to_be(range, {count}), dtype);
}

Value along(Value vector, int64_t axis, int64_t rank) {
  Shape shape(rank - normalized_axis(axis, rank), 1);
  shape[0] = product(vector.shape());
  return reshape(vector, shape);
}

Dims axis_range(int64_t first, int64_t last) {
  Dims axes;
  for (int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Dims normalized_axes(Dims axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalized_axis(axis, rank);
  if (std::set(axes.begin(), axes.end()).size() != axes.size()) fail("the axes ", axes, " name one twice");
  return axes;
}

Value take_every(Value x, int64_t axis, const Size& begin, const Size& count, int64_t step) {
  if (step == 1 || count == 1 || count == 0) return slice_axis(x, axis, begin, count);
  axis = normalized_axis(axis, x.rank());
  Shape begins(x.rank());
  Shape ends(x.rank());
  Dims steps(x.rank(), 1);
  Shape shape = x.shape();
  begins[axis] = begin;
  ends[axis] = begin + (count - 1) * step + (step > 0 ? 1 : -1 - x.size(axis));
  steps[axis] = step;
  shape[axis] = count;
  const int64_t whole = ((int64_t{1} << x.rank()) - 1) ^ (int64_t{1} << axis);
  Graph& graph = x.graph();
  return known_to_be(make({Op::STRIDED_SLICE, {{"begin_mask", whole}, {"end_mask", whole}}},
                          {x, sizes_value(graph, begins), sizes_value(graph, ends), integers(graph, steps)}),
                     shape);
}

Value from_start(Value indices, const Size& size) {
  const std::optional<IndexRange> range = index_range(indices);
  if ((range && always_at_least(range->lowest, 0)) || counts_from_start(indices)) return indices;
  const Value wrapped = indices + size_like(indices, size);
  return indices.scalar() ? wrapped : select(less(indices, 0), wrapped, indices);
}

Value mirrored(Value positions, const Size& size, bool repeats_edge) {
  const Size period = repeats_edge ? 2 * size : max(2 * size - 2, 1);
  const Value phase = floor_mod(positions, size_like(positions, period));
  return minimum(phase, size_like(positions, repeats_edge ? period - 1 : period) - phase);
}

Value element_positions(const Shape& shape, Value indices, int64_t axis) {
  const int64_t rank = std::ssize(shape);
  if (indices.rank() != rank) fail("the indices have rank ", indices.rank(), " and the data rank ", rank);
  Graph& graph = indices.graph();
  const auto times_stride = [&](Value index, int64_t of) {
    const Size stride = product(sizes_between(shape, of + 1, rank));
    return stride == 1 ? index : index * size_value(graph, stride);
  };
  expect_indices_within(indices, shape[axis], /*counts_back=*/true, graph.conditions);
  Value positions = times_stride(cast(from_start(indices, shape[axis]), DType::INT32), axis);
  for (int64_t other = 0; other < rank; ++other) {
    if (other == axis || indices.size(other) == 1) continue;
    graph.conditions.at_least(shape[other], indices.size(other), Subject::axis(other));
    positions = positions + along(times_stride(iota(graph, indices.size(other)), other), other, rank);
  }
  return positions;
}

Value slice_positions(const Shape& shape, Value indices, int64_t batch_axes) {
  Graph& graph = indices.graph();
  const int64_t depth = indices.size(-1).value();
  if (batch_axes < 0 || batch_axes >= indices.rank() || batch_axes + depth > std::ssize(shape))
    fail("indices of shape ", indices.shape(), " do not fit data of shape ", shape);
  const Shape indexed = sizes_between(shape, batch_axes, batch_axes + depth);
  Shape strides;
  for (int64_t axis = 0; axis < depth; ++axis) strides.push_back(product(sizes_between(indexed, axis + 1, depth)));
  for (int64_t axis = 0; indices.constant() && axis < depth; ++axis)
    expect_indices_within(slice_axis(indices, -1, axis, 1), indexed[axis], /*counts_back=*/true, graph.conditions);
  Value tuples = cast(indices, DType::INT32);
  if (!counts_from_start(tuples)) tuples = select(less(tuples, 0), tuples + sizes_value(graph, indexed), tuples);
  const Value positions =
      depth == 1 ? squeeze(tuples, {-1}) : reduce(Op::SUM, tuples * sizes_value(graph, strides), {-1}, false);
  if (batch_axes == 0) return positions;
  Shape batches(positions.rank(), 1);
  for (int64_t axis = 0; axis < batch_axes; ++axis)
    batches[axis] = graph.conditions.equal(shape[axis], indices.size(axis), Subject::axis(axis));
  return positions + reshape(iota(graph, product(batches)) * size_value(graph, product(indexed)), batches);
}

Ranked top(Value x, const Size& count, bool largest) {
  // -1 - x reverses the order of integers without overflow.
  const auto ordered = [&](Value y) { return largest ? y : is_float(y.dtype()) ? -y : -1 - y; };
  const std::vector<Value> results = make_all(Op::TOPK_V2, {ordered(x), size_value(x.graph(), count)});
  Shape shape = x.shape();
  shape.back() = count;
  return {ordered(known_to_be(results[0], shape)), known_to_be(results[1], shape)};
}

Value sum_into(Value positions, Value rows, const Size& count) {
  Shape shape = rows.shape();
  shape.at(0) = count;
  return known_to_be(make(Op::SCATTER_ND, {unsqueeze(positions, {1}), rows, sizes_value(rows.graph(), shape)}), shape);
}

Value arg_extremum(Op op, Value x, int64_t axis, DType dtype) {
  return make({op, {{"output_type", dtype}}}, {x, integers(x.graph(), {normalized_axis(axis, x.rank())}, Dims{})});
}

}  // namespace circlet
