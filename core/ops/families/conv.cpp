// Convolutions.
#include "ops/activation.h"
#include "ops/families/slide.h"
#include "ops/fixed_point.h"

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

Filter filter_of(const KernelCall& op, const Array& weights, const Array& bias) {
  return {.weights = weights.data<float>(),
          .outputs = op.result_dims().back(),
          .bias = floats_or_null(bias),
          .clamp = clamp_of(op.activation())};
}

// Input `index`, as the kernel sees it under dynamic quantization. Each image of the batch has its own scale.
Array image_of(const KernelCall& op, size_t index, bool asymmetric) {
  const Array image = op.floats(index);
  return dynamically_quantized(op, /*weights=*/1, image, Around(image.dims(), 0).inner, asymmetric);
}

Arrays convolved(const KernelCall& op) {
  const Array image = image_of(op, 0, /*asymmetric=*/op.stored[1].type().is_per_axis());
  const Constant filter = op.constant(1).cast(DType::FLOAT32);
  const Array weights = (image.rank() == 4 ? filter : filter.transposed({4, 0, 1, 2, 3})).load();
  const Array bias = op.floats(2);
  const Shape taps(weights.dims().begin() + 1, weights.dims().end() - 1);
  const int64_t groups = weights.dims().back() == 0 ? 1 : image.dims().back() / weights.dims().back();
  Array result = op.allocate();
  convolve(sliding_over(image.dims(), slides_of(op, taps)), image.data<float>(), filter_of(op, weights, bias), groups,
           result.data<float>());
  return result;
}

Arrays convolved_depthwise(const KernelCall& op) {
  const Array weights = op.floats(1);
  const Array bias = op.floats(2);
  const Array given = image_of(op, 0, /*asymmetric=*/true);
  // Each channel is repeated as often as it has filters, which leaves a depth multiplier of 1.
  Dims dims = given.dims();
  const int64_t multiplier = weights.dims()[3] / dims[3];
  dims[3] *= multiplier;
  const Array image = Constant(given.reshaped({given.count(), 1})).broadcast({given.count(), multiplier}).load();
  Array result = op.allocate();
  convolve_depthwise(sliding_over(dims, slides_of(op, std::span(op.input(1).shape()).subspan(1, 2))),
                     image.data<float>(), filter_of(op, weights, bias), result.data<float>());
  return result;
}

Arrays convolved_transposed(const KernelCall& op) {
  const Array image = image_of(op, 2, /*asymmetric=*/true);
  const Constant filter = op.constant(1).cast(DType::FLOAT32);
  const Array weights = (image.rank() == 4 ? filter.transposed({1, 2, 0, 3}) : filter).load();
  const Array bias = op.floats(3);
  const Shape taps(weights.dims().begin(), weights.dims().end() - 2);
  Array result = op.allocate();
  convolve_transposed(sliding_over(result.dims(), slides_of(op, taps)), image.data<float>(), image.dims().back(),
                      filter_of(op, weights, bias), result.data<float>());
  return result;
}

constexpr LayerKernel kConv{.compute = convolved};
constexpr LayerKernel kDepthwise{
    .compute = convolved_depthwise, .inputs = {.output_axis = 3}, .unsigned_rounding = Rounding::HalfAwayFromZero};
constexpr LayerKernel kTransposed{.compute = convolved_transposed, .inputs = {.data = 2, .bias = 3}};

const Family kConvFamily{
    layer<kConv>({.op = Op::CONV_2D,
                  .shape = conv_shape,
                  .quantization = {.kernel = Weighted},
                  .applies_activation = true,
                  .multiply_adds = conv_work}),
    layer<kConv>({.op = Op::CONV_3D, .shape = conv_3d_shape, .multiply_adds = conv_work}),
    layer<kDepthwise>({.op = Op::DEPTHWISE_CONV_2D,
                       .shape = depthwise_shape,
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
