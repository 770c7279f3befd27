// Operators that scale each element by what its neighbours along an axis hold.
#include <cmath>

#include "kernels/parallel.h"
#include "kernels/vector_math.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

void last_axis_shape(ShapeCall& op) { op.set_shape(op.shape_from_rank(0, 1)); }

using RowLoop = std::function<void(const float* from, float* to, ptrdiff_t length)>;

// Calls `row` for each line along the last axis.
void for_rows(const Array& x, Array& result, const RowLoop& row) {
  const Around around(x.dims(), -1);
  parallel_for(around.outer, static_cast<double>(around.length), [&](ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t i = begin; i < end; ++i)
      row(x.data<float>() + i * around.length, result.data<float>() + i * around.length, around.length);
  });
}

Arrays by_rows(const KernelCall& op, const RowLoop& row) {
  Array result = op.allocate();
  for_rows(op.array(), result, row);
  return result;
}

// Leaves the squares in `scratch`.
float sum_of_squares(const float* from, float* scratch, ptrdiff_t length) {
  for_lanes(length, [=]<class V>(ptrdiff_t i) { store(scratch + i, load<V>(from + i) * load<V>(from + i)); });
  return sum_of(scratch, length);
}

RowLoop softmax_loop(const KernelCall& op) {
  return [beta = op.option<float>("beta")](const float* from, float* to, ptrdiff_t length) {
    softmax(from, to, length, beta);
  };
}

Arrays softmax_rows(const KernelCall& op) { return by_rows(op, softmax_loop(op)); }

Prepared prepare_softmax(const KernelCall& op) {
  if (op.input().dtype() != DType::FLOAT32 || op.results[0].dtype != DType::FLOAT32) return nullptr;
  return [row = softmax_loop(op)](std::span<Array> operands) {
    Array result = room_for_result(operands, DType::FLOAT32, operands[0].dims());
    for_rows(operands[0], result, row);
    return result;
  };
}

Arrays log_softmax(const KernelCall& op) {
  return by_rows(op, [](const float* from, float* to, ptrdiff_t length) {
    const float peak = largest_of(from, length);
    std::transform(from, from + length, to, [=](float x) { return x - peak; });
    map_floats<MapKind::Exp>(to, to, length);
    const float total = std::log(sum_of(to, length));
    std::transform(from, from + length, to, [=](float x) { return x - peak - total; });
  });
}

Arrays l2_normalized(const KernelCall& op) {
  return by_rows(op, [](const float* from, float* to, ptrdiff_t length) {
    constexpr float kLeastNorm = 1e-6F;
    const float norm = std::max(std::sqrt(sum_of_squares(from, to, length)), kLeastNorm);
    std::transform(from, from + length, to, [=](float x) { return x / norm; });
  });
}

Arrays local_response(const KernelCall& op) {
  const int64_t radius = op.option("radius");
  const auto bias = op.option<float>("bias");
  const auto alpha = op.option<float>("alpha");
  const auto beta = op.option<float>("beta");
  return by_rows(op, [=](const float* from, float* to, ptrdiff_t length) {
    for (ptrdiff_t i = 0; i < length; ++i) {
      float squares = 0;
      for (int64_t j = std::max<int64_t>(i - radius, 0); j < std::min<int64_t>(i + radius + 1, length); ++j)
        squares += from[j] * from[j];
      to[i] = from[i] * std::pow(bias + alpha * squares, -beta);
    }
  });
}

// A scale or an offset has one element, or one for each channel.
void expect_per_channel(const ShapeCall& op, size_t index, const Size& channels) {
  if (op.input(index).has_rank() && product(op.shape(index)) != 1) {
    op.expect_count(index, channels, "the length of gamma or beta and the number of channels");
  }
}

std::vector<float> per_channel(const KernelCall& op, size_t index, int64_t channels) {
  return op.constant(index).reshaped({op.constant(index).count()}).broadcast({channels}).to_vector<float>();
}

void rms_norm_shape(ShapeCall& op) {
  last_axis_shape(op);
  expect_per_channel(op, 1, op.shape().back());
}

Arrays rms_normalized(const KernelCall& op) {
  const std::vector<float> gamma = per_channel(op, 1, op.dims().back());
  const auto epsilon = op.option<float>("epsilon");
  return by_rows(op, [&](const float* from, float* to, ptrdiff_t length) {
    const float scale = 1 / std::sqrt(sum_of_squares(from, to, length) / static_cast<float>(length) + epsilon);
    for_lanes(length, [&]<class V>(ptrdiff_t i) { store(to + i, load<V>(from + i) * scale * load<V>(&gamma[i])); });
  });
}

// ONE reads rank 3 as [batch, channels, length], and rank 4 with the channels last.
int64_t instance_channel_axis(Value x) { return x.rank() == 3 ? 1 : -1; }

void instance_norm_shape(ShapeCall& op) {
  op.set_shape(op.shape_from_rank(0, 3));
  for (const size_t i : {1, 2}) expect_per_channel(op, i, op.input().size(instance_channel_axis(op.input())));
}

// Normalizes each column of [length, width].
void normalize_columns(const float* from, float* to, ptrdiff_t length, ptrdiff_t width, const float* gamma,
                       const float* beta, float epsilon) {
  std::vector<double> means(width);
  std::vector<double> squares(width);
  const auto for_each = [&](auto visit) {
    for (ptrdiff_t row = 0; row < length * width; row += width) {
      for (ptrdiff_t column = 0; column < width; ++column) visit(row + column, column);
    }
  };
  for_each([&](ptrdiff_t i, ptrdiff_t column) { means[column] += from[i]; });
  for (double& mean : means) mean /= static_cast<double>(length);
  for_each(
      [&](ptrdiff_t i, ptrdiff_t column) { squares[column] += (from[i] - means[column]) * (from[i] - means[column]); });
  std::vector<double> scales(width);
  for (ptrdiff_t column = 0; column < width; ++column) {
    scales[column] = gamma[column] / std::sqrt(squares[column] / static_cast<double>(length) + epsilon);
  }
  for_each([&](ptrdiff_t i, ptrdiff_t column) {
    to[i] = static_cast<float>((from[i] - means[column]) * scales[column]) + beta[column];
  });
}

Arrays instance_normalized(const KernelCall& op) {
  const Array x = op.array();
  const ptrdiff_t channels = Around(x.dims(), instance_channel_axis(op.input())).length;
  const std::vector<float> gamma = per_channel(op, 1, channels);
  const std::vector<float> beta = per_channel(op, 2, channels);
  const ptrdiff_t length = Around(x.dims(), 0).inner / channels;
  // With the channels last, an image is a matrix with a column for each. Otherwise each channel is a column of its own.
  const ptrdiff_t width = x.rank() == 3 ? 1 : channels;
  Array result = op.allocate();
  for (ptrdiff_t first = 0; first < x.count(); first += length * width) {
    const ptrdiff_t channel = first / length % channels;
    normalize_columns(x.data<float>() + first, result.data<float>() + first, length, width, &gamma[channel],
                      &beta[channel], op.option<float>("epsilon"));
  }
  return result;
}

const LayoutTraits kAlongLastAxis{.roles = {Data, Other}, .effect = AxisEffect::LastAxis};

const Family kNormalizeFamily{
    {.op = Op::SOFTMAX,
     .shape = last_axis_shape,
     .evaluator = with_prepare(reals(softmax_rows), prepare_softmax),
     .layout = kAlongLastAxis,
     .quantization = {.kernel = FixedScale, .scale = 1.0F / 256, .zero_point = INT8_MIN}},
    {.op = Op::LOG_SOFTMAX,
     .shape = last_axis_shape,
     .evaluator = reals(log_softmax),
     .layout = kAlongLastAxis,
     .quantization = {.optional_kernel = FixedScale, .scale = 1.0F / 16, .zero_point = INT8_MAX}},
    {.op = Op::L2_NORMALIZATION,
     .shape = last_axis_shape,
     .evaluator = reals(l2_normalized),
     .layout = kAlongLastAxis,
     .quantization = {.optional_kernel = FixedScale, .scale = 1.0F / 128, .zero_point = 0}},
    {.op = Op::LOCAL_RESPONSE_NORMALIZATION, .shape = last_axis_shape, .evaluator = reals(local_response)},
    {.op = Op::RMS_NORM,
     .shape = rms_norm_shape,
     .evaluator = reals(rms_normalized),
     .layout = kAlongLastAxis,
     .quantization = kMayRescale},
    {.op = Op::INSTANCE_NORM,
     .shape = instance_norm_shape,
     .evaluator = reals(instance_normalized),
     .quantization = kMayRescale,
     .applies_activation = true},
};

}  // namespace
}  // namespace circlet::ops
