// A scale or a shift for each channel moves into the weights and the bias of the layer next to it. The new weights
// are recipes, so none is read.
#include <algorithm>
#include <cmath>

#include "ir/constants/product.h"
#include "passes/algebra.h"

namespace circlet::passes {
namespace {

// x * scale + shift. Each is a vector with one element, or one for each channel.
struct Affine {
  Value x;
  std::optional<Constant> scale, shift;
};

Constant number(float value) { return Array::of<float>({value}); }

// Absent unless all are finite. Infinite weights would sum to NaN, where scaling the finished sum gives infinity.
std::optional<Constant> finite_factors(Value value, Value x, int64_t axis, bool inverted) {
  auto factors = along_axis(value, x, axis) ? small_floats(value) : std::nullopt;
  if (!factors) return std::nullopt;
  for (float& factor : *factors) {
    if (inverted) factor = 1 / factor;
    if (!std::isfinite(factor)) return std::nullopt;
  }
  return Array::of(*factors);
}

// The operand of an ADD, SUB, MUL or DIV whose other operand is a constant.
Value variable_operand(const Node& node) {
  if (float_constant(node.input(1))) return node.input(0);
  return node.op != Op::DIV && float_constant(node.input(0)) ? node.input(1) : Value();
}

// What such a node does before its activation, if the constant varies along `axis` at most.
std::optional<Affine> affine_of(const Node& node, int64_t axis) {
  const Value x = variable_operand(node);
  if (!is_float32(x)) return std::nullopt;
  const Value other = node.input(x == node.input(0) ? 1 : 0);
  if (node.op == Op::MUL || node.op == Op::DIV) {
    const auto factors = finite_factors(other, x, axis, /*inverted=*/node.op == Op::DIV);
    return factors ? std::optional(Affine{.x = x, .scale = factors}) : std::nullopt;
  }
  const auto shift = along_axis(other, x, axis);
  if (!shift) return std::nullopt;
  if (node.op == Op::ADD) return Affine{.x = x, .shift = shift};
  if (x == node.input(0)) return Affine{.x = x, .shift = shift->scaled(0, number(-1))};  // x - c
  return Affine{.x = x, .scale = number(-1), .shift = shift};                            // c - x
}

// A convolution, a FULLY_CONNECTED or a normalization.
struct Layer {
  const Node* node;
  std::optional<size_t> bias;
  int64_t weights_axis = 0;  // Of the weights, input 1: the one that runs over the result's channels.
  int64_t result_axis = -1;
};

std::optional<Layer> layer_of(Value result, Op op) {
  const Node* node = only_made_by(result, op);
  if (!node || !result.has_rank() || result.rank() == 0 || !is_float32(result)) return std::nullopt;
  if (op == Op::INSTANCE_NORM) return Layer{.node = node, .bias = 2, .result_axis = result.rank() == 3 ? 1 : -1};
  if (op == Op::RMS_NORM) return Layer{.node = node};
  if (op == Op::FULLY_CONNECTED && node->option<WeightsFormat>("weights_format") != WeightsFormat::DEFAULT)
    return std::nullopt;
  const LayerInputs inputs = layer_inputs(op).value();
  return Layer{.node = node, .bias = inputs.bias, .weights_axis = inputs.output_axis};
}

// (w . x + b) * scale + shift = (w * scale) . x + (b * scale + shift)
Rewrite absorb(const Layer& layer, const Affine& affine, Activation activation) {
  const Node& node = *layer.node;
  const Size& size = node.output().size(layer.result_axis);
  if (!size.is_constant() || (affine.shift && !layer.bias)) return no_match;
  const Dims channels{size.value()};
  const auto spread = [&](const Constant& x) { return x.reshaped({x.count()}).broadcast(channels); };
  std::vector<Value> inputs = node.inputs();
  const Value old_bias = layer.bias ? node.input(*layer.bias) : Value();
  if (old_bias && !float_constant(old_bias)) return no_match;
  std::optional<Constant> bias = old_bias ? std::optional(spread(*old_bias.constant())) : std::nullopt;
  if (affine.scale) {
    if (!float_constant(inputs[1]) || !can_replace(inputs[1])) return no_match;
    const Constant& weights = *inputs[1].constant();
    // The gamma of Circle's normalizations may be one number for all channels.
    const Constant per_channel = is_circle_only(node.op) ? spread(weights) : weights;
    inputs[1] = node.graph().add_constant(per_channel.scaled(layer.weights_axis, *affine.scale));
    if (bias) bias = bias->scaled(0, *affine.scale);
  }
  if (affine.shift) bias = bias ? bias->scaled(0, number(1), affine.shift) : spread(*affine.shift);
  if (bias) {
    inputs.resize(std::max(inputs.size(), *layer.bias + 1));
    inputs[*layer.bias] = node.graph().add_constant(*bias);
  }

  const Value result = remake(node, inputs)[0];
  return activate(known_to_be(result, node.output().shape()), activation);
}

// layer(x) * scale, or layer(x) + shift
Matcher into(Op op) {
  return [op](const Node& node) {
    const auto layer = layer_of(variable_operand(node), op);
    const auto affine = layer ? affine_of(node, layer->result_axis) : std::nullopt;
    return affine ? absorb(*layer, *affine, node.activation()) : no_match;
  };
}

// x * scale + shift, as a MUL and an ADD.
std::optional<Affine> batch_norm_of(const Node& sum) {
  const Node* product = only_made_by(variable_operand(sum), Op::MUL);
  if (!product) return std::nullopt;
  const auto scaling = affine_of(*product, -1);
  if (!scaling) return std::nullopt;
  const auto shifting = affine_of(sum, -1);
  if (!shifting) return std::nullopt;
  return Affine{.x = scaling->x, .scale = scaling->scale, .shift = shifting->shift};
}

// Absorbing a batch norm's MUL, and then its ADD, would fuse it even where its own rule is switched off. `layer` is
// the end of both rules' names.
Matcher scale_into(Op op, const Setup& setup, std::string_view layer) {
  const bool keeps_batch_norms = setup.request.switches_off(cat("fuse_batchnorm_with_", layer)) &&
                                 !setup.request.switches_on(cat("fuse_mul_with_", layer));
  return [keeps_batch_norms, absorb_scale = into(op)](const Node& node) {
    const Node* next = keeps_batch_norms ? only_reader(node.output()) : nullptr;
    return next && next->op == Op::ADD && batch_norm_of(*next) ? no_match : absorb_scale(node);
  };
}

Matcher batch_norm_into(Op op) {
  return [op](const Node& node) {
    const auto norm = batch_norm_of(node);
    const auto layer = norm ? layer_of(norm->x, op) : std::nullopt;
    return layer ? absorb(*layer, *norm, node.activation()) : no_match;
  };
}

// Whether the layer's weights run over the last axis of its input, in their own last axis.
bool can_absorb_input(const Node& layer) {
  if (layer.op != Op::CONV_2D && layer.op != Op::FULLY_CONNECTED) return false;
  if (layer.op == Op::FULLY_CONNECTED && layer.option<WeightsFormat>("weights_format") != WeightsFormat::DEFAULT)
    return false;
  const Value x = layer.input(0);
  const Value weights = layer.input(1);
  return float_constant(weights) && x.has_rank() && x.rank() > 0 && x.size(-1) == weights.size(-1);
}

bool all_absorb_scale(Value x) {
  constexpr size_t kMostReaders = 8;
  const auto absorbs = [](const Use& use) {
    return use.index == 0 && can_absorb_input(*use.node) && can_replace(use.node->input(1));
  };
  return !x.is_output() && x.uses().size() <= kMostReaders && std::ranges::all_of(x.uses(), absorbs);
}

// A PAD of zeros that leaves the channels alone, and that only the caller reads.
const Node* spatial_pad(Value padded) {
  const Node* pad = only_made_by(padded, Op::PAD);
  return pad && padded.has_rank() && padded.rank() > 0 && padded.size(-1) == pad->input(0).size(-1) ? pad : nullptr;
}

// layer(x * scale, w) -> layer(x, w * scale). A PAD may lie between them, since its zeros are the same when scaled.
Rewrite absorb_input_scale(const Node& node) {
  const Node* pad = node.op == Op::CONV_2D ? spatial_pad(node.input(0)) : nullptr;
  const Node* product = pad ? only_made_by(pad->input(0), Op::MUL) : made_by(node.input(0), Op::MUL);
  const auto affine = product && all_absorb_scale(node.input(0)) ? affine_of(*product, -1) : std::nullopt;
  if (!affine) return no_match;
  const Value x = pad ? remake(*pad, {affine->x, pad->input(1)})[0] : affine->x;
  return remake(node,
                {x, node.graph().add_constant(node.input(1).constant()->scaled(-1, *affine->scale)), node.input(2)});
}

// The zeros around a padded input are not shifted, so the layer's border would differ.
bool pads_its_input(const Node& layer) {
  if (layer.op != Op::CONV_2D || layer.option<Padding>("padding") == Padding::VALID) return false;
  return layer.input(1).size(1) != 1 || layer.input(1).size(2) != 1;
}

// layer(x + shift, w, b) -> layer(x, w, b + w . shift)
Rewrite absorb_input_shift(const Node& node) {
  const Node* sum = only_made_by(node.input(0), Op::ADD);
  if (!sum && node.op == Op::CONV_2D) sum = only_made_by(node.input(0), Op::SUB);
  const auto affine = sum && can_absorb_input(node) && !pads_its_input(node) ? affine_of(*sum, -1) : std::nullopt;
  if (!affine || affine->scale || (node.input(2) && !float_constant(node.input(2)))) return no_match;
  const Value weights = node.input(1);
  Dims window = to_dims(weights.shape());
  const int64_t filters = std::exchange(window[0], 1);
  const Constant offsets = node.input(2) ? *node.input(2).constant() : number(0);
  const Constant bias =
      matrix_times_vector(weights.constant()->reshaped({filters, element_count(window)}),
                          affine->shift->broadcast(window), offsets.reshaped({offsets.count()}).broadcast({filters}));
  return remake(node, {affine->x, weights, node.graph().add_constant(bias)});
}

// relu(x * scale + shift) -> relu(x + shift / scale) * scale for a positive scale, which the next layers absorb. The
// shift goes into a convolution before it, on its own or as one side of a residual sum.
Rewrite fuse_preactivation(const Node& node) {
  const auto norm = node.activation() == Activation::RELU ? batch_norm_of(node) : std::nullopt;
  if (!norm) return no_match;
  if (const auto layer = layer_of(norm->x, Op::CONV_2D)) return absorb(*layer, *norm, Activation::RELU);
  std::vector<float> inverses = norm->scale->to_vector<float>();
  if (!all_absorb_scale(node.output()) || !std::ranges::all_of(inverses, [](float scale) { return scale > 1e-20F; }))
    return no_match;
  for (float& factor : inverses) factor = 1 / factor;
  const Dims channels{std::max(norm->scale->count(), norm->shift->count())};
  const Affine shift{.x = norm->x, .shift = norm->shift->broadcast(channels).scaled(0, Array::of(inverses))};
  std::vector<Value> terms{norm->x, node.graph().add_constant(*shift.shift)};
  if (const Node* residual = only_made_by(norm->x, Op::ADD)) {
    either_order(*residual, [&](Value branch, Value skip) {
      const auto layer = same_shape(branch, norm->x) ? layer_of(branch, Op::CONV_2D) : std::nullopt;
      const Rewrite shifted = layer ? absorb(*layer, shift, Activation::NONE) : no_match;
      if (!shifted.values.empty()) terms = {shifted.values[0], skip};
      return shifted;
    });
  }
  return make(node, terms) * node.graph().add_constant(*norm->scale);
}

Rewrite make_scale_positive(const Node& node) {
  const auto norm = node.activation() == Activation::RELU ? batch_norm_of(node) : std::nullopt;
  if (!norm) return no_match;
  std::vector<float> scales = norm->scale->to_vector<float>();
  if (std::ranges::none_of(scales, [](float scale) { return scale < 0; })) return no_match;
  std::ranges::replace_if(scales, [](float scale) { return scale < 0; }, 1e-10F);
  return remake(node,
                {norm->x * node.graph().add_constant(Array::of(scales)), node.graph().add_constant(*norm->shift)});
}

Rewrite batch_norm_to_depthwise(const Node& node) {
  const auto norm = batch_norm_of(node);
  if (!norm || norm->x.rank() != 4 || !norm->x.size(3).is_constant()) return no_match;
  const int64_t channels = norm->x.size(3).value();
  const Operation depthwise(Op::DEPTHWISE_CONV_2D,
                            {{"padding", Padding::VALID}, {"stride_w", 1}, {"stride_h", 1}, {"depth_multiplier", 1}});
  const Value filter = node.graph().add_constant(norm->scale->broadcast({1, 1, 1, channels}));
  return make(with_activation(depthwise, node.activation()),
              {norm->x, filter, node.graph().add_constant(norm->shift->broadcast({channels}))});
}

}  // namespace

Rules scale_shift_rules(const Setup& setup) {
  return {
      {.name = "fuse_mul_with_conv",
       .description = "A CONV_2D absorbs the scale after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = scale_into(Op::CONV_2D, setup, "conv"),
       .overlaps = {"fuse_batchnorm_with_conv"}},
      {.name = "fuse_mul_with_dwconv",
       .description = "A DEPTHWISE_CONV_2D absorbs the scale after it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = scale_into(Op::DEPTHWISE_CONV_2D, setup, "dwconv"),
       .overlaps = {"fuse_batchnorm_with_dwconv"}},
      {.name = "fuse_mul_with_tconv",
       .description = "A TRANSPOSE_CONV absorbs the scale after it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = scale_into(Op::TRANSPOSE_CONV, setup, "tconv"),
       .overlaps = {"fuse_batchnorm_with_tconv"}},
      {.name = "fuse_mul_with_fullyconnected",
       .description = "A FULLY_CONNECTED absorbs the scale after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = into(Op::FULLY_CONNECTED)},
      {.name = "fuse_mul_with_rmsnorm",
       .description = "An RMS_NORM absorbs the scale after it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = into(Op::RMS_NORM)},
      {.name = "fuse_instnorm",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MUL, Op::DIV},
       .matcher = into(Op::INSTANCE_NORM)},
      {.name = "fuse_add_with_conv",
       .description = "A CONV_2D absorbs the shift after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD, Op::SUB},
       .matcher = into(Op::CONV_2D),
       .overlaps = {"fuse_batchnorm_with_conv"}},
      {.name = "fuse_add_with_dwconv",
       .description = "A DEPTHWISE_CONV_2D absorbs the shift after it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::ADD, Op::SUB},
       .matcher = into(Op::DEPTHWISE_CONV_2D),
       .overlaps = {"fuse_batchnorm_with_dwconv"}},
      {.name = "fuse_add_with_tconv",
       .description = "A TRANSPOSE_CONV absorbs the shift after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD, Op::SUB},
       .matcher = into(Op::TRANSPOSE_CONV),
       .overlaps = {"fuse_batchnorm_with_tconv"}},
      {.name = "fuse_add_with_fully_connected",
       .description = "A FULLY_CONNECTED absorbs the shift after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD, Op::SUB},
       .matcher = into(Op::FULLY_CONNECTED)},
      {.name = "fuse_instnorm",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD, Op::SUB},
       .matcher = into(Op::INSTANCE_NORM)},
      {.name = "fuse_batchnorm_with_conv",
       .description = "A CONV_2D absorbs the MUL and ADD after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD},
       .matcher = batch_norm_into(Op::CONV_2D),
       .overlaps = {"fuse_mul_with_conv"}},
      {.name = "fuse_batchnorm_with_dwconv",
       .description = "A DEPTHWISE_CONV_2D absorbs the MUL and ADD after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD},
       .matcher = batch_norm_into(Op::DEPTHWISE_CONV_2D),
       .overlaps = {"fuse_mul_with_dwconv"}},
      {.name = "fuse_batchnorm_with_tconv",
       .description = "A TRANSPOSE_CONV absorbs the MUL and ADD after it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::ADD},
       .matcher = batch_norm_into(Op::TRANSPOSE_CONV),
       .overlaps = {"fuse_mul_with_tconv"}},
      {.name = "fuse_mul_to_fullyconnected_weights",
       .description = "A FULLY_CONNECTED absorbs the scale before it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = absorb_input_scale,
       .overlaps = {"fuse_preactivation_batchnorm"}},
      {.name = "fuse_mul_to_conv_weights",
       .description = "A CONV_2D absorbs the scale before it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::CONV_2D},
       .matcher = absorb_input_scale,
       .overlaps = {"fuse_preactivation_batchnorm"}},
      {.name = "fuse_add_to_fullyconnected_bias",
       .description = "A FULLY_CONNECTED absorbs the shift before it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = absorb_input_shift},
      {.name = "fuse_add_to_conv_bias",
       .description = "A CONV_2D that pads nothing absorbs the shift before it",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::CONV_2D},
       .matcher = absorb_input_shift},
      {.name = "make_batchnorm_gamma_positive",
       .description = "Sets the negative scales of a batch norm before a RELU to 1e-10",
       .stage = Stage::Recognize,
       .roots = {Op::ADD},
       .matcher = make_scale_positive,
       .changes_results = true},
      {.name = "fuse_preactivation_batchnorm",
       .description = "Moves a batch norm before a RELU into the convolutions on either side",
       .stage = Stage::Fuse,
       .roots = {Op::ADD},
       .matcher = fuse_preactivation},
      {.name = "fuse_preactivation_batchnorm",
       .stage = Stage::Fuse,
       .roots = {Op::CONV_2D, Op::FULLY_CONNECTED},
       .matcher = absorb_input_scale},
      {.name = "replace_cw_mul_add_with_depthwise_conv",
       .description = "A MUL and ADD for each channel become a DEPTHWISE_CONV_2D",
       .stage = Stage::Lower,
       .roots = {Op::ADD},
       .matcher = batch_norm_to_depthwise},
  };
}

}  // namespace circlet::passes
