// The com.microsoft operators into which ONNX Runtime's optimizer fuses plain ones. They are taken apart again.
#include "builder/indices.h"
#include "formats/onnx/lowerings/linear.h"
#include "formats/onnx/lowerings/normalization.h"

namespace circlet::onnx {
namespace {

constexpr float kBertEpsilon = 1e-12F;

// `parameters` are those of the activation's own operator, in their order.
Value activated(const Lowering& g, Value x, const std::vector<float>& parameters) {
  const std::string name = g.text("activation", "");
  if (name.empty()) return x;
  if (name == "Clip" && parameters.size() == 2) return clip(x, parameters[0], parameters[1]);
  if (name == "HardSigmoid" && parameters.size() == 2) {
    return g.lower_with(name, {x}, {{"alpha", parameters[0]}, {"beta", parameters[1]}})[0];
  }
  if ((name == "LeakyRelu" || name == "Elu" || name == "ThresholdedRelu") && !parameters.empty()) {
    return g.lower_with(name, {x}, {{"alpha", parameters[0]}})[0];
  }
  if (name == "Relu" || name == "Sigmoid" || name == "Tanh" || name == "Softplus" || name == "Softsign") {
    return g.lower_as(name, {x}, /*same_attributes=*/false)[0];
  }
  unsupported("the fused activation '", name, "' with ", parameters.size(), " parameters is not supported");
}

Results fused_conv(Lowering& g) {
  const Value y = convolve(g, g.input(0), g.input(1), g.optional_input(2));
  return activated(g, with_bias(y, g.optional_input(3)), g.reals("activation_params"));
}

Results fused_gemm(Lowering& g) {
  std::vector<float> parameters = g.reals("activation_alpha");
  std::ranges::copy(g.reals("activation_beta"), std::back_inserter(parameters));
  return activated(g, g.lower_as("Gemm", g.inputs(), /*same_attributes=*/true)[0], parameters);
}

Results fused_matmul(Lowering& g) {
  const auto operand = [&](size_t index, char letter) {
    Value x = g.input(index);
    if (g.integer(cat("transBatch", letter), 0) != 0) x = move_axis(x, 0, -2);
    return g.integer(cat("trans", letter), 0) != 0 && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Value a = operand(0, 'A');
  const Value y = matmul(a, operand(1, 'B'));
  return g.real("alpha", 1) == 1 ? y : y * g.real("alpha");
}

Results biased_gelu(Lowering& g) {
  const std::string approximation = g.op_type() == "FastGelu" ? "tanh" : "none";
  return g.lower_with("Gelu", {with_bias(g.input(0), g.optional_input(1))}, {{"approximate", approximation}});
}

Results quick_gelu(Lowering& g) {
  const Value x = g.input(0);
  const float alpha = g.real("alpha", 1.702F);
  return x * sigmoid(alpha == 1 ? x : x * alpha);
}

Results skip_layer_normalization(Lowering& g) {
  const Value sum = with_bias(g.input(0) + g.input(1), g.optional_input(4));
  const auto [y, mean, inverse_deviation] = standardize(sum, {-1}, g.real("epsilon", kBertEpsilon));
  return {with_bias(y * g.input(2), g.optional_input(3)), mean, inverse_deviation, sum};
}

Results skip_rms_normalization(Lowering& g) {
  const Value sum = with_bias(g.input(0) + g.input(1), g.optional_input(3));
  const auto [y, mean, inverse_deviation] = divide_by_rms(sum, {-1}, g.real("epsilon", kBertEpsilon));
  return {y * g.input(2), mean, inverse_deviation, sum};
}

Results embed_layer_normalization(Lowering& g) {
  enum : uint8_t { Words, Segments, WordTable, PositionTable, SegmentTable, Gamma, Beta, Mask, Positions };
  g.ignore({"mask_index_type"});  // Only says whether the second output is there.
  const Value words = g.input(Words);
  Value sum = gather(g.input(WordTable), words, 0);
  const Value position_table = g.input(PositionTable);
  const Value positions = g.has_input(Positions) ? g.input(Positions) : iota(g.graph(), words.size(1));
  sum = sum + gather(position_table, positions, 0);
  if (g.has_input(Segments)) sum = sum + gather(g.input(SegmentTable), g.input(Segments), 0);
  const Value y = standardize(sum, {-1}, g.real("epsilon", kBertEpsilon)).result * g.input(Gamma) + g.input(Beta);
  const Value lengths = g.has_input(Mask) ? reduce(Op::SUM, g.input(Mask), {1}, /*keep_dims=*/false)
                                          : fill({words.size(0)}, scalar(g.graph(), 0, DType::INT32));
  return {y, lengths, sum};
}

const Family kFused{
    {"com.microsoft.BiasGelu", biased_gelu},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization},
    {"com.microsoft.FastGelu", biased_gelu},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", biased_gelu},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_layer_normalization},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_normalization},
    {"com.microsoft.TransposeMatMul", fused_matmul},
};

}  // namespace
}  // namespace circlet::onnx
