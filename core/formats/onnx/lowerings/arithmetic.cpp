// Elementwise arithmetic.
#include <cfloat>
#include <cmath>

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {
namespace {

template <Op op>
Results unary(Lowering& g) {
  return make(op, {g.input(0)});
}

template <Op op>
Results rounding(Lowering& g) {
  return is_float(g.input(0).dtype()) ? make(op, {g.input(0)}) : g.input(0);
}

template <Op op>
Results arithmetic(Lowering& g) {
  const Value a = g.input(0);
  Value b = g.input(1);
  // Before opset 7, `axis` says where the second operand's axes start.
  if (g.has("axis") && b.rank() > 0)
    b = unsqueeze(b, axis_range(b.rank(), a.rank() - normalized_axis(g.integer("axis"), a.rank())));
  return binary(op, a, b);
}

Value combine_inputs(Lowering& g, Op op) {
  Value result = g.input(0);
  for (size_t i = 1; i < g.input_count(); ++i) result = binary(op, result, g.input(i));
  return result;
}

template <Op op>
Results variadic(Lowering& g) {
  return combine_inputs(g, op);
}

Results mean(Lowering& g) { return g.input_count() == 1 ? g.input(0) : combine_inputs(g, Op::ADD) / g.input_count(); }

Results reciprocal(Lowering& g) { return 1 / g.input(0); }

// Zero and NaN are their own signs.
Results sign(Lowering& g) {
  const Value x = g.input(0);
  if (is_unsigned(x.dtype())) return minimum(x, 1);
  return select(greater(x, 0), 1, select(less(x, 0), -1, x));
}

// With `fmod` the result has the sign of the dividend, and otherwise that of the divisor.
Results mod(Lowering& g) {
  const Value a = g.input(0);
  const Value b = g.input(1);
  if (g.integer("fmod", 0) == 0 || is_unsigned(a.dtype())) return floor_mod(a, b);
  const Value magnitude = floor_mod(abs(a), abs(b));
  return select(less(a, 0), -magnitude, magnitude);
}

Results power(Lowering& g) {
  const Value x = g.input(0);
  const Value exponent = g.input(1);
  if (is_float(x.dtype())) return pow(x, cast(exponent, x.dtype()));
  if (exponent.scalar() == 2 && exponent.rank() <= x.rank()) return x * x;
  if (is_float(exponent.dtype())) return cast(pow(cast(x, exponent.dtype()), exponent), x.dtype());
  return pow(x, cast(exponent, x.dtype()));
}

// Empty if there is none, or if it lies at or beyond `loosest` and so clips nothing.
Value clip_bound(Lowering& g, std::string_view attribute, size_t input, double loosest) {
  const Value bound = g.has(attribute) ? scalar_like(g.input(0), g.real(attribute)) : g.optional_input(input);
  if (!bound || bound.scalar().value_or(0) / loosest >= 1) return {};
  return reshape(bound, {});
}

Results clip_between(Lowering& g) {
  Value x = g.input(0);
  const Value low = clip_bound(g, "min", 1, -FLT_MAX);
  const Value high = clip_bound(g, "max", 2, FLT_MAX);
  if (is_float(x.dtype()) && low && high) {
    if (low.scalar() == 0 && high.scalar() == 6) return make(Op::RELU6, {x});
    if (low.scalar() == -1 && high.scalar() == 1) return make(Op::RELU_N1_TO_1, {x});
  }
  if (low) x = is_float(x.dtype()) && low.scalar() == 0 ? relu(x) : maximum(x, low);
  return high ? minimum(x, high) : x;
}

Results affine(Lowering& g) { return g.input(0) * g.real("alpha", 1) + g.real("beta", 0); }

Results image_scaler(Lowering& g) {
  const Value scaled = g.input(0) * g.real("scale", 1);
  if (g.reals("bias").empty()) return scaled;
  return scaled + along(g.graph().add_constant(Array::of(g.reals("bias"))), 1, scaled.rank());
}

const Family kArithmetic{
    {"Abs", unary<Op::ABS>},
    {"Add", arithmetic<Op::ADD>},
    {"Affine", affine},
    {"Ceil", rounding<Op::CEIL>},
    {"Clip", clip_between},
    {"Div", arithmetic<Op::DIV>},
    {"Exp", unary<Op::EXP>},
    {"Floor", rounding<Op::FLOOR>},
    {"ImageScaler", image_scaler},
    {"Log", unary<Op::LOG>},
    {"Max", variadic<Op::MAXIMUM>},
    {"Mean", mean},
    {"Min", variadic<Op::MINIMUM>},
    {"Mod", mod},
    {"Mul", arithmetic<Op::MUL>},
    {"Neg", unary<Op::NEG>},
    {"Pow", power},
    {"Reciprocal", reciprocal},
    {"Round", rounding<Op::ROUND>},
    {"Sign", sign},
    {"Sqrt", unary<Op::SQRT>},
    {"Sub", arithmetic<Op::SUB>},
    {"Sum", variadic<Op::ADD>},
};

}  // namespace
}  // namespace circlet::onnx
