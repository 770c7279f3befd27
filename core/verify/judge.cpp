#include "verify/judge.h"

#include <cmath>

#include "ops/encoding.h"

namespace circlet {

Nullable<double> Judgement::finite_error() const {
  return std::isfinite(difference.error) ? Nullable<double>(difference.error) : std::nullopt;
}

Judgement judge(const Array& expected, const Type& expected_type, const Array& actual, const Type& actual_type,
                double tolerance) {
  constexpr double kHalfPrecisionTolerance = 1e-2;
  constexpr double kStepWithRounding = 1.001;
  const auto real = [](const Array& array, const Type& type) {
    return type.is_quantized() ? dequantized(array, type).load() : array;
  };
  const Difference difference = compare(real(expected, expected_type), real(actual, actual_type));
  double step = 0;
  for (const Type* type : {&expected_type, &actual_type}) {
    if (type->is_quantized()) step = std::max<double>(step, std::ranges::max(type->quantization->scales));
  }
  if (!expected_type.is_quantized() && (is_integer(expected.dtype()) || expected.dtype() == DType::BOOL)) tolerance = 0;
  if (is_float(expected.dtype()) && bit_width(expected.dtype()) == 16)
    tolerance = std::max(tolerance, kHalfPrecisionTolerance);
  return {difference, tolerance, difference.error <= tolerance || difference.largest_gap <= step * kStepWithRounding};
}

}  // namespace circlet
