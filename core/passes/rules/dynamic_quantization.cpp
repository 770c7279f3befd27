// ONNX spells dynamic quantization out, where a hybrid kernel does all of it:
//
//   layer(levels(x) - zero_point(x), integers) * (scale(x) * factors)  ->  layer(x, integers with the scales `factors`)
//
// The kernel finds a range for each row or image of x, and ONNX one for all of it, so the rounding moves.
#include <algorithm>
#include <cmath>

#include "formats/onnx/integer_ops.h"
#include "ops/encoding.h"
#include "ops/weight_encoding.h"
#include "passes/constants.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

bool same_formula(Value a, Value b) {
  if (a == b || same_constant(a, b)) return true;
  const Node* left = maker(a);
  const Node* right = maker(b);
  return left && right && static_cast<const Operation&>(*left) == *right &&
         std::ranges::equal(left->inputs(), right->inputs(), same_formula);
}

// Looks through a CAST to `dtype` and another back to float32.
Value before_round_trip(Value real, DType dtype) {
  const Value integers = looking_through(real, Op::CAST);
  const Value original = looking_through(integers, Op::CAST);
  return integers.dtype() == dtype && is_float32(original) ? original : real;
}

// The x of levels(x) - zero_point(x), if `scale` is scale(x).
Value dynamically_quantized_data(const Node& difference, Value scale) {
  const Value levels = before_round_trip(difference.input(0), DType::UINT8);
  Value x = levels;
  for (const Op op : {Op::MINIMUM, Op::MAXIMUM, Op::ADD, Op::ROUND, Op::DIV}) x = looking_through(x, op);
  if (!is_float32(x)) return {};
  const onnx::Levels expected = onnx::dynamic_levels(x);
  const bool matches = same_formula(expected.scale, scale) && same_formula(expected.stored, levels) &&
                       same_formula(expected.zero_point, before_round_trip(difference.input(1), DType::UINT8));
  return matches ? x : Value();
}

// Repeats the transposes, reshapes and zero padding that lead to `y` on what `source` gives for their operand.
Value with_glue_replayed(Value y, const std::function<Value(const Node&)>& source, int steps_left = 4) {
  const Node* node = maker(y);
  if (!node || steps_left < 0) return {};
  if (node->op != Op::TRANSPOSE && node->op != Op::PAD && !is_reshaping(node)) return source(*node);
  std::vector<Value> inputs = node->inputs();
  inputs[0] = with_glue_replayed(inputs[0], source, steps_left - 1);
  return inputs[0] ? known_to_be(remake(*node, inputs)[0], y.shape()) : Value();
}

class DynamicQuantizationFuser {
 public:
  explicit DynamicQuantizationFuser(bool rounds_asymmetrically) : rounds_asymmetrically_(rounds_asymmetrically) {}

  Rewrite operator()(const Node& product) const {
    const Value result = either_order(product, [&](Value scaled, Value factor) {
      const Node* scales = made_by(factor, Op::MUL);
      if (!scales || product.activation() != Activation::NONE || !same_shape(scaled, product.output())) return Value();
      const Value sums = before_round_trip(scaled, DType::INT32);
      return either_order(*scales, [&](Value scale, Value factors) {
        if (!float_constant(factors)) return Value();
        // Glue may move the channels, so then they must all have one factor.
        const bool has_one_factor = float_scalar(factors).has_value();
        if (!has_one_factor && !(made_by(sums, Op::FULLY_CONNECTED) && along_axis(factors, sums, -1))) return Value();
        return with_glue_replayed(sums, [&](const Node& layer) { return hybrid(layer, scale, factors); });
      });
    });
    if (result) {
      product.graph().model().report(Severity::Note, {},
                                     "dynamically quantized layers run on hybrid kernels, which round a little "
                                     "differently; --no-fuse_dynamic_quantization keeps the source's arithmetic");
    }
    return result;
  }

 private:
  Value hybrid(const Node& layer, Value scale, Value factors) const {
    const bool is_convolution = layer.op == Op::CONV_2D || layer.op == Op::DEPTHWISE_CONV_2D;
    if (layer.op != Op::FULLY_CONNECTED && !(is_convolution && rounds_asymmetrically_)) return {};
    const Node* widening = made_by(layer.input(1), Op::DEQUANTIZE);
    const Value integers = widening ? widening->input(0) : Value();
    if (!integers || !integers.constant() || !integers.constant()->is_available() || !integers.type().is_quantized())
      return {};
    if (!std::ranges::all_of(integers.type().quantization->scales, [](float step) { return step == 1; })) return {};
    const auto bias = small_floats(layer.input(2));
    if (layer.activation() != Activation::NONE ||
        (layer.input(2) && (!bias || std::ranges::any_of(*bias, std::identity()))))
      return {};
    const Value x = with_glue_replayed(layer.input(0), [&](const Node& node) {
      return made_by(node.output(), Op::SUB) ? dynamically_quantized_data(node, scale) : Value();
    });
    const Value weights = x ? symmetric_weights(integers, layer, factors) : Value();
    if (!weights) return {};
    Operation operation = layer;
    if (!is_convolution) operation.options.set({"asymmetric_quantize_inputs", rounds_asymmetrically_});
    return remake(layer, {x, weights, layer.input(2)}, operation)[0];
  }

  // Hybrid kernels take neither a zero point nor -128, so a channel that reaches further is rounded again.
  Value symmetric_weights(Value integers, const Node& layer, Value factors) const {
    const int64_t axis = layer_inputs(layer.op).value().output_axis;
    const std::pair key{integers, axis};
    integers.tensor().is_remembered = true;
    if (!encodings_->contains(key))
      encodings_->emplace(key, ops::encode_whole_numbers(dequantized(*integers.constant(), integers.type()), axis));
    const ops::EncodedWeights& encoded = encodings_->at(key);
    const std::vector<float> given = factors.constant()->to_vector<float>();
    std::vector<float> scales = encoded.quantization->scales;
    for (size_t i = 0; i < scales.size(); ++i) scales[i] *= given[i % given.size()];
    if (!std::ranges::all_of(scales, [](float scale) { return std::isnormal(scale) && scale > 0; })) return {};
    if (layer.op == Op::FULLY_CONNECTED && std::ranges::count(scales, scales[0]) == std::ssize(scales))
      scales.resize(1);
    return layer.graph().add_constant(encoded.levels,
                                      quantization_of(scales, Dims(scales.size(), 0), static_cast<int32_t>(axis)));
  }

  // By the stored weights and their channels' axis, so that shared weights stay shared.
  using Encodings = std::map<std::pair<Value, int64_t>, ops::EncodedWeights>;

  bool rounds_asymmetrically_;
  std::shared_ptr<Encodings> encodings_ = std::make_shared<Encodings>();
};

}  // namespace

Rules dynamic_quantization_rules(const Setup& setup) {
  return {
      {.name = "fuse_dynamic_quantization",
       .description = "ONNX's DynamicQuantizeLinear, its integer layer and their scaling become one hybrid layer",
       .level = 2,
       .stage = Stage::AsRead,
       .roots = {Op::MUL},
       .matcher = DynamicQuantizationFuser(setup.request.target.rounds_asymmetrically),
       .changes_results = true},
  };
}

}  // namespace circlet::passes
