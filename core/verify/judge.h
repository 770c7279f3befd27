// Whether two arrays are close enough to count as the same result.
#pragma once

#include "ir/type.h"
#include "support/nullable.h"
#include "verify/compare.h"

namespace circlet {

struct Judgement {
  Difference difference;
  double tolerance;
  bool agrees;

  Nullable<double> finite_error() const;
};

// Quantized values may be one step apart, floats within the tolerance, and other integers not at all.
Judgement judge(const Array& expected, const Type& expected_type, const Array& actual, const Type& actual_type,
                double tolerance);

}  // namespace circlet
