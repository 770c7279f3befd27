// Reductions over axes, global pools, ArgMax, ArgMin, CumSum and CumProd.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "builder/indices.h"
#include "formats/onnx/lowerings/summation.h"

namespace circlet::onnx {
namespace {

// What `op` gives on no elements.
Value identity_element(Op op, Value x) {
  if (op == Op::REDUCE_MAX) return lowest_like(x);
  if (op == Op::REDUCE_MIN) return highest_like(x);
  return scalar_like(x, op == Op::REDUCE_PROD ? 1 : 0);
}

struct Reducer {
  Dims axes;
  bool keep_dims;

  Value operator()(Op op, Value x) const {
    if (axes.empty()) return x;
    if (!std::ranges::contains(x.shape(), Size(0))) return reduce_accurately(op, x, axes, keep_dims);
    Shape shape = x.shape();
    for (const int64_t axis : axes) shape[axis] = 1;
    return without_kept_axes(fill(shape, identity_element(op, x)));
  }
  Value without_kept_axes(Value x) const { return keep_dims ? x : squeeze(x, axes); }
};

Reducer reducer_of(Lowering& g) {
  const int64_t rank = g.input(0).rank();
  Dims axes = g.integers_or_input("axes", 1).value_or(Dims());
  if (g.integer("noop_with_empty_axes", 0) == 0 && axes.empty()) axes = axis_range(0, rank);
  for (int64_t& axis : axes) axis = normalized_axis(axis, rank);
  const std::set distinct(axes.begin(), axes.end());
  return {.axes = {distinct.begin(), distinct.end()}, .keep_dims = g.integer("keepdims", 1) != 0};
}

template <Op op>
Results plain(Lowering& g) {
  return reducer_of(g)(op, g.input(0));
}

Results reduce_mean(Lowering& g) {
  const Value x = g.input(0);
  const Reducer reducer = reducer_of(g);
  if (is_float(x.dtype()) || x.type().is_quantized()) return reducer(Op::MEAN, x);
  return reducer(Op::SUM, x) / size_like(x, max(product(permuted(x.shape(), reducer.axes)), 1));
}

Results absolute_sum(Lowering& g) { return reducer_of(g)(Op::SUM, abs(g.input(0))); }

Results sum_of_squares(Lowering& g) { return reducer_of(g)(Op::SUM, g.input(0) * g.input(0)); }

Value euclidean_norm(const Reducer& reducer, Value x) { return sqrt(reducer(Op::SUM, square(x))); }

Value log_sum(const Reducer& reducer, Value x) { return log(reducer(Op::SUM, x)); }

// Shifted by the largest element, so that nothing overflows. An infinite shift would give NaN.
Value log_sum_exp(const Reducer& reducer, Value x) {
  if (std::ranges::contains(x.shape(), Size(0))) return reducer(Op::REDUCE_MAX, x);
  const Reducer keeping{.axes = reducer.axes, .keep_dims = true};
  const Value largest = keeping(Op::REDUCE_MAX, x);
  const Value is_finite = less_equal(abs(largest), FLT_MAX);
  const Value result = log(keeping(Op::SUM, exp(x - select(is_finite, largest, 0)))) + largest;
  return reducer.without_kept_axes(select(is_finite, result, largest));
}

template <Value (*formula)(const Reducer&, Value)>
Results in_floats(Lowering& g) {
  return cast(formula(reducer_of(g), cast(g.input(0), DType::FLOAT32)), g.input(0).dtype());
}

Reducer over_space(Value x) { return {.axes = axis_range(2, x.rank()), .keep_dims = true}; }

template <Op op>
Results global_pool(Lowering& g) {
  return over_space(g.input(0))(op, g.input(0));
}

Results global_lp_pool(Lowering& g) {
  const Value x = g.input(0);
  const auto p = static_cast<double>(g.integer("p", 2));
  return p == 2 ? euclidean_norm(over_space(x), x) : pow(over_space(x)(Op::SUM, pow(abs(x), p)), 1 / p);
}

template <Op op>
Results arg(Lowering& g) {
  const Value x = g.input(0);
  const int64_t axis = normalized_axis(g.integer("axis", 0), x.rank());
  const bool last = g.integer("select_last_index", 0) != 0;
  Value position =
      arg_extremum(op, last ? make(Op::REVERSE_V2, {x, integers(g.graph(), {axis})}) : x, axis, DType::INT64);
  if (last) position = size_like(position, x.size(axis) - 1) - position;
  return g.integer("keepdims", 1) != 0 ? unsqueeze(position, {axis}) : position;
}

Results cumulative_sum(Lowering& g) {
  const Value x = g.input(0);
  Value axis = cast(reshape(g.input(1), {}), DType::INT32);
  if (const auto fixed = axis.integers()) axis = integers(g.graph(), {normalized_axis(fixed->at(0), x.rank())}, Dims{});
  return make({Op::CUMSUM, {{"exclusive", g.integer("exclusive", 0) != 0}, {"reverse", g.integer("reverse", 0) != 0}}},
              {x, axis});
}

// Circle has no such operator. Each round doubles the number of elements that a product spans.
Results cumulative_product(Lowering& g) {
  Value x = g.input(0);
  const Dims given_axis = g.constant_integers(1);
  if (given_axis.size() != 1) fail("it needs one axis, not ", given_axis);
  const int64_t axis = normalized_axis(given_axis[0], x.rank());
  const Size length = x.size(axis);
  if (!length.is_constant()) unsupported("the size of its axis must be fixed, but is ", length);
  const bool is_reversed = g.integer("reverse", 0) != 0;
  // Moves the elements on by `places`, and fills up with ones.
  const auto shifted = [&](Value values, int64_t places) {
    Shape before(values.rank());
    Shape after(values.rank());
    (is_reversed ? after : before)[axis] = places;
    return slice_axis(pad(values, before, after, scalar_like(values, 1)), axis, after[axis], length);
  };
  if (g.integer("exclusive", 0) != 0) x = shifted(x, 1);
  for (int64_t span = 1; span < length.value(); span *= 2) x = x * shifted(x, span);
  return x;
}

constexpr std::string_view kAxes = "The axes must be constant.";

const Family kReductions{
    {"ArgMax", arg<Op::ARG_MAX>},
    {"ArgMin", arg<Op::ARG_MIN>},
    {"CumProd", cumulative_product, "The axis must be constant, and its size fixed."},
    {"CumSum", cumulative_sum},
    {"GlobalAveragePool", global_pool<Op::MEAN>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global_pool<Op::REDUCE_MAX>},
    {"ReduceL1", absolute_sum, kAxes},
    {"ReduceL2", in_floats<euclidean_norm>, kAxes},
    {"ReduceLogSum", in_floats<log_sum>, kAxes},
    {"ReduceLogSumExp", in_floats<log_sum_exp>, kAxes},
    {"ReduceMax", plain<Op::REDUCE_MAX>, kAxes},
    {"ReduceMean", reduce_mean, kAxes},
    {"ReduceMin", plain<Op::REDUCE_MIN>, kAxes},
    {"ReduceProd", plain<Op::REDUCE_PROD>, kAxes},
    {"ReduceSum", plain<Op::SUM>, kAxes},
    {"ReduceSumSquare", sum_of_squares, kAxes},
};

}  // namespace
}  // namespace circlet::onnx
