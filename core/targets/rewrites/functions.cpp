// Float functions, spelled out in plainer ones.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "custom/spell_out.h"
#include "targets/rewrites/common.h"

namespace circlet::targets {
namespace {

using enum Op;

constexpr Kinds kSigned = kFloat | kIndices;

Value leaky(Value x, Operand auto slope) { return relu(x) + minimum(x, 0) * slope; }

Value gelu(Value x, bool is_approximate) {
  if (!is_approximate) {
    Operation erf(CUSTOM);
    erf.custom_code = "Erf";
    return x * (make(erf, {x * (std::numbers::sqrt2 / 2)}) * 0.5 + 0.5);
  }
  constexpr double kCubic = 0.044715;
  const double factor = std::sqrt(2 / std::numbers::pi);
  return x * sigmoid(x * (square(x) * (2 * factor * kCubic) + 2 * factor));
}

Value log_softmax(Value x) {
  const Value shifted = x - reduce(REDUCE_MAX, x, {-1}, true);
  return shifted - log(reduce(SUM, exp(shifted), {-1}, true));
}

Value local_response_normalization(const Node& node) {
  const Value x = node.input(0);
  const int64_t radius = std::min(node.option("radius"), x.size(3).value() - 1);
  allow_unrolling(node.graph(), 2 * radius, "neighbours");
  const Value squares = pad(square(x), {0, 0, 0, radius}, {0, 0, 0, radius});
  Value sum = slice_axis(squares, 3, 0, x.size(3));
  for (int64_t shift = 1; shift <= 2 * radius; ++shift) sum = sum + slice_axis(squares, 3, shift, x.size(3));
  return x * pow(sum * node.option<float>("alpha") + node.option<float>("bias"), -node.option<float>("beta"));
}

Value float_formula(const Node& node) {
  const Value x = node.input(0);
  switch (node.op) {
    case PRELU:
      return leaky(x, node.input(1));
    case LEAKY_RELU:
      return leaky(x, node.option<float>("alpha"));
    case ELU:
      return relu(x) + (exp(minimum(x, 0)) - 1);
    case GELU:
      return gelu(x, node.option<bool>("approximate"));
    case CEIL:
      return -floor(-x);
    case FLOOR_DIV:
      return floor(x / node.input(1));
    case SOFTMAX:
      return node.option<float>("beta") == 1 ? Value() : softmax(x * node.option<float>("beta"));
    case LOG_SOFTMAX:
      return log_softmax(x);
    case L2_NORMALIZATION:
      return passes::activate(x / maximum(sqrt(reduce(SUM, square(x), {-1}, true)), 1e-6), node.activation());
    default:
      return local_response_normalization(node);
  }
}

// These hold for integers too.
Value signed_formula(const Node& node) {
  const Value x = node.input(0);
  switch (node.op) {
    case ABS:
      return maximum(x, -x);
    case NEG:
      return x * -1;
    case SIGN:
      return cast(greater(x, 0), x.dtype()) - cast(less(x, 0), x.dtype());
    case SQUARE:
      return x * x;
    case SQUARED_DIFFERENCE:
      return square(x - node.input(1));
    case RELU:
      return maximum(x, 0);
    case RELU6:
      return clip(x, 0, 6);
    case RELU_N1_TO_1:
      return clip(x, -1, 1);
    case RELU_0_TO_1:
      return clip(x, 0, 1);
    default:
      return std::ranges::fold_left(std::span(node.inputs()).subspan(1), x, [](Value a, Value b) { return a + b; });
  }
}

Value whole_power(Value x, int64_t exponent) {
  if (exponent == 1) return x;
  const Value half = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * x;
}

Value power_with_a_number(const Node& node) {
  constexpr double kHighestByProducts = 64;
  const Value x = node.input(0);
  const bool is_real = is_float32(x);
  if (const std::optional<double> base = x.scalar(); is_real && base > 0)
    return reshape(exp(node.input(1) * std::log(*base)), node.output().shape());
  const double exponent = node.input(1).scalar().value_or(0);
  if (exponent == 0 || !std::isfinite(exponent) || (exponent < 0 && !is_real)) return {};
  const Value base = reshape(x, node.output().shape());
  if (std::abs(exponent) == 0.5) return exponent > 0 ? sqrt(base) : rsqrt(base);
  if (exponent != std::floor(exponent)) return exp(log(base) * exponent);
  if (std::abs(exponent) > kHighestByProducts) return {};
  const Value power = whole_power(base, static_cast<int64_t>(std::abs(exponent)));
  return exponent > 0 ? power : 1 / power;
}

Value with_sign_of_power(const Node& node, Value magnitude) {
  const Value is_odd = equal(floor_mod(node.input(1), 2), 1);
  return select(logical_and(less(node.input(0), 0), is_odd), -magnitude, magnitude);
}

Value power_with_its_sign_restored(const Node& node) {
  return with_sign_of_power(node, abs(remake(node, node.inputs()).at(0)));
}

// A negative base keeps its sign, and so gives NaN, unless the exponent is whole.
Value power_by_logarithm(const Node& node) {
  const Value exponent = node.input(1);
  const Value base = select(equal(floor(exponent), exponent), abs(node.input(0)), node.input(0));
  return with_sign_of_power(node, select(equal(exponent, 0), 1, exp(log(base) * exponent)));
}

// cos or -sin of 2 pi j k / length, for `frequencies` rows and `samples` columns.
Value fourier_matrix(Graph& graph, int64_t length, int64_t frequencies, int64_t samples, bool is_imaginary) {
  std::vector<float> matrix;
  for (int64_t k = 0; k < frequencies; ++k) {
    for (int64_t j = 0; j < samples; ++j) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(j * k % length) / static_cast<double>(length);
      matrix.push_back(static_cast<float>(is_imaginary ? -std::sin(angle) : std::cos(angle)));
    }
  }
  return graph.add_constant(Array::of(matrix, {frequencies, samples}));
}

struct Complex {
  Value real, imaginary;
};

// Of a real tensor, along its last axis, which is cut or padded to `length`.
Complex fourier_transform(Value x, int64_t length, int64_t frequencies) {
  // The matrices then take 64 MB.
  constexpr int64_t kLongest = 4096;
  require(length > 0 && length <= kLongest);
  const int64_t samples = std::min(length, x.size(-1).value());
  const Value kept = slice_axis(x, -1, 0, samples);
  const auto part = [&](bool is_imaginary) {
    return fully_connected(kept, fourier_matrix(x.graph(), length, frequencies, samples, is_imaginary));
  };
  return {part(false), part(true)};
}

Complex spectrum_of(const Node& transform) {
  const Dims lengths = known_integers(transform.input(1));
  const Complex rows = fourier_transform(transform.input(0), lengths.at(1), lengths[1] / 2 + 1);
  if (lengths[0] == 1) return {slice_axis(rows.real, -2, 0, 1), slice_axis(rows.imaginary, -2, 0, 1)};
  const Complex a = fourier_transform(move_axis(rows.real, -1, -2), lengths[0], lengths[0]);
  const Complex b = fourier_transform(move_axis(rows.imaginary, -1, -2), lengths[0], lengths[0]);
  return {move_axis(a.real - b.imaginary, -1, -2), move_axis(a.imaginary + b.real, -1, -2)};
}

// The root is the node that makes the spectrum real again, so that no complex tensor is left.
Rewrite spectrum_by_products(const Node& node) {
  const Node* source = node.input(0).producer();
  while (passes::is_reshaping(source)) source = source->input(0).producer();
  if (!source || source->op != RFFT2D) return no_match;
  const auto [real, imaginary] = spectrum_of(*source);
  const Value result = node.op == COMPLEX_ABS ? sqrt(square(real) + square(imaginary))
                       : node.op == REAL      ? real
                                              : imaginary;
  return reshape(result, node.output().shape());
}

passes::Matcher decomposition(std::string_view name) { return matcher_of(passes::decomposition_rules(), name); }

}  // namespace

TargetRewrites function_rewrites() {
  return {
      {.name = "float_formula",
       .description = "Spells out PRELU, LEAKY_RELU, ELU, GELU, CEIL, FLOOR_DIV, LOG_SOFTMAX, the normalizations and a "
                      "softmax's beta",
       .roots = {PRELU, LEAKY_RELU, ELU, GELU, CEIL, FLOOR_DIV, SOFTMAX, LOG_SOFTMAX, L2_NORMALIZATION,
                 LOCAL_RESPONSE_NORMALIZATION},
       .build = on<kFloat, float_formula>},
      {.name = "signed_formula",
       .description =
           "Spells out ABS, NEG, SIGN, SQUARE, SQUARED_DIFFERENCE, ADD_N and the RELUs, for floats and integers",
       .roots = {ABS, NEG, SIGN, SQUARE, SQUARED_DIFFERENCE, RELU, RELU6, RELU_N1_TO_1, RELU_0_TO_1, ADD_N},
       .build = on<kSigned, signed_formula>},
      {.name = "other_power",
       .description = "POW becomes products, a root, or EXP and LOG, or has its sign restored",
       .roots = {POW},
       .build = on<kSigned, power_with_a_number>},
      {.name = "other_power", .roots = {POW}, .build = on<kFloat, power_with_its_sign_restored>},
      {.name = "other_power", .roots = {POW}, .build = on<kFloat, power_by_logarithm>, .occasion = Occasion::IfNeeded},
      {.name = "spectrum_by_products",
       .description = "RFFT2D, with the COMPLEX_ABS, REAL or IMAG after it, becomes FULLY_CONNECTED",
       .roots = {COMPLEX_ABS, REAL, IMAG},
       .build = spectrum_by_products},
      {.name = "decompose_hardswish",
       .description = "Spells HARD_SWISH out",
       .roots = {HARD_SWISH},
       .build = decomposition("decompose_hardswish")},
      {.name = "decompose_instnorm",
       .description = "Spells INSTANCE_NORM out",
       .roots = {INSTANCE_NORM},
       .build = decomposition("decompose_instnorm")},
      {.name = "decompose_rmsnorm",
       .description = "Spells RMS_NORM out",
       .roots = {RMS_NORM},
       .build = decomposition("decompose_rmsnorm")},
      {.name = "decompose_rope",
       .description = "Spells ROPE out",
       .roots = {ROPE},
       .build = decomposition("decompose_rope")},
      {.name = "decompose_erf",
       .description = "Spells CUSTOM Erf out",
       .roots = {CUSTOM},
       .build = decomposition("decompose_erf")},
      {.name = "spell_out_custom",
       .description =
           "Spells the [custom operators](editing.md#mediapipe-and-task-library-models) of TFLite and MediaPipe out",
       .roots = {CUSTOM},
       .build =
           [](const Node& node) { return can_spell_out(node) ? Rewrite(spell_out(node, node.inputs())) : no_match; },
       .occasion = Occasion::IfNeeded},
      {.name = "unroll_unidirseqlstm",
       .description = "Unrolls the fused LSTM",
       .roots = {UNIDIRECTIONAL_SEQUENCE_LSTM},
       .build = matcher_of(passes::recurrent_rules(), "unroll_unidirseqlstm"),
       .occasion = Occasion::IfNeeded,
       .caveat = "the LSTM is unrolled, so its state starts from zero in every run"},
  };
}

}  // namespace circlet::targets
