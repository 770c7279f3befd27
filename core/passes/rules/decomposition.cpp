// Operators spelled out in plainer ones, for TFLite and for back ends that lack them.
#include "passes/match.h"

namespace circlet::passes {
namespace {

Matcher on_floats(Value (*formula)(const Node&)) {
  return [formula](const Node& node) {
    return is_float32(node.input(0)) && node.outputs().size() == 1 ? formula(node) : Value();
  };
}

Value hard_swish(const Node& node) {
  const Value x = node.input(0);
  return x * (make(Op::RELU6, {x + 3}) * (1.0 / 6));
}

Value spelled_softmax(const Node& node) {
  const float beta = node.option<float>("beta");
  const Value shifted = node.input(0) - reduce(Op::REDUCE_MAX, node.input(0), {-1}, /*keep_dims=*/true);
  const Value powers = exp(beta == 1 ? shifted : shifted * beta);
  return powers / reduce(Op::SUM, powers, {-1}, /*keep_dims=*/true);
}

// Rank 4 is NHWC, but rank 3 is [N, C, L].
Value instance_norm(const Node& node) {
  const Value x = node.input(0);
  if (x.rank() != 3 && x.rank() != 4) return {};
  const Dims axes = x.rank() == 4 ? Dims{1, 2} : Dims{2};
  const auto per_channel = [&](Value parameter) {
    const Size count = product(parameter.shape());
    return reshape(parameter, x.rank() == 4 ? Shape{count} : Shape{count, 1});
  };
  const Value centered = x - reduce(Op::MEAN, x, axes, /*keep_dims=*/true);
  const Value variance = reduce(Op::MEAN, square(centered), axes, /*keep_dims=*/true);
  const Value inverse = rsqrt(variance + node.option<float>("epsilon"));
  const Value scaled = centered * (inverse * per_channel(node.input(1)));
  return make(with_activation(Op::ADD, node.activation()), {scaled, per_channel(node.input(2))});
}

Value rms_norm(const Node& node) {
  const Value x = node.input(0);
  const Value mean_square = reduce(Op::MEAN, square(x), {-1}, /*keep_dims=*/true);
  const Value normalized = x * rsqrt(mean_square + node.option<float>("epsilon"));
  return normalized * node.input(1);
}

// GPT-NeoX pairs each element with one in the other half, and GPT-J with its neighbour.
Value rope(const Node& node) {
  const Value x = node.input(0);
  Shape pairs = x.shape();
  if (node.option<RoPEMode>("mode") == RoPEMode::GPT_J) {
    pairs = {floor_div(product(x.shape()), 2), 2};
    if (!can_reshape_to(node.graph(), x.shape())) return {};
  }
  const std::vector<Value> halves = split(reshape(x, pairs), -1, 2);
  const Value rotated = reshape(concat({-halves[1], halves[0]}, -1), x.shape());
  const Value straight = x * node.input(2);
  return straight + rotated * node.input(1);
}

Value horner(Value x, std::span<const double> coefficients) {
  Value sum = x * coefficients[0] + coefficients[1];
  for (const double coefficient : coefficients.subspan(2)) sum = sum * x + coefficient;
  return sum;
}

// erf(x) = tanh(x * P(x^2)), with P fitted for the least largest error on [-4, 4]. Beyond, erf rounds to 1.
Value error_function(const Node& node) {
  if (!is_custom(&node, "Erf")) return {};
  constexpr double kCoefficients[] = {1.58950477e-07,  -5.98555626e-06, 8.97119298e-05, -0.000625718165,
                                      -0.000184385014, 0.102765482,     1.12837971};
  const Value x = clip(node.input(0), -4, 4);
  return tanh(x * horner(square(x), kCoefficients));
}

}  // namespace

Rules decomposition_rules() {
  return {
      {.name = "decompose_hardswish",
       .description = "Spells HARD_SWISH out",
       .stage = Stage::Lower,
       .roots = {Op::HARD_SWISH},
       .matcher = on_floats(hard_swish)},
      {.name = "decompose_softmax",
       .description = "Spells SOFTMAX out",
       .stage = Stage::Lower,
       .roots = {Op::SOFTMAX},
       .matcher = on_floats(spelled_softmax)},
      {.name = "decompose_instnorm",
       .description = "Spells INSTANCE_NORM out; always on for TFLite",
       .stage = Stage::Lower,
       .roots = {Op::INSTANCE_NORM},
       .matcher = on_floats(instance_norm),
       .removes = "INSTANCE_NORM"},
      {.name = "decompose_rmsnorm",
       .description = "Spells RMS_NORM out; always on for TFLite",
       .stage = Stage::Lower,
       .roots = {Op::RMS_NORM},
       .matcher = on_floats(rms_norm),
       .removes = "RMS_NORM"},
      {.name = "decompose_rope",
       .description = "Spells ROPE out; always on for TFLite",
       .stage = Stage::Lower,
       .roots = {Op::ROPE},
       .matcher = on_floats(rope),
       .removes = "ROPE"},
      {.name = "decompose_erf",
       .description = "Spells CUSTOM Erf out; always on for TFLite and from ONNX",
       .stage = Stage::Lower,
       .roots = {Op::CUSTOM},
       .matcher = on_floats(error_function),
       .removes = "CUSTOM:Erf"},
  };
}

}  // namespace circlet::passes
