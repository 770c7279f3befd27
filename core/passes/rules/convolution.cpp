// Padding and cropping next to convolutions and pools.
#include <algorithm>

#include "passes/algebra.h"

namespace circlet::passes {
namespace {

// How many places a window takes along one axis, and the padding before the first.
struct Placement {
  Size places, before;
};

Placement place(const Size& size, int64_t window, int64_t stride, Padding padding) {
  if (padding == Padding::VALID) return {.places = floor_div(size - window + stride, stride), .before = 0};
  const Size places = ceil_div(size, stride);
  const Size total = max((places - 1) * stride + window - size, 0);
  return {.places = places, .before = floor_div(total, 2)};
}

int64_t stride_along(const Node& node, int64_t axis) { return node.option(axis == 1 ? "stride_h" : "stride_w"); }

// Before and after each of the four axes, if only the height and the width are padded.
std::optional<Dims> spatial_paddings(const Node& pad) {
  const auto amounts = pad.input(1).integers();
  if (!amounts || amounts->size() != 8 || std::ranges::min(*amounts) < 0) return std::nullopt;
  return (*amounts)[0] + (*amounts)[1] + (*amounts)[6] + (*amounts)[7] == 0 ? amounts : std::nullopt;
}

// conv(pad(x), VALID) -> conv(x, SAME), where that pads by the same amounts
Rewrite absorb_pad(const Node& node) {
  const Node* pad = made_by(node.input(0), Op::PAD);
  const auto amounts = pad && node.option<Padding>("padding") == Padding::VALID ? spatial_paddings(*pad) : std::nullopt;
  if (!amounts || !same_encoding(pad->input(0).type(), pad->output().type())) return no_match;
  for (const int64_t axis : {1, 2}) {
    const int64_t dilation = node.option(axis == 1 ? "dilation_h_factor" : "dilation_w_factor");
    const int64_t window = (node.input(1).size(axis).value() - 1) * dilation + 1;
    const Placement same = place(pad->input(0).size(axis), window, stride_along(node, axis), Padding::SAME);
    if (same.before != (*amounts)[2 * axis] || same.places != node.output().size(axis)) return no_match;
  }
  return remake(node, {pad->input(0), node.input(1), node.input(2)}, with_option(node, {"padding", Padding::SAME}));
}

Rewrite pad_with_zeros(const Node& node) {
  return float_scalar(node.input(2)) == 0 ? remake(node, {node.input(0), node.input(1)}, Op::PAD) : no_match;
}

// max_pool(PADV2(x, -inf)) -> max_pool(PAD(x)), also with a TRANSPOSE on either side of the pad. If each window holds
// an element that is not negative, its maximum cannot tell zeros from any lower padding.
Rewrite pad_pool_with_zeros(const Node& pool) {
  const Value padded = pool.input(0);
  const auto order = padded.has_one_use() ? permutation_of(maker(padded)) : std::nullopt;
  const Node* pad = only_made_by(order ? maker(padded)->input(0) : padded, Op::PADV2);
  if (!pad || pool.option<Padding>("padding") != Padding::VALID || float_scalar(pad->input(2)).value_or(1) > 0)
    return no_match;
  const Value x = pad->input(0);
  const auto amounts = pad->input(1).integers();
  if (!amounts || amounts->size() != 8) return no_match;
  const Value untransposed = permutation_of(maker(x)) ? maker(x)->input(0) : x;
  if (!is_never_negative(untransposed)) return no_match;
  const Permutation axes = order.value_or(identity_permutation(4));
  const Dims window{1, pool.option("filter_height"), pool.option("filter_width"), 1};
  for (size_t i = 0; i < 4; ++i) {
    if (std::max((*amounts)[2 * axes[i]], (*amounts)[2 * axes[i] + 1]) >= window[i]) return no_match;
  }
  return remake(pool, {transpose(make(Op::PAD, {x, pad->input(1)}), axes)});
}

// The padding under which the TRANSPOSE_CONV gives just this crop of its result. The runtimes need the input to be
// what a convolution of the result would give.
std::optional<Padding> padding_for_crop(const Node& layer, const Dims& begin, const Shape& sizes) {
  for (const Padding padding : {layer.option<Padding>("padding"), Padding::SAME, Padding::VALID}) {
    const auto fits = [&](int64_t axis) {
      const int64_t window = layer.input(1).size(axis).value();
      const Placement old =
          place(layer.output().size(axis), window, stride_along(layer, axis), layer.option<Padding>("padding"));
      const Placement cropped = place(sizes[axis], window, stride_along(layer, axis), padding);
      return old.places == layer.input(2).size(axis) && cropped.places == old.places &&
             cropped.before == old.before + begin[axis];
    };
    if (fits(1) && fits(2)) return padding;
  }
  return std::nullopt;
}

// slice(transpose_conv(x)) -> transpose_conv(x) with a smaller output shape
Rewrite absorb_crop(const Node& node) {
  const Value full = node.input(0);
  const Node* layer = full.has_one_use() && is_float32(full) ? maker(full) : nullptr;
  const auto begin = layer && layer->op == Op::TRANSPOSE_CONV ? slice_begin(&node) : std::nullopt;
  if (!begin || !full.type().is_fixed() || !node.output().type().is_fixed() || node.output().size(0) != full.size(0))
    return no_match;
  const auto padding = padding_for_crop(*layer, *begin, node.output().shape());
  const Dims sizes = to_dims(node.output().shape());
  if (!padding || element_count(sizes) == 0) return no_match;
  std::vector<Value> inputs = layer->inputs();
  inputs[0] = integers(node.graph(), sizes);
  for (const size_t i : {1, 3}) {  // A crop of the channels is one of the filter and the bias.
    if (!layer->input(i) || full.size(3) == sizes[3]) continue;
    if (!float_constant(inputs[i]) || !can_replace(inputs[i])) return no_match;
    inputs[i] = folded(slice_axis(inputs[i], i == 1 ? 0 : -1, (*begin)[3], sizes[3]));
  }
  return remake(*layer, inputs, with_option(*layer, {"padding", *padding}));
}

// onert ignores this operator's fused activation.
Rewrite separate_activation(const Node& node) {
  if (node.activation() == Activation::NONE || !is_float32(node.output())) return no_match;
  const Value result = remake(node, node.inputs(), with_activation(node, Activation::NONE))[0];
  inherit_type(result, node.output());
  return activate(result, node.activation());
}

}  // namespace

Rules convolution_rules() {
  return {
      {.name = "fuse_pad_with_conv",
       .description = "A PAD before a convolution becomes its SAME padding",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::CONV_2D, Op::DEPTHWISE_CONV_2D},
       .matcher = absorb_pad},
      {.name = "substitute_padv2_to_pad",
       .description = "A PADV2 between a RELU and a MAX_POOL_2D becomes PAD",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MAX_POOL_2D},
       .matcher = pad_pool_with_zeros},
      {.name = "substitute_padv2_to_pad",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::PADV2},
       .matcher = pad_with_zeros},
      {.name = "fuse_slice_with_tconv",
       .description = "A TRANSPOSE_CONV absorbs the crop after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::SLICE, Op::STRIDED_SLICE},
       .matcher = absorb_crop},
      {.name = "separate_tconv_activation",
       .description = "Makes the fused activation of a TRANSPOSE_CONV an operator, since onert ignores it",
       .level = 2,
       .stage = Stage::Lower,
       .roots = {Op::TRANSPOSE_CONV},
       .matcher = separate_activation},
  };
}

}  // namespace circlet::passes
