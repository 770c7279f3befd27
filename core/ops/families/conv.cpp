// Convolutions.
#include "kernels/channelwise.h"
#include "ops/activation.h"
#include "ops/families/slide.h"
#include "ops/layers.h"

namespace circlet::ops {
namespace {

void set_conv_result(ShapeCall& op, Shape shape, const Size& channels, size_t bias) {
  op.expect_count(bias, channels, "the length of the bias and the number of output channels");
  shape.back() = channels;
  op.set_shape(std::move(shape));
}

// The filter is [O, H, W, I]. If I is only a part of the input's channels, the convolution is grouped.
void conv_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 4);
  const Shape filter = op.shape(1, 4);
  const bool fixed = x[3].is_constant() && filter[3].is_constant() && filter[3] != 0;
  const Size groups = fixed && floor_mod(x[3], filter[3]) == 0 ? max(floor_div(x[3], filter[3]), 1) : 1;
  const bool divides = floor_mod(filter[0], groups) == 0;
  op.conditions.equal(x[3], divides ? filter[3] * groups : filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).subspan(1, 2)), op.conditions), filter[0],
                  /*bias=*/2);
}

void depthwise_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 4);
  const Shape filter = op.shape(1, 4);
  op.conditions.equal(filter[0], 1, "axis 0 of a depthwise filter");
  // Runtimes take the multiplier from the shapes, and old files have a wrong one.
  const bool divides = x[3].is_constant() && x[3] != 0 && floor_mod(filter[3], x[3]) == 0;
  const int64_t multiplier = std::max<int64_t>(op.option("depth_multiplier"), 1);
  if (!divides) op.conditions.equal(x[3] * multiplier, filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).subspan(1, 2)), op.conditions), filter[3],
                  /*bias=*/2);
}

void conv_3d_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 5);
  const Shape filter = op.shape(1, 5);
  op.conditions.equal(x[4], filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).first(3)), op.conditions), filter[4], /*bias=*/2);
}

// The filter is [O, H, W, I], or [D, H, W, O, I] in three dimensions.
void transposed_conv_shape(ShapeCall& op) {
  const int64_t rank = op.operation.op == Op::TRANSPOSE_CONV ? 4 : 5;
  const Shape filter = op.shape(1, rank);
  const Shape x = op.shape(2, rank);
  Shape shape = op.sizes(0, rank);
  op.conditions.equal(x.back(), filter.back(), "the channels of the input and the filter");
  const Size& channels = filter[rank == 4 ? 0 : 3];
  if (shape.back().is_known())
    op.conditions.equal(shape.back(), channels, "the channels of the output shape and the filter");
  shape[0] = op.conditions.equal(x[0], shape[0], "the batch of the input and the output shape");
  const std::vector<Slide> slides = slides_of(op, std::span(filter).subspan(rank == 4 ? 1 : 0, rank - 2));
  for (int64_t axis = 1; axis < rank - 1; ++axis) {
    if (!shape[axis].is_known()) continue;
    const Size expected = slides[axis - 1].steps(shape[axis], op.conditions, "a size of the output shape");
    op.conditions.equal(x[axis], expected, "the size of the input and the one that the output shape implies");
  }
  set_conv_result(op, shape, channels, /*bias=*/3);
}

// Every weight is used once at each position of `image`.
Size weights_times_positions(Value weights, Value image) {
  if (image.rank() == 0) throw UnknownRank();
  return product(weights.shape()) * product(std::span(image.shape()).first(image.rank() - 1));
}
Size conv_work(const Node& node) { return weights_times_positions(node.input(1), node.output()); }
Size transposed_conv_work(const Node& node) { return weights_times_positions(node.input(1), node.input(2)); }

// Each image of the batch has its own scale.
DynamicRounding rounding_of_images(const KernelCall& op, size_t index, bool asymmetric) {
  return {op, /*weights=*/1, Around(op.dims(index), 0).inner, asymmetric};
}

Prepared convolution(const KernelCall& op, const std::optional<IntegerLayer>& integers) {
  const Dims image = op.dims(0);
  const Permutation order = image.size() == 4 ? Permutation{0, 1, 2, 3} : Permutation{4, 0, 1, 2, 3};
  const Dims filters = permuted(op.dims(1), order);
  const Shape taps(filters.begin() + 1, filters.end() - 1);
  const int64_t groups = filters.back() == 0 ? 1 : image.back() / filters.back();
  return prepared_convolution(
      op, integers, sliding_over(image, slides_of(op, taps)), groups,
      [&](const Constant& weights) { return weights.transposed(order); },
      rounding_of_images(op, 0, /*asymmetric=*/op.stored[1].type().is_per_axis()));
}

Prepared depthwise(const KernelCall& op, const std::optional<IntegerLayer>& integers) {
  // Each channel is repeated as often as it has filters, which leaves a depth multiplier of 1.
  Dims repeated = op.dims(0);
  const int64_t multiplier = op.dims(1)[3] / repeated[3];
  repeated[3] *= multiplier;
  const Sliding sliding = sliding_over(repeated, slides_of(op, std::span(op.input(1).shape()).subspan(1, 2)));
  const Array weights = (integers ? integer_weights(op, 1) : real_weights(op, 1)).load();
  const Channelwise layer =
      integers ? Channelwise(sliding, weights.data<int16_t>(), integers->biases.data(), integers->factors.data(),
                             integers->bytes)
               : Channelwise(sliding, weights.data<float>(), floats_or_null(op.floats(2)), clamp_of(op.activation()));
  const DynamicRounding rounding = rounding_of_images(op, 0, /*asymmetric=*/true);
  const DType dtype = integers ? op.results[0].dtype : DType::FLOAT32;
  return [layer, rounding, multiplier, dtype, dims = op.result_dims()](std::span<Array> operands) {
    Array image = rounding(operands[0]);
    if (multiplier > 1)
      image = Constant(image.reshaped({image.count(), 1})).broadcast({image.count(), multiplier}).load();
    Array result(dtype, dims);
    layer(image.bytes().data(), result.bytes().data());
    return result;
  };
}

Arrays convolved_transposed(const KernelCall& op) {
  const Array image = rounding_of_images(op, 2, /*asymmetric=*/true)(op.floats(2));
  const Constant filter = op.constant(1).cast(DType::FLOAT32);
  const Array weights = (image.rank() == 4 ? filter.transposed({1, 2, 0, 3}) : filter).load();
  const Array bias = op.floats(3);
  const Shape taps(weights.dims().begin(), weights.dims().end() - 2);
  Array result = op.allocate();
  convolve_transposed(sliding_over(result.dims(), slides_of(op, taps)), image.data<float>(), image.dims().back(),
                      {.weights = weights.data<float>(),
                       .outputs = result.dims().back(),
                       .bias = floats_or_null(bias),
                       .clamp = clamp_of(op.activation())},
                      result.data<float>());
  return result;
}

constexpr LayerKernel kConv{.compute = on_floats<convolution>};
constexpr LayerKernel kDepthwise{
    .compute = on_floats<depthwise>, .inputs = {.output_axis = 3}, .unsigned_rounding = Rounding::HalfAwayFromZero};
constexpr LayerKernel kTransposed{.compute = convolved_transposed, .inputs = {.data = 2, .bias = 3}};

const Family kConvFamily{
    layer<kConv>({.op = Op::CONV_2D,
                  .shape = conv_shape,
                  .evaluator = {.prepare = in_own_arithmetic<convolution, kConv>},
                  .quantization = {.kernel = Weighted},
                  .applies_activation = true,
                  .multiply_adds = conv_work}),
    layer<kConv>({.op = Op::CONV_3D,
                  .shape = conv_3d_shape,
                  .evaluator = {.prepare = in_own_arithmetic<convolution, kConv>},
                  .multiply_adds = conv_work}),
    layer<kDepthwise>({.op = Op::DEPTHWISE_CONV_2D,
                       .shape = depthwise_shape,
                       .evaluator = {.prepare = in_own_arithmetic<depthwise, kDepthwise>},
                       .quantization = {.kernel = Weighted},
                       .applies_activation = true,
                       .multiply_adds = conv_work}),
    layer<kTransposed>({.op = Op::TRANSPOSE_CONV,
                        .shape = transposed_conv_shape,
                        .quantization = {.kernel = Weighted},
                        .multiply_adds = transposed_conv_work}),
    layer<kTransposed>(
        {.op = Op::CONV_3D_TRANSPOSE, .shape = transposed_conv_shape, .multiply_adds = transposed_conv_work}),
};

}  // namespace
}  // namespace circlet::ops
