// Operators that sum up, or search, along axes.
#include <cmath>

#include "kernels/parallel.h"
#include "kernels/vector_math.h"
#include "ops/elements.h"
#include "ops/encoding.h"
#include "ops/entry.h"
#include "ops/fixed_point.h"

namespace circlet::ops {
namespace {

void reduce_shape(ShapeCall& op) {
  const Shape& input = op.shape();
  const bool keeps = op.option<bool>("keep_dims");
  if (keeps) op.set_shape(unknown_shape(std::ssize(input)));
  if (input.empty()) return op.set_shape({});
  const std::vector<bool> reduced = op.named_axes(1, std::ssize(input));
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis] || keeps) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  op.set_shape(shape);
}

// The input's sizes, with 1 along the reduced axes.
Dims kept_dims(const KernelCall& op) {
  Dims dims = op.dims();
  if (dims.empty()) return dims;
  for (const int64_t axis : op.integers(1)) dims[normalized_axis(axis, std::ssize(dims))] = 1;
  return dims;
}

Size reduced_pair(Op code, const Size& a, const Size& b) {
  if (code == Op::SUM) return a + b;
  if (code == Op::REDUCE_PROD) return a * b;
  if (code == Op::REDUCE_MAX || code == Op::REDUCE_ANY) return max(a, b);
  return min(a, b);
}

std::optional<Shape> reduced_elements(const KernelCall& op) {
  const Shape* input = is_float_constant(op.input()) ? nullptr : op.input().elements();
  if (!input || input->empty() || !op.input(1).integers()) return std::nullopt;
  // For each element of the input, the element of the result that it goes into.
  const Dims targets = broadcast_indices(kept_dims(op), op.dims());
  Shape elements;
  for (size_t i = 0; i < targets.size(); ++i) {
    const Size& next = (*input)[i];
    if (targets[i] == std::ssize(elements)) {
      elements.push_back(next);
      continue;
    }
    Size& total = elements[targets[i]];
    total = reduced_pair(op.operation.op, total, next);
  }
  const bool has_overflowed = is_known(*input) && !is_known(elements);
  return has_overflowed ? std::nullopt : std::optional(elements);
}

void arg_shape(ShapeCall& op) {
  op.set_dtype(index_dtype(op.option<DType>("output_type")));
  Shape shape = op.shape_from_rank(0, 1);
  op.set_shape(unknown_shape(std::ssize(shape) - 1));
  const int64_t axis = normalized_axis(op.integer(1), std::ssize(shape));
  shape.erase(shape.begin() + axis);
  op.set_shape(shape);
}

// Reduces the middle axis. Rows are combined in blocks first, which keeps a long float sum accurate.
template <class T, class Combine>
void reduce_middle(const T* from, const Around& around, T start, Combine combine, T* to) {
  const auto [outer, length, inner] = around;
  const ptrdiff_t block = std::max<ptrdiff_t>(256, std::lround(std::sqrt(length)));
  std::vector<T> partial(inner);
  for (ptrdiff_t i = 0; i < outer; ++i, to += inner) {
    std::fill_n(to, inner, start);
    for (ptrdiff_t first = 0; first < length; first += block) {
      std::ranges::fill(partial, start);
      for (ptrdiff_t row = first; row < std::min(length, first + block); ++row, from += inner) {
        std::transform(partial.begin(), partial.end(), from, partial.begin(), combine);
      }
      std::transform(partial.begin(), partial.end(), to, to, combine);
    }
  }
}

template <class T>
void reduce_middle(Op code, const T* from, const Around& around, T* to) {
  using Range = std::numeric_limits<T>;
  const T highest = Range::has_infinity ? Range::infinity() : Range::max();
  const T lowest = Range::has_infinity ? -highest : Range::lowest();
  if (code == Op::REDUCE_PROD)
    return reduce_middle(from, around, T{1}, [](T a, T b) { return wrapping_mul(a, b); }, to);
  if (code == Op::REDUCE_MIN || code == Op::REDUCE_ALL) {
    return reduce_middle(
        from, around, code == Op::REDUCE_ALL ? T{1} : highest, [](T a, T b) { return smaller(a, b); }, to);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (around.inner == 1 && code != Op::REDUCE_ANY) {
      const auto of_row = code == Op::REDUCE_MAX ? largest_of : sum_of;
      for (ptrdiff_t i = 0; i < around.outer; ++i) to[i] = of_row(from + i * around.length, around.length);
      return;
    }
  }
  if (code == Op::SUM || code == Op::MEAN)
    return reduce_middle(from, around, T{0}, [](T a, T b) { return wrapping_add(a, b); }, to);
  reduce_middle(from, around, code == Op::REDUCE_ANY ? T{0} : lowest, [](T a, T b) { return larger(a, b); }, to);
}

// Takes neighbouring axes together, from the last to the first. A mean is left as a sum.
Array reduce_axes(const KernelCall& op, Array x) {
  const Dims kept = kept_dims(op);
  Dims dims = op.dims();
  for (size_t end = dims.size(); end > 0; --end) {
    if (dims[end - 1] == kept[end - 1]) continue;
    int64_t length = 1;
    for (size_t axis = end; axis > 0 && kept[axis - 1] == 1; --axis) {
      length *= dims[axis - 1];
      dims[axis - 1] = 1;
    }
    Around around(dims, static_cast<int64_t>(end) - 1);
    around.length = static_cast<ptrdiff_t>(length);
    x = with_numbers(x, [&]<class T>(const T* from) {
      Array smaller(dtype_of<T>(), dims);
      reduce_middle(op.operation.op, from, around, smaller.data<T>());
      return smaller;
    });
  }
  return x.reshaped(op.result_dims());
}

int64_t terms_of(const KernelCall& op) { return op.constant().count() / element_count(op.result_dims()); }

Arrays reduced(const KernelCall& op) {
  const Array totals = reduce_axes(op, op.array());
  const Op code = op.operation.op;
  if (op.constant().count() == 0 && is_integer(op.input().dtype()) &&
      (code == Op::REDUCE_MAX || code == Op::REDUCE_MIN)) {
    // The extremes of the narrow type: a float saturates where a wide integer would wrap.
    return filled_like(Array::of<float>({code == Op::REDUCE_MAX ? Clamp().low : Clamp().high}), op.result_dims());
  }
  if (code != Op::MEAN) return totals;
  return with_numbers(totals, [&]<class T>(const T* from) {
    Array means = op.allocate(dtype_of<T>());
    // The mean of nothing is NaN in floats, and 0 in integers.
    const auto terms = static_cast<T>(std::max<int64_t>(terms_of(op), std::is_integral_v<T> ? 1 : 0));
    std::transform(from, from + means.count(), means.data<T>(), [=](T total) { return total / terms; });
    return means;
  });
}

Multiplier mean_scale(const KernelCall& op) {
  return Multiplier(PerTensor(op.input().type()).scale / PerTensor(op.results[0]).scale).divided(terms_of(op));
}

Arrays quantized_mean(const KernelCall& op) {
  if (!is_per_tensor(op.input().type()) || !is_per_tensor(op.results[0]) || op.constant().count() == 0) return {};
  Array sums = reduce_axes(op, without_zero_point(op, 0).cast(DType::INT64));
  mean_scale(op).apply(std::span(sums.data<int64_t>(), sums.count()), 1);
  return to_stored_result(op, sums);
}

// The input around its reduced axes. Absent unless those are neighbours, and it has elements.
std::optional<Around> around_reduced_axes(const KernelCall& op) {
  const Dims dims = op.dims();
  const Dims kept = kept_dims(op);
  const auto first = std::ranges::mismatch(dims, kept).in1 - dims.begin();
  if (first == std::ssize(dims) || op.constant().count() == 0) return std::nullopt;
  auto end = first;
  while (end < std::ssize(dims) && kept[end] == 1) ++end;
  if (!std::equal(dims.begin() + end, dims.end(), kept.begin() + end)) return std::nullopt;
  return Around(
      {element_count(std::span(dims).first(first)), terms_of(op), element_count(std::span(dims).subspan(end))}, 1);
}

// Calls `sum(first, count, place)`: for `count` neighbouring results from `place` on, whose terms start at `first`.
void for_sums(const Around& around, const std::function<void(ptrdiff_t, ptrdiff_t, ptrdiff_t)>& sum) {
  constexpr ptrdiff_t kColumns = 64;
  const auto [outer, length, inner] = around;
  const ptrdiff_t parts = (inner + kColumns - 1) / kColumns;
  parallel_for(outer * parts, static_cast<double>(length * std::min(inner, kColumns)) / 8,
               [&](ptrdiff_t begin, ptrdiff_t end) {
                 for (ptrdiff_t task = begin; task < end; ++task) {
                   const ptrdiff_t column = task % parts * kColumns;
                   sum(task / parts * length * inner + column, std::min(kColumns, inner - column),
                       task / parts * inner + column);
                 }
               });
}

Prepared float_sums(const KernelCall& op, Around around) {
  const float terms = op.operation.op == Op::MEAN ? static_cast<float>(around.length) : 1;
  return [around, terms, dims = op.result_dims()](std::span<Array> operands) {
    Array result(DType::FLOAT32, dims);
    const float* from = operands[0].data<float>();
    float* to = result.data<float>();
    for_sums(around, [&](ptrdiff_t first, ptrdiff_t count, ptrdiff_t place) {
      if (around.inner == 1)
        to[place] = sum_of(from + first, around.length);
      else
        loops().sum_columns(from + first, around.length, count, around.inner, to + place);
      for (float& total : std::span(to + place, count)) total /= terms;
    });
    return result;
  };
}

Prepared byte_means(const KernelCall& op, Around around, ByteResult stored) {
  return [around, stored, form = byte_form(op.input().type()), scale = mean_scale(op), dtype = op.results[0].dtype,
          dims = op.result_dims()](std::span<Array> operands) {
    Array result(dtype, dims);
    std::vector<int32_t> sums(result.count());
    for_sums(around, [&](ptrdiff_t first, ptrdiff_t count, ptrdiff_t place) {
      loops().sum_byte_columns(&operands[0].bytes()[first], form, around.length, count, around.inner, &sums[place]);
    });
    Dims steps(sums.begin(), sums.end());
    scale.apply(steps, 1);
    std::ranges::transform(steps, result.bytes().begin(), [&](int64_t step) {
      return static_cast<std::byte>(std::clamp<int64_t>(step + stored.form.zero_point, stored.low, stored.high));
    });
    return result;
  };
}

Prepared prepare_sum(const KernelCall& op) {
  constexpr ptrdiff_t kMostBytesInASum = 1 << 23;
  const std::optional<Around> around = around_reduced_axes(op);
  if (!around) return nullptr;
  if (op.input().dtype() == DType::FLOAT32 && op.results[0].dtype == DType::FLOAT32) return float_sums(op, *around);
  const std::optional<ByteResult> stored = op.operation.op == Op::MEAN ? byte_result(op) : std::nullopt;
  const bool has_bytes = stored && has_plain_bytes(op.input().type()) && around->length < kMostBytesInASum;
  return has_bytes ? byte_means(op, *around, *stored) : nullptr;
}

// The first of equal extremes.
Arrays arg_extreme(const KernelCall& op) {
  const Around around(op.dims(), op.integer(1));
  if (around.length == 0) fail("it searches an empty axis");
  const bool largest = op.operation.op == Op::ARG_MAX;
  return with_numbers(op.array(), [&]<class T>(const T* from) {
    const auto [outer, length, inner] = around;
    Array result = op.allocate(DType::INT64);
    int64_t* to = result.data<int64_t>();
    for (ptrdiff_t line = 0; line < outer * inner; ++line) {
      const T* x = from + line / inner * length * inner + line % inner;
      ptrdiff_t best = 0;
      for (ptrdiff_t i = 1; i < length; ++i) {
        if (largest ? x[i * inner] > x[best * inner] : x[i * inner] < x[best * inner]) best = i;
      }
      to[line] = best;
    }
    return result;
  });
}

Arrays cumulative_sum(const KernelCall& op) {
  const Around around(op.dims(), op.integer(1));
  const bool exclusive = op.option<bool>("exclusive");
  const bool reverse = op.option<bool>("reverse");
  return with_numbers(op.array(), [&]<class T>(const T* from) {
    const auto [outer, length, inner] = around;
    Array result = op.allocate(dtype_of<T>());
    T* to = result.data<T>();
    for (ptrdiff_t line = 0; line < outer * inner; ++line) {
      T total = 0;
      for (ptrdiff_t i = 0; i < length; ++i) {
        const ptrdiff_t index = reverse ? length - 1 - i : i;
        const ptrdiff_t place = (line / inner * length + index) * inner + line % inner;
        const T before = total;
        total = wrapping_add(total, from[place]);
        to[place] = exclusive ? before : total;
      }
    }
    return result;
  });
}

const LayoutTraits kReducesAxes{.roles = {Data, Axes}, .effect = AxisEffect::Reduced};

Entry reduction(Op op, QuantizationTraits quantization = {}, Prepare prepare = nullptr) {
  return {.op = op,
          .shape = reduce_shape,
          .evaluator = with_prepare(numbers(reduced), prepare),
          .elements = reduced_elements,
          .layout = kReducesAxes,
          .quantization = quantization};
}

Entry arg_reduction(Op op) {
  return {.op = op,
          .shape = arg_shape,
          .evaluator = numbers(arg_extreme),
          .layout = kReducesAxes,
          .quantization = kMayKeepScale};
}

const Family kReduceFamily{
    reduction(Op::SUM, kMayRescale, prepare_sum),
    reduction(Op::REDUCE_PROD),
    reduction(Op::REDUCE_MAX, kMayKeepScale),
    reduction(Op::REDUCE_MIN, kMayKeepScale),
    reduction(Op::REDUCE_ANY),
    reduction(Op::REDUCE_ALL),
    {.op = Op::MEAN,
     .shape = reduce_shape,
     .evaluator = with_prepare(numbers(reduced, quantized_mean), prepare_sum),
     .layout = kReducesAxes,
     .quantization = {.kernel = Rescales}},
    arg_reduction(Op::ARG_MAX),
    arg_reduction(Op::ARG_MIN),
    {.op = Op::CUMSUM, .shape = same_as_input, .evaluator = numbers(cumulative_sum), .layout = {.roles = {Data, Axes}}},
};

}  // namespace
}  // namespace circlet::ops
