// Comparisons, logic on booleans and on bits, and casts.
#include <cmath>

#include "builder/indices.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {
namespace {

template <Op op>
Results pairwise(Lowering& g) {
  if (g.has("axis")) unsupported("broadcasting from `axis`, which went with opset 7, is not implemented");
  return binary(op, g.input(0), g.input(1));
}

Results negation(Lowering& g) { return logical_not(g.input(0)); }

Results where(Lowering& g) { return select(g.input(0), g.input(1), g.input(2)); }

Results is_nan(Lowering& g) { return not_equal(g.input(0), g.input(0)); }

Results is_infinite(Lowering& g) {
  const Value x = g.input(0);
  const bool positive = g.integer("detect_positive", 1) != 0;
  const bool negative = g.integer("detect_negative", 1) != 0;
  if (positive) return equal(negative ? abs(x) : x, highest_like(x));
  return negative ? equal(x, lowest_like(x)) : less(x, lowest_like(x));
}

// ONE imports no operator on bits. Multiplying by a power of 2 moves each bit in turn into the sign, on a new last
// axis.
Value common_bits(Value a, Value b) {
  if (!is_integer(a.dtype())) fail("it needs integers, not ", a.dtype());
  const int width = bit_width(a.dtype());
  const DType wide = width > 32 ? DType::INT64 : DType::INT32;
  const auto power_of_two = [&](int exponent) {
    const uint64_t power = uint64_t{1} << exponent;
    return wide == DType::INT32 ? static_cast<int32_t>(power) : static_cast<int64_t>(power);
  };
  Dims shifts;
  Dims weights;
  for (int bit = 0; bit < width; ++bit) {
    shifts.push_back(power_of_two(bit_width(wide) - 1 - bit));
    weights.push_back(power_of_two(bit));
  }
  const auto bits = [&](Value x) {
    return less(unsqueeze(cast(x, wide), {-1}) * integers(x.graph(), shifts, wide), 0);
  };
  const Value kept = select(logical_and(bits(a), bits(b)), integers(a.graph(), weights, wide), 0);
  return cast(reduce(Op::SUM, kept, {-1}, /*keep_dims=*/false), a.dtype());
}

Results bitwise_and(Lowering& g) { return common_bits(g.input(0), g.input(1)); }

Results bitwise_or(Lowering& g) { return g.input(0) - common_bits(g.input(0), g.input(1)) + g.input(1); }

Results bitwise_xor(Lowering& g) {
  const Value both = common_bits(g.input(0), g.input(1));
  return (g.input(0) - both) + (g.input(1) - both);
}

Results bitwise_not(Lowering& g) {
  const Value x = g.input(0);
  return is_unsigned(x.dtype()) ? highest_like(x) - x : -1 - x;
}

Results bit_shift(Lowering& g) {
  if (g.input(0).dtype() != DType::UINT8) unsupported("only uint8 values can be shifted");
  const Value x = cast(g.input(0), DType::INT32);
  const Value factor = pow(scalar_like(x, 2), minimum(cast(g.input(1), DType::INT32), 8));
  const std::string direction = g.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") fail("the direction '", direction, "' is neither LEFT nor RIGHT");
  return cast(direction == "LEFT" ? x * factor : floor_div(x, factor), DType::UINT8);
}

// float16 is computed in float32, but a cast to it is asked for its rounding.
Value cast_as(Lowering& g, int64_t onnx_type) {
  g.ignore({"saturate", "round_mode"});  // For 8-bit floats, which are refused.
  g.set_source_dtype(0, onnx_type);
  const Value y = cast(g.input(0), g.working_dtype(onnx_type));
  if (g.source_dtype(0) == onnx_type) return y;
  if (onnx_type == data_type::kBfloat16) g.warn("Circle has no bfloat16, so this cast keeps float32's precision");
  return onnx_type == data_type::kFloat16 ? cast(cast(y, DType::FLOAT16), DType::FLOAT32) : y;
}

Results cast_to(Lowering& g) { return cast_as(g, g.integer("to")); }

Results cast_like(Lowering& g) { return cast_as(g, g.source_dtype(1)); }

constexpr std::string_view kCastLimits =
    "A cast to bfloat16 does not round, and warns. No strings, float8 or 4-bit types.";

const Family kLogic{
    {"And", pairwise<Op::LOGICAL_AND>},
    {"BitShift", bit_shift, "uint8 only."},
    {"BitwiseAnd", bitwise_and},
    {"BitwiseNot", bitwise_not},
    {"BitwiseOr", bitwise_or},
    {"BitwiseXor", bitwise_xor},
    {"Cast", cast_to, kCastLimits},
    {"CastLike", cast_like, kCastLimits},
    {"Equal", pairwise<Op::EQUAL>},
    {"Greater", pairwise<Op::GREATER>},
    {"GreaterOrEqual", pairwise<Op::GREATER_EQUAL>},
    {"IsInf", is_infinite},
    {"IsNaN", is_nan},
    {"Less", pairwise<Op::LESS>},
    {"LessOrEqual", pairwise<Op::LESS_EQUAL>},
    {"Not", negation},
    {"Or", pairwise<Op::LOGICAL_OR>},
    {"Where", where},
    {"Xor", pairwise<Op::NOT_EQUAL>},
};

}  // namespace
}  // namespace circlet::onnx
