// MediaPipe's layers. The options of the first three are the bytes of a C struct: a padding, and then plain integers.
#include <cstring>
#include <limits>

#include "builder/indices.h"
#include "ops/custom_options.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

// Each pair is by axis: height, then width.
struct LayerOptions {
  LayerOptions(const Operation& operation, bool has_window) {
    constexpr int32_t kSame = 1, kValid = 2;
    std::array<int32_t, 6> words{0, 0, 0, 1, 1, 0};
    const size_t length = (has_window ? 6 : 3) * sizeof(int32_t);
    if (operation.custom_options.size() < length) unsupported("its options are not MediaPipe's");
    std::memcpy(words.data(), operation.custom_options.data(), length);
    if ((words[0] != kSame && words[0] != kValid) || std::ranges::min(std::span(words).subspan(1, 4)) < 1)
      unsupported("its options are not MediaPipe's");
    is_same = words[0] == kSame;
    strides = {words[2], words[1]};
    window = {words[4], words[3]};
    activation = static_cast<Activation>(words[5]);
  }

  bool is_same;
  std::array<int64_t, 2> strides, window;
  Activation activation;
};

// A transposed convolution's result before and after its border is cut off.
struct Upsampling {
  Upsampling(const Call& op, const Shape& x, const Shape& filter) : options(op.operation, /*has_window=*/false) {
    whole = cropped = {x[0], 0, 0, filter[0]};
    for (const int64_t axis : {1, 2}) {
      const int64_t stride = options.strides[axis - 1];
      const Size border = options.is_same ? max(filter[axis] - floor_mod(x[axis] - 1, stride) - 1, Size(0)) : Size(0);
      whole[axis] = (x[axis] - 1) * stride + filter[axis];
      cropped[axis] = whole[axis] - border;
      begin[axis] = floor_div(border, 2);
      is_builtin_same = is_builtin_same && floor_div(cropped[axis] + stride - 1, stride) == x[axis];
    }
  }

  LayerOptions options;
  Shape whole, cropped, begin = Shape(4);
  bool is_builtin_same = true;  // TRANSPOSE_CONV's own SAME padding cuts off as much.
};

void transposed_convolution_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 4);
  const Shape filter = op.shape(1, 4);
  op.conditions.equal(x[3], filter[3], "the channels of the input and of the filter");
  op.expect_count(2, filter[0], "the numbers of biases and of filters");
  op.set_shape(Upsampling(op, x, filter).cropped);
}

std::vector<Value> transposed_convolution(const Call& op) {
  const Value x = op.input(0);
  const Upsampling sizes(op, x.shape(), op.input(1).shape());
  const bool is_same = sizes.is_builtin_same && sizes.cropped != sizes.whole;
  const Shape& shape = is_same ? sizes.cropped : sizes.whole;
  const Operation operation(Op::TRANSPOSE_CONV, {{"padding", is_same ? Padding::SAME : Padding::VALID},
                                                 {"stride_h", sizes.options.strides[0]},
                                                 {"stride_w", sizes.options.strides[1]}});
  const Value y = make(operation, {sizes_value(x.graph(), shape), op.input(1), x, op.input(2)});
  return {is_same ? y : slice(y, sizes.begin, sizes.cropped)};
}

Shape pooled_shape(Shape shape, const LayerOptions& options) {
  for (const int64_t axis : {1, 2}) {
    const int64_t reach = options.is_same ? 1 : options.window[axis - 1];
    shape[axis] = floor_div(shape[axis] - reach, options.strides[axis - 1]) + 1;
  }
  return shape;
}

void pool_with_places_shape(ShapeCall& op) {
  op.set_shape(pooled_shape(op.shape(0, 4), LayerOptions(op.operation, /*has_window=*/true)));
  op.set_count(2);
}

// The second result says where in its window each maximum lies. It is a float, a little above that whole number.
std::vector<Value> pool_with_places(const Call& op) {
  constexpr double kPlaceOffset = 0.1;
  const LayerOptions options(op.operation, /*has_window=*/true);
  const Value x = op.input(0);
  const Shape shape = pooled_shape(x.shape(), options);
  allow_unrolling(x.graph(), options.window[0] * options.window[1], "places in a window");
  Shape before(4);
  Shape after(4);
  for (const int64_t axis : {1, 2}) {
    const Size border =
        max((shape[axis] - 1) * options.strides[axis - 1] + options.window[axis - 1] - x.size(axis), Size(0));
    before[axis] = floor_div(border, 2);
    after[axis] = border - before[axis];
  }
  const Value padded = pad(x, before, after, scalar_like(x, std::numeric_limits<float>::lowest()));
  Value best;
  Value place = fill(shape, scalar_like(x, kPlaceOffset));
  for (int64_t row = 0; row < options.window[0]; ++row) {
    const Value rows = take_every(padded, 1, row, shape[1], options.strides[0]);
    for (int64_t column = 0; column < options.window[1]; ++column) {
      const Value tap = take_every(rows, 2, column, shape[2], options.strides[1]);
      if (best)
        place = select(greater(tap, best), static_cast<double>(row * options.window[1] + column) + kPlaceOffset, place);
      best = best ? maximum(best, tap) : tap;
    }
  }
  if (options.activation == Activation::RELU) best = relu(best);
  if (options.activation == Activation::RELU6) best = clip(best, 0, 6);
  if (options.activation == Activation::RELU_N1_TO_1) best = clip(best, -1, 1);
  return {best, place};
}

void unpool_shape(ShapeCall& op) {
  const LayerOptions options(op.operation, /*has_window=*/true);
  const Shape x = op.same_shape(op.shape(0, 4), op.shape(1, 4));
  op.set_shape({x[0], x[1] * options.window[0], x[2] * options.window[1], x[3]});
}

// Each value goes to its place in a window of zeros.
std::vector<Value> unpool(const Call& op) {
  const LayerOptions options(op.operation, /*has_window=*/true);
  if (options.strides != options.window) unsupported("its windows overlap or leave gaps");
  const Value x = op.input(0);
  const auto [height, width] = options.window;
  allow_unrolling(x.graph(), height * width, "places in a window");
  const Value place = floor(op.input(1));
  std::vector<Value> rows;
  for (int64_t row = 0; row < height; ++row) {
    std::vector<Value> taps;
    for (int64_t column = 0; column < width; ++column) taps.push_back(select(equal(place, row * width + column), x, 0));
    rows.push_back(concat(taps, 3));
  }
  return {reshape(concat(rows, 2), {x.size(0), x.size(1) * height, x.size(2) * width, x.size(3)})};
}

void batch_statistics_shape(ShapeCall& op) {
  if (!custom_flag(op.operation, "is_training")) unsupported("MediaPipe has it only with `is_training`");
  const Shape x = op.shape(0, 4);
  for (const size_t index : {1, 2}) op.expect_count(index, x[3], "the numbers of channels and of their parameters");
  op.set_shape({x[3]});
  op.set_count(6);
  op.set_shape(x, 0);
  op.set_shape({1}, 5);
}

// It normalizes by the batch's own statistics. MediaPipe has both of these constants built in.
std::vector<Value> batch_statistics(const Call& op) {
  constexpr double kEpsilon = 1e-3, kMomentum = 1e-3;
  const Value x = op.input(0);
  const Value mean = reduce(Op::MEAN, x, {0, 1, 2}, false);
  const Value centred = x - mean;
  const Value variance = reduce(Op::MEAN, square(centred), {0, 1, 2}, false);
  const Size count = x.size(0) * x.size(1) * x.size(2);
  const Value unbiased = variance * size_like(x, count) / size_like(x, max(count - 1, Size(1)));
  // The running statistics may be empty.
  const auto updated = [&](Value running, Value now) {
    return product(running.shape()) == 0 ? now * kMomentum : running * (1 - kMomentum) + now * kMomentum;
  };
  return {centred * (rsqrt(variance + kEpsilon) * op.input(1)) + op.input(2),
          updated(op.input(3), mean),
          updated(op.input(4), unbiased),
          mean,
          variance,
          filled(x.graph(), {1}, 0)};
}

const Family kMediaPipeLayers{
    {.op = "Convolution2DTransposeBias", .shape = transposed_convolution_shape, .spelled_out = transposed_convolution},
    {.op = "MaxPoolingWithArgmax2D", .shape = pool_with_places_shape, .spelled_out = pool_with_places},
    {.op = "MaxUnpooling2D", .shape = unpool_shape, .spelled_out = unpool},
    {.op = "FusedBatchNormV3", .shape = batch_statistics_shape, .spelled_out = batch_statistics},
};

}  // namespace
}  // namespace circlet::ops
