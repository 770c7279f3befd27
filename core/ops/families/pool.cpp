// Pooling.
#include <cmath>

#include "kernels/channelwise.h"
#include "ops/activation.h"
#include "ops/custom_options.h"
#include "ops/encoding.h"
#include "ops/families/slide.h"
#include "ops/fixed_point.h"

namespace circlet::ops {
namespace {

std::vector<Slide> pool_slides(const Call& op) {
  return slides_of(op, Shape{op.option("filter_height"), op.option("filter_width")});
}

void pool_shape(ShapeCall& op) { op.set_shape(slid_shape(op.shape(0, 4), pool_slides(op), op.conditions)); }

std::vector<Slide> argmax_pool_slides(const Call& op) {
  const Dims taps = custom_integers(op.operation, "ksize");
  const Dims strides = custom_integers(op.operation, "strides");
  const auto is_spatial = [](const Dims& x) {
    return x.size() == 4 && x[0] == 1 && x[3] == 1 && std::min(x[1], x[2]) >= 1 && std::max(x[1], x[2]) <= INT32_MAX;
  };
  if (!is_spatial(taps) || !is_spatial(strides)) unsupported("it has the window ", taps, " and the strides ", strides);
  const Padding padding = custom_text(op.operation, "padding") == "SAME" ? Padding::SAME : Padding::VALID;
  return {{.taps = taps[1], .stride = strides[1], .padding = padding},
          {.taps = taps[2], .stride = strides[2], .padding = padding}};
}

void argmax_pool_shape(ShapeCall& op) {
  op.set_shape(slid_shape(op.shape(0, 4), argmax_pool_slides(op), op.conditions));
  op.set_count(2);
  op.set_dtype(DType::INT64, 1);
}

Prepared pool_of(const KernelCall& op, WindowKind kind, DType dtype, Clamp clamp, ByteResult stored = {}) {
  const Channelwise layer(sliding_over(op.dims(), pool_slides(op)), kind, clamp, stored);
  return [layer, dtype, dims = op.result_dims()](std::span<Array> operands) {
    Array result(dtype, dims);
    layer(operands[0].bytes().data(), result.bytes().data());
    return result;
  };
}

Array pooled(const KernelCall& op, Array image, WindowKind kind) {
  return pool_of(op, kind, DType::FLOAT32, {})(std::span(&image, 1));
}

template <WindowKind kind>
Prepared prepare_pool(const KernelCall& op) {
  const Type& type = op.input().type();
  if (!same_encoding(type, op.results[0]) || !is_clamp(op.activation())) return nullptr;
  if (type.dtype == DType::FLOAT32) return pool_of(op, kind, type.dtype, clamp_of(op.activation()));
  const std::optional<ByteResult> stored = kind == WindowKind::FloatMax ? byte_result(op) : std::nullopt;
  if (!stored) return nullptr;
  return pool_of(op, stored->form.is_signed ? WindowKind::SignedMax : WindowKind::UnsignedMax, type.dtype, {}, *stored);
}

Array transformed(const Array& array, float (*function)(float)) {
  Array result(DType::FLOAT32, array.dims());
  std::transform(array.data<float>(), array.data<float>() + array.count(), result.data<float>(), function);
  return result;
}

Arrays max_pool(const KernelCall& op) { return pooled(op, op.floats(0), WindowKind::FloatMax); }

bool fits_in_floats(const KernelCall& op) {
  return is_float(op.input().dtype()) || bit_width(op.input().dtype()) <= 16;
}

Arrays average_pool(const KernelCall& op) { return pooled(op, op.array(), WindowKind::FloatMean); }

Arrays l2_pool(const KernelCall& op) {
  const Array squares = transformed(op.array(), [](float x) { return x * x; });
  return transformed(pooled(op, squares, WindowKind::FloatMean), [](float x) { return std::sqrt(x); });
}

// The stored values are averaged, so a half rounds away from the stored 0 and not from the real one.
Arrays quantized_average_pool(const KernelCall& op) {
  const Type& type = op.input().type();
  if (!is_per_tensor(type) || !same_encoding(type, op.results[0]) || !is_clamp(op.activation())) return {};
  Array steps = transformed(pooled(op, op.floats(0), WindowKind::FloatMean), [](float x) {
                  return std::round(x);
                }).cast(DType::INT64);
  const int64_t zero_point = PerTensor(type).zero_point;
  for (int64_t& step : std::span(steps.data<int64_t>(), steps.count())) step -= zero_point;
  return to_stored_result(op, steps);
}

// The place of the first largest value of channel 0 under the window at (y, x).
int64_t place_of_largest(const Sliding& sliding, const float* image, int64_t y, int64_t x) {
  const Track::Reach rows = sliding.tracks[1].reach(y);
  const Track::Reach columns = sliding.tracks[2].reach(x);
  int64_t best = -1;
  for (int64_t row = rows.place; row < rows.place + rows.count; ++row) {
    for (int64_t column = columns.place; column < columns.place + columns.count; ++column) {
      const int64_t place = (row * sliding.tracks[2].size + column) * sliding.channels;
      if (best < 0 || image[place] > image[best]) best = place;
    }
  }
  return best;
}

Arrays argmax_pool(const KernelCall& op) {
  const Array images = op.array();
  const Sliding sliding = sliding_over(images.dims(), argmax_pool_slides(op));
  const bool counts_batch = custom_flag(op.operation, "include_batch_in_index");
  const Dims dims = op.result_dims();
  const Dims strides = strides_of(dims);
  Array values = op.allocate();
  Array places = op.allocate(DType::INT64);
  for (int64_t i = 0; i < values.count(); ++i) {
    const int64_t start = i / strides[0] * (images.count() / dims[0]);
    const float* image = images.data<float>() + start;
    const int64_t channel = i % dims[3];
    const int64_t y = i / strides[1] % dims[1];
    const int64_t x = i / strides[2] % dims[2];
    const int64_t place = place_of_largest(sliding, image + channel, y, x) + channel;
    values.data<float>()[i] = image[place];
    places.data<int64_t>()[i] = place + (counts_batch ? start : 0);
  }
  return {values, places};
}

const Family kPoolFamily{
    {.op = Op::MAX_POOL_2D,
     .shape = pool_shape,
     .evaluator = {.domain = Domain::Numbers,
                   .compute = max_pool,
                   .prepare = prepare_pool<WindowKind::FloatMax>,
                   .accepts = fits_in_floats},
     .quantization = {.kernel = Selects},
     .applies_activation = true},
    {.op = Op::AVERAGE_POOL_2D,
     .shape = pool_shape,
     .evaluator = with_prepare(reals(average_pool, quantized_average_pool), prepare_pool<WindowKind::FloatMean>),
     .quantization = {.kernel = KeepsScale},
     .applies_activation = true},
    {.op = Op::L2_POOL_2D, .shape = pool_shape, .evaluator = reals(l2_pool), .applies_activation = true},
    {.op = "MaxPoolWithArgmax", .shape = argmax_pool_shape, .evaluator = reals(argmax_pool)},
};

}  // namespace
}  // namespace circlet::ops
