#include "ops/elements.h"

#include <bit>
#include <cmath>

#include "ops/encoding.h"
#include "support/limits.h"

namespace circlet::ops {
namespace {

constexpr int64_t kLargestExactFloat = 1 << 24;
constexpr int64_t kLargestDenominator = 1 << 10;
// How many operators may lie between whole elements and their rounding.
constexpr int kFractionSteps = 4;

struct Fraction {
  Size numerator;
  int64_t denominator = 1;  // A power of two.
};
using Fractions = std::vector<Fraction>;

// A comparison's result as 1 or 0. Absent if neither is proven.
std::optional<Size> decided(bool always, bool never) {
  if (always) return 1;
  if (never) return 0;
  return std::nullopt;
}
std::optional<Size> is_equal(const Size& a, const Size& b) { return decided(a == b, never_equal(a, b)); }
std::optional<Size> is_at_least(const Size& a, const Size& b) {
  return decided(always_at_least(a, b), always_at_least(b, a + 1));
}
std::optional<Size> negated(const std::optional<Size>& truth) {
  return truth ? std::optional(1 - *truth) : std::nullopt;
}

// Rounds towards 0, as an integer DIV does. The divisor's sign must be known.
std::optional<Size> truncated_div(const Size& a, const Size& b) {
  if (b == 0) return std::nullopt;
  if (auto quotient = exact_div(a, b)) return quotient;
  const bool is_positive = always_at_least(b, 0);
  if (!is_positive && !always_at_least(0, b)) return std::nullopt;
  const int sign = is_positive ? 1 : -1;
  const Size divisor = b * sign;
  const Size of_positive_part = floor_div(max(a, 0), divisor);
  const Size of_negative_part = floor_div(max(-a, 0), divisor);
  return (of_positive_part - of_negative_part) * sign;
}

std::optional<Size> power(const Size& base, const Size& exponent) {
  if (!exponent.is_constant() || exponent.value() < 0 || exponent.value() > 32) return std::nullopt;
  return product(Shape(exponent.value(), base));
}

// `b` and `c` are 0 for an operator that has no such operand.
std::optional<Size> on_whole_numbers(Op op, DType result, const Size& a, const Size& b, const Size& c) {
  switch (op) {
    case Op::ADD:
      return a + b;
    case Op::SUB:
      return a - b;
    case Op::MUL:
      return a * b;
    case Op::DIV:
      return is_float(result) ? exact_div(a, b) : truncated_div(a, b);
    case Op::FLOOR_DIV:
      return b == 0 ? std::nullopt : std::optional(floor_div(a, b));
    case Op::FLOOR_MOD:
      return b == 0 ? std::nullopt : std::optional(floor_mod(a, b));
    case Op::POW:
      return power(a, b);
    case Op::SQUARE:
      return a * a;
    case Op::NEG:
      return -a;
    case Op::ABS:
      return max(a, -a);
    case Op::SIGN:
      return clamp(a, -1, 1);
    case Op::RELU:
      return max(a, 0);
    case Op::MAXIMUM:
    case Op::LOGICAL_OR:
      return max(a, b);
    case Op::MINIMUM:
    case Op::LOGICAL_AND:
      return min(a, b);
    case Op::LOGICAL_NOT:
      return 1 - a;
    case Op::EQUAL:
      return is_equal(a, b);
    case Op::NOT_EQUAL:
      return negated(is_equal(a, b));
    case Op::GREATER_EQUAL:
      return is_at_least(a, b);
    case Op::LESS_EQUAL:
      return is_at_least(b, a);
    case Op::GREATER:
      return negated(is_at_least(b, a));
    case Op::LESS:
      return negated(is_at_least(a, b));
    case Op::SELECT:
    case Op::SELECT_V2:
      if (!a.is_constant()) return std::nullopt;
      return a == 0 ? c : b;
    case Op::CAST:
      return result == DType::BOOL ? negated(is_equal(a, 0)) : a;
    case Op::FLOOR:
    case Op::CEIL:
    case Op::ROUND:
      return a;
    default:
      return std::nullopt;
  }
}

// `op` is ADD, SUB, MUL or DIV. A divisor must be a power of two.
std::optional<Fraction> on_fractions(Op op, const Fraction& a, const Fraction& b) {
  const int64_t denominator = a.denominator * b.denominator;
  if (op == Op::MUL) return Fraction{a.numerator * b.numerator, denominator};
  const Size left = a.numerator * b.denominator;
  if (op == Op::ADD) return Fraction{left + b.numerator * a.denominator, denominator};
  if (op == Op::SUB) return Fraction{left + b.numerator * -a.denominator, denominator};
  const int64_t divisor = b.numerator.is_constant() ? b.numerator.value() : 0;
  if (divisor < 1 || !std::has_single_bit(static_cast<uint64_t>(divisor))) return std::nullopt;
  return Fraction{left, a.denominator * divisor};
}

std::optional<Fractions> constant_fractions(const Constant& data) {
  if (!data.is_available()) return std::nullopt;
  Fractions found;
  for (double number : data.to_vector<double>()) {
    int64_t denominator = 1;
    while (number != std::trunc(number) && denominator < kLargestDenominator) {
      number *= 2;
      denominator *= 2;
    }
    if (number != std::trunc(number) || std::abs(number) > kLargestExactFloat) return std::nullopt;
    found.push_back({static_cast<int64_t>(number), denominator});
  }
  return found;
}

std::optional<Fractions> combined_fractions(const Call& call, const Type& result, int steps);

// The elements of `x` as fractions. Tensors do not store those, so they are worked out from up to `steps` producers.
std::optional<Fractions> fractions(Value x, int steps) {
  if (!x || !is_trackable(x.type())) return std::nullopt;
  if (is_float_constant(x)) return constant_fractions(*x.constant());
  if (const Shape* whole = x.elements()) {
    Fractions found;
    for (const Size& element : *whole) found.push_back({element});
    return found;
  }
  const Node* node = x.producer();
  if (!node || steps == 0) return std::nullopt;
  return combined_fractions({*node, node->inputs()}, x.type(), steps - 1);
}

// The result of an arithmetic operator, from the fractions of its operands.
std::optional<Fractions> combined_fractions(const Call& call, const Type& result, int steps) {
  const Op op = call.operation.op;
  const bool is_arithmetic = op == Op::ADD || op == Op::SUB || op == Op::MUL || op == Op::DIV;
  if (!is_arithmetic || result.dtype != DType::FLOAT32 || call.activation() != Activation::NONE) return std::nullopt;
  // A constant operand comes second, so that it is not read in vain.
  const size_t first = is_float_constant(call.input(0)) ? 1 : 0;
  if (is_float_constant(call.input(first))) return std::nullopt;
  const Dims dims = to_dims(*result.shape);
  Fractions operands[2];
  for (const size_t i : {first, 1 - first}) {
    const std::optional<Fractions> found = fractions(call.input(i), steps);
    if (!found) return std::nullopt;
    operands[i] = permuted(*found, broadcast_indices(to_dims(call.input(i).shape()), dims));
  }
  Fractions combined;
  for (size_t i = 0; i < operands[0].size(); ++i) {
    const std::optional<Fraction> fraction = on_fractions(op, operands[0][i], operands[1][i]);
    if (!fraction || fraction->denominator > kLargestDenominator || !can_hold(result.dtype, fraction->numerator)) {
      return std::nullopt;
    }
    combined.push_back(*fraction);
  }
  return combined;
}

// FLOOR, CEIL and CAST round. The result of any other operator must be whole as it is.
std::optional<Size> as_whole_number(Op op, const Fraction& fraction) {
  const auto& [numerator, denominator] = fraction;
  if (op == Op::FLOOR) return floor_div(numerator, denominator);
  if (op == Op::CEIL) return ceil_div(numerator, denominator);
  if (op == Op::CAST) return truncated_div(numerator, denominator);
  return exact_div(numerator, denominator);
}

std::optional<Shape> by_way_of_fractions(const KernelCall& call) {
  const Op op = call.operation.op;
  const bool truncates = op == Op::CAST && is_integer(call.results[0].dtype);
  const bool rounds = op == Op::FLOOR || op == Op::CEIL;
  if (rounds && is_float_constant(call.input(0))) return std::nullopt;
  const std::optional<Fractions> found = rounds || truncates
                                             ? fractions(call.input(0), kFractionSteps)
                                             : combined_fractions(call, call.results[0], kFractionSteps);
  if (!found) return std::nullopt;
  Shape elements;
  for (const Fraction& fraction : *found) {
    const std::optional<Size> whole = as_whole_number(op, fraction);
    if (!whole) return std::nullopt;
    elements.push_back(*whole);
  }
  return elements;
}

std::optional<Shape> from_whole_numbers(const KernelCall& op) {
  if (op.inputs.size() > 3 || std::ranges::all_of(op.inputs, is_float_constant)) return std::nullopt;
  if (!std::ranges::all_of(op.inputs, [](Value x) { return is_float_constant(x) || x.elements(); }))
    return std::nullopt;
  const Dims dims = op.result_dims();
  std::vector<Shape> operands(3, Shape(element_count(dims)));
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Value x = op.inputs[i];
    if (!x.elements() || !x.type().is_fixed()) return std::nullopt;
    Dims own = op.dims(i);
    if (op.operation.op == Op::SELECT) own.resize(dims.size(), 1);  // Its condition runs along the first axis.
    operands[i] = permuted(*x.elements(), broadcast_indices(own, dims));
  }
  Shape elements;
  for (size_t i = 0; i < operands[0].size(); ++i) {
    const DType dtype = op.results[0].dtype;
    const Size& a = operands[0][i];
    const Size& b = operands[1][i];
    const std::optional<Size> element = on_whole_numbers(op.operation.op, dtype, a, b, operands[2][i]);
    if (!element) return std::nullopt;
    // Known operands give an unknown only if the arithmetic has overflowed, or as the third operand of a SELECT.
    const bool has_overflowed = a.is_known() && b.is_known() && !element->is_known() && op.inputs.size() < 3;
    // A size cannot be -0, as the float -1 * 0 is. That is left to the evaluator.
    const bool is_float_zero = *element == 0 && is_float(dtype) && is_float(op.input(0).dtype());
    const bool may_be_negative = op.operation.op == Op::NEG || a.offset() < 0 || b.offset() < 0;
    if (has_overflowed || (is_float_zero && may_be_negative)) return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

// The whole numbers that the type holds exactly.
Interval exact_range(DType dtype) {
  if (dtype == DType::BOOL) return {0, 1};
  if (is_float(dtype)) return {-kLargestExactFloat, kLargestExactFloat};
  return stored_range(dtype);
}

}  // namespace

bool is_trackable(const Type& type) {
  if (type.is_quantized() || !is_plain(type.dtype) || !type.is_fixed()) return false;
  const Size count = product(*type.shape);
  return count.is_constant() && count.value() <= limits::kTrackedElements;
}

bool can_hold(DType dtype, const Size& element) {
  if (dtype == DType::INT64) return true;
  const Interval range = exact_range(dtype);
  const Interval found = bounds(element);
  if (found.low >= range.low && found.high <= range.high) return true;
  // The bounds of a product of sizes exceed 32 bits, but no tensor that can be run has that many elements.
  const auto is_modest = [](int64_t number) { return number > -kLargestExactFloat && number < kLargestExactFloat; };
  return bit_width(dtype) == 32 && !element.is_constant() && is_modest(element.offset()) &&
         std::ranges::all_of(element.terms(), is_modest, &Term::coefficient);
}

std::optional<Shape> elementwise_elements(const KernelCall& op) {
  if (std::optional<Shape> elements = from_whole_numbers(op)) return elements;
  if (op.input(0).dtype() != DType::FLOAT32) return std::nullopt;
  return by_way_of_fractions(op);
}

}  // namespace circlet::ops
