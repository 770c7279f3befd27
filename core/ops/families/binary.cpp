// Arithmetic, comparisons and logic on two tensors that broadcast against each other.
#include <cmath>
#include <functional>

#include "ops/activation.h"
#include "ops/encoding.h"
#include "ops/families/elementwise.h"
#include "ops/fixed_point.h"

namespace circlet::ops {

void broadcast_shape(ShapeCall& op) {
  for (size_t i = 1; i < std::max<size_t>(op.inputs.size(), 2); ++i) op.expect_same_dtype(0, i);
  Shape shape = op.shape();
  for (const Value other : op.inputs.subspan(1)) shape = op.conditions.broadcast(shape, other.shape());
  op.set_shape(shape);
}

Array paired(PairLoop loop, const Array& a, const Array& b, DType result, const Dims& dims) {
  Array out(result, dims);
  broadcast_pairs(loop, {a.bytes().data(), a.dims()}, {b.bytes().data(), b.dims()}, byte_width(a.dtype()),
                  out.bytes().data(), dims, byte_width(result));
  return out;
}

namespace {

void pair_shape(ShapeCall& op) {
  if (op.inputs.size() != 2) fail("it has ", op.inputs.size(), " inputs, and takes 2");
  broadcast_shape(op);
}

void comparison_shape(ShapeCall& op) {
  op.set_dtype(DType::BOOL);
  pair_shape(op);
}

void add_n_shape(ShapeCall& op) {
  if (op.inputs.size() == 1)
    same_as_input(op);
  else
    broadcast_shape(op);
}

template <class T, auto function>
void pair_loop(const void* a, const void* b, void* out, ptrdiff_t count) {
  const auto* x = static_cast<const T*>(a);
  const auto* y = static_cast<const T*>(b);
  auto* to = static_cast<decltype(function(T{}, T{}))*>(out);
#pragma clang loop vectorize(disable) unroll(disable)
  for (ptrdiff_t i = 0; i < count; ++i) to[i] = function(x[i], y[i]);
}

// Combines all operands from left to right.
Arrays combined(const KernelCall& op, PairLoop on_floats, PairLoop on_integers, bool compares) {
  const DType dtype = op.input().dtype() == DType::FLOAT32 || !on_integers ? DType::FLOAT32 : DType::INT64;
  const Dims dims = op.result_dims();
  Array result = op.array(0, dtype);
  for (size_t i = 1; i < op.inputs.size(); ++i) {
    result = paired(dtype == DType::FLOAT32 ? on_floats : on_integers, result, op.array(i, dtype),
                    compares ? DType::BOOL : dtype, dims);
  }
  return result;
}

template <PairLoop on_floats, PairLoop on_integers, bool compares = false>
Arrays kernel(const KernelCall& op) {
  return combined(op, on_floats, on_integers, compares);
}

Prepared pairing_of(const KernelCall& op, PairKind kind, Clamp clamp, const std::optional<BytePairing>& bytes = {}) {
  const Dims dims = op.result_dims();
  const DType dtype = bytes ? op.results[0].dtype : DType::FLOAT32;
  return [pairing = Pairing(kind, op.dims(0), op.dims(1), dims, clamp, bytes), dtype, dims](std::span<Array> operands) {
    Array result = room_for_result(operands, dtype, dims);
    pairing(operands[0].bytes().data(), operands[1].bytes().data(), result.bytes().data());
    return result;
  };
}

// For an operator whose floats have a loop of their own.
template <PairKind kind, PairLoop on_integers>
Arrays fast_kernel(const KernelCall& op) {
  if (op.input().dtype() != DType::FLOAT32 && on_integers != nullptr)
    return combined(op, nullptr, on_integers, /*compares=*/false);
  return run_once(pairing_of(op, kind, {}), op, at(0, 1));
}

template <auto on_floats, auto on_integers>
constexpr Kernel kPlain = kernel<pair_loop<float, on_floats>, pair_loop<int64_t, on_integers>>;

int64_t add(int64_t a, int64_t b) { return wrapping_add(a, b); }
int64_t times(int64_t a, int64_t b) { return wrapping_mul(a, b); }
int64_t subtract(int64_t a, int64_t b) { return add(a, times(b, -1)); }
int64_t squared_difference(int64_t a, int64_t b) { return times(subtract(a, b), subtract(a, b)); }

int64_t divide(int64_t a, int64_t b) {
  if (b == 0) fail("it divides an integer by 0");
  return b == -1 ? times(a, -1) : a / b;
}

template <class T>
T floor_remainder(T a, T b) {
  T remainder;
  if constexpr (std::is_integral_v<T>)
    remainder = subtract(a, times(divide(a, b), b));
  else
    remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

int64_t floor_quotient(int64_t a, int64_t b) {
  const int64_t quotient = divide(a, b);
  return times(quotient, b) != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) fail("it raises an integer to the power ", exponent);
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = times(result, base);
    base = times(base, base);
  }
  return result;
}

constexpr auto kPower = [](float a, float b) { return b == 2 ? a * a : std::pow(a, b); };
constexpr auto kFloorQuotient = [](float a, float b) { return std::floor(a / b); };
constexpr auto kAngle = [](float y, float x) { return std::atan2(y, x); };
constexpr auto kLarger = [](auto a, auto b) { return larger(a, b); };
constexpr auto kSmaller = [](auto a, auto b) { return smaller(a, b); };
constexpr auto kShift = [](int64_t a, int64_t bits) { return a >> std::clamp<int64_t>(bits, 0, 63); };

bool has_fixed_point_form(const KernelCall& op) {
  return is_per_tensor(op.input(0).type()) && is_per_tensor(op.input(1).type()) && is_per_tensor(op.results[0]) &&
         is_clamp(op.activation());
}

// multiplier(step * headroom) for each step.
Array rescaled(Array steps, const Multiplier& multiplier, int64_t headroom = 1) {
  multiplier.apply(std::span(steps.data<int64_t>(), steps.count()), headroom);
  return steps;
}

// Both operands are brought to a common scale with bits to spare, and their sum to the result's.
struct SumScales {
  explicit SumScales(const KernelCall& op)
      : headroom(int64_t{1} << (bit_width(op.input().dtype()) == 8 ? kSumHeadroom : 15)),
        common(2 * std::max(PerTensor(op.input(0).type()).scale, PerTensor(op.input(1).type()).scale)),
        terms{Multiplier(PerTensor(op.input(0).type()).scale / common),
              Multiplier(PerTensor(op.input(1).type()).scale / common)},
        result(common / (static_cast<double>(headroom) * PerTensor(op.results[0]).scale)) {}

  int64_t headroom;
  double common;
  std::array<Multiplier, 2> terms;
  Multiplier result;
};

Arrays quantized_sum(const KernelCall& op) {
  if (!has_fixed_point_form(op)) return {};
  const SumScales scales(op);
  const auto term = [&](size_t i) {
    return rescaled(without_zero_point(op, i).cast(DType::INT64), scales.terms[i], scales.headroom);
  };
  const PairLoop loop = op.operation.op == Op::ADD ? pair_loop<int64_t, add> : pair_loop<int64_t, subtract>;
  return to_stored_result(op, rescaled(paired(loop, term(0), term(1), DType::INT64, op.result_dims()), scales.result));
}

Multiplier product_scale(const KernelCall& op) {
  const auto scale = [](const Type& type) { return static_cast<float>(PerTensor(type).scale); };
  return Multiplier(scale(op.input(0).type()) * scale(op.input(1).type()) / scale(op.results[0]));
}

Arrays quantized_product(const KernelCall& op) {
  if (!has_fixed_point_form(op)) return {};
  const Array product = paired(pair_loop<int64_t, times>, without_zero_point(op, 0).cast(DType::INT64),
                               without_zero_point(op, 1).cast(DType::INT64), DType::INT64, op.result_dims());
  return to_stored_result(op, rescaled(product, product_scale(op)));
}

// The two above on 8 bits, in one loop.
Prepared pairing_of_bytes(const KernelCall& op, PairKind kind) {
  const std::optional<ByteResult> result = byte_result(op);
  if (!result || !has_plain_bytes(op.input(0).type()) || !has_plain_bytes(op.input(1).type())) return nullptr;
  BytePairing bytes{.forms = {byte_form(op.input(0).type()), byte_form(op.input(1).type())},
                    .subtracts = kind == PairKind::Subtract,
                    .result = *result};
  const bool multiplies = kind == PairKind::Multiply;
  const std::optional<FixedFactor> factor = (multiplies ? product_scale(op) : SumScales(op).result).scaling_down();
  if (!factor) return nullptr;
  bytes.factor = *factor;
  for (size_t i = 0; i < 2 && !multiplies; ++i) bytes.factors[i] = SumScales(op).terms[i].scaling_down().value();
  return pairing_of(op, multiplies ? PairKind::ByteMultiply : PairKind::ByteAdd, {}, bytes);
}

template <PairKind kind>
Prepared prepare_pair(const KernelCall& op) {
  const auto has_floats = [](Value x) { return x.dtype() == DType::FLOAT32; };
  if (std::ranges::all_of(op.inputs, has_floats) && op.results[0].dtype == DType::FLOAT32 && is_clamp(op.activation()))
    return pairing_of(op, kind, clamp_of(op.activation()));
  return kind <= PairKind::Multiply ? pairing_of_bytes(op, kind) : nullptr;
}

template <PairKind kind, auto on_integers>
Evaluator fast(Kernel quantized = nullptr, Stream stream = nullptr) {
  return {.domain = Domain::Numbers,
          .compute = fast_kernel<kind, pair_loop<int64_t, on_integers>>,
          .stream = stream,
          .quantized = quantized,
          .prepare = prepare_pair<kind>};
}

// A float tensor times, or plus, a scalar or a vector along one axis.
Constants scaled(const KernelCall& op) {
  const Dims dims = op.result_dims();
  const size_t large = op.dims(0) == dims && op.constant(0).count() >= op.constant(1).count() ? 0 : 1;
  const Constant& small = op.constant(1 - large);
  const auto along = std::ranges::find(small.dims(), small.count());
  const bool is_line = small.dims().empty() || along != small.dims().end();
  const bool all_float = op.results[0].dtype == DType::FLOAT32 && small.dtype() == DType::FLOAT32 &&
                         op.input(large).dtype() == DType::FLOAT32;
  if (!all_float || op.activation() != Activation::NONE || op.dims(large) != dims || !is_line) return {};
  const int64_t axis = along - small.dims().end();  // Counted from the end, as broadcasting aligns shapes.
  if (op.operation.op == Op::MUL) return op.constant(large).scaled(axis, small);
  return op.constant(large).scaled(axis, Array::of<float>({1}), small);
}

// ADD, SUB and MUL, which have 8-bit kernels of their own.
Entry basic_arithmetic(Op op, Evaluator evaluator) {
  return elementwise({.op = op,
                      .shape = pair_shape,
                      .evaluator = evaluator,
                      .quantization = {.kernel = Rescales},
                      .applies_activation = true});
}

Entry arithmetic(Op op, Evaluator evaluator, QuantizationTraits quantization = {}) {
  return elementwise({.op = op, .shape = pair_shape, .evaluator = evaluator, .quantization = quantization});
}

template <auto function>
Entry comparison(Op op) {
  const Kernel compare = kernel<pair_loop<float, function>, pair_loop<int64_t, function>, /*compares=*/true>;
  return elementwise({.op = op, .shape = comparison_shape, .evaluator = numbers(compare)});
}

template <auto function>
Entry bitwise(Op op) {
  const auto on_integers = [](const KernelCall& call) {
    return !is_float(call.input().dtype()) && !call.input().type().is_quantized();
  };
  const Evaluator evaluator{
      .domain = Domain::Numbers, .compute = kernel<nullptr, pair_loop<int64_t, function>>, .accepts = on_integers};
  return elementwise({.op = op, .shape = pair_shape, .evaluator = evaluator});
}

const Family kBinaryFamily{
    basic_arithmetic(Op::ADD, fast<PairKind::Add, add>(quantized_sum, scaled)),
    basic_arithmetic(Op::SUB, fast<PairKind::Subtract, subtract>(quantized_sum)),
    basic_arithmetic(Op::MUL, fast<PairKind::Multiply, times>(quantized_product, scaled)),
    elementwise({.op = Op::DIV,
                 .shape = pair_shape,
                 .evaluator = fast<PairKind::Divide, divide>(),
                 .quantization = kMayRescale,
                 .applies_activation = true}),
    arithmetic(Op::MAXIMUM, fast<PairKind::Max, kLarger>(), kMayKeepScale),
    arithmetic(Op::MINIMUM, fast<PairKind::Min, kSmaller>(), kMayKeepScale),
    arithmetic(Op::SQUARED_DIFFERENCE, fast<PairKind::SquaredDifference, squared_difference>(), kMayRescale),
    arithmetic(Op::FLOOR_DIV, numbers(kPlain<kFloorQuotient, floor_quotient>)),
    arithmetic(Op::FLOOR_MOD, numbers(kPlain<floor_remainder<float>, floor_remainder<int64_t>>)),
    arithmetic(Op::POW, numbers(kPlain<kPower, integer_power>), kMayRescale),
    elementwise({.op = Op::ADD_N, .shape = add_n_shape, .evaluator = numbers(kPlain<std::plus{}, add>)}),
    arithmetic(Op::PRELU, with_prepare(reals(fast_kernel<PairKind::Prelu, nullptr>), prepare_pair<PairKind::Prelu>),
               {.kernel = Rescales}),
    elementwise({.op = Op::ATAN2, .shape = pair_shape, .evaluator = reals(kernel<pair_loop<float, kAngle>, nullptr>)}),
    comparison<std::equal_to{}>(Op::EQUAL),
    comparison<std::not_equal_to{}>(Op::NOT_EQUAL),
    comparison<std::less{}>(Op::LESS),
    comparison<std::less_equal{}>(Op::LESS_EQUAL),
    comparison<std::greater{}>(Op::GREATER),
    comparison<std::greater_equal{}>(Op::GREATER_EQUAL),
    bitwise<kSmaller>(Op::LOGICAL_AND),
    bitwise<kLarger>(Op::LOGICAL_OR),
    bitwise<std::bit_xor{}>(Op::BITWISE_XOR),
    bitwise<kShift>(Op::RIGHT_SHIFT),
};

}  // namespace
}  // namespace circlet::ops
